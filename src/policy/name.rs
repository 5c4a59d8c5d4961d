//! The names that a policy defines. They are read in any letter case.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! names {
    ($($name:ident)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(from = "String")]
        #[schemars(inline)]
        pub struct $name(String);

        impl $name {
            pub fn new(name: &str) -> Self {
                Self(name.trim().to_lowercase())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                Self::new(&name)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

names!(RoleName Activity Stage);

impl RoleName {
    /// "an executor".
    pub fn with_article(&self) -> String {
        let vowel = self.0.starts_with(['a', 'e', 'i', 'o', 'u']);
        format!("{} {self}", if vowel { "an" } else { "a" })
    }
}
