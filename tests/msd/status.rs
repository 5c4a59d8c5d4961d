//! `status` and `doctor`.

use serde_json::json;

use crate::lab::{Lab, assert_says};

/// Defines `tasks STATUS [FIELD]`, `plan BRANCH` and `feature STATUS`, which write the state of the feature `demo`.
pub const STATE: &str = r#"
tasks() { put .project/tasks/tasks-demo.md --- 'plan: plan-demo.md' "status: $1   # ready -> in-progress" '   # -> completed' "${2:-generated: 2026-01-01}" --- '- [x] T001 one,' '  wrapped' '- [ ] T002 two' '- [-] T003 dropped'; }
plan() { put .project/plans/plan-demo.md --- 'status: approved' "branch: $1" 'features: [other, demo]' ---; }
feature() { put .project/features/demo.md --- 'slug: demo' "status: $1" ---; }
save() { git add -A; git commit -qm state; }
"#;

pub fn with_state(script: &str) -> Lab {
    Lab::new().then("r", &format!("{STATE} tasks ready; plan agent-a; feature tasked; save; git msd dispatch a --path ../w; {script}"))
}

#[test]
fn an_uncommitted_task_file_shows_its_progress() {
    let lab = with_state("cd ../w; tasks in-progress");
    assert_eq!(
        lab.row("a")["tasks"],
        json!([{"path": ".project/tasks/tasks-demo.md", "status": "in-progress", "done": 1, "total": 2}])
    );
    assert!(lab.sh("r", "git msd status").contains("█████░░░░░ 1/2"));
}

#[test]
fn a_task_file_in_a_new_folder_is_found() {
    assert_eq!(
        Lab::dispatched("").then("w", &format!("{STATE} tasks in-progress")).row("a")["tasks"][0]["done"],
        1
    );
}

#[test]
fn an_inherited_task_file_is_not_in_flight() {
    assert_eq!(with_state("tasks completed; save; cd ../w; ci work").row("a")["tasks"], json!([]));
}

#[test]
fn unlanded_work_is_listed_after_its_worktree_is_gone() {
    for removal in ["rm -r ../w", "git worktree remove ../w"] {
        let lab = with_state(&format!("(cd ../w; tasks in-progress; save); {removal}"));
        let row = lab.row("a");
        assert_eq!(
            [&row["missing"], &row["state"], &row["tasks"][0]["done"]],
            [&json!(true), &json!("unlanded"), &json!(1)]
        );
        assert_says(&lab.msd("r", "status").finding("missing")["hint"], "git msd land a");
    }
    assert_eq!(
        Lab::behind().then("w", "ci work; git worktree remove .").row("agent-a")["missing"],
        true
    );
}

#[test]
fn an_abandoned_task_file_is_shown() {
    assert_eq!(
        with_state("cd ../w; tasks abandoned; save").row("a")["tasks"][0]["status"],
        "abandoned"
    );
}

#[test]
fn two_starts_of_one_task_file_are_a_double_claim() {
    with_state("git msd dispatch b --path ../b; (cd ../w; tasks in-progress; save); cd ../b; tasks in-progress").msd("r", "status").ok().finding("double-claim");
}

#[test]
fn only_edits_that_conflict_overlap() {
    for write in ["ci", "put"] {
        let lab = Lab::new().then(
            "r",
            "ci list 1 2 3 4 5 6 7; for n in a b c; do git msd dispatch $n --path ../$n; done",
        );
        lab.sh(".", &format!("cd a; ci list a 2 3 4 5 6 7; cd ../b; {write} list 1 2 3 4 5 6 b; cd ../c; {write} list c 2 3 4 5 6 7"));
        let findings = lab.msd("r", "status").ok().findings();
        assert_eq!(
            findings.iter().map(|finding| &finding["message"]).collect::<Vec<_>>(),
            ["a and c conflict in list"]
        );
    }
}

#[test]
fn a_plan_that_only_a_worker_has_is_trapped() {
    with_state("true").msd("r", "status").lacks("trapped-artifact");
    assert_eq!(
        with_state("cd ../w; put .project/plans/plan-new.md")
            .msd("r", "status")
            .finding("trapped-artifact")["path"],
        ".project/plans/plan-new.md"
    );
}

#[test]
fn landed_work_whose_feature_is_still_tasked_is_an_orphaned_flip() {
    let lab = with_state("cd ../w; tasks completed; save");
    lab.msd("r", "status").lacks("orphaned-flip");
    for step in ["git msd land a", "git msd reap"] {
        lab.sh("r", step);
        assert_eq!(
            lab.msd("r", "status").finding("orphaned-flip")["path"],
            ".project/features/demo.md"
        );
    }
}

#[test]
fn a_feature_file_wins_over_the_legacy_register() {
    let lab = with_state(
        "tasks completed; feature implemented; put .project/artifacts/features.md '# Features' '_Slug: `demo` · Status: tasked · Logged 2026-07-05_'; save",
    );
    lab.msd("r", "status").lacks("orphaned-flip");
    lab.sh("r", "git rm -qr .project/features; git commit -qm drop");
    assert_eq!(lab.msd("r", "status").finding("orphaned-flip")["line"], 2);
}

#[test]
fn the_legacy_branch_field_wins_when_it_names_merged_work() {
    for plans_branch in ["agent-a", "absent"] {
        let script = format!(
            "(cd ../w; ci unmerged); git switch -qc real; ci work; git switch -q main; git merge -q real; plan {plans_branch}; tasks completed 'worktree_branch: real'; save"
        );
        with_state(&script).msd("r", "status").finding("orphaned-flip");
    }
}

#[test]
fn the_legacy_branch_field_wins_when_it_names_unmerged_work() {
    for plans_work in ["true", "(cd ../w; ci merged); git msd land a"] {
        let lab = with_state(&format!(
            "{plans_work}; git switch -qc real; ci work; git switch -q main; tasks completed 'worktree_branch: real'; save"
        ));
        assert_eq!(lab.msd("r", "status").findings().len(), 0);
        lab.sh("r", &format!("{STATE} feature implemented; save"));
        lab.msd("r", "status").finding("premature-flip");
    }
}

#[test]
fn status_is_the_same_from_any_worktree_and_quiet_without_task_files() {
    let lab = Lab::worked().then("r", "git worktree add -q ../h -b agent-h; ci later");
    let status = lab.msd("r", "status").json();
    assert_eq!((&status, &status["findings"]), (&lab.msd("w/src", "status").json(), &json!([])));
    assert_eq!([&lab.row("a")["ahead"], &lab.row("a")["behind"]], [1, 1]);
}

#[test]
fn counts_agree_with_git_across_merges() {
    let lab = Lab::behind().then("w", "ci a; git merge -q main; ci b").then("r", "git switch -qc side HEAD~; ci s; ci t; git switch -q main; git merge -q side; git merge -q agent-a~2; ci c");
    let row = lab.row("agent-a");
    assert_eq!(
        format!("{}\t{}", row["ahead"], row["behind"]),
        lab.sh("r", "git rev-list --left-right --count agent-a...main")
    );
}

#[test]
fn a_bad_row_leaves_the_others() {
    let lab = with_state(
        "for n in b c; do git msd dispatch $n --path ../$n; done; rm ../b/.git; printf 'a\\0\\0\\0\\0' > ../w/.project/tasks/tasks-demo.md",
    );
    let run = lab.msd("r", "status").ok();
    assert_eq!(
        [
            &run.finding("unreadable")["worktree"],
            &run.finding("broken-worktree")["worktree"],
            &lab.row("c")["state"]
        ],
        ["a", "b", "empty"]
    );
}

#[test]
fn the_table_fits_the_terminal() {
    let lab =
        with_state(&format!("git msd dispatch {}; cd ../w; tasks in-progress", "名".repeat(30)));
    for width in [60, 80, 160] {
        let table = lab.sh("r", &format!("COLUMNS={width} git msd status"));
        assert!(
            table.contains("1/2")
                && table.lines().all(|line| unicode_width::UnicodeWidthStr::width(line) <= width),
            "{table}"
        );
    }
}

#[test]
fn a_flipped_core_bare_is_found_from_anywhere_and_mended() {
    let lab = Lab::worked().then("r", "git config core.bare true");
    assert_ne!(lab.try_sh("r", "git status").code, 0);
    lab.msd("w", "doctor").refused(1, "core-bare");
    lab.msd("r", "doctor").refused(1, "core-bare");
    assert_eq!(lab.msd("r", "doctor --fix").ok().json()["done"][0]["name"], "core.bare");
    lab.sh("r", "git status");
}

#[test]
fn a_real_bare_layout_is_left_alone() {
    let lab = Lab::new()
        .then(".", "git clone -q --bare r project/.git; git -C project worktree add -q main main");
    assert_eq!(lab.msd("project", "doctor --fix").ok().json()["done"], json!([]));
    assert!(lab.read("project/.git/config").contains("bare = true"));
}

#[test]
fn doctor_runs_where_git_does_not() {
    let lab = Lab::worked().then("r", "git config core.worktree /nowhere/at/all");
    lab.feed("r", &["doctor", "--format=json"], "").refused(1, "core-worktree");
    lab.feed("r", &["doctor", "--fix"], "").ok();
    lab.sh("r", "git status; echo '[broken' >> .git/config");
    assert_says(
        &lab.feed("r", &["doctor", "--format=json"], "").refused(1, "broken-repo")["message"],
        "line",
    );
}

#[test]
fn a_cut_link_is_mended_and_a_stale_lock_only_reported() {
    let lab = Lab::worked().then("r", "rm ../w/.git; touch .git/refs/heads/main.lock");
    lab.msd("r", "doctor").refused(1, "broken-worktree");
    lab.msd("r", "doctor --fix").refused(1, "stale-lock");
    lab.msd("w", "check").ok();
}

#[test]
fn a_missing_or_changed_hooks_path_is_reported() {
    Lab::new()
        .then("r", "git config core.hooksPath gone")
        .msd("r", "doctor")
        .refused(1, "hooks-path");
    assert_says(
        &Lab::worked()
            .then("w", "git config core.hooksPath src")
            .msd("r", "doctor")
            .finding("hooks-path")["message"],
        "was unset",
    );
}

#[test]
fn only_a_workers_stash_is_reported() {
    let lab = Lab::worked().then("r", "put README.md mine; git stash -q");
    lab.msd("r", "doctor").lacks("shared-stash");
    assert_eq!(
        lab.then("w", "put README.md theirs; git stash -q")
            .msd("r", "doctor")
            .finding("shared-stash")["worktree"],
        "a"
    );
}

#[test]
fn new_edits_in_the_primary_beside_an_empty_worktree_may_be_a_leak() {
    let lab = Lab::new().then(
        "r",
        "put earlier; git msd dispatch a --path inner/a; git msd dispatch b --path inner/b",
    );
    lab.msd("r", "doctor").lacks("possible-leak");
    assert_says(
        &lab.then("r", "put src/leaked").msd("r", "doctor").finding("possible-leak")["message"],
        "edits: src/leaked",
    );
}

#[test]
fn doctor_says_where_worktrees_forked_and_what_a_new_one_would_lack() {
    let lab = Lab::new().then(".", "mv r origin; git clone -q origin r; cd r; ci later; git worktree add -q ../w -b agent-a origin/main");
    let findings = lab.msd("r", "doctor").ok().findings();
    assert_says(&findings[0]["message"], "where origin/main is");
    assert_says(&findings[1]["message"], "would lack 1 commit");
}

/// Each edit comes within the second of the checkout, in which git's own times cannot tell it.
#[test]
fn an_edit_is_seen_whatever_the_times_in_the_index_say() {
    let edits = [
        ("", false),
        ("touch README.md; put target/ignored; mkdir -p empty/folder", false),
        ("put README.md readme.MD", true),
        ("cp -p README.md ../old; put README.md readme.MD; touch -r ../old README.md", true),
        ("chmod +x README.md", true),
        ("rm -r src", true),
        ("mv src ../moved; ln -s ../moved src", true),
        ("rm README.md; mkdir README.md", true),
        ("put src/deep/new", true),
        ("put '*'; put ':(top)odd'", true),
        ("git rm -q --cached README.md; put .git-ignored", true),
        ("put new; git add -N new", true),
        ("for n in $(seq 120); do put new$n; done", true),
    ];
    for (edit, is_dirty) in edits {
        let lab = Lab::dispatched("").then("w", edit);
        assert_eq!(lab.row("a")["dirty"], is_dirty, "{edit}");
    }
}

#[test]
fn a_report_sees_a_file_that_new_attributes_would_change() {
    let lab = Lab::new().then("r", r"printf 'x\r\n' > crlf; git add .; git commit -qm crlf");
    lab.sh("r", "git msd dispatch a --path ../w; cd ../w; ci work");
    // An index that is no newer than the files has git look into each of them.
    lab.sh("r", "put .git/info/attributes '* text'; touch -r ../w/crlf .git/worktrees/w/index");
    lab.msd("w", "report done").refused(1, "dirty");
}
