//! Each owner's command is killed at every step, and git is made to fail at every step.

use crate::lab::{BINARY, Lab, Run};

/// Stands in front of the real git, and at its `AT`th call does `FAULT`.
const SHIM: &str = r#"#!/bin/sh
PATH=${PATH#*:}
echo >> "$COUNT"
if [ "$(wc -l < "$COUNT")" -eq "$AT" ]; then
    case $FAULT in
        fail) echo "fatal: injected" >&2; exit 128 ;;
        kill) git "$@"; kill -9 $PPID; exit 1 ;;
    esac
fi
exec git "$@"
"#;

/// Runs `args` in `folder` with a fault at step `at`; `None` if the command has fewer steps.
fn run_with_fault(lab: &Lab, folder: &str, args: &[&str], fault: &str, at: usize) -> Option<Run> {
    let mut command = lab.command(folder, BINARY);
    let path = lab.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap().1;
    command.args(args).env("PATH", format!("{}:{path}", lab.root.join("shim").display()));
    command.env("COUNT", lab.root.join("count")).env("FAULT", fault).env("AT", at.to_string());
    if fault == "crash" {
        return Some(Run::of(command.env("MSD_CRASH_AT", at.to_string()), b""))
            .filter(|run| run.code == 137);
    }
    let run = Run::of(&mut command, b"");
    (std::fs::read(lab.root.join("count")).unwrap().len() >= at).then_some(run)
}

/// After each fault, `status` and `doctor` report any unfinished step, and a second run reaches `verify`.
fn survives_every_fault(lab: &Lab, args: &str, verify: &str) {
    survives_in(lab, "r", args, verify);
}

/// As [`survives_every_fault`], for a command that runs in `folder`.
fn survives_in(lab: &Lab, folder: &str, args: &str, verify: &str) {
    lab.write("shim/git", SHIM);
    lab.sh(".", "chmod +x shim/git; mkdir .start; cp -pR * .start");
    let args: Vec<_> = args.split(' ').collect();
    // The steps between two gits are reached through a crash point that only debug builds have.
    for fault in ["fail", "kill"].into_iter().chain(cfg!(debug_assertions).then_some("crash")) {
        for at in 1.. {
            lab.sh(".", "rm -rf *; cp -pR .start/* .");
            let Some(first) = run_with_fault(lab, folder, &args, fault, at) else {
                assert!(at > 1, "{fault} never struck");
                break;
            };
            if !lab.sh("r", "ls .git/msd/journal 2>/dev/null | grep json || true").is_empty() {
                assert!(
                    lab.msd("r", "status").has("interrupted")
                        && lab.msd("r", "doctor").has("interrupted"),
                    "{fault} at {at}"
                );
            }
            // `shelve` may not be run again once it is through, which the script `over` tells.
            let is_over =
                first.code == 0 || lab.has("over") && lab.try_sh("r", "sh -e ../over").code == 0;
            let second = (!is_over).then(|| lab.feed(folder, &args, ""));
            let end = lab.try_sh("r", &format!("{verify}; git fsck --no-dangling; git msd doctor"));
            assert!(
                end.code == 0 && second.as_ref().is_none_or(|second| second.code == 0),
                "{fault} at {at}: {first:#?} {second:#?} {end:#?}"
            );
        }
    }
}

#[test]
fn dispatch_survives() {
    let lab = Lab::new().then("r", "ci .worktreeinclude .env; put .env secret");
    survives_every_fault(
        &lab,
        "dispatch a --path ../w",
        "cd ../w; git msd check --fresh --worktree a; grep -q secret .env",
    );
}

#[test]
fn repair_survives() {
    let lab = Lab::dispatched("").then("r", "ci README.md later");
    survives_every_fault(
        &lab,
        "repair a --base main",
        "cd ../w; git msd check --fresh; grep -q later README.md",
    );
}

#[test]
fn repair_by_rebase_survives() {
    let lab = Lab::worked().then("r", "ci later");
    survives_every_fault(
        &lab,
        "repair a --base main --rebase",
        "git msd status | grep -q unlanded; cd ../w; git msd check; test -f later -a -f work",
    );
}

#[test]
fn repair_by_recreating_survives() {
    let lab = Lab::worked().then("w", "put draft");
    survives_every_fault(
        &lab,
        "repair a --recreate",
        "git -C ../w msd check --fresh; git msd restore a; test -f ../w-restored/draft -a -f ../w-restored/work",
    );
}

#[test]
fn land_survives() {
    for strategy in ["merge", "squash"] {
        let lab = Lab::worked()
            .then("w", "ci README.md changed")
            .then("r", "ci later; put src/main.rs edited");
        let verify = "git msd status | grep -q ' landed'; git cat-file -e main:work; test \"$(git status --short)\" = ' M src/main.rs'; test ! -e .git/MERGE_HEAD";
        survives_every_fault(&lab, &format!("land a --strategy {strategy}"), verify);
    }
}

#[test]
fn the_gate_survives() {
    let lab = Lab::worked().then("r", "ci later; git config msd.verify 'test -f work -a -f later'");
    survives_every_fault(&lab, "land a", "test -f work; test $(git msd status | grep -c gate) = 0");
}

#[test]
fn sync_survives() {
    let lab = Lab::worked().then("w", "put draft").then("r", "ci later");
    let verify = "git msd status --format json | grep -q \"base.*$(git rev-parse main)\"; cd ../w; git msd check; test -f later -a -f draft";
    survives_every_fault(&lab, "sync a", verify);
}

/// Shell text that fails unless the log has exactly one such event.
fn logged_once(kind: &str, name: &str) -> String {
    format!("test $(git msd log {name} | grep -c '  {kind} ') = 1")
}

#[test]
fn a_batch_with_a_stack_survives() {
    let lab = Lab::worked()
        .then("r", "git msd dispatch b --on a --path ../b; ci later; git config msd.verify true")
        .then("b", "ci top; git msd report done")
        .then("w", "git msd report done");
    let verify = format!(
        "test -f work -a -f top; test $(git rev-list --count main) = 4; test $(git msd status | grep -c ' landed') = 2; {}; {}; {}",
        logged_once("landed", "a"),
        logged_once("landed", "b"),
        logged_once("reported", "b")
    );
    survives_every_fault(&lab, "land --ready --batch --strategy squash", &verify);
}

#[test]
fn a_restack_survives() {
    let lab = Lab::worked()
        .then("r", "git msd dispatch b --on a --path ../b; ci later; git msd land a --strategy squash --reap")
        .then("b", "ci top");
    let verify = format!(
        "test $(git rev-list --count main..agent-b) = 1; {}; git msd land b; test -f top",
        logged_once("synced", "b")
    );
    survives_every_fault(&lab, "sync b", &verify);
}

#[test]
fn handing_over_survives() {
    let lab = Lab::worked()
        .then("w", "ci README.md mine; put draft")
        .then("r", "ci README.md theirs; ci later");
    let verify = format!(
        "{}; (cd ../w; test -f later; rm draft; put README.md mine theirs; git commit -qa --no-edit); git msd land a",
        logged_once("synced", "a")
    );
    survives_every_fault(&lab, "sync --all --hand-over", &verify);
}

#[test]
fn publish_survives() {
    let lab = Lab::worked().then("r", "git init -q --bare ../origin; git remote add origin ../origin; git msd publish a; ci later; git msd sync a --rebase");
    let verify = "ci more; git msd sync a --rebase; git msd publish a; test $(git -C ../origin rev-parse agent-a) = $(git rev-parse agent-a)";
    survives_every_fault(&lab, "publish a", verify);
}

#[test]
fn shelve_survives() {
    let edits = "put README.md edited; git add README.md; put new.nb code output; rm work";
    let lab = || {
        Lab::worked()
            .then("r", "git config filter.strip.clean 'sed /output/d'")
            .then("w", &format!("ci .gitattributes '*.nb filter=strip'; {edits}"))
    };
    let is_back = "cd ../w; grep -q edited README.md; grep -q output new.nb; test ! -e work; git diff --quiet README.md";

    let putting_aside = lab();
    putting_aside.write("over", "cd ../w; test -z \"$(git status --short)\"; grep -q '\"moving\": null' ../r/.git/worktrees/w/msd-shelf.json");
    survives_in(
        &putting_aside,
        "w",
        "shelve",
        &format!(
            "(cd ../w; test -z \"$(git status --short)\"; git msd shelve --back); ({is_back})"
        ),
    );

    let bringing_back = lab().then("w", "git msd shelve");
    bringing_back.write("over", "grep -q '\"commits\": \\[\\]' .git/worktrees/w/msd-shelf.json");
    survives_in(&bringing_back, "w", "shelve --back", &format!("({is_back})"));
}

#[test]
fn reap_survives() {
    let lab = Lab::worked().then("w", "put draft; put .env secret");
    let verify = "test ! -e ../w; test -z \"$(git branch --list agent-a)\"; git gc -q --prune=now; git msd restore a; cd ../w; test -f draft -a -f work -a -f .env";
    survives_every_fault(&lab, "reap --abandon a", verify);
}

#[test]
fn restore_survives() {
    let lab = Lab::worked()
        .then("w", "put draft; put work edited; rm README.md")
        .then("r", "git msd reap --abandon a");
    let verify = "git msd restore | grep -q empty; cd ../w; git msd check --worktree a; grep -q edited work; test -f draft -a ! -e README.md";
    survives_every_fault(&lab, "restore a", verify);
}

#[test]
#[cfg(target_os = "linux")]
fn a_landing_that_is_killed_inside_git_is_finished_by_the_next() {
    let in_a_hook = "hook pre-merge-commit 'rm \"$0\"; kill -9 $MSD_OWNER $PPID'";
    let in_a_filter = "ci .gitattributes 'work filter=die'; touch ../armed; git config filter.die.smudge 'if rm ../armed 2>/dev/null; then kill -9 $MSD_OWNER $PPID; fi; cat'";
    let outliving_us =
        "hook pre-merge-commit 'rm \"$0\"; kill -9 $MSD_OWNER; sleep 30 >/dev/null 2>&1'";
    for death in [in_a_hook, in_a_filter, outliving_us] {
        let lab = Lab::worked()
            .then("w", "ci README.md changed")
            .then("r", &format!("ci later; {death}"));
        lab.feed("r", &["land", "a"], "").exits(-1);
        assert_eq!(lab.msd("r", "status").has("interrupted"), death == in_a_filter);
        assert_eq!(
            lab.sh("r", "git msd land a >&2; git status --short; find .. -name '.msd-hook-*'; cat work README.md"),
            "work\nchanged",
            "{death}"
        );
    }
}

#[test]
fn revert_survives() {
    for reap in ["", "--reap"] {
        let lab = Lab::worked().then("r", &format!("ci later; git msd land a {reap}"));
        let verify = "test ! -e work -a -e ../w/work; git -C ../w msd brief | grep -q 'been reverted'; (cd ../w; ci mended; git msd report done); git msd land --ready; test -e work";
        survives_every_fault(&lab, "revert a", verify);
    }
}
