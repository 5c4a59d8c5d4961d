//! `triage --replay`: how often each of today's rules would have fired in the past.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

use crate::base::parallel;
use crate::base::progress::Steps;
use crate::decisions::rules::{Range, RuleCheck};
use crate::finding::{Code, Error, Finding, Result, refuse_on_error};
use crate::git::Oid;
use crate::policy::sidecar::Verdict;
use crate::policy::{Policy, Rule, RuleKind, RuleSet};
use crate::task::session::{AtHand, Environment};

#[derive(Serialize)]
pub struct Replay {
    /// The most hits first.
    pub rules: Vec<RuleHits>,
    /// How many were judged. Merges are not.
    #[serde(rename = "commits_judged")]
    pub commits: usize,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct RuleHits {
    pub rule: String,
    pub record: String,
    /// Newest first. What a waiver excuses is not counted.
    pub commits: Vec<Oid>,
    pub hits: Vec<ReplayedHit>,
    /// False for a check, and for a rule about roles or activities.
    #[serde(rename = "replayed")]
    pub is_replayed: bool,
}

#[derive(Serialize)]
pub struct ReplayedHit {
    pub commit: Oid,
    pub path: Option<String>,
    pub line: Option<usize>,
}

pub fn run(environment: &Environment, spec: &str, progress: &(dyn Steps + Sync)) -> Result<Replay> {
    let AtHand { files, repo } = AtHand::find(environment)?;
    let repo =
        repo.ok_or_else(|| Finding::error(Code::NotARepo, "--replay needs a git repository"))?;
    repo.rehearse()?;
    let policy = Policy::load(files)?;
    let book = policy.rulebook()?;
    refuse_on_error(book.problems.clone())?;
    let check = RuleCheck::new(&policy, environment.today())?;

    let (from, to) = Range::ends(&repo, spec)?;
    let mut commits = repo.commits_without(to, &[from])?;
    commits.retain(|&commit| repo.commit(commit).is_ok_and(|commit| commit.parents.len() < 2));
    let started = AtomicUsize::new(0);
    let judged = parallel::map(&commits, |&commit| {
        progress.step(started.fetch_add(1, Relaxed), commits.len(), &commit.short());
        let hits = check.file_hits(&Range::of_commits(
            &repo,
            repo.commit(commit)?.parents.first().copied(),
            commit,
        )?)?;
        let breaches = hits.into_iter().filter(|hit| hit.verdict <= Verdict::LikelyConflict);
        Ok::<_, Error>(
            breaches
                .filter_map(|hit| {
                    Some(((hit.finding.record?.path, hit.finding.rule?), hit.finding.source))
                })
                .collect::<Vec<_>>(),
        )
    });

    let mut findings = Vec::new();
    let mut fired: HashMap<_, Vec<ReplayedHit>> = HashMap::new();
    for (&commit, broken) in commits.iter().zip(judged) {
        match broken {
            Ok(broken) => {
                for (rule, source) in broken {
                    let (path, line) =
                        source.map_or((None, None), |source| (Some(source.path), source.line));
                    fired.entry(rule).or_default().push(ReplayedHit { commit, path, line });
                }
            }
            Err(error) => findings.push(Finding::warning(
                Code::Unreadable,
                format!("{} was not judged: {error}", commit.short()),
            )),
        }
    }

    let hits_of = |(rules, rule): (&RuleSet, &Rule)| {
        let hits =
            fired.remove(&(rules.citation.path.clone(), rule.id.clone())).unwrap_or_default();
        let mut commits: Vec<_> = hits.iter().map(|hit| hit.commit).collect();
        commits.dedup();
        let is_replayed = rule.watched().is_some() && !matches!(rule.kind, RuleKind::Check { .. });
        RuleHits {
            rule: rule.id.clone(),
            record: rules.citation.id.clone(),
            commits,
            hits,
            is_replayed,
        }
    };
    let mut rules: Vec<_> = book.find(|_| true).map(hits_of).collect();
    rules.sort_by_key(|rule| (std::cmp::Reverse(rule.commits.len()), !rule.is_replayed));
    Ok(Replay { rules, commits: commits.len(), findings })
}
