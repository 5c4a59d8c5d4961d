//! What git msd reads of a commit.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Oid;

#[derive(Debug)]
pub struct Commit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub time: i64,
}

/// The commits that have been read. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct CommitCache(pub(super) Arc<Mutex<HashMap<Oid, Arc<Commit>>>>);
