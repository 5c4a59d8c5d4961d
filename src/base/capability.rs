//! What a role may do: the capabilities, and sets of them.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::wording;

macro_rules! capabilities {
    ($($variant:ident $name:literal $verb:literal,)*) => {
        #[derive(Debug, enumset::EnumSetType, PartialOrd, Ord, Serialize, Deserialize)]
        #[enumset(no_ops)]
        #[serde(rename_all = "kebab-case")]
        pub enum Capability { $($variant),* }

        impl Capability {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// Completes "an executor may not …".
            pub fn verb(self) -> &'static str {
                match self { $(Self::$variant => $verb),* }
            }
        }
    };
}

// In the order of their names, so that every list of them is sorted.
capabilities! {
    Align "align" "fast-forward this worktree",
    Commit "commit" "stage or commit changes",
    Config "config" "write git config",
    Discard "discard" "discard uncommitted changes",
    ForceMove "force-move" "move, rename or delete refs",
    ForcePush "force-push" "force-push or delete remote refs",
    Merge "merge" "merge or pull",
    Outside "outside" "change another checkout of this repository",
    Policy "policy" "change the policy",
    Push "push" "push",
    Reset "reset" "reset this worktree",
    Rewrite "rewrite" "rewrite history",
    SkipHooks "skip-hooks" "skip git hooks",
    Stash "stash" "change the stash, which all worktrees share",
    Switch "switch" "switch branch",
    Unknown "unknown" "run a command that cannot be known before it runs",
    Worktree "worktree" "manage worktrees as their owner",
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities(enumset::EnumSet<Capability>);

impl Capabilities {
    pub const NONE: Self = Self(enumset::EnumSet::empty());
    pub const ALL: Self = Self(enumset::EnumSet::all());

    pub fn has(self, capability: Capability) -> bool {
        self.0.contains(capability)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn without(self, other: impl Into<Self>) -> Self {
        Self(self.0 - other.into().0)
    }

    pub fn iter(self) -> impl Iterator<Item = Capability> {
        self.0.iter()
    }

    /// One name in any letter case, or `*` for all.
    pub fn named(name: &str) -> Option<Self> {
        let found = Self::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(name));
        if name == "*" { Some(Self::ALL) } else { found.map(Self::from) }
    }
}

impl From<Capability> for Capabilities {
    fn from(capability: Capability) -> Self {
        Self(capability.into())
    }
}

impl<T: Into<Self>> std::ops::BitOr<T> for Capabilities {
    type Output = Self;
    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl std::ops::BitAnd for Capabilities {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<T: Into<Self>> FromIterator<T> for Capabilities {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().fold(Self::NONE, |all, item| all | item)
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NONE => f.write_str("nothing"),
            Self::ALL => f.write_str("everything"),
            some => f.write_str(&some.iter().map(Capability::name).collect::<Vec<_>>().join(", ")),
        }
    }
}

impl Serialize for Capabilities {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// One item of a list, so that an error points at the item.
struct Named(Capabilities);

impl<'de> Deserialize<'de> for Named {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        wording::checked_string(deserializer)
    }
}

impl TryFrom<String> for Named {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        Capabilities::named(&name).map(Self).ok_or_else(|| {
            let known = Capabilities::ALL.iter().map(|known| format!("`{known}`"));
            let known = known.collect::<Vec<_>>().join(", ");
            format!("unknown capability `{name}`, expected one of {known}")
        })
    }
}

impl<'de> Deserialize<'de> for Capabilities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<Named>::deserialize(deserializer)?.into_iter().map(|named| named.0).collect())
    }
}

impl JsonSchema for Capabilities {
    fn schema_name() -> Cow<'static, str> {
        "Capabilities".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names: Vec<_> = Self::ALL.iter().map(Capability::name).chain(["*"]).collect();
        json_schema!({"type": "array", "items": {"enum": names}})
    }
}
