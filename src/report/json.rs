//! The one object that `--format json` prints.

use serde_json::{Value, json};

use super::Finding;

/// `fields` is an object with what the command adds.
pub fn render(ok: bool, findings: &[Finding], fields: Value) -> String {
    let findings: Vec<_> = findings.iter().map(finding).collect();
    let mut object = json!({"version": 1, "ok": ok, "findings": findings});
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
        object.extend(fields);
    }
    print(&object)
}

/// JSON whose strings are also inert in a terminal and in a CI log.
pub(super) fn print(value: &Value) -> String {
    let mut text = String::new();
    for c in format!("{value:#}\n").chars() {
        match c {
            '\u{7F}'..='\u{9F}' => text += &format!("\\u{:04x}", u32::from(c)),
            '[' if text.ends_with("##") => text += "\\u005b",
            _ => text.push(c),
        }
    }
    text
}

fn finding(finding: &Finding) -> Value {
    json!({
        "code": finding.code.name(),
        "severity": finding.severity,
        "message": finding.message,
        "hint": finding.hint,
        "record": finding.record.as_ref().map(|record| &record.id),
        "path": finding.source.as_ref().map(|source| &source.path),
        "line": finding.source.as_ref().and_then(|source| source.line),
        "worktree": finding.worktree,
    })
}
