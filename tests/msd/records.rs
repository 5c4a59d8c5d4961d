//! Reading records as people write them.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_says};
use crate::policy::encodings;

fn read(path: &str, text: impl AsRef<[u8]>) -> Value {
    let lab = Lab::empty();
    lab.write(path, text);
    lab.msd(".", "records").ok().json()["records"][0].clone()
}

#[test]
fn a_status_is_found_wherever_it_stands() {
    let cases = [
        (
            "# T\n\nDate: 2020-01-02\n\n## Context\n\n| Library | Status |\n|---|---|\n| x | deprecated |\n\n## Status\n\nAccepted",
            json!("accepted"),
        ),
        ("# T\n\nDate: 2020-01-02\nStatus: Proposed → Accepted", json!("accepted")),
        ("# T\n\nDate: 2020-01-02\nStatus: {proposed | rejected}", Value::Null),
        ("# T\n\nDate: 2020-01-02\n\n## Status\n\nAccepted\n", json!("accepted")),
        ("# T\n\n* Status: Draft\n* Date: 2020-01-02\n", json!("proposed")),
        ("---\nstatus: \"rejected\" # why\ndate: 2020-01-02\n---\n# T\n", json!("rejected")),
        (
            "# T\n\n- **STATUS:** ✅ Approved (by the team)\n- **Date**: 2020-01-02\n",
            json!("accepted"),
        ),
        (
            "# T\n\n| Field | Value |\n|---|---|\n| **Status** | Deprecated |\n| Date | 2020-01-02 |\n",
            json!("deprecated"),
        ),
        ("# T\n\n| Status | Date |\n|---|---|\n| On hold | 2020-01-02 |\n", json!("On hold")),
        (
            "# T\n\n## Status\nImplemented on 2020-01-02. The old flag is deprecated.\n",
            json!("accepted"),
        ),
        ("# T\n\nStatus: Partially superseded by 9\nDate: 2020-01-02", json!("accepted")),
        ("# T\n\nStatus: Accepted; section 2 superseded by 9\nDate: 2020-01-02", json!("accepted")),
        ("# Statusline\n\nDate: 2020-01-02\n\n```\nstatus: accepted\n```\n", Value::Null),
    ];
    for (text, status) in cases {
        let record = read("docs/adr/0001-t.md", text);
        assert_eq!(
            [&record["status"], &record["date"], &record["superseded_by"]],
            [&status, &json!("2020-01-02"), &Value::Null],
            "{text}"
        );
    }
}

#[test]
fn supersession_names_its_successor() {
    let cases = [
        ("Superseded by [Queues](0009-queues.md); originally Accepted", "0009-queues"),
        ("Implemented. Superceded by ADR-0009", "ADR-0009"),
        ("Accepted\n\nReplaced by [9. Queues](../0009-queues.md#top)", "0009-queues"),
    ];
    for (status, successor) in cases {
        let record =
            read("doc/adr/0001-t.md", format!("# T\n\n## Status\n\n{status}\n\n## Context\n"));
        assert_eq!([&record["status"], &record["superseded_by"]], ["superseded", successor]);
    }
}

const REJECTION: &str = "# Café mode\n\n**Source:** [#12](https://example.com/o/app/issues/12)\n**Date:** 2020-01-02\n\nA mode for cafés.\n\n\
    ## Why we do not own this\n\nIt is noisy.\n\n```\n# not a heading\n```\n\n**Revisit if** cafés go quiet.\n\n\
    ## What App does NOT do\n\n- Brew.\n\n## What this does NOT cover\n\nThese are fine:\n\n- Tea\n  rooms.\n  - Small ones.\n- Bars.\n\n## Prior requests\n\n- #7, app#8\n";

#[test]
fn an_out_of_scope_record_yields_its_parts_however_it_was_saved() {
    let record = read(".out-of-scope/cafe.md", REJECTION);
    let expected = json!({
        "id": "cafe", "path": ".out-of-scope/cafe.md", "kind": "out-of-scope", "title": "Café mode", "status": null, "date": "2020-01-02",
        "superseded_by": null, "reasons": ["It is noisy."], "carve_outs": ["Tea rooms. Small ones.", "Bars."],
        "reopen": ["Revisit if cafés go quiet."], "prior_requests": ["app#12", "#7", "app#8"],
    });
    assert_eq!(record, expected);
    for bytes in encodings(REJECTION) {
        assert_eq!(read(".out-of-scope/cafe.md", bytes), expected);
    }
}

#[test]
fn text_pasted_from_a_rendered_page_is_read() {
    let pasted = "Dark mode\nSource: #12 Decision: wontfix Date: 2020-01-02\nProposal summary\nA dark theme.\nWhy we do not own this\n• It is upkeep.\n\
        What this does NOT cover\n• Contrast fixes.\nRe-open criteria\n• Demand.\n• Or: a volunteer.\nRelated\n• #99\n";
    let record = read("out-of-scope/dark.TXT", pasted);
    assert_eq!([&record["title"], &record["date"]], ["Dark mode", "2020-01-02"]);
    assert_eq!(
        [&record["carve_outs"], &record["reopen"], &record["prior_requests"]],
        [&json!(["Contrast fixes."]), &json!(["Demand.", "Or: a volunteer."]), &json!(["#12"])]
    );
}

#[test]
fn the_usual_folders_are_found_and_only_records_are_listed() {
    let files = "put .adr-dir arch/log; put .log4brains.yml 'project:' '  adrFolder: ./notes/adr'; \
        for f in arch/log/1-a.md notes/adr/b.md Docs/Decisions/deep/2-template-engine.MD adr/README.md adr/index.md adr/0000-template.md adr/adr-template.md adr/x.png other/c.md; do put $f; done";
    let records = Lab::empty().then(".", files).msd(".", "records").json();
    assert_eq!(
        records["records"]
            .as_array()
            .unwrap()
            .iter()
            .map(|record| &record["id"])
            .collect::<Vec<_>>(),
        ["2-template-engine", "1-a", "b"]
    );
}

#[test]
fn an_unreadable_record_is_reported_beside_the_others() {
    let lab = Lab::empty().then(".", "put out-of-scope/good.md '# Dark mode'; printf 'a\\0\\0\\0' > out-of-scope/binary.md; ln -s /etc/passwd out-of-scope/link.md");
    let run = lab.msd(".", "records").exits(2);
    assert_eq!((run.findings().len(), &run.json()["records"][0]["id"]), (2, &json!("good")));
    let run = lab.feed(".", &["triage", "--format=json"], "dark mode at night").exits(2);
    assert_eq!(
        (run.findings().len(), &run.json()["proposals"][0]["matches"][0]["record"]),
        (2, &json!("good"))
    );
}

#[test]
fn a_new_record_takes_a_number_that_no_branch_or_worktree_has() {
    let lab = Lab::governed().then("r", "git switch -qc side; ci decisions/0011-side.md; git switch -q main; git worktree add -q ../w -b mine; put ../w/decisions/0012-draft.md");
    lab.msd("r", "records new decision 'Use <b>TOML</b> & more'").ok();
    lab.msd("r", "records new out-of-scope Plug-ins").ok();
    lab.msd("r", "records new out-of-scope Plug-ins").refused(1, "exists");
    assert_eq!(
        lab.msd("r", "records show 13").ok().json()["records"][0]["title"],
        "Use <b>TOML</b> & more"
    );
    assert!(lab.has("r/out-of-scope/plug-ins.toml"));
    lab.msd("r", "lint --strict").ok();
}

#[test]
fn a_record_in_a_form_that_is_not_read_is_not_dropped_in_silence() {
    let run = Lab::empty()
        .then(".", "put adr/1-a.org; put adr/index.org; put adr/2-b.pdf")
        .msd(".", "records")
        .ok();
    let paths: Vec<_> = run.findings().iter().map(|finding| finding["path"].clone()).collect();
    assert_eq!(paths, ["adr/1-a.org", "adr/2-b.pdf"]);
}

#[test]
fn every_shape_of_record_gives_its_id_title_and_status() {
    for (path, text, id) in [
        ("adr/queues/index.md", "# Use queues\n\n**Status**: Rejected", "queues"),
        (
            "adr/team/0007-q/README.md",
            "---\ntitle: Use queues\nstatus: rejected\n---\n# Context notes",
            "0007-q",
        ),
        (
            "adr/q.rst",
            "==========\nUse queues\n==========\n\n.. a comment\n\nStatus\n------\n\nRejected\n",
            "q",
        ),
        ("adr/q.rst", "Use queues\n##########\n\n:Status: Rejected\n", "q"),
        (
            "adr/12/index.adoc",
            "= Use queues\n\n----\nStatus: accepted\n----\n\n== Status\n\nRejected",
            "12",
        ),
        ("adr/q.adoc", "= Use queues\n\n|===\n|Status\n|Rejected\n|===", "q"),
        (
            "adr/q.md",
            "# Meta\n- Name: Use queues\n- Start Date: 2020-01-02\n- Status: Rejected\n\n# Summary",
            "q",
        ),
        ("adr/q.md", "#\u{A0}Use queues\n\n##\u{A0}Statut\n\n2024-03-25 rejeté", "q"),
        ("adr/q.md", "# Use queues\n\n**状态**：已拒绝", "q"),
        (
            "adr/q.md",
            "# Use queues\n\n## Status\n\n- [ ] Proposed\n- [x] Rejected\n- [ ] Superseded",
            "q",
        ),
        ("adr/q.md", "# Use queues\n\nStatus: Proposed | Accepted | **Rejected**", "q"),
        ("adr/q.md", "# Use queues\n\n- Status: ~~Proposed~~ / ~~Accepted~~ / Rejected", "q"),
        (
            "adr/q.md",
            "# Use queues\n\n## Status\n\n| Date | Status |\n|---|---|\n| 2020-01-01 | Proposed |\n| 2020-02-01 | Rejected |",
            "q",
        ),
        (
            "adr/q.md",
            "---\nreviews:\n  - by: a\n    status: superseded\nstatus: rejected\n---\n# Use queues",
            "q",
        ),
        (
            "DECISIONS.md",
            "# Log\n\n## Use queues\n\nStatus: rejected\n\n### Why\n\nSlow.\n\n## Use caches\n\nStatus: accepted",
            "use-queues",
        ),
    ] {
        let record = read(path, text);
        assert_eq!(
            [&record["id"], &record["title"], &record["status"]],
            [id, "Use queues", "rejected"],
            "{text}"
        );
    }
}

#[test]
fn prose_below_a_status_retires_nothing() {
    for note in [
        "The first wording is\nsuperseded for the web.",
        "Its flag is\nDeprecated flags stay.",
        "Supersedes 3.",
    ] {
        for gap in ["\n", "\n\n"] {
            assert_eq!(
                read("adr/1-a.md", format!("# A\n\n## Status\n\nAccepted.{gap}{note}"))["status"],
                "accepted",
                "{note}"
            );
        }
    }
}

#[test]
fn a_project_may_have_its_own_words_for_a_status() {
    let marker = "put policy/msd.toml '[records.statuses]' '\"On Ice\" = \"withdrawn\"'";
    let lab =
        Lab::empty().then(".", &format!("{marker}; put adr/1-a.md '# A' 'Status: on ice (2020)'"));
    assert_eq!(lab.msd(".", "records").json()["records"][0]["status"], "withdrawn");

    lab.sh(".", "swap policy/msd.toml s/withdrawn/gone/");
    lab.msd(".", "records").refused(2, "bad-policy");
}

#[test]
fn a_supersession_that_only_one_side_states_is_seen() {
    let new = "put adr/2-b.md '# B' '## Status' Accepted '' 'Supersedes [A](1-a.md)'";
    let lab = Lab::empty().then(".", &format!("{new}; put adr/1-a.md '# A' 'Status: superseded'"));
    assert_eq!(lab.msd(".", "records").json()["records"][0]["superseded_by"], "2-b");

    lab.sh(".", "put adr/1-a.md '# A' 'Status: accepted'; git msd lint --strict");
    lab.sh(".", "put adr/1-a.toml 'forbid = [{ id = \"x\", paths = [\"x\"] }]'");
    let refusal = lab.msd(".", "lint --strict").refused(1, "bad-supersession");
    assert_says(&refusal["message"], "its rules still bind");
    assert_eq!(
        read("adr/1-a.md", "---\nstatus: superseded\nsupersededBy:\n  - ADR-2\n---")["superseded_by"],
        "ADR-2"
    );
}

#[test]
fn bold_labels_stand_for_sections() {
    let text = "# Fax\n\n**Decision:** We do not export\nto fax.\n**Why:**\n\n- No modem.\n\n**Rejected in:** #58";
    let record = read("out-of-scope/fax.md", text);
    assert_eq!(
        [&record["reasons"], &record["prior_requests"]],
        [&json!(["No modem."]), &json!(["#58"])]
    );
}
