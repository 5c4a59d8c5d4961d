//! A port for each assignment, so that the servers of several worktrees can run at once.

use std::collections::HashSet;

use super::{Assignment, Name, gate};
use crate::finding::{Context, Result};
use crate::git::{Oid, Repo};

/// The range ends below the ports that systems hand out for outgoing connections.
const FIRST: u16 = 20_000;
const BLOCKS: u16 = 1200;
/// Each gets this many in a row, for as long as there are free blocks.
const BLOCK: u16 = 10;

/// The port of this name: its stored one, else `wish` if that is free, else one that nobody has.
pub fn allot(repo: &Repo, name: &str, wish: Option<u16>) -> Result<u16> {
    let stored = Name::new(name).and_then(|name| Assignment::named(repo, &name));
    if let Ok(Some(Assignment { port: Some(port), .. })) = stored {
        return Ok(port);
    }

    let mut taken = HashSet::new();
    // These get the first port that is free, each time that they ask.
    let mut unstored = vec![gate::NAME.to_owned()];
    for (other, assignment) in Assignment::all(repo, |_| true)? {
        match assignment.ok().and_then(|assignment| assignment.port) {
            Some(port) => drop(taken.insert(port)),
            None => unstored.push(other),
        }
    }

    for other in unstored {
        let port = first_free(repo, &other, &taken)?;
        if other == name {
            return Ok(port);
        }
        taken.insert(port);
    }
    wish.filter(|wish| !taken.contains(wish)).map_or_else(|| first_free(repo, name, &taken), Ok)
}

/// The search starts where the project and the name say, so that two projects seldom meet.
fn first_free(repo: &Repo, name: &str, taken: &HashSet<u16>) -> Result<u16> {
    let seed = [repo.common_dir().as_os_str().as_encoded_bytes(), name.as_bytes()].concat();
    let start = u16::from_str_radix(&Oid::digest(&seed)?.to_string()[..4], 16)? % BLOCKS;

    let port = |index: u16| FIRST + (start + index) % BLOCKS * BLOCK + index / BLOCKS;
    (0..BLOCKS * BLOCK).map(port).find(|port| !taken.contains(port)).context("no port is free")
}
