//! The one object that `--format json` prints.

use serde::Serialize;
use serde_json::{Value, json};

use crate::finding::Finding;

/// `fields` is an object with what the command adds; `list` is one more field, of rendered items.
pub fn render(
    ok: bool,
    findings: &[Finding],
    fields: Value,
    list: Option<(&str, Vec<String>)>,
) -> String {
    let findings: Vec<_> = findings.iter().map(finding).collect();
    let mut object = json!({"version": 1, "ok": ok, "findings": findings});
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
        object.extend(fields);
    }

    let mut text = print(&object);
    if let Some((name, items)) = list {
        text.truncate(text.len() - "\n}\n".len());
        text += &format!(",\n  \"{name}\": [");
        for (index, item) in items.into_iter().enumerate() {
            text.extend([if index == 0 { "\n    " } else { ",\n    " }, &item]);
        }
        text += "\n  ]\n}\n";
    }
    text
}

/// One item of a long list.
pub fn item(value: &impl Serialize) -> String {
    inert(serde_json::to_string(value).expect("a report has only text for keys"))
}

pub(super) fn print(value: &Value) -> String {
    inert(format!("{value:#}\n"))
}

/// Escapes what JSON allows in a string, but a terminal or a CI runner would obey.
fn inert(json: String) -> String {
    let is_control = |c: char| matches!(c, '\u{7F}'..='\u{9F}');
    if !json.contains(is_control) && !json.contains("##[") {
        return json;
    }
    let escape =
        |c: char| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json.replace("##[", "##\\u005b").chars().map(escape).collect()
}

fn finding(finding: &Finding) -> Value {
    json!({
        "code": finding.code.name(),
        "severity": finding.severity,
        "message": finding.message,
        "hint": finding.hint,
        "record": finding.record.as_ref().map(|record| &record.id),
        "rule": finding.rule,
        "path": finding.source.as_ref().map(|source| &source.path),
        "line": finding.source.as_ref().and_then(|source| source.line),
        "worktree": finding.worktree,
    })
}
