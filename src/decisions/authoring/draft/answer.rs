//! A judge's draft as input: found in what it printed, stripped of what it may not add, and checked
//! against the sidecar's own types.

use std::fmt::Display;

use serde_json::Value;

use crate::base::wording;
use crate::decisions::triage::judge::objects_in;
use crate::policy::{self, Document};

const MAY_DRAFT: &[&str] =
    &["aliases", "asked_as", "governs", "forbid", "require", "carve_out", "reopen", "example"];

/// The keys that only people may write.
const MAY_NOT_DRAFT: &[&str] = &["waiver", "owners", "review_by", "applies_to", "version"];
const SCOPE_OF_CARVE_OUT: &[&str] = &["paths", "role", "capabilities"];

/// A model may add keys of its own making, such as its remarks.
const OF_A_RULE: &[&str] = &[
    "adds",
    "capabilities",
    "commands",
    "contains",
    "delegate",
    "except",
    "id",
    "message",
    "on",
    "paths",
    "removes",
    "role",
    "unless",
    "with",
];

const MOST_ITEMS: usize = 40;
const LONGEST_TEXT: usize = 1024;

/// A valid sidecar, each of whose rules only warns.
pub struct ProposedSidecar {
    pub table: toml::Table,
    /// What has been left out of it, and why.
    pub dropped: Vec<String>,
}

impl ProposedSidecar {
    /// An error completes "the judge …".
    pub fn read(printed: &str, prompt: &str) -> Result<Self, String> {
        let mut objects = objects_in(printed);
        let is_draft = |object: &Value| {
            MAY_DRAFT.iter().chain(MAY_NOT_DRAFT).any(|key| object.get(key).is_some())
        };
        objects.retain(|(object, text)| {
            is_draft(object) && !prompt.contains(text) || printed.trim() == "{}"
        });
        objects.dedup_by(|one, other| one.0 == other.0);

        let mut draft = match &objects[..] {
            [(only, _)] => only.clone(),
            [] => {
                return Err(format!(
                    "printed no JSON object with a sidecar's keys, but: {}",
                    wording::shorten(printed, 160)
                ));
            }
            _ => return Err("gave several answers".into()),
        };
        let dropped = confine(&mut draft);
        tidy(&mut draft)?;

        let bad = |cause: &dyn Display| {
            format!("gave a bad answer: {}", wording::shorten(&cause.to_string(), 300))
        };
        let table = toml::Table::try_from(draft).map_err(|cause| bad(&cause))?;
        policy::validate(&Document::new("the answer", table.to_string()))
            .map_err(|cause| bad(&cause))?;
        Ok(Self { table, dropped })
    }

    /// The tables or texts under a key.
    pub fn list(&self, key: &str) -> &[toml::Value] {
        self.table.get(key).and_then(toml::Value::as_array).map_or(&[], Vec::as_slice)
    }
}

/// Takes out all that could excuse a breach or run a command, and makes each rule a warning.
fn confine(draft: &mut Value) -> Vec<String> {
    let mut dropped = Vec::new();
    let Value::Object(fields) = draft else { return dropped };
    let mut take = |fields: &mut serde_json::Map<String, Value>, keys: &[&str], place: &str| {
        let taken = keys
            .iter()
            .filter(|key| fields.shift_remove(**key).is_some_and(|value| !is_blank(&value)));
        dropped.extend(taken.map(|key| format!("{place}`{key}`, which only a person may write")));
    };

    take(fields, MAY_NOT_DRAFT, "");
    for open in fields.get_mut("carve_out").and_then(Value::as_array_mut).into_iter().flatten() {
        open.as_object_mut()
            .into_iter()
            .for_each(|open| take(open, SCOPE_OF_CARVE_OUT, "a carve-out's "));
    }
    for key in ["forbid", "require"] {
        let Some(rules) = fields.get_mut(key).and_then(Value::as_array_mut) else { continue };
        rules.retain_mut(|rule| {
            let Some(rule) = rule.as_object_mut() else { return true };
            let has_check = rule.get("check").is_some_and(|check| !is_blank(check));
            take(rule, &["check"], "a rule with ");
            rule.retain(|key, _| OF_A_RULE.contains(&key.as_str()));
            rule.insert("severity".into(), "warning".into());
            !has_check
        });
    }
    dropped
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Leaves out what is blank, and refuses what is past a limit.
fn tidy(value: &mut Value) -> Result<(), String> {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !is_blank(field));
            fields.values_mut().try_for_each(tidy)
        }
        Value::Array(items) if items.len() > MOST_ITEMS => {
            Err(format!("gave a list of more than {MOST_ITEMS} items"))
        }
        Value::Array(items) => {
            items.retain(|item| !is_blank(item));
            items.iter_mut().try_for_each(tidy)
        }
        Value::String(text) if text.len() > LONGEST_TEXT => {
            Err(format!("gave a text of more than {LONGEST_TEXT} bytes"))
        }
        _ => Ok(()),
    }
}
