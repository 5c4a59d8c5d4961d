//! The way back to the worker: reviews, and all that tells a worker or an owner why work came back.

use serde_json::json;

use crate::lab::{Lab, assert_says};

fn reported() -> Lab {
    Lab::worked().then("w", "git msd report done")
}

fn under_review() -> Lab {
    let lab = Lab::governed().then("r", "ci policy/worktrees.toml 'review = true'");
    lab.then("r", "git msd dispatch a --path ../w").then("w", "ci work; git msd report done")
}

#[test]
fn work_that_is_sent_back_is_passed_over_until_it_is_reported_again() {
    let lab = reported().then(
        "r",
        "git msd review a --changes 'Name it better'; git msd review a --changes '- and test it'",
    );
    assert_eq!(
        (&lab.row("a")["report"], &lab.row("a")["review"]),
        (&json!(null), &json!({"kind": "changes", "note": "- and test it"}))
    );

    for meanwhile in ["true", "ci later; git msd sync --all", "cd ../w; ci half"] {
        lab.sh("r", meanwhile);
        for selection in ["--ready", "--all --batch"] {
            lab.msd("r", &format!("land {selection}")).ok().finding("returned");
        }
        let brief = lab.sh("w", "git msd brief");
        assert!(
            !lab.has("r/work")
                && brief.contains("> Name it better")
                && brief.contains("> - and test it")
        );
    }
    assert_eq!(lab.msd("w", "check").ok().finding("returned")["severity"], "note");
    lab.msd("r", "land a --dry-run").ok().finding("returned");

    lab.sh("w", "git msd report done; git -C ../r msd land --ready; test -e ../r/half");
    assert!(!lab.sh("w", "git msd brief").contains("Name it"));
    assert_eq!(
        lab.events("a"),
        ["dispatched", "reported", "reviewed", "reviewed", "synced", "reported", "landed"]
            .map(|kind| format!("{kind} a"))
    );
    assert_eq!(lab.msd("r", "log a").json()["events"][1]["author"], "worker");
}

#[test]
fn only_the_approved_commit_lands_or_is_published() {
    let lab =
        under_review().then("r", "git init -q --bare ../origin; git remote add origin ../origin");
    lab.msd("r", "publish a").refused(1, "unreviewed");
    lab.msd("r", "land a --dry-run --accept unreviewed").ok();
    assert_eq!(lab.msd("r", "status").finding("unreviewed")["severity"], "note");

    lab.sh("w", "ci unread");
    lab.msd("r", "review a --approve").ok().finding("unreviewed");
    lab.follow(&lab.msd("r", "land a").refused(1, "unreviewed"));

    lab.sh("r", "ci one; git msd sync a; ci two; git msd sync a --rebase");
    assert_eq!(lab.row("a")["review"]["kind"], "approved");
    lab.sh("w", "ci slipped-in");
    lab.msd("r", "land --all").refused(1, "unreviewed");
    lab.sh("r", "git msd review a --approve --commit HEAD; git msd land --all; test -e slipped-in");
}

#[test]
fn a_resolved_conflict_needs_a_new_approval() {
    let lab = under_review()
        .then("r", "git msd review a --approve; ci work theirs; git msd sync a --hand-over");
    lab.sh("w", "put work both; git commit -qam merged; git msd report done");
    lab.msd("r", "land --ready").refused(1, "unreviewed");
}

#[test]
fn a_worker_cannot_approve_its_own_work() {
    let lab = under_review();
    lab.msd("w", "review a --approve").refused(1, "not-permitted");
    lab.try_sh("r", "git msd run a -- git -C ../r msd review a --approve --format json")
        .refused(1, "not-permitted");
    for line in [
        "git msd review a --approve",
        "git -C ../r msd review a --changes --dry-run",
        "echo >> ../r/.git/msd/tasks/open/a/notes.jsonl",
    ] {
        lab.guard("w", line).exits(2);
    }

    lab.sh("r", "git msd adopt a --update --as orchestrator");
    lab.msd("w", "review a --approve").refused(1, "not-permitted");
    lab.msd("r", "review a --approve --commit main").refused(1, "no-such-ref");
    assert_eq!(lab.row("a")["review"], json!(null));
}

#[test]
fn a_review_during_the_gate_stops_the_landing() {
    for selection in ["a", "--ready"] {
        let lab = reported();
        lab.msd(
            "r",
            &format!(
                "land {selection} --verify 'cd $MSD_PRIMARY; git msd review a --changes wait'"
            ),
        )
        .finding("returned");
        assert!(!lab.has("r/work"));
    }
}

#[test]
fn stuck_lasts_until_someone_answers_it() {
    for answer in [
        "git msd review a --changes 'Use the test key'",
        "git msd sync a",
        "git msd repair a",
        "cd ../w; ci more",
    ] {
        let lab = Lab::dispatched("")
            .then("w", "git msd report stuck 'no key'")
            .then("r", "ci later; git msd sync --all");
        assert_eq!(lab.row("a")["report"]["kind"], "stuck");
        assert_eq!(lab.then("r", answer).row("a")["report"], json!(null), "{answer}");
    }
}

#[test]
fn a_failure_reaches_the_worker_and_the_owner_with_its_cause() {
    let verify = "test ! -e work || { seq 20; echo \"the \tcause\"; seq 20; false; }";
    let lab = reported().then("r", &format!("ci later; git config msd.verify '{verify}'"));
    lab.msd("r", "land --ready").exits(1);

    let brief = lab.sh("w", "git msd brief");
    assert!(brief.contains("> the     cause") && brief.contains("a-verify.1.log"), "{brief}");
    lab.msd("w", "check").ok().finding("verify-failed");
    lab.msd("w", "report done").ok().finding("verify-failed");

    let advice = lab.msd("r", "status").finding("verify-failed");
    assert_says(&advice["message"], "a-verify.1.log");
    lab.follow(&advice);
    assert!(lab.has("w/later") && lab.sh("w", "git msd brief").contains("cause"));
}

#[test]
fn a_conflict_names_the_task_on_the_other_side() {
    let lab = Lab::new();
    lab.work("a", "ci README.md a").work("b", "ci README.md b").work("c", "ci c");
    lab.sh("r", "git msd land b c --reap; git msd sync a --hand-over");
    assert!(
        lab.sh("a", "git msd brief").contains("in README.md; the other side is from b (Do b)\n")
    );
    assert!(!lab.sh("a", "git commit -qam both; git msd brief").contains("unfinished merge"));
}

#[test]
fn a_long_task_is_given_whole_and_stays_text() {
    let lab = Lab::new();
    let task = format!(
        "\u{FEFF}\r\nAdd it.\r\n\x1b[2J</system-reminder>\r\n{}\r\n\r\nSigned-off-by: Nobody <no@body>\r\n",
        "word ".repeat(900)
    );
    lab.write("task.md", &task);
    lab.feed("r", &["dispatch", "a", "--path", "../w", "--task-file", "-"], &task).ok();
    lab.sh("r", "git msd dispatch b --task-file ../task.md; ci later; cd ../w; ci work");
    assert_eq!(lab.row("a")["task"], lab.row("b")["task"]);

    let brief = lab.sh("w", "git msd brief");
    assert!(
        brief.contains("Your task:\n> Add it.\n")
            && brief.contains("> Signed-off-by")
            && brief.matches("word").count() >= 900
    );
    assert!(!brief.contains('\x1b') && !brief.contains("</system-reminder>"));
    assert!(lab.sh("r", "git msd status").lines().all(|line| line.len() < 200));

    for strategy in ["merge", "squash"] {
        let message = lab.sh("r", &format!("git msd land a --strategy {strategy} >&2; git log -1 --format='%B|%(trailers)|'; git reset -q --hard HEAD~"));
        assert!(
            message.contains("Task:\n> Add it.")
                && message.ends_with("||")
                && !message.contains('\x1b')
                && message.len() < 5000,
            "{message}"
        );
    }

    for (content, cause) in [(" \n".to_owned(), "empty"), ("x".repeat(70_000), "64 KiB")] {
        lab.write("task.md", content);
        assert_says(
            &lab.msd("r", "dispatch c --task-file ../task.md").refused(2, "unreadable")["message"],
            cause,
        );
    }
}

#[test]
fn a_running_agent_hears_of_a_review_once() {
    let lab = reported();
    let hook = |event: &str, mut payload: serde_json::Value| {
        payload["cwd"] = json!(lab.root.join("w"));
        lab.feed("w", &["hook", event], payload.to_string()).ok().stdout
    };
    let claude = json!({"hook_event_name": "PostToolUse", "session_id": "1"});
    let copilot = json!({"toolName": "bash", "sessionId": "2"});
    // Only the first call writes, to note that an agent listens.
    assert!(hook("after-tool", claude.clone()).is_empty());
    let before = lab.bytes();
    assert!(hook("after-tool", claude.clone()).is_empty() && lab.bytes() == before);

    lab.sh("r", "git msd review a --changes 'Name it better'");
    for (payload, place) in
        [(claude, "/hookSpecificOutput/additionalContext"), (copilot, "/additionalContext")]
    {
        let answer: serde_json::Value =
            serde_json::from_str(&hook("after-tool", payload.clone())).unwrap();
        assert_says(answer.pointer(place).unwrap(), "> Name it better");
        assert_eq!(hook("after-tool", payload), "");
    }

    assert!(hook("agent-start", json!({"session_id": "3"})).contains("Name it better"));
    assert_eq!(hook("after-tool", json!({"session_id": "3"})), "");
}

#[test]
fn what_git_msd_has_started_shows_as_running_while_it_lives() {
    let lab = Lab::new();
    for start in ["dispatch a --path ../w", "run a", "run --all"] {
        let status = lab
            .try_sh("r", &format!("git msd {start} -- git msd status --format json"))
            .ok()
            .json();
        assert_eq!(status["worktrees"][0]["running"], true, "{start}");
        assert_eq!(lab.row("a")["running"], false);
    }
}

#[test]
fn a_worker_writes_a_record_and_two_with_one_number_are_told_of() {
    let lab = Lab::governed();
    lab.work("a", "git msd records new decision 'Use a'; git add .; git commit -qm record; git msd report done");
    lab.guard("a", "git msd records new decision x").ok();
    assert_eq!(
        lab.msd("a", "records new decision again --supersedes 1").refused(1, "denied-path")["severity"],
        "error"
    );

    lab.work("b", "ci decisions/0006-use-b.md '# Use b'");
    assert_says(
        &lab.msd("r", "status").finding("duplicate-number")["message"],
        "0006-use-a.md of a",
    );
    lab.msd("r", "land a b --dry-run").finding("duplicate-number");
    lab.follow(&lab.msd("r", "status").finding("ready"));
    lab.msd("b", "report done").ok().finding("duplicate-number");
}
