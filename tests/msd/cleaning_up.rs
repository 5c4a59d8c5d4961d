//! `reap` and `restore`. Each situation is tried with and without an assignment.

use crate::lab::{Lab, assert_says};

/// `w` on `agent-a`, after `script` has run in `r`.
fn both(script: &str) -> [Lab; 2] {
    ["git msd dispatch a --path ../w", "git worktree add -q ../w -b agent-a"]
        .map(|make| Lab::new().then("r", &format!("{make}; {script}")))
}

/// With one commit that `main` has, after `script` has run in `w`.
fn merged(script: &str) -> [Lab; 2] {
    both(&format!("(cd ../w; ci work); git merge -q agent-a; cd ../w; {script}"))
}

#[track_caller]
fn are_removed(labs: [Lab; 2]) -> [Lab; 2] {
    for lab in &labs {
        let run = lab.msd("r", "reap").ok();
        assert!(
            !lab.has("w")
                && !lab.has("r/.git/worktrees/w")
                && !lab.has("r/.git/msd/tasks/open/a/terms.json"),
            "{}",
            run.stdout
        );
        assert_eq!(lab.sh("r", "git branch --list agent-a"), "");
    }
    labs
}

#[track_caller]
fn are_kept(labs: [Lab; 2], code: &str) -> [Lab; 2] {
    for lab in &labs {
        let files = |lab: &Lab| {
            lab.bytes()
                .into_iter()
                .filter(|(path, _)| !path.starts_with(lab.root.join("r/.git/msd")))
                .collect::<Vec<_>>()
        };
        let before = files(lab);
        lab.msd("r", "reap").ok().finding(code);
        assert!(before == files(lab));
    }
    labs
}

fn restore(lab: &Lab) {
    lab.collect_garbage();
    lab.msd("r", "restore agent-a").ok();
}

#[test]
fn build_output_is_deleted_and_leaves_no_trash() {
    for lab in are_removed(merged(
        "put target/debug/app; put target/CACHEDIR.TAG 'Signature: 8a477f597d28d172789f06886806bc55'",
    )) {
        assert_eq!(lab.sh("r", "git msd restore; git for-each-ref refs/msd"), "the trash is empty");
    }
}

#[test]
fn an_ignored_env_file_is_kept_privately_and_never_enters_the_object_store() {
    for lab in are_removed(merged("put .env secret; put target/pyvenv.cfg")) {
        assert_ne!(
            lab.try_sh("r", "git cat-file -e $(echo secret | git hash-object --stdin)").code,
            0
        );
        assert!(lab.sh("r", "ls -ld .git/msd/trash").starts_with("drwx------"));
        restore(&lab);
        assert_eq!(
            (lab.read("w/.env"), lab.read("w/work"), lab.has("w/target")),
            ("secret".into(), "work".into(), false)
        );
    }
}

#[test]
fn an_ignored_file_in_a_source_folder_named_like_build_output_is_kept() {
    for lab in are_removed(merged(
        "ci build/script.sh; git -C ../r merge -q agent-a; put build/.env secret",
    )) {
        restore(&lab);
        assert_eq!(lab.read("w/build/.env"), "secret");
    }
}

#[test]
fn what_a_clean_filter_hides_is_kept() {
    let filter = "git config filter.strip.clean 'head -n 1'; ci .gitattributes 'nb filter=strip'; ci nb code output; git -C ../r merge -q agent-a";
    for lab in are_removed(merged(filter)) {
        restore(&lab);
        assert_eq!(lab.read("w/nb"), "code\noutput");
    }
}

#[test]
fn an_untracked_file_keeps_it_whatever_the_config() {
    are_kept(merged("git config status.showUntrackedFiles no; put notes"), "dirty");
}

#[test]
fn a_hidden_edit_keeps_it() {
    are_kept(
        merged("git update-index --assume-unchanged README.md; put README.md edited"),
        "dirty",
    );
    are_kept(merged("git update-index --skip-worktree README.md; put README.md edited"), "dirty");
}

#[test]
fn a_nested_worktree_or_repository_keeps_it() {
    are_kept(merged("git worktree add -q ignored/inner -b inner"), "nested");
    are_kept(merged("git init -q target/deep/clone"), "nested");
}

#[test]
fn unmerged_commits_keep_it() {
    are_kept(both("cd ../w; ci work"), "unlanded");
    are_kept(
        both(
            "(cd ../w; ci work); git merge -q --squash agent-a; git commit -qm squash; cd ../w; ci more",
        ),
        "unlanded",
    );
}

#[test]
fn work_that_only_resembles_the_targets_is_unlanded() {
    are_kept(both("ci other; cd ../w; ci work; git revert HEAD"), "empty");
    are_kept(both("ci code 'if x:' 'y'; cd ../w; ci code 'if x:' '    y'"), "unlanded");
}

#[test]
fn an_empty_worktree_goes_only_when_named() {
    are_kept(both("true"), "empty");
    are_kept(both("ci later"), "empty");
    for lab in
        are_kept(both("ci later; git msd repair a --base main || git -C ../w msd align"), "empty")
    {
        lab.msd("r", "reap agent-a").ok();
        assert!(!lab.has("w"));
    }
}

#[test]
fn a_commit_that_was_reset_away_does_not_make_a_branch_landed() {
    let lab = Lab::behind().then("w", "ci work; git reset -q --hard main");
    assert_eq!(lab.row("agent-a")["state"], "empty");
}

#[test]
fn squashed_and_cherry_picked_work_is_removed() {
    let lines = "(cd ../w; ci list 1 2 3 4 5 6 7 8; git -C ../r merge -q agent-a; ci list 1 2 3 4 5 6 7 mine; ci work); ci list theirs 2 3 4 5 6 7 8";
    are_removed(both(&format!(
        "{lines}; git merge -q --squash agent-a; git commit -qm squash; ci list rewritten"
    )));
    are_removed(both(&format!("{lines}; git cherry-pick agent-a agent-a~; ci work edited")));
}

#[test]
fn work_merged_into_its_own_target_or_the_upstream_is_removed() {
    let lab = Lab::new().then("r", "git branch phase; git msd dispatch a --path ../w --into phase; (cd ../w; ci work); git branch -f phase agent-a; git msd reap");
    assert!(!lab.has("w"));
    are_removed(both(
        "git init -q --bare ../origin; git remote add origin ../origin; (cd ../w; ci work); git push -q origin agent-a:main",
    ));
}

#[test]
#[cfg(target_os = "linux")]
fn a_live_process_keeps_it() {
    let labs = merged("true");
    let processes =
        labs.each_ref().map(|lab| lab.command("w/src", "sleep").arg("60").spawn().unwrap());
    are_kept(labs, "in-use");
    for mut process in processes {
        process.kill().and_then(|()| process.wait()).unwrap();
    }
}

#[test]
fn a_lock_keeps_it_until_its_process_is_dead_and_it_is_named() {
    for lab in are_kept(
        merged(&format!("git worktree lock --reason 'agent (pid {})' .", std::process::id())),
        "locked",
    ) {
        lab.msd("r", "reap --abandon agent-a").refused(1, "locked");
    }
    for lab in are_kept(
        merged("git worktree lock --reason \"agent (pid $(sh -c 'echo $$'))\" ."),
        "locked",
    ) {
        assert_says(&lab.msd("r", "reap").finding("locked")["message"], "dead");
        lab.msd("r", "reap agent-a").ok();
        assert!(!lab.has("w"));
    }
}

#[test]
fn a_rebase_or_bisect_keeps_it() {
    are_kept(merged("git rebase -q --exec false HEAD~ || true"), "in-progress");
    are_kept(merged("git bisect start"), "in-progress");
}

#[test]
fn a_commit_that_only_the_reflog_holds_is_safe() {
    for lab in are_removed(merged(
        "git switch -q --detach; ci lost; git rev-parse HEAD > ../id; git switch -q agent-a",
    )) {
        restore(&lab);
        lab.collect_garbage();
        assert_eq!(lab.sh("r", "git show $(cat ../id):lost"), "lost");
    }
}

const SUBMODULE: &str = "git init -q ../sub; (cd ../sub; ci s); git submodule -q add \"$PWD/../sub\" sub; git commit -qm sub; git -C ../r merge -q agent-a";

#[test]
fn a_clean_submodule_is_removed() {
    are_removed(merged(SUBMODULE));
}

#[test]
fn a_submodule_commit_that_exists_nowhere_else_is_safe() {
    for lab in are_removed(merged(&format!(
        "{SUBMODULE}; (cd sub; ci only-here); git commit -qam bump; git -C ../r merge -q agent-a"
    ))) {
        lab.collect_garbage();
        lab.msd("r", "restore agent-a --path ../elsewhere").ok();
        assert_eq!(
            lab.sh("elsewhere", "git status --short; git -C sub show HEAD:only-here"),
            "only-here"
        );
    }
}

#[test]
fn a_folder_that_is_already_gone_is_forgotten() {
    are_removed(merged("cd ..; rm -r w"));
}

#[test]
fn files_without_their_git_file_are_kept() {
    are_kept(merged("rm .git"), "broken-worktree");
}

#[test]
fn a_tag_of_the_branchs_name_does_not_hide_its_work() {
    are_kept(both("git tag agent-a; cd ../w; ci work"), "unlanded");
}

#[test]
fn a_corrupt_index_keeps_it_with_the_cause() {
    for lab in are_kept(merged("put draft; echo junk > ../r/.git/worktrees/w/index"), "failure") {
        assert_says(&lab.msd("r", "reap").finding("failure")["message"], "index");
        lab.sh("r", "git msd reap --abandon agent-a; git msd restore agent-a");
        assert_eq!(lab.sh("w", "git status --short"), "?? draft");
    }
}

#[test]
fn a_worktree_detached_at_merged_work_is_removed() {
    are_removed(merged("git switch -q --detach"));
}

#[test]
fn a_path_through_a_link_with_a_space_and_an_accent_is_removed() {
    let lab = Lab::new().then("r", "mkdir ../réal; ln -s réal ../link; git worktree add -q '../link/my café' -b agent-a; (cd ../link/my*; ci work); git merge -q agent-a");
    lab.msd("r", "reap '../link/my café'").ok();
    assert!(!lab.has("réal/my café"));
}

#[test]
fn the_primary_the_callers_own_and_a_protected_one_are_never_touched() {
    let lab = Lab::new().then("r", "git worktree add -q ../dev -b develop; git worktree add -q ../own -b mine; (cd ../own; ci work); git merge -q mine");
    lab.msd("r", "reap").ok().finding("personal");
    lab.msd("own", "reap --abandon ../r").refused(1, "not-a-worktree");
    lab.msd("own/src", "reap --abandon mine").refused(1, "in-use");
    lab.msd("r", "reap --abandon develop").refused(1, "protected-branch");
    assert!(lab.has("own/work") && lab.has("dev/README.md"));
}

#[test]
fn an_abandoned_worktree_comes_back_as_it_was() {
    let edits = "ci work; put both staged; git add both; put both edited; rm README.md; rm -r src; put src; put new/file; ln -s work link; chmod +x work";
    for lab in both(&format!("cd ../w; {edits}")) {
        let state = || lab.checkout_state("w") + &lab.sh("w", "git status --short; git show :both");
        let before = state();
        lab.msd("r", "reap --abandon agent-a").ok();
        assert!(!lab.has("w"));
        restore(&lab);
        assert_eq!(state(), before);
    }
}

#[test]
fn an_abandoned_rebase_can_be_continued() {
    let lab = Lab::behind()
        .then("r", "ci work theirs")
        .then("w", "ci work mine; git rebase -q main || true");
    lab.sh("r", "git msd reap --abandon agent-a; git msd restore agent-a");
    assert_eq!(lab.sh("w", "put work both; git add work; git rebase --continue >/dev/null; git branch --show-current"), "agent-a");
}

#[test]
fn only_old_trash_expires() {
    let lab = Lab::worked().then("r", "git msd reap --abandon a; git msd restore --expire 1d");
    assert_eq!(lab.msd("r", "restore").json()["trash"][0]["name"], "a");
    assert_eq!(
        lab.sh(
            "r",
            "git msd restore --expire 0s >/dev/null; git msd restore; git for-each-ref refs/msd"
        ),
        "the trash is empty"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn odd_file_names_stay_data() {
    let lab = Lab::worked().then("w", r#"for name in ./-rf 'a b' "$(printf 'new\nline')" "$(printf 'bad\377')" "$(printf 'esc\033[2J')"; do put "./$name" x; done"#);
    let (before, run) = (
        lab.checkout_state("w"),
        lab.try_sh("r", "git msd land a; true").stderr + &lab.sh("r", "git msd reap --abandon a"),
    );
    assert!(run.contains(r"esc\u{1b}[2J") && !run.contains('\u{1b}'), "{run}");
    restore(&lab);
    assert_eq!(lab.checkout_state("w"), before);
}

#[test]
fn a_copied_project_is_told_to_leave_the_originals_worktrees_alone() {
    let lab = Lab::worked().then(".", "cp -Rp r copy");
    assert_says(&lab.msd("copy", "land a").finding("broken-worktree")["hint"], "reap --abandon");
    lab.sh("copy", "git msd reap --abandon ../w; git msd restore a; git msd land a; test -f work");
    lab.sh("w", "git msd check; test -f work");
}

#[test]
fn the_hint_for_an_edit_that_git_overlooks_makes_git_show_it() {
    for flag in ["assume-unchanged", "skip-worktree"] {
        let hide = format!("git update-index --{flag} README.md; put README.md edited");
        let lab = Lab::dispatched("").then("w", &hide);
        let refusal = lab.msd("r", "reap a").refused(1, "dirty");
        lab.sh("r", refusal["hint"].as_str().unwrap().split('`').nth(1).unwrap());
        assert_eq!(lab.sh("w", "git status --short"), " M README.md");
    }
}
