//! Paths as git spells them: relative, with `/`, and bytes that need not be UTF-8.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The empty path is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RepoPath(#[serde(with = "stored_bytes")] Vec<u8>);

impl RepoPath {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self(bytes.strip_suffix(b"/").unwrap_or(bytes).to_vec())
    }

    /// A path as a person wrote it, without its `.` and `..`; `None` if it leaves the root.
    pub fn normal(path: &str) -> Option<Self> {
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                name => parts.push(name),
            }
        }
        Some(Self::new(parts.join("/")))
    }

    /// `path` as seen from `root`, if it lies there.
    pub fn inside(root: &Path, path: &Path) -> Option<Self> {
        let parts = path.strip_prefix(root).ok()?.iter();
        Some(parts.fold(Self::default(), |path, part| path.join(part.as_encoded_bytes())))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn on_disk(&self, root: &Path) -> PathBuf {
        if self.0.is_empty() { root.to_owned() } else { root.join(os_string(&self.0)) }
    }

    pub fn join(&self, name: impl AsRef<[u8]>) -> Self {
        let slash: &[u8] = if self.0.is_empty() { b"" } else { b"/" };
        Self([&self.0, slash, name.as_ref()].concat())
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|part| !part.is_empty())
    }

    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.parts().next_back().unwrap_or_default())
    }

    pub fn parent(&self) -> Self {
        Self::new(&self.0[..self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
    }

    /// The path itself, then each folder above it, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), |path| Some(path.parent()))
            .take_while(|path| !path.0.is_empty())
    }

    /// The file name without its extension.
    pub fn stem(&self) -> String {
        let name = self.name();
        name.rsplit_once('.').map_or(&*name, |(stem, _)| stem).to_owned()
    }

    /// The file beside it that has its stem.
    pub fn with_extension(&self, extension: &str) -> Self {
        self.parent().join(format!("{}.{extension}", self.stem()))
    }

    /// The way from `folder` to this path, as a link spells it.
    pub fn seen_from(&self, folder: &Self) -> String {
        let shared =
            self.parts().zip(folder.parts()).take_while(|(part, other)| part == other).count();
        let rest: Vec<_> = self.parts().skip(shared).map(String::from_utf8_lossy).collect();
        "../".repeat(folder.parts().count() - shared) + &rest.join("/")
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let Some(dot) = self.0.iter().rposition(|&byte| byte == b'.') else { return false };
        extensions.iter().any(|known| self.0[dot + 1..].eq_ignore_ascii_case(known.as_bytes()))
    }

    /// Whether this is `folder` or lies in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(folder.bytes());
        folder.0.is_empty() || rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    pub fn lowercase(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

pub fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// Stores bytes as a JSON string, or as a list of numbers where they are not UTF-8.
pub mod stored_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(bytes) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.collect_seq(bytes),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into_bytes(),
            Stored::Bytes(bytes) => bytes,
        })
    }
}

/// Stores a path of the file system as [`stored_bytes`] does.
pub mod stored_path {
    use std::path::{Path, PathBuf};

    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        super::stored_bytes::serialize(path.as_os_str().as_encoded_bytes(), serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(super::os_string(&super::stored_bytes::deserialize(deserializer)?).into())
    }
}
