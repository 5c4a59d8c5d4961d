//! `land`.

use crate::lab::{Lab, assert_says};

/// `land a` is refused, and both checkouts stay as they were.
#[track_caller]
fn is_refused(lab: &Lab, code: &str) -> serde_json::Value {
    let before = [lab.checkout_state("r"), lab.checkout_state("w")];
    let finding = lab.msd("r", "land a").refused(1, code);
    assert_eq!([lab.checkout_state("r"), lab.checkout_state("w")], before);
    finding
}

#[track_caller]
fn lands(lab: &Lab, options: &str) -> crate::lab::Run {
    let run = lab.msd("r", &format!("land a {options}")).ok();
    assert_eq!(lab.row("a")["state"], "landed");
    run
}

#[test]
fn work_lands_on_a_target_that_has_advanced_and_landing_twice_is_harmless() {
    let lab = Lab::worked().then("r", "ci later");
    lands(&lab, "");
    assert_eq!((lab.read("r/work"), lab.rev("r", "main^2")), ("work".into(), lab.rev("w", "HEAD")));
    assert_eq!(lands(&lab, "").json()["done"][0]["action"], "unchanged");
}

#[test]
fn a_conflict_names_its_paths_and_changes_nothing() {
    assert_says(
        &is_refused(&Lab::worked().then("r", "ci work theirs"), "conflict")["message"],
        "in work",
    );
}

#[test]
fn a_true_merge_does_not_overwrite_an_ignored_file() {
    is_refused(
        &Lab::worked().then("w", "ci .env theirs").then("r", "ci later; put .env mine"),
        "would-overwrite",
    );
}

#[test]
fn an_unrelated_edit_in_the_target_survives() {
    let lab = Lab::worked().then("r", "ci later; put README.md edited");
    lands(&lab, "");
    assert_eq!(lab.sh("r", "git status --short"), " M README.md");
}

#[test]
fn a_staged_or_overlapping_edit_in_the_target_stops_a_merge() {
    is_refused(
        &Lab::worked().then("r", "ci later; put README.md staged; git add README.md"),
        "dirty",
    );
    is_refused(
        &Lab::worked().then("w", "ci README.md theirs").then("r", "put README.md mine"),
        "dirty",
    );
}

#[test]
fn a_target_that_is_checked_out_nowhere_moves_by_its_ref() {
    for strategy in ["merge", "squash"] {
        let lab = Lab::worked().then("r", "ci later; git switch -qc other");
        assert_says(
            &lands(&lab, &format!("--strategy {strategy}")).finding("hooks-skipped")["message"],
            "hooks do not run",
        );
        assert_eq!(
            (lab.sh("r", "git show main:work main:later"), lab.has("r/work")),
            ("work\nlater".into(), false)
        );
    }
}

#[test]
fn work_lands_on_the_branch_that_it_was_dispatched_from() {
    let lab = Lab::new()
        .then("r", "git switch -qc phase; ci p; git msd dispatch a --path ../w; git switch -q main")
        .then("w", "ci work");
    lands(&lab, "");
    assert_eq!((lab.rev("r", "phase"), lab.has("r/work")), (lab.rev("w", "HEAD"), false));
}

#[test]
fn a_branch_without_commits_is_empty_even_where_the_target_lacks_its_base() {
    is_refused(&Lab::dispatched(""), "empty");
    is_refused(&Lab::new().then("r", "git switch -qc phase; ci p; git switch -q main; git msd dispatch a --base phase --path ../w"), "empty");
}

#[test]
fn untracked_files_stop_a_landing() {
    is_refused(&Lab::worked().then("w", "put forgotten"), "dirty");
}

#[test]
fn a_deletion_lands() {
    let lab = Lab::dispatched("")
        .then("w", "git rm -q README.md; git commit -qm drop")
        .then("r", "ci later");
    lands(&lab, "");
    assert!(!lab.has("r/README.md"));
}

#[test]
fn someone_elses_merge_is_left_alone() {
    is_refused(
        &Lab::worked().then(
            "r",
            "git switch -qc side; ci s; git switch -q main; git merge -q --no-ff --no-commit side",
        ),
        "in-progress",
    );
}

#[test]
fn work_off_its_base_or_its_branch_does_not_land() {
    is_refused(
        &Lab::new()
            .then("r", "ci base; git msd dispatch a --path ../w")
            .then("w", "git reset -q --hard HEAD~; ci work"),
        "base-mismatch",
    );
    is_refused(&Lab::worked().then("w", "git switch -qc other"), "branch-changed");
}

#[test]
fn a_soft_reset_that_undoes_newer_work_is_read_from_the_reflog() {
    let lab = Lab::worked()
        .then("r", "ci newer")
        .then("w", "git reset -q --soft main; git commit -qm squash");
    assert_eq!(is_refused(&lab, "role-exceeded")["record"], "executor-self-repair");
    lab.msd("r", "land a --accept denied-path").refused(1, "role-exceeded");
    lab.sh("r", "git msd reap --abandon a; git msd restore a");
    is_refused(&lab, "role-exceeded");
    lands(&lab, "--accept role-exceeded");
}

#[test]
fn each_move_is_held_against_the_role() {
    let moves = [
        ("git commit -q --amend -m new", false),
        ("git rebase -q main", false),
        ("git merge -q main", false),
        ("git revert HEAD; ci again", true),
    ];
    for (script, is_allowed) in moves {
        let lab = Lab::worked().then("r", "ci later").then("w", script);
        assert_eq!(lab.row("a")["state"] == "blocked", !is_allowed, "{script}");
    }
    let lab = Lab::dispatched("--as delegate")
        .then("r", "ci later")
        .then("w", "git msd align main; ci work");
    lands(&lab, "");
}

#[test]
fn without_a_reflog_work_lands_with_a_warning_and_counts_as_landed() {
    let lab = Lab::worked().then("r", "git config core.logAllRefUpdates false; rm -r .git/logs");
    assert_eq!(lands(&lab, "").finding("no-reflog")["severity"], "warning");
}

#[test]
fn an_executor_may_not_land_a_change_of_policy() {
    for path in [
        "policy/roles.toml",
        "out-of-scope/executor-self-repair.md",
        "decisions/new.toml",
        ".msd/msd.toml",
    ] {
        let lab = Lab::governed().then("r", "git msd dispatch a --path ../w").then(
            "w",
            &format!("mkdir -p .msd; echo '# x' >> {path}; git add .; git commit -qm edit"),
        );
        assert_says(&is_refused(&lab, "denied-path")["message"], path);
    }
    let lab = Lab::governed()
        .then("r", "git msd dispatch a --path ../w")
        .then("w", "ci decisions/0009-new.md; ci policy/other.rego");
    lands(&lab, "");
}

#[test]
fn a_branch_lands_after_the_host_removed_its_worktree() {
    let lab = Lab::worked().then("r", "git worktree remove ../w");
    lands(&lab, "");
    assert!(lab.has("r/work"));
}

#[test]
fn a_slow_hook_is_waited_for_and_a_rejection_is_undone() {
    let lab = Lab::worked().then("w", "ci README.md changed").then(
        "r",
        "ci later; put src/main.rs edited; hook pre-merge-commit 'echo no thanks; exit 1'",
    );
    assert_says(&is_refused(&lab, "rejected")["message"], "no thanks");
    lab.sh("r", "hook pre-merge-commit 'sleep 1; touch ../ran'");
    lands(&lab, "");
    assert!(lab.has("ran"));
}

#[test]
fn eight_landings_at_once_all_land() {
    let lab = Lab::new()
        .then("r", "for n in $(seq 8); do (cd \"$(git msd dispatch t$n)\"; ci f$n); done");
    lab.sh("r", "for n in $(seq 8); do git msd land t$n & done; wait");
    assert_eq!(lab.sh("r", "git status --short; git ls-files 'f*' | wc -l").trim(), "8");
}

#[test]
fn a_held_lock_is_a_clear_refusal() {
    let lab = Lab::worked();
    let lock = std::fs::File::open(lab.root.join("r/.git/msd/lock")).unwrap();
    lock.lock().unwrap();
    lab.msd("r", "land a --wait 0").refused(1, "lock-held");
    lock.unlock().unwrap();
    lands(&lab, "--wait 0");
}

#[test]
fn one_blocked_worktree_does_not_stop_the_others() {
    let lab = Lab::worked()
        .then("w", "git switch -qc stray")
        .then("r", "git msd dispatch idle; cd \"$(git msd dispatch b)\"; ci other");
    assert_eq!(lab.msd("r", "land --all --reap").refused(1, "branch-changed")["worktree"], "a");
    assert_eq!(
        ["r/other", "r/work", "r.worktrees/b", "r.worktrees/idle"].map(|path| lab.has(path)),
        [true, false, false, true]
    );
}

#[test]
fn the_policy_chooses_the_strategy() {
    let policy = |strategy| {
        format!(
            "ci policy/msd.toml 'version = 1'; ci policy/worktrees.toml 'land = \"{strategy}\"'"
        )
    };
    is_refused(&Lab::worked().then("r", &policy("ff-only")), "diverged");
    let lab = Lab::worked()
        .then("w", "ci more")
        .then("r", &policy("squash"))
        .then("r", "hook pre-commit 'exit 1'");
    is_refused(&lab, "rejected");
    lab.sh("r", "rm .git/hooks/pre-commit");
    lands(&lab, "");
    assert_eq!(
        lab.sh("r", "git rev-list --count --merges main; git show --format= --name-only main"),
        "0\nmore\nwork"
    );
}

#[test]
fn an_unassigned_worktree_needs_a_target() {
    let lab = Lab::behind().then("w", "ci work").then("r", "git branch phase");
    assert_says(&lab.msd("r", "land agent-a").refused(1, "unassigned")["hint"], "--into main");
    lab.msd("r", "land ../w --into phase").ok();
    assert_eq!([&lab.row("agent-a")["state"], &lab.row("agent-a")["target"]], ["landed", "phase"]);
}

#[test]
fn an_edit_that_the_index_hides_stops_a_landing_and_survives() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let lab = Lab::new()
            .then("r", "ci list 1 2 3; git msd dispatch a --path ../w")
            .then("w", "ci list 1 2 3 4");
        is_refused(&lab.then("r", &format!("git update-index {flag} list; put list 1")), "dirty");
    }
}

#[test]
fn a_forbidden_move_is_not_washed_out_by_a_repair_or_the_trash() {
    let undo = "ci work; git reset -q --soft main; git commit -qm undo";
    let lab = Lab::dispatched("")
        .then("r", "ci newer")
        .then("w", undo)
        .then("r", "git msd repair a --rebase; ci later; git msd repair a --base main --rebase");
    is_refused(&lab, "role-exceeded");
    let lab = Lab::behind()
        .then("w", undo)
        .then("r", "git msd reap --abandon agent-a; git msd restore agent-a");
    assert_says(
        &lab.msd("r", "land agent-a --into main").refused(1, "role-exceeded")["hint"],
        "--into main --accept",
    );
}

#[test]
fn refused_work_does_not_land_inside_a_worktree_stacked_on_it() {
    let lab = Lab::worked()
        .then("w", "ci policy/roles.toml")
        .then("r", "cd \"$(git msd dispatch b --base agent-a)\"; ci more");
    assert_says(
        &lab.msd("r", "land b").refused(1, "denied-path")["message"],
        "carries commits of a",
    );
}

#[test]
fn undoing_squashed_work_lands_with_or_without_a_rebase() {
    let lab = Lab::worked()
        .then("r", "ci later; git msd land a --strategy squash")
        .then("w", "git rm -q work; ci more");
    lab.sh("r", "git msd land a; test -f more -a ! -e work; git reset -q --hard HEAD~");
    lab.sh("r", "git msd repair a --base main --rebase; git msd land a; test -f more -a ! -e work");
}

#[test]
fn a_target_that_is_an_alias_means_its_branch() {
    let lab = Lab::new().then("r", "git symbolic-ref refs/heads/master refs/heads/main; git msd dispatch a --path ../w --into master").then("w", "ci work");
    lands(&lab, "");
    assert!(lab.has("r/work"));
}

#[test]
fn a_rejecting_hook_edits_nobodys_checkout() {
    let lab =
        Lab::worked().then("r", "ci later; hook pre-merge-commit 'echo formatted >> work; exit 1'");
    is_refused(&lab, "rejected");
    assert_eq!(lab.sh(".", "ls -A; cat w/work"), "r\nw\nwork");
}

#[test]
fn work_from_far_behind_merges_as_git_would() {
    let lab = Lab::new().then("r", "ci f $(seq 9)");
    lab.work("a", "swap f s/9/nine/; git commit -qam Nine");
    lab.sh("r", "git mv f g; swap g s/1/one/; git commit -qam Move; for n in $(seq 45); do git commit -qm $n --allow-empty; done");
    let expected = lab.sh("r", "git merge-tree --write-tree main agent-a");
    lab.msd("r", "land a").ok();
    assert_eq!(lab.rev("r", "main^{tree}"), expected);
    assert_eq!(lab.rev("r", "main^2"), lab.rev("a", "HEAD"));
}
