//! `init` and `lint`.

use crate::lab::{Lab, assert_says};

#[test]
fn init_takes_up_what_exists_overwrites_nothing_and_can_be_run_twice() {
    let lab = Lab::new().then("r", "put policy/authz.rego; put docs/adr/adr-007-queues.md '# Queues'; put .out-of-scope/themes.md '# Themes'");
    let before = lab.bytes();
    lab.msd("r/src", "init").ok();
    let after = lab.bytes();
    assert!(before.iter().all(|(path, bytes)| after[path] == *bytes));
    assert!(
        lab.read("r/.msd/msd.toml")
            .contains("decisions = [\"docs/adr\"]\nout_of_scope = [\".out-of-scope\"]")
    );
    assert!(!lab.has("r/.msd/lessons"));
    lab.sh("r", "git msd init; git msd lint --strict");
    assert!(after == lab.bytes());
}

#[test]
fn an_init_that_was_cut_short_is_finished_by_the_next() {
    let lab = Lab::new().then(
        "r",
        "git msd init; rm policy/msd.toml policy/state.toml out-of-scope/executor-self-repair.toml",
    );
    assert_eq!(lab.msd("r", "init").ok().json()["files"].as_array().unwrap().len(), 3);
    lab.msd("r", "lint --strict").ok();
}

#[test]
fn init_drafts_sidecars_from_the_markdown() {
    let lab = Lab::new().then("r", "put .out-of-scope/t.md '# Themes' '## What this does NOT cover' '- \"Contrast\" fixes' '## Re-open criteria' '- A volunteer'");
    lab.sh("r", "git msd init --draft-sidecars; git msd lint --strict");
    let sidecar: toml::Table = lab.read("r/.out-of-scope/t.toml").parse().unwrap();
    assert_eq!(
        [sidecar["carve_out"][0]["text"].as_str(), sidecar["reopen"]["criteria"][0]["id"].as_str()],
        [Some("\"Contrast\" fixes"), Some("a-volunteer")]
    );
}

#[test]
fn lint_reports_everything_in_one_run() {
    let lab = Lab::governed();
    let files = [
        ("policy/worktrees.toml", "protectd = []\nland = 'sqash'\n"),
        (
            "policy/roles.toml",
            "colour = 1\n[roles.orchestrator]\ncapabilities = ['*']\n[roles.delegate]\ncapabilities = []\n[roles.executor]\ncapabilities = ['reset']",
        ),
        ("decisions/0010-a.md", "# A\n\nStatus: superseded by 0011-b"),
        ("decisions/0011-b.md", "# B\n\nStatus: superseded by 10"),
        ("decisions/0011-c.md", "Status: superseded by 99"),
        (
            "decisions/lonely.toml",
            "[[forbid]]\nid = 'x'\nrole = 'executer'\ncapabilities = ['push']",
        ),
        ("decisions/typo.toml", "[[forbid]]\nid = 'y'\nrole = 'executor'\ncapabilities = ['psh']"),
        ("out-of-scope/t.md", "# T\n\n## Re-open criteria\n\n- One"),
        (
            "out-of-scope/t.toml",
            "waiver = [\n{ rule = 'x', reason = 'r', until = 2020-01-01 },\n{ rule = 'gone', reason = 'r', until = 2999-01-01 }]\n[[example]]\nproposal = 'Hello'\nverdict = 'conflict'",
        ),
        (".project/tasks/tasks-x.md", "---\nstatus: finished\n---"),
    ];
    files.iter().for_each(|(path, text)| lab.write(&format!("r/{path}"), text));
    let run = lab.msd("r", "lint").exits(1);
    let line = |finding: &serde_json::Value| {
        format!(
            "{} {} {}:{}",
            finding["severity"], finding["code"], finding["path"], finding["line"]
        )
        .replace('"', "")
    };
    let expected = [
        "error bad-state .project/tasks/tasks-x.md:2",
        "error bad-supersession decisions/0010-a.md:3",
        "error bad-supersession decisions/0011-b.md:3",
        "warning duplicate-number decisions/0011-c.md:1",
        "warning odd-record decisions/0011-c.md:1",
        "warning bad-supersession decisions/0011-c.md:1",
        "error orphan-sidecar decisions/lonely.toml:1",
        "error unknown-role decisions/lonely.toml:3",
        "error bad-policy decisions/typo.toml:4",
        "warning missing-criteria out-of-scope/t.md:5",
        "error expired-waiver out-of-scope/t.toml:2",
        "warning unused-waiver out-of-scope/t.toml:3",
        "error example-failed out-of-scope/t.toml:4",
        "error bad-policy policy/roles.toml:1",
        "error forbidden-grant policy/roles.toml:7",
        "error bad-policy policy/worktrees.toml:1",
        "error bad-policy policy/worktrees.toml:2",
    ];
    assert_eq!(run.findings().iter().map(line).collect::<Vec<_>>(), expected);
    assert_says(&run.findings()[15]["hint"], "`protected`");
    assert_says(&run.findings()[16]["hint"], "`squash`");
}

#[test]
fn oddities_fail_only_when_strict() {
    let lab = Lab::governed().then("r", "put decisions/0001-twin.md '# Twin'");
    lab.msd("r", "lint").ok();
    lab.msd("r", "lint --strict").refused(1, "duplicate-number");
}

#[test]
fn with_nothing_to_lint_it_cannot_tell() {
    Lab::new().msd("r", "lint").refused(2, "no-policy");
}

#[test]
fn oddities_in_guessed_places_and_rarer_forms_are_notes() {
    let lab = Lab::new().then("r", "put policy/msd.toml 'version = 1'");
    lab.write("r/decisions/0001-a.md", "# A\n\n## Statut\n\nEn cours de route\n");
    lab.write("r/decisions/0002-b.rst", "B\n=\n\n:Status: Brewing\n");
    lab.write("r/architecture-decision-records/0003-c.md", "# C\n\nStatus: Brewing\n");
    assert_eq!(lab.msd("r", "lint --strict").ok().findings().len(), 3);

    lab.write("r/decisions/0004-d.md", "# D\n\nStatus: Brewing\n");
    lab.msd("r", "lint --strict").refused(1, "odd-record");
}

#[test]
fn a_first_policy_need_not_name_a_guessed_folder() {
    let lab = Lab::new().then("r", "ci .archgate/adrs/0001-a.md '# A' '' 'Status: accepted'");
    lab.sh("r", "ci policy/msd.toml 'version = 1' '[records]' 'decisions = [\"decisions\"]'");
    lab.msd("r", "triage --range HEAD~..HEAD").ok();
}
