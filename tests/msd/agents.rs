//! The hosts' real payloads, who is calling, and what agents are told. `data/payloads` was recorded
//! from the hosts against a scripted model, with `/r` for the primary checkout and `/w` for a worktree.

use serde_json::{Value, json};

use crate::lab::{BINARY, Lab, Run, assert_says};

fn lab() -> Lab {
    Lab::governed().then("r", "git msd dispatch a --path ../w --task 'Add the client'")
}

fn recorded(lab: &Lab, name: &str) -> Value {
    let file = format!("{}/tests/data/payloads/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(file).unwrap();
    let root = lab.root.display();
    let text = ["\"/r", "\"/w", ": /w"].iter().fold(text, |text, place| {
        let (lead, folder) = place.split_at(place.len() - 2);
        text.replace(place, &format!("{lead}{root}{folder}"))
    });
    serde_json::from_str(&text).unwrap()
}

/// As a host that was started in `start` calls a hook.
fn call(lab: &Lab, start: &str, args: &str, payload: &Value) -> Run {
    let mut command = lab.command(start, BINARY);
    command.args(args.split(' ')).env("CLAUDE_PROJECT_DIR", lab.root.join(start));
    Run::of(&mut command, payload.to_string().as_bytes())
}

fn subagent(lab: &Lab, kind: &str, line: &str) -> Run {
    let payload = json!({"cwd": lab.root.join("r"), "agent_id": "1", "agent_type": kind, "tool_name": "Bash", "tool_input": {"command": line}});
    call(lab, "r", "guard", &payload)
}

#[test]
fn each_recorded_call_of_a_worker_is_judged_and_the_reason_is_where_its_host_reads_it() {
    let lab = lab();
    let passing = "claude-PreToolUse-Write claude-PreToolUse-Agent codex-PreToolUse-apply_patch codex-PreToolUse-Bash-subagent \
        copilot-PreToolUse-Write copilot-preToolUse-create copilot-preToolUse-task gemini-BeforeTool-write_file \
        gemini-BeforeTool-invoke_agent opencode-tool.execute.before-apply_patch opencode-tool.execute.before-task";
    for name in passing.split_whitespace() {
        let run = call(&lab, "w", "guard", &recorded(&lab, name));
        assert_eq!((run.code, &*run.stdout, &*run.stderr), (0, "", ""), "{name}");
    }

    let denied = "claude-PreToolUse-Bash claude-PreToolUse-Edit claude-PreToolUse-NotebookEdit claude-PreToolUse-EnterWorktree \
        codex-PreToolUse-Bash codex-PreToolUse-Bash-workdir copilot-PreToolUse-Bash copilot-PreToolUse-Edit copilot-preToolUse-bash \
        copilot-preToolUse-bash-subagent copilot-preToolUse-edit copilot-preToolUse-apply_patch gemini-BeforeTool-replace \
        gemini-BeforeTool-run_shell_command gemini-BeforeTool-run_shell_command-workdir opencode-tool.execute.before-bash \
        opencode-tool.execute.before-bash-workdir opencode-tool.execute.before-edit opencode-tool.execute.before-write";
    for name in denied.split_whitespace() {
        let run = call(&lab, "w", "guard", &recorded(&lab, name));
        assert!(run.code == 2 && run.stderr.contains("an executor may not"), "{name}: {run:?}");
        if name.starts_with("copilot") {
            assert_says(&run.json()["permissionDecisionReason"], "an executor may not");
        } else {
            assert_eq!(run.stdout, "", "{name}");
        }
    }
}

#[test]
fn a_worker_does_not_become_the_owner_by_going_there() {
    let lab = lab();
    let mut after_cd = recorded(&lab, "claude-PreToolUse-Bash");
    after_cd["cwd"] = json!(lab.root.join("r"));
    for payload in [after_cd, recorded(&lab, "codex-PreToolUse-Bash-workdir")] {
        call(&lab, "w", "guard", &payload).exits(2);
        call(&lab, "r", "guard", &payload).ok();
    }
    call(&lab, "r", "guard", &recorded(&lab, "codex-PreToolUse-Bash")).exits(2);
}

#[test]
fn a_subagent_works_in_its_worktree_by_that_ones_rules_and_never_on_main() {
    let lab = lab().then("r", "git msd dispatch d --path ../d --as delegate");
    subagent(&lab, "executor", "cd ../w && echo x > f && git commit -am work").ok();
    subagent(&lab, "general-purpose", "git reset --hard; git -C ../w commit -m work").ok();

    for (kind, line, why) in [
        ("executor", "git commit -am work", "protected-branch"),
        ("executor", "git -C ../d commit -m work", "`outside`"),
        ("executor", "rm ../w/policy/roles.toml", "`policy`"),
        ("general-purpose", "cd ../w && git reset --hard", "`reset`"),
    ] {
        assert!(subagent(&lab, kind, line).exits(2).stderr.contains(why), "{line}");
    }

    lab.sh("r", "git msd install git-hooks");
    assert!(
        lab.try_sh("r", "MSD_ROLE=executor git commit --allow-empty -m x")
            .exits(1)
            .stderr
            .contains("protected-branch")
    );
}

#[test]
fn gemini_finds_a_file_that_the_call_only_hints_at() {
    let lab = lab();
    for (path, code) in [("@policy/roles.toml", 2), ("roles.toml", 2), ("main.rs", 0)] {
        let mut payload = recorded(&lab, "gemini-BeforeTool-replace");
        payload["tool_input"]["file_path"] = path.into();
        call(&lab, "w", "guard", &payload).exits(code);
    }
}

#[test]
fn no_line_crashes_the_guard_and_a_denial_quotes_its_words() {
    let lab = lab();
    let mut payload = recorded(&lab, "claude-PreToolUse-Bash");
    let mut deny = |line: String| {
        payload["tool_input"]["command"] = line.into();
        call(&lab, "w", "guard", &payload).exits(2).stderr
    };

    for (start, unit, end) in [
        ("echo ", "$(", ""),
        ("[[ ", "( ", ""),
        ("echo $((", "-", "1))"),
        ("echo $((", "a=", "1))"),
        ("", "! ", "x"),
        ("[[ ", "! ", "x ]]"),
        ("", "if ", ""),
        ("", "time ", "x"),
        ("", "coproc ", "x"),
    ] {
        deny(format!("git reset --hard\n{start}{}{end}", unit.repeat(200_000 / unit.len())));
    }
    assert!(
        deny("eval \"$(make-script --all)\"; ls".into()).contains("eval \"$(make-script --all)\"")
    );
}

#[test]
fn the_installed_line_passes_without_the_program_and_denies_on_any_failure() {
    let old = json!({"hooks": {
        "PreToolUse": [{"matcher": "Bash|Edit", "hooks": [{"type": "command", "command": "git-msd guard", "timeout": 10}]}],
        "WorktreeCreate": [{"hooks": [{"type": "command", "command": "git-msd hook worktree-create", "timeout": 600}]}],
    }});
    let lab = Lab::new()
        .then(".", "mkdir none; put broken/git-msd '#!/bin/sh' 'kill -9 $$'; chmod +x broken/*");
    lab.write("r/.claude/settings.json", old.to_string());
    assert!(
        lab.try_sh("r", "git msd install claude")
            .ok()
            .stderr
            .contains("commit .claude/settings.json")
    );

    let hooks =
        serde_json::from_str::<Value>(&lab.read("r/.claude/settings.json")).unwrap()["hooks"]
            .clone();
    assert!(hooks["PreToolUse"][1].is_null() && hooks["SubagentStop"].is_array());
    let line = hooks["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    lab.try_sh(".", &format!("PATH=none; {line}")).ok();
    lab.try_sh(".", &format!("PATH=broken; {line}")).exits(2);

    lab.write("r/.claude/settings.json", old.to_string());
    lab.sh("r", "git msd install claude --undo; test ! -e .claude/settings.json");
}

#[test]
fn a_worktree_that_would_be_unguarded_is_reported_until_it_is_not() {
    let lab = lab().then("r", "ci .gitignore .gemini/");
    lab.msd("r", "install gemini").ok().finding("unguarded");
    lab.sh("r", "git msd install opencode skill");
    assert_eq!(
        lab.msd("r", "doctor").findings().iter().filter(|own| own["code"] == "unguarded").count(),
        2
    );

    lab.sh("r", "git add .; git commit -qm hooks; git msd sync a; git msd install gemini --user");
    lab.msd("r", "doctor").lacks("unguarded");
    assert!(lab.has("home/.gemini/settings.json") && lab.has("w/.agents/skills/git-msd/SKILL.md"));
    lab.msd("w", "install gemini --user --undo").refused(1, "not-permitted");
    lab.sh("r", "git msd install opencode skill --undo; test -z \"$(find .opencode .agents .claude -type f)\"");
}

#[test]
fn the_brief_has_what_a_worker_needs_in_400_words() {
    let lab = lab().then("r", "git config msd.verify 'npm test'");
    let brief = lab.sh("w", "git msd brief");
    for part in [
        "executor",
        "Add the client",
        "main",
        "npm test",
        "git msd shelve",
        "report stuck",
        "executor-self-repair",
    ] {
        assert!(brief.contains(part), "{brief}");
    }
    assert!(lab.sh("r", "git msd brief").contains("git msd dispatch"));

    let many = "for n in $(seq 90); do put out-of-scope/idea-$n.md \"# An idea with a rather long title, number $n\"; done";
    lab.sh("r", &format!("{many}; git add .; git commit -qm ideas; git msd adopt a --update --task \"$(seq 900)\""));
    let brief = lab.sh("w", "git msd brief");
    let besides_task = brief
        .lines()
        .skip_while(|line| !line.starts_with("You work on"))
        .flat_map(str::split_whitespace);
    assert!(
        (300..=400).contains(&besides_task.count())
            && brief.contains("more: ")
            && brief.contains("> 900"),
        "{brief}"
    );
}

#[test]
fn each_host_gets_the_brief_in_its_own_form() {
    let lab = lab();
    for (name, place) in [
        ("claude-SessionStart", "/hookSpecificOutput/additionalContext"),
        ("codex-SubagentStart", "/hookSpecificOutput/additionalContext"),
        ("gemini-SessionStart", "/hookSpecificOutput/additionalContext"),
        ("copilot-sessionStart", "/additionalContext"),
        ("copilot-subagentStart", "/additionalContext"),
    ] {
        assert_says(
            call(&lab, "w", "hook agent-start", &recorded(&lab, name))
                .ok()
                .json()
                .pointer(place)
                .unwrap(),
            "Add the client",
        );
    }
    assert_eq!(call(&Lab::new(), "r", "hook agent-start", &json!({})).ok().stdout, "");
}

#[test]
fn a_worker_that_stops_is_sent_back_once() {
    let lab = lab().then("w", "ci work; put draft");
    let stop = |payload: &Value| call(&lab, "w", "hook agent-stop", payload).ok();
    for name in [
        "claude-Stop",
        "codex-Stop",
        "gemini-AfterAgent",
        "copilot-agentStop",
        "copilot-agentStop-subagent",
    ] {
        let mut payload = recorded(&lab, name);
        assert_says(&stop(&payload).json()["reason"], "draft");
        payload["stop_hook_active"] = true.into();
        assert_eq!(stop(&payload).stdout, "");
    }

    assert_eq!(stop(&recorded(&lab, "codex-SubagentStop")).stdout, "");
    lab.sh("w", "git msd report stuck why");
    assert_eq!(stop(&recorded(&lab, "claude-Stop")).stdout, "");
}

#[test]
fn a_hosts_worktree_is_reopened_and_a_subagents_goes_only_if_idle() {
    let lab = lab();
    let create = |name: &str| {
        call(&lab, "r", "hook worktree-create", &recorded(&lab, name))
            .ok()
            .stdout
            .trim_end()
            .to_owned()
    };
    assert_eq!(create("claude-WorktreeCreate"), create("claude-WorktreeCreate"));

    let path = create("claude-WorktreeCreate-subagent");
    let mut stop = recorded(&lab, "claude-SubagentStop");
    stop["cwd"] = path.clone().into();
    for (act, stays) in [("put draft", true), ("rm draft", false)] {
        lab.sh(&path, act);
        assert_eq!(call(&lab, &path, "hook worktree-idle", &stop).ok().stdout, "");
        assert_eq!(lab.has(&path), stays);
    }
}

#[test]
fn shelved_edits_come_back_as_they_were() {
    let edits = "put README.md staged; git add README.md; put README.md edited; rm src/main.rs; put new/draft; chmod +x new/draft; put .env secret";
    let lab = Lab::worked().then("w", edits).then("r", "git msd dispatch b --path ../b");
    let before = lab.checkout_state("w");

    assert_eq!(
        lab.sh("w", "git msd shelve >&2; git status --short; git stash list; cat .env"),
        "secret"
    );
    lab.msd("b", "shelve --back").refused(1, "not-found");
    lab.collect_garbage();
    lab.sh(
        "w",
        "git msd shelve --back; test -x new/draft; test -z \"$(git for-each-ref refs/msd/shelf)\"",
    );
    assert_eq!(lab.checkout_state("w"), before);

    assert_eq!(
        lab.sh("w/new", "git msd shelve . ../src >&2; cd ../../w; git status --short"),
        "MM README.md"
    );
}

#[test]
fn shelved_edits_overwrite_nothing_and_outlive_a_rebase_and_a_reap() {
    let lab = Lab::worked().then("w", "put work edited; git msd shelve; put work other");
    lab.msd("w", "shelve --back").refused(1, "dirty");
    lab.sh("w", "put work");

    lab.sh("r", "ci later; git msd sync a --rebase");
    assert_says(&lab.msd("r", "land a --reap").ok().finding("dirty")["message"], "shelved edits");
    lab.collect_garbage();
    assert_eq!(lab.sh("r", "git msd restore a >&2; cd ../w; git msd shelve --back >&2; git status --short; cat work"), " M work\nedited");

    lab.sh("w", "git msd shelve; ci work clashing");
    lab.msd("w", "shelve --back").refused(1, "conflict");
    assert!(lab.read("w/work").contains("edited") && lab.read("w/work").contains("clashing"));
}
