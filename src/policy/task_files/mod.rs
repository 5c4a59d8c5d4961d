//! Task, plan and feature files, from a working tree or a commit. Nothing here writes them.

mod flips;
mod progress;

use std::collections::{HashMap, HashSet};

use crate::base::front_matter::FrontMatter;
use crate::base::markdown::{self, BlockKind};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, Source};
use crate::git::{Branch, Files, Item};
use crate::policy::records::{read_document, read_document_at};
use crate::policy::{Stage, StateKind, StateLayout};

pub use flips::{BranchState, flips};
pub use progress::{TaskProgress, among};

/// A task, plan or feature file.
#[derive(Clone, Debug)]
pub struct StateFile {
    pub path: RepoPath,
    pub front: FrontMatter,
    pub done: usize,
    pub total: usize,
}

impl StateFile {
    pub fn read(files: &Files, item: &Item) -> Result<Self> {
        Ok(Self::parse(&item.path, &read_document(files, item)?))
    }

    pub fn parse(path: &RepoPath, text: &str) -> Self {
        let front = FrontMatter::parse(text);
        let mut done = 0;
        let mut total = 0;
        for block in markdown::blocks(&front.body(text)) {
            if let BlockKind::Item { checked: Some(checked), .. } = block.kind {
                done += usize::from(checked);
                total += 1;
            }
        }
        Self { path: path.clone(), front, done, total }
    }

    pub fn status(&self) -> Option<Stage> {
        self.front.get("status").map(Stage::new)
    }

    pub fn is(&self, status: &str) -> bool {
        self.status() == Some(Stage::new(status))
    }

    pub fn source(&self, key: &str) -> Source {
        Source::new(&self.path, self.front.field(key).map_or(1, |field| field.line))
    }

    fn branch(&self, key: &str) -> Option<Branch> {
        self.front.get(key).and_then(Branch::new)
    }

    /// How a field that names a file, such as `plan`, would name this one.
    fn key(&self) -> String {
        file_key(&self.path.text())
    }
}

fn file_key(name: &str) -> String {
    RepoPath::new(name).stem().to_ascii_lowercase()
}

/// A feature, from a file of its own or from a line of the legacy register.
#[derive(Clone, Debug)]
pub struct Feature {
    pub slug: String,
    pub status: Option<Stage>,
    pub source: Source,
    /// The file names of its plan and its tasks, where it gives them.
    links: Vec<String>,
}

impl Feature {
    pub fn of_file(file: &StateFile) -> Self {
        let slug = file.front.get("slug").map_or(file.path.stem(), String::from).to_lowercase();
        let links =
            ["plan", "tasks"].iter().filter_map(|key| file.front.get(key)).map(String::from);
        Self { slug, status: file.status(), source: file.source("status"), links: links.collect() }
    }

    /// Reads lines like ``_Slug: `demo` · Status: tasked · Logged 2026-07-05_``.
    pub fn in_register(path: &RepoPath, text: &str) -> Vec<Self> {
        let parse = |(number, line): (usize, &str)| {
            let line = line.to_lowercase();
            let value = |key: &str| {
                let rest = line.split_once(key)?.1.trim_start_matches([' ', '`', '*', '\u{A0}']);
                let word = rest.split(|c: char| c.is_whitespace() || "`*·|,".contains(c)).next()?;
                Some(word.trim_end_matches('_').to_owned())
            };
            let status = Some(Stage::new(&value("status:")?));
            Some(Self {
                slug: value("slug:")?,
                status,
                source: Source::new(path, number),
                links: Vec::new(),
            })
        };

        (1..).zip(text.lines()).filter_map(parse).collect()
    }
}

/// All the state in one place.
#[derive(Default)]
pub struct ProjectState {
    pub tasks: Vec<StateFile>,
    pub plans: Vec<StateFile>,
    pub features: Vec<Feature>,
    pub unreadable: Vec<Finding>,
    /// The place of each plan, by its key.
    plan_places: HashMap<String, usize>,
}

impl ProjectState {
    pub fn read(files: &Files, layout: &StateLayout) -> Result<Self> {
        let mut state = Self::features_only(files, layout)?;
        state.read_work(files, layout)?;
        Ok(state)
    }

    pub fn features_only(files: &Files, layout: &StateLayout) -> Result<Self> {
        let mut state = Self::default();
        let mut feature_files = state.read_kind(files, layout, StateKind::Features)?;
        feature_files.retain(|file| {
            crate::policy::records::is_record_file(&file.path) || file.status().is_some()
        });
        state.features = feature_files.iter().map(Feature::of_file).collect();
        let Some(path) = layout.register() else { return Ok(state) };

        match read_document_at(files, &path) {
            Ok(text) => {
                let mut listed = Feature::in_register(&path, &text.unwrap_or_default());
                let slugs: HashSet<_> =
                    state.features.iter().map(|feature| &feature.slug).collect();
                listed.retain(|listed| !slugs.contains(&listed.slug));
                state.features.extend(listed);
            }
            Err(error) => state.unreadable.extend(error.findings()),
        }
        Ok(state)
    }

    fn read_work(&mut self, files: &Files, layout: &StateLayout) -> Result<()> {
        self.tasks = self.read_kind(files, layout, StateKind::Tasks)?;
        self.plans = self.read_kind(files, layout, StateKind::Plans)?;
        self.plan_places =
            self.plans.iter().enumerate().rev().map(|(at, plan)| (plan.key(), at)).collect();
        Ok(())
    }

    fn read_kind(
        &mut self,
        files: &Files,
        layout: &StateLayout,
        kind: StateKind,
    ) -> Result<Vec<StateFile>> {
        let mut read = Vec::new();
        for item in files.matching(layout.files(kind))? {
            match read_document(files, &item) {
                // Progress is counted only for the files that are in flight.
                Ok(text) => read.push(StateFile {
                    path: item.path,
                    front: FrontMatter::parse(&text),
                    done: 0,
                    total: 0,
                }),
                Err(error) => self.unreadable.extend(error.findings()),
            }
        }
        Ok(read)
    }

    pub fn plan_of(&self, tasks: &StateFile) -> Option<&StateFile> {
        let name = tasks.front.get("plan")?;
        self.plan_places.get(&file_key(name)).map(|&at| &self.plans[at])
    }
}

/// A finding if `status` is absent, or none of the layout's.
pub fn unknown_status(
    layout: &StateLayout,
    kind: StateKind,
    status: Option<&Stage>,
    source: Source,
) -> Option<Finding> {
    let known = layout.transitions(kind);
    let message = match status {
        Some(status) if known.contains_key(status) => return None,
        Some(status) => format!("`{status}` is no status of {}", kind.key()),
        None => format!("{} has no `status` in its front matter", source.path),
    };
    let hint = format!("the statuses are {}", wording::list(known.keys()));
    Some(Finding::error(Code::BadState, message).at(source).hint(hint))
}
