//! A backlog as people export it, and the rarer forms of records.

use serde_json::{Value, json};

use crate::lab::Lab;

fn lab() -> Lab {
    Lab::new().then("r", "ci .out-of-scope/themes.md '# Dark mode' '' 'There is none.' '' '## Prior requests' '' '- #42: \"Add dark mode support\"'")
}

#[test]
fn each_row_of_an_export_is_a_proposal() {
    let lab = lab();
    let issues =
        r#"[{"number":7,"title":"Fix the footer"},{"number":8,"title":"Add dark mode support"}]"#;
    for (text, id) in [
        (
            "\u{FEFF}Summary,Issue key,Issue id,Labels,Labels,Description\r\nFix the footer,S-7,1,a,b,\r\n\r\nEasier,S-8,2,,,\"A \"\"night\"\",\r\nas in #42\"\r\n",
            "S-8",
        ),
        (
            "\"ID\",\"Team\",\"Title\",\"Description\"\n\"E-7\",\"E\",\"Fix the footer\",\"\"\n\"E-8\",\"E\",\"Add dark mode support\",\"\"",
            "E-8",
        ),
        ("ID, Title, Description\n7, Fix the footer, x\n8, Add dark mode support, y\n", "8"),
        (
            r#"{"title":"Backlog","items":[{"Key":"S-7","Summary":"Fix the footer"},{"Key":"S-8","Summary":"Add dark mode support","Description":"x"}]}"#,
            "S-8",
        ),
        ("sep=;\nTITLE;Description;Issue ID\nFix, now;;7\nAdd dark mode support;;8\n;;\n", "8"),
        ("7\tOPEN\t\"Footer\tbug\t2026-01-01\n8\tOPEN\tAdd dark mode support\t\t2026-01-01\n", "8"),
        (
            "7\tFix the footer\tfix\tOPEN\t2026-01-01\n8\tAdd dark mode support\tdark\tDRAFT\t2026-01-01\n",
            "8",
        ),
        (
            "Showing 2 open issues in a/b (Page 1)\n\nID\tTitle\tLabels\n#7\tFix the footer\t\n#8\tAdd dark mode support\t\n",
            "8",
        ),
        (
            r#"{"items":[{"id":"P1","title":"Draft","content":{"body":""}},{"id":"P2","title":"Easier","content":{"number":8,"body":"As in #42"}}]}"#,
            "8",
        ),
        (&format!("```json\n{issues}\n```\n"), "8"),
    ] {
        let judged = lab.feed("r", &["triage", "--format=json", "-"], text).ok().json();
        let verdicts: Vec<_> = judged["proposals"]
            .as_array()
            .unwrap()
            .iter()
            .map(|proposal| &proposal["verdict"])
            .collect();
        assert_eq!(
            (json!(verdicts), &judged["proposals"][1]["id"]),
            (json!(["no-rule", "likely-conflict"]), &json!(id)),
            "{text}"
        );
    }
}

#[test]
fn what_looks_like_a_list_and_cannot_be_read_is_refused_at_its_line() {
    let lab = lab();
    for (name, text, line) in [
        ("a.csv", "Title,Body\nOne,fine\nTwo,\"never closed\nThree,lost\n", 3),
        ("a.txt", "Title,Body\nOne,\"two\nlines\"\nTwo,too,many\n", 4),
        ("a.txt", "Nr,Titel,Text\n1,Eins,a\n2,Zwei,b\n", 1),
        ("a.csv", "Just a sentence.\n", 1),
        ("a.csv", "Title,Description\n", 1),
        ("a.csv", "Title,Description\nOne,x\n\n\n\nTwo,y,z\n", 6),
        ("a.tsv", "Title\tURL\n\"Quoted start\tu\nThird\tu\n27\" screen\tu\n", 2),
        ("a.txt", "// exported today\n[{\"number\":8,\n\"title\":\"Add dark mode support\"}]\n", 2),
        ("a.txt", "| Id | Title |\n|---|---|\n| 1 | One |\n| 2 | Two |\n", 1),
        ("a.xml", "<?xml version=\"1.0\"?>\n<rss/>", 1),
    ] {
        lab.write(name, text);
        assert_eq!(
            lab.msd("r", &format!("triage ../{name}")).refused(2, "bad-proposal")["line"],
            line,
            "{text}"
        );
    }

    for prose in [
        "Title, body, and more\nare wrong, slow, and ugly\nhere, there, everywhere",
        "The import fails on this\n\n```json\n[{\"id\":1,\"title\":\"x\"}]\n```",
        "<?xml version=\"1.0\"?> is dropped by the exporter",
        "Name the export\n\n```json\n{\"title\": \"x\"}\n```",
    ] {
        assert_eq!(
            lab.feed("r", &["triage", "--format=json", "-"], prose).ok().json()["proposals"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
    }
}

#[test]
fn rarer_forms_of_records_are_read() {
    let read = |name: &str, text: &str, field: &str| {
        let lab = Lab::empty();
        lab.write(&format!("docs/{name}"), text);
        let listed = lab.msd(".", "records --dir docs").ok().json();
        Value::from_iter(
            listed["records"].as_array().unwrap().iter().map(|record| record[field].clone()),
        )
    };
    let log = "# Log\n\n- 2026-03-09 - Use cents. Floats drift.\n  - Agreed by all.\n- **2026-03-02**: Drop the desktop build.";
    let rows = "# Log\n\n| Date | Decision | Why |\n|---|---|---|\n| 2026-03-09 | Use cents | Drift |\n| 2026-03-02 | Drop it | Cost |";
    for (name, text, field, expected) in [
        (
            "1-a.md",
            "---\ncreated: 2026-03-09\ndate: YYYY-MM-DD\n---\n# A",
            "date",
            json!(["2026-03-09"]),
        ),
        ("1-a.md", "# A\n\nCreated: 2020-01-01\nDate: 2026-03-09", "date", json!(["2026-03-09"])),
        ("DECISIONS.md", log, "title", json!(["Use cents", "Drop the desktop build"])),
        ("DECISIONS.md", rows, "date", json!(["2026-03-09", "2026-03-02"])),
        (
            "1-a.md",
            "# A\n\n| Date | Status |\n|---|---|\n| 2022-01-01 | Deprecated |\n| 2020-01-01 | Accepted |",
            "status",
            json!(["deprecated"]),
        ),
        (
            "1-a.md",
            "# A\n\n| Date | Status |\n|---|---|\n| 2020-01-01 | Accepted |\n| 2022-01-01 | Deprecated |",
            "status",
            json!(["deprecated"]),
        ),
        (
            "1-a.md",
            "---\nstatus: superseded\n---\n# A\n\n> [!NOTE]\n> This was replaced by [2](2-b.md); see [3](3-c.md).",
            "superseded_by",
            json!(["2-b"]),
        ),
        ("1-a.md", "# A\n\n## Revisited in 2026\n\n- It stays out.", "reopen", json!([[]])),
        (
            "1-a.md",
            "# A\n\n## When it may be revisited\n\n- It is fast.",
            "reopen",
            json!([["It is fast."]]),
        ),
        (
            "1-a.md",
            "# A\n\n## Why\n\nWe would reconsider this once it is fast.",
            "reopen",
            json!([["We would reconsider this once it is fast."]]),
        ),
        ("DR_Template.md", "# Copy this", "id", json!([])),
        ("DR_0004_template_engine.md", "# Use one", "title", json!(["Use one"])),
    ] {
        assert_eq!(read(name, text, field), expected, "{text}");
    }
}

#[test]
fn a_judge_gets_the_reasons_whole_and_with_their_structure() {
    let long = "It is slow. ".repeat(400);
    let lab = lab();
    lab.write("r/.out-of-scope/sync.md", format!("# Sync\n\n## Why\n\n{long}That is all.\n\n### Cost\n\n- Servers\n  - Backups\n\n## A third point\n\nNobody asked."));
    let prompt = lab.feed("r", &["triage", "--print-prompt", "-"], "Sync").ok().stdout;
    assert!(prompt.contains("That is all.\n  ## Cost\n  - Servers\n    - Backups\n  ## A third point\n  Nobody asked.\n"), "{prompt}");
}

#[test]
fn a_table_of_decisions_has_its_statuses_wherever_their_column_is() {
    let lab = Lab::new().then(
        "r",
        "ci DECISIONS.md '| Date | Status | Decision |' '|---|---|---|' '| 2026-01-02 | Accepted | Use JSON |' '| 2026-01-03 | Rejected | Use SOAP |'",
    );
    let last = &lab.msd("r", "records").ok().json()["records"][1];
    assert_eq!((&last["title"], &last["status"]), (&json!("Use SOAP"), &json!("rejected")));
}
