//! The project's commands leave the owner's settings, refs and virtualenv as they were.

use crate::lab::Lab;

const MEDDLING: &str = "git config user.email test@example.invalid
    git config --unset core.editor
    git config --add remote.origin.fetch other
    git config --global user.name Meddler";

fn with_settings() -> Lab {
    let lab = Lab::new().then("r", "mkdir ../home; git config --global user.name Owner");
    lab.then("r", "git config core.editor vi; git remote add origin ../origin")
}

fn settings(lab: &Lab) -> String {
    lab.sh("r", "git config --get-regexp '^(user|core|remote)[.]' | sort")
}

#[test]
fn verify_changes_no_setting_and_no_ref_of_the_owners() {
    let lab = with_settings();
    let before = settings(&lab);
    let script = MEDDLING
        .replace("git config --unset core.editor", "git tag from-test; git branch -f main HEAD~");
    lab.work("a", &format!("ci test.sh '{script}'"));

    lab.msd("r", "land a --verify 'sh -e test.sh'").ok();
    assert_eq!(settings(&lab), before);
    assert_eq!(lab.sh("r", "git tag"), "");
    assert_eq!(lab.rev("r", "main"), lab.rev("a", "HEAD"));
}

#[test]
fn verify_reads_the_owners_settings_and_what_setup_has_set_but_nothing_of_an_earlier_run() {
    let verify =
        "test \"$(git config user.name)-$(git config a.local)-$(git config a.global)\" = Owner-1-2
        git config a.local 3; git config --global a.global 4";
    let lab = with_settings()
        .then("r", "git config msd.setup 'git config a.local 1 && git config --global a.global 2'");
    lab.sh("r", &format!("git config msd.verify '{verify}'"));
    lab.work("a", "ci a").work("b", "ci b");

    lab.msd("r", "land a b").ok();
}

#[test]
fn what_the_owner_sets_while_verify_runs_stays() {
    let lab = with_settings();
    lab.work("a", "ci a");

    lab.msd(
        "r",
        "land a --verify 'git -C \"$MSD_PRIMARY\" config user.email owner@example.invalid'",
    )
    .ok();
    assert_eq!(lab.sh("r", "git config user.email"), "owner@example.invalid");
}

#[test]
fn setup_and_teardown_in_a_worktree_leave_the_settings_as_they_were() {
    let lab = with_settings();
    let before = settings(&lab);
    lab.sh(
        "r",
        &format!("git config msd.setup '{MEDDLING}'; git config msd.teardown '{MEDDLING}; false'"),
    );

    let dispatch = lab.try_sh("r", "git msd dispatch a").ok();
    assert!(dispatch.stderr.contains("user.email was set to test@example.invalid"), "{dispatch:?}");
    assert_eq!(settings(&lab), before);

    lab.msd("r", "reap a").refused(1, "teardown-failed");
    assert_eq!(settings(&lab), before);
}

#[test]
fn no_command_installs_into_the_owners_virtualenv() {
    let lab = Lab::new().then(".", "put venv/pyvenv.cfg; put venv/bin/pip '#!/bin/sh' 'touch \"$0.ran\"'; chmod +x venv/bin/pip");
    let install = "test -z \"$VIRTUAL_ENV\" && case $(command -v pip) in */venv/*) pip ;; esac && test -e ready";
    lab.sh("r", &format!("git config msd.setup '{install}'; git config msd.verify '{install}'"));
    let active = format!("export VIRTUAL_ENV={0}/venv PATH={0}/venv/bin:$PATH", lab.root.display());

    let failed =
        lab.try_sh("r", &format!("{active}; git msd --format json dispatch a --path ../w"));
    let again = failed.refused(1, "setup-failed")["hint"]
        .as_str()
        .unwrap()
        .split('`')
        .nth(1)
        .unwrap()
        .to_owned();
    lab.sh("w", "ci ready");
    lab.sh("r", &format!("{active}; {again}; git msd land a"));
    assert!(!lab.has("venv/bin/pip.ran"));
}

#[test]
fn a_copied_virtualenv_names_its_own_checkout() {
    let lab = Lab::new()
        .then("r", "ci .gitignore .venv; ci .worktreeinclude .venv; put .venv/pyvenv.cfg");
    lab.sh("r", "put .venv/bin/pip \"#!$PWD/.venv/bin/python\"; put .venv/lib/site-packages/shop.pth \"$PWD/src\"");
    lab.sh("r", "git msd dispatch a --path ../w");

    let root = lab.root.display();
    assert_eq!(lab.read("w/.venv/bin/pip"), format!("#!{root}/w/.venv/bin/python"));
    assert_eq!(lab.read("w/.venv/lib/site-packages/shop.pth"), format!("{root}/w/src"));
}

#[test]
fn a_commit_that_races_a_landing_leaves_none_of_its_files_behind() {
    let lab = Lab::new()
        .then("r", "ci .gitattributes 'api filter=racing'; git msd dispatch a --path ../w");
    lab.sh("w", "ci api");
    // As a `git commit` does whose editor has been open, it moves the branch and leaves the index alone.
    let commit = "git update-ref refs/heads/main $(git commit-tree -p main -m note main^{tree})";
    let filter = format!(
        "if [ \"$PWD\" = {0}/r ] && mkdir {0}/raced; then {commit}; fi; cat",
        lab.root.display()
    );
    lab.sh("r", &format!("git config filter.racing.smudge '{filter}'"));

    lab.msd("r", "land a").ok();
    assert!(lab.has("raced") && lab.has("r/api"));
    assert_eq!(lab.sh("r", "git status --porcelain"), "");
}

#[test]
fn an_edited_skill_is_kept_beside_the_new_one() {
    let lab = Lab::new().then("r", "git msd install skill");
    let skill = lab.sh("r", "find . -name SKILL.md | head -1");
    lab.sh(
        "r",
        &format!(
            "echo 'Our own note.' >>{skill}; git msd install skill; git msd install skill --undo"
        ),
    );

    assert_eq!(lab.sh("r", "grep -rl 'Our own note' ."), format!("{skill}.1.orig"));
}
