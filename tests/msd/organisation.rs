//! Decisions across an organisation: series, owners, and the one evaluator.

use serde_json::{Value, json};

use crate::checks::LAYERS;
use crate::lab::{Lab, assert_says};

pub const RECORD: &str = "'# No SOAP' '' 'Status: accepted' '' '## Decision' '' 'We speak JSON.'";
pub const NO_SOAP: &str = "[[forbid]]\nid = 'no-soap'\npaths = ['src']\nadds = 'soap'\n";

/// With one accepted record that has this sidecar.
pub fn lab(sidecar: &str) -> Lab {
    let lab = Lab::new();
    lab.write("r/docs/adr/0001-no-soap.toml", sidecar);
    lab.then("r", &format!("put policy/msd.toml 'version = 1'; put docs/adr/0001-no-soap.md {RECORD}; put src/a $(seq 40); git add .; git commit -qm policy"))
}

/// The exit codes of all that judge the work which `script` does, in the order of a day.
fn verdicts(lab: &Lab, script: &str) -> [i32; 5] {
    lab.sh("r", &format!("git msd dispatch a --path ../a; cd ../a; {script}"));
    let uncommitted = lab.msd("a", "triage --worktree").code;
    let hook = lab.try_sh("a", "git add -A; git-msd hook pre-commit").code;
    let report = lab.try_sh("a", "git commit -qm work; git msd report done").code;
    [
        uncommitted,
        hook,
        report,
        lab.msd("r", "triage --range main..agent-a").code,
        lab.msd("r", "land a").code,
    ]
}

#[test]
fn all_who_judge_a_change_agree() {
    let task = |status: &str| format!("put .project/tasks/tasks-x.md --- 'status: {status}' ---");
    let frozen = "[[forbid]]\nid = 'frozen'\npaths = ['src']\non = ['modify']";
    let keeps = "[[forbid]]\nid = 'keep'\npaths = ['src']\nremoves = '^ *7'";
    for (sidecar, script, exit) in [
        (NO_SOAP, "put src/b soap", 1),
        (NO_SOAP, "printf '\\251\\r\\nsoap\\r\\n' > src/b", 1),
        (NO_SOAP, "printf '\\377\\376s\\0o\\0a\\0p\\0' > src/b", 1),
        (NO_SOAP, "printf '\\0soap' >> src/a", 1),
        (NO_SOAP, "printf '\\0soap' > src/b; head -c 17000000 /dev/zero > src/video", 0),
        (NO_SOAP, "mv src lib", 1),
        (NO_SOAP, "mv src/a src/b", 0),
        (NO_SOAP, &task("ready"), 1),
        (frozen, "mv src/a src/b; echo more >> src/b", 1),
        (frozen, "mv src/a src/b", 0),
        (keeps, "swap src/a /^7/d", 1),
        (keeps, "rm src/a; put src/b other", 1),
        (keeps, "swap src/a /^7/d; put src/b '  7'", 0),
        (keeps, "swap src/a s/^7/77/", 0),
    ] {
        let lab = lab(sidecar)
            .then("r", &format!("{}; git add .; git commit -qm task", task("completed")));
        assert_eq!(verdicts(&lab, script), [exit; 5], "{script}");
    }
}

#[test]
fn a_record_is_not_deleted_or_rewritten_in_silence() {
    let plain = || {
        lab(NO_SOAP)
            .then("r", &format!("ci docs/adr/0002-plain.md {}", RECORD.replace("No SOAP", "Plain")))
    };
    assert_eq!(verdicts(&plain(), "rm docs/adr/0002-plain.md")[2..], [1; 3]);

    let lab = plain().then("r", "swap docs/adr/0002-plain.md s/JSON/XML/; git commit -qam tidy");
    assert_says(
        &lab.msd("r", "triage --strict --range HEAD~..HEAD").ok().finding("record-changed")["message"],
        "0002-plain",
    );
}

#[test]
fn rules_say_what_they_cannot_read_or_match() {
    let lab = lab(&NO_SOAP.replace("'soap'", "'Größe'"))
        .then("r", "printf 'Gr\\366\\337e' > src/b; git add .; git commit -qm latin");
    for subject in ["--tree", "--range HEAD~..HEAD"] {
        assert_says(
            &lab.msd("r", &format!("triage {subject}")).ok().finding("unreadable")["message"],
            "not UTF-8",
        );
    }
    lab.write("r/docs/adr/0001-no-soap.toml", NO_SOAP.replace("'soap'", r"'a:\n\s*pass'"));
    assert_says(&lab.msd("r", "lint").finding("bad-policy")["message"], "line break");
}

#[test]
fn each_folder_of_a_glob_is_a_series_of_its_own() {
    let lab = Lab::new().then(
        "r",
        &format!("for p in api web; do ci packages/$p/docs/adr/0001-start.md {RECORD}; done; ci policy/msd.toml '[records]' 'decisions = [\"packages/*/docs/adr\"]'"),
    );
    assert_eq!(lab.msd("r", "lint --strict").ok().json()["records_checked"], 2);
    lab.msd("r", "records new decision Bundle").refused(2, "usage");
    lab.sh(
        "r/packages/web",
        "git msd records new decision Bundle; test -e docs/adr/0002-bundle.md",
    );
    lab.work("a", "ci packages/new/docs/adr/0001-x.toml 'aliases = []'");
    lab.msd("r", "land a").refused(1, "denied-path");
}

#[test]
fn owners_get_lines_for_codeowners_and_an_old_decision_is_due() {
    let lab = lab(
        "owners = ['@a', 'b@example.invalid']\ngoverns = ['src/**', '!src/x']\nreview_by = 2020-01-01",
    );
    let expected = "/docs/adr/0001-no-soap.md @a b@example.invalid\n/docs/adr/0001-no-soap.toml @a b@example.invalid\n/src/** @a b@example.invalid";
    assert_eq!(lab.sh("r", "git msd records --codeowners"), expected);
    assert_eq!(lab.msd("r", "lint").ok().finding("review-due")["line"], 3);
    lab.sh("r", "ci docs/adr/0001-no-soap.toml 'governs = [\"src/**\"]'");
    assert_says(
        &lab.msd("r", "triage --range HEAD~..HEAD").refused(1, "policy-weakened")["message"],
        "drops the owners",
    );
}

#[test]
fn a_replay_counts_the_hits_of_each_of_todays_rules() {
    let lab = lab("").then("r", "git tag start; ci src/b soap; ci src/c; ci src/d soap");
    lab.write(
        "r/docs/adr/0001-no-soap.toml",
        format!("{NO_SOAP}{}", NO_SOAP.replace("soap", "corba")),
    );
    let rules = &lab.msd("r", "triage --replay start..HEAD").ok().json()["rules"];
    assert_eq!(rules[0]["commits"], json!([lab.rev("r", "HEAD"), lab.rev("r", "HEAD~2")]));
    assert_eq!(
        (&rules[1]["rule"], &rules[1]["record"], &rules[1]["commits"]),
        (&json!("no-corba"), &json!("0001-no-soap"), &json!([]))
    );
}

#[test]
fn an_agent_hears_of_a_decision_at_its_start_and_once_after_an_edit() {
    let lab = lab(NO_SOAP).then("r", "git msd dispatch a --path ../a --task 'Mend src/a.'; git msd dispatch b --path ../b --only docs");
    assert!(
        lab.sh("a", "git msd brief").contains("- 0001-no-soap: No SOAP\n  - no-soap: add no lines")
    );
    assert!(!lab.sh("b", "git msd brief").contains("No SOAP"));

    let after_edit = |file: &str, text: &str| {
        lab.write(&format!("a/{file}"), text);
        let payload = json!({"cwd": lab.root.join("a"), "hook_event_name": "PostToolUse", "tool_name": "Write", "tool_input": {"file_path": file}});
        let answer = lab.feed("a", &["hook", "after-tool"], payload.to_string()).ok().stdout;
        ["No SOAP", "the line `soap`"].map(|words| answer.contains(words))
    };
    assert_eq!(after_edit("guide", "soap"), [false, false]);
    assert_eq!(after_edit("src/a", "fine"), [true, false]);
    assert_eq!(after_edit("src/b", "soap"), [false, true]);
    assert_eq!(after_edit("src/b", "more\nsoap"), [false, false]);
}

#[test]
fn a_summary_lists_a_record_only_for_a_firm_reason() {
    let lab = lab(NO_SOAP).then("r", "ci docs/adr/0002-folder.md '# Folder' 'See `src/`.'; ci docs/adr/0003-file.md '# File' 'See `src/pool.rs`.'; ci src/pool.rs");
    let governed = lab.msd("r", "triage --range HEAD~..HEAD").ok().json()["governed"].clone();
    let listed: Vec<_> = governed
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["listed"] == true)
        .map(|found| &found["record"])
        .collect();
    assert_eq!(listed, [&Value::from("0003-file")]);
    assert_eq!(
        lab.sh("r", "git msd triage --range HEAD~..HEAD --format markdown | grep -c docs/adr"),
        "1"
    );
}

#[test]
fn a_breach_does_not_get_in_by_a_move_on_either_side() {
    let lab = lab(NO_SOAP);
    lab.work("a", "echo soap >> src/a; git commit -qam work");
    lab.sh("r", "git mv src lib; swap docs/adr/*.toml s/src/lib/; git commit -qam move");
    lab.msd("a", "triage --worktree").refused(1, "conflict");
    lab.msd("r", "triage --range main..agent-a").refused(1, "conflict");
    lab.msd("r", "land a").refused(1, "breaks-rule");

    let lab = self::lab(&format!("{NO_SOAP}{}", waiver("paths = ['src/old']")));
    lab.sh("r", "ci src/old soap");
    assert_eq!(verdicts(&lab, "put src/old json; put src/new soap"), [1; 5]);
}

pub fn waiver(terms: &str) -> String {
    format!("[[waiver]]\nrule = 'no-soap'\nreason = 'old'\nuntil = 2999-01-01\n{terms}\n")
}

#[test]
fn a_check_that_arrives_holds_for_the_work_that_began_before_it() {
    let lab = lab("").then("r", "ci policy/commands.toml '[checks]' 'layers = \"sh layers.sh\"'");
    lab.work("bad", "ci src/b upward");
    lab.work("good", "ci src/c");
    lab.sh("r", "ci layers.sh '! grep -r upward src'; git msd trust");
    lab.write("layers.toml", LAYERS);
    lab.work("rule", "cp ../layers.toml docs/adr/0001-no-soap.toml; git commit -qam rule");

    let run = lab.msd("r", "land rule bad --batch --accept denied-path");
    assert_eq!(run.refused(1, "breaks-rule")["worktree"], "bad");
    lab.msd("r", "triage --run-checks --range main..agent-good").ok();
    lab.msd("r", "triage --run-checks --range main..agent-bad").refused(1, "conflict");
}

#[test]
fn what_breaks_a_rule_only_once_merged_is_refused_by_all() {
    let contains = "[[require]]\nid = 'kept'\npaths = ['src/{a,main.rs}']\ncontains = '.'\n";
    for (sidecar, on_main, work) in [
        (NO_SOAP, "git mv src/a a", "git mv src/main.rs main.rs"),
        (NO_SOAP, "echo soap >>notes", "git mv notes src/notes"),
        (contains, "git rm -q src/a", "git rm -q src/main.rs"),
    ] {
        let lab = lab(sidecar).then(
            "r",
            "ci notes $(seq 30); git init -q --bare ../origin; git remote add origin ../origin",
        );
        lab.work("a", &format!("{work}; git commit -qm work"));
        lab.sh("r", &format!("{on_main}; git commit -qam main; git push -qu origin main"));

        lab.msd("a", "triage --worktree").exits(1);
        lab.msd("r", "triage --range main..agent-a").exits(1);
        lab.msd("r", "publish a").refused(1, "breaks-rule");
        lab.msd("r", "land a").refused(1, "breaks-rule");
        assert!(lab.msd("r", "land a --accept breaks-rule").ok().has("breaks-rule"), "{work}");
    }
}

#[test]
fn a_file_that_is_too_large_hides_no_other_breach_and_binds_only_as_its_rule_does() {
    let frozen = "[[forbid]]\nid = 'frozen'\npaths = ['README.md']\n";
    let lab = lab(&format!("{NO_SOAP}severity = 'warning'\n{frozen}"));
    lab.work("a", "yes line | head -c 17000000 >src/big; git add .; git commit -qm big");
    assert!(lab.msd("a", "triage --tree").ok().has("unreadable"));
    assert!(lab.msd("r", "land a --dry-run").ok().has("unreadable"));

    lab.sh("a", "ci README.md edited");
    assert_eq!(lab.msd("r", "land a").refused(1, "breaks-rule")["rule"], "frozen");
}

#[test]
fn the_hook_lets_a_worker_take_a_breach_back() {
    let lab = lab("[[forbid]]\nid = 'frozen'\npaths = ['src']\non = ['modify', 'delete']\n");
    lab.work("a", "ci src/a edited; ci src/new; git checkout -q main -- src/a; put src/new mended; git add .; git-msd hook pre-commit");
    assert_eq!(lab.try_sh("a", "put src/a again; git add .; git-msd hook pre-commit").code, 1);
}

#[test]
fn a_revert_that_breaks_a_rule_has_to_be_accepted() {
    let lab = lab("[[forbid]]\nid = 'frozen'\npaths = ['src']\non = ['delete']\n");
    lab.work("a", "ci src/new").sh("r", "git msd land a");
    let refusal = lab.msd("r", "revert a").refused(1, "breaks-rule");
    assert!(refusal["rule"] == "frozen" && lab.has("r/src/new"));
    lab.follow(&refusal);
    assert!(!lab.has("r/src/new"));
}

#[test]
fn the_hook_guards_what_a_handed_over_merge_has_brought_in() {
    let lab = lab("[[forbid]]\nid = 'frozen'\npaths = ['db']\non = ['modify', 'delete']\n");
    lab.work("a", "ci README.md mine");
    lab.sh(
        "r",
        "ci README.md theirs; ci db/1; ci policy/worktrees.toml ''; git msd sync a --hand-over",
    );
    lab.sh("a", "put README.md both; git commit -qam Merge");
    for edit in ["put db/1 edited", "rm policy/worktrees.toml"] {
        let script = format!("git reset -q --hard; {edit}; git add -A; git-msd hook pre-commit");
        assert_eq!(lab.try_sh("a", &script).code, 1, "{edit}");
    }
}

#[test]
fn work_is_not_refused_for_what_the_target_has_done_to_a_requirement() {
    for (key, on_main, work) in [
        ("contains = '^40$'", "ci src/a $(seq 39)", "ci src/a 0 $(seq 40)"),
        ("with = ['VERSION']", "ci VERSION 2", "put VERSION 2; git add .; ci src/a"),
    ] {
        let lab = lab(&format!("[[require]]\nid = 'it'\npaths = ['src/a']\n{key}\n"));
        lab.work("a", work).sh("r", &format!("git commit -qm Other --allow-empty; {on_main}"));
        lab.msd("r", "land a").ok();
    }
}
