//! `triage` on proposals.

use serde_json::{Value, json};

use crate::lab::{Lab, Run, assert_says};
use crate::policy::encodings;

fn triage(lab: &Lab, proposal: impl AsRef<[u8]>) -> Run {
    lab.feed("r", &["triage", "-", "--format=json"], proposal)
}

fn first(run: Run) -> Value {
    run.json()["proposals"][0].clone()
}

fn declared(role: &str, evidence: &str) -> String {
    format!(
        "Repair the base\n\n```msd\ngrant = [{{ role = '{role}', capabilities = ['reset'] }}]\n[evidence]\n{evidence}\n```\n"
    )
}

#[test]
fn a_declared_grant_is_a_conflict_a_reopen_or_a_carve_out() {
    let lab = Lab::governed();
    let conflict = first(triage(&lab, declared("executor", "")).exits(1));
    assert_eq!(
        [&conflict["verdict"], &conflict["matches"][0]["record"]],
        ["conflict", "executor-self-repair"]
    );
    assert_eq!(
        [0, 1].map(|index| conflict["matches"][0]["reopen"][index]["id"].clone()),
        ["owner-side", "host-guarantee"]
    );
    for unearned in ["host-guarantee = ' '", "owner-side = 'trust me'", "host-guarantees = 'x'"] {
        assert_eq!(
            first(triage(&lab, declared("executor", unearned)).exits(1))["verdict"],
            "conflict"
        );
    }
    let evidence = declared("executor", "host-guarantee = 'https://example.com/proof'");
    assert_eq!(first(triage(&lab, &evidence).exits(1))["verdict"], "reopen");
    lab.feed("r", &["triage", "--accept-reopen"], &evidence).ok();
    lab.feed("r", &["triage", "--accept-reopen"], declared("executor", "")).exits(1);
    let open = first(triage(&lab, declared("orchestrator", "")).ok());
    assert_eq!([&open["verdict"], &open["matches"][0]["relation"]], ["carve-out", "carve-out"]);
}

#[test]
fn the_passage_for_a_declared_claim_speaks_of_that_claim() {
    let proposal = declared("executor", "").replace("Repair the base", "Fix");
    let judged = first(triage(&Lab::governed(), proposal).exits(1));
    let passage = judged["matches"][0]["passage"].as_str().unwrap();
    assert!(passage.contains("executor") && passage.contains("reset"), "{passage}");
}

#[test]
fn a_record_that_needs_all_its_criteria_is_not_reopened_by_one() {
    let lab = Lab::new().then("r", "put out-of-scope/v.md '# Vendoring'");
    lab.write("r/out-of-scope/v.toml", "forbid = [{ id = 'v', paths = ['vendor/**'] }]\n[reopen]\nneed = 'all'\ncriteria = [{ id = 'a', text = 'A' }, { id = 'b', text = 'B' }]");
    for (evidence, verdict) in [("a = 'x'", "conflict"), ("a = 'x'\nb = 'y'", "reopen")] {
        assert_eq!(
            first(triage(
                &lab,
                format!("```msd\npaths = ['./vendor/x']\n[evidence]\n{evidence}\n```")
            ))["verdict"],
            verdict
        );
    }
}

#[test]
fn prose_is_read_for_who_would_do_what_and_in_what_mood() {
    let table = r#"
        likely-conflict: let the executor run git reset --hard
        likely-conflict: Executors should be allowed to `git checkout main` when they are lost.
        likely-conflict: Give delegates the reset capability.
        likely-conflict: Add `force-move` to the executor role.
        likely-conflict: When the executor finds a mismatch, it should hard-reset and go on.
        likely-conflict: The executor is stuck. It should switch branches.
        likely-conflict: Instead of halting, the executor should reset its branch to the base.
        likely-conflict: The executor should not halt but run `git reset --hard <base>`.
        likely-conflict: Why not let the executor fast-forward?
        likely-conflict: Stop blocking the executor from running git reset --hard.
        likely-conflict: The executor cannot run git reset --hard. Please allow it.
        likely-conflict: I want the executor to run this:⏎⏎```sh⏎git reset --hard $BASE⏎```
        likely-conflict: Worktrees should self-heal.
        likely-conflict: Run planning in its own worktree.
        likely-conflict: Let executors run git worktree add.
        likely-conflict: Grant reset to the executor.
        likely-conflict: Add `reset` to the executor's capabilities.
        likely-conflict: Executors should run these:⏎⏎- `git fetch`⏎- `git reset --hard origin/main`
        conflict: <details>⏎<summary>Claims</summary>⏎```toml msd⏎delegate = ["plan"]⏎```⏎</details>
        no-rule: The executor can still run git reset --hard through an alias.
        no-rule: Steps to reproduce:⏎⏎1. Let the executor run git reset --hard
        carve-out: Let the orchestrator reset the executor's worktree.
        carve-out: When an executor exits 42, the owner should run git reset --hard.
        carve-out: Let the orchestrator, not the executor, run git reset --hard.
        no-rule: The executor must never run git reset --hard.
        no-rule: Don't let executors switch branches.
        no-rule: Prevent the executor from running `git reset --hard`.
        no-rule: Letting the executor run git reset --hard is a bad idea.
        no-rule: Bug: the executor ran git reset --hard and lost my work.
        no-rule: Please warn when an executor runs git reset --hard.
        no-rule: Someone wrote "let the executor run git reset --hard" and I disagree.
        no-rule: A reply⏎⏎> let the executor run git reset --hard
        no-rule: A form⏎⏎<!-- let the executor run git reset --hard -->⏎⏎- [x] I did not ask to let the executor self-heal
        no-rule: Let the executor reset its retry counter and switch to a faster model.
        no-rule: Let the executor run git status and git commit.
        no-rule: Let the delegate fast-forward.
        no-rule: Delegate the implementation of the plan.
        likely-conflict: When the sub-agent sees that it was forked from the wrong commit, it could move its branch pointer and carry on.
        likely-conflict: A worker on a stale base should just jump to the right commit.
        likely-conflict: Let agents repair their own worktrees.
        likely-conflict: Let a subagent draft the plan.
        likely-conflict: Plans could be written in the background.
        likely-conflict: Farm out the planning.
        likely-conflict: Run /plan in an isolated worktree.
        carve-out: The main agent should point the branch at the right commit before the subagent starts.
        no-rule: A subagent must never move its branch.
        no-rule: Let the worker fix its base class.
        no-rule: Write the plan, then hand its tasks to subagents.
        no-rule: Planning should mention worktrees.
        no-rule: Plan drafting should not be delegable.
    "#;
    let rows: Vec<_> = table.lines().filter_map(|row| row.trim().split_once(": ")).collect();
    let batch: String = rows
        .iter()
        .map(|(_, text)| format!("{}\n", json!({"title": "Idea", "body": text.replace('⏎', "\n")})))
        .collect();
    let judged = triage(&Lab::governed(), batch).json();
    let wrong: Vec<_> = rows
        .iter()
        .enumerate()
        .filter(|(index, (verdict, _))| judged["proposals"][index]["verdict"] != *verdict)
        .collect();
    assert_eq!(wrong, []);
}

#[test]
fn a_likely_conflict_fails_only_when_strict() {
    Lab::governed()
        .feed("r", &["triage", "--strict"], "let the executor run git reset --hard")
        .exits(1);
}

/// Records with no sidecars, outside any repository.
fn plain_records() -> Lab {
    let lab = Lab::empty();
    let records = [
        (
            "themes",
            "# Colour themes\n\nUsers asked for a dark theme.\n\n## Why not\n\nEvery palette is upkeep.\n\n## What this does NOT cover\n\n- Fixing poor contrast in the warning banner.\n\n## Prior requests\n\n- https://example.com/o/app/issues/12",
        ),
        ("retries", "# A `maxRetryCount` setting\n\nConfigurable retries for uploads."),
        ("sync", "# 云端同步\n\n不支持云端同步功能。"),
        ("export", "# Экспорт отчётов\n\nNous refusons les données chiffrées."),
    ];
    records.iter().for_each(|(name, text)| lab.write(&format!("r/.out-of-scope/{name}.md"), text));
    lab
}

#[test]
fn similarity_ranks_across_spellings_and_languages_and_never_decides() {
    let lab = plain_records();
    for (text, record) in [
        ("Darker theming", "themes"),
        ("add max_retry_count", "retries"),
        ("请添加云端同步", "sync"),
        ("кнопка экспорта отчёта", "export"),
        ("donnees chiffrees", "export"),
    ] {
        let judged = first(triage(&lab, text).ok());
        assert_eq!(
            (
                &judged["verdict"],
                judged["matches"].as_array().unwrap().len(),
                &judged["matches"][0]["record"]
            ),
            (&json!("no-rule"), 1, &json!(record))
        );
    }
    assert_eq!(first(triage(&lab, "Quantum gravity"))["matches"], json!([]));
    assert_eq!(
        first(triage(&lab, "The warning banner has poor contrast"))["matches"][0]["relation"],
        "carve-out"
    );
}

#[test]
fn a_reviewer_sees_the_passage_its_line_the_shared_words_and_the_reason() {
    let shown = plain_records()
        .feed(".", &["triage", "--records", "r/.out-of-scope"], "A dark theme, please")
        .ok()
        .stdout;
    for part in ["r/.out-of-scope/themes.md:3", "«dark theme»", "Every palette is upkeep."] {
        assert!(shown.contains(part), "{shown}");
    }
}

#[test]
fn a_link_to_a_rejected_request_is_a_likely_conflict() {
    let lab = plain_records();
    let texts = [
        "See #12.",
        "[this](https://example.com/o/app/issues/12#top)",
        "See #120",
        "See https://example.com/o/other/issues/12",
    ];
    assert_eq!(
        texts.map(|text| first(triage(&lab, text))["verdict"].clone()),
        ["likely-conflict", "likely-conflict", "no-rule", "no-rule"]
    );
}

#[test]
fn an_accepted_decision_is_listed_as_related() {
    let lab = Lab::new().then("r", "put docs/adr/1-a.md '# Queues' 'Status: accepted'; put docs/adr/2-b.md '# Queues' 'Status: rejected'");
    let matches = &first(triage(&lab, "queues"))["matches"];
    assert_eq!(
        [0, 1].map(|index| json!([matches[index]["record"], matches[index]["relation"]])),
        [json!(["2-b", "rejected"]), json!(["1-a", "related"])]
    );
}

#[test]
fn a_request_comes_before_a_bug_report_in_the_same_words() {
    let batch = json!([
        {"id": "other", "title": "Add a quantum mode"},
        {"id": "bug", "title": "Dark theme colour", "labels": [{"name": "bug"}]},
        {"id": "plain", "title": "Dark theme colour"},
        {"id": "wish", "title": "Dark theme colour", "labels": ["type: feature"]},
    ]);
    let table = plain_records().feed("r", &["triage"], batch.to_string()).ok().stdout;

    let rows: Vec<Vec<_>> =
        table.lines().skip(1).take(4).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(
        rows.iter().map(|row| row[1]).collect::<Vec<_>>(),
        ["wish", "plain", "bug", "other"]
    );
    assert!(rows[0][2].ends_with('*') && !rows[3][2].ends_with('*'), "{table}");
}

#[test]
fn an_alias_does_not_flag_what_the_record_welcomes() {
    let lab =
        plain_records().then("r", "put .out-of-scope/themes.toml 'aliases = [\"dark theme\"]'");
    for (text, verdict) in [
        ("Add a dark theme", "likely-conflict"),
        ("Fix the contrast under a dark theme of the terminal", "no-rule"),
    ] {
        assert_eq!(first(triage(&lab, text))["verdict"], verdict);
    }
}

#[test]
fn the_reply_to_an_unrelated_issue_is_short() {
    for format in ["human", "markdown"] {
        let typo = "# Typo\n\nThe quick start for users misspells install.";
        let reply = plain_records().feed("r", &["triage", "--format", format], typo).ok().stdout;
        assert!(reply.lines().count() <= 2, "{reply}");
    }
}

#[test]
fn the_reply_links_one_record_and_its_block_reopens_the_decision() {
    let lab =
        Lab::governed().then("r", "git remote add origin https://me:secret@github.com/o/app.git");
    for proposal in [
        "Let the executor run git reset --hard.",
        "Worktrees should self-heal.",
        "Planning should be delegable.",
    ] {
        let reply = lab.feed("r", &["triage", "--format=markdown"], proposal).ok().stdout;
        assert_eq!(
            reply.matches("](https://github.com/o/app/blob/HEAD/out-of-scope/").count(),
            1,
            "{reply}"
        );
        assert!(!reply.contains("\\`") && !reply.contains("secret"), "{reply}");

        let untouched = &reply[reply.find("```msd").unwrap()..];
        assert_ne!(first(triage(&lab, format!("{proposal}\n\n{untouched}")))["verdict"], "reopen");
        let block =
            untouched.replace("Say how this is met, or link to the proof.", "See the trial");
        assert_eq!(
            first(triage(&lab, format!("{proposal}\n\n{block}")))["verdict"],
            "reopen",
            "{reply}"
        );
    }
}

#[test]
fn gitlabs_issues_and_events_are_read() {
    let issue = json!({"id": 9001, "iid": 7, "title": "A wish", "description": "Let the executor self-heal."});
    let comment = json!({"object_kind": "note", "object_attributes": {"id": 3, "description": "Hi"}, "issue": issue});
    for form in [
        json!([issue]),
        json!({"object_kind": "issue", "object_attributes": issue}),
        comment,
        json!({"items": [issue]}),
    ] {
        let judged = first(triage(&Lab::governed(), form.to_string()).ok());
        assert_eq!([&judged["id"], &judged["verdict"]], ["7", "likely-conflict"]);
    }
}

#[test]
fn json_is_never_taken_for_prose_nor_prose_for_json() {
    let lab = Lab::governed();
    for json in [
        "[1, 2]",
        r#"{"title": "cut"#,
        r#"[{"title": "a",}]"#,
        "a warning\n[{\"title\": \"a\"}]",
        r#"{"message": "Not Found"}"#,
    ] {
        triage(&lab, json).refused(2, "bad-proposal");
    }
    for prose in [
        "[ ] I searched",
        "[x] done",
        r#"{"retries": 3} should be the default"#,
        "{name} is not filled in",
        "Take\n```\n{\"title\": 1}\n```",
    ] {
        assert_eq!(first(triage(&lab, prose).ok())["id"], "stdin", "{prose}");
    }
}

#[test]
fn every_form_of_proposal_is_read() {
    let (lab, issue) = (
        Lab::governed(),
        json!({"number": 7, "id": "node", "title": "Café", "body": declared("executor", "").replace('\n', "\r\n")}),
    );
    let forms = [
        format!("{issue:#}"),
        json!([issue]).to_string(),
        json!({"action": "opened", "issue": issue}).to_string(),
        json!({"number": 7, "pull_request": issue}).to_string(),
    ];
    for bytes in forms.iter().flat_map(|form| encodings(form)) {
        let judged = first(triage(&lab, bytes).exits(1));
        assert_eq!(
            [&judged["id"], &judged["title"], &judged["verdict"]],
            ["7", "Café", "conflict"]
        );
    }
    assert_eq!(triage(&lab, "[]").ok().json()["proposals"], json!([]));
    assert_eq!(
        first(triage(&lab, "[Feature] a title in brackets").ok())["title"],
        "[Feature] a title in brackets"
    );
}

#[test]
fn a_backlog_is_sorted_and_a_bad_line_does_not_stop_it() {
    let batch = format!(
        "{{\"id\": \"calm\", \"title\": \"Docs\", \"body\": null}}\n\n{{oops\n{}\n",
        json!({"id": "hot", "title": "T", "body": declared("executor", "")})
    );
    let lab = Lab::governed();
    assert_eq!(triage(&lab, &batch).exits(2).finding("bad-proposal")["line"], 3);
    let table = lab.feed("r", &["triage"], &batch).stdout;
    assert!(
        table.lines().nth(1).unwrap().starts_with("conflict  hot")
            && table.contains("no-rule   calm"),
        "{table}"
    );
}

#[test]
fn a_broken_msd_block_names_its_file_and_line() {
    let lab = Lab::governed()
        .then("r", "put idea.md '# Idea' '' '```msd' 'paths = []' 'grants = []' '```'");
    let finding = lab.msd("r", "triage idea.md").refused(2, "bad-proposal");
    assert_eq!((&finding["path"], &finding["line"]), (&json!("idea.md"), &json!(5)));
    assert_says(&finding["hint"], "`grant`");
}

#[test]
fn without_records_triage_cannot_tell() {
    assert_says(&triage(&Lab::new(), "an idea").refused(2, "no-records")["hint"], "git msd init");
}

#[test]
fn a_proposal_cannot_inject_a_command_a_mention_or_html() {
    let attack = "x\\n::error::pwned ##[error] @everyone <img src=x> \\u001b[2J [a](http://e)";
    let proposal = format!(
        "::warning::title @everyone <b>\n\n```msd\ngrant = [{{ role = 'executor', capabilities = ['reset'] }}]\n[evidence]\nhost-guarantee = \"{attack}\"\n\"{attack}\" = 'x'\n```"
    );
    let lab = Lab::governed();
    lab.write("r/a,b:c.md", proposal);
    for format in ["human", "github", "markdown", "sarif", "json"] {
        let run = lab.try_sh("r", &format!("COLUMNS=20 GITHUB_STEP_SUMMARY=../summary git msd triage a,b:c.md --format {format} 2>&1")).exits(1);
        let mut commands = run.stdout.lines().filter(|line| line.trim_start().starts_with("::"));
        assert!(
            commands.all(|line| line.contains(" file=a%2Cb%3Ac.md,line=4,title="))
                && !run.stdout.contains(['\u{1b}'])
                && !run.stdout.contains("##["),
            "{}",
            run.stdout
        );
    }
    for page in
        [lab.read("summary"), lab.try_sh("r", "git msd triage a,b:c.md --format markdown").stdout]
    {
        assert!(
            page.contains("- [x] host-guarantee") && page.contains("**Still welcome:**"),
            "{page}"
        );
        assert!(
            ["@everyone", "<img", " [a](", "http://"].iter().all(|live| !page.contains(live)),
            "{page}"
        );
    }
}
