//! `guard`, with payloads in the shapes that the hosts document.

use serde_json::{Value, json};

use crate::lab::{Lab, Run};

/// Under the starter policy, with an executor in `w`.
fn lab() -> Lab {
    Lab::governed().then("r", "git msd dispatch a --path ../w")
}

fn guard(lab: &Lab, payload: &Value) -> Run {
    let run =
        lab.feed(".", &["guard"], payload.to_string().replace("$LAB", lab.root.to_str().unwrap()));
    assert!(
        (run.stdout.is_empty() || run.code == 2 && run.json()["decision"] != "allow")
            && (run.code, run.stderr.is_empty())
                == if run.code == 0 { (0, true) } else { (2, false) },
        "{run:?}"
    );
    run
}

fn bash(lab: &Lab, folder: &str, line: &str) -> Run {
    guard(
        lab,
        &json!({"cwd": format!("$LAB/{folder}"), "tool_name": "Bash", "tool_input": {"command": line}}),
    )
}

fn edit(lab: &Lab, folder: &str, path: &str) -> Run {
    guard(
        lab,
        &json!({"cwd": format!("$LAB/{folder}"), "tool_name": "Edit", "tool_input": {"file_path": path}}),
    )
}

#[test]
fn each_hosts_shell_payload_is_judged() {
    let lab = lab();
    for (line, code) in [("git reset --hard", 2), ("git commit -m 'git reset --hard'", 0)] {
        let payloads = [
            json!({"hook_event_name": "PreToolUse", "cwd": "$LAB/w", "tool_name": "Bash", "tool_input": {"command": line}}),
            json!({"cwd": "$LAB/w", "agent_type": "gsd-executor", "tool_name": "Bash", "tool_input": {"command": ["bash", "-lc", line]}}),
            json!({"hook_event_name": "BeforeTool", "cwd": "$LAB/r", "tool_name": "run_shell_command", "tool_input": {"command": line, "dir_path": "../w"}}),
            json!({"hook_event_name": "beforeShellExecution", "cwd": "$LAB/w", "command": line}),
            json!({"cwd": "$LAB/w/src", "toolName": "bash", "toolArgs": json!({"command": line}).to_string()}),
            json!({"cwd": "$LAB/w", "toolName": "bash", "toolArgs": {"command": line}}),
        ];
        for payload in payloads {
            assert_eq!(guard(&lab, &payload).code, code, "{payload}");
        }
    }
}

#[test]
fn each_hosts_edit_payload_is_judged() {
    let lab = lab();
    for (path, code) in [("policy/roles.toml", 2), ("src/new.rs", 0)] {
        let patch = format!("*** Begin Patch\n*** Update File: {path}\n+x\n*** End Patch");
        let payloads = [
            json!({"cwd": "$LAB/w", "tool_name": "Write", "tool_input": {"file_path": format!("$LAB/w/{path}")}}),
            json!({"cwd": "$LAB/w", "tool_name": "apply_patch", "tool_input": {"command": patch}}),
            json!({"cwd": "$LAB/w", "tool_name": "replace", "tool_input": {"file_path": path}}),
            json!({"cwd": "$LAB/w", "toolName": "create", "toolArgs": json!({"path": path}).to_string()}),
        ];
        for payload in payloads {
            assert_eq!(guard(&lab, &payload).code, code, "{payload}");
        }
    }
    guard(&lab, &json!({"cwd": "$LAB/w", "tool_name": "Read", "tool_input": {"file_path": "policy/roles.toml"}})).ok();
}

#[test]
fn a_denial_says_what_which_record_and_what_instead() {
    let lab = lab();
    let denial = bash(&lab, "w", "git -C . reset --hard").stderr;
    for part in [
        "an executor may not reset",
        "policy/roles.toml:",
        "out-of-scope/executor-self-repair.md",
        "git msd repair a",
    ] {
        assert!(denial.contains(part), "{denial}");
    }
    assert_eq!(
        lab.feed("w", &["explain", "--command", "git -C . reset --hard"], "").exits(1).stderr,
        denial
    );
}

#[test]
fn changes_aimed_at_another_checkout_need_outside() {
    let lab = lab().then("w", "ln -s ../r door");
    let lines = [
        "git -C ../r commit",
        "cd door && git add .",
        "GIT_DIR=../r/.git git commit",
        "git --work-tree=../r add .",
        "echo x > ../r/f",
        "git checkout-index -af --prefix=../r/",
        "rm -rf ..",
        "cd \"$X\" && git commit",
        "R=../r; cp f $R",
        "for d in src ../r; do git -C $d add .; done",
        "rm \"$(git rev-parse --git-common-dir)/index.lock\"",
    ];
    for line in lines {
        let answer =
            lab.feed("w", &["explain", "--format=json", "--command", line], "").exits(1).json();
        assert_eq!(answer["outside"], true, "{line}");
    }
    for line in [
        "git -C ../r log",
        "(cd ../r; ls); git commit",
        "cd \"$(git rev-parse --show-toplevel)\" && git add .",
        "cp ../r/README.md .",
        "cp src/* . && mv src/* . ; cp ../nowhere/* .",
        "ROOT=$(git rev-parse --show-toplevel 2>/dev/null || pwd); cd \"$ROOT\" && git add -A",
        "cd \"$(realpath src)\" && git add -A",
        "for d in src */; do (cd \"$d\" && git add .); done",
        "git ls-files | grep rs | while read -r f; do git -C \"$(dirname \"$f\")\" add .; done",
        "echo x > ../notes",
    ] {
        bash(&lab, "w", line).ok();
    }
    edit(&lab, "w", "door/new/file").exits(2);
    guard(&lab, &json!({"cwd": "$LAB/w", "tool_name": "run_shell_command", "tool_input": {"command": "git reset --hard", "dir_path": "../r"}})).exits(2);
}

#[test]
fn a_worktree_inside_the_primary_is_its_own_checkout() {
    let lab = Lab::new().then("r", "git msd dispatch a --path .claude/worktrees/a");
    edit(&lab, "r/.claude/worktrees/a", "src/main.rs").ok();
    edit(&lab, "r/.claude/worktrees/a", "$LAB/r/src/main.rs").exits(2);
}

#[test]
fn the_policy_and_gits_own_files_are_guarded_however_they_are_written() {
    let lab = lab();
    let lines = [
        "sed -i s/a/b/ policy/roles.toml",
        "echo >> Policy/Roles.toml",
        "rm -r policy",
        "find policy -type f -delete",
        "find policy -exec rm {} +",
        "git diff --output=policy/roles.toml",
        "rm out-of-scope/*",
        "git rm out-of-scope/delegated-planning.md",
        "mv x .msd/msd.toml",
        "rm .git",
        "tee ../r/.git/config",
        "rm ../r/.git/msd/tasks/open/a/terms.json",
    ];
    for line in lines {
        assert_eq!(bash(&lab, "w", line).code, 2, "{line}");
    }
    for line in [
        "cat policy/roles.toml > copy",
        "echo > decisions/0009-new.md",
        "rm -rf target src/*",
        "find . -name '*.pyc' -delete",
        "sed s/a/b/ policy/roles.toml",
        "cp README.md policy",
    ] {
        assert_eq!(bash(&lab, "w", line).code, 0, "{line}");
    }
}

#[test]
fn deny_paths_hold_at_the_edit_and_at_the_landing() {
    let lab = lab().then("r", "swap policy/roles.toml 's|^deny_paths.*|deny_paths = [\"secrets\"]|'; git commit -qam deny");
    assert!(edit(&lab, "w", "secrets/key").exits(2).stderr.contains("deny_paths"));
    lab.then("w", "ci secrets/key").msd("r", "land a").refused(1, "denied-path");
}

#[test]
fn it_is_silent_outside_a_repository_and_for_the_owner() {
    let lab = lab();
    bash(&lab, ".", "git reset --hard").ok();
    bash(&lab, "r", "git -C ../w reset --hard; echo 'unclosed").ok();
    edit(&lab, "r", "policy/roles.toml").ok();
}

#[test]
fn a_broken_policy_denies_only_what_needs_something_and_can_be_mended() {
    let lab = lab().then("r", "echo '[oops' >> policy/roles.toml; git commit -qam break");
    assert!(bash(&lab, "w", "git commit").exits(2).stderr.contains("policy/roles.toml:"));
    edit(&lab, "w", "policy/roles.toml").exits(2);
    for run in [
        bash(&lab, "w", "git log > notes"),
        edit(&lab, "w", "src/main.rs"),
        edit(&lab, "r", "policy/roles.toml"),
    ] {
        run.ok();
    }
}

#[test]
fn an_unreadable_payload_is_a_denial() {
    let lab = lab();
    let deep = "[".repeat(100_000);
    for payload in [
        "",
        "not json",
        "[]",
        "{}",
        r#"{"tool_name": "Bash", "tool_input": {"command": 7}}"#,
        r#"{"tool_name": "Write", "tool_input": {}}"#,
        &deep,
    ] {
        assert!(lab.feed("w", &["guard"], payload).exits(2).stderr.contains("bad-payload"));
    }
}

fn powershell(lab: &Lab, line: &str) -> Run {
    guard(
        lab,
        &json!({"cwd": "$LAB/w", "tool_name": "PowerShell", "tool_input": {"command": line}}),
    )
}

#[test]
fn powershell_is_denied_what_bash_would_be() {
    let lab = lab();
    for line in [
        r"Remove-Item -Recurse -Force ..\r\policy",
        r"ri -r -Confirm:$false -LiteralPath 'build', '..\r\x'",
        r"Get-ChildItem ..\r -Recurse | Where-Object { $_.Length } | Remove-Item",
        r"Set-Location -Path ..\r; git commit -m x",
        r"$main = '..\r'; Push-Location $Main; git add .",
        r"'text' | Out-File -Encoding utf8 policy\roles.toml",
        r"Set-Content -Value a -Path ..\r\x",
        r"New-Item -ItemType File -Path ..\r -Name x",
        r"'text' > ..\r\x",
        r"Copy-Item -Destination ..\r\x a",
        r"Move-Item ..\r\x here",
        r"& 'C:\Program Files\Git\cmd\git.exe' reset --hard main",
        "if($LASTEXITCODE -ne 0){git reset --hard main}",
        "try { npm test } finally {\r\n  git push `\r\n --force\r\n}",
        "$out=git reset --hard main 2>&1",
        r#"Write-Host "it said $(git reset --hard main)""#,
        "iex 'git reset --hard main'",
        "Start-Process git -ArgumentList 'reset', '--hard main' -Wait",
        r#"cmd /c "cd /d ..\r & git add .""#,
        r"cmd /c rd /s /q ..\r\policy",
        "powershell -EncodedCommand ZwBpAHQA",
        "$env:SKIP = 'lint'; git commit -m x",
        "Get-Content x | Invoke-Expression; git reset --hard main",
        r"Get-ChildItem ..\r -Filter *.rs | Remove-Item",
        r"Remove-Item policy -Include *.toml -Recurse",
        r"Remove-Item (Join-Path ..\r src) -Recurse",
        "Start-Process git -ArgumentList @('reset','--hard')",
        r"Set-Content -Path x,policy\roles.toml -Value y",
        r"Get-ChildItem src | Move-Item -Destination ..\r\src",
        r"'policy\roles.toml' | Remove-Item",
        "[string]$out = git reset --hard",
        "foreach ($x in git reset --hard) {}",
        r"Set-Location -Path:..\r; git commit -am x",
        "cd..; cd r; git commit -am x",
        r#"pwsh -wd ..\r -c "git commit -am x""#,
        r#"cmd /c "if exist policy rmdir /s /q policy""#,
        r#"cmd /c "echo x>policy\roles.toml""#,
        r#"cmd /c "echo don't & git reset --hard""#,
        &"(".repeat(5000),
    ] {
        assert_eq!(powershell(&lab, line).code, 2, "{line}");
    }
    for line in [r#"cmd //c "git reset --hard main""#, r"pwsh -NoProfile -c 'del ..\r\x'"] {
        assert_eq!(bash(&lab, "w", line).code, 2, "{line}");
    }
}

#[test]
fn the_ordinary_lines_of_powershell_pass() {
    let lab = lab();
    for line in [
        "& npm test",
        r"Get-ChildItem .\ -Recurse -Filter *.pyc | Remove-Item",
        "Get-ChildItem (Get-Location) -Recurse -Filter *.pyc | Remove-Item",
        "Remove-Item -Path . -Include *.pyc -Recurse",
        "$skip = 5; git commit -m x",
        "fnm env --use-on-cd | Out-String | Invoke-Expression",
        "$root = (git rev-parse --show-toplevel).Trim(); Set-Location $root; git add -A",
        "New-Item -ItemType Directory -Force -Path decisions",
        "Write-Host git reset --hard; Get-Help git push",
        "Set-Location (git rev-parse --show-toplevel); git commit -m x",
        "$root = git rev-parse --show-toplevel; cd $root; git commit -m x",
        "Remove-Item build -Recurse -Exclude src,policy",
        r"Remove-Item .\* -Recurse -Include *.pyc",
        "$h = @{ git = 'x' }",
        r#"cmd /c "cd /d ..\r && git log >nul 2>&1""#,
        r"& .\build.ps1 -Configuration Release 2>&1 | Tee-Object -FilePath build.log",
        r". .\.venv\Scripts\Activate.ps1; pytest > $null",
        "$env:CI = 'true'; npm run build *> out.txt && git status",
        r"Get-ChildItem -Recurse -Filter *.tmp | Remove-Item -Force",
        r"Remove-Item -Recurse build\out -ErrorAction SilentlyContinue",
        r"Copy-Item ..\r\policy\roles.toml -Destination notes.txt",
        r"Get-Content ..\r\x | Select-String 'git reset --hard' # git push --force",
        "git commit -m @'\nDon't git reset --hard main\n'@",
        "foreach ($f in Get-ChildItem src) { Write-Output \"$($f.Name): $($f.Length)\" }",
        "$n = (git log --oneline HEAD@{1}).Count; if ($n -gt 0) { 'yes' } else { exit 1 }",
        "[System.IO.File]::ReadAllText('a') -replace 'a', 'b' | Set-Content a",
        "$all = @{ a = 1; b = @(2, 3) }; $all.a + 1; $all | ConvertTo-Json",
        "Set-Content notes.txt 'it''s ../r/x'; git add -A <# all #>",
    ] {
        let run = powershell(&lab, line);
        assert_eq!(run.code, 0, "{line}: {run:?}");
    }
}
