//! The one object that `--format json` prints.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::{Value, json};

use crate::finding::{Finding, Hint, Result};

/// A text that may be too long to be worth joining. Equal pieces can share their memory.
pub type Pieces = Vec<Arc<str>>;

/// What is made only as it is written, and may yet fail.
pub type Stream<T> = Box<dyn Iterator<Item = Result<T>>>;

/// `fields` is an object with what the command adds; `list` is one more field, of rendered items.
pub fn render(
    ok: bool,
    findings: Vec<Finding>,
    fields: Value,
    list: Option<(&str, Stream<Pieces>)>,
) -> Stream<Pieces> {
    let text = |text: String| std::iter::once(Ok(vec![text.into()]));
    let start = text(format!("{{\n  \"version\": 1,\n  \"ok\": {ok}"));

    let findings =
        findings.into_iter().map(|one| Ok(vec![indented(&finding(&one), "    ").into()]));
    let fields = fields.as_object().into_iter().flatten();
    let fields = fields.map(|(name, value)| format!(",\n  \"{name}\": {}", indented(value, "  ")));
    let list = list.map(|(name, items)| listed(name, items)).into_iter().flatten();

    let head = start.chain(listed("findings", Box::new(findings))).chain(text(fields.collect()));
    Box::new(head.chain(list).chain(text("\n}\n".into())))
}

fn listed(name: &str, items: Stream<Pieces>) -> Stream<Pieces> {
    let mut items = items.enumerate().peekable();
    let start = format!(",\n  \"{name}\": [");
    let end = if items.peek().is_some() { "\n  ]" } else { "]" };

    let items = items.map(|(index, item)| {
        let lead = if index == 0 { "\n    " } else { ",\n    " };
        Ok(std::iter::once(lead.into()).chain(item?).collect())
    });
    Box::new(std::iter::once(Ok(vec![start.into()])).chain(items).chain([Ok(vec![end.into()])]))
}

/// One item of a long list.
pub fn line(value: &impl Serialize) -> String {
    inert(serde_json::to_string(value).expect("a report has only text for keys"))
}

fn indented(value: &Value, margin: &str) -> String {
    inert(format!("{value:#}")).replace('\n', &format!("\n{margin}"))
}

/// Renders the items of a long list, and holds only once what many of them repeat.
#[derive(Default)]
pub struct Items(Mutex<HashSet<Arc<str>>>);

impl Items {
    /// What stands from the key `repeated` up to the key `fresh` is expected to recur.
    pub fn render(&self, value: &impl Serialize, repeated: &str, fresh: &str) -> Pieces {
        let text = line(value);
        let [repeated, fresh] = [repeated, fresh].map(|key| format!("\"{key}\":"));

        let mut pieces = Pieces::new();
        let mut rest = text.as_str();
        while let Some(start) = rest.find(&repeated) {
            let end = rest[start..].find(&fresh).map_or(rest.len(), |length| start + length);
            pieces.extend([rest[..start].into(), self.shared(&rest[start..end])]);
            rest = &rest[end..];
        }
        pieces.extend((!rest.is_empty()).then(|| rest.into()));
        pieces
    }

    fn shared(&self, text: &str) -> Arc<str> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(text).cloned().unwrap_or_else(|| {
            let new = Arc::<str>::from(text);
            known.insert(new.clone());
            new
        })
    }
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
