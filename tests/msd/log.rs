//! `log`.

use serde_json::Value;

use crate::lab::{Lab, assert_says};

fn cursor(answer: &Value) -> &str {
    answer["cursor"].as_str().unwrap()
}

#[test]
fn it_tells_the_story_of_a_worktree_that_is_gone() {
    let lab = Lab::dispatched("--task 'Add the client'")
        .then("w", "ci bad; put draft; git msd shelve; git msd report stuck 'needs a key'")
        .then("r", "git msd dispatch b; ci later; git msd sync a; ! git msd land a --verify 'test ! -e bad'")
        .then("w", "git commit -q --amend -m again; git mv bad good; git commit -qm mend")
        .then("r", "git msd land a --accept role-exceeded --verify true --reap");

    let kinds = [
        "dispatched",
        "shelved",
        "reported",
        "synced",
        "failed",
        "passed",
        "accepted",
        "landed",
        "reaped",
    ];
    assert_eq!(lab.events("a"), kinds.map(|kind| format!("{kind} a")));

    let events = lab.msd("r", "log a").json()["events"].clone();
    assert!(events.as_array().unwrap().iter().all(|event| event["task"] == "Add the client"));
    assert_eq!(events[2]["detail"], "stuck: needs a key");
    assert_says(&events[4]["detail"], ".log");
    assert_eq!(events[7]["commit"], lab.rev("r", "main"));
}

#[test]
fn a_cursor_misses_nothing_and_repeats_nothing() {
    let lab = Lab::new();
    let mut after = cursor(&lab.msd("r", "log").json()).to_owned();
    let mut given = Vec::new();

    for script in [
        "git msd dispatch a --path ../w; git msd dispatch b --path ../b",
        "cd ../w; ci work; git msd report done",
        "true",
        "git -C ../b msd report stuck one; git -C ../w msd report done again",
        "git msd land a",
        "git -C ../b msd report stuck two; git msd reap --abandon b",
        "git msd restore b",
        "git -C ../b msd report stuck three",
        "git msd reap --abandon a b",
    ] {
        lab.sh("r", script);
        given.extend(lab.events(&format!("--after {after}")));
        after = cursor(&lab.msd("r", &format!("log --after {after}")).json()).to_owned();
    }
    assert_eq!(given.len(), 12);
    assert_eq!(given, lab.events(""));
    lab.msd("r", "log --after nonsense").refused(2, "usage");
}

#[test]
fn it_waits_for_the_next_event() {
    let lab = Lab::worked();
    let after = cursor(&lab.msd("r", "log").json()).to_owned();
    assert_eq!(lab.events(&format!("--after {after} --wait 0")), [""; 0]);

    let script = format!(
        "(sleep 0.5; git -C ../w msd report done >/dev/null) & git msd log --after {after} --wait 60; wait"
    );
    assert!(lab.sh("r", &script).contains("reported"));
}

#[test]
fn a_report_changes_only_its_record_and_the_log_and_reading_writes_nothing() {
    let lab = Lab::worked();
    let outside = || {
        let mut files = lab.bytes();
        files.retain(|path, _| {
            let written = ["r/.git/worktrees/w", "r/.git/msd/tasks/open/a", "r/.git/msd/events"];
            !written.iter().any(|folder| path.starts_with(lab.root.join(folder)))
        });
        files
    };
    let before = outside();
    lab.sh("w", "git msd report done");
    assert!(outside() == before);

    let before = lab.bytes();
    assert_eq!(lab.events("--since 1h"), ["dispatched a", "reported a"]);
    assert_eq!(lab.events("--since 0"), [""; 0]);
    assert!(lab.bytes() == before);
}

#[test]
fn a_torn_entry_hides_no_other_and_a_newer_one_is_refused() {
    let tear = "printf '{\"version\":1,\"id\":\"ab' | tee -a .git/msd/events/*.jsonl .git/msd/tasks/open/a/notes.jsonl";
    let lab = Lab::worked()
        .then("r", &format!("{tear}; git -C ../w msd report done; git msd land --ready"));
    assert_eq!(lab.events(""), ["dispatched a", "reported a", "landed a"]);

    lab.sh("r", "echo '{\"version\":3}' | tee -a .git/msd/events/*.jsonl");
    lab.msd("r", "log").refused(2, "newer-format");
}

#[test]
fn the_oldest_events_go_and_a_reader_that_misses_some_is_told() {
    let lab = Lab::worked();
    let after = cursor(&lab.msd("r", "log").json()).to_owned();
    let fill = "cd .git/msd/events; for n in $(seq -f %08g 2 256); do : > $n.jsonl; done; yes '' | head -c 140000 > 00000256.jsonl";
    lab.sh("r", &format!("({fill}); git msd land a"));

    assert_eq!(lab.sh("r", "ls .git/msd/events | grep -c jsonl"), "256");
    assert_eq!(lab.events(""), ["landed a"]);
    lab.msd("r", &format!("log --after {after}")).ok().finding("not-found");
}

#[test]
fn text_stays_text() {
    let lab = Lab::new();
    let text = "<img src=x> @all\n::error::x \u{1b}[31m";
    lab.feed("r", &["dispatch", "a", "--path", "../w", "--task", text], "").ok();
    lab.feed("w", &["report", "stuck", text], "").ok();

    for format in ["human", "markdown", "github"] {
        let said = lab.sh("r", &format!("git msd log --format {format}"));
        assert!(
            said.contains("img") && !said.contains('\u{1b}') && !said.contains("\n::error::x"),
            "{said}"
        );
        assert!(format != "markdown" || !said.contains("<img"));
    }
}

#[test]
fn a_landing_by_hand_is_logged_by_the_next_command_that_acts_on_it() {
    for next in ["git msd reap a", "git -C ../w commit -q --allow-empty -m more; git msd land a"] {
        let lab = Lab::worked().then("r", "git merge -q --no-ff agent-a").then("r", next);
        let log = lab.msd("r", "log a").json();
        assert_says(&log["events"][1]["detail"], "outside git msd");
    }
}

#[test]
fn a_glance_at_a_long_log_shows_its_end_and_says_so() {
    let lab = Lab::new().then(
        "r",
        "git msd dispatch early; cd .git/msd/events; touch 00000002.jsonl 00000003.jsonl",
    );
    let glance = lab.sh("r", "git msd dispatch late >/dev/null 2>&1; git msd log 2>&1");
    assert!(
        glance.contains("late") && glance.contains("--since") && !glance.contains("early"),
        "{glance}"
    );
    assert!(lab.sh("r", "git msd log --since 9999d").contains("early"));
    assert_eq!(lab.msd("r", "log").json()["events"][0]["name"], "early");
}

#[test]
fn a_name_with_a_slash_is_found_once_it_is_reaped() {
    let lab = Lab::new().then("r", "git msd dispatch feat/q --path ../w").then("w", "ci work");
    lab.msd("r", "land feat/q --reap").ok();
    assert!(lab.sh("r", "git msd log feat/q").contains("landed"));
    assert!(lab.sh("r", "git msd diff feat/q").contains("+work"));
}

#[test]
fn a_cursor_beyond_the_end_is_refused() {
    Lab::worked().msd("r", "log --after c1.9999999").refused(2, "usage");
}
