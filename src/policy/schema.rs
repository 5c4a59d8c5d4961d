//! The kinds of policy file, and their JSON Schemas, which are generated from the types.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Commands;
use super::settings::{Marker, Roles, StateLayout, Worktrees};
use super::sidecar::Sidecar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Marker,
    Roles,
    Worktrees,
    State,
    Commands,
    Sidecar,
}

impl File {
    /// The files in the policy's own folder.
    pub const SETTINGS: [Self; 5] =
        [Self::Marker, Self::Roles, Self::Worktrees, Self::State, Self::Commands];

    pub fn stem(self) -> &'static str {
        match self {
            Self::Marker => "msd",
            Self::Roles => "roles",
            Self::Worktrees => "worktrees",
            Self::State => "state",
            Self::Commands => "commands",
            Self::Sidecar => "sidecar",
        }
    }

    pub fn file_name(self) -> String {
        format!("{}.toml", self.stem())
    }

    /// Whether a line of the text sets one of the keys by which this kind of file is known.
    pub(super) fn has_key_in(self, text: &str) -> bool {
        let keys: &[&str] = match self {
            Self::Commands => &["setup", "verify", "teardown"],
            Self::Worktrees => {
                &["protected", "agent_branches", "agent_role", "land", "review", "deliver"]
            }
            Self::Roles => &["capabilities"],
            Self::Marker | Self::State | Self::Sidecar => &[],
        };
        let mut written =
            text.lines().filter_map(|line| Some(line.split_once('=')?.0.trim().to_lowercase()));
        written.any(|key| keys.contains(&key.as_str()))
    }

    pub fn schema(self) -> Value {
        // Editors' TOML support understands draft 7 best.
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let generator = settings.into_generator();
        let schema = match self {
            Self::Marker => generator.into_root_schema_for::<Marker>(),
            Self::Roles => generator.into_root_schema_for::<Roles>(),
            Self::Worktrees => generator.into_root_schema_for::<Worktrees>(),
            Self::State => generator.into_root_schema_for::<StateLayout>(),
            Self::Commands => generator.into_root_schema_for::<Commands>(),
            Self::Sidecar => generator.into_root_schema_for::<Sidecar>(),
        };

        let mut schema = schema.to_value();
        drop_nulls(&mut schema);
        schema
    }
}

/// TOML has no null: an optional key is just absent.
fn drop_nulls(schema: &mut Value) {
    let Value::Object(object) = schema else { return };
    object
        .retain(|key, value| key != "default" || value.is_object() && value.get("type").is_some());
    if let Some(Value::Array(types)) = object.get("type") {
        object["type"] = types[0].clone();
    }
    if let Some(Value::Array(values)) = object.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    object.values_mut().for_each(drop_nulls);
}
