//! A decision from a proposal to its end, and rules that are applied to just what they mean.

use crate::lab::Lab;

const RECORD: &str = "executor-self-repair";
const GRANT: &str = "grant = [{ role = 'executor', capabilities = ['reset'] }]";

fn proposing(lab: Lab, declared: &str, evidence: &str) -> Lab {
    lab.write(
        "p.md",
        format!("# Let it self-repair\n\n```msd\n{declared}\n[evidence]\n{evidence}\n```\n"),
    );
    lab
}

fn verdict(lab: &Lab, args: &str) -> String {
    lab.msd("r", &format!("triage {args}")).json()["proposals"][0]["verdict"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// With one rejection, which has this sidecar.
fn deciding(sidecar: &str) -> Lab {
    let lab = Lab::new().then("r", "ci policy/msd.toml 'version = 1'; ci out-of-scope/themes.md '# Colour themes' '' 'We ship one look.'");
    lab.write("r/out-of-scope/themes.toml", sidecar);
    lab.then("r", "git add .; git commit -qm rule")
}

#[test]
fn a_reopen_allows_just_what_was_asked_and_keeps_the_files_style() {
    let lab = proposing(Lab::governed(), GRANT, "host-guarantee = 'See https://example.com/a_b'");
    let sidecar = format!("r/out-of-scope/{RECORD}.toml");
    lab.write(&sidecar, format!("\u{feff}{}\n# Ours\n", lab.read(&sidecar)).replace('\n', "\r\n"));
    lab.sh("r", &format!("git commit -qam style; git msd records reopen {RECORD} --from ../p.md --dry-run; git diff --quiet"));

    lab.sh("r", &format!("git msd records reopen {RECORD} --from ../p.md; git msd lint --strict; git commit -qam reopen"));
    assert!(
        lab.read_bytes(&sidecar).starts_with("\u{feff}".as_bytes())
            && lab.read_bytes(&sidecar).ends_with(b"# Ours\r\n")
    );
    assert_eq!(verdict(&lab, "../p.md"), "no-rule");
    lab.msd("r", "triage --range HEAD~..HEAD").exits(1);
    lab.msd("r", "triage --range HEAD~..HEAD --accept-reopen").ok();
    assert_eq!(
        verdict(&proposing(lab, &GRANT.replace("reset", "switch"), ""), "../p.md"),
        "conflict"
    );
}

#[test]
fn a_proposal_without_evidence_changes_nothing() {
    let mut lab = Lab::governed();
    for empty in ["TBD", "<link>", "todo: ask Support", "_No response_"] {
        lab = proposing(lab, GRANT, &format!("host-guarantee = '{empty}'"));
        lab.msd("r", &format!("records reopen {RECORD} --from ../p.md")).refused(1, "conflict");
    }
    lab.sh("r", "git diff --quiet");
}

#[test]
fn evidence_reopens_a_record_that_has_no_rule() {
    let sidecar =
        "aliases = ['self-repair']\n[[reopen.criteria]]\nid = 'keeper'\ntext = 'Someone keeps it.'";
    let lab = proposing(deciding(sidecar), "", "keeper = 'I will'");
    assert_eq!(verdict(&lab, "../p.md"), "reopen");
    lab.sh("r", "git msd records reopen themes --from ../p.md");
    assert_eq!(verdict(&lab, "../p.md"), "no-rule");
}

#[test]
fn a_rejection_is_known_by_its_title_and_its_aliases_unless_they_are_disowned() {
    let lab = deciding("aliases = ['switch to MongoDB']");
    for (text, expected) in [
        ("# Add colour themes", "likely-conflict"),
        ("Please switch to MongoDB.", "likely-conflict"),
        ("There is no switch to MongoDB. Please add one.", "likely-conflict"),
        ("Instead of asking us to switch to MongoDB, add an index.", "no-rule"),
    ] {
        lab.write("p.md", text);
        assert_eq!(verdict(&lab, "../p.md"), expected, "{text}");
    }
}

#[test]
fn a_rule_sees_what_is_new_and_no_more() {
    let lines = "[[forbid]]\nid = 'x'\npaths = ['app/[id]/**']\nadds = 'old *= *true'";
    let spans = "[[forbid]]\nid = 'x'\npaths = ['app']\ncontains = 'except:\\n +pass'";
    let files = "[[forbid]]\nid = 'x'\npaths = ['app/**']\non = ['add']";
    for (sidecar, change, expected) in [
        (lines, "put 'app/[id]/b' 'old=true'", "conflict"),
        (lines, "put 'app/[id]/a' 'old    = true'", "no-rule"),
        (lines, "ln -s a 'app/[id]/link'", "no-rule"),
        (lines, "ln -s ../../README.md 'app/[id]/link'", "conflict"),
        (spans, "put app/b 'except:' '    pass'", "conflict"),
        (spans, "put app/b 'except:' '    raise' pass", "no-rule"),
        (files, "git mv 'app/[id]/a' app/moved", "no-rule"),
        (files, "git mv README.md app/moved", "conflict"),
    ] {
        let lab = deciding(sidecar).then(
            "r",
            &format!(
                "put 'app/[id]/a' 'old = true'; git add .; git commit -qm old; {change}; git add ."
            ),
        );
        assert_eq!(verdict(&lab, "--staged"), expected, "{change}");
    }
}

#[test]
fn a_backlogs_title_and_totals_are_passed_over() {
    let lab = deciding("");
    lab.write("b.csv", "March;;\r\n;;\r\nSummary;Key;Points\r\nFix it;S-1;2\r\nColour themes;S-2;3\r\nTotal;;5\r\n");
    let judged = lab.msd("r", "triage ../b.csv").ok().json();
    let mut ids: Vec<_> = judged["proposals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["id"].as_str().unwrap())
        .collect();
    ids.sort();
    assert_eq!(ids, ["S-1", "S-2"]);
}

#[test]
fn lint_refuses_a_sidecar_that_is_not_read() {
    let lab = deciding("").then("r", "put policy/msd.toml 'version = 1' '[records]' 'decisions = [\"docs/adr\"]'; put docs/adr/0001-a.md '# A'");
    lab.sh("r", "put api/docs/adr/0001-b.md '# B' '' 'Status: accepted'; git msd lint");
    lab.sh("r", "put api/docs/adr/0001-b.toml '[[forbid]]' 'id = \"b\"' 'paths = [\"api\"]'");
    assert_eq!(
        lab.msd("r", "lint").refused(1, "orphan-sidecar")["path"],
        "api/docs/adr/0001-b.toml"
    );
}

#[test]
fn a_drafted_rule_warns_until_it_is_made_to_bind() {
    let lab = deciding("");
    let rule = r#""forbid": [{"id": "dark", "paths": ["src/**"], "adds": "dark_mode", "remarks": "Mine"}]"#;
    lab.write("themes.json", format!(r#"{{{rule}, "example": [{{"path": "src/a", "line": "dark_mode", "verdict": "conflict"}}]}}"#));
    lab.sh("r", "git msd records draft --judge 'cat ../$MSD_RECORD.json'; yes dark_mode | head -30 > src/a; git add .");
    assert_eq!(verdict(&lab, "--tree"), "likely-conflict");

    lab.sh("r", "git msd records draft --bind themes; git msd lint --strict");
    assert!(
        lab.try_sh("r", "git msd triage --tree").exits(1).stdout.contains("`dark` has 20 more")
    );
}

#[test]
fn a_reply_to_a_bug_report_cites_no_record_that_only_shares_its_words() {
    let lab = Lab::governed();
    let body = "The executor halts with exit 42 on a worktree base mismatch, and does not repair its worktree.";
    for (label, cites) in [("bug", false), ("idea", true)] {
        let issue =
            serde_json::json!({"title": "The worktree base", "body": body, "labels": [label]});
        lab.write("issue.json", issue.to_string());
        let reply = lab.sh("r", "git msd triage ../issue.json --format markdown");
        assert_eq!(reply.contains(RECORD), cites, "{reply}");
    }
}

const CRITERION: &str = "[[reopen.criteria]]\nid = 'keeper'\ntext = 'Someone keeps it.'\n";
const NO_RESET: &str = "[[forbid]]\nid = 'x'\nrole = 'executor'\ncapabilities = ['reset']\n";

#[test]
fn a_role_gains_a_capability_once_every_record_against_it_is_reopened() {
    let lab = deciding(&format!("#:schema s.json\n# Agreed in May.\n{NO_RESET}{CRITERION}"));
    lab.write("r/out-of-scope/other.toml", NO_RESET.replace("'x'", "'y'") + CRITERION);
    lab.sh("r", "git add .; ci out-of-scope/other.md '# Other'");
    let lab = proposing(lab, GRANT, "keeper = 'I will'");

    lab.sh("r", "git msd records reopen themes --from ../p.md; git msd lint");
    assert!(!lab.has("r/policy/roles.toml"));
    let sidecar = lab.read("r/out-of-scope/themes.toml");
    assert!(sidecar.starts_with("#:schema") && sidecar.contains("# Agreed in May."), "{sidecar}");

    lab.sh("r", "git msd records reopen other --from ../p.md; git msd lint");
    assert!(lab.read("r/policy/roles.toml").contains(r#"["commit", "reset"]"#));
}

#[test]
fn a_reopen_allows_an_activity_and_a_glob() {
    let rules =
        "[[forbid]]\nid = 'x'\ndelegate = 'docs'\n[[forbid]]\nid = 'y'\npaths = ['app/**']\n";
    let lab = deciding(&format!("{rules}{CRITERION}"))
        .then("r", "ci policy/worktrees.toml '[activities.docs]' 'delegable = false'");
    let lab = proposing(lab, "delegate = ['docs']\npaths = ['app/*.css']", "keeper = 'I will'");
    lab.sh("r", "git msd records reopen themes --from ../p.md; git commit -qam reopen");

    lab.msd("r", "dispatch a --activity docs").ok();
    assert_eq!(verdict(&lab.then("r", "put app/dark.css; git add ."), "--staged"), "no-rule");
}

#[test]
fn a_reopen_stays_within_its_entry_of_a_log_in_a_legacy_encoding() {
    let lab = Lab::governed().then("r", "ci policy/msd.toml 'version = 1' '[records]' \"decisions = ['decisions', 'DECISIONS.md']\"");
    lab.write(
        "r/DECISIONS.md",
        b"# Log\n\n## No vendoring\n\nCaf\xe9s.\n\n## Use Postgres\n\nIt is good.\n",
    );
    lab.write(
        "r/DECISIONS.toml",
        format!("[[forbid]]\nid = 'x'\npaths = ['vendor/**']\n{CRITERION}"),
    );
    let lab = proposing(lab, "paths = ['vendor/zlib']", "keeper = 'I will'");

    lab.sh(
        "r",
        "git add .; git commit -qm log; git msd records reopen no-vendoring --from ../p.md",
    );
    let headings = lab.sh("r", "LC_ALL=C grep -a '^##' DECISIONS.md | cut -c1-11");
    assert_eq!(headings, "## No vendo\n### Re-open\n## Use Post");
}

#[test]
fn rules_that_nothing_applies_fail_ci() {
    let lab = deciding("");
    lab.write("r/notes/why/plain.toml", NO_RESET);
    lab.sh("r", "put notes/why/plain.md '# Plain'");
    lab.msd("r", "lint").refused(1, "orphan-sidecar");
    lab.sh("r", "mv notes/why/* out-of-scope; cp -R out-of-scope _site; git msd lint");

    lab.sh(
        "r",
        "ci policy/msd.toml '[[records.import]]' \"name = 'org'\" \"from = '../org'\"; ci more",
    );
    assert!(!lab.msd("r", "triage --range HEAD~..HEAD").finding("import-stale").is_null());
}

#[test]
fn each_comment_stays_with_its_item() {
    let list = "[\n  'align', # one\n  'reset', # two\n]";
    let lab = deciding(&(NO_RESET.replace("['reset']", list) + CRITERION));
    let lab = proposing(lab, GRANT, "keeper = 'I will'");
    lab.sh("r", "git msd records reopen themes --from ../p.md");
    let sidecar = lab.read("r/out-of-scope/themes.toml");
    assert!(sidecar.contains("[\n  'align', # one\n]"), "{sidecar}");
}
