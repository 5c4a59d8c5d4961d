//! What a change does to task, plan and feature files: its status steps, and legacy fields.

use std::collections::HashMap;

use crate::base::front_matter::FrontMatter;
use crate::base::repo_path::RepoPath;
use crate::decisions::rules::Range;
use crate::finding::{Code, Finding, Result, Source};
use crate::git::Change;
use crate::policy::task_files::{self, Feature, StateFile};
use crate::policy::{Lesson, Policy, Stage, StateKind};

pub struct Transitions<'a> {
    policy: &'a Policy,
    range: &'a Range,
    /// The deleted state files, each under its text less the status, so that a rename hides no step.
    deleted: HashMap<String, String>,
}

struct Transition {
    from: Option<Stage>,
    to: Option<Stage>,
    source: Source,
}

impl<'a> Transitions<'a> {
    pub fn new(policy: &'a Policy, range: &'a Range) -> Self {
        let mut deleted = HashMap::new();
        for change in range.changes.iter().filter(|change| change.new.is_none()) {
            if policy.state.kind_of(&change.path).is_some() {
                // Deleting a file that cannot be read is a way to mend it.
                let Ok(text) = range.text(&change.path, change.old) else { continue };
                deleted.insert(without_status(&text), text);
            }
        }
        Self { policy, range, deleted }
    }

    pub fn faults(&self, change: &Change) -> Result<Vec<Finding>> {
        let layout = &self.policy.state;
        let path = &change.path;
        let is_register = layout.register().as_ref() == Some(path);
        let kind = layout.kind_of(path).or(is_register.then_some(StateKind::Features));
        let (Some(kind), Some(_)) = (kind, change.new) else { return Ok(Vec::new()) };

        let new = self.range.text(path, change.new)?;
        // Task files from one template look alike, so only the very same content shows a rename.
        let same =
            self.range.changes.iter().find(|other| other.new.is_none() && other.old == change.new);
        let old = match change.old.or_else(|| same?.old) {
            None => self.deleted.get(&without_status(&new)).cloned().unwrap_or_default(),
            entry => self.range.text(path, entry)?,
        };
        let old_file = StateFile::parse(path, &old);
        let file = StateFile::parse(path, &new);
        let steps = if is_register {
            register_steps(path, &old, &new)
        } else {
            vec![Transition {
                from: old_file.status(),
                to: file.status(),
                source: file.source("status"),
            }]
        };

        let mut faults = self.legacy_fields(kind, &old_file, &file);
        faults.extend(steps.into_iter().filter_map(|step| self.illegal(kind, step)));
        Ok(faults)
    }

    fn legacy_fields(&self, kind: StateKind, old: &StateFile, new: &StateFile) -> Vec<Finding> {
        let mut faults = Vec::new();
        for field in self.policy.state.legacy_fields(kind) {
            let was = old.front.field(field);
            let is = new.front.field(field);
            if is.is_some_and(|is| was.is_none_or(|was| was.value != is.value)) {
                let message = format!("it writes `{field}:`, which is only read");
                faults.push(
                    Finding::error(Code::LegacyField, message)
                        .at(new.source(field))
                        .citing(self.policy.lesson(Lesson::StateRidesTheBranch))
                        .hint("remove the line: git knows which branch holds the work"),
                );
            }
        }

        faults
    }

    fn illegal(
        &self,
        kind: StateKind,
        Transition { from, to, source }: Transition,
    ) -> Option<Finding> {
        let layout = &self.policy.state;
        if from == to {
            return None;
        }
        if let Some(unknown) = task_files::unknown_status(layout, kind, to.as_ref(), source.clone())
        {
            return Some(Finding { code: Code::IllegalTransition, ..unknown });
        }

        let from = from?;
        let to = to?;
        (layout.transitions(kind).contains_key(&from) && !layout.allows(kind, &from, &to)).then(
            || {
                let message = format!("no legal steps lead from {from} to {to}");
                Finding::error(Code::IllegalTransition, message).at(source)
            },
        )
    }
}

fn register_steps(path: &RepoPath, old: &str, new: &str) -> Vec<Transition> {
    let earlier = Feature::in_register(path, old).into_iter();
    let earlier: HashMap<_, _> = earlier.map(|feature| (feature.slug, feature.status)).collect();
    let step = |feature: Feature| Transition {
        from: earlier.get(&feature.slug).cloned().flatten(),
        to: feature.status,
        source: feature.source,
    };
    Feature::in_register(path, new).into_iter().map(step).collect()
}

fn without_status(text: &str) -> String {
    let status = FrontMatter::parse(text).field("status").map(|field| field.line);
    let others = (1..).zip(text.split_inclusive('\n')).filter(|(line, _)| Some(*line) != status);
    others.map(|(_, text)| text).collect()
}
