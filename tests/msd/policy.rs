//! Which policy and which role apply, and what a broken policy does.

use serde_json::json;

use crate::lab::{Lab, assert_says};

/// One text as people's editors save it.
pub fn encodings(text: &str) -> [Vec<u8>; 4] {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let windows = format!("\u{FEFF}\r\n{}\r\n\r\n", text.replace('\n', "\r\n"));
    let latin1 = text.chars().map(|c| u8::try_from(c).unwrap()).collect();
    [
        windows.clone().into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        latin1,
    ]
}

fn role(lab: &Lab, folder: &str, options: &str) -> serde_json::Value {
    lab.msd(folder, &format!("explain {options}")).ok().json()["role"].clone()
}

#[test]
fn the_role_comes_from_the_worktree() {
    let lab = Lab::dispatched("").then("r", "git worktree add -q ../h -b worktree-agent-1; git worktree add -q ../own -b mine; git worktree add -q --detach ../d");
    assert_eq!(
        ["r", "w/src", "h", "own", "d"].map(|folder| role(&lab, folder, "")),
        ["orchestrator", "executor", "delegate", "orchestrator", "delegate"]
    );
    lab.sh("own", "ci work; git rebase -q --exec false HEAD~ || true");
    assert_eq!(role(&lab, "own", ""), "orchestrator");
}

#[test]
fn flags_and_the_environment_only_narrow() {
    let lab = Lab::behind();
    assert_eq!(
        [role(&lab, "w", "--role orchestrator"), role(&lab, "w", "--role Executor")],
        ["delegate", "executor"]
    );
    assert_eq!(
        lab.try_sh("r", "MSD_ROLE=executor git msd explain --role delegate --format json").json()["capabilities"],
        json!(["commit"])
    );
    lab.msd("w", "check --role nobody").refused(42, "unknown-role");
}

#[test]
fn a_worktree_is_judged_by_the_policy_committed_on_its_target() {
    let lab = Lab::governed().then("r", "git switch -qc phase; git msd dispatch a --path ../w");
    let may_push = || lab.msd("w", "explain --command 'git push'").code == 0;
    lab.sh("r", "swap policy/roles.toml 's/= \\[\"commit\"\\]/= [\"commit\", \"push\"]/'");
    assert!(!may_push());
    lab.sh("r", "git commit -qam widen; git switch -q main");
    assert!(may_push());
    lab.sh("r", "git branch -qD phase");
    assert!(!may_push());
}

#[test]
fn a_broken_policy_names_its_file_and_line_and_never_falls_back() {
    let faults = [
        ("policy/roles.toml", "[roles.orchestrator]\ncapabilites = []", 2, "bad-policy"),
        ("policy/roles.toml", "\n\n[roles.orchestrator\n", 3, "bad-policy"),
        (
            "policy/roles.toml",
            "[roles.orchestrator]\ncapabilities = [\n'commit',\n'rest']",
            4,
            "bad-policy",
        ),
        (
            "policy/roles.toml",
            "default = 'executor'\n[roles.delegate]\ncapabilities = []\n[roles.executor]\ncapabilities = ['reset']",
            5,
            "forbidden-grant",
        ),
        ("policy/worktrees.toml", "\nprotected = ['a[']", 2, "bad-policy"),
        ("policy/worktrees.toml", "[activities.plan]\ndelegable = true", 2, "forbidden-grant"),
        ("policy/worktrees.toml", "agent_role = 'ghost'", 1, "unknown-role"),
        ("policy/state.toml", "[tasks.transitions]\nready = ['done']", 2, "bad-policy"),
        ("policy/msd.toml", "\nversion = 2\nnovelty = true", 2, "newer-format"),
        (
            "out-of-scope/delegated-planning.toml",
            "\n[[forbid]]\nid = 'x'\nrole = 'executor'",
            2,
            "bad-policy",
        ),
    ];
    let lab = Lab::governed().then("r", "git msd dispatch a --path ../w");
    for (path, text, line, code) in faults {
        lab.write(&format!("r/{path}"), text);
        lab.sh("r", "git commit -qam break");
        for finding in [
            lab.msd("w", "check").refused(42, code),
            lab.msd("r", "dispatch b").refused(2, code),
            lab.msd("r", "triage README.md").refused(2, code),
        ] {
            assert_eq!(
                (&finding["path"], &finding["line"]),
                (&json!(path), &json!(line)),
                "{text}"
            );
        }
        lab.sh("r", "git reset -q --hard HEAD~");
    }
}

#[test]
fn a_superseded_record_enforces_nothing() {
    let lab = Lab::governed().then("r", "put decisions/0009-x.toml '[[forbid]]' 'id = \"x\"' 'role = \"executor\"' 'capabilities = [\"commit\"]'; put decisions/0009-x.md '# X' 'Status: accepted'");
    lab.msd("r", "explain").refused(2, "forbidden-grant");
    lab.then("r", "put decisions/0009-x.md '# X' 'Status: superseded by 1'")
        .msd("r", "explain")
        .ok();
}

#[test]
fn a_policy_reads_the_same_with_a_bom_and_crlf_and_is_refused_in_latin_1() {
    let lab = Lab::new()
        .then("r", "put policy/roles.toml 'something else'; put .msd/MSD.toml 'version = 1'");
    let [unicode @ .., latin1] =
        encodings("# café\ndefault = 'Chef'\n[roles.chef]\ncapabilities = ['PUSH']\n");
    for bytes in unicode {
        lab.write("r/.msd/roles.toml", bytes);
        assert_eq!(lab.msd("r", "explain").ok().json()["capabilities"], json!(["push"]));
    }
    lab.write("r/.msd/roles.toml", latin1);
    assert_says(&lab.msd("r", "explain").refused(2, "unreadable")["message"], "save it as UTF-8");
    lab.write("r/.msd/roles.toml", "Default = 'chef'");
    assert_says(&lab.msd("r", "explain").refused(2, "bad-policy")["hint"], "case-sensitive");
}

#[test]
fn a_note_of_a_verified_policy_vouches_for_no_other() {
    let lab = Lab::governed().then("r", "git worktree add -q ../w -b agent-a; ci later");
    lab.msd("w", "align --dry-run").ok();
    assert!(!lab.has("r/.git/msd/verified"));
    lab.sh("w", "git msd align; ci work; git msd check; ls ../r/.git/msd/verified/*.json");

    lab.sh("r", "ci out-of-scope/delegated-planning.toml '[[forbid'");
    lab.msd("w", "check").refused(42, "bad-policy");
    lab.sh("r", "git revert HEAD; for note in .git/msd/verified/*; do echo torn > $note; done");
    lab.msd("w", "check").ok();
}

#[test]
fn a_built_in_refusal_cites_a_record_that_can_be_read() {
    let lab = Lab::dispatched("");
    assert!(
        lab.try_sh("w", "git msd align")
            .stderr
            .contains("`git msd records show executor-self-repair`")
    );
    assert!(
        lab.sh("w", "git msd records show executor-self-repair")
            .starts_with("# A worker does not repair")
    );
}

#[test]
fn colour_follows_the_flag_and_the_environment() {
    let lab = Lab::empty();
    let is_coloured = |script: &str| lab.try_sh(".", script).stderr.contains('\u{1b}');
    let scripts = [
        "git msd check",
        "git msd check --color always",
        "CLICOLOR_FORCE=1 git msd check",
        "NO_COLOR=1 CLICOLOR_FORCE=1 git msd check",
    ];
    assert_eq!(scripts.map(is_coloured), [false, true, true, false]);
}

#[test]
fn bad_usage_exits_2_and_is_still_one_json_object() {
    Lab::empty().msd(".", "check --frsh").refused(2, "usage");
}
