//! The one object that `--format json` prints.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::finding::{Finding, Hint};

#[derive(Serialize)]
struct Envelope<'a> {
    version: u32,
    ok: bool,
    findings: Vec<Value>,
    #[serde(flatten)]
    fields: Option<&'a Map<String, Value>>,
    #[serde(flatten)]
    list: BTreeMap<&'a str, Vec<Item>>,
}

/// `fields` is an object with what the command adds; `list` is one more field, of rendered items.
pub fn render(
    ok: bool,
    findings: Vec<Finding>,
    fields: Value,
    list: Option<(&str, Vec<Item>)>,
) -> String {
    let mut text = serde_json::to_string_pretty(&Envelope {
        version: 1,
        ok,
        findings: findings.iter().map(finding).collect(),
        fields: fields.as_object(),
        list: BTreeMap::from_iter(list),
    })
    .expect("a report has only text for keys");
    text.push('\n');
    inert(text)
}

/// An item of a long list, rendered on one line as soon as it is known.
pub type Item = Box<RawValue>;

pub fn item(value: &impl Serialize) -> Item {
    serde_json::value::to_raw_value(value).expect("a report has only text for keys")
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
        "hint": finding.hint.as_ref().map(Hint::to_string),
        "next": finding.hint.as_ref().map(Hint::steps).unwrap_or_default(),
        "record": finding.record.as_ref().map(|record| &record.id),
        "rule": finding.rule,
        "path": finding.source.as_ref().map(|source| &source.path),
        "line": finding.source.as_ref().and_then(|source| source.line),
        "worktree": finding.worktree,
    })
}
