//! `install`, and the hooks that it installs.

use serde_json::{Value, json};

use crate::lab::{BINARY, Lab, Run};

const HOSTS: [(&str, &str); 5] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("cursor", ".cursor/hooks.json"),
    ("copilot", ".github/hooks/git-msd.json"),
];

#[test]
fn host_settings_are_merged_once_and_undone() {
    let theirs = json!({"version": 1, "z": [1.5], "hooks": {"PreToolUse": [{"hooks": [{"command": "theirs"}]}], "Stop": []}, "a": null});
    for (host, file) in HOSTS {
        let (lab, file) = (Lab::new(), format!("r/{file}"));
        lab.sh("r", &format!("git msd install {host}; git msd install {host} --undo"));
        assert!(!lab.has(&file));
        lab.write(&file, format!("\u{FEFF}{theirs}\r\n"));
        lab.msd("r/src", &format!("install {host}")).ok();
        let installed = lab.read(&file);
        assert!(installed.contains("git-msd guard") && installed.contains("theirs"));
        assert_eq!(
            lab.msd("r", &format!("install {host}")).ok().json()["files"][0]["action"],
            "unchanged"
        );
        lab.msd("r", &format!("install {host} --undo")).ok();
        assert_eq!(
            serde_json::from_str::<Value>(&lab.read(&file)).unwrap().to_string(),
            theirs.to_string()
        );
    }
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let lab = Lab::new().then("r", "put .claude/settings.json '{' '// a comment' '}'");
    assert_eq!(lab.msd("r", "install claude").refused(2, "unreadable")["line"], 2);
    assert_eq!(lab.read("r/.claude/settings.json"), "{\n// a comment\n}");
}

#[test]
fn claude_codes_worktrees_start_at_the_callers_head_and_go_only_when_safe() {
    let lab = Lab::new().then("r", "git msd install claude --worktree-hooks; git switch -qc phase; git add .; git commit -qm settings");
    let settings: Value = serde_json::from_str(&lab.read("r/.claude/settings.json")).unwrap();
    let hook = |event: &str, payload: Value| {
        Run::of(
            lab.command("r", "sh")
                .args(["-c", settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]),
            payload.to_string().as_bytes(),
        )
    };
    let path = hook("WorktreeCreate", json!({"cwd": lab.root.join("r"), "name": "agent-1"}))
        .ok()
        .stdout
        .trim()
        .to_owned();
    assert_eq!(lab.msd(&path, "check --base phase").ok().json()["role"], "delegate");
    lab.sh(&path, "ci work");
    hook("WorktreeRemove", json!({"worktree_path": path})).exits(1);
    lab.sh("r", "git msd land agent-1");
    hook("WorktreeRemove", json!({"worktree_path": path})).ok();
    assert!(!lab.has(&path));
    let own =
        hook("WorktreeCreate", json!({"cwd": lab.root.join("r"), "name": "my/idea"})).ok().stdout;
    assert_eq!(lab.msd(own.trim(), "explain").json()["role"], "orchestrator");
}

#[test]
fn git_hooks_stop_a_worker_and_let_the_owner_through() {
    let lab = Lab::governed().then("r", "git msd install git-hooks; git init -q --bare ../origin; git remote add origin ../origin; git msd dispatch a --path ../w");
    lab.sh("w", "ci work");
    assert!(lab.try_sh("w", "git push -q origin HEAD").exits(1).stderr.contains("may not push"));
    assert!(
        lab.try_sh("w", "echo >> policy/roles.toml; git commit -qam edit")
            .exits(1)
            .stderr
            .contains("denied-path")
    );
    lab.sh("w", "git checkout -q policy");
    lab.sh("r", "echo >> policy/roles.toml; git commit -qam edit; git push -q origin main");
    // The owner's squash commits a change of policy inside the worker's worktree.
    lab.sh("r", "git msd dispatch b --path ../b --as orchestrator --into agent-a; cd ../b; ci own; cd ../r; git msd land b --strategy squash");
    lab.sh("r", "git msd install git-hooks --undo; test ! -e .git/hooks/pre-commit");
}

#[test]
fn git_hooks_displace_nothing() {
    let lab = Lab::new().then("r", "hook pre-commit theirs");
    lab.msd("r", "install git-hooks").refused(1, "exists");
    lab.msd("r", "install git-hooks --undo").ok();
    assert_eq!(lab.read("r/.git/hooks/pre-commit"), "#!/bin/sh\ntheirs");
    lab.then("r", "git config core.hooksPath .husky")
        .msd("r", "install git-hooks")
        .refused(1, "exists");
}

#[test]
fn man_pages_and_bash_completion_are_installed_and_removed() {
    let lab = Lab::empty().then(".", "git msd install --prefix p");
    assert!(
        lab.read("p/share/man/man1/git-msd.1").contains("git\\-msd\\-land(1)")
            && lab.has("p/share/man/man1/git-msd-records-new.1")
    );
    // As git's own completion calls it, for `git -C x msd land --acc`.
    let complete = "source p/share/bash-completion/completions/git-msd; COMP_WORDS=(git -C x msd land --acc); COMP_CWORD=5; __git_cmd_idx=3; _git_msd; echo $COMPREPLY";
    assert_eq!(Run::of(lab.command(".", "bash").args(["-c", complete]), b"").stdout, "--accept\n");
    assert_eq!(lab.sh(".", "git msd install --prefix p --undo >/dev/null; find p -type f"), "");
}

#[test]
fn the_overview_has_every_command_and_each_has_an_example() {
    let lab = Lab::empty().then(".", "git msd install man --prefix p");
    let overview = lab.sh(".", "git msd -h");
    for page in lab.sh("p/share/man/man1", "ls git-msd-* | grep -v -e records- -e report-").lines()
    {
        let name = page.trim_start_matches("git-msd-").trim_end_matches(".1");
        assert!(overview.contains(&format!("\n  {name} ")), "{name}");
        assert!(
            Run::of(lab.command(".", BINARY).args([name, "-h"]), b"").stdout.contains("\nExample"),
            "{name}"
        );
    }
}

#[test]
fn the_skill_is_written_through_a_link_to_a_shared_folder() {
    let lab = Lab::new().then("r", "mkdir -p .claude/skills .agents; ln -s ../.claude/skills .agents/skills; git add .; git commit -qm link");
    lab.msd("r", "install skill").ok();
    assert!(lab.has("r/.claude/skills/git-msd/SKILL.md"));
}
