//! Ancestry, over one graph that all callers share.
//!
//! gix's own walks ignore grafts and count wrongly past a missing commit; here that is an error.

use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::repo::locked;
use super::{Oid, Repo};

pub struct Commit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub time: i64,
}

/// The parents that `shallow` and `info/grafts` put in place of a commit's own.
pub(super) type Grafts = HashMap<Oid, Vec<Oid>>;

/// How two commits differ: the commits that only the first has, and only the second. Newest first.
pub struct Drift {
    pub ahead: Vec<Oid>,
    pub behind: Vec<Oid>,
}

const LEFT: u8 = 1;
const RIGHT: u8 = 2;
const BOTH: u8 = LEFT | RIGHT;
/// Below a commit that both sides have.
const STALE: u8 = 4;
/// How many commits a count walks on, in case a clock was wrong.
const SLOP: usize = 8;

impl Repo {
    pub fn commit(&self, id: Oid) -> Result<Arc<Commit>> {
        if let Some(commit) = locked(&self.shared.commits).get(&id) {
            return Ok(commit.clone());
        }
        let grafted = self.shared.grafts.get_or_init(|| self.read_grafts()).get(&id).cloned();
        let read = || -> Result<Commit> {
            let gix = self.gix();
            let commit = gix.find_commit(id.0)?;
            let own = || commit.parent_ids().map(|id| Oid(id.detach())).collect();
            let (tree, time) = (Oid(commit.tree_id()?.detach()), commit.committer()?.seconds());
            Ok(Commit { tree, time, parents: grafted.unwrap_or_else(own) })
        };
        let commit = Arc::new(read().with_context(|| format!("cannot read commit {id}"))?);
        locked(&self.shared.commits).insert(id, commit.clone());
        Ok(commit)
    }

    /// The first line of a commit's message.
    pub fn subject(&self, id: Oid) -> Result<String> {
        Ok(self.gix().find_commit(id.0)?.message()?.summary().to_string())
    }

    fn read_grafts(&self) -> Grafts {
        let mut grafts = Grafts::new();
        for name in ["info/grafts", "shallow"] {
            let content = std::fs::read_to_string(self.common_dir().join(name)).unwrap_or_default();
            for line in content.lines() {
                let mut ids = line.split(' ').map_while(|hex| Oid::parse(hex).ok());
                grafts.extend(ids.next().map(|commit| (commit, ids.collect())));
            }
        }
        grafts
    }

    pub fn is_shallow(&self) -> bool {
        std::fs::metadata(self.common_dir().join("shallow")).is_ok_and(|meta| meta.len() > 0)
    }

    /// Whether `tip` is `commit` or descends from it.
    pub fn contains(&self, tip: Oid, commit: Oid) -> Result<bool> {
        if tip == commit {
            return Ok(true);
        }
        let mut walk = Walk::new(self, tip, commit)?;
        while walk.live > 0 && walk.flags[&commit] & LEFT == 0 {
            walk.step()?;
        }
        Ok(walk.flags[&commit] & LEFT != 0)
    }

    /// The best common ancestor; `None` if the history at hand has none.
    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        let mut walk = Walk::new(self, one, other)?;
        while walk.live > 0 {
            walk.step()?;
        }
        let mut best: Option<Oid> = None;
        for &found in walk.common.iter().filter(|id| walk.flags[id] & STALE == 0) {
            if best.map_or(Ok(true), |best| self.contains(found, best))? {
                best = Some(found);
            }
        }
        Ok(best)
    }

    pub fn drift(&self, tip: Oid, other: Oid) -> Result<Drift> {
        let mut walk = Walk::new(self, tip, other)?;
        while walk.live > 0 {
            walk.step()?;
        }
        // A commit seen from one side may still lie below a common one that is no older than it.
        let mut slop = SLOP;
        while let (Some(next), Some((oldest, _))) = (walk.queue.peek(), walk.oldest_one_sided()) {
            if next.0 < oldest {
                if slop == 0 {
                    break;
                }
                slop -= 1;
            }
            walk.step()?;
        }
        let only = |side| {
            let ids = walk.one_sided.iter().rev().map(|(_, id)| *id);
            ids.filter(|id| walk.flags[id] & BOTH == side).collect()
        };
        Ok(Drift { ahead: only(LEFT), behind: only(RIGHT) })
    }
}

/// Paints ancestors from two tips, newest first.
struct Walk<'r> {
    repo: &'r Repo,
    flags: HashMap<Oid, u8>,
    /// Time, then order of arrival, then the commit and whether it counts as live.
    queue: BinaryHeap<(i64, std::cmp::Reverse<usize>, Oid, bool)>,
    arrivals: usize,
    /// Queued commits that were not stale when they arrived.
    live: usize,
    common: Vec<Oid>,
    one_sided: std::collections::BTreeSet<(i64, Oid)>,
}

impl<'r> Walk<'r> {
    fn new(repo: &'r Repo, left: Oid, right: Oid) -> Result<Self> {
        let (flags, queue, common, one_sided) = Default::default();
        let mut walk = Self { repo, flags, queue, arrivals: 0, live: 0, common, one_sided };
        walk.paint(left, LEFT)?;
        walk.paint(right, RIGHT)?;
        Ok(walk)
    }

    fn paint(&mut self, id: Oid, paint: u8) -> Result<()> {
        let flags = self.flags.entry(id).or_default();
        if *flags & paint == paint {
            return Ok(());
        }
        *flags |= paint;
        let (time, live) = (self.repo.commit(id)?.time, *flags & STALE == 0);
        if *flags & BOTH == BOTH {
            self.one_sided.remove(&(time, id));
        } else {
            self.one_sided.insert((time, id));
        }
        self.arrivals += 1;
        self.live += usize::from(live);
        self.queue.push((time, std::cmp::Reverse(self.arrivals), id, live));
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let Some((_, _, id, live)) = self.queue.pop() else { return Ok(()) };
        self.live -= usize::from(live);
        let mut paint = self.flags[&id];
        if paint == BOTH {
            self.common.push(id);
            paint |= STALE;
        }
        self.repo.commit(id)?.parents.iter().try_for_each(|&parent| self.paint(parent, paint))
    }

    fn oldest_one_sided(&self) -> Option<(i64, Oid)> {
        self.one_sided.first().copied()
    }
}
