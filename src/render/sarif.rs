//! Findings as a SARIF 2.1.0 log.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::human;
use crate::finding::{Code, Finding};

/// Code scanning rejects a result without a location, so one that has none gets this file.
const FALLBACK: &str = "policy/msd.toml";

/// `fields` are those that the command adds to its JSON.
pub fn render(findings: &[Finding], fields: Value) -> String {
    let codes: BTreeSet<_> = findings.iter().map(|finding| finding.code).collect();
    let rule =
        |code: &Code| json!({"id": code.name(), "shortDescription": {"text": code.meaning()}});
    super::json::print(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "git-msd",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": codes.iter().map(rule).collect::<Vec<_>>(),
            }},
            "results": findings.iter().map(result).collect::<Vec<_>>(),
            "properties": if fields.is_object() { fields } else { json!({}) },
        }],
    }))
}

fn result(finding: &Finding) -> Value {
    let source = finding.source.as_ref();
    let record = finding.record.as_ref();
    let path = source.map(|source| &*source.path).or_else(|| record?.path.as_deref());
    let mut text = human::message(finding);
    for more in record.map(human::decided_in).iter().chain(&finding.hint) {
        text += &format!("; {more}");
    }

    // In a SARIF message, square brackets make a link.
    let text = text.replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": finding.code.name(),
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(path.unwrap_or(FALLBACK))},
            "region": {"startLine": source.and_then(|source| source.line).unwrap_or(1)},
        }}],
    })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
