//! Findings as a SARIF 2.1.0 log.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::fingerprint::{self, Located};
use super::human;
use crate::base::escape::uri;
use crate::finding::Finding;

/// `fields` are those that the command adds to its JSON.
pub fn render(findings: &[Finding], fields: Value) -> String {
    let located = fingerprint::locate(findings);
    let rules: BTreeMap<_, _> = located.iter().map(|entry| (entry.check, entry.finding)).collect();

    super::json::print(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "git-msd",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "results": located.iter().map(result).collect::<Vec<_>>(),
            "properties": if fields.is_object() { fields } else { json!({}) },
        }],
    }))
}

fn rule((id, finding): (&str, &Finding)) -> Value {
    let text = match (&finding.rule, &finding.record) {
        (Some(_), Some(record)) => format!("The rule {id}, {}.", human::decided_in(record)),
        _ => finding.code.meaning().to_owned(),
    };
    json!({"id": id, "shortDescription": {"text": text}})
}

fn result(located: &Located<'_>) -> Value {
    // In a SARIF message, square brackets make a link, and braces a placeholder.
    let text =
        located.text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");

    json!({
        "ruleId": located.check,
        "level": located.finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(located.path)},
            "region": {"startLine": located.line},
        }}],
        "partialFingerprints": {"primaryLocationLineHash": located.fingerprint},
        "properties": {"code": located.finding.code.name()},
    })
}
