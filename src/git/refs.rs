//! Reading refs and reflogs: with gix, or with git where they are in a reftable.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::run::lines;
use super::{Branch, Checkout, Oid, Repo};
use crate::base::repo_path::{RepoPath, os_string};
use crate::base::{disk, wording};
use crate::finding::{Code, Context, Finding, Result};

/// One move of a ref.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    /// `None` where the ref was created.
    pub old: Option<Oid>,
    pub new: Oid,
    pub time: i64,
    pub message: String,
}

impl Repo {
    pub fn tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.ref_target(&branch.full())
    }

    /// As [`Self::tip`], where an absent branch is a refusal.
    pub fn require_tip(&self, branch: &Branch) -> Result<Oid> {
        self.tip(branch)?.ok_or_else(|| {
            Finding::error(Code::NoSuchRef, format!("there is no local branch {branch}"))
                .hint("`git branch --list` shows the branches")
                .into()
        })
    }

    /// The existing branch that a user named. An alias such as `master` means the one it stands for.
    pub fn named_branch(&self, name: &str) -> Result<Branch> {
        let Some(branch) = Branch::new(name) else {
            return Err(
                Finding::error(Code::NoSuchRef, format!("`{name}` is no branch name")).into()
            );
        };
        self.require_tip(&branch)?;
        let target = self.git().run("symbolic-ref --quiet").arg(branch.full_arg()).answer()?;
        Ok(target.and_then(|target| Branch::from_full(&target)).unwrap_or(branch))
    }

    pub(super) fn ref_target(&self, full: &[u8]) -> Result<Option<Oid>> {
        if self.shared.reftable {
            let listed = self.list_refs(full)?;
            return Ok(listed.into_iter().find(|(name, _)| name == full).map(|(_, id)| id));
        }

        let context = || format!("cannot read {}", String::from_utf8_lossy(full));
        let gix = self.gix();
        let found = gix.try_find_reference(gix::bstr::BStr::new(full)).with_context(context)?;

        // gix also tries the name below `refs/tags/` and the like.
        let Some(mut found) = found.filter(|found| found.name().as_bstr() == full) else {
            return Ok(None);
        };
        Ok(Some(Oid(found.follow_to_object().with_context(context)?.detach())))
    }

    /// The refs whose full names start with `prefix`.
    pub fn list_refs(&self, prefix: &[u8]) -> Result<Vec<(Vec<u8>, Oid)>> {
        // On every system, gix refuses a folder whose name Windows forbids, such as `aux`.
        let is_for_gix = <&gix::path::RelativePath>::try_from(prefix).is_ok();
        if self.shared.reftable || !is_for_gix {
            let git = self.git().run("for-each-ref").arg("--format=%(objectname) %(refname)");
            return parse_refs(&git.arg(os_string(prefix)).stdout()?);
        }

        let gix = self.gix();
        let platform = gix.references()?;
        // A damaged ref is skipped here, and reported by whatever needs that very ref.
        let refs = platform.prefixed(gix::bstr::BStr::new(prefix))?.flatten();
        Ok(refs
            .filter_map(|found| {
                Some((found.name().as_bstr().to_vec(), Oid(found.try_id()?.detach())))
            })
            .collect())
    }

    /// Whether git could create this branch: `a/b` cannot stand beside `a`, nor beside `a/b/c`.
    pub fn can_create(&self, branch: &Branch) -> Result<bool> {
        let full = RepoPath::new(branch.full());
        for name in full.ancestors().take_while(|name| name.parts().count() > 2) {
            if self.ref_target(name.bytes())?.is_some() {
                return Ok(false);
            }
        }
        Ok(self.list_refs(&[&branch.full()[..], b"/"].concat())?.is_empty())
    }

    pub fn branches(&self) -> Result<Vec<(Branch, Oid)>> {
        let refs = self.list_refs(b"refs/heads/")?.into_iter();
        Ok(refs.filter_map(|(name, id)| Some((Branch::from_full(&name)?, id))).collect())
    }

    /// The refs that go when a checkout goes.
    pub fn private_refs(&self, checkout: &Checkout) -> Result<Vec<Oid>> {
        let git =
            self.git_in(checkout).run("for-each-ref refs/worktree refs/bisect refs/rewritten");
        let refs = parse_refs(&git.arg("--format=%(objectname) %(refname)").stdout()?)?;
        Ok(refs.into_iter().map(|(_, id)| id).collect())
    }

    /// The commit that a user's revision means. Unlike in git, a branch wins over a tag.
    pub fn resolve(&self, revision: &str) -> Result<Oid> {
        let (name, suffix) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let whole = Oid::parse(name).ok().filter(|&id| self.commit(id).is_ok());
        let start = match (whole, Branch::new(name)) {
            (None, Some(branch)) => self.tip(&branch)?,
            _ => whole,
        };
        let spec = match start {
            Some(id) if suffix.is_empty() => return Ok(id),
            Some(id) => format!("{id}{suffix}^{{commit}}"),
            None => format!("{revision}^{{commit}}"),
        };

        let here = Checkout::without_files(&self.here.git_dir);
        let git = self.git_in(&here).run("rev-parse --verify --quiet --end-of-options").arg(spec);
        let output = git.exits(&[0, 1, 128])?;
        Oid::parse(&output.stdout).ok().filter(|_| output.status.success()).ok_or_else(|| {
            let said = wording::one_line(&String::from_utf8_lossy(&output.stderr));
            let cause = if said.is_empty() { said } else { format!(" ({said})") };
            Finding::error(Code::NoSuchRef, format!("`{revision}` names no commit here{cause}"))
                .hint("check the spelling with `git branch --all`, or `git fetch` it first")
                .into()
        })
    }

    /// The branch that `origin/HEAD` names, and the commit that it was last seen at.
    pub fn remote_default(&self) -> Result<Option<(Branch, Oid)>> {
        const HEAD: &str = "refs/remotes/origin/HEAD";
        let target = if self.shared.reftable {
            self.git().run("symbolic-ref --quiet").arg(HEAD).answer()?
        } else {
            let content = disk::unless_absent(std::fs::read(self.common_dir().join(HEAD)))?;
            content.and_then(|content| Some(content.strip_prefix(b"ref: ")?.to_vec()))
        };

        let Some(target) = target else { return Ok(None) };
        let target = target.trim_ascii();
        let branch = target.strip_prefix(b"refs/remotes/origin/").and_then(Branch::new);
        Ok(branch.zip(self.ref_target(target)?))
    }

    /// The local default branch, if there is one.
    pub fn default_branch(&self) -> Result<Option<Branch>> {
        if let Some(name) = self.config("msd.defaultBranch") {
            return match Branch::new(&name) {
                Some(branch) if self.tip(&branch)?.is_some() => Ok(Some(branch)),
                _ => {
                    let message =
                        format!("msd.defaultBranch is `{name}`, which is no local branch");
                    let hint = "`git config msd.defaultBranch BRANCH`";
                    Err(Finding::error(Code::NoDefaultBranch, message).hint(hint).into())
                }
            };
        }

        let remote = self.remote_default()?.map(|(branch, _)| branch);
        let usual = ["main", "master", "trunk"].map(String::from);
        let named = self.config("init.defaultBranch").into_iter().chain(usual);
        for branch in remote.into_iter().chain(named.filter_map(Branch::new)) {
            if self.tip(&branch)?.is_some() {
                return Ok(Some(branch));
            }
        }
        Ok(None)
    }

    /// The moves of a branch, oldest first.
    pub fn branch_log(&self, branch: &Branch) -> Result<Vec<LogEntry>> {
        self.log(self.common_dir(), &branch.full())
    }

    pub fn head_log(&self, checkout: &Checkout) -> Result<Vec<LogEntry>> {
        self.log(&checkout.git_dir, b"HEAD")
    }

    pub fn stash_log(&self) -> Result<Vec<LogEntry>> {
        self.log(self.common_dir(), b"refs/stash")
    }

    pub(super) fn log(&self, git_dir: &Path, name: &[u8]) -> Result<Vec<LogEntry>> {
        if self.shared.reftable {
            return self.log_from_git(git_dir, name);
        }

        let file = git_dir.join("logs").join(os_string(name));
        let content = disk::unless_absent(std::fs::read(&file))
            .with_context(|| format!("cannot read {}", file.display()))?
            .unwrap_or_default();
        let entries =
            gix::refs::file::log::iter::forward(&content).flatten().map(|line| LogEntry {
                old: Some(Oid(line.previous_oid())).filter(|id| !id.is_null()),
                new: Oid(line.new_oid()),
                time: line.signature.seconds(),
                message: line.message.to_string(),
            });
        Ok(entries.filter(|entry| !entry.new.is_null()).collect())
    }

    fn log_from_git(&self, git_dir: &Path, name: &[u8]) -> Result<Vec<LogEntry>> {
        let place = Checkout::without_files(git_dir);
        let git =
            self.git_in(&place).run("log -g --ignore-missing --no-show-signature --date=unix");
        let output = git.arg("--format=%H %gd %gs").arg(os_string(name)).arg("--").stdout()?;
        let mut entries: Vec<LogEntry> = Vec::new();
        for line in String::from_utf8_lossy(&output).lines().rev() {
            let mut parts = line.splitn(3, ' ');
            let new = Oid::parse(parts.next().unwrap_or_default())?;
            let time =
                parts.next().and_then(|at| at.rsplit_once('{')?.1.strip_suffix('}')?.parse().ok());
            let old = entries.last().map(|last| last.new);
            let message = parts.collect();
            entries.push(LogEntry { old, new, time: time.unwrap_or(0), message });
        }

        Ok(entries)
    }

    /// Whether a branch other than `own`, a tag or a remote branch holds `commit`.
    pub fn held_elsewhere(&self, commit: Oid, own: Option<&Branch>) -> Result<bool> {
        let git = self
            .git()
            .run("for-each-ref --count=2 --format=%(refname) refs/heads refs/tags refs/remotes");
        let output = git.arg(format!("--contains={commit}")).stdout()?;
        Ok(lines(&output).any(|name| Some(name.to_vec()) != own.map(Branch::full)))
    }
}

fn parse_refs(output: &[u8]) -> Result<Vec<(Vec<u8>, Oid)>> {
    let parse = |line: &[u8]| {
        let space = line.iter().position(|&byte| byte == b' ').context("git listed no ref name")?;
        Ok((line[space + 1..].to_vec(), Oid::parse(&line[..space])?))
    };
    lines(output).map(parse).collect()
}
