//! `records draft`, with a judge that prints the answers which a test has written.

use serde_json::{Value, json};

use crate::lab::{Lab, Run, assert_says};

const JUDGE: &str = r#"--judge 'cat ../$(sed -n "s/^id: //p").json'"#;
const SIDECAR: &str = "r/out-of-scope/themes.toml";

fn lab() -> Lab {
    Lab::new().then(
        "r",
        "put policy/msd.toml 'version = 1'; put src/ui/paint.js 'loadTheme()' ok; put out-of-scope/plugins.md '# Plug-ins' '' 'There are none.'
         put out-of-scope/themes.md '# Themes' '' 'There are none.' '' '## Why' '' 'The palette is fixed.'; git add .; git commit -qm records",
    )
}

fn draft(lab: &Lab, answer: &Value, args: &str) -> Run {
    lab.write("themes.json", format!("Here it is:\n```json\n{answer}\n```"));
    lab.msd("r", &format!("records draft {args} {JUDGE}"))
}

fn rule(id: &str, adds: &str) -> Value {
    json!({"id": id, "paths": ["src"], "adds": adds, "severity": "error", "unless": null})
}

fn example(line: &str, verdict: &str) -> Value {
    json!({"path": "src/a.js", "line": line, "verdict": verdict})
}

fn answer() -> Value {
    json!({
        "aliases": ["dark mode"],
        "asked_as": ["The screen hurts my eyes at night"],
        "governs": ["src/ui", "nowhere"],
        "forbid": [rule("no-themes", "loadTheme")],
        "example": [example("loadTheme()", "conflict"), example("load()", "no-rule")],
        "carve_out": [{"id": "contrast", "text": "Better contrast is welcome."}],
        "reopen": {"need": "all", "criteria": [{"id": "loader", "text": "The renderer can load a palette."}]},
    })
}

#[test]
fn a_draft_makes_a_sidecar_that_warns_ranks_and_passes_lint() {
    let lab = lab();
    let triage = |title: &str| lab.feed("r", &["triage", "-"], title).stdout;
    let before = lab.bytes();
    assert!(lab.sh("r", "git msd records draft themes --print-prompt").contains("src/ui/ (1 .js)"));
    assert_says(
        &draft(&lab, &answer(), "themes --dry-run").ok().json()["drafts"][0]["text"],
        "dark mode",
    );
    lab.sh(".", "rm themes.json");
    assert!(before == lab.bytes() && triage("My eyes hurt at night").contains("No rule applies"));

    let run = draft(&lab, &answer(), "themes").ok();
    assert_eq!(
        run.json()["drafts"][0]["rules"],
        json!([{"rule": "no-themes", "hits": 1, "places": ["src/ui/paint.js:1"]}])
    );
    assert_says(&run.finding("draft-dropped")["message"], "`nowhere`");
    lab.sh("r", "git msd lint --strict");
    lab.msd("r", "triage --tree").ok().finding("likely-conflict");

    assert!(triage("Add a dark mode").starts_with("likely-conflict"));
    let close = triage("The screen hurts my eyes at night");
    assert!(
        close.starts_with("no-rule")
            && close.contains("themes.md")
            && !close.contains("No rule applies"),
        "{close}"
    );

    let written = lab.read(SIDECAR);
    assert_eq!(draft(&lab, &answer(), "themes").ok().json()["drafts"][0]["action"], "unchanged");
    assert_eq!(lab.read(SIDECAR), written);
}

#[test]
fn what_a_person_wrote_stays_as_it_is_in_any_form() {
    let criteria = "[[reopen.criteria]] # theirs\nid = 'own'\ntext = 'Ours.'\n";
    for own in [
        format!("# Top\naliases = [\n  'skins', # first\n  'Dark  Mode' # last\n]\n\n# Rule\n[[forbid]]\nid = 'no-themes'\npaths = ['lib']\n\n{criteria}# End\n"),
        "\u{FEFF}# Windows\r\nforbid = [{ id = 'own', paths = ['lib'] }] # inline\r\nreopen = { need = 'any' }\r\n".into(),
        "# Only a comment\n".into(),
        "reopen.need = 'any' # dotted\n".into(),
    ] {
        let lab = lab();
        lab.write(SIDECAR, &own);
        let mut answer = answer();
        answer["aliases"] = json!(["dark mode", "night theme"]);
        draft(&lab, &answer, "themes").ok();
        lab.sh("r", "git msd lint");

        let new = String::from_utf8(lab.read_bytes(SIDECAR)).unwrap();
        let mut rest = new.chars();
        assert!(own.chars().filter(|c| !c.is_whitespace()).all(|kept| rest.any(|c| c == kept)), "{new}");
        assert_eq!((new.to_lowercase().matches("mode'").count() + new.matches("mode\"").count(), new.contains("night theme")), (1, true), "{new}");
        assert_eq!(new.matches('\n').count() == new.matches("\r\n").count(), own.contains('\r'), "{new}");
        assert_eq!(new.contains("loader"), !own.contains("forbid"), "{new}");
    }
}

#[test]
fn a_model_cannot_excuse_or_run_anything_and_its_rules_must_hold() {
    let lab = lab();
    let answer = json!({
        "waiver": [{"rule": "x", "reason": "None", "until": "2999-01-01"}],
        "carve_out": [{"id": "all", "text": "All.", "paths": ["**"]}],
        "require": [{"id": "run", "paths": ["src"], "check": "deploy"}],
        "forbid": [rule("right", "loadTheme"), rule("wide", "load"), rule("misses", "setSkin\\b"), rule("empty", "a|")],
        "example": [example("loadTheme()", "conflict"), example("load()", "no-rule"), example("setSkins()", "conflict")],
    });
    let run = draft(&lab, &answer, "themes").ok();
    assert_eq!(
        (run.json()["drafts"][0]["rules"].as_array().unwrap().len(), run.findings().len()),
        (1, 6)
    );

    let written = lab.read(SIDECAR);
    assert!(
        written.contains("\"right\"")
            && ["waiver", "**", "deploy", "\"error\""].iter().all(|word| !written.contains(word)),
        "{written}"
    );
    lab.sh("r", "git msd lint --strict");
    lab.sh("r", "git add .; git commit -qm draft; git msd dispatch a --path ../a");
    lab.msd("a", &format!("records draft {JUDGE}")).refused(1, "not-permitted");
}

#[test]
fn a_bad_answer_leaves_its_sidecar_and_the_others_are_drafted() {
    let lab = lab();
    lab.write(SIDECAR, "# Mine");
    lab.write("plugins.json", r#"{"aliases": ["extension system"]}"#);
    for bad in [
        json!("Sorry"),
        json!({"aliases": "one"}),
        json!({"aliases": [], "verdict": 1}),
        json!({"forbid": [rule("x", "(")]}),
        json!({"aliases": vec!["a"; 99]}),
    ] {
        assert_says(
            &draft(&lab, &bad, "--jobs 2").refused(2, "judge-failed")["message"],
            "themes: ",
        );
        assert!(
            lab.read(SIDECAR) == "# Mine"
                && lab.read("r/out-of-scope/plugins.toml").contains("extension system"),
            "{bad}"
        );
    }
    lab.msd("r", "records draft").refused(2, "usage");
}

#[test]
fn a_draft_neither_softens_what_a_person_decided_nor_breaks_lint() {
    let lab = lab();
    let own = "aliases = ['night theme']\n[[forbid]]\nid = 'own'\npaths = ['lib']\n# except = ['lib/old']\n";
    lab.write(SIDECAR, own);
    let mut answer = answer();
    answer["aliases"] = json!(["the", "-"]);
    draft(&lab, &answer, "themes").ok();
    lab.sh("r", "git msd lint");

    let written = lab.read(SIDECAR);
    assert!(!written.contains("carve_out") && !written.contains("reopen"), "{written}");
    assert!(written.contains("paths = ['lib']\n# except"), "{written}");
}

#[test]
fn a_draft_goes_below_the_last_comment_and_keeps_letters_outside_ascii() {
    let lab = lab();
    let own = "[[forbid]]\nid = 'one'\npaths = ['a']\n\n[[require]]\nid = 'two'\npaths = ['b']\nwith = ['c']\n# except = ['b/old']\n";
    lab.write(SIDECAR, format!("# Café\n{own}"));
    let answer = json!({"asked_as": ["Light → dark"], "forbid": [rule("arrows", "→")]});
    draft(&lab, &answer, "themes").ok();

    let text = lab.read(SIDECAR);
    assert!(text.contains(own) && text.contains("Café") && text.contains("adds = \"→\""), "{text}");
    draft(&lab, &answer, "themes").ok();
    assert_eq!(lab.read(SIDECAR), text);
}

#[test]
fn a_draft_gives_a_persons_rule_no_criteria() {
    let lab = lab().then("r", "printf '\\n## Re-open if\\n\\nAll of:\\n\\n- A proof\\n- A host\\n' >>out-of-scope/themes.md");
    lab.write(SIDECAR, "[[forbid]]\nid = 'one'\npaths = ['a']\n");
    draft(
        &lab,
        &json!({"reopen": {"criteria": [{"id": "asked", "text": "Someone asks"}]}}),
        "themes",
    )
    .ok();
    assert!(!lab.read(SIDECAR).contains("reopen"));
}
