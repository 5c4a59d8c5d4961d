//! Holding a change against the rules about files.

use std::collections::HashMap;

use super::Range;
use super::content::FileContent;
use super::lines::{self, Offence};
use crate::base::pattern::{GlobList, LinePattern, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::rules::Hit;
use crate::decisions::rules::RuleCheck;
use crate::finding::{Code, Result, Source};
use crate::git::{Change, EntryKind};
use crate::policy::sidecar::{FileAction, Verdict};
use crate::policy::{ForbiddenLines, Rule, RuleKind, RuleSet, Watched};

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
    /// What the rules about files have against a change.
    pub fn file_hits(&self, range: &Range) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        let mut doubts = Vec::new();
        let is_touched =
            |rule: &Rule| range.changes.iter().any(|change| rule.watches(&change.path));
        for (rules, rule) in self.book.find(is_touched) {
            let mut changes: Vec<_> =
                range.changes.iter().filter(|change| rule.watches(&change.path)).collect();
            let mut found = self.hits_of_rule(range, &changes, rules, rule, &mut doubts);

            // One file that cannot be read hides nothing in the others.
            if found.as_ref().is_err_and(|error| error.has(Code::Unreadable)) {
                changes.retain(|change| {
                    let Err(cause) = read_for(range, rule, change) else { return true };
                    hits.extend(self.unread_hits(rules, rule, &change.path, &cause));
                    false
                });
                found = self.hits_of_rule(range, &changes, rules, rule, &mut doubts);
            }
            hits.extend(found?);
        }

        hits.extend(doubts);
        hits.sort_by(|a, b| a.finding.source.cmp(&b.finding.source));
        Ok(hits)
    }

    /// `changes` are those that the rule watches.
    fn hits_of_rule(
        &self,
        range: &Range,
        changes: &[&Change],
        rules: &RuleSet,
        rule: &Rule,
        all_doubts: &mut Vec<Hit>,
    ) -> Result<Vec<Hit>> {
        let mut doubts = Vec::new();
        let mut doubt = |path: &RepoPath, content: &FileContent| {
            doubts.extend(content.doubt(path, rules, rule).map(Hit::remark))
        };
        let breaches = match &rule.kind {
            RuleKind::Freeze { on, .. } => frozen(range, changes, on)?,
            RuleKind::Lines { on, lines, .. } => {
                let is_excused = |path: &RepoPath| self.excuses(rules, rule, path);
                // The lines behind a link to a watched file are judged in that file.
                let is_held = |path: &RepoPath| rule.watches(path) && !is_excused(path);
                let mut others = changes.to_vec();
                others.retain(|change| {
                    change.old.is_some()
                        || !linked_file(range, change).is_some_and(|path| is_held(&path))
                });
                let mut breaches = added_lines(range, &others, on, lines, is_excused, &mut doubt)?;
                breaches.extend(removed_lines(range, changes, on, lines)?);
                breaches
            }
            RuleKind::Contains { watched, pattern } => {
                lacking(range, changes, watched, pattern, &mut doubt)?
            }
            RuleKind::With { companions, .. } => {
                return self
                    .unaccompanied(range, changes, rules, rule, companions)
                    .map(Vec::from_iter);
            }
            RuleKind::Grant { .. } | RuleKind::Delegate(_) | RuleKind::Check { .. } => Vec::new(),
        };

        all_doubts.extend(doubts);
        Ok(breaches.into_iter().map(|breach| self.hit(rules, rule, breach)).collect())
    }

    pub(super) fn hit(&self, rules: &RuleSet, rule: &Rule, breach: Breach) -> Hit {
        let is_requirement = matches!(
            rule.kind,
            RuleKind::Contains { .. } | RuleKind::With { .. } | RuleKind::Check { .. }
        );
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

/// Reads those sides of a change that the rule needs.
fn read_for(range: &Range, rule: &Rule, change: &Change) -> Result<FileContent> {
    if matches!(&rule.kind, RuleKind::Lines { lines, .. } if lines.removes.is_some()) {
        range.content(&change.path, change.old)?;
    }
    range.content(&change.path, change.new)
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

/// The plain file that a change's new link leads to.
fn linked_file(range: &Range, change: &Change) -> Option<RepoPath> {
    let link = change.new.filter(|new| new.kind == EntryKind::Link)?;
    let target = Some(range.text(&change.path, Some(link)).ok()?)
        .filter(|target| !target.starts_with('/'))?;
    let path = RepoPath::normal(&format!("{}/{target}", change.path.parent()))?;
    let item = range.after.exactly(&path).ok()??;
    matches!(item.kind, EntryKind::File | EntryKind::Executable).then_some(item.path)
}

fn action_of(change: &Change) -> FileAction {
    match (change.old, change.new) {
        (None, _) => FileAction::Add,
        (_, None) => FileAction::Delete,
        _ => FileAction::Modify,
    }
}

/// Told of each file that a rule has read.
type Doubt<'a> = &'a mut dyn FnMut(&RepoPath, &FileContent);

/// The watched file that this one was, if the change has renamed that and edited it.
fn edited_in_move<'r>(
    range: &'r Range,
    watched: &[&Change],
    added: &Change,
) -> Result<Option<&'r Change>> {
    if watched.iter().all(|change| change.new.is_some()) {
        return Ok(None);
    }
    Ok(range.renamed_from(added)?.filter(|old| old.old != added.new && watched.contains(old)))
}

fn frozen(range: &Range, changes: &[&Change], on: &[FileAction]) -> Result<Vec<Breach>> {
    // A file that only moves among the watched paths is not new to them.
    let is_moved = |added: &Change| -> Result<bool> {
        let has_deletion = changes.iter().any(|change| change.new.is_none());
        Ok(has_deletion
            && range
                .renamed_from(added)?
                .is_some_and(|old| old.old == added.new && changes.contains(&old)))
    };
    let mut breaches = Vec::new();
    for change in changes {
        let verb = match action_of(change) {
            action if !on.contains(&action) => continue,
            FileAction::Add if is_moved(change)? => continue,
            FileAction::Add => "adds",
            FileAction::Modify => "changes",
            FileAction::Delete => "deletes",
        };
        breaches.push(Breach::of_file(&change.path, format!("it {verb} {}", change.path)));
    }

    // A file that is edited as it is renamed has been modified, wherever it has gone.
    if on.contains(&FileAction::Modify) && !on.contains(&FileAction::Delete) {
        for added in range.changes.iter().filter(|change| change.old.is_none()) {
            let Some(Change { path, .. }) = edited_in_move(range, changes, added)? else {
                continue;
            };
            breaches.push(Breach::of_file(
                path,
                format!("it changes {path} as it renames that to {}", added.path),
            ));
        }
    }
    Ok(breaches)
}

/// A line is not removed if it is only indented, moved among the watched files, or edited so that it still matches.
fn removed_lines(
    range: &Range,
    changes: &[&Change],
    on: &[FileAction],
    rule: &ForbiddenLines,
) -> Result<Vec<Breach>> {
    if rule.removes.is_none() {
        return Ok(Vec::new());
    }

    let mut files = Vec::new();
    for change in changes {
        let [old, new] = [change.old, change.new].map(|entry| range.content(&change.path, entry));
        let old = old?;
        let had = if old.is_binary { Vec::new() } else { lines::protected(rule, &old.text)? };
        files.push((change, had, lines::protected(rule, &new?.text)?));
    }

    let mut kept = Tally::default();
    kept.extend(files.iter().flat_map(|(_, _, has)| has).map(|line| (line.key.clone(), 1)));
    files.iter_mut().for_each(|(_, had, _)| had.retain(|line| !kept.take(&line.key)));

    let mut breaches = Vec::new();
    for (change, lost, has) in
        files.into_iter().filter(|(change, ..)| on.contains(&action_of(change)))
    {
        let edited = has.iter().filter(|line| kept.take(&line.key)).count();
        breaches.extend(
            lost.into_iter()
                .skip(edited)
                .map(|line| Breach::of_file(&change.path, format!("it removes {}", line.what))),
        );
    }
    Ok(breaches)
}

/// The texts are compared, and not git's diff, which attributes in the change itself could silence.
/// A line that is only indented, or moved among the watched files, is not new, unless it comes
/// from a file for which the rule is excused.
fn added_lines(
    range: &Range,
    changes: &[&Change],
    on: &[FileAction],
    rule: &ForbiddenLines,
    is_excused: impl Fn(&RepoPath) -> bool,
    doubt: Doubt<'_>,
) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    if rule.adds.is_none() && rule.contains.is_none() && rule.commands.is_none() {
        return Ok(breaches);
    }
    let mut gained = Vec::new();
    let mut removed = Tally::default();

    for change in changes {
        let path = &change.path;
        let is_meant = on.contains(&action_of(change))
            || on.contains(&FileAction::Modify)
                && edited_in_move(range, changes, change)?.is_some();
        if is_meant && change.new.is_some_and(|new| new.kind == EntryKind::Link) {
            let what = format!("it makes {path} a link to lines that are not watched");
            breaches.push(Breach::of_file(path, what));
            continue;
        }

        // An old file that cannot be read excuses no line, and may be deleted.
        let mut old = Tally::default();
        let before = range.content(path, change.old).unwrap_or_default();
        old.extend(
            lines::offences(rule, path, &before.text)?.into_iter().map(|offence| (offence.key, 1)),
        );

        // A NUL that is put into a file of text hides nothing.
        let after = range.content(path, change.new)?;
        let has_lines = !after.is_binary || change.old.is_some() && !before.is_binary;
        doubt(path, &after);
        let new = if has_lines { lines::offences(rule, path, &after.text)? } else { Vec::new() };
        gained.extend(
            new.into_iter()
                .filter(|line| !old.take(&line.key) && is_meant)
                .map(|line| (path, line)),
        );
        if !old.0.is_empty() && !is_excused(path) {
            removed.extend(old.0);
        }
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
    doubt: Doubt<'_>,
) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some()) {
        let content = range.content(&change.path, change.new)?;
        let was_text = || {
            change.old.is_some()
                && range.content(&change.path, change.old).is_ok_and(|old| !old.is_binary)
        };
        doubt(&change.path, &content);
        if (!content.is_binary || was_text()) && !pattern.compiled()?.is_match(&content.text) {
            breaches.push(Breach::of_lacking(&change.path, pattern));
        }
    }

    if changes.iter().all(|change| change.new.is_none())
        && let Some(last) = changes.last()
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
