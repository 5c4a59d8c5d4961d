//! Holding every tracked file against the rules about content.

use std::fs;
use std::io::Read;
use std::path::PathBuf;

use super::content::{FileContent, HEAD_BYTES};
use super::files::Breach;
use super::lines;
use crate::base::pattern::AnyOf;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk, parallel, wording};
use crate::decisions::rules::{Hit, RuleCheck};
use crate::finding::{Code, Result};
use crate::git::{EntryKind, Repo, TreeEntry};
use crate::policy::{Rule, RuleKind, RuleSet};

pub struct Tracked {
    repo: Repo,
    pub name: String,
    /// Set if the files are read as they are in this checkout.
    root: Option<PathBuf>,
    files: Vec<(RepoPath, TreeEntry)>,
}

impl Tracked {
    /// The files of `revision`, or else those of the checkout at hand.
    pub fn of(repo: &Repo, revision: Option<&str>) -> Result<Self> {
        let checkout = if revision.is_none() { repo.here.checkout() } else { None };
        let mut files = match &checkout {
            Some(checkout) => repo.indexed(checkout)?,
            None => {
                let all = repo.changes(None, repo.resolve(revision.unwrap_or("HEAD"))?)?;
                all.iter().filter_map(|file| Some((file.path.clone(), file.new?))).collect()
            }
        };
        files.retain(|(_, entry)| matches!(entry.kind, EntryKind::File | EntryKind::Executable));

        let name = revision.unwrap_or("tree").to_owned();
        Ok(Self { repo: repo.clone(), name, root: checkout.map(|checkout| checkout.root), files })
    }

    /// A sparse checkout leaves files out, and the index then has their content.
    fn read(&self, path: &RepoPath, entry: TreeEntry) -> Result<FileContent> {
        let file =
            self.root.as_ref().map(|root| path.on_disk(root)).filter(|file| disk::exists(file));
        let Some(file) = file else {
            return FileContent::read(
                path,
                |limit| self.repo.blob(entry.id, limit),
                || self.repo.blob_head(entry.id, HEAD_BYTES),
            );
        };
        let read = |source: &mut dyn Read, limit| Ok(decode::read_bytes(source, limit)?);
        let head = HEAD_BYTES as u64;
        FileContent::read(
            path,
            |limit| read(&mut fs::File::open(&file)?, limit),
            || read(&mut fs::File::open(&file)?.take(head), head),
        )
    }

    pub fn paths(&self) -> Vec<&RepoPath> {
        self.files.iter().map(|(path, _)| path).collect()
    }
}

struct TreeSearch<'a> {
    check: &'a RuleCheck<'a>,
    tracked: &'a Tracked,
    /// The rules that forbid only lines which match a pattern, and one search for all of those.
    by_pattern: Vec<(&'a RuleSet, &'a Rule)>,
    any_pattern: AnyOf,
    others: Vec<(&'a RuleSet, &'a Rule)>,
}

impl RuleCheck<'_> {
    pub fn tree_hits(&self, tracked: &Tracked) -> Result<Vec<Hit>> {
        let about_content =
            |rule: &Rule| matches!(rule.kind, RuleKind::Lines { .. } | RuleKind::Contains { .. });
        let pattern = |rule: &'_ Rule| match &rule.kind {
            RuleKind::Lines { lines, .. }
                if lines.commands.is_none() && lines.contains.is_none() =>
            {
                lines.adds.clone()
            }
            _ => None,
        };

        let (by_pattern, others): (Vec<_>, _) =
            self.book.find(about_content).partition(|(_, rule)| pattern(rule).is_some());
        let patterns: Vec<_> = by_pattern.iter().filter_map(|(_, rule)| pattern(rule)).collect();
        let search = TreeSearch {
            check: self,
            tracked,
            by_pattern,
            any_pattern: AnyOf::new(&patterns),
            others,
        };

        let mut hits = search.absent_files();
        for found in
            parallel::map_in_batches(&tracked.files, |(path, entry)| search.in_file(path, *entry))
        {
            hits.extend(found?);
        }
        Ok(hits)
    }
}

impl TreeSearch<'_> {
    fn absent_files(&self) -> Vec<Hit> {
        let mut hits = Vec::new();

        for (rules, rule) in &self.others {
            if let RuleKind::Contains { watched, pattern } = &rule.kind
                && !self.tracked.files.iter().any(|(path, _)| watched.has(path))
            {
                let paths = wording::list(&watched.paths);
                let what = format!("there is no file {paths} with a match for `{pattern}`");
                let hit = self.check.hit(rules, rule, Breach::of_file(&rules.path, what));
                let source = rules.source_of(rule, Some("paths"));
                hits.push(hit.with(|finding| finding.at(source)));
            }
        }
        hits
    }

    fn in_file(&self, path: &RepoPath, entry: TreeEntry) -> Result<Vec<Hit>> {
        let watches = |(_, rule): &&(&RuleSet, &Rule)| rule.watches(path);
        let mut rules: Vec<_> = self.others.iter().filter(watches).collect();
        if rules.is_empty() && !self.by_pattern.iter().any(|entry| watches(&entry)) {
            return Ok(Vec::new());
        }

        let content = match self.tracked.read(path, entry) {
            Err(cause) if cause.has(Code::Unreadable) => {
                let all = self.others.iter().chain(&self.by_pattern).filter(watches);
                let unread = |&(rules, rule): &(&RuleSet, &Rule)| {
                    self.check.unread_hits(rules, rule, path, &cause)
                };
                return Ok(all.flat_map(unread).collect());
            }
            content => content?,
        };
        if content.is_binary {
            return Ok(Vec::new());
        }
        let all = self
            .others
            .iter()
            .chain(&self.by_pattern)
            .filter(|rule| !content.is_utf8 && watches(rule));
        let mut hits: Vec<_> = all
            .filter_map(|(rules, rule)| content.doubt(path, rules, rule))
            .map(Hit::remark)
            .collect();

        let text = content.text;
        if self.any_pattern.may_match(&text) {
            rules.extend(self.by_pattern.iter().filter(watches));
        }

        for (sidecar, rule) in rules {
            let breaches = in_text(rule, path, &text)?.into_iter();
            hits.extend(breaches.map(|breach| self.check.hit(sidecar, rule, breach)));
        }
        Ok(hits)
    }
}

fn in_text(rule: &Rule, path: &RepoPath, text: &str) -> Result<Vec<Breach>> {
    Ok(match &rule.kind {
        RuleKind::Lines { lines, .. } => {
            let offences = lines::offences(lines, path, text)?.into_iter();
            offences.map(|offence| Breach::of_line(path, "has", offence)).collect()
        }
        RuleKind::Contains { pattern, .. } if !pattern.compiled()?.is_match(text) => {
            vec![Breach::of_lacking(path, pattern)]
        }
        _ => Vec::new(),
    })
}
