//! `dispatch`, `land` and `reap` against plain git, and against worktrunk where `wt` is on the PATH.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;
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
        let wt =
            move |folder: &Path, args: &str| run(&mut worktrunk(primary, folder, args).unwrap(), 0);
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

    /// A worktree with one commit, which is made a second after the checkout, as any real one is.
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
    measure::header();
    fresh_checkouts(folder, &primary);
    refresh(std::slice::from_ref(&primary));

    let (ours, plain, worktrunk) =
        (Tool::msd(&primary), Tool::git(&primary), Tool::worktrunk(&primary));
    for step in ["dispatch", "land", "reap"] {
        compare(&format!("`{step}`"), ROUNDS, &mut ours.job(step), &mut plain.job(step));
        if let Some(worktrunk) = &worktrunk {
            compare(
                &format!("`{step}`, against worktrunk"),
                ROUNDS,
                &mut ours.job(step),
                &mut worktrunk.job(step),
            );
        }
    }
}

/// Has git write each index again, late enough that it can trust the times in it.
fn refresh(checkouts: &[PathBuf]) {
    std::thread::sleep(Duration::from_millis(1100));
    for checkout in checkouts {
        do_git(checkout, &["status"]);
    }
}

/// Two clones with nine worktrees each. In the first, no git has written an index since the checkout.
fn fresh_checkouts(folder: &Path, source: &Path) {
    let [fresh, refreshed] = ["fresh", "refreshed"].map(|name| {
        run(git(folder, "clone").arg(source).arg(format!("{name}/r")), 0);
        let primary = folder.join(name).join("r");
        let mut checkouts = vec![primary.clone()];
        for name in (1..=9).map(|number| format!("idle{number}")) {
            run(&mut msd(&primary, &format!("dispatch {name}")), 0);
            checkouts.push(folder_of(&primary, &name));
        }
        checkouts
    });
    refresh(&refreshed);
    let (fresh, refreshed) = (&fresh[0], &refreshed[0]);

    let status = |primary: &Path| Job::of(msd(primary, "status"));
    compare(
        "`status` of fresh worktrees, against refreshed ones",
        30,
        &mut status(fresh),
        &mut status(refreshed),
    );
    if let Some(list) = worktrunk(refreshed, refreshed, "list") {
        compare("`status`, against `wt list`", 30, &mut status(refreshed), &mut Job::of(list));
    }

    let tools = [fresh, refreshed].map(|primary| Tool::msd(primary));
    let [mut in_fresh, mut in_refreshed] = tools.each_ref().map(|tool| tool.job("dispatch"));
    compare(
        "`dispatch` from a fresh clone, against a refreshed one",
        ROUNDS,
        &mut in_fresh,
        &mut in_refreshed,
    );
}

/// `wt` in `folder`, if it is on the PATH.
fn worktrunk(primary: &Path, folder: &Path, args: &str) -> Option<Command> {
    let mut command = measure::command(&program("wt")?, folder, args);
    command
        .env("HOME", primary.parent()?)
        .env("WORKTRUNK_WORKTREE_PATH", "../r.worktrees/{{ branch }}");
    Some(command)
}
