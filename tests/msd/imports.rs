//! `records import`.

use serde_json::json;

use crate::lab::{Lab, assert_says};
use crate::organisation::{NO_SOAP, RECORD, lab, waiver};

const IMPORT: &str =
    "[[records.import]]\nname = 'org'\nfrom = '../org'\nfolder = 'ADR'\napplies_to = 'billing'\n";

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
    lab.msd("r", "records import").refused(1, "would-overwrite");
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
fn a_waiver_that_comes_to_excuse_more_is_a_loosening() {
    let lab = lab(&format!("{NO_SOAP}{}", waiver("paths = ['src', '!src/pay']")));
    lab.sh("r", "swap docs/adr/*.toml \"s/, '!src.pay'//\"; git commit -qam wider");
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

/// After `script` and a commit in the source.
fn import_again(lab: &Lab, script: &str) -> crate::lab::Run {
    lab.sh("org", &format!("{script}; git add -A; git commit -qm more"));
    lab.msd("r", "records import")
}

#[test]
fn no_change_of_names_in_the_source_loses_a_rule() {
    for script in [
        "git mv ADR/0001-no-soap.md ADR/0001-no-SOAP.md; git mv ADR/0001-no-soap.toml ADR/0001-no-SOAP.toml",
        "git mv ADR/0001-no-soap.md ADR/0001-json.md; put ADR/book.toml '[book]'",
    ] {
        let lab = importing();
        import_again(&lab, script).ok();
        lab.sh(
            "r",
            "git add -A; git commit -qm again --allow-empty; git msd records import --check; ci src/a soap",
        );
        assert_eq!(lab.msd("r", "triage --tree").refused(1, "conflict")["rule"], "org:no-soap");
        assert!(!lab.has("r/policy/imported/org/book.toml"));
    }
}

#[test]
fn an_import_keeps_its_sources_statuses_and_a_broken_source_is_refused() {
    let lab = importing().then("r", "swap policy/msd.toml /^folder/d");
    let marker = "put policy/msd.toml '[records]' \"decisions = ['ADR']\" \"statuses = { 'on ice' = 'withdrawn' }\"";
    import_again(&lab, &format!("{marker}; put ADR/0004-dark.md '# Dark' '' 'Status: On ice'"))
        .ok();
    lab.sh("r", "git add -A; git commit -qm again; git msd records import --check");
    let records = lab.msd("r", "records").ok().json();
    let dark = records["records"]
        .as_array()
        .unwrap()
        .iter()
        .find(|record| record["id"] == "org:0004-dark");
    assert_eq!(dark.unwrap()["status"], "withdrawn");

    import_again(&lab, "echo 'oops = ' >>policy/msd.toml; put decisions/0001-x.md '# X'").exits(2);
    assert!(lab.has("r/policy/imported/org/0001-no-soap.toml"));
}

#[test]
fn no_other_command_writes_among_the_copies() {
    let lab = importing();
    import_again(&lab, "put ADR/0004-dark.md '# Dark' '' 'Status: rejected'").ok();
    lab.sh("r", "git add -A; git commit -qm again; git msd init --draft-sidecars");
    for command in ["new decision Soap --supersedes org:0001-no-soap", "cite org:0004-dark 12"] {
        assert!(lab.msd("r", &format!("records {command}")).has("import-edited"), "{command}");
    }
    assert_eq!(lab.sh("r", "git status --short policy/imported"), "");
}

#[test]
fn a_glob_that_leads_into_a_submodule_is_not_passed_in_silence() {
    let lab = importing();
    lab.write("r/policy/msd.toml", "[records]\ndecisions = ['packages/*/ADR']");
    lab.sh("r", "git -c protocol.file.allow=always submodule add -q \"$PWD/../org\" packages/org; git commit -qam org; ci src/a soap");
    assert_says(
        &lab.msd("r", "triage --range HEAD~..HEAD").refused(2, "unreadable")["message"],
        "packages/org/ADR",
    );
}

#[test]
fn a_sidecar_keeps_the_status_of_a_document_that_is_no_record() {
    let lab = importing();
    lab.write("org/ADR/template.toml", NO_SOAP.replace("soap", "rest"));
    import_again(&lab, "put ADR/template.md '# Title' '' 'Status: proposed'").ok();
    lab.sh("r", "git add .; ci src/a rest");
    assert_eq!(
        lab.msd("r", "triage --tree").ok().finding("likely-conflict")["rule"],
        "org:no-rest"
    );
}
