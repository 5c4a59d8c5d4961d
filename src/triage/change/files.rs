//! Holding a change against the rules about files.

use std::collections::HashMap;

use super::Range;
use super::lines::{self, Offence};
use crate::base::pattern::{GlobList, LinePattern, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Result, Source};
use crate::git::{Change, EntryKind};
use crate::policy::sidecar::{FileAction, Verdict};
use crate::policy::{ForbiddenLines, Rule, RuleKind, RuleSet, Watched};
use crate::triage::RuleCheck;
use crate::triage::claims::Hit;

/// One way in which a rule is broken.
pub struct Breach {
    pub path: RepoPath,
    pub line: Option<usize>,
    /// A clause that ", which the rule … forbids" or "… requires" can follow.
    pub what: String,
    pub verdict: Verdict,
}

impl Breach {
    pub fn of_file(path: &RepoPath, what: String) -> Self {
        Self { path: path.clone(), line: None, what, verdict: Verdict::Conflict }
    }

    /// `verb` is what the subject does with the line.
    pub fn of_line(path: &RepoPath, verb: &str, offence: Offence) -> Self {
        let what = format!("it {verb} {}", offence.what);
        Self { path: path.clone(), line: Some(offence.line), what, verdict: offence.verdict }
    }

    pub fn of_lacking(path: &RepoPath, pattern: &LinePattern) -> Self {
        Self::of_file(path, format!("{path} lacks a match for `{pattern}`"))
    }
}

impl RuleCheck<'_> {
    pub(super) fn file_hits(&self, range: &Range) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();

        let is_touched =
            |rule: &Rule| range.changes.iter().any(|change| rule.watches(&change.path));
        for (rules, rule) in self.book.find(is_touched) {
            let changes: Vec<_> =
                range.changes.iter().filter(|own| rule.watches(&own.path)).collect();
            let breaches = match &rule.kind {
                RuleKind::Freeze { on, .. } => frozen(&changes, on),
                RuleKind::Lines { on, lines, .. } => added_lines(range, &changes, on, lines)?,
                RuleKind::Contains { watched, pattern } => {
                    lacking(range, &changes, watched, pattern)?
                }
                RuleKind::With { companions, .. } => {
                    hits.extend(self.unaccompanied(range, &changes, rules, rule, companions)?);
                    continue;
                }
                RuleKind::Grant { .. } | RuleKind::Delegate(_) => continue,
            };
            hits.extend(breaches.into_iter().map(|breach| self.hit(rules, rule, breach)));
        }

        hits.sort_by(|a, b| a.finding.source.cmp(&b.finding.source));
        Ok(hits)
    }

    pub(super) fn hit(&self, rules: &RuleSet, rule: &Rule, breach: Breach) -> Hit {
        let is_requirement = matches!(rule.kind, RuleKind::Contains { .. } | RuleKind::With { .. });
        let verb = if is_requirement { "requires" } else { "forbids" };

        let hit = Hit::new(
            breach.verdict,
            format!("{}, which the rule `{}` {verb}", breach.what, rule.id),
        );
        let hit = hit.with(|finding| finding.at(Source::new(&breach.path, breach.line)));
        self.breach(rules, rule, Some(&breach.path), hit)
    }

    /// One hit for the whole change: that of the first file which nothing excuses.
    fn unaccompanied(
        &self,
        range: &Range,
        changes: &[&Change],
        rules: &RuleSet,
        rule: &Rule,
        companions: &[PathGlob],
    ) -> Result<Option<Hit>> {
        if writes_companion(&range.changes, companions)
            || writes_companion(&range.earlier_changes()?, companions)
        {
            return Ok(None);
        }

        let hits = changes
            .iter()
            .map(|change| self.hit(rules, rule, without_companion(&change.path, companions)));
        Ok(hits.min_by_key(|hit| hit.verdict))
    }
}

/// Deleting a companion, or changing its mode, does not supply one.
fn writes_companion(changes: &[Change], companions: &[PathGlob]) -> bool {
    changes.iter().any(|change| {
        change.new.is_some_and(|new| change.old.is_none_or(|old| old.id != new.id))
            && companions.covers(&change.path)
    })
}

pub fn without_companion(path: &RepoPath, companions: &[PathGlob]) -> Breach {
    let wanted = wording::list(companions.iter().map(|glob| format!("`{glob}`")));
    Breach::of_file(path, format!("it changes {path} without a change to {wanted}"))
}

fn action_of(change: &Change) -> FileAction {
    match (change.old, change.new) {
        (None, _) => FileAction::Add,
        (_, None) => FileAction::Delete,
        _ => FileAction::Modify,
    }
}

fn frozen(changes: &[&Change], on: &[FileAction]) -> Vec<Breach> {
    let breach = |change: &&Change| {
        let verb = match action_of(change) {
            action if !on.contains(&action) => return None,
            FileAction::Add => "adds",
            FileAction::Modify => "changes",
            FileAction::Delete => "deletes",
        };
        Some(Breach::of_file(&change.path, format!("it {verb} {}", change.path)))
    };
    changes.iter().filter_map(breach).collect()
}

/// The texts are compared, and not git's diff, which attributes in the change itself could silence.
/// A line that is only indented, or moved among the watched files, is not new.
fn added_lines(
    range: &Range,
    changes: &[&Change],
    on: &[FileAction],
    rule: &ForbiddenLines,
) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    let mut gained = Vec::new();
    let mut removed = Tally::default();

    for change in changes {
        let path = &change.path;
        let is_meant = on.contains(&action_of(change));
        if is_meant && change.new.is_some_and(|new| new.kind == EntryKind::Link) {
            let what = format!("it makes {path} a link to lines that are not watched");
            breaches.push(Breach::of_file(path, what));
            continue;
        }

        // An old file that cannot be read excuses no line, and may be deleted.
        let mut old = Tally::default();
        let old_text = range.text(path, change.old).unwrap_or_default();
        old.extend(lines::offences(rule, path, &old_text)?.into_iter().map(|own| (own.key, 1)));

        let new = lines::offences(rule, path, &range.text(path, change.new)?)?;
        gained.extend(
            new.into_iter().filter(|own| !old.take(&own.key) && is_meant).map(|own| (path, own)),
        );
        removed.extend(old.0);
    }

    gained.retain(|(_, offence)| !removed.take(&offence.key));
    breaches
        .extend(gained.into_iter().map(|(path, offence)| Breach::of_line(path, "adds", offence)));
    Ok(breaches)
}

/// How often each line occurs.
#[derive(Default)]
struct Tally(HashMap<String, usize>);

impl Tally {
    fn extend(&mut self, counts: impl IntoIterator<Item = (String, usize)>) {
        for (key, count) in counts {
            *self.0.entry(key).or_default() += count;
        }
    }

    fn take(&mut self, key: &str) -> bool {
        self.0.get_mut(key).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

fn lacking(
    range: &Range,
    changes: &[&Change],
    watched: &Watched,
    pattern: &LinePattern,
) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some()) {
        if !pattern.compiled()?.is_match(&range.text(&change.path, change.new)?) {
            breaches.push(Breach::of_lacking(&change.path, pattern));
        }
    }

    if let Some(last) = changes.last().filter(|_| changes.iter().all(|change| change.new.is_none()))
    {
        let remains = |glob: &PathGlob| range.after.has_match(glob, |path| watched.has(path));
        if !watched.paths.iter().any(remains) {
            let what =
                format!("it deletes {}, the last file with a match for `{pattern}`", last.path);
            breaches.push(Breach::of_file(&last.path, what));
        }
    }
    Ok(breaches)
}
