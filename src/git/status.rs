//! Uncommitted state. It comes from git, since gix's own status fails on a sparse index and can miss edits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::entry::parse_raw_diff;
use super::run::{self, Git, fields, joined};
use super::{Branch, Change, Checkout, Oid, Repo};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk};
use crate::finding::{Context, Result, bail};
use crate::git::TreeEntry;

/// How much to ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Only edits.
    Tracked,
    /// Edits, and untracked folders as one entry each.
    Quick,
    /// Each untracked file on its own.
    EachFile,
    /// Also ignored paths, and edits that `assume-unchanged` or `skip-worktree` hide.
    Everything,
}

#[derive(Clone, Debug, Default)]
pub struct Dirt {
    pub staged: Vec<RepoPath>,
    pub edited: Vec<RepoPath>,
    pub untracked: Vec<RepoPath>,
    pub ignored: Vec<RepoPath>,
    /// Those of the edited paths that hold a conflict.
    pub conflicted: Vec<RepoPath>,
    /// Those of the edited paths that `git status` is told not to look at.
    pub hidden: Vec<RepoPath>,
}

impl Dirt {
    /// Everything uncommitted that is not ignored.
    pub fn paths(&self) -> BTreeSet<&RepoPath> {
        self.staged.iter().chain(&self.edited).chain(&self.untracked).collect()
    }
}

/// Installed packages that are shared through a link, which a rule like `node_modules/` does not match.
fn is_linked_install(checkout: &Checkout, path: &RepoPath) -> bool {
    const INSTALLS: &[&str] =
        &["node_modules", ".venv", "venv", ".tox", "target", "vendor", "Pods"];
    let link = path.on_disk(&checkout.root);
    INSTALLS.contains(&&*path.name())
        && link.is_symlink()
        && (!link.exists() || !disk::real_path(&link).starts_with(&checkout.root))
}

impl Repo {
    /// The files that the checkout tracks, and those that `git add` would take.
    pub fn unignored_files(&self, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let output = self
            .git_in(checkout)
            .run("ls-files -z --cached --others --exclude-standard")
            .stdout()?;
        Ok(fields(&output).map(RepoPath::new).collect())
    }

    pub fn dirt(&self, checkout: &Checkout, scope: Scope) -> Result<Dirt> {
        match self.suspects(checkout) {
            Some(suspects) if suspects.is_empty() => Ok(Dirt::default()),
            Some(suspects) => self.ask_git_status(checkout, scope, &suspects),
            None => self.dirt_below(checkout, scope, &[]),
        }
    }

    /// Only in these files and folders, unless there are none.
    pub fn dirt_below(
        &self,
        checkout: &Checkout,
        scope: Scope,
        paths: &[RepoPath],
    ) -> Result<Dirt> {
        let mut dirt = self.ask_git_status(checkout, scope, paths)?;
        if scope == Scope::Everything {
            dirt.hidden = self.hidden_edits(checkout)?;
            dirt.edited.extend(dirt.hidden.clone());
        }
        Ok(dirt)
    }

    fn ask_git_status(
        &self,
        checkout: &Checkout,
        scope: Scope,
        paths: &[RepoPath],
    ) -> Result<Dirt> {
        let options: &[_] = match scope {
            Scope::Tracked => &["--untracked-files=no"],
            Scope::Quick => &["--untracked-files=normal"],
            Scope::EachFile => &["--untracked-files=all"],
            Scope::Everything => &["--untracked-files=all", "--ignored=matching"],
        };
        let git = self
            .git_in(checkout)
            .run("status --porcelain -z --no-renames --ignore-submodules=none");
        let paths = paths.iter().map(|path| path.on_disk(Path::new(".")));
        let git = git.env("GIT_LITERAL_PATHSPECS", "1").args(options).arg("--").args(paths);

        let mut dirt = Dirt::default();
        for field in fields(&git.stdout()?) {
            let [index, file, b' ', path @ ..] = field else { bail!("cannot read `git status`") };
            let path = RepoPath::new(path);
            match (index, file) {
                (b'?', _) if is_linked_install(checkout, &path) => dirt.ignored.push(path),
                (b'?', _) => dirt.untracked.push(path),
                (b'!', _) => dirt.ignored.push(path),
                _ => {
                    let conflicts = matches!(
                        (index, file),
                        (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D')
                    );
                    if conflicts {
                        dirt.conflicted.push(path.clone());
                    }
                    if *index != b' ' {
                        dirt.staged.push(path.clone());
                    }
                    if *file != b' ' {
                        dirt.edited.push(path);
                    }
                }
            }
        }

        Ok(dirt)
    }

    /// Every path of the index, once.
    pub fn indexed(&self, checkout: &Checkout) -> Result<Vec<(RepoPath, TreeEntry)>> {
        let mut files = Vec::new();

        for field in fields(&self.git_in(checkout).run("ls-files --stage -z").stdout()?) {
            let tab =
                field.iter().position(|&byte| byte == b'\t').context("cannot read the index")?;
            let mut words = str::from_utf8(&field[..tab])?.split(' ');
            let entry = TreeEntry::parse(
                words.next().unwrap_or_default(),
                words.next().unwrap_or_default(),
            )?;
            files.extend(entry.map(|entry| (RepoPath::new(&field[tab + 1..]), entry)));
        }

        files.dedup_by(|a, b| a.0 == b.0);
        Ok(files)
    }

    pub fn hidden_edits(&self, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let mut hidden = Vec::new();
        for field in fields(&self.git_in(checkout).run("ls-files -v --stage -z").stdout()?) {
            if !matches!(field, [b'S' | b'a'..=b'z', ..]) {
                continue;
            }

            let tab =
                field.iter().position(|&byte| byte == b'\t').context("cannot read the index")?;
            let id =
                Oid::parse(field[..tab].split(|&byte| byte == b' ').nth(2).unwrap_or_default())?;
            let path = RepoPath::new(&field[tab + 1..]);
            let file = path.on_disk(&checkout.root);
            if disk::exists(&file) && !disk::is_folder(&file) {
                hidden.push((path, id));
            }
        }

        let unchanged = self.files_that_are(checkout, &hidden)?;
        Ok(hidden
            .into_iter()
            .map(|(path, _)| path)
            .filter(|path| !unchanged.contains(path))
            .collect())
    }

    /// Those of the files that hold their blob, as they stand or after git's filters.
    pub fn files_that_are(
        &self,
        checkout: &Checkout,
        files: &[(RepoPath, Oid)],
    ) -> Result<HashSet<RepoPath>> {
        let mut same = HashSet::new();
        let mut unsure = Vec::new();
        for (path, blob) in files {
            let file = path.on_disk(&checkout.root);
            match self.hash_file(&file) {
                Ok(hashed) if hashed == *blob => drop(same.insert(path.clone())),
                Ok(_) if !file.is_symlink() => unsure.push((path, blob)),
                _ => {}
            }
        }
        if unsure.is_empty() {
            return Ok(same);
        }

        let input = unsure.iter().flat_map(|(path, _)| run::quoted(path.bytes())).collect();
        let filtered =
            self.git_in(checkout).run("hash-object --stdin-paths").input(input).stdout()?;
        for ((path, blob), id) in unsure.into_iter().zip(run::lines(&filtered)) {
            if Oid::parse(id)? == *blob {
                same.insert(path.clone());
            }
        }
        Ok(same)
    }

    /// Whether a remote branch of the submodule at `root` holds `commit`; `None` if that
    /// is no repository, or lacks the commit.
    pub fn is_published_in(root: &Path, commit: Oid) -> Option<bool> {
        if !disk::exists(&root.join(".git")) {
            return None;
        }
        let git = Git::new(root)
            .run("for-each-ref --count=1 refs/remotes")
            .arg(format!("--contains={commit}"));
        Some(!git.stdout().ok()?.is_empty())
    }

    /// The objects up to `commit`, in the repository at `root`, that none of its remotes has.
    pub fn unpushed_objects_in(root: &Path, commit: Oid) -> Result<Vec<Oid>> {
        let git =
            Git::new(root).run("rev-list --objects --no-object-names").arg(commit.to_string());
        let listing = git.args(["--not", "--remotes"]).stdout()?;
        listing
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.is_empty())
            .map(Oid::parse)
            .collect()
    }

    /// What is staged on top of `head`, in the checkout's own index or in another.
    pub fn staged(
        &self,
        checkout: &Checkout,
        head: Option<Oid>,
        index: Option<&Path>,
    ) -> Result<Vec<Change>> {
        let head = head.unwrap_or_else(|| Oid(self.gix().object_hash().empty_tree()));
        let mut git =
            self.git_in(checkout).run("diff-index --cached --raw -z --no-renames --no-abbrev");
        if let Some(index) = index {
            git = git.env("GIT_INDEX_FILE", index);
        }
        parse_raw_diff(&git.args(["--ignore-submodules=none", &head.to_string(), "--"]).stdout()?)
    }

    /// Those of `changes`, which have led to `head`, for which the index still has the old entry.
    pub fn lacking_in_index<'c>(
        &self,
        checkout: &Checkout,
        head: Oid,
        changes: &'c [Change],
    ) -> Result<Vec<&'c Change>> {
        let staged = self.staged(checkout, Some(head), None)?;
        let staged: HashMap<_, _> = staged.iter().map(|entry| (&entry.path, entry.new)).collect();
        Ok(changes.iter().filter(|change| staged.get(&change.path) == Some(&change.old)).collect())
    }

    /// Whether git refuses the index itself, rather than failing for a passing cause.
    pub fn is_index_damaged(&self, checkout: &Checkout, index: &Path) -> bool {
        let git = self.git_in(checkout).env("GIT_INDEX_FILE", index).run("ls-files --unmerged");
        git.exits(&[0, 128])
            .is_ok_and(|output| String::from_utf8_lossy(&output.stderr).contains("index"))
    }

    /// The untracked files, ignored or not, that `pathspecs` name as seen from `folder`. With no
    /// pathspec, it is all of them.
    pub fn untracked_named(
        &self,
        checkout: &Checkout,
        folder: &Path,
        pathspecs: &[String],
    ) -> Result<Vec<RepoPath>> {
        let git = self.git_in(checkout).arg("-C").arg(folder);
        let git = git.run("ls-files -z --others --full-name --").args(pathspecs);
        let output = git.args(pathspecs.is_empty().then_some(":/")).stdout()?;
        Ok(fields(&output).map(RepoPath::new).collect())
    }

    /// The untracked files that the checkout's `.worktreeinclude` names.
    pub fn included_files(&self, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        self.included_for(checkout, None)
    }

    /// As [`Self::included_files`], by the list that is committed on `target`, whichever branch the
    /// checkout is on. Only a list that is not committed at all is read from the checkout.
    pub fn included_for(
        &self,
        checkout: &Checkout,
        target: Option<&Branch>,
    ) -> Result<Vec<RepoPath>> {
        let name = RepoPath::new(".worktreeinclude");
        if let Some(tip) = target.map_or(Ok(None), |target| self.tip(target))? {
            if let Some(entry) = self.entry_at(tip, &name)? {
                let patterns = decode::text(&self.blob(entry.id, SETTINGS_BYTES)?)
                    .context("cannot read .worktreeinclude")?;
                return self.untracked_matching(checkout, &patterns);
            }
            if let Some(head) = self.head(&checkout.git_dir)?.commit
                && self.entry_at(head, &name)?.is_some()
            {
                return Ok(Vec::new());
            }
        }
        let list = checkout.root.join(".worktreeinclude");
        if !disk::exists(&list) {
            return Ok(Vec::new());
        }
        let patterns = decode::read_file(&list, SETTINGS_BYTES)
            .with_context(|| format!("cannot read {}", list.display()))?;
        self.untracked_matching(checkout, &patterns)
    }

    /// The untracked files that `patterns`, in gitignore syntax, name.
    fn untracked_matching(&self, checkout: &Checkout, patterns: &str) -> Result<Vec<RepoPath>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, patterns)?;
        let git = self.git_in(checkout).run("ls-files -z --others --ignored --exclude-from");
        let output = git.arg(file.path()).stdout()?;
        // An entry that ends in a slash is another repository.
        Ok(fields(&output).filter(|path| !path.ends_with(b"/")).map(RepoPath::new).collect())
    }

    /// Those of `paths` that the checkout ignores.
    pub fn ignored_among(&self, checkout: &Checkout, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let git = self.git_in(checkout).run("check-ignore -z --stdin").input(joined(paths));
        Ok(fields(&git.answer()?.unwrap_or_default()).map(RepoPath::new).collect())
    }
}
