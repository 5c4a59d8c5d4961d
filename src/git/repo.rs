//! An open repository: its config, its objects, and the way to start git in it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tempfile::TempDir;

use super::commit::{Commit, CommitCache};
use super::run::{self, Git};
use super::{Change, Checkout, GitEnvironment, Location, Oid};
use crate::base::escape::shell;
use crate::base::limits::OBJECT_BYTES;
use crate::base::{decode, privacy};
use crate::finding::{Code, Context, Error, Finding, Next, Result, ensure, hint};

const KNOWN_EXTENSIONS: &[&str] = &[
    "noop",
    "noop-v1",
    "preciousobjects",
    "partialclone",
    "worktreeconfig",
    "objectformat",
    "compatobjectformat",
    "refstorage",
    "relativeworktrees",
    "submodulepathconfig",
];

/// Cheap to clone; clones share one handle and one commit graph.
#[derive(Clone)]
pub struct Repo {
    pub here: Location,
    /// Whether git may add objects, and fetch what a partial clone lacks. Commands that only read never do.
    may_write: bool,
    pub(super) shared: Arc<Shared>,
}

/// The parents that `shallow` and `info/grafts` put in place of a commit's own.
type Grafts = HashMap<Oid, Vec<Oid>>;

type Diffs = HashMap<(Option<Oid>, Oid), Arc<[Change]>>;

pub(super) struct Shared {
    gix: Mutex<gix::Repository>,
    pub reftable: bool,
    commits: CommitCache,
    pub ancestors: Mutex<super::ancestors::KnownAncestors>,
    grafts: OnceLock<Grafts>,
    pub diffs: Mutex<Diffs>,
    /// In a dry run, where new objects go.
    pub rehearsal: OnceLock<TempDir>,
}

impl Repo {
    pub fn open(here: Location, environment: &GitEnvironment) -> Result<Self> {
        let broken = |cause: String| {
            let message = format!("cannot open {}: {cause}", here.git_dir.display());
            Finding::error(Code::BrokenRepo, message)
                .hint(hint!("`{}` looks for the damage", Next::owner("doctor")))
        };

        // gix would also ask who owns `core.worktree`, and so refuse the damage that `doctor` mends.
        let is_own = [&here.git_dir, &here.common_dir]
            .into_iter()
            .chain(&here.root)
            .all(|path| gix::sec::identity::is_path_owned_by_current_user(path).unwrap_or(false));
        // Only git knows every way in which `safe.directory` can be given.
        if !is_own && let Some(complaint) = Self::complaint_about(&here) {
            let folder = shell(here.root.as_ref().unwrap_or(&here.git_dir).display());
            let hint = format!(
                "if you trust its owner, `git config --global --add safe.directory {folder}`"
            );
            return Err(broken(complaint.to_string()).hint(hint).into());
        }

        let options = gix::open::Options::default()
            .open_path_as_is(true)
            .config_overrides([
                format!("gitoxide.objects.allocLimit={OBJECT_BYTES}"),
                // Unlike git, gix would refuse a branch such as `feature/aux` on every system.
                format!("core.protectNTFS={}", cfg!(windows)),
            ])
            .with_trust(Some(gix::sec::Trust::Full))
            .cli_overrides(overrides(environment.config_parameters.as_deref().unwrap_or_default()));

        let gix = gix::open_opts(&here.git_dir, options)
            .map_err(|error| broken(format!("{:#}", anyhow::Error::from(error))))?;
        if let Some(name) = unknown_extension(&gix) {
            return Err(
                broken(format!("it needs extensions.{name}, which is not supported")).into()
            );
        }

        let storage = gix.config_snapshot().string("extensions.refStorage");
        let shared = Shared {
            reftable: storage.is_some_and(|storage| storage != "files"),
            gix: Mutex::new(gix),
            commits: environment.shared_commits.clone().unwrap_or_default(),
            ancestors: Mutex::default(),
            grafts: OnceLock::new(),
            diffs: Mutex::default(),
            rehearsal: OnceLock::new(),
        };
        Ok(Self { here, may_write: false, shared: Arc::new(shared) })
    }

    pub fn writing(self) -> Self {
        Self { may_write: true, ..self }
    }

    /// From now on, new objects go to a temporary folder. A dry run can then build its merges and
    /// commits as the real run would, and still write nothing to the repository.
    pub fn rehearse(&self) -> Result<()> {
        let mut gix = self.gix();
        if self.is_rehearsal() {
            return Ok(());
        }

        let objects = self.temporary_objects()?;
        gix.objects = gix::odb::at(objects.path(), gix.object_hash())?.into();
        self.shared.rehearsal.get_or_init(|| objects);
        Ok(())
    }

    /// Comes before whatever makes objects, so that a command that only reads leaves none behind.
    pub(super) fn prepare_to_write(&self) -> Result<()> {
        if self.may_write { Ok(()) } else { self.rehearse() }
    }

    pub(super) fn is_rehearsal(&self) -> bool {
        self.shared.rehearsal.get().is_some()
    }

    /// The object directory that new objects go to.
    pub(super) fn objects_folder(&self) -> PathBuf {
        let rehearsal = self.shared.rehearsal.get();
        rehearsal
            .map_or_else(|| self.common_dir().join("objects"), |folder| folder.path().to_owned())
    }

    /// An empty object directory that has the repository's objects behind it.
    pub(super) fn temporary_objects(&self) -> Result<TempDir> {
        let behind = self.objects_folder();

        let objects = privacy::temporary_folder().context("cannot create a temporary folder")?;
        fs::create_dir(objects.path().join("info"))?;
        fs::write(
            objects.path().join("info/alternates"),
            run::quoted(behind.as_os_str().as_encoded_bytes()),
        )?;
        Ok(objects)
    }

    /// Spends memory on reading the same trees again and again.
    pub fn cache_objects(&self) {
        self.gix().object_cache_size_if_unset(8 << 20);
    }

    pub fn common_dir(&self) -> &Path {
        &self.here.common_dir
    }

    pub(super) fn gix(&self) -> MutexGuard<'_, gix::Repository> {
        locked(&self.shared.gix)
    }

    pub fn config(&self, key: &str) -> Option<String> {
        self.gix().config_snapshot().string(key).map(|value| value.to_string())
    }

    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.gix().config_snapshot().boolean(key)
    }

    /// The name of the repository that `origin` is, in lower case.
    pub fn origin_name(&self) -> Option<String> {
        let url = self.config("remote.origin.url").filter(|url| url.contains(':'))?.to_lowercase();
        Some(
            url.trim_end_matches('/')
                .trim_end_matches(".git")
                .rsplit(['/', ':'])
                .next()?
                .to_owned(),
        )
    }

    /// What git itself says against the repository, which for a broken config names the line.
    pub fn complaint_about(location: &Location) -> Option<Error> {
        Git::new(location.root.as_ref().unwrap_or(&location.git_dir))
            .run("rev-parse --git-dir")
            .stdout()
            .err()
    }

    /// A path from the config, with `~` expanded.
    pub fn config_path(&self, key: &str) -> Option<PathBuf> {
        self.gix().config_snapshot().trusted_path(key).ok().flatten()
    }

    /// `core.bare` or `core.worktree` as it applies to the checkout of `git_dir`, and its file.
    pub fn layout_setting(&self, git_dir: &Path, key: &str) -> Option<(String, PathBuf)> {
        let per_worktree = self.config_flag("extensions.worktreeConfig") == Some(true);
        let own = git_dir.join("config.worktree");
        if per_worktree
            && let Ok(file) =
                gix::config::File::from_path_no_includes(own.clone(), gix::config::Source::Worktree)
            && let Some(value) = file.string(key)
        {
            return Some((value.to_string(), own));
        }

        // Without the extension, git applies these two settings to the primary checkout alone.
        if !per_worktree && git_dir != self.common_dir() {
            return None;
        }

        let gix = self.gix();
        let shared = |meta: &gix::config::file::Metadata| meta.source == gix::config::Source::Local;
        let value = gix.config_snapshot().plumbing().string_filter(key, shared)?;
        Some((value.to_string(), self.common_dir().join("config")))
    }

    /// The file that calls the checkout of `git_dir` bare, if one does.
    pub fn bare_setting(&self, git_dir: &Path) -> Option<PathBuf> {
        let (value, file) = self.layout_setting(git_dir, "core.bare")?;
        let is_bare = gix::config::Boolean::try_from(gix::bstr::BStr::new(&value)).ok()?;
        is_bare.is_true().then_some(file)
    }

    pub fn commit(&self, id: Oid) -> Result<Arc<Commit>> {
        if let Some(commit) = locked(&self.shared.commits.0).get(&id) {
            return Ok(commit.clone());
        }

        let mut commit =
            self.read_commit(id).with_context(|| format!("cannot read commit {id}"))?;
        if let Some(parents) = self.shared.grafts.get_or_init(|| self.read_grafts()).get(&id) {
            commit.parents = parents.clone();
        }

        let commit = Arc::new(commit);
        locked(&self.shared.commits.0).insert(id, commit.clone());
        Ok(commit)
    }

    fn read_commit(&self, id: Oid) -> Result<Commit> {
        let gix = self.gix();
        let commit = gix.find_commit(id.0)?;
        Ok(Commit {
            tree: Oid(commit.tree_id()?.detach()),
            parents: commit.parent_ids().map(|id| Oid(id.detach())).collect(),
            time: commit.committer()?.seconds(),
        })
    }

    fn read_grafts(&self) -> Grafts {
        let mut grafts = Grafts::new();
        for name in ["info/grafts", "shallow"] {
            let content = fs::read_to_string(self.common_dir().join(name)).unwrap_or_default();
            for line in content.lines() {
                let mut ids = line.split(' ').map_while(|hex| Oid::parse(hex).ok());
                if let Some(commit) = ids.next() {
                    grafts.insert(commit, ids.collect());
                }
            }
        }
        grafts
    }

    pub fn is_shallow(&self) -> bool {
        fs::metadata(self.common_dir().join("shallow")).is_ok_and(|meta| meta.len() > 0)
    }

    /// The content of a blob, unless it is larger than `limit`.
    pub fn blob(&self, id: Oid, limit: u64) -> Result<Vec<u8>> {
        let found = self.gix().try_find_object(id.0).map(|found| Some(found?.detach().data));
        let bytes = match found {
            Ok(Some(bytes)) => bytes,
            Ok(None) => self.read_missing("blob", id)?,
            Err(error) => {
                decode::within(self.gix().find_header(id.0)?.size(), limit)?;
                return Err(error.into());
            }
        };

        decode::within(bytes.len() as u64, limit)?;
        Ok(bytes)
    }

    /// An object that gix did not find, which git may fetch in a partial clone.
    pub(super) fn read_missing(&self, kind: &str, id: Oid) -> Result<Vec<u8>> {
        let missing = format!(
            "the {kind} {} is not in this clone; in a partial clone, `git cat-file -e {id}` fetches it",
            id.short()
        );
        ensure!(self.may_write, missing);
        self.git().run("cat-file").args([kind, &id.to_string()]).stdout().context(missing)
    }

    pub fn has_object(&self, id: Oid) -> bool {
        self.gix().has_object(id.0)
    }

    /// The id that the bytes of a file or link would have as a blob, with no filter applied.
    pub fn hash_file(&self, path: &Path) -> Result<Oid> {
        let kind = self.gix().object_hash();
        let blob = gix::objs::Kind::Blob;
        let meta = std::fs::symlink_metadata(path)?;
        if meta.is_symlink() {
            let target = std::fs::read_link(path)?;
            return Ok(Oid(gix::objs::compute_hash(
                kind,
                blob,
                target.as_os_str().as_encoded_bytes(),
            )?));
        }

        ensure!(meta.is_file(), "{} is no file", path.display());
        let mut file = std::fs::File::open(path)?;
        let progress = &mut gix::progress::Discard;
        let stop = &Default::default();
        Ok(Oid(gix::objs::compute_stream_hash(kind, blob, &mut file, meta.len(), progress, stop)?))
    }

    /// git, for what all checkouts share.
    pub(super) fn git(&self) -> Git {
        self.git_in(&Checkout::without_files(self.common_dir()))
    }

    /// git, aimed at one checkout whatever `core.bare` and `core.worktree` say. It takes no
    /// optional lock, so a command that only reads leaves the index as it was.
    pub(super) fn git_in(&self, checkout: &Checkout) -> Git {
        let root = if checkout.root.is_dir() { &checkout.root } else { &checkout.git_dir };
        let mut git = Git::new(root)
            .env("GIT_DIR", &checkout.git_dir)
            .env("GIT_WORK_TREE", root)
            .env("GIT_OPTIONAL_LOCKS", "0");
        if let Some(objects) = self.shared.rehearsal.get() {
            git = git.env("GIT_OBJECT_DIRECTORY", objects.path());
        }
        if self.may_write { git } else { git.env("GIT_NO_LAZY_FETCH", "1") }
    }
}

/// The caches hold only finished values, so one that a panic left locked is still sound.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// gix ignores what git would refuse to open.
fn unknown_extension(gix: &gix::Repository) -> Option<String> {
    let config = gix.config_snapshot();
    if config.integer("core.repositoryFormatVersion").unwrap_or(0) == 0 {
        return None;
    }
    let sections = config.plumbing().sections_by_name("extensions")?;
    let mut names = sections.flat_map(|section| {
        section.value_names().map(|name| name.to_string().to_lowercase()).collect::<Vec<_>>()
    });
    names.find(|name| !KNOWN_EXTENSIONS.contains(&name.as_str()))
}

/// `'key'='value' 'key'='value'`, in shell quoting, as `key=value` items.
fn overrides(parameters: &str) -> Vec<String> {
    shlex::Shlex::new(parameters).filter(|item| !item.is_empty()).collect()
}
