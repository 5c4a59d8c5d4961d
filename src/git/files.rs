//! One way to read files, whether they are on disk, in a commit, staged or built in.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::repo::locked;
use super::{Change, EntryKind, Oid, Repo, TreeEntry};
use crate::base::limits::FOLDER_DEPTH;
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk};
use crate::finding::{Code, Context, Finding, Result, bail, ensure};

#[derive(Clone, Debug)]
pub struct Item {
    pub path: RepoPath,
    pub kind: EntryKind,
    /// Its object, where git has one.
    pub id: Option<Oid>,
}

/// Cheap to clone; clones share the folders listed so far.
#[derive(Clone)]
pub struct Files {
    store: Arc<Store>,
    listed: Arc<Mutex<HashMap<RepoPath, Arc<[Item]>>>>,
}

enum Store {
    Disk(PathBuf),
    /// A tree, with staged changes on top of it.
    Tree {
        repo: Repo,
        tree: Option<Oid>,
        staged: Vec<Change>,
    },
    Embedded(&'static [(&'static str, &'static str)]),
}

impl Files {
    fn new(store: Store) -> Self {
        Self { store: Arc::new(store), listed: Arc::default() }
    }

    pub fn on_disk(root: &Path) -> Self {
        Self::new(Store::Disk(root.to_owned()))
    }

    pub fn of_commit(repo: &Repo, commit: Oid) -> Result<Self> {
        Self::staged(repo, Some(commit), Vec::new())
    }

    pub fn staged(repo: &Repo, head: Option<Oid>, staged: Vec<Change>) -> Result<Self> {
        let tree = head.map(|head| repo.commit(head)).transpose()?.map(|commit| commit.tree);
        Ok(Self::new(Store::Tree { repo: repo.clone(), tree, staged }))
    }

    pub fn embedded(files: &'static [(&'static str, &'static str)]) -> Self {
        Self::new(Store::Embedded(files))
    }

    /// The folder that they are read from, if they are on disk.
    pub fn root(&self) -> Option<&Path> {
        if let Store::Disk(root) = &*self.store { Some(root) } else { None }
    }

    /// The item at `path`, or else one whose path differs only in letter case.
    pub fn find(&self, path: &RepoPath) -> Result<Option<Item>> {
        self.descend(path, true)
    }

    /// The item at just this path, with no link followed.
    pub fn exactly(&self, path: &RepoPath) -> Result<Option<Item>> {
        Ok(self.descend(path, false)?.filter(|item| item.path == *path))
    }

    fn descend(&self, path: &RepoPath, through_links: bool) -> Result<Option<Item>> {
        let id = match &*self.store {
            Store::Tree { tree, .. } => *tree,
            _ => None,
        };
        let mut item = Item { path: RepoPath::default(), kind: EntryKind::Folder, id };
        for part in path.parts() {
            if item.kind == EntryKind::Link && !through_links {
                return Ok(None);
            }
            let listed = self.list(&item)?;
            let wanted = item.path.join(part);
            let is_alike = |item: &&Item| {
                item.path.parts().next_back().is_some_and(|name| name.eq_ignore_ascii_case(part))
            };

            // A tree is in git's order, which is nearly that of the paths. A miss only costs the search below.
            let exact =
                listed.binary_search_by(|item| item.path.cmp(&wanted)).ok().map(|at| &listed[at]);
            let same = || listed.iter().find(|item| item.path.parts().next_back() == Some(part));
            let Some(found) = exact.or_else(same).or_else(|| listed.iter().find(is_alike)) else {
                return Ok(None);
            };
            item = found.clone();
        }

        Ok(Some(item))
    }

    /// What a folder holds, by name; nothing for a file.
    pub fn list(&self, folder: &Item) -> Result<Arc<[Item]>> {
        if let Some(known) = locked(&self.listed).get(&folder.path) {
            return Ok(known.clone());
        }
        let listed: Arc<[Item]> = self.list_anew(folder)?.into();
        locked(&self.listed).insert(folder.path.clone(), listed.clone());
        Ok(listed)
    }

    fn list_anew(&self, folder: &Item) -> Result<Vec<Item>> {
        let folder = self.follow(folder).with_context(|| format!("cannot list {}", folder.path))?;
        if folder.kind != EntryKind::Folder {
            return Ok(Vec::new());
        }

        let mut items = BTreeMap::new();
        // An item deeper down stands for the folder that leads to it.
        let mut put = |path: &RepoPath, item: Option<(EntryKind, Option<Oid>)>| {
            let Some(child) = path.ancestors().find(|path| path.parent() == folder.path) else {
                return;
            };
            match item {
                Some(item) if child == *path => drop(items.insert(child, item)),
                Some(_) => drop(items.entry(child).or_insert((EntryKind::Folder, None))),
                None => drop(items.remove(path)),
            }
        };

        match &*self.store {
            Store::Disk(root) => return list_disk(root, &folder.path),
            Store::Embedded(files) => {
                files
                    .iter()
                    .for_each(|(path, _)| put(&RepoPath::new(path), Some((EntryKind::File, None))));
            }
            Store::Tree { repo, staged, .. } => {
                let entries = folder.id.map(|tree| repo.tree_entries(tree)).transpose()?;
                let entries = entries.into_iter().flatten();
                let committed = entries.map(|(name, TreeEntry { kind, id })| Item {
                    path: folder.path.join(name),
                    kind,
                    id: Some(id),
                });
                if staged.is_empty() {
                    return Ok(committed.collect());
                }
                committed.for_each(|item| put(&item.path, Some((item.kind, item.id))));
                for change in staged {
                    put(&change.path, change.new.map(|new| (new.kind, Some(new.id))));
                }
            }
        }

        Ok(items.into_iter().map(|(path, (kind, id))| Item { path, kind, id }).collect())
    }

    /// What a link leads to. One that leaves the root could show any file in a CI log.
    fn follow(&self, item: &Item) -> Result<Item> {
        let mut item = item.clone();
        for _ in 0..8 {
            let target = match (item.kind, &*self.store, item.id) {
                (EntryKind::Link, Store::Disk(root), _) => RepoPath::inside(
                    &disk::real_path(root),
                    &disk::real_path(&item.path.on_disk(root)),
                ),
                (EntryKind::Link, Store::Tree { repo, .. }, Some(id)) => {
                    let target = String::from_utf8_lossy(&repo.blob(id, 4096)?).into_owned();
                    let path = RepoPath::normal(&format!("{}/{target}", item.path.parent()));
                    path.filter(|_| !target.starts_with('/'))
                }
                _ => return Ok(item),
            };
            let target = target.context("it is a link that leads out of the repository")?;
            // Not through further links to folders, which could lead back here without end.
            item = self.descend(&target, false)?.context("it is a link to nothing")?;
        }

        bail!("it is a circle of links")
    }

    /// The files at any depth in the folder at `path`.
    pub fn walk(&self, path: &RepoPath) -> Result<Vec<Item>> {
        let Some(start) = self.find(path)? else { return Ok(Vec::new()) };
        let mut files = Vec::new();
        let mut pending = vec![(start, 0)];
        while let Some((folder, depth)) = pending.pop() {
            ensure!(depth <= FOLDER_DEPTH, "folders in {path} nest more than {FOLDER_DEPTH} deep");
            for item in self.list(&folder)?.iter() {
                match item.kind {
                    EntryKind::Folder if item.path.name() == ".git" => {}
                    EntryKind::Folder => pending.push((item.clone(), depth + 1)),
                    EntryKind::Submodule => {}
                    _ => files.push(item.clone()),
                }
            }
        }

        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    pub fn matching(&self, glob: &PathGlob) -> Result<Vec<Item>> {
        let mut files = self.walk(&glob.folder())?;
        files.retain(|item| glob.matches_any_case(&item.path));
        Ok(files)
    }

    /// The folders that the glob names. Below one that it names, it looks no further.
    pub fn folders_matching(&self, glob: &PathGlob) -> Result<Vec<RepoPath>> {
        let depth = if glob.as_str().contains("**") {
            FOLDER_DEPTH
        } else {
            glob.as_str().split('/').count()
        };
        let mut folders = Vec::new();
        let mut pending = Vec::from_iter(self.find(&glob.folder())?);
        while let Some(folder) = pending.pop() {
            if glob.matches_any_case(&folder.path) {
                folders.push(folder.path);
            } else if folder.path.parts().count() < depth {
                let is_searched = |item: &&Item| {
                    item.kind == EntryKind::Folder
                        && ![".git", "node_modules"].contains(&&*item.path.name())
                };
                pending.extend(self.list(&folder)?.iter().filter(is_searched).cloned());
            }
        }
        folders.sort();
        Ok(folders)
    }

    /// For each submodule that a glob for folders leads into, the folder in it up to the next wildcard.
    pub fn behind_submodules(&self, glob: &PathGlob) -> Result<Vec<RepoPath>> {
        let parts: Vec<_> = glob.as_str().split('/').collect();
        let mut found = Vec::new();
        let mut folders = Vec::from_iter(self.find(&glob.folder())?);

        for count in glob.folder().parts().count() + 1..=parts.len() {
            let Ok(leading) = PathGlob::try_from(parts[..count].join("/")) else { break };
            let plain = parts[count..].iter().take_while(|part| !part.contains(['*', '?', '{']));
            for folder in std::mem::take(&mut folders) {
                for item in self.list(&folder)?.iter().filter(|item| leading.matches(&item.path)) {
                    match item.kind {
                        EntryKind::Folder => folders.push(item.clone()),
                        EntryKind::Submodule => found.push(
                            plain.clone().fold(item.path.clone(), |path, part| path.join(part)),
                        ),
                        _ => {}
                    }
                }
            }
        }
        Ok(found)
    }

    /// Whether the glob covers a file that `fits`. A folder that cannot be listed holds none.
    pub fn has_match(&self, glob: &PathGlob, fits: impl Fn(&RepoPath) -> bool) -> bool {
        let mut pending = Vec::from_iter(self.find(&glob.fixed_part()).ok().flatten());

        while let Some(item) = pending.pop() {
            if item.kind != EntryKind::Folder {
                if glob.covers_any_case(&item.path) && fits(&item.path) {
                    return true;
                }
            } else if item.path.name() != ".git" {
                pending.extend(self.list(&item).unwrap_or_default().iter().cloned());
            }
        }
        false
    }

    pub fn bytes(&self, item: &Item, limit: u64) -> Result<Vec<u8>> {
        let item = self.follow(item)?;
        match (&*self.store, item.kind, item.id) {
            (_, EntryKind::Folder | EntryKind::Submodule, _) => bail!("it is a folder"),
            (Store::Disk(root), ..) => {
                let path = item.path.on_disk(root);
                ensure!(path.is_file(), "it is no regular file");
                Ok(decode::read_bytes(fs::File::open(path)?, limit)?)
            }
            (Store::Tree { repo, .. }, _, id) => repo.blob(id.context("it has no content")?, limit),
            (Store::Embedded(files), ..) => {
                let found = files.iter().find(|(path, _)| *path == item.path.text());
                Ok(found.context("it is not built in")?.1.into())
            }
        }
    }

    /// The decoded text. An error is an `unreadable` finding that names the file.
    pub fn read(&self, item: &Item, limit: u64) -> Result<String> {
        self.bytes(item, limit).and_then(|bytes| Ok(decode::text(&bytes)?)).map_err(|cause| {
            let message = format!("cannot read {}: {cause:#}", item.path);
            Finding::error(Code::Unreadable, message).in_file(&item.path).into()
        })
    }

    /// As [`Self::read`], by path; `None` if there is no such file.
    pub fn read_path(&self, path: &RepoPath, limit: u64) -> Result<Option<String>> {
        self.find(path)?.map(|item| self.read(&item, limit)).transpose()
    }
}

fn list_disk(root: &Path, folder: &RepoPath) -> Result<Vec<Item>> {
    let path = folder.on_disk(root);
    let context = || format!("cannot list {}", path.display());
    let mut items = Vec::new();
    for entry in
        disk::unless_absent(std::fs::read_dir(&path)).with_context(context)?.into_iter().flatten()
    {
        let entry = entry.with_context(context)?;
        let kind = match entry.file_type().with_context(context)? {
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_symlink() => EntryKind::Link,
            _ => EntryKind::File,
        };
        items.push(Item {
            path: folder.join(entry.file_name().as_encoded_bytes()),
            kind,
            id: None,
        });
    }

    items.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(items)
}
