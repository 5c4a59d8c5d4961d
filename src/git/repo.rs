//! An open repository: its config, its objects, and the way to start git in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};

use super::graph::{Commit, Grafts};
use super::run::Git;
use super::{Change, Checkout, Environment, Location, Oid};
use crate::limits::OBJECT_BYTES;
use crate::report::{Code, Finding};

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
    /// Whether git may fetch what a partial clone lacks. Commands that only read never do.
    may_fetch: bool,
    pub(super) shared: Arc<Shared>,
}

type Diffs = HashMap<(Option<Oid>, Oid), Arc<[Change]>>;

pub(super) struct Shared {
    gix: Mutex<gix::Repository>,
    pub reftable: bool,
    pub commits: Mutex<HashMap<Oid, Arc<Commit>>>,
    pub grafts: OnceLock<Grafts>,
    pub diffs: Mutex<Diffs>,
}

impl Repo {
    pub fn open(here: Location, environment: &Environment) -> Result<Self> {
        let broken = |cause: String| {
            let message = format!("cannot open {}: {cause}", here.git_dir.display());
            Finding::error(Code::BrokenRepo, message).hint("`git msd doctor` looks for the damage")
        };
        // gix would also ask who owns `core.worktree`, and so refuse the damage that `doctor` mends.
        let is_own = |path: &PathBuf| {
            gix::sec::identity::is_path_owned_by_current_user(path).unwrap_or(false)
        };
        let is_trusted =
            [&here.git_dir, &here.common_dir].into_iter().chain(&here.root).all(is_own);
        let options = gix::open::Options::default()
            .open_path_as_is(true)
            .config_overrides([format!("gitoxide.objects.allocLimit={OBJECT_BYTES}")])
            .with_trust(is_trusted.then_some(gix::sec::Trust::Full))
            .bail_if_untrusted(!is_trusted)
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
            commits: Mutex::default(),
            grafts: OnceLock::new(),
            diffs: Mutex::default(),
        };
        Ok(Self { here, may_fetch: false, shared: Arc::new(shared) })
    }

    pub fn fetching(self, may_fetch: bool) -> Self {
        Self { may_fetch, ..self }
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
    pub fn complaint_about(location: &Location) -> Option<anyhow::Error> {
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
        ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str()).then_some(file)
    }

    /// The content of a blob, unless it is larger than `limit`.
    pub fn blob(&self, id: Oid, limit: u64) -> Result<Vec<u8>> {
        let found = self.gix().try_find_object(id.0).map(|found| Some(found?.detach().data));
        let bytes = match found {
            Ok(Some(bytes)) => bytes,
            Ok(None) => self.read_missing("blob", id)?,
            Err(error) => {
                crate::text::within(self.gix().find_header(id.0)?.size(), limit)?;
                return Err(error.into());
            }
        };
        crate::text::within(bytes.len() as u64, limit)?;
        Ok(bytes)
    }

    /// An object that gix did not find, which git may fetch in a partial clone.
    pub(super) fn read_missing(&self, kind: &str, id: Oid) -> Result<Vec<u8>> {
        let missing = format!(
            "the {kind} {} is not in this clone; in a partial clone, `git cat-file -e {id}` fetches it",
            id.short()
        );
        anyhow::ensure!(self.may_fetch, missing);
        self.read().run("cat-file").args([kind, &id.to_string()]).stdout().context(missing)
    }

    pub fn has_object(&self, id: Oid) -> bool {
        self.gix().has_object(id.0)
    }

    /// The id that the bytes of a file or link would have as a blob, with no filter applied.
    pub fn hash_file(&self, path: &Path) -> Result<Oid> {
        let (kind, blob) = (self.gix().object_hash(), gix::objs::Kind::Blob);
        let meta = std::fs::symlink_metadata(path)?;
        if meta.is_symlink() {
            let target = std::fs::read_link(path)?;
            return Ok(Oid(gix::objs::compute_hash(
                kind,
                blob,
                target.as_os_str().as_encoded_bytes(),
            )?));
        }
        anyhow::ensure!(meta.is_file(), "{} is no file", path.display());
        let mut file = std::fs::File::open(path)?;
        let (progress, stop) = (&mut gix::progress::Discard, &Default::default());
        Ok(Oid(gix::objs::compute_stream_hash(kind, blob, &mut file, meta.len(), progress, stop)?))
    }

    /// git, to read what all checkouts share.
    pub(super) fn read(&self) -> Git {
        let common = self.common_dir().to_owned();
        self.read_in(&Checkout { root: common.clone(), git_dir: common })
    }

    /// git, to read one checkout whatever `core.bare` and `core.worktree` say, and write nothing.
    pub(super) fn read_in(&self, checkout: &Checkout) -> Git {
        let root = if checkout.root.is_dir() { &checkout.root } else { &checkout.git_dir };
        let git = Git::new(root)
            .env("GIT_DIR", &checkout.git_dir)
            .env("GIT_WORK_TREE", root)
            .env("GIT_OPTIONAL_LOCKS", "0");
        if self.may_fetch { git } else { git.env("GIT_NO_LAZY_FETCH", "1") }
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
    let (mut items, mut quoted) = (vec![String::new()], false);
    let mut chars = parameters.chars();
    while let Some(c) = chars.next() {
        let literal = match c {
            '\'' => {
                quoted = !quoted;
                None
            }
            ' ' if !quoted => {
                items.push(String::new());
                None
            }
            '\\' if !quoted => chars.next(),
            _ => Some(c),
        };
        if let Some(item) = items.last_mut() {
            item.extend(literal);
        }
    }
    items.retain(|item| !item.is_empty());
    items
}
