//! Rules about code: what each key means, and that every door holds a change to the same rules.

use serde_json::{Value, json};

use crate::enforcement::{pull_request, verdict};
use crate::lab::{Lab, assert_says};

const SIDECAR: &str = "docs/adr/0001-rules.toml";

const NO_TRACKING: &str = "[[forbid]]\nid = 'no-tracking'\npaths = ['src']\nadds = 'track\\('\nmessage = 'Use the log.'\n";

const WAIVER: &str = "printf '[[waiver]]\\nrule = \"no-tracking\"\\nreason = \"x\"\\nuntil = 2999-01-01\\n' >> docs/adr/0001-rules.toml";

/// With one accepted record that has this sidecar, and what `script` writes.
fn ruled(sidecar: &str, script: &str) -> Lab {
    let lab = Lab::new();
    lab.write(&format!("r/{SIDECAR}"), sidecar);
    let record = "put docs/adr/0001-rules.md '# Rules' '' 'Status: accepted'; put policy/msd.toml 'version = 1'";
    lab.then("r", &format!("{record}\n{script}\ngit add .; git commit -qm policy"))
}

#[track_caller]
fn assert_verdicts(lab: &Lab, cases: &[(&str, &str)]) {
    for (change, expected) in cases {
        assert_eq!(verdict(&pull_request(lab, change, "")), *expected, "{change}");
    }
}

#[test]
fn on_and_except_say_which_changes_a_rule_forbids() {
    let rule = "[[forbid]]\nid = 'x'\npaths = ['lib/*{,.min}.cjs', '!lib/gen*']\non = ['add']\nexcept = ['lib/legacy.cjs']";
    assert_verdicts(
        &ruled(rule, "put lib/old.cjs"),
        &[
            ("put lib/new.cjs", "conflict"),
            ("put lib/old.cjs changed", "no-rule"),
            ("git rm -q lib/old.cjs", "no-rule"),
            ("put lib/legacy.cjs; put lib/generated.cjs", "no-rule"),
        ],
    );
}

#[test]
fn a_line_is_new_unless_it_was_moved_indented_or_excused() {
    let lab = ruled(
        &format!("{NO_TRACKING}unless = '^\\s*//'"),
        "put src/a.js 'track(1)' rest; put tools/t.js 'track(2)'",
    );
    assert_verdicts(
        &lab,
        &[
            ("put src/a.js rest '    track(1)'", "no-rule"),
            ("put src/a.js rest; put src/b.js first 'track(1)'", "no-rule"),
            ("put src/b.js '  // track(3)'", "no-rule"),
            ("put src/b.js 'track(1)'", "conflict"),
            ("git mv tools/t.js src/t.js", "conflict"),
        ],
    );

    let finding = pull_request(&lab, "put src/b.js 'track(3)'", "").refused(1, "conflict");
    assert_eq!(finding["rule"], "no-tracking");
    assert_says(&finding["message"], "Use the log.");
}

#[test]
fn a_warning_and_a_proposed_record_fail_only_when_strict() {
    let proposed = "swap docs/adr/0001-rules.md s/accepted/proposed/";
    for lab in
        [ruled(&format!("{NO_TRACKING}severity = 'warning'"), ""), ruled(NO_TRACKING, proposed)]
    {
        assert_eq!(
            verdict(&pull_request(&lab, "put src/a.js 'track(1)'", "").ok()),
            "likely-conflict"
        );
        lab.msd("r", "triage --range main..pr --strict").exits(1);
    }

    let grant = "[[forbid]]\nid = 'x'\nrole = 'executor'\ncapabilities = ['commit']";
    ruled(grant, proposed).msd("r", "dispatch a").ok();
    ruled(grant, "").msd("r", "dispatch a").refused(2, "forbidden-grant");
}

#[test]
fn what_a_file_must_contain_stays_and_so_does_the_last_such_file() {
    let rule = "[[require]]\nid = 'x'\npaths = ['gate/*.py']\ncontains = '^READ_SAFE'";
    assert_verdicts(
        &ruled(rule, "put gate/a.py first READ_SAFE; put gate/b.py READ_SAFE"),
        &[
            ("put gate/a.py READ_SAFE more", "no-rule"),
            ("git rm -q gate/a.py", "no-rule"),
            ("put gate/a.py gone", "conflict"),
            ("put gate/c.py", "conflict"),
            ("git rm -qr gate", "conflict"),
        ],
    );
}

#[test]
fn a_companion_may_come_in_any_commit_of_the_work() {
    let lab = ruled(
        "[[require]]\nid = 'x'\npaths = ['src/**']\nwith = ['.changeset/*.md']",
        "put .changeset/old.md",
    );
    assert_verdicts(
        &lab,
        &[
            ("put src/a; put src/b", "conflict"),
            ("put src/a; git rm -q .changeset/old.md", "conflict"),
            ("put docs/a", "no-rule"),
            ("ci .changeset/new.md; put src/a", "no-rule"),
        ],
    );
    lab.sh("r", "git msd install git-hooks; ci src/later");
    lab.try_sh("r", "git switch -q main; ci src/later").exits(1);
}

#[test]
fn loosening_a_key_is_a_reopen_and_widening_a_rule_is_not() {
    let require = "[[require]]\nid = 'y'\npaths = ['src']\nwith = ['NEWS']\n";
    let lab = ruled(&format!("governs = ['src']\n{require}{NO_TRACKING}"), "");
    let add = |line: &str| format!("echo \"{line}\" >> {SIDECAR}");
    let edit = |sed: &str| format!("swap {SIDECAR} \"{sed}\"");

    for change in [
        add("except = ['src/a']"),
        add("unless = 'ok'"),
        add("on = ['add']"),
        add("severity = 'warning'"),
        edit("s/'NEWS'/'NEWS', '*'/"),
        edit("s,paths = .*,paths = ['src'\\, '!src/a'],"),
        edit("s,governs = .*,governs = ['src/a'],"),
        "swap docs/adr/0001-rules.md s/accepted/proposed/".into(),
        "swap docs/adr/0001-rules.md s/accepted/withdrawn/".into(),
        "printf '[records.statuses]\\naccepted = \"deprecated\"\\n' >> policy/msd.toml".into(),
        "printf '[lint]\\nallow = [\"odd-record\"]\\n' >> policy/msd.toml".into(),
    ] {
        assert_verdicts(&lab, &[(&change, "reopen")]);
    }
    for change in [
        edit("s/'src'/'**'/"),
        edit("s,'src','src/**',"),
        edit("s/'track/'beacon|track/"),
        edit("s/the log/a log/"),
    ] {
        assert_verdicts(&lab, &[(&change, "no-rule")]);
    }
}

#[test]
fn deleting_a_decision_is_a_reopen_and_renaming_or_superseding_one_is_not() {
    let lab = ruled(
        "",
        "put docs/adr/0002-b.md '# B' 'Status: accepted'; put docs/adr/0003-c.md '# C' 'Status: proposed'",
    );
    assert_verdicts(
        &lab,
        &[
            ("git rm -q docs/adr/0002-b.md", "reopen"),
            ("git rm -q docs/adr/0003-c.md", "no-rule"),
            (
                "git mv docs/adr/0002-b.md docs/adr/0004-b.md; echo more >> docs/adr/0004-b.md",
                "no-rule",
            ),
            ("git msd records new decision D --supersedes 2", "no-rule"),
        ],
    );
}

#[test]
fn a_waiver_beside_its_line_is_for_a_maintainer_to_accept() {
    let lab = ruled(NO_TRACKING, "");
    let hint = &pull_request(&lab, "put src/a.js 'track(1)'", "").refused(1, "conflict")["hint"];
    assert_says(hint, "[[waiver]]");

    let change = format!("put src/a.js 'track(1)'; {WAIVER}");
    assert_eq!(verdict(&pull_request(&lab, &change, "").exits(1)), "reopen");
    lab.msd("r", "triage --range main..pr --accept-reopen").ok();
}

#[test]
fn only_the_change_that_mends_a_broken_base_can_pass() {
    let lab =
        ruled(&NO_TRACKING.replace("paths", "path"), "hook pre-commit 'git-msd hook pre-commit'");
    pull_request(&lab, "put other", "--accept-reopen").refused(2, "bad-policy");

    let mend = format!("swap {SIDECAR} s/^path/paths/");
    assert_eq!(verdict(&pull_request(&lab, &mend, "").exits(1)), "reopen");
    lab.msd("r", "triage --range main..pr --accept-reopen").ok();
}

#[test]
fn a_staged_merge_answers_only_for_what_neither_parent_had() {
    let lab = ruled(NO_TRACKING, "").then(
        "r",
        &format!("git branch topic; ci src/a.js 'track(1)'; {WAIVER}; git commit -qam waive; git switch -q topic; ci other; git merge -q --no-commit main"),
    );
    assert_eq!(verdict(&lab.msd("r", "triage --staged").ok()), "no-rule");

    lab.sh("r", "echo 'track(2)' >> src/a.js; git add .");
    assert_eq!(lab.msd("r", "triage --staged").exits(1).findings().len(), 1);
}

#[test]
fn every_door_refuses_a_breach_and_names_a_way_on_that_works() {
    let lab = ruled(NO_TRACKING, "")
        .then("r", "git init -q --bare ../origin; git remote add origin ../origin; git msd install git-hooks; git msd dispatch a --path ../w");

    let refused = lab.try_sh("w", "ci src/a.js 'track(1)'").exits(1).stderr;
    assert!(refused.contains("breaks-rule") && refused.contains("report stuck"), "{refused}");
    lab.sh("w", "MSD_ACCEPT=breaks-rule git commit -qm anyway");
    lab.msd("w", "explain --command 'MSD_ACCEPT=breaks-rule git commit'").exits(1);

    lab.msd("w", "report done").refused(1, "breaks-rule");
    for door in ["publish", "land"] {
        let finding = lab.msd("r", &format!("{door} a")).refused(1, "breaks-rule");
        assert_eq!([&finding["path"], &finding["record"]], ["src/a.js", "0001-rules"]);

        let command = format!("git msd {door} a --accept breaks-rule");
        assert_says(&finding["hint"], &command);
        lab.sh("r", &command);
    }

    let refused = lab.try_sh("r", "ci src/b.js 'track(2)'").exits(1).stderr;
    assert!(refused.contains("MSD_ACCEPT=breaks-rule"), "{refused}");
}

#[test]
fn a_worker_cannot_loosen_the_rules_that_judge_it_and_is_not_blamed_for_the_targets_lines() {
    let lab = ruled(NO_TRACKING, "")
        .then("r", "git msd dispatch a --path ../w --as orchestrator; ci src/m.js 'track(0)'");
    lab.sh("w", "ci work");
    lab.sh("r", "git msd sync a; git msd land a --dry-run");

    lab.sh("w", &format!("git rm -q {SIDECAR}; ci src/a.js 'track(1)'"));
    lab.msd("r", "land a").refused(1, "breaks-rule");
}

#[test]
fn the_tree_is_held_against_the_rules_at_hand() {
    let lab = ruled("", "put src/a.js fine 'track(1)'; put tools/t.js 'track(2)'");
    lab.msd("r", "triage --tree").ok();

    let require = "[[require]]\nid = 'gate'\npaths = ['gate.py']\ncontains = 'SAFE'\n[[forbid]]\nid = 'frozen'\npaths = ['tools']\n";
    lab.write(&format!("r/{SIDECAR}"), format!("{NO_TRACKING}{require}"));
    let places = |args: &str| -> Vec<Value> {
        lab.msd("r", args)
            .exits(1)
            .findings()
            .iter()
            .map(|own| json!([own["path"], own["rule"]]))
            .collect()
    };
    let both = [json!([SIDECAR, "gate"]), json!(["src/a.js", "no-tracking"])];
    assert_eq!(places("triage --tree"), both);

    lab.sh("r", "put src/a.js fine; put untracked.js 'track(3)'");
    assert_eq!(places("triage --tree"), both[..1]);
    assert_eq!(places("triage --tree HEAD"), both);
}

#[test]
fn under_the_pre_commit_framework_it_judges_the_commit_the_range_or_the_tree() {
    let lab = ruled(NO_TRACKING, "put src/a.js 'track(1)'")
        .then("r", "hook pre-commit 'git msd triage --pre-commit'; ci other");
    lab.msd("r", "triage --pre-commit").refused(1, "conflict");
    lab.sh("r", "PRE_COMMIT_FROM_REF=HEAD~ PRE_COMMIT_TO_REF=HEAD git msd triage --pre-commit");

    let refused = lab.try_sh("r", &format!("{WAIVER}; git commit -qam waive")).exits(1);
    assert!(refused.stderr.contains("MSD_ACCEPT=reopen"), "{refused:?}");
    lab.sh("r", "MSD_ACCEPT=reopen git commit -qam waive");
}

#[test]
fn the_records_for_a_path_say_why_they_bear_on_it() {
    let others = "put docs/adr/0002-db.md '# Db' 'See `src/db/`.'; put docs/adr/0003-web.md '# Web'; \
        put docs/adr/0003-web.toml 'governs = [\"src/db/*.js\", \"web\"]'; put docs/adr/0004-old.md '# Old' 'Status: deprecated' '' src/db/pool.js";
    let lab = ruled(NO_TRACKING, others);
    let because = |list: &Value, key: &str| -> Vec<Value> {
        list.as_array().unwrap().iter().map(|own| json!([own[key], own["because"]])).collect()
    };
    let all = [
        json!(["0003-web", "governs"]),
        json!(["0001-rules", "rule"]),
        json!(["0002-db", "mentions"]),
    ];

    assert_eq!(
        because(&lab.msd("r/src", "records --for db/pool.js").ok().json()["records"], "id"),
        all
    );
    assert_eq!(
        lab.msd("r", "records --for README.md --for tools").ok().json()["records"],
        json!([])
    );

    let governed = &pull_request(&lab, "put src/db/pool.js; put other", "").ok().json()["governed"];
    assert_eq!(
        (because(governed, "record"), &governed[0]["paths"]),
        (all.into(), &json!(["src/db/pool.js"]))
    );

    assert_eq!(lab.msd("r", "records show 1").json()["records"][0]["rules"][0]["adds"], "track\\(");
    assert!(lab.sh("r", "git msd records show 1").contains("no-tracking: add no lines that match"));
    assert!(lab.sh("r", "git msd brief").contains("records --for"));
}

#[test]
fn lint_notes_a_glob_that_matches_nothing_runs_examples_and_can_be_told_to_keep_quiet() {
    let example = "[[example]]\npath = 'src/a.js'\nline = 'track(1)'\nverdict = 'conflict'";
    let lab = ruled(&format!("governs = ['scr']\n{NO_TRACKING}{example}"), "");
    assert_says(&lab.msd("r", "lint --strict").ok().finding("unmatched-paths")["message"], "scr");

    lab.sh("r", "put docs/adr/0002-b.md '# B' 'Status: Parked'");
    lab.msd("r", "lint --strict").refused(1, "odd-record");
    lab.sh("r", "printf '[lint]\\nallow = [\"odd-record\", \"example-failed\"]\\n' >> policy/msd.toml; git msd lint --strict");

    lab.sh("r", &format!("swap {SIDECAR} 's/track(1)/log(1)/'"));
    lab.msd("r", "lint").refused(1, "example-failed");
}

#[test]
fn reports_name_the_rule_and_keep_a_fingerprint_when_the_line_moves() {
    let lab = ruled(NO_TRACKING, "");
    let reports = |change: &str| {
        pull_request(&lab, change, "");
        ["sarif", "gitlab"].map(|format| {
            lab.try_sh("r", &format!("git msd triage --range main..pr --format {format}"))
                .exits(1)
                .json()
        })
    };
    let [sarif, gitlab] = reports("put src/a.js 'track(1)' 'track(1)'");
    let [moved, _] = reports("put src/a.js first 'track(1)'");

    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "no-tracking");
    assert_eq!(
        result["partialFingerprints"],
        moved["runs"][0]["results"][0]["partialFingerprints"]
    );
    assert_eq!(gitlab[1]["location"], json!({"path": "src/a.js", "lines": {"begin": 2}}));
    assert_ne!(gitlab[0]["fingerprint"], gitlab[1]["fingerprint"]);
    lab.try_sh("r", "git msd status --format gitlab").exits(2);
}

#[test]
fn the_step_summary_stays_under_githubs_limit() {
    let lab = ruled(NO_TRACKING, "");
    pull_request(&lab, "yes 'track(1)' | head -20000 > src/a.js", "");
    let triage = "GITHUB_STEP_SUMMARY=../summary git msd triage --range main..pr --format github";
    lab.try_sh("r", &format!("{triage} || {triage}")).exits(1);

    let summary = lab.read("summary");
    assert!(summary.len() < 1 << 20 && summary.contains("too long for a step summary"));
}

#[test]
fn a_record_may_be_renamed_only_with_its_sidecar() {
    let lab = ruled(&format!("governs = ['src']\n{NO_TRACKING}"), "");
    let rename = |extension: &str| {
        format!("git mv docs/adr/0001-rules.{extension} docs/adr/0001-laws.{extension};")
    };
    assert_verdicts(
        &lab,
        &[(&(rename("md") + &rename("toml") + ":"), "no-rule"), (&(rename("md") + ":"), "reopen")],
    );
}

#[test]
fn no_door_lets_the_rules_be_switched_off_in_silence() {
    let lab = ruled(NO_TRACKING, "")
        .then("r", "git msd install git-hooks; git msd dispatch a --path ../w --as orchestrator");
    let commit = |folder, change: &str| {
        lab.try_sh(folder, &format!("{change}; git add .; git commit -qm x")).ok().stderr
    };

    assert!(commit("w", &format!("echo oops >> {SIDECAR}")).contains("bad-policy"));
    lab.msd("r", "land a").refused(1, "breaks-rule");
    commit("w", &format!("git checkout HEAD~ -- {SIDECAR}"));
    assert!(commit("w", &format!("rm {SIDECAR}")).contains("policy-weakened"));
    assert!(lab.msd("r", "land a --dry-run").ok().has("policy-weakened"));

    commit("r", &format!("export MSD_ACCEPT=reopen; put src/a.js 'track(1)'; {WAIVER}"));
    commit("r", &format!("echo oops >> {SIDECAR}"));
    assert!(commit("r", "put other").contains("were not applied"));
}

#[test]
fn lint_notes_a_pattern_that_matches_any_line() {
    let noted = |pattern: &str| {
        let rule = format!("[[forbid]]\nid = 'x'\npaths = ['src/**']\nadds = '{pattern}'\n");
        ruled(&rule, "").msd("r", "lint --strict").ok().has("bad-policy")
    };
    assert_eq!(["", "track|", "^$", "track"].map(noted), [true, true, false, false]);
}
