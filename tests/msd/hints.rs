//! Each refusal's hint is followed by its `next`, until the job is done.

use crate::lab::{Lab, assert_says};

/// What a worker does with a merge that was handed over.
const RESOLVE: &str = "for w in ../w ../b; do if git -C $w rev-parse -q --verify MERGE_HEAD; then \
                       git -C $w diff --name-only --diff-filter=U | while read f; do sed -i.old '/^[<=>]\\{7\\}/d' $w/$f; rm $w/$f.old; done; git -C $w commit -qa --no-edit; fi; done";

/// Runs `args` as the owner, follows the hint of each refusal, and must get through.
#[track_caller]
fn arrives(lab: &Lab, args: &str, codes: &[&str]) {
    for code in codes {
        let run = lab.msd("r", args);
        let exit = run.code.max(1);
        let refusal = run.refused(exit, code);
        lab.sh("r", "mkdir -p ~");
        lab.follow(&refusal);
        lab.try_sh("r", RESOLVE);
    }
    lab.msd("r", args).ok();
}

fn conflicting() -> Lab {
    Lab::worked().then("w", "ci README.md mine").then("r", "ci README.md theirs")
}

#[test]
fn a_conflict_leads_to_sync() {
    for args in ["land a", "land a --strategy squash", "sync a", "sync a --rebase"] {
        arrives(&conflicting(), args, &["conflict"]);
    }
}

#[test]
fn a_conflict_of_a_worktree_that_is_unassigned_or_gone_leads_to_sync() {
    let unassigned = Lab::behind().then("w", "ci later mine");
    arrives(&unassigned, "land agent-a --into main", &["conflict"]);
    arrives(&conflicting().then("r", "git worktree remove ../w"), "land agent-a", &["conflict"]);
    arrives(&conflicting().then("r", "rm -rf ../w"), "land agent-a", &["conflict"]);

    let other_target = conflicting().then("r", "git branch next; git reset -q --hard HEAD~");
    arrives(&other_target, "land a --into next", &["conflict"]);
}

#[test]
fn a_target_that_has_moved_on_leads_to_sync() {
    arrives(&Lab::worked().then("r", "ci later"), "land a --strategy ff-only", &["diverged"]);
}

#[test]
fn a_denied_merge_or_rebase_names_what_brings_the_target_in() {
    for lab in [Lab::worked().then("r", "ci later"), Lab::behind().then("w", "ci work")] {
        for line in ["git merge main", "git rebase main", "git pull . main"] {
            let denial =
                lab.msd("w", &format!("explain --command '{line}'")).finding("not-permitted");
            let command = denial["hint"].as_str().unwrap().rsplit('`').nth(1).unwrap().to_owned();
            lab.sh("r", &format!("{command}; git -C ../w merge-base --is-ancestor main HEAD; ci more-$(git rev-list --count main)"));
        }
    }
}

#[test]
fn the_owners_other_refusals_lead_on() {
    let untrusted = Lab::governed().then("r", "ci policy/commands.toml \"setup = 'true'\"");
    arrives(&untrusted, "dispatch a", &["untrusted-commands"]);
    untrusted.sh(
        "r",
        "git switch -qc next; ci policy/commands.toml \"setup = ':'\"; git switch -q main",
    );
    arrives(&untrusted, "dispatch b --into next", &["untrusted-commands"]);

    let stacked =
        Lab::worked().then("r", "git msd dispatch b --on a --path ../b").then("b", "ci own");
    arrives(&stacked, "land b", &["unlanded"]);
    let orphaned = Lab::worked()
        .then("r", "git msd dispatch b --on a --path ../b; git msd reap --abandon a")
        .then("b", "ci own");
    arrives(&orphaned, "land b", &["unlanded"]);

    arrives(&Lab::worked(), "reap a", &["unlanded"]);
    arrives(&Lab::behind(), "sync ../w", &["unassigned"]);

    arrives(
        &Lab::worked().then("w", "git commit -q --amend -m again"),
        "land a",
        &["role-exceeded"],
    );
    arrives(
        &Lab::worked().then("w", "ci .env theirs").then("r", "put .env mine"),
        "land a",
        &["would-overwrite"],
    );
    arrives(&Lab::worked().then("r", "ci later; put staged; git add staged"), "land a", &["dirty"]);
    arrives(&Lab::worked().then("r", "touch .git/index.lock"), "land a", &["locked-index"]);
    arrives(&Lab::worked().then("r", "git config core.bare true"), "land a", &["core-bare"]);
    arrives(&Lab::dispatched("").then("r", "git worktree lock ../w"), "reap a", &["locked"]);
    arrives(&Lab::worked().then("w", "git bisect start"), "land a", &["in-progress"]);
}

#[test]
fn a_failed_command_says_how_to_go_on() {
    let lab = Lab::new().then(
        "r",
        "git config msd.setup 'test -e ../online && touch ../ran'; git config msd.teardown false",
    );
    let refusal = lab.msd("r", "dispatch a --path ../w").refused(1, "setup-failed");
    lab.write("online", "");
    lab.follow(&refusal);
    assert!(lab.has("ran"));

    let refusal = lab.msd("r", "reap a").refused(1, "teardown-failed");
    lab.follow(&refusal);
    assert!(!lab.has("w"));
}

#[test]
fn a_person_whom_a_role_stops_is_told_how_to_work_alone() {
    let lab = Lab::worked().then("w", "git commit -q --amend -m Better");
    let lift = "git msd adopt a --update --as orchestrator";
    assert_says(&lab.msd("r", "land a").refused(1, "role-exceeded")["hint"], lift);
    assert_says(&lab.msd("w", "sync a").refused(1, "not-permitted")["hint"], lift);
    assert!(!lab.try_sh("w", "MSD_ROLE=executor git msd sync a").stderr.contains(lift));

    lab.sh("r", lift);
    lab.sh("w", "git commit -q --amend -m Best; git msd land a; test -e ../r/work");
}
