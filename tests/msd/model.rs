//! Over random days, a landing changes the target by exactly the worker's unlanded diff.
//!
//! Each piece of work is a marker: a file of its own, or a line of a shared file. The test keeps its
//! own account of which markers have landed, and asks git msd for nothing but the commands.
//! `MSD_TEST_DAYS` sets how many days are tried.

use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::lab::{Lab, seeded};

type Markers = BTreeSet<usize>;

const STEPS: usize = 26;
const STRATEGIES: [&str; 4] = ["merge", "squash", "ff-only", "no-ff"];

/// Each number picks among whatever there is to pick from.
#[derive(Clone, Debug)]
enum Step {
    Dispatch,
    Stack(usize),
    Commit(usize),
    Land(usize, usize),
    Sync(usize, bool),
    /// The target gains a marker.
    Add,
    /// The target takes one out.
    Hotfix(usize),
    /// The target undoes its last move with a new commit.
    Revert,
    /// The target is reset to before its last move.
    Reset,
    /// A worker and the target add a marker at one place, and the worker resolves the handed-over merge.
    Collide(usize),
    /// `git msd revert`, if a landing is the target's last move.
    BackOut,
    /// `git pull --rebase` puts a colleague's commit below all of the target's.
    PullRebase,
    /// The target's last commit gains a marker.
    Amend,
    /// A worker whose work has landed is reaped, and its name is given to a new task.
    ReuseName(usize),
    /// Plain git removes a worktree, and leaves its branch.
    RemoveFolder(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let pick = || 0..100usize;
    prop_oneof![
        1 => Just(Step::Dispatch),
        1 => pick().prop_map(Step::Stack),
        6 => pick().prop_map(Step::Commit),
        6 => (pick(), pick()).prop_map(|(worker, strategy)| Step::Land(worker, strategy)),
        4 => (pick(), any::<bool>()).prop_map(|(worker, rebase)| Step::Sync(worker, rebase)),
        2 => Just(Step::Add),
        2 => pick().prop_map(Step::Hotfix),
        1 => Just(Step::Revert),
        2 => Just(Step::Reset),
        1 => pick().prop_map(Step::Collide),
        2 => Just(Step::BackOut),
        1 => Just(Step::PullRebase),
        1 => Just(Step::Amend),
        1 => pick().prop_map(Step::ReuseName),
        1 => pick().prop_map(Step::RemoveFolder),
    ]
}

#[derive(Default)]
struct Worker {
    parent: Option<usize>,
    made: Markers,
    has_no_folder: bool,
}

/// One move of the target that no reset has taken back.
struct Move {
    before: String,
    /// The worker whose landing it was, and what that brought.
    landing: Option<(usize, Markers)>,
}

struct Day {
    lab: Lab,
    workers: Vec<Worker>,
    moves: Vec<Move>,
    /// The target's own commits that a reset has dropped.
    dropped: Vec<String>,
    /// How many of the first moves no reset may take back, as when their commits have been rewritten.
    fixed: usize,
    markers: usize,
    landings: usize,
}

impl Day {
    fn new() -> Self {
        let slots = "for n in $(seq 0 40); do printf 'slot%s\\n%s\\n%s\\n%s\\n' $n a$n b$n c$n; done > shared";
        let lab = Lab::new().then("r", &format!("{slots}; git add shared; git commit -qm slots"));
        let mut day = Self {
            lab,
            workers: Vec::new(),
            moves: Vec::new(),
            dropped: Vec::new(),
            fixed: 0,
            markers: 0,
            landings: 0,
        };
        day.dispatch(None);
        day
    }

    fn markers_in(&self, revision: &str) -> Markers {
        let found = self.lab.sh("r", &format!("git grep -hE '^MK[0-9]+$' {revision} || true"));
        found.lines().map(|line| line[2..].parse().unwrap()).collect()
    }

    fn commit_marker(&mut self, folder: &str) -> usize {
        self.markers += 1;
        let n = self.markers;
        let write = if n.is_multiple_of(2) {
            format!("put f{n} MK{n}")
        } else {
            format!("swap shared 's/^slot{n}$/MK{n}/'")
        };
        self.lab.sh(folder, &format!("{write}; git add -A; git commit -qm 'add {n}'"));
        n
    }

    fn dispatch(&mut self, parent: Option<usize>) {
        let name = format!("w{}", self.workers.len());
        let on = parent.map(|parent| format!("--on w{parent}")).unwrap_or_default();
        self.lab.msd("r", &format!("dispatch {name} --path ../{name} {on}")).ok();
        self.workers.push(Worker { parent, ..Worker::default() });
    }

    fn landings_of(&self, worker: usize) -> impl Iterator<Item = &Markers> {
        let landings = self.moves.iter().filter_map(|it| it.landing.as_ref());
        landings.filter(move |(by, _)| *by == worker).map(|(_, markers)| markers)
    }

    /// What the worker has made and still has, and what no landing has taken.
    fn unlanded(&self, worker: usize) -> Markers {
        let has = &self.workers[worker].made & &self.markers_in(&format!("agent-w{worker}"));
        self.landings_of(worker).fold(has, |left, landed| &left - landed)
    }

    fn is_reverted(&self, worker: usize) -> bool {
        self.landings_of(worker)
            .last()
            .is_some_and(|last| last.is_disjoint(&self.markers_in("main")))
    }

    fn move_target(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.lab.rev("r", "main");
        change(self);
        self.moves.push(Move { before, landing: None });
    }

    fn land(&mut self, worker: usize, strategy: &str) {
        let before = self.lab.rev("r", "main");
        let had = self.markers_in("main");
        let unlanded = self.unlanded(worker);
        let run =
            self.lab.msd("r", &format!("land w{worker} --strategy {strategy} --accept returned"));

        if run.json()["done"][0]["action"] == "landed" {
            assert_eq!(self.markers_in("main"), &had | &unlanded, "{}", run.stdout);
            let history = self.lab.sh("r", "git rev-list main");
            assert!(self.lab.sh("r", "git rev-list --first-parent main").contains(&before));
            assert!(self.dropped.iter().all(|commit| !history.contains(commit)));
            self.moves.push(Move { before, landing: Some((worker, unlanded)) });
            self.landings += 1;
            return;
        }

        assert_eq!(self.lab.rev("r", "main"), before);
        let errors = run.findings().into_iter().filter(|finding| finding["severity"] == "error");
        for code in errors
            .map(|finding| finding["code"].clone())
            .chain((run.code == 0).then(|| "empty".into()))
        {
            let has_cause = match code.as_str().unwrap() {
                "empty" => unlanded.is_empty(),
                "reverted" => self.is_reverted(worker),
                "unlanded" => self.workers[worker].parent.is_some(),
                "diverged" => strategy == "ff-only",
                _ => false,
            };
            assert!(has_cause, "{}", run.stdout);
        }
    }

    fn collide(&mut self, worker: usize) {
        let folder = format!("w{worker}");
        self.markers += 2;
        let (ours, theirs) = (self.markers - 1, self.markers);
        self.lab.sh(&folder, &format!("ci both{ours} MK{ours}"));
        self.workers[worker].made.insert(ours);
        self.move_target(|day| drop(day.lab.sh("r", &format!("ci both{ours} MK{theirs}"))));

        assert_eq!(
            self.lab.msd("r", &format!("sync {folder} --hand-over")).ok().json()["done"][0]["action"],
            "handed-over"
        );
        self.lab
            .sh(&folder, &format!("put both{ours} MK{theirs} MK{ours}; git commit -qa --no-edit"));
        // Without the target's side, the worker's resolution would conflict again.
        self.fixed = self.moves.len();
    }

    fn back_out(&mut self) {
        let Some(Move { landing: Some((worker, landed)), .. }) = self.moves.last() else { return };
        let (worker, landed) = (*worker, landed.clone());
        let had = self.markers_in("main");
        if self.workers[worker].has_no_folder || landed.is_empty() || !landed.is_subset(&had) {
            return;
        }

        self.lab.msd("r", &format!("revert w{worker}")).ok();
        assert_eq!(self.markers_in("main"), &had - &landed);
        assert!(landed.is_subset(&self.markers_in(&format!("agent-w{worker}"))));
        self.moves.pop();
        self.move_target(|_| {});
        self.fixed = self.moves.len();
    }

    /// A rebase drops merges, so it is taken back if that has lost how a conflict was resolved.
    fn pull_rebase(&mut self) {
        self.markers += 1;
        let n = self.markers;
        self.lab.sh("r", &format!(
            "had=$(git rev-parse main); git checkout -q --detach $(git log --format=%H -1 --grep='^slots$')
            ci f{n} MK{n}; colleague=$(git rev-parse HEAD); git checkout -q main
            git rebase -q $colleague || git rebase --abort
            git diff --quiet $had main -- . ':!f{n}' || git reset -q --hard $had"
        ));
        self.fixed = self.moves.len();
    }

    fn reuse_name(&mut self, worker: usize) {
        let is_parent = self.workers.iter().any(|other| other.parent == Some(worker));
        let unlanded = self.unlanded(worker);
        if is_parent || self.lab.msd("r", &format!("reap w{worker}")).code != 0 {
            return;
        }
        assert_eq!(unlanded, Markers::new());
        self.lab.msd("r", &format!("dispatch w{worker} --path ../w{worker}")).ok();
        self.workers[worker] = Worker::default();
        for earlier in &mut self.moves {
            earlier.landing.take_if(|(by, _)| *by == worker);
        }
        self.fixed = self.moves.len();
    }

    fn take(&mut self, step: &Step) {
        let count = self.workers.len();
        match *step {
            Step::Commit(worker)
            | Step::Sync(worker, _)
            | Step::Collide(worker)
            | Step::RemoveFolder(worker)
                if self.workers[worker % count].has_no_folder => {}
            Step::Collide(worker) if self.workers[worker % count].parent.is_some() => {}
            Step::Revert | Step::Reset if self.moves.len() <= self.fixed => {}

            Step::Collide(worker) => self.collide(worker % count),
            Step::BackOut => self.back_out(),
            Step::PullRebase => self.pull_rebase(),
            Step::Amend => {
                self.markers += 1;
                let n = self.markers;
                self.lab.sh(
                    "r",
                    &format!("put f{n} MK{n}; git add f{n}; git commit -q --amend --no-edit"),
                );
                self.fixed = self.moves.len();
            }
            Step::ReuseName(worker) => self.reuse_name(worker % count),
            Step::RemoveFolder(worker) => {
                self.lab.sh("r", &format!("git worktree remove ../w{}", worker % count));
                self.workers[worker % count].has_no_folder = true;
            }
            Step::Dispatch => self.dispatch(None),
            Step::Stack(parent) => self.dispatch(Some(parent % count)),
            Step::Commit(worker) => {
                let marker = self.commit_marker(&format!("w{}", worker % count));
                self.workers[worker % count].made.insert(marker);
            }
            Step::Land(worker, strategy) => {
                self.land(worker % count, STRATEGIES[strategy % STRATEGIES.len()])
            }
            Step::Sync(worker, rebase) => {
                let unlanded = self.unlanded(worker % count);
                // A merge that has resolved a conflict cannot be rebased, and is then kept.
                let flag = if rebase { "--rebase --hand-over" } else { "" };
                self.lab.msd("r", &format!("sync w{} {flag}", worker % count)).ok();
                assert_eq!(self.unlanded(worker % count), unlanded);
            }
            Step::Add => self.move_target(|day| {
                day.commit_marker("r");
            }),
            Step::Hotfix(pick) => {
                let markers = self.markers_in("main");
                if let Some(n) = markers.iter().nth(pick % markers.len().max(1)) {
                    let undo = format!(
                        "rm -f f{n}; swap shared 's/^MK{n}$/slot{n}/'; git commit --allow-empty -qam 'take out {n}'"
                    );
                    self.move_target(|day| drop(day.lab.sh("r", &undo)));
                }
            }
            Step::Revert => {
                if let Some(Move { before, landing: Some(_) }) = self.moves.last() {
                    let undo = format!(
                        "git read-tree -u --reset {before}; git commit -q --allow-empty -m revert"
                    );
                    self.move_target(|day| drop(day.lab.sh("r", &undo)));
                }
            }
            Step::Reset => {
                let Some(Move { before, landing }) = self.moves.pop() else { return };
                // The lab's clock stands still, so the same revert or hotfix would be the same commit.
                if landing.is_none()
                    && self.lab.sh("r", "git log -1 --format=%s").starts_with("add")
                {
                    self.dropped.push(self.lab.rev("r", "main"));
                }
                self.lab.sh("r", &format!("git reset -q --hard {before}"));
            }
        }
    }
}

#[test]
fn a_landing_changes_the_target_by_exactly_the_unlanded_diff() {
    let days = std::env::var("MSD_TEST_DAYS").map_or(10, |days| days.parse().unwrap());
    let landings = std::cell::Cell::new(0);

    let outcome = seeded(days).run(&proptest::collection::vec(step(), STEPS), |steps| {
        let mut day = Day::new();
        steps.iter().for_each(|step| day.take(step));
        landings.set(landings.get() + day.landings);
        Ok(())
    });
    outcome.unwrap();
    assert!(landings.get() > days as usize);
}
