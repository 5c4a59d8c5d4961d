//! `dispatch`, `land` and `reap` against plain git, and against worktrunk where `wt` is on the PATH.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::measure::{self, Job, compare, msd, run};
use crate::repository::{self, do_git, git, program};

const ROUNDS: usize = 11;

/// One way to do the three steps, each given the worktree's name.
struct Tool<'a> {
    primary: &'a Path,
    create: Step<'a>,
    land: Step<'a>,
    remove: Step<'a>,
    /// How many names it has used.
    count: Cell<usize>,
    prefix: &'static str,
}

type Step<'a> = Box<dyn Fn(&str) -> u64 + 'a>;

fn folder_of(primary: &Path, name: &str) -> PathBuf {
    primary.with_file_name("r.worktrees").join(name)
}

impl<'a> Tool<'a> {
    fn new(primary: &'a Path, prefix: &'static str, [create, land, remove]: [Step<'a>; 3]) -> Self {
        Self { primary, create, land, remove, count: Cell::new(0), prefix }
    }

    fn msd(primary: &'a Path) -> Self {
        let step = |verb: &'static str| -> Step<'a> {
            Box::new(move |name| run(&mut msd(primary, &format!("{verb} {name}")), 0))
        };
        Self::new(primary, "m", ["dispatch", "land", "reap"].map(step))
    }

    fn git(primary: &'a Path) -> Self {
        let create = move |name: &str| {
            do_git(primary, &[&format!("worktree add ../r.worktrees/{name} -b {name}")])
        };
        let land = move |name: &str| {
            do_git(&folder_of(primary, name), &["status"])
                .max(do_git(primary, &[&format!("merge {name}")]))
        };
        let remove = move |name: &str| {
            do_git(
                primary,
                &[&format!("worktree remove ../r.worktrees/{name}"), &format!("branch -d {name}")],
            )
        };
        Self::new(primary, "g", [Box::new(create), Box::new(land), Box::new(remove)])
    }

    /// Its removal runs in the foreground, so that the whole of it is timed.
    fn worktrunk(primary: &'a Path) -> Option<Self> {
        program("wt")?;
        let wt = move |folder: &Path, args: &str| {
            let mut command = measure::command(&program("wt").unwrap(), folder, args);
            run(
                command
                    .env("HOME", primary.parent().unwrap())
                    .env("WORKTRUNK_WORKTREE_PATH", "../r.worktrees/{{ branch }}"),
                0,
            )
        };

        let create = move |name: &str| wt(primary, &format!("switch --create {name} --no-cd"));
        let land = move |name: &str| wt(&folder_of(primary, name), "merge --no-squash --no-remove");
        let remove = move |name: &str| wt(primary, &format!("remove --foreground {name}"));
        Some(Self::new(primary, "w", [Box::new(create), Box::new(land), Box::new(remove)]))
    }

    fn name(&self) -> String {
        format!("{}{}", self.prefix, self.count.get())
    }

    /// Takes away the last worktree, and takes a new name.
    fn begin(&self) {
        if folder_of(self.primary, &self.name()).exists() {
            (self.remove)(&self.name());
        }
        self.count.set(self.count.get() + 1);
    }

    /// A worktree with one commit, made long enough after the checkout for git to trust its index.
    fn work(&self) {
        self.begin();
        (self.create)(&self.name());
        std::thread::sleep(Duration::from_millis(1100));

        let folder = folder_of(self.primary, &self.name());
        do_git(self.primary, &["status"]);
        std::fs::write(folder.join(format!("{}.txt", self.name())), "work\n").unwrap();
        do_git(&folder, &["status", "add .", "commit -m work"]);
    }

    fn job(&'a self, step: &str) -> Job<'a> {
        let (prepare, work): (Box<dyn FnMut() + 'a>, _) = match step {
            "dispatch" => (Box::new(|| self.begin()), &self.create),
            "land" => (Box::new(|| self.work()), &self.land),
            _ => {
                let landed = || {
                    self.work();
                    (self.land)(&self.name());
                };
                (Box::new(landed), &self.remove)
            }
        };
        Job { prepare, ..Job::new(move || work(&self.name())) }
    }
}

/// In a clone of `source`, or else in a made-up repository.
pub fn measure(folder: &Path, source: Option<&str>) {
    let primary = folder.join("r");
    match source {
        Some(source) => drop(run(git(folder, "clone").args([source, "r"]), 0)),
        None => repository::with_sources(folder, 2800, 200),
    }
    repository::configure(&primary);
    run(&mut msd(&primary, "init"), 0);
    do_git(&primary, &["add .", "commit -m policy"]);
    std::thread::sleep(Duration::from_secs(2));
    do_git(&primary, &["status"]);

    let (ours, plain, worktrunk) =
        (Tool::msd(&primary), Tool::git(&primary), Tool::worktrunk(&primary));
    measure::header();
    for step in ["dispatch", "land", "reap"] {
        compare(&format!("`{step}`"), ROUNDS, &mut ours.job(step), &mut plain.job(step));
        if let Some(worktrunk) = &worktrunk {
            compare(
                &format!("worktrunk, as `{step}`"),
                ROUNDS,
                &mut worktrunk.job(step),
                &mut plain.job(step),
            );
        }
    }
}
