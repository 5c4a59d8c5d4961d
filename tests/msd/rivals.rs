//! Someone keeps working while an owner's command runs, or after it was killed.
//!
//! Each command meets each act, in each checkout, at each of its git calls. A run takes a seeded
//! sample of these; `MSD_TEST_RIVALS=all` takes them all, and prints how many there were.

use proptest::prelude::Strategy;
use proptest::strategy::ValueTree;

use crate::lab::{BINARY, Lab, Run};

const SAMPLE: usize = 8;

/// Stands in front of the real git. At its `AT`th call it lets the rival act first, or kills us.
const SHIM: &str = r#"#!/bin/sh
PATH=${PATH#*:}
echo >> "$LAB/count"
if [ "$(wc -l < "$LAB/count")" -ge "$AT" ] && mkdir "$LAB/struck" 2>/dev/null; then
    case $MOMENT in
        Before) env -i PATH="$PATH" sh "$LAB/.rival" >/dev/null 2>&1 </dev/null ;;
        AfterKill) git "$@"; kill -9 $PPID; exit 1 ;;
    esac
fi
exec git "$@"
"#;

/// The rival's content is in a file, the trash's among them, or in an object that a ref holds.
const CONTENT_IS_KEPT: &str = "test ! -e wrote || grep -rqs PRECIOUS r w* || \
    git -C r rev-list --all --objects --no-object-names | git -C r cat-file --batch | grep -aq PRECIOUS";
const COMMIT_IS_KEPT: &str = "test ! -s committed || git -C r rev-list --all | grep -qf committed";
/// The only merge that may be under way is one that was handed over, and markers come only with that.
const NOTHING_IS_HALF_DONE: &str = "! find r/.git -path r/.git/msd -prune -o \\( -name MERGE_HEAD \
-o -name CHERRY_PICK_HEAD -o -name 'rebase-*' -o -name '*.lock' \\) -print | grep . \
&& ! grep -qs '^<<<<' w/clash || (cd r && git msd status | grep -q ' merging ')";

#[derive(Clone, Copy, Debug)]
enum Act {
    Edit,
    Commit,
    Switch,
    IgnoredFile,
}

#[derive(Clone, Copy, Debug)]
enum Moment {
    Before,
    AfterKill,
}

#[derive(Clone, Copy, Debug)]
struct Trial {
    act: Act,
    place: &'static str,
    moment: Moment,
    call: usize,
}

impl Act {
    fn script(self, place: &str) -> String {
        let wrote = "touch ../wrote";
        match self {
            Self::Edit => format!("echo PRECIOUS >> README.md && {wrote}"),
            Self::IgnoredFile => format!("echo PRECIOUS > .env && {wrote}"),
            Self::Switch => format!("git switch mine-{place}"),
            Self::Commit => format!(
                "echo PRECIOUS > rival && {wrote} && git add rival && git commit -m rival rival && \
                 git rev-parse HEAD > ../committed && git branch --show-current > ../moved"
            ),
        }
    }
}

/// A command, and the lab that it starts from.
struct Contest<'a> {
    lab: Lab,
    args: &'a str,
    /// The branches that it may move, make or delete.
    intended: &'a [&'a str],
}

impl Contest<'_> {
    fn hold(self) {
        let lab = &self.lab;
        lab.write(".shim/git", SHIM);
        lab.sh("r", "git branch mine-r; git branch mine-w $(git -C ../w rev-parse HEAD || true)");
        lab.sh(".", "chmod +x .shim/git; mkdir .start; cp -pR * .start");
        let branches = self.branches();

        self.run(Moment::Before, usize::MAX >> 1).ok();
        let mut trials = every_trial(lab.read_bytes("count").len());
        if std::env::var_os("MSD_TEST_RIVALS").is_none() {
            let shuffled = proptest::strategy::Just(trials).prop_shuffle();
            trials = shuffled.new_tree(&mut crate::lab::seeded(1)).unwrap().current();
            trials.truncate(SAMPLE);
        }

        let failures: Vec<_> =
            trials.iter().filter_map(|&trial| self.failure(trial, &branches)).collect();
        assert!(lab.has(".acted"), "no rival's act succeeded");
        println!("{}: {} trials", self.args, trials.len());
        assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    }

    fn failure(&self, trial: Trial, branches: &[String]) -> Option<String> {
        let lab = &self.lab;
        lab.sh(".", "rm -rf *; cp -pR .start/* .");
        let exports = lab.environment().into_iter().filter(|(name, _)| *name != "PATH");
        let exports: String =
            exports.map(|(name, value)| format!("export {name}='{value}'\n")).collect();
        let folder = lab.root.join(trial.place);
        lab.write(
            ".rival",
            format!(
                "{exports}cd '{}' && {} && touch ../.acted",
                folder.display(),
                trial.act.script(trial.place)
            ),
        );

        let mut runs = vec![self.run(trial.moment, trial.call)];
        if let Moment::AfterKill = trial.moment {
            lab.try_sh(".", "sh .rival");
            runs.push(lab.try_sh(self.folder(), &format!("git msd {}", self.args)));
        }

        let is_failing = |check: &&str| lab.try_sh(".", check).code != 0;
        let mut broken: Vec<_> = [CONTENT_IS_KEPT, COMMIT_IS_KEPT, NOTHING_IS_HALF_DONE]
            .into_iter()
            .filter(is_failing)
            .map(str::to_owned)
            .collect();

        let (now, theirs) = (self.branches(), lab.try_sh(".", "cat moved").stdout);
        let is_theirs = |line: &&String| line.split(' ').next() == Some(theirs.trim());
        let moved = branches.iter().filter(|line| !now.contains(line) && !is_theirs(line));
        broken.extend(moved.map(|line| format!("{line} has moved")));

        (!broken.is_empty()).then(|| format!("{trial:?}: {broken:?}\n{runs:?}"))
    }

    /// Where the one who runs the command stands.
    fn folder(&self) -> &'static str {
        if self.args.starts_with("shelve") { "w" } else { "r" }
    }

    fn run(&self, moment: Moment, call: usize) -> Run {
        let lab = &self.lab;
        let path = lab.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap().1;
        let mut command = lab.command(self.folder(), BINARY);
        command
            .args(self.args.split(' '))
            .env("PATH", format!("{}:{path}", lab.root.join(".shim").display()))
            .env("LAB", &lab.root)
            .env("MOMENT", format!("{moment:?}"))
            .env("AT", call.to_string());
        Run::of(&mut command, b"")
    }

    /// The name and tip of each branch that the command has no business with.
    fn branches(&self) -> Vec<String> {
        let listing = "git --git-dir r/.git for-each-ref --format='%(refname:short) %(objectname)' refs/heads";
        let is_intended = |line: &&str| self.intended.contains(&line.split(' ').next().unwrap());
        self.lab
            .sh(".", listing)
            .lines()
            .filter(|line| !is_intended(line))
            .map(str::to_owned)
            .collect()
    }
}

fn every_trial(calls: usize) -> Vec<Trial> {
    assert!(calls > 0, "the command ran no git");
    let mut trials = Vec::new();
    for act in [Act::Edit, Act::Commit, Act::Switch, Act::IgnoredFile] {
        for place in ["r", "w"] {
            for moment in [Moment::Before, Moment::AfterKill] {
                trials.extend((1..=calls).map(|call| Trial { act, place, moment, call }));
            }
        }
    }
    trials
}

/// Changes the file that a rival edits, and tracks the one that a rival ignores.
const CLASHING: &str = "ci README.md changed; ci .env tracked";

fn ready_to_land() -> Lab {
    Lab::worked().then("w", CLASHING)
}

#[test]
fn dispatch() {
    let lab = Lab::new().then("r", "ci .worktreeinclude .env; put .env secret");
    Contest { lab, args: "dispatch a --path ../w", intended: &["agent-a"] }.hold();
}

#[test]
fn adopt_with_repair() {
    let lab = Lab::behind().then("r", CLASHING);
    // It adopts whichever branch it finds, so a switch before it has looked changes the one meant.
    let intended = &["agent-a", "mine-w"];
    Contest { lab, args: "adopt ../w --base main --repair", intended }.hold();
}

#[test]
fn repair_onto_another_history() {
    let lab = Lab::dispatched("").then("r", &format!("git commit -q --amend -m anew; {CLASHING}"));
    Contest { lab, args: "repair a --base main", intended: &["agent-a"] }.hold();
}

#[test]
fn repair_by_rebase() {
    let lab = Lab::worked().then("r", CLASHING);
    Contest { lab, args: "repair a --base main --rebase", intended: &["agent-a"] }.hold();
}

#[test]
fn repair_by_recreating() {
    Contest { lab: Lab::worked(), args: "repair a --recreate", intended: &["agent-a"] }.hold();
}

#[test]
fn land_by_fast_forward_and_reap() {
    Contest { lab: ready_to_land(), args: "land a --reap", intended: &["main", "agent-a"] }.hold();
}

#[test]
fn land_by_merge_past_a_hook() {
    let lab = ready_to_land().then("r", "ci later; hook pre-merge-commit true");
    Contest { lab, args: "land a", intended: &["main"] }.hold();
}

#[test]
fn land_by_squash() {
    let lab = ready_to_land().then("r", "ci later");
    Contest { lab, args: "land a --strategy squash", intended: &["main"] }.hold();
}

#[test]
fn land_on_a_target_that_is_checked_out_nowhere() {
    let lab = ready_to_land().then("r", "ci later; git switch -qc side");
    Contest { lab, args: "land a", intended: &["main"] }.hold();
}

#[test]
fn abandon() {
    let lab = Lab::worked().then("w", "put draft");
    Contest { lab, args: "reap --abandon a", intended: &["agent-a"] }.hold();
}

#[test]
fn restore() {
    let lab = Lab::worked()
        .then("w", "put README.md edited; put .env old")
        .then("r", "git msd reap --abandon a");
    Contest { lab, args: "restore a", intended: &["agent-a"] }.hold();
}

#[test]
fn expire() {
    let lab = Lab::worked().then("r", "git msd reap --abandon a; git msd dispatch a --path ../w");
    Contest { lab, args: "restore --expire 0s", intended: &[] }.hold();
}

#[test]
fn doctor_with_fix() {
    let lab = Lab::worked().then("r", "git config core.bare true; rm ../w/.git");
    Contest { lab, args: "doctor --fix", intended: &[] }.hold();
}

#[test]
fn land_through_the_gate() {
    let lab = ready_to_land().then("r", "ci later; git config msd.verify true");
    Contest { lab, args: "land a --batch", intended: &["main"] }.hold();
}

#[test]
fn sync_by_merge() {
    Contest { lab: Lab::worked().then("r", CLASHING), args: "sync a", intended: &["agent-a"] }
        .hold();
}

#[test]
fn sync_by_rebase() {
    let lab = Lab::worked().then("r", CLASHING);
    Contest { lab, args: "sync a --rebase", intended: &["agent-a"] }.hold();
}

#[test]
fn land_a_batch_with_a_stack() {
    let lab = ready_to_land()
        .then("r", "git msd dispatch b --on a --path ../w2; ci later; git config msd.verify true")
        .then("w2", "ci top; git msd report done")
        .then("w", "git msd report done");
    let args = "land --ready --batch --strategy squash --reap";
    Contest { lab, args, intended: &["main", "agent-a", "agent-b"] }.hold();
}

#[test]
fn sync_with_a_hand_over() {
    let lab =
        Lab::worked().then("w", "ci clash mine").then("r", "ci clash theirs; ci README.md changed");
    Contest { lab, args: "sync a --hand-over", intended: &[] }.hold();
}

#[test]
fn publish() {
    let lab = ready_to_land().then(
        "r",
        "git init -q --bare ../origin; git remote add origin ../origin; git config msd.verify true",
    );
    Contest { lab, args: "publish a", intended: &[] }.hold();
}

#[test]
fn shelve() {
    let lab = Lab::worked().then("w", "put README.md edited; put draft");
    Contest { lab, args: "shelve", intended: &[] }.hold();
}

#[test]
fn shelve_back() {
    let lab = Lab::worked().then("w", "put README.md edited; put draft; git msd shelve");
    Contest { lab, args: "shelve --back", intended: &[] }.hold();
}

#[test]
fn one_who_checks_the_target_out_as_it_moves_gets_its_new_files() {
    let lab = Lab::worked().then("r", "git switch -qc side");
    let git = lab.sh(".", "command -v git");
    let switch = format!("case \"$*\" in *'msd land'*) {git} switch -q main;; esac");
    lab.write("shim/git", format!("#!/bin/sh\n{switch}\nexec {git} \"$@\"\n"));

    lab.sh("r", "chmod +x ../shim/git; PATH=$PWD/../shim:$PATH git-msd land a");
    assert_eq!(lab.sh("r", "git status --short --branch; cat work"), "## main\nwork");
    assert_eq!(lab.sh("r", "git reflog main | grep -c 'msd land'"), "1");
}

#[test]
fn an_old_index_that_is_written_back_during_a_landing_is_mended() {
    let lab = Lab::worked();
    let git = lab.sh(".", "command -v git");
    let late = "case \"$*\" in *'merge --quiet'*) cp ../old-index .git/index;; esac";
    lab.write("shim/git", format!("#!/bin/sh\n{git} \"$@\"; code=$?\n{late}\nexit $code\n"));

    lab.sh("r", "cp .git/index ../old-index; chmod +x ../shim/git");
    lab.sh("r", "PATH=$PWD/../shim:$PATH git-msd land a");
    assert_eq!(lab.sh("r", "git status --short; git ls-files work"), "work");
}
