//! Ancestry, over one graph that all callers share.
//!
//! gix's own walks ignore grafts and count wrongly past a missing commit; here that is an error.

use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::sync::{MutexGuard, PoisonError};

use super::ancestors::KnownAncestors;
use super::{Oid, Repo};
use crate::finding::{Context, Result};

/// How two commits differ: the commits that only the first has, and only the second. Newest first.
#[derive(Default)]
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
    fn known_ancestors(&self) -> MutexGuard<'_, KnownAncestors> {
        self.shared.ancestors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The one that is already known to be an ancestor of the other.
    fn known_older(&self, one: Oid, other: Oid) -> Option<Oid> {
        let known = self.known_ancestors();
        known.has(one, other).then_some(other).or(known.has(other, one).then_some(one))
    }

    /// Whether `tip` is `commit` or descends from it.
    pub fn contains(&self, tip: Oid, commit: Oid) -> Result<bool> {
        if tip == commit {
            return Ok(true);
        }
        if let Some(older) = self.known_older(tip, commit) {
            return Ok(older == commit);
        }

        let mut walk = Walk::new(self, tip, commit)?;
        while walk.live > 0 && walk.flags[&commit] & LEFT == 0 {
            walk.step()?;
        }
        self.known_ancestors().learn(tip, walk.reached_from(LEFT));
        Ok(walk.flags[&commit] & LEFT != 0)
    }

    /// As [`Self::contains`], for a stored `commit` that may since have been collected as garbage.
    pub fn holds(&self, tip: Oid, commit: Oid) -> Result<bool> {
        Ok(self.has_object(commit) && self.contains(tip, commit)?)
    }

    /// The best common ancestor; `None` if the history at hand has none.
    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        if let Some(older) = self.known_older(one, other) {
            return Ok(Some(older));
        }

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

    /// The commits that `tip` has and each of `others` lacks. Newest first.
    pub fn commits_without(&self, tip: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        let (first, rest) = others.split_first().context("there is nothing to compare with")?;
        let mut commits = self.drift(tip, *first)?.ahead;

        for &other in rest {
            if commits.is_empty() {
                break;
            }
            let lacking: HashSet<_> = self.drift(tip, other)?.ahead.into_iter().collect();
            commits.retain(|commit| lacking.contains(commit));
        }
        Ok(commits)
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

        Ok(Drift { ahead: walk.only(LEFT), behind: walk.only(RIGHT) })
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
    one_sided: BTreeSet<(i64, Oid)>,
    /// Each commit with its time, in the order in which they were first reached.
    reached: Vec<(i64, Oid)>,
}

impl<'r> Walk<'r> {
    fn new(repo: &'r Repo, left: Oid, right: Oid) -> Result<Self> {
        let mut walk = Self {
            repo,
            flags: HashMap::new(),
            queue: BinaryHeap::new(),
            arrivals: 0,
            live: 0,
            common: Vec::new(),
            one_sided: BTreeSet::new(),
            reached: Vec::new(),
        };

        walk.paint(left, LEFT)?;
        walk.paint(right, RIGHT)?;
        Ok(walk)
    }

    fn paint(&mut self, id: Oid, paint: u8) -> Result<()> {
        let flags = self.flags.entry(id).or_default();
        if *flags & paint == paint {
            return Ok(());
        }

        let time = self.repo.commit(id)?.time;
        if *flags == 0 {
            self.reached.push((time, id));
        }

        *flags |= paint;
        let live = *flags & STALE == 0;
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

    fn reached_from(&self, side: u8) -> Vec<Oid> {
        self.flags.iter().filter(|(_, flags)| *flags & side != 0).map(|(id, _)| *id).collect()
    }

    /// The commits that only this side has. Of those made in one second, a child comes first.
    fn only(&self, side: u8) -> Vec<Oid> {
        let mut commits: Vec<_> =
            self.reached.iter().filter(|(_, id)| self.flags[id] & BOTH == side).collect();
        commits.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
        commits.into_iter().map(|(_, id)| *id).collect()
    }

    fn oldest_one_sided(&self) -> Option<(i64, Oid)> {
        self.one_sided.first().copied()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;
    use crate::git::{GitEnvironment, Location};

    const COMMITS: usize = 40;

    fn git(folder: &std::path::Path, args: &[&str], input: &str) -> Vec<Oid> {
        let mut child = Command::new("git")
            .args(args)
            .current_dir(folder)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();

        let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        output.lines().filter_map(|line| Oid::parse(line).ok()).collect()
    }

    /// A tangle of branches and merges, in which every seventh clock is wrong by `skew`.
    fn history(folder: &std::path::Path, skew: i64) -> Vec<Oid> {
        let mut script = String::new();
        for number in 1..=COMMITS {
            let time = 100_000 + 10 * number as i64 + if number % 7 == 0 { skew } else { 0 };
            script += &format!("commit refs/heads/b{number}\nmark :{number}\n");
            script += &format!("committer T <t@example.invalid> {time} +0000\ndata 0\n");
            if number > 3 {
                script += &format!("from :{}\n", number - 1 - number % 3);
            }
            if number % 5 == 0 {
                script += &format!("merge :{}\n", number - 4);
            }
            script += &format!("\nget-mark :{number}\n");
        }

        git(folder, &["init", "-q"], "");
        git(folder, &["fast-import", "--quiet"], &script)
    }

    fn assert_agrees_with_git(folder: &std::path::Path, commits: &[Oid]) {
        assert_eq!(commits.len(), COMMITS);
        let location = Location::require(folder, &[]).unwrap();
        let repo = Repo::open(location, &GitEnvironment::default()).unwrap();
        let ancestors: HashMap<_, BTreeSet<_>> = commits
            .iter()
            .map(|&id| (id, git(folder, &["rev-list", &id.to_string()], "").into_iter().collect()))
            .collect();

        for (&one, own) in &ancestors {
            for (&other, others) in &ancestors {
                assert_eq!(repo.contains(one, other).unwrap(), own.contains(&other));
                assert_eq!(
                    BTreeSet::from_iter(repo.drift(one, other).unwrap().ahead),
                    own - others
                );

                // A best common ancestor is one that no other common ancestor descends from.
                let common = own & others;
                match repo.merge_base(one, other).unwrap() {
                    Some(base) => assert_eq!(
                        common.iter().filter(|id| ancestors[id].contains(&base)).count(),
                        1
                    ),
                    None => assert!(common.is_empty()),
                }
            }
        }
    }

    #[test]
    fn ancestry_is_gits_whatever_the_clocks_say() {
        for skew in [0, -45, 45, -5000, 5000] {
            let folder = tempfile::tempdir().unwrap();
            assert_agrees_with_git(folder.path(), &history(folder.path(), skew));
        }
    }

    #[test]
    fn ancestry_follows_grafts() {
        let folder = tempfile::tempdir().unwrap();
        let commits = history(folder.path(), 0);
        let grafts = format!("{}\n{} {}\n", commits[19], commits[29], commits[4]);
        std::fs::create_dir_all(folder.path().join(".git/info")).unwrap();
        std::fs::write(folder.path().join(".git/info/grafts"), grafts).unwrap();
        assert_agrees_with_git(folder.path(), &commits);
    }
}
