//! A worker's first acts: `check` and `align`.

use crate::lab::{Lab, assert_says, with_reftable};

/// Both commands refuse in `folder`, for these causes, and change no byte.
#[track_caller]
fn both_refuse(
    lab: &Lab,
    folder: &str,
    base: &str,
    check: &str,
    align: &str,
) -> (serde_json::Value, serde_json::Value) {
    let before = lab.bytes();
    let findings = (
        lab.msd(folder, &format!("check --base {base}")).refused(42, check),
        lab.msd(folder, &format!("align {base}")).refused(1, align),
    );
    assert!(before == lab.bytes());
    findings
}

#[track_caller]
fn aligns_to(lab: &Lab, base: &str) {
    lab.msd("w", "check").refused(42, "base-mismatch");
    let head = lab.rev("w", &format!("refs/heads/{base}"));
    assert_eq!(lab.sh("w", "git msd align"), format!("aligned=true\nhead={head}"));
    assert_eq!(lab.rev("w", "HEAD"), head);
    lab.msd("w", &format!("check --base {base}")).ok();
}

#[test]
fn a_worktree_forked_from_origin_is_aligned_to_local_main() {
    let lab = Lab::new().then(".", "mv r origin; git clone -q origin r; cd r; ci later; git worktree add -q ../w -b agent-a origin/main");
    let run = lab.try_sh("w", "git msd check").exits(42);
    assert!(run.stderr.starts_with("FATAL:") && run.stdout.is_empty());
    aligns_to(&lab, "main");
}

#[test]
fn a_diverged_base_is_refused() {
    let lab = Lab::diverged();
    both_refuse(&lab, "w", "phase", "base-mismatch", "diverged");
    assert_eq!(lab.try_sh("w", "git msd align phase").stdout, "aligned=false\nreason=diverged\n");
}

#[test]
fn the_base_is_not_guessed_while_the_primary_is_off_the_default_branch() {
    let lab = Lab::behind().then("r", "git switch -qc phase");
    lab.msd("w", "check").refused(42, "ambiguous-base");
    let hint = &lab.msd("w", "align").refused(1, "ambiguous-base")["hint"];
    assert_says(hint, "align phase");
    assert_says(hint, "align main");
}

#[test]
fn an_old_commit_on_the_base_fails_a_fresh_check_and_aligns_as_ahead() {
    let lab = Lab::new().then("r", "git worktree add -q ../w -b agent-a; cd ../w; ci old");
    lab.msd("w", "check --base main").refused(42, "base-mismatch");
    assert_says(&lab.msd("w", "align main").ok().finding("ahead")["message"], "1 commit ahead");
}

#[test]
fn being_behind_with_commits_only_warns() {
    assert_eq!(
        Lab::behind().then("w", "ci own; put edited").msd("w", "check").ok().finding("behind")["severity"],
        "warning"
    );
}

#[test]
fn an_executor_that_is_behind_is_sent_to_its_owner() {
    let lab = Lab::behind();
    lab.msd("r", "adopt ../w").refused(1, "base-mismatch");
    let (check, align) = both_refuse(&lab, "w", "main", "base-mismatch", "not-permitted");
    assert_says(&check["hint"], "git msd repair w");
    assert!(!check["hint"].to_string().contains("reset"));
    assert_eq!(align["record"], "executor-self-repair");
    lab.msd("w", "align --role orchestrator").refused(1, "not-permitted");
    lab.sh("w", "put policy/msd.toml 'version = 1'; put policy/roles.toml '[roles.orchestrator]' 'capabilities = []' '[roles.executor]' 'capabilities = [\"*\"]'; git add .; git commit -qm mine");
    lab.msd("w", "align").refused(1, "not-permitted");
}

#[test]
fn an_ignored_file_is_not_overwritten() {
    let lab = Lab::behind().then("r", "ci .env theirs").then("w", "put .env mine");
    assert_says(
        &both_refuse(&lab, "w", "main", "base-mismatch", "would-overwrite").1["message"],
        ".env",
    );
}

#[test]
fn an_ignored_folder_is_not_replaced_by_a_file_nor_a_file_by_a_folder() {
    let lab =
        Lab::behind().then("r", "ci target; ci .env/inner").then("w", "put target/notes; put .env");
    assert_says(
        &both_refuse(&lab, "w", "main", "base-mismatch", "would-overwrite").1["message"],
        ".env, target/notes",
    );
}

#[test]
fn a_detached_worktree_fails_check_but_aligns() {
    let lab = Lab::behind().then("w", "git switch -q --detach");
    lab.msd("w", "check --base main").refused(42, "detached");
    lab.msd("w", "align main").ok();
    assert_eq!(lab.rev("w", "HEAD"), lab.rev("r", "main"));
}

#[test]
fn the_primary_checkout_is_no_worktree_even_on_an_agent_branch() {
    both_refuse(
        &Lab::new().then("r", "git switch -qc agent-a"),
        "r",
        "main",
        "not-a-worktree",
        "not-a-worktree",
    );
}

#[test]
fn a_leftover_folder_is_no_worktree() {
    both_refuse(
        &Lab::new().then("r", "mkdir left"),
        "r/left",
        "main",
        "not-a-worktree",
        "not-a-worktree",
    );
}

#[test]
fn a_dangling_git_file_does_not_fall_through_to_the_primary() {
    let lab = Lab::new().then("r", "git worktree add -q w -b agent-a; rm -r .git/worktrees/w");
    assert_eq!(
        lab.feed("r/w", &["check", "--format=json"], "").refused(42, "broken-worktree")["severity"],
        "error"
    );
    lab.feed("r/w", &["align", "--format=json"], "").refused(1, "broken-worktree");
}

#[test]
fn a_copy_of_a_worktree_is_broken() {
    both_refuse(
        &Lab::behind().then(".", "cp -R w copy"),
        "copy",
        "main",
        "broken-worktree",
        "broken-worktree",
    );
}

#[test]
fn outside_a_repository_both_refuse() {
    both_refuse(&Lab::empty(), ".", "main", "not-a-repo", "not-a-repo");
}

#[test]
fn a_sibling_at_the_same_commit_is_the_wrong_worktree() {
    let lab = Lab::dispatched("").then("r", "git msd dispatch b --path ../sibling");
    lab.msd("sibling", "check --worktree a").refused(42, "wrong-worktree");
    for name in ["a", "agent-a", "../../w"] {
        lab.msd("w/src", &format!("check --worktree {name}")).ok();
    }
}

#[test]
fn a_protected_branch_is_refused() {
    both_refuse(
        &Lab::new().then("r", "git switch -qc other; git worktree add -q ../w main"),
        "w",
        "main",
        "protected-branch",
        "protected-branch",
    );
}

#[test]
fn an_unassigned_executor_must_be_on_an_agent_branch() {
    let lab = Lab::new().then("r", "git worktree add -q ../w -b mine");
    both_refuse(&lab, "w", "main --role executor", "wrong-namespace", "not-permitted");
    lab.msd("w", "check --fresh").ok();
}

#[test]
fn a_delegate_that_switched_branch_is_stopped() {
    both_refuse(
        &Lab::dispatched("--as delegate").then("w", "git switch -qc agent-b"),
        "w",
        "main",
        "branch-changed",
        "branch-changed",
    );
}

#[test]
fn a_branch_wins_over_a_tag_of_its_name() {
    let lab = Lab::behind().then("r", "git tag main HEAD~");
    aligns_to(&lab, "main");
    lab.msd("w", "check --base main~1").refused(42, "base-mismatch");
}

#[test]
fn the_default_branch_may_be_trunk() {
    aligns_to(
        &Lab::with_init("-b trunk").then("r", "git worktree add -q ../w -b agent-a; ci later"),
        "trunk",
    );
}

#[test]
fn the_default_branch_can_be_named_for_one_command() {
    let lab = Lab::with_init("-b dev").then("r", "git worktree add -q ../w -b agent-a");
    lab.msd("w", "check").refused(42, "no-default-branch");
    lab.sh("w", "git -c msd.defaultBranch=dev msd check");
}

#[test]
fn a_base_may_be_a_short_id_and_one_of_several() {
    let lab = Lab::behind();
    let short = &lab.rev("r", "main")[..8];
    lab.msd("w", &format!("check --base {short} --base main~1")).ok();
    lab.msd("w", &format!("align {short}")).ok();
    lab.msd("w", &format!("check --base {short}")).ok();
}

#[test]
fn a_base_that_names_nothing_is_refused() {
    both_refuse(&Lab::behind(), "w", "nothing", "no-such-ref", "no-such-ref");
}

#[test]
fn edits_and_untracked_files_fail_a_fresh_start() {
    for change in ["put README.md edited", "git config status.showUntrackedFiles no; put new"] {
        let lab = Lab::dispatched("--as delegate").then("w", change);
        both_refuse(&lab, "w", "main", "dirty", "dirty");
        lab.msd("w", "check").ok();
    }
}

#[test]
fn a_merge_in_progress_is_refused_with_a_clean_tree() {
    both_refuse(
        &Lab::behind().then("w", "git merge -q --no-ff --no-commit -s ours main"),
        "w",
        "main",
        "in-progress",
        "in-progress",
    );
}

#[test]
fn a_leftover_lock_is_the_cause_that_align_gives() {
    both_refuse(
        &Lab::behind().then("r", "touch .git/worktrees/w/index.lock"),
        "w",
        "main",
        "base-mismatch",
        "locked-index",
    );
}

#[test]
fn merge_options_do_not_keep_head_from_moving() {
    aligns_to(&Lab::behind().then("r", "git config branch.agent-a.mergeOptions --squash"), "main");
}

#[test]
fn a_veto_after_the_files_moved_puts_them_back() {
    let lab =
        Lab::behind().then("r", "ci README.md new; git rm -q src/main.rs; git commit -qm drop");
    lab.sh("r", "hook reference-transaction '! grep -q refs/heads/agent-a'");
    let before = lab.checkout_state("w");
    lab.msd("w", "align").refused(1, "rejected");
    assert_eq!(lab.checkout_state("w"), before);
}

#[test]
fn a_shared_core_worktree_is_refused() {
    let lab = Lab::behind()
        .then("r", "git config extensions.worktreeConfig true; git config core.worktree \"$PWD\"");
    both_refuse(&lab, "w", "main", "core-worktree", "core-worktree");
}

#[test]
fn a_flipped_core_bare_only_warns_a_worker() {
    let lab = Lab::behind().then("r", "git config core.bare true");
    assert_eq!(lab.msd("w", "align").ok().finding("core-bare")["severity"], "warning");
    assert_eq!(lab.msd("w", "check --base main").ok().finding("core-bare")["severity"], "warning");
}

#[test]
fn git_dir_must_name_this_worktree() {
    let lab = Lab::behind().then("r", "git worktree add -q ../sibling -b agent-b");
    let with = |name: &str, args: &str| {
        lab.try_sh(
            "w",
            &format!("GIT_DIR=$PWD/../r/.git/worktrees/{name} git msd --format json {args}"),
        )
    };
    with("sibling", "check --base main").refused(42, "env-mismatch");
    with("sibling", "align").refused(1, "env-mismatch");
    with("w", "align").ok();
    with("w", "check --base main").ok();
}

#[test]
fn check_works_inside_a_git_hook() {
    let lab = Lab::dispatched("").then("r", "hook pre-commit 'git msd check'");
    lab.sh("w", "put README.md edited; git commit -qam edit; git switch -qc other");
    assert_ne!(lab.try_sh("w", "ci more").code, 0);
}

#[test]
fn a_shallow_clone_says_that_ancestry_is_unknowable() {
    let clone =
        "mv r origin; git clone -q --depth 1 \"file://$PWD/origin\" r; (cd origin; ci b; ci c)";
    let lab = Lab::new().then(".", clone).then("r", "git worktree add -q ../w -b agent-a; git fetch -q --depth 1; git reset -q --hard origin/main");
    both_refuse(&lab, "w", "main", "base-mismatch", "shallow");
}

#[test]
fn a_missing_commit_is_a_failure_and_no_answer() {
    let lab = Lab::behind().then(
        "r",
        "ci more; id=$(git rev-parse HEAD~); rm -f .git/objects/$(echo $id | sed 's|..|&/|')",
    );
    lab.msd("w", "check").refused(42, "failure");
}

/// A whole life, in a repository whose owner stands in `r`.
fn lives_in(lab: &Lab) {
    lab.sh("r", "git worktree add -q ../w -b agent-a; ci src/later");
    aligns_to(lab, "main");
    lab.sh("r", "git msd dispatch b --path ../b; git msd dispatch c --path ../c; ci src/more; cd ../b; ci src/work; put .env secret");
    lab.sh("c", "git reset -q --soft main; git commit -qm undo");
    lab.msd("r", "land c").refused(1, "role-exceeded");
    lab.sh("r", "git msd land b --reap; git msd doctor; git cat-file -e main:src/work");
    assert!(!lab.has("b"));
    lab.msd("r", "restore b").ok();
    assert_eq!(
        (lab.read("b/.env"), lab.sh("b", "git status --short")),
        ("secret".into(), String::new())
    );
    assert_eq!(lab.row("b")["state"], "landed");
}

#[test]
fn reftable_works() {
    if let Some(lab) = with_reftable() {
        lives_in(&lab);
    }
}

#[test]
fn sha256_works() {
    lives_in(&Lab::with_init("-b main --object-format=sha256"));
}

#[test]
fn a_bare_repository_with_worktrees_works() {
    lives_in(&Lab::new().then(
        ".",
        "git clone -q --bare r bare.git; rm -rf r; git -C bare.git worktree add -q ../r main",
    ));
}

#[test]
fn a_sparse_index_works() {
    lives_in(&Lab::new().then("r", "ci other/file; git sparse-checkout set --sparse-index src"));
}

#[test]
fn a_partial_clone_works() {
    let clone = "mv r origin; git -C origin config uploadpack.allowFilter true; git clone -q --filter=blob:none \"file://$PWD/origin\" r";
    lives_in(&Lab::new().then("r", "ci README.md second").then(".", clone));
}

#[test]
fn reading_changes_no_byte() {
    let lab = Lab::governed().then("r", "git msd dispatch a --path ../w --as delegate; git worktree add -q ../h -b agent-h; git msd dispatch b --path ../b");
    lab.sh(".", "cd w; ci README.md a; cd ../b; ci README.md b; cd ../r; git msd dispatch t; git msd reap --abandon t; ci later; touch README.md ../w/src/main.rs");
    let before = lab.bytes();
    for args in [
        "check",
        "check --fresh",
        "explain --command 'git checkout main'",
        "status",
        "doctor",
        "records",
        "lint",
    ] {
        assert!([0, 1, 42].contains(&lab.msd("w", args).code), "{args}");
    }
    lab.sh("h", "git msd align --dry-run");
    lab.sh("r", "git msd triage README.md; git msd triage --range main..agent-a; git msd triage --staged; git msd restore");
    lab.feed("w", &["guard"], r#"{"command": "git reset --hard"}"#).exits(2);
    let dry = [
        "dispatch n",
        "adopt ../h --repair",
        "repair a --base main --rebase",
        "repair a --recreate",
        "land a --reap",
        "reap --abandon a",
        "restore t",
        "restore --expire 0",
        "doctor --fix",
        "init",
        "install claude git-hooks",
        "records new decision X",
    ];
    for args in dry {
        lab.msd("r", &format!("{args} --dry-run")).ok();
    }
    assert!(before == lab.bytes());
}

#[test]
fn one_who_works_alone_can_rebase_onto_an_amended_main() {
    let lab = Lab::new().then("r", "ci two; git msd dispatch a --as orchestrator --path ../w");
    lab.sh(
        "w",
        "ci work; git -C ../r commit -q --amend -m reworded; git rebase -q --onto main HEAD~",
    );
    lab.follow(&lab.msd("r", "land a").finding("base-mismatch"));
    lab.msd("r", "land a").ok();
    assert_eq!(lab.rev("r", "main"), lab.rev("w", "HEAD"));
}
