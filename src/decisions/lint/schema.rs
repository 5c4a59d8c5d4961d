//! Validating each TOML file against its JSON Schema, which finds all its faults at once.

use anyhow::anyhow;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::base::capability::Capabilities;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::policy::{Document, File, Policy, suggestion};

pub fn validate(policy: &Policy) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (file, document) in &policy.documents {
        findings.extend(Schema::of(*file)?.faults(document));
    }

    let book = policy.rulebook()?;
    let schema = Schema::of(File::Sidecar)?;
    findings.extend(book.all.iter().flat_map(|rules| schema.faults(&rules.document)));

    let broken = book.problems.iter().filter(|problem| problem.code == Code::BadPolicy);
    for path in broken
        .filter_map(|problem| Some(&problem.source.as_ref()?.path))
        .collect::<std::collections::BTreeSet<_>>()
    {
        let text = policy.files.read_path(&RepoPath::new(path), SETTINGS_BYTES)?;
        findings.extend(schema.faults(&Document::new(path, text.unwrap_or_default())));
    }
    Ok(findings)
}

struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    fn of(file: File) -> Result<Self> {
        let source = file.schema();
        Ok(Self {
            validator: jsonschema::validator_for(&source).map_err(|error| anyhow!("{error}"))?,
            source,
        })
    }

    /// None for text that is no TOML at all, which the parser reports.
    fn faults(&self, document: &Document) -> Vec<Finding> {
        let Ok(table) = document.text.parse::<toml::Table>() else { return Vec::new() };
        let instance = as_json(table.into());
        self.validator
            .iter_errors(&instance)
            .flat_map(|error| self.describe(&error, document))
            .collect()
    }

    fn describe(&self, error: &ValidationError<'_>, document: &Document) -> Vec<Finding> {
        let keys: Vec<_> = error
            .instance_path()
            .as_str()
            .split('/')
            .skip(1)
            .map(|key| key.replace("~1", "/").replace("~0", "~"))
            .collect();

        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let name = keys.iter().rfind(|key| key.parse::<usize>().is_err()).unwrap_or(&"the file");
        let unknown = |keys: &[&str], what: String, word: &str, known: Vec<&str>| {
            let hint = suggestion(word, known.iter().copied())
                .unwrap_or_else(|| format!("expected one of {}", known.join(", ")));
            document.error(keys, what).hint(hint)
        };

        match (error.kind(), error.instance().as_str()) {
            (ValidationErrorKind::AdditionalProperties { unexpected }, _) => {
                let owner = error
                    .schema_path()
                    .as_str()
                    .strip_suffix("additionalProperties")
                    .map(|owner| format!("{owner}properties"));
                let known =
                    owner.and_then(|path| self.source.pointer(&path)).and_then(Value::as_object);
                let known: Vec<_> =
                    known.into_iter().flat_map(|keys| keys.keys()).map(String::as_str).collect();
                unexpected
                    .iter()
                    .map(|key| {
                        unknown(
                            &[&keys[..], &[key]].concat(),
                            format!("unknown key `{key}`"),
                            key,
                            known.clone(),
                        )
                    })
                    .collect()
            }
            // Capabilities are read in any letter case.
            (ValidationErrorKind::Enum { .. }, Some(word)) if is_capability(name, word) => {
                Vec::new()
            }
            (ValidationErrorKind::Enum { options }, Some(word)) => {
                let known =
                    options.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
                let what = if ["capabilities", "commands"].contains(name) {
                    "capability".to_owned()
                } else {
                    format!("value of {name}")
                };
                vec![unknown(&keys, format!("unknown {what} `{word}`"), word, known)]
            }
            (ValidationErrorKind::Required { property }, _) => {
                vec![document.error(
                    &keys,
                    format!("missing key `{}`", property.as_str().unwrap_or_default()),
                )]
            }
            _ => vec![document.error(
                &keys,
                format!("in `{name}`: {}", wording::shorten(&error.to_string(), 200)),
            )],
        }
    }
}

fn is_capability(key: &str, word: &str) -> bool {
    ["capabilities", "commands"].contains(&key) && Capabilities::named(word).is_some()
}

fn as_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(as_json).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, value)| (key, as_json(value))).collect()
        }
    }
}
