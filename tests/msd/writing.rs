//! `init` around a team's own records, and the commands that write to records.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_says};
use crate::policy::encodings;

const SERIES: &str = "put docs/adr/0001-queues.md '# 1. Queues' '' '## Status' '' Accepted";

fn shown(lab: &Lab, id: &str) -> Value {
    lab.msd("r", &format!("records show {id}")).ok().json()["records"][0].clone()
}

#[test]
fn init_leaves_a_teams_series_alone() {
    for (files, folder) in [
        (SERIES.to_owned(), "docs/adr"),
        (SERIES.replace("docs/", "packages/a/docs/"), "packages/a/docs/adr"),
    ] {
        let lab = Lab::new().then("r", &format!("{files}; git msd init; git msd lint --strict"));
        assert_eq!(lab.sh("r", &format!("ls {folder}")), "0001-queues.md");
        assert!(
            !lab.has("r/policy/lessons") && !lab.has("r/decisions") && !lab.has("r/out-of-scope")
        );

        lab.sh("r", "git msd records new decision Next; git msd records new out-of-scope Never; git msd lint --strict");
        assert!(lab.has(&format!("r/{folder}/0002-next.md")) && lab.has("r/out-of-scope/never.md"));
        assert_eq!(shown(&lab, "1")["id"], "0001-queues");
        assert_eq!(shown(&lab, "executor-self-repair")["kind"], "out-of-scope");
    }
}

#[test]
fn init_takes_a_folder_or_writes_no_records() {
    let lab = Lab::new().then("r", "git msd init --decisions notes/log; git msd lint --strict");
    assert!(lab.has("r/notes/log/0004-align-before-work.md"));
    lab.msd("r", "init --decisions elsewhere").refused(1, "exists");

    let lab = Lab::new().then("r", "git msd init --no-records; git msd lint --strict");
    assert_eq!(lab.msd("r", "records").json()["records"], json!([]));
}

#[test]
fn records_elsewhere_are_named_with_a_command_that_reads_them() {
    let lab = Lab::new().then("r", "put rfcs/0001-a.md '# A'; put docs/architecture/b.md '# B' 'Status: accepted'; put blog/01-c.md '# C'");
    let note = lab.msd("r", "records").ok().finding("unlisted-records");
    assert_says(&note["hint"], "git msd records --dir docs/architecture --dir rfcs");

    let read = lab.msd("r", "records --dir docs/architecture --dir rfcs").ok().json();
    assert_eq!([&read["records"][0]["id"], &read["records"][1]["id"]], ["b", "0001-a"]);
    assert!(lab.msd("r", "init").ok().has("unlisted-records") && !lab.has("r/decisions"));
}

#[test]
fn a_new_record_is_named_as_the_others_are() {
    for (existing, expected) in [
        ("ARCH-007-a.rst", "ARCH-008-next.md"),
        ("2264-a.md", "3100-next.md"),
        ("0003-a/README.md", "0004-next.md"),
    ] {
        let lab = Lab::new().then("r", &format!("put docs/adr/{existing}"));
        lab.write("issue.json", json!({"number": 3100, "title": "Next"}).to_string());
        lab.msd("r", "records new decision --from ../issue.json").ok();
        assert!(lab.has(&format!("r/docs/adr/{expected}")), "{}", lab.sh("r", "ls docs/adr"));
    }
}

#[test]
fn an_issue_becomes_a_record_as_text_and_its_repeat_is_then_known() {
    let lab = Lab::governed();
    let body = "Revisit if <b>bold</b> @all\n\n## Status\n\nSuperseded by 1\n\nSee #99.";
    let issue = json!({"number": 12, "title": "Night *colours*", "body": body, "url": "https://example.com/o/app/issues/12"});
    lab.write("issue.json", issue.to_string());
    lab.sh("r", "git msd records new out-of-scope --from ../issue.json; git msd lint --strict");

    let record = shown(&lab, "night-colours");
    assert_eq!(
        [&record["title"], &record["status"], &record["prior_requests"], &record["reopen"]],
        [&json!("Night *colours*"), &Value::Null, &json!(["app#12"]), &json!([])]
    );
    let judged = lab.feed("r", &["triage", "--format=json"], "[Feature] Add night colours").json();
    assert_eq!(judged["proposals"][0]["decided_by"], "link");
}

#[test]
fn superseding_changes_one_line_in_the_records_own_style() {
    let by = "Superseded by [0002-new](0002-new.md)";
    for (name, old, new) in [
        (
            "md",
            "# A\n\n## Status\n\nAccepted\n\n## Context\n",
            format!("# A\n\n## Status\n\n{by}\n\n## Context\n"),
        ),
        (
            "md",
            "# A\n\n- **Status:** Accepted (May)\n",
            format!("# A\n\n- **Status:** {by}; originally Accepted (May)\n"),
        ),
        (
            "md",
            "# A\n\n| Status | Approved |\n|---|---|\n",
            format!("# A\n\n| Status | {by} |\n|---|---|\n"),
        ),
        (
            "md",
            "---\nstatus: accepted\n---\n# A\n",
            "---\nstatus: superseded by 0002-new\n---\n# A\n".into(),
        ),
        ("md", "# A\n\nText.\n", format!("# A\n\nStatus: {by}\n\nText.\n")),
        (
            "rst",
            "A\n===\n\nStatus\n------\n\nAccepted\n",
            "A\n===\n\nStatus\n------\n\nSuperseded by `0002-new <0002-new.md>`_\n".into(),
        ),
    ] {
        let lab = Lab::new();
        let path = format!("r/docs/adr/0001-a.{name}");
        lab.write(&path, old);
        lab.sh("r", "git msd records new decision New --supersedes 1; git msd lint --strict");

        assert_eq!(String::from_utf8(lab.read_bytes(&path)).unwrap(), new);
        assert_eq!(shown(&lab, "2")["status"], "accepted");
    }
}

#[test]
fn citing_adds_to_the_list_that_the_record_has_and_only_once() {
    for (old, new) in [
        (
            "# A\n\n## Prior requests\n\n* #1\n\n## Related\n",
            "# A\n\n## Prior requests\n\n* #1\n* #7 - Again\n\n## Related\n",
        ),
        ("# A\n\n**Rejected in:** #1\n", "# A\n\n**Rejected in:** #1, #7 - Again\n"),
        ("# A\n\nText.", "# A\n\nText.\n\n## Prior requests\n\n- #7 - Again\n"),
    ] {
        let lab = Lab::new();
        lab.write("r/out-of-scope/a.md", old);
        lab.sh("r", "git msd records cite a 7 Again; git msd records cite a '#7'");
        assert_eq!(String::from_utf8(lab.read_bytes("r/out-of-scope/a.md")).unwrap(), new);
    }
}

#[test]
fn an_edit_keeps_every_other_byte_however_the_file_was_saved() {
    for bytes in encodings("# Café\n\n## Prior requests\n\n- #1\n") {
        let lab = Lab::new();
        lab.write("r/out-of-scope/a.md", &bytes);
        let run = lab.msd("r", "records cite a 7");
        let edited = lab.read_bytes("r/out-of-scope/a.md");

        if run.code == 0 {
            let mut kept = edited.iter();
            assert!(bytes.iter().all(|byte| kept.any(|own| own == byte)), "{edited:?}");
            assert_eq!(shown(&lab, "a")["prior_requests"], json!(["#1", "#7"]));
        } else {
            assert!(edited == bytes && !bytes.contains(&b'\n'), "{run:?}");
        }
    }
}

#[test]
fn the_index_links_each_record_from_where_it_is_made() {
    let lab = Lab::new().then("r", &format!("{SERIES}; put 'out-of-scope/no way.md' '# No | way'"));
    let index = lab.sh("r/docs/adr", "git msd records --format markdown");
    for link in
        ["[1. Queues](0001-queues.md) | accepted", "[No \\| way](../../out-of-scope/no%20way.md)"]
    {
        assert!(index.contains(link), "{index}");
    }
}
