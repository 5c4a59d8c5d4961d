//! How the records of a folder are named, so that a new one fits in.

use std::path::Path;

use std::collections::HashMap;

use jiff::civil::Date;

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Files, Repo};
use crate::policy::Policy;
use crate::policy::records::{self, Collection, Folder, Number, RecordKind};

/// The ids of a folder's records, from the files at hand, every local branch and every worktree.
pub struct Series(Vec<String>);

impl Series {
    pub fn of(folder: &Folder, files: &Files, repo: &Repo) -> Result<Self> {
        let mut places = vec![files.clone()];
        places.extend(repo.checkouts()?.iter().map(|checkout| Files::on_disk(&checkout.root)));
        for (_, tip) in repo.branches()? {
            places.push(Files::of_commit(repo, tip)?);
        }

        let mut ids = Vec::new();
        let mut apart = Vec::new();
        for files in places {
            let collection = Collection::new(files, vec![folder.clone()]);
            for (item, _) in collection.record_files()? {
                // A subfolder with a prefix of its own counts on its own.
                let id = records::id_of(&item.path);
                let is_apart = item.path.parent() != folder.path
                    && item.path.parent().name() != id
                    && Number::in_name(&id).is_some_and(|number| !number.is_plain());
                if is_apart { &mut apart } else { &mut ids }.push(id);
            }
        }

        let series: Vec<_> =
            ids.iter().filter_map(|id| Some(Number::in_name(id)?.series())).collect();
        apart.retain(|id| {
            series.is_empty()
                || Number::in_name(id).is_some_and(|number| series.contains(&number.series()))
        });
        ids.extend(apart);
        ids.sort();
        ids.dedup();
        Ok(Self(ids))
    }

    /// The stem of the next record. `issue` is the number of the issue that it answers.
    pub fn next(&self, kind: RecordKind, slug: &str, issue: Option<u64>, today: Date) -> String {
        let numbers: Vec<_> = self.0.iter().filter_map(|id| Number::in_name(id)).collect();
        let dated: Vec<_> = self.0.iter().filter_map(|id| date_format(id)).collect();
        if dated.len() > numbers.len() {
            return format!("{}-{slug}", today.strftime(dated[dated.len() - 1]));
        }

        // Of several prefixes, the one that most records have goes on.
        let mut sizes: HashMap<String, usize> = HashMap::new();
        numbers.iter().for_each(|number| *sizes.entry(number.series()).or_default() += 1);
        let size = |number: &Number| sizes[&number.series()];
        let Some(last) = numbers.iter().max_by_key(|number| (size(number), number.value)) else {
            return if kind == RecordKind::OutOfScope {
                slug.to_owned()
            } else {
                format!("0001-{slug}")
            };
        };

        let Number { prefix, value, width } = last;
        let counts_by_issue = *value as usize > 10 * (size(last) + 10);
        match issue {
            Some(issue) if counts_by_issue => format!("{prefix}{issue}-{slug}"),
            _ => format!("{prefix}{:0width$}-{slug}", u64::from(*value) + 1),
        }
    }
}

fn date_format(id: &str) -> Option<&'static str> {
    if id.len() > 8 && id.bytes().take(8).all(|byte| byte.is_ascii_digit()) {
        return Some("%Y%m%d");
    }
    records::iso_date(id).filter(|date| id.starts_with(date)).map(|_| "%Y-%m-%d")
}

/// The folder that new records of a kind go to: the team's own, and never the starter lessons'.
/// Among several folders, the one that holds `neighbour` is chosen, or else the first.
pub fn folder_for(
    policy: &Policy,
    kind: RecordKind,
    neighbour: Option<&RepoPath>,
    here: &RepoPath,
) -> Result<Folder> {
    let is_fit = |folder: &&Folder| {
        let is_lessons = policy
            .home
            .as_ref()
            .is_some_and(|home| folder.path.is_within(&home.path.join("lessons")));
        folder.kind == kind
            && !is_lessons
            && records::import_of(&folder.path).is_none()
            && !records::is_document(&folder.path)
    };
    let usual = || Folder { path: records::usual_paths(kind).next().unwrap_or_default(), kind };
    let fit: Vec<_> = policy.folders()?.iter().filter(is_fit).collect();
    if let Some(near) =
        fit.iter().find(|folder| neighbour.is_some_and(|path| path.is_within(&folder.path)))
    {
        return Ok((*near).clone());
    }

    // In a monorepo, take the folder of the package in which the user stands.
    let shared = |folder: &Folder| {
        folder.path.parts().zip(here.parts()).take_while(|(one, other)| one == other).count()
    };
    let most = fit.iter().map(|folder| shared(folder)).max();
    let nearest: Vec<_> = fit.into_iter().filter(|folder| Some(shared(folder)) == most).collect();
    let is_named = |folder: &Folder| {
        policy.named_folders(kind).is_none_or(|named| {
            named.iter().any(|name| RepoPath::normal(name).as_ref() == Some(&folder.path))
        })
    };
    match nearest[..] {
        [] => Ok(usual()),
        [only] => Ok(only.clone()),
        _ => {
            if let Some(first) = nearest.iter().find(|folder| is_named(folder)) {
                return Ok((*first).clone());
            }
            let message = format!(
                "the record could go into any of {}",
                wording::list(nearest.iter().map(|folder| &folder.path))
            );
            Err(Finding::error(Code::Usage, message)
                .hint("run the command in that package's folder")
                .into())
        }
    }
}

/// The line that gives an editor the schema of a sidecar in `folder`.
pub fn schema_line(folder: &RepoPath, home: &RepoPath) -> String {
    format!("#:schema {}\n", home.join("schema/sidecar.json").seen_from(folder))
}

/// The schema line for a policy that exists; empty if the policy has no schemas, as after `init --minimal`.
pub fn schema_line_in(policy: &Policy, root: &Path, folder: &RepoPath) -> String {
    let home = policy.home.as_ref().filter(|home| home.path.join("schema").on_disk(root).exists());
    home.map(|home| schema_line(folder, &home.path)).unwrap_or_default()
}
