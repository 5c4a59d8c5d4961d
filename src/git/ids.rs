//! Object ids and branch names.

use std::ffi::OsString;
use std::fmt;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

use crate::base::repo_path::{os_string, stored_bytes};
use crate::finding::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Oid(pub(super) gix::ObjectId);

impl Oid {
    /// A full id in hex; surrounding white space is ignored.
    pub fn parse(hex: impl AsRef<[u8]>) -> Result<Self> {
        let hex = hex.as_ref().trim_ascii();
        gix::ObjectId::from_hex(hex)
            .map(Self)
            .map_err(|_| anyhow!("`{}` is no object id", String::from_utf8_lossy(hex)).into())
    }

    /// A digest of any bytes that is the same in every release.
    pub fn digest(bytes: &[u8]) -> Result<Self> {
        Ok(Self(gix::objs::compute_hash(gix::hash::Kind::Sha1, gix::objs::Kind::Blob, bytes)?))
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn short(self) -> String {
        self.0.to_hex_with_len(10).to_string()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Oid {
    type Error = Error;
    fn try_from(hex: String) -> Result<Self> {
        Self::parse(hex)
    }
}

impl From<Oid> for String {
    fn from(id: Oid) -> Self {
        id.to_string()
    }
}

/// A local branch. git is always given its full name, since a short one can mean a tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Branch(#[serde(with = "stored_bytes")] Vec<u8>);

impl Branch {
    const PREFIX: &[u8] = b"refs/heads/";

    /// From a short or full name; `None` if git would not take it.
    pub fn new(name: impl AsRef<[u8]>) -> Option<Self> {
        let name = name.as_ref();
        let branch = Self(name.strip_prefix(Self::PREFIX).unwrap_or(name).to_vec());
        let valid = gix::validate::reference::name(branch.full()[..].into()).is_ok();
        (valid && !branch.0.starts_with(b"-") && branch.0 != b"HEAD").then_some(branch)
    }

    pub fn from_full(name: &[u8]) -> Option<Self> {
        name.trim_ascii_end().strip_prefix(Self::PREFIX).map(|short| Self(short.to_vec()))
    }

    pub fn full(&self) -> Vec<u8> {
        [Self::PREFIX, &self.0].concat()
    }

    pub(super) fn full_arg(&self) -> OsString {
        os_string(&self.full())
    }

    pub(super) fn short_arg(&self) -> OsString {
        os_string(&self.0)
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}
