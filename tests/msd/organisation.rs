//! Decisions across an organisation: imports, series, owners, checks, and the one evaluator.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_says};

const RECORD: &str = "'# No SOAP' '' 'Status: accepted' '' '## Decision' '' 'We speak JSON.'";
const NO_SOAP: &str = "[[forbid]]\nid = 'no-soap'\npaths = ['src']\nadds = 'soap'\n";
const IMPORT: &str =
    "[[records.import]]\nname = 'org'\nfrom = '../org'\nfolder = 'ADR'\napplies_to = 'billing'\n";

/// With one accepted record that has this sidecar.
fn lab(sidecar: &str) -> Lab {
    let lab = Lab::new();
    lab.write("r/docs/adr/0001-no-soap.toml", sidecar);
    lab.then("r", &format!("put policy/msd.toml 'version = 1'; put docs/adr/0001-no-soap.md {RECORD}; put src/a $(seq 40); git add .; git commit -qm policy"))
}

fn importing() -> Lab {
    let lab = Lab::new();
    lab.write("org/ADR/0001-no-soap.toml", format!("owners = ['@acme/platform']\n{NO_SOAP}"));
    lab.write("r/policy/msd.toml", IMPORT);
    lab.sh(
        "org",
        &format!(
            "git init -q; put ADR/0001-no-soap.md {RECORD}; put ADR/0002-theirs.md --- 'applies_to:' '  - search' --- '# Theirs'
             put ADR/0003-all.md --- 'applies_to: [\"*\"]' --- '# For all' '' 'Status: superseded by 0002'; put ADR/run.sh; put policy/commands.toml 'verify = \"false\"'
             git add .; git commit -qm records"
        ),
    );
    lab.then("r", "git msd records import; git add .; git commit -qm import")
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
fn records_in_a_submodule_are_never_passed_over() {
    let lab = importing().then("r", "git -c protocol.file.allow=always submodule add -q ../org org; git rm -rq policy/imported; ci policy/msd.toml '[records]' 'decisions = [\"org/ADR\"]'");
    lab.work("a", "ci src/a soap");
    assert_says(
        &lab.msd("r", "triage --range main..agent-a").refused(2, "unreadable")["message"],
        "org/ADR is in a submodule",
    );
    lab.msd("r", "land a").refused(1, "breaks-rule");
    lab.sh("r", "ci policy/msd.toml 'version = 1'");
    lab.msd("r", "triage --accept-reopen --range HEAD~..HEAD").ok();
}

#[test]
fn an_import_brings_the_records_that_apply_and_their_rules_bind() {
    let lab = importing();
    assert_eq!(
        lab.sh("r", "ls policy/imported/org"),
        "0001-no-soap.md\n0001-no-soap.toml\n0003-all.md\nmsd-import.json"
    );
    assert!(lab.read("r/policy/imported/org/msd-import.json").contains(&lab.rev("org", "HEAD")));
    lab.sh("r", "git msd lint --strict; git msd records import --check; git msd records show org:1; rm -rf ../org");

    lab.work("a", "ci src/a soap");
    let refusal = lab.msd("r", "land a").refused(1, "breaks-rule");
    assert_eq!(
        (&refusal["rule"], &refusal["record"]),
        (&json!("org:no-soap"), &json!("org:0001-no-soap"))
    );
    assert_says(&refusal["message"], "@acme/platform");
    lab.guard("a", "rm policy/imported/org/0003-all.md").exits(2);

    lab.write(
        "r/policy/msd.toml",
        format!("{IMPORT}[[waiver]]\nrule = 'org:no-soap'\npaths = ['src/a']\nreason = 'Old'"),
    );
    lab.sh("r", "git commit -qam waiver");
    lab.msd("r", "triage --range HEAD~..HEAD").refused(1, "policy-weakened");
    lab.msd("r", "land a").ok().finding("waived");
}

#[test]
fn a_source_that_moves_on_and_a_copy_that_is_edited_are_told_of() {
    let lab = importing().then("org", "ci unrelated");
    lab.sh("r", "git msd records import --check; git msd records import; git diff --exit-code");

    lab.sh("org", "git rm -q ADR/0003-all.md; swap ADR/0001-no-soap.toml s,src,src/api,; git commit -qam narrower");
    lab.follow(&lab.msd("r", "records import --check").refused(1, "import-stale"));
    assert!(!lab.has("r/policy/imported/org/0003-all.md"));
    lab.sh("r", "git commit -qam import");
    assert_says(
        &lab.msd("r", "triage --range HEAD~..HEAD").refused(1, "policy-weakened")["message"],
        "`org:no-soap`",
    );

    lab.sh("r", "swap policy/imported/org/0001-no-soap.md 's/$/\r/'; git msd lint; echo >> policy/imported/org/0001-no-soap.toml");
    lab.follow(&lab.msd("r", "lint").refused(1, "import-edited"));
    lab.msd("r", "lint").ok();
}

#[test]
fn a_bad_source_changes_nothing_and_runs_nothing() {
    let lab = importing().then("org", "ci ADR/0004-new.md '# New'");
    let hostile = "git init -q ../evil; cd ../evil; b=$(echo '# X' | git hash-object -w --stdin); t=$(printf '100644 blob %s\\tx.md\\n' $b | git mktree)
        for name in .. ADR; do t=$(printf '040000 tree %s\\t%s\\n' $t $name | git mktree); done; git update-ref HEAD $(git commit-tree -m x $t)";
    lab.sh("r", hostile);
    for (keys, code, cause) in [
        ("from = '../absent'", "fetch-failed", "does not appear to be a git repository"),
        ("from = '../org'\nrev = 'none'", "fetch-failed", "none"),
        ("from = '../org'\nfolder = 'none'", "no-records", "no records in none"),
        ("from = '../evil'\nfolder = 'ADR'", "bad-name", "no safe name"),
        ("from = 'ext::touch ran'", "bad-policy", "`from`"),
        ("from = '--upload-pack=touch ran'", "bad-policy", "`from`"),
        ("from = '../org'\nrev = '--upload-pack=touch ran'", "bad-policy", "`rev`"),
        ("from = '../org'\nfolder = '../..'", "bad-policy", "`folder`"),
    ] {
        lab.write(
            "r/policy/msd.toml",
            format!("{IMPORT}[[records.import]]\nname = 'second'\n{keys}"),
        );
        let run = lab.msd("r", "records import");
        assert_says(&run.finding(code)["message"], cause);
        assert_eq!(
            (run.code > 0, lab.sh("r", "git status --short")),
            (true, " M policy/msd.toml".into()),
            "{keys}"
        );
    }

    lab.write("r/policy/msd.toml", IMPORT.replace("'org'", "'../../out'"));
    lab.msd("r", "records import").refused(2, "bad-policy");
    lab.sh("r", "git checkout -q .; rm -r policy/imported/org; mkdir elsewhere; ln -s ../../elsewhere policy/imported/org");
    lab.msd("r", "records import").refused(1, "exists");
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

const LAYERS: &str = "[[require]]\nid = 'layers'\npaths = ['src']\ncheck = 'layers'";

fn checking(commands: &str) -> Lab {
    let lab = lab(LAYERS);
    lab.write("r/policy/commands.toml", commands);
    lab.then("r", "git add .; git commit -qm commands")
}

#[test]
fn a_check_runs_in_the_gate_for_the_work_that_touches_its_paths() {
    let lab = checking("[checks]\nlayers = 'echo >> $HOME.runs; ! grep -r upward src'");
    for (name, script) in [("docs", "ci guide"), ("bad", "ci src/b upward"), ("good", "ci src/c")] {
        lab.work(name, &format!("{script}; git msd report done"));
    }
    lab.msd("r", "land docs").ok();
    lab.follow(&lab.msd("r", "land good").refused(1, "untrusted-commands"));
    assert_eq!(lab.count("home.runs"), 0);

    let refusal = lab.msd("r", "land --ready --batch").refused(1, "breaks-rule");
    assert_eq!(
        (&refusal["worktree"], &refusal["record"], lab.has("r/src/c")),
        (&json!("bad"), &json!("0001-no-soap"), true)
    );
    assert!(lab.sh("bad", "git msd brief").contains("src/b:upward"));

    lab.msd("r", "land bad --accept breaks-rule").ok().finding("breaks-rule");
    lab.work("later", "ci src/d");
    assert_says(
        &lab.msd("r", "land later").refused(1, "breaks-rule")["message"],
        "fails by itself",
    );
}

#[test]
fn triage_runs_a_check_only_when_asked_and_by_the_bases_commands() {
    let lab = checking("[checks]\nlayers = '! grep -r upward src'");
    lab.sh("r", "git switch -qc pr; ci src/b upward; ci policy/commands.toml '[checks]' 'layers = \"true\"'");
    lab.msd("r", "triage --accept-reopen --range main..pr").ok().finding("check-not-run");
    for branch in ["pr", "main"] {
        lab.sh("r", &format!("git switch -q {branch}"));
        assert_eq!(
            lab.msd("r", "triage --accept-reopen --run-checks --range main..pr")
                .refused(1, "conflict")["rule"],
            "layers"
        );
    }
    lab.msd("r", "triage --tree --run-checks").ok().lacks("check-not-run");
}

#[test]
fn a_check_that_is_undefined_or_times_out_is_no_pass() {
    for (commands, code) in [
        ("verify = 'true'", "check-not-run"),
        ("timeout = '1s'\n[checks]\nlayers = 'test ! -e src/b || sleep 60'", "breaks-rule"),
    ] {
        let lab = checking(commands).then("r", "git msd trust");
        lab.work("a", "ci src/b");
        lab.msd("r", "land a").refused(1, code);
        lab.msd("r", "triage --run-checks --range main..agent-a").exits(1);
    }
    checking("").msd("r", "lint").refused(1, "check-not-run");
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
fn a_minimal_policy_is_two_files_with_the_projects_own_commands() {
    for (files, expected) in [
        ("put Cargo.toml; put Cargo.lock", "verify = \"cargo test --locked\""),
        (
            "put pnpm-lock.yaml; put package.json '{\"scripts\": {\"test\": \"jest\"}}'",
            "setup = \"pnpm install --frozen-lockfile\"\nverify = \"pnpm test\"",
        ),
        (
            "put pyproject.toml; put uv.lock; put go.mod",
            "setup = \"uv sync --locked\"\nverify = \"uv run --no-sync pytest && go test ./...\"",
        ),
        ("put package.json '{}'", ""),
    ] {
        let lab = Lab::new().then(
            "r",
            &format!(
                "{files}; git msd init --minimal; git msd init --minimal; git msd lint --strict"
            ),
        );
        assert_eq!(
            lab.sh("r", "ls policy; grep '^[a-z]' policy/commands.toml || true"),
            format!("commands.toml\nmsd.toml\n{expected}").trim_end()
        );
    }
}

#[test]
fn a_breach_does_not_get_in_by_a_move_on_either_side() {
    let lab = lab(NO_SOAP);
    lab.work("a", "echo soap >> src/a; git commit -qam work");
    lab.sh("r", "git mv src lib; sed -i s/src/lib/ docs/adr/*.toml; git commit -qam move");
    lab.msd("a", "triage --worktree").refused(1, "conflict");
    lab.msd("r", "triage --range main..agent-a").refused(1, "conflict");
    lab.msd("r", "land a").refused(1, "breaks-rule");

    let lab = self::lab(&format!("{NO_SOAP}{}", waiver("paths = ['src/old']")));
    lab.sh("r", "ci src/old soap");
    assert_eq!(verdicts(&lab, "put src/old json; put src/new soap"), [1; 5]);
}

fn waiver(terms: &str) -> String {
    format!("[[waiver]]\nrule = 'no-soap'\nreason = 'old'\nuntil = 2999-01-01\n{terms}\n")
}

#[test]
fn a_waiver_that_comes_to_excuse_more_is_a_loosening() {
    let lab = lab(&format!("{NO_SOAP}{}", waiver("paths = ['src', '!src/pay']")));
    lab.sh("r", "sed -i \"s/, '!src.pay'//\" docs/adr/*.toml; git commit -qam wider");
    lab.msd("r", "triage --range HEAD~..HEAD").finding("policy-weakened");

    let lab = self::lab(NO_SOAP);
    lab.write("r/docs/adr/0002-old.toml", waiver(""));
    lab.sh(
        "r",
        "put docs/adr/0002-old.md '# Old' '' 'Status: deprecated'; git add .; git commit -qm old",
    );
    lab.sh("r", "cat docs/adr/0002-old.toml >> policy/msd.toml; git commit -qam revived");
    lab.msd("r", "triage --range HEAD~..HEAD").finding("policy-weakened");

    let lab = importing();
    lab.write("r/docs/adr/0001-own.toml", NO_SOAP.replace("no-soap", "own"));
    lab.write("r/policy/msd.toml", format!("{IMPORT}{}", waiver("").replace("'no-", "'org:no-")));
    lab.sh("r", &format!("put docs/adr/0001-own.md {RECORD}; git add .; git commit -qm own"));
    lab.sh("r", "git rm -q docs/adr/0001-own.toml; git commit -qm drop");
    lab.msd("r", "triage --range HEAD~..HEAD").finding("policy-weakened");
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
