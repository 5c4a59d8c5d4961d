//! The one evaluator of the records' rules. `land`, the hooks and `triage` all ask
//! [`RuleCheck::evaluate`] about a change, and differ only in how they word its hits.

mod added_lines;
mod checks;
mod claim;
mod commands;
mod content;
mod evaluate;
mod example;
mod files;
pub mod governed;
mod hit;
mod lines;
mod merged;
mod moves;
mod policy;
mod range;
mod transitions;
mod tree;
mod unread;
mod weakening;

pub use checks::DueCheck;
pub use claim::Claim;
pub use hit::{About, Decider, Hit, carved_out};
pub use range::{Range, TOO_LARGE};
pub use tree::Tracked;

use jiff::civil::Date;

use crate::base::repo_path::RepoPath;
use crate::finding::{Error, Finding, Hint, Result, Source};
use crate::policy::sidecar::{FileAction, Verdict};
use crate::policy::{Policy, Rule, RuleKind, RuleSet, Rulebook};

#[derive(Clone, Copy)]
pub struct RuleCheck<'p> {
    policy: &'p Policy,
    book: &'p Rulebook,
    today: Date,
}

impl<'p> RuleCheck<'p> {
    pub fn new(policy: &'p Policy, today: Date) -> Result<Self> {
        Ok(Self { policy, book: policy.rulebook()?, today })
    }

    /// The rules that a claim breaks, at the strength of `verdict`, or else the carve-outs that cover it.
    pub fn weigh(&self, claim: &Claim, source: &Source, verdict: Verdict) -> Vec<Hit> {
        let asks = if verdict == Verdict::Conflict { "it asks" } else { "it seems to ask" };
        let path = if let Claim::Change(path) = claim { Some(path) } else { None };

        let mut hits = Vec::new();
        for (rules, rule) in self.book.find(|rule| self.forbidden_part(claim, rule).is_some()) {
            let part = self.forbidden_part(claim, rule);
            let part = part.as_ref().unwrap_or(claim);
            let message = format!("{asks} {part}, which the rule `{}` forbids", rule.id);
            let hit = self.breach(rules, rule, path, Hit::new(verdict, message));
            hits.push(Hit { claim: Some(part.clone()), ..hit });
        }
        if hits.is_empty() {
            hits.extend(self.book.all.iter().filter_map(|rules| carved_out(rules, claim)));
        }

        hits.into_iter().map(|hit| hit.with(|finding| finding.at(source.clone()))).collect()
    }

    fn forbidden_part(&self, claim: &Claim, rule: &Rule) -> Option<Claim> {
        let is_forbidden = match (claim, &rule.kind) {
            (Claim::Grant(role, wanted), _) => {
                let denied = rule.denies(role, *wanted);
                return (!denied.is_empty()).then(|| Claim::Grant(role.clone(), denied));
            }
            (Claim::Delegate(activity), _) => rule.activity() == Some(activity),
            // Which lines would be added, only the change itself can show.
            (Claim::Change(path), RuleKind::Freeze { watched, on }) => {
                watched.reaches_into(path) && on.contains(&self.action_on(path))
            }
            (Claim::Change(_), _) => false,
        };
        is_forbidden.then(|| claim.clone())
    }

    /// The kind of the rule that the hit is about.
    fn kind_of(&self, hit: &Hit) -> Option<&RuleKind> {
        let id = hit.finding.rule.as_ref()?;
        let mut rules = self.book.all.iter().flat_map(|rules| &rules.rules);
        rules.find(|rule| rule.id == *id).map(|rule| &rule.kind)
    }

    /// What writing the file would be.
    fn action_on(&self, path: &RepoPath) -> FileAction {
        match self.policy.files.exactly(path) {
            Ok(Some(_)) => FileAction::Modify,
            _ => FileAction::Add,
        }
    }

    /// Whether the rule's record carves the path out, or a waiver excuses it.
    fn excuses(&self, rules: &RuleSet, rule: &Rule, path: &RepoPath) -> bool {
        carved_out(rules, &Claim::Change(path.clone())).is_some()
            || self.book.waiver_for(&rule.id, Some(path), self.today).is_some()
    }

    /// For a file that a rule cannot read, and so is not known to keep it.
    fn unread_hits(
        &self,
        rules: &RuleSet,
        rule: &Rule,
        path: &RepoPath,
        cause: &Error,
    ) -> Vec<Hit> {
        if self.excuses(rules, rule, path) {
            return Vec::new();
        }
        let weighed = |finding: Finding| {
            let finding = Finding { rule: Some(rule.id.clone()), ..finding };
            if rules.binds(rule) { finding } else { finding.into_warning() }
        };
        cause.findings().into_iter().map(weighed).map(Hit::remark).collect()
    }

    /// A broken rule, unless its record carves the path out or a waiver excuses it.
    fn breach(&self, rules: &RuleSet, rule: &Rule, path: Option<&RepoPath>, hit: Hit) -> Hit {
        let Finding { message, source, .. } = hit.finding.clone();
        let open = path.and_then(|path| carved_out(rules, &Claim::Change(path.clone())));
        let advice = rule.message.as_ref().map(|advice| format!(": {advice}")).unwrap_or_default()
            + &rules.whom_to_ask();

        let hit = match (open, self.book.waiver_for(&rule.id, path, self.today)) {
            (Some(open), _) => open,
            (None, Some(waiver)) => {
                let excuse = format!("a waiver excuses it{}: {}", waiver.term(), waiver.reason);
                Hit::new(Verdict::NoRule, format!("{message}; {excuse}"))
            }
            (None, None) if rules.binds(rule) => hit.with(|finding| finding.suffixed(advice)),
            (None, None) => {
                let why = rules.is_proposed().then(|| "its record is only proposed".to_owned());
                let warning = Hit::new(Verdict::LikelyConflict, message + &advice);
                warning.with(|finding| Finding { hint: why.map(Hint::from), ..finding })
            }
        };

        let rule = Some(rule.id.clone());
        hit.with(|finding| Finding { rule, ..finding }.citing(rules.citation.clone()).at(source))
    }
}
