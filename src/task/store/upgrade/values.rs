//! Stored files as plain JSON. A conversion changes the fields that it knows, and keeps the others.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::decode;
use crate::finding::{Context, Result};
use crate::task::store::layout::VERSION;

pub fn read(file: &Path) -> Option<Value> {
    serde_json::from_str(&decode::json(&std::fs::read(file).ok()?).ok()?).ok()
}

/// `None` for a file that is absent, damaged or of another version.
pub fn read_version_1(file: &Path) -> Option<Value> {
    read(file).filter(|value| value["version"] == 1)
}

/// Each line that is a whole object, with the offset at which it ends.
pub fn read_lines(file: &Path) -> Vec<(u64, Value)> {
    let mut lines = Vec::new();
    let mut end = 0;
    for line in std::fs::read(file).unwrap_or_default().split_inclusive(|&byte| byte == b'\n') {
        end += line.len() as u64;
        let value = serde_json::from_slice(line).ok().filter(Value::is_object);
        lines.extend(value.map(|value| (end, value)));
    }
    lines
}

fn versioned(object: &Value) -> Value {
    let mut object = object.clone();
    object["version"] = VERSION.into();
    object
}

pub fn to_file(object: &Value) -> Vec<u8> {
    format!("{:#}\n", versioned(object)).into_bytes()
}

pub fn to_lines(entries: &[impl Serialize]) -> Result<Vec<u8>> {
    let mut text = String::new();
    for entry in entries {
        text += &format!("{}\n", versioned(&serde_json::to_value(entry)?));
    }
    Ok(text.into_bytes())
}

pub fn get<T: DeserializeOwned>(object: &Value, field: &str) -> Result<T> {
    Ok(T::deserialize(&object[field])?)
}

/// Removes a field, which an earlier release may not have written.
pub fn take<T: DeserializeOwned + Default>(object: &mut Value, field: &str) -> Result<T> {
    match object.as_object_mut().context("it is no object")?.remove(field) {
        None | Some(Value::Null) => Ok(T::default()),
        Some(value) => Ok(serde_json::from_value(value)?),
    }
}
