//! Judging a change by the policy that it starts from, so that it cannot loosen its own judge.

use std::path::Path;

use anyhow::Result;

use super::claims::Hit;
use super::steps::Steps;
use super::{Bench, Judged, Proposal, added, weakening};
use crate::git::{Change, Entry, Files, Kind, Oid, Repo};
use crate::limits::CHANGED_FILE_BYTES;
use crate::policy::Policy;
use crate::policy::sidecar::{Forbid, Verdict};
use crate::repo_path::RepoPath;
use crate::report::escape::shell;
use crate::report::{Code, Finding, Source};

use crate::text;

/// A change, and the three states that it is judged with.
pub struct Range {
    repo: Repo,
    name: String,
    /// Whose policy judges.
    pub judge: Files,
    /// The merge-base.
    before: Files,
    after: Files,
    pub(super) changes: Vec<Change>,
    subjects: Vec<String>,
}

impl Range {
    /// From `A..B` or `A...B`; an absent side is HEAD.
    pub fn between(repo: &Repo, spec: &str) -> Result<Self> {
        let (from, to) = spec.split_once("...").or(spec.split_once("..")).ok_or_else(|| {
            Finding::error(Code::Usage, format!("`{spec}` is no range"))
                .hint(format!("`--range {}`", shell(format!("{spec}..HEAD"))))
        })?;
        let (from, to) = (fetched(repo, from)?, fetched(repo, to)?);
        let Some(fork) = repo.merge_base(from, to)? else {
            let cause = if repo.is_shallow() {
                "this shallow clone lacks their merge-base"
            } else {
                "they have no history in common"
            };
            let hint = if repo.is_shallow() {
                "`git fetch --unshallow origin`, or check out with `fetch-depth: 0`"
            } else {
                "`git fetch origin`, and check both names"
            };
            return Err(Finding::error(
                Code::MissingHistory,
                format!("{spec} cannot be judged: {cause}"),
            )
            .hint(hint)
            .into());
        };
        let subjects = repo
            .drift(to, fork)?
            .ahead
            .iter()
            .take(50)
            .map(|&commit| repo.subject(commit))
            .collect::<Result<_>>()?;
        let (judge, before, after) = (
            Files::of_commit(repo, from)?,
            Files::of_commit(repo, fork)?,
            Files::of_commit(repo, to)?,
        );
        Ok(Self {
            repo: repo.clone(),
            name: spec.to_owned(),
            judge,
            before,
            after,
            changes: repo.changes(Some(fork), to)?.to_vec(),
            subjects,
        })
    }

    /// What is staged, in the checkout's index or in the one that `git commit` names to its hook.
    pub fn staged(repo: &Repo, index: Option<&Path>) -> Result<Self> {
        let checkout = repo
            .here
            .checkout()
            .ok_or_else(|| Finding::error(Code::Usage, "--staged needs a checkout"))?;
        let head = repo.head(&checkout.git_dir)?.commit;
        let changes = repo.staged(&checkout, head, index)?;
        let (before, after) =
            (Files::staged(repo, head, Vec::new())?, Files::staged(repo, head, changes.clone())?);
        Ok(Self {
            repo: repo.clone(),
            name: "staged".into(),
            judge: before.clone(),
            before,
            after,
            changes,
            subjects: Vec::new(),
        })
    }

    /// The deleted file whose very content an added one has.
    pub(super) fn renamed_from(&self, change: &Change) -> Option<&Change> {
        self.changes.iter().find(|other| other.new.is_none() && other.old == change.new)
    }

    pub(super) fn text(&self, path: &RepoPath, entry: Option<Entry>) -> Result<String> {
        let Some(entry) = entry.filter(|entry| entry.kind != Kind::Submodule) else {
            return Ok(String::new());
        };
        let bytes = self.repo.blob(entry.id, CHANGED_FILE_BYTES).map_err(|cause| {
            Finding::error(Code::Unreadable, format!("a rule has to read {path}, but {cause:#}"))
                .in_file(path)
        })?;
        // One NUL byte must not hide a file's lines.
        Ok(text::decode(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).replace('\0', "")))
    }
}

fn fetched(repo: &Repo, revision: &str) -> Result<Oid> {
    repo.resolve(if revision.is_empty() { "HEAD" } else { revision }).map_err(|error| {
        let name = revision.split(['~', '^']).next().unwrap_or_default();
        let fetch = match name.strip_prefix("origin/") {
            _ if repo.is_shallow() && name != revision => "--unshallow origin".to_owned(),
            Some(branch) => format!(
                "origin {}",
                shell(format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"))
            ),
            None if Oid::parse(name).is_ok() => format!("origin {name}"),
            None => format!("origin {}", shell(format!("{name}:{name}"))),
        };
        Finding::error(Code::MissingHistory, format!("the range cannot be judged: {error}"))
            .hint(format!("if the name is right, `git fetch {fetch}`"))
            .into()
    })
}

impl Bench<'_> {
    /// `proposals` are the files beside the range, which carry its evidence.
    pub fn judge_range(&self, range: &Range, proposals: Vec<Proposal>) -> Result<Judged<'_>> {
        let mut hits = self.policy_hits(range)?;
        let steps = Steps::new(self.policy, range);
        for change in &range.changes {
            hits.extend(self.path_hits(range, change)?);
            for finding in steps.faults(change)? {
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
            if is_told { super::Reading::ChangeAndProse } else { super::Reading::Change },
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
            Err(error) if error.is::<Finding>() => {
                return Ok(Finding::all_of(&error).into_iter().map(broken).collect());
            }
            Err(error) => return Err(error),
        };
        let mut hits: Vec<_> =
            problems.into_iter().chain(after.rulebook()?.problems.clone()).map(broken).collect();
        let (before, _) = Policy::read(range.before.clone())?;
        if after.home.is_some() && after.lost.is_empty() {
            // A rule for a misspelt role forbids nothing.
            for (rules, rule) in after.rulebook()?.find(|rule| rule.role.is_some()) {
                if let Some(unknown) = rule.role.as_ref().and_then(|role| after.unknown_role(role))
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
            hits.extend((!is_old).then(|| self.breach(found.rules, found.rule, None, hit)));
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
        let (path, mut hits) = (&change.path, Vec::new());
        for (rules, rule) in self.book.find(|rule| rule.watches(path)) {
            hits.extend(broken_lines(range, change, rule)?.into_iter().map(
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
    rule: &Forbid,
) -> Result<Vec<(Verdict, Option<usize>, String)>> {
    let path = &change.path;
    if rule.freezes() {
        return Ok(vec![(Verdict::Conflict, None, format!("it changes {path}"))]);
    }
    if change.new.is_some_and(|new| new.kind == Kind::Link) {
        return Ok(vec![(
            Verdict::Conflict,
            None,
            format!("it makes {path} a link to lines that are not watched"),
        )]);
    }
    let old = change
        .old
        .or_else(|| range.renamed_from(change).filter(|origin| rule.watches(&origin.path))?.old);
    let (old, new) = (range.text(path, old)?, range.text(path, change.new)?);
    let mut broken = Vec::new();
    if let Some(pattern) = &rule.adds {
        let pattern = pattern.compiled()?;
        let lines = added::lines(&old, &new).into_iter().filter(|(_, line)| pattern.is_match(line));
        broken.extend(lines.map(|(number, line)| {
            (
                Verdict::Conflict,
                Some(number),
                format!("it adds the line `{}`", text::shorten(line, 100)),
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
