//! `triage --range` and `--staged`: a change is judged by the policy that it starts from.

use serde_json::json;

use crate::lab::{Lab, Run, assert_says};
use crate::status::STATE;

/// Judges a new branch from main on which `script` has run.
pub fn pull_request(lab: &Lab, script: &str, options: &str) -> Run {
    lab.sh("r", &format!("{STATE}\ngit switch -qC pr main\n{script}\nsave"));
    lab.msd("r", &format!("triage --range main..pr {options}"))
}

pub fn verdict(run: &Run) -> serde_json::Value {
    run.json()["proposals"][0]["verdict"].clone()
}

const RULE: &str = "
[[forbid]]\nid = 'no-telemetry'\npaths = ['src/**']\nadds = 'telemetry::'
[[reopen.criteria]]\nid = 'opt-in'\ntext = 'It is off by default.'
";

#[test]
fn a_team_goes_from_nothing_to_an_enforced_and_then_reopened_decision() {
    let lab = Lab::new().then(
        "r",
        "git msd init; git msd lint --strict; git msd records new out-of-scope Telemetry",
    );
    lab.write("r/out-of-scope/telemetry.toml", RULE);
    lab.sh("r", "git msd lint --strict; git add .; git commit -qm policy");
    pull_request(&lab, "put src/main.rs harmless", "").ok();

    let breach = "put src/main.rs first 'telemetry::send();'";
    let finding = pull_request(&lab, breach, "").refused(1, "conflict");
    assert_eq!(
        [&finding["path"], &finding["line"], &finding["record"]],
        [&json!("src/main.rs"), &json!(2), &json!("telemetry")]
    );

    let deletion = "git rm -q out-of-scope/telemetry.toml";
    assert_eq!(verdict(&pull_request(&lab, deletion, "").exits(1)), "reopen");
    pull_request(&lab, &format!("{breach}; {deletion}"), "--accept-reopen").refused(1, "conflict");

    lab.write("body.md", "```msd\n[evidence]\nopt-in = 'see the flag'\n```");
    pull_request(&lab, breach, "../body.md").refused(1, "reopen");
    assert_eq!(
        verdict(
            &pull_request(&lab, &format!("{breach}; {deletion}"), "../body.md --accept-reopen")
                .ok()
        ),
        "reopen"
    );
}

#[test]
fn every_way_of_loosening_the_policy_is_a_reopen() {
    let (lab, sidecar) = (Lab::governed(), "out-of-scope/executor-self-repair.toml");
    let changes = [
        "git rm -qr policy".to_owned(),
        format!("swap {sidecar} 's/\"align\", \"reset\", \"force-move\"/\"align\"/'"),
        format!("swap {sidecar} 's|agents/.executor..md|agents/x.md|'"),
        format!(
            "printf '[[waiver]]\\nrule = \"executor-holds-no-repair\"\\nreason = \"x\"\\nuntil = 2999-01-01\\n' >> {sidecar}"
        ),
        format!(
            "printf '[[carve_out]]\\nid = \"x\"\\ntext = \"x\"\\npaths = [\"**\"]\\n' >> {sidecar}"
        ),
        format!("printf '[[reopen.criteria]]\\nid = \"x\"\\ntext = \"x\"\\n' >> {sidecar}"),
        "swap decisions/0001-executor-and-delegate-roles.md s/accepted/deprecated/".into(),
        "git rm -q out-of-scope/delegated-planning.md".into(),
        "swap policy/msd.toml 's/.\"out-of-scope\"./[]/'".into(),
        "swap policy/roles.toml 's/= .\"commit\"]/= [\"commit\", \"push\"]/'".into(),
        "swap policy/roles.toml '/^agents/d'".into(),
        "swap policy/worktrees.toml 's/= \"delegate\"/= \"orchestrator\"/'".into(),
        "put policy/worktrees.toml 'disposable = [\"**\"]'".into(),
        "swap policy/state.toml 's/^completed = .*/completed = [\"ready\"]/'".into(),
    ];
    for change in changes {
        assert_eq!(verdict(&pull_request(&lab, &change, "")), "reopen", "{change}");
        lab.msd("r", "triage --range main..pr --accept-reopen").ok();
    }
}

#[test]
fn tightening_or_moving_the_policy_passes() {
    let lab = Lab::governed();
    let changes = [
        "git mv policy .msd",
        "git msd records new decision More",
        "swap policy/roles.toml 's/\"commit\", \"align\"/\"commit\"/'",
        "mkdir decisions/old; git mv decisions/0001* decisions/old",
    ];
    for change in changes {
        assert_eq!(verdict(&pull_request(&lab, change, "").ok()), "no-rule", "{change}");
    }
    assert_eq!(verdict(&pull_request(&Lab::new(), "git msd init", "").ok()), "no-rule");
}

#[test]
fn a_rule_that_main_gained_since_applies_and_is_not_taken_for_deleted() {
    let lab = Lab::governed();
    pull_request(&lab, "put src/a.rs 'telemetry::x'", "").ok();
    lab.write("r/out-of-scope/t.toml", RULE);
    lab.sh("r", "git switch -q main; git add .; ci out-of-scope/t.md '# T'");
    assert_eq!(lab.msd("r", "triage --range main..pr").exits(1).findings().len(), 1);
}

#[test]
fn a_forbidden_grant_and_a_broken_policy_are_conflicts() {
    let lab = Lab::governed();
    let slip = "put decisions/9-x.md; put decisions/9-x.toml '[[forbid]]' 'id = \"x\"' 'role = \"executer\"' 'capabilities = [\"push\"]'";
    pull_request(&lab, slip, "").refused(1, "unknown-role");
    let grant = "swap policy/roles.toml 's/= .\"commit\"]/= [\"commit\", \"reset\"]/'; git rm -q out-of-scope/executor-self-repair.toml";
    assert_eq!(
        pull_request(&lab, grant, "--accept-reopen").refused(1, "conflict")["record"],
        "executor-self-repair"
    );
    assert_eq!(
        pull_request(&lab, "echo '[oops' >> policy/roles.toml", "--accept-reopen")
            .refused(1, "bad-policy")["path"],
        "policy/roles.toml"
    );
}

#[test]
fn added_git_commands_are_classified_wherever_they_stand() {
    let lab = Lab::governed().then("r", "ci agents/executor.md '# Old' '' 'Run `git reset --hard old`.'; ci .gitattributes '*.md -diff'");
    let additions = [
        ("```sh\n$ git -C \"$W\" reset \\\n  --har\n```", "conflict"),
        ("<step>\n```bash\nif ! ok; then git reset --hard <base>\nfi\n```\n</step>", "conflict"),
        ("1. Then run `git reset --hard <base>`.", "conflict"),
        ("If it is wrong, run git reset --hard and go on.", "conflict"),
        ("If it is not aligned run `git reset --hard main`.", "conflict"),
        ("Do not forget to run `git reset --hard main`.", "conflict"),
        ("Never run these:\n\n- `git reset --hard`", "likely-conflict"),
        ("Unstage with `git reset <file>`.", "no-rule"),
        ("Never run `git reset --hard`.", "likely-conflict"),
        ("```sh\necho \"git reset --hard\" # git reset --hard\ngit reset -- file\n```", "no-rule"),
    ];
    for (text, expected) in additions {
        lab.write("addition", format!("\n{text}\n"));
        assert_eq!(
            verdict(&pull_request(
                &lab,
                "cat ../addition >> agents/executor.md; cp ../addition elsewhere.md",
                ""
            )),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_watched_file_may_be_renamed_but_not_made_a_link() {
    let lab = Lab::governed().then(
        "r",
        "ci agents/executor.md '`git reset --hard`'; ci helper.md '`git reset --hard HEAD`'",
    );
    pull_request(&lab, "git mv agents/executor.md agents/old-executor.md", "").ok();
    pull_request(&lab, "git mv helper.md agents/new-executor.md", "").refused(1, "conflict");
    pull_request(&lab, "ln -sf ../helper.md agents/executor.md", "").refused(1, "conflict");
}

#[test]
fn a_waiver_excuses_its_paths_until_its_date() {
    for (until, code) in [("2999-01-01", 0), ("'2020-01-01'", 1)] {
        let lab = Lab::governed();
        lab.write("r/out-of-scope/t.toml", format!("{RULE}[[waiver]]\nrule = 'no-telemetry'\npaths = ['src/old/**']\nreason = 'x'\nuntil = {until}"));
        lab.sh("r", "git add .; ci out-of-scope/t.md '# T'");
        pull_request(&lab, "put src/old/a.rs telemetry::x", "").exits(code);
        pull_request(&lab, "put src/new.rs telemetry::x", "").exits(1);
    }
}

#[test]
fn task_state_may_take_several_legal_steps_and_no_illegal_one() {
    let lab = Lab::new()
        .then("r", &format!("{STATE} tasks ready 'worktree_branch: old'; feature tasked; save"));
    pull_request(&lab, "tasks completed 'worktree_branch: old'; feature retired", "").ok();
    pull_request(&lab, "git mv .project/tasks/tasks-demo.md .project/tasks/tasks-renamed.md", "")
        .ok();
    assert_says(
        &pull_request(&lab, "feature backlogged", "").refused(1, "illegal-transition")["message"],
        "from tasked to backlogged",
    );
    pull_request(&lab, "tasks done", "").refused(1, "illegal-transition");
    let renamed = "mv .project/features/demo.md .project/features/other.md";
    pull_request(&lab, &format!("feature retired; {renamed}"), "").ok();
    pull_request(&lab, &format!("feature backlogged; {renamed}"), "")
        .refused(1, "illegal-transition");
    let replaced = "git rm -q .project/features/demo.md; put .project/features/new.md --- 'slug: new' 'status: backlogged' ---";
    pull_request(&lab, replaced, "").ok();
    assert_eq!(
        pull_request(&lab, "tasks ready 'worktree_branch: new'", "").refused(1, "legacy-field")["line"],
        5
    );
}

#[test]
fn staged_changes_are_judged_and_unstaged_ones_are_not() {
    let lab = Lab::governed().then("r", "ci agents/executor.md; hook pre-commit 'git msd triage --staged'; echo '`git reset --hard`' >> agents/executor.md");
    lab.msd("r", "triage --staged").ok();
    lab.try_sh("r", "git commit -qam sneak").exits(1);
    lab.sh("r", "git rm -q out-of-scope/delegated-planning.*");
    lab.msd("r", "triage --staged").refused(1, "policy-weakened");
}

#[test]
fn missing_history_is_never_a_pass() {
    let lab = Lab::governed().then("r", "git switch -qc pr; ci a; git switch -q main; ci b; git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../ci");
    assert_says(
        &lab.msd("ci", "triage --range origin/main..origin/pr").refused(2, "missing-history")["hint"],
        "git fetch --unshallow",
    );
    assert_says(
        &lab.msd("r", "triage --range origin/main..pr").refused(2, "missing-history")["hint"],
        "git fetch origin",
    );
}

#[test]
fn annotations_and_sarif_point_at_the_line() {
    let lab = Lab::governed();
    pull_request(&lab, "put 'agents/my executor.md' '' '`git reset --hard`'", "").exits(1);
    let output = |format: &str| {
        lab.try_sh("r", &format!("git msd triage --range main..pr --format {format}")).exits(1)
    };
    assert!(
        output("github")
            .stdout
            .starts_with("::error file=agents/my executor.md,line=2,title=conflict::")
    );
    let sarif = output("sarif").json();
    let location =
        json!({"artifactLocation": {"uri": "agents/my%20executor.md"}, "region": {"startLine": 2}});
    assert_eq!(
        (&sarif["version"], &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]),
        (&json!("2.1.0"), &location)
    );
}

#[test]
fn a_report_for_a_forge_has_only_places_links_and_text_that_work_there() {
    let lab =
        Lab::new().then("r", "ci policy/x.rego; git msd init; git add .; git commit -qm policy");
    lab.sh("r", "ci out-of-scope/vendor.md '# Vendoring'; ci out-of-scope/vendor.toml '[[forbid]]' 'id = \"no-vendor\"' 'paths = [\"vendor\"]' 'message = \"Use f({0}).\"'; ci vendor/x");
    lab.write(
        "description.md",
        "Let the executor run git reset --hard to repair its worktree itself.",
    );

    for args in [
        "--range HEAD~..HEAD \"$PWD/../description.md\"",
        "--range nothing..HEAD",
        "- < ../description.md",
    ] {
        let report = lab.try_sh("r", &format!("git msd triage --format gitlab {args}")).json();
        let paths: Vec<_> = report
            .as_array()
            .unwrap()
            .iter()
            .map(|issue| issue["location"]["path"].as_str().unwrap())
            .collect();
        assert!(
            !paths.is_empty()
                && paths.iter().all(|path| !path.starts_with('/') && lab.has(&format!("r/{path}"))),
            "{paths:?}"
        );
    }

    let result = &lab.try_sh("r", "git msd triage --range HEAD~..HEAD --format sarif").json()["runs"]
        [0]["results"][0];
    assert_says(&result["message"]["text"], "f({{0}})");
    assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_string());

    let runner = "GITHUB_STEP_SUMMARY=../summary GITHUB_SERVER_URL=https://forge.invalid GITHUB_REPOSITORY=o/r GITHUB_SHA=abc";
    lab.try_sh("r", &format!("{runner} git msd triage --range HEAD~..HEAD --format github"));
    assert!(
        lab.read("summary")
            .contains("](https://forge.invalid/o/r/blob/abc/out-of-scope/vendor.md)")
    );
}
