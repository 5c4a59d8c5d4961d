//! Holding a change against the rules of the records, and against the policy itself.

use super::transitions::Transitions;
use super::{added, weakening};
use crate::base::wording;
use crate::finding::{Code, Finding, Result, Source};
use crate::git::{Change, EntryKind};
use crate::policy::sidecar::Verdict;
use crate::policy::{PathRule, Policy};
use crate::triage::claims::Hit;
use crate::triage::{Judged, Proposal, Range, Reading, Triage};

impl Triage<'_> {
    /// `proposals` are the files beside the range, which carry its evidence.
    pub fn judge_range(&self, range: &Range, proposals: Vec<Proposal>) -> Result<Judged<'_>> {
        let mut hits = self.policy_hits(range)?;
        let transitions = Transitions::new(self.policy, range);
        for change in &range.changes {
            hits.extend(self.path_hits(range, change)?);
            for finding in transitions.faults(change)? {
                // A rule of a record may have said the same of that line.
                if hits.iter().all(|known| known.finding.source != finding.source) {
                    hits.push(Hit { verdict: Verdict::Conflict, finding });
                }
            }
        }

        let mut proposals = proposals.into_iter();
        let untold = || {
            Proposal::new(
                String::new(),
                None,
                range.subjects.join("\n\n"),
                Source::new(&range.name, None),
            )
        };

        let mut proposal = proposals.next().map_or_else(untold, Ok)?;
        proposals.for_each(|other| proposal.declared.absorb(other.declared));
        let is_told = !std::mem::replace(&mut proposal.id, range.name.clone()).is_empty();
        Ok(self.judge_with(
            &proposal,
            hits,
            if is_told { Reading::ChangeAndProse } else { Reading::Change },
        ))
    }

    fn policy_hits(&self, range: &Range) -> Result<Vec<Hit>> {
        let broken = |finding: Finding| {
            let message = format!("the change leaves the policy broken: {}", finding.message);
            Hit {
                verdict: Verdict::Conflict,
                finding: Finding { message, record: None, ..finding },
            }
        };

        let (after, problems) = match Policy::read(range.after.clone()) {
            Ok(read) => read,
            Err(error) if error.is_refusal() => {
                return Ok(error.findings().into_iter().map(broken).collect());
            }
            Err(error) => return Err(error),
        };

        let mut hits: Vec<_> =
            problems.into_iter().chain(after.rulebook()?.problems.clone()).map(broken).collect();
        let (before, _) = Policy::read(range.before.clone())?;
        if after.home.is_some() && after.lost.is_empty() {
            // A rule for a misspelt role forbids nothing.
            for (rules, rule) in after.rulebook()?.find(|rule| rule.role().is_some()) {
                if let Some(unknown) = rule.role().and_then(|role| after.unknown_role(role))
                    && before.rulebook()?.find(|old| old == rule).next().is_none()
                {
                    hits.push(broken(unknown.at(rules.source_of(rule))));
                }
            }
        }

        let known = before.contradictions(self.book);
        for found in after.contradictions(self.book) {
            let is_old = known.iter().any(|old| {
                std::ptr::eq(old.rule, found.rule) && found.granted.without(old.granted).is_empty()
            });
            let hit =
                Hit { verdict: Verdict::Conflict, finding: after.describe(&found, Code::Conflict) };
            if !is_old {
                hits.push(self.breach(found.rules, found.rule, None, hit));
            }
        }

        let own: Vec<_> = after
            .forbidden_grants(self.today)?
            .into_iter()
            .filter(|own| hits.iter().all(|hit| hit.finding.source != own.source))
            .collect();
        hits.extend(own.into_iter().filter(|_| after.home.is_some()).map(broken));
        if after.lost.is_empty() && after.rulebook()?.problems.is_empty() {
            hits.extend(weakening::between(&before, &after, &range.changes)?);
        }
        Ok(hits)
    }

    fn path_hits(&self, range: &Range, change: &Change) -> Result<Vec<Hit>> {
        let path = &change.path;
        let mut hits = Vec::new();
        for (rules, rule) in self.book.find(|rule| rule.watches(path)) {
            let Some(on_paths) = rule.on_paths() else { continue };
            hits.extend(broken_lines(range, change, on_paths)?.into_iter().map(
                |(verdict, line, what)| {
                    let hit =
                        Hit::new(verdict, format!("{what}, which the rule `{}` forbids", rule.id));
                    self.breach(
                        rules,
                        rule,
                        Some(path),
                        hit.with(|finding| finding.at(Source::new(path, line))),
                    )
                },
            ));
        }

        Ok(hits)
    }
}

/// How a change to a watched file breaks the rule: the verdict, the line, and what it does there.
fn broken_lines(
    range: &Range,
    change: &Change,
    rule: &PathRule,
) -> Result<Vec<(Verdict, Option<usize>, String)>> {
    let path = &change.path;
    if rule.freezes() {
        return Ok(vec![(Verdict::Conflict, None, format!("it changes {path}"))]);
    }
    if change.new.is_some_and(|new| new.kind == EntryKind::Link) {
        return Ok(vec![(
            Verdict::Conflict,
            None,
            format!("it makes {path} a link to lines that are not watched"),
        )]);
    }

    let old = change
        .old
        .or_else(|| range.renamed_from(change).filter(|origin| rule.watches(&origin.path))?.old);
    let old = range.text(path, old)?;
    let new = range.text(path, change.new)?;
    let mut broken = Vec::new();
    if let Some(pattern) = &rule.adds {
        let pattern = pattern.compiled()?;
        let lines = added::lines(&old, &new).into_iter().filter(|(_, line)| pattern.is_match(line));
        broken.extend(lines.map(|(number, line)| {
            (
                Verdict::Conflict,
                Some(number),
                format!("it adds the line `{}`", wording::shorten(line, 100)),
            )
        }));
    }
    if let Some(forbidden) = rule.commands {
        let is_prose = path.has_extension(&["md", "markdown", "mdx", "mdc", "txt"]);
        for command in added::commands(&old, &new, is_prose)
            .into_iter()
            .filter(|command| !(command.needs & forbidden).is_empty())
        {
            let (verdict, how) = if command.is_prohibited {
                (Verdict::LikelyConflict, "it adds, if only to prohibit it,")
            } else {
                (Verdict::Conflict, "it adds")
            };
            broken.push((verdict, Some(command.line), format!("{how} `{}`", command.text)));
        }
    }

    Ok(broken)
}
