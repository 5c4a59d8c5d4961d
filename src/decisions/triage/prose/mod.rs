//! Reading from English prose who would do what. It is a guess, so it never gives more than
//! `likely-conflict`.

mod delegation;
mod lexicon;
pub mod sentence;

use super::rank::terms;
use super::{Proposal, Triage};
use crate::base::markdown::{Block, BlockKind};
use crate::decisions::rules::Claim;
use crate::decisions::rules::carved_out;
use crate::decisions::rules::{Decider, Hit};
use crate::policy::RoleName;
use crate::policy::sidecar::Verdict;
use lexicon::{Act, Actor, ProseToken};
use sentence::{Sentence, is_negated, sentences, without_quotations};

/// A longer sentence is read in pieces, which keeps the work linear.
const LONGEST_SENTENCE: usize = 120;

const OTHERS: &str = "i we you user users human humans maintainer maintainers developer developers person ci someone";

impl Triage<'_> {
    pub(super) fn read_prose(&self, proposal: &Proposal, blocks: &[Block]) -> Vec<Hit> {
        let mut hits = Vec::new();
        if self.book.all.is_empty() {
            return hits;
        }

        let in_bug_report = proposal.is_bug_report();
        let mut all = Vec::new();
        // The list in a bug report is the steps that reproduce it.
        let is_step = |block: &Block| in_bug_report && matches!(block.kind, BlockKind::Item { .. });
        for (index, block) in blocks
            .iter()
            .enumerate()
            .filter(|(_, block)| !block.is_quoted && !block.is_code() && !is_step(block))
        {
            let unquoted = Block { text: without_quotations(&block.text), ..block.clone() };
            all.extend(
                sentences(&unquoted, &blocks[index + 1..])
                    .iter()
                    .map(|sentence| (block.line, lexicon::tokens(sentence))),
            );
        }

        let mut topic = None;
        for (index, (line, tokens)) in all.iter().enumerate() {
            let lifts = |pair: &[ProseToken]| {
                pair[0].is("allow permit enable lift") && pair[1].is("it that this them")
                    || pair[0].is("add build") && pair[1].is("one it")
                    || pair[0].is("be") && pair[1].is("able")
            };
            let is_overruled = all.get(index + 1).is_some_and(|(_, next)| {
                next.len() < 8
                    && next.windows(2).any(lifts)
                    && !is_negated(next, next.len(), next.len())
            });
            for tokens in tokens.chunks(LONGEST_SENTENCE) {
                let sentence = Sentence {
                    tokens,
                    source: proposal.source(*line),
                    topic: topic.clone(),
                    is_overruled,
                    in_bug_report,
                };
                let read = self.read_sentence(&sentence, &proposal.title);
                hits.extend(read.into_iter().map(|hit| Hit { by: Decider::Prose, ..hit }));
                topic = (0..tokens.len()).find_map(|at| self.role_at(tokens, at)).or(topic);
            }
        }

        let mut seen = std::collections::HashSet::new();
        hits.retain(|hit| seen.insert(hit.finding.message.clone()));
        hits
    }

    fn read_sentence(&self, sentence: &Sentence<'_>, title: &str) -> Vec<Hit> {
        let mut hits = self.alias_hits(sentence, title);
        let mut claims = Vec::new();
        for act in lexicon::acts(sentence.tokens).iter().filter(|act| sentence.asks_for(act)) {
            claims.extend(
                self.actors(sentence, act).into_iter().map(|role| Claim::Grant(role, act.needs)),
            );
        }

        let activities =
            self.book.all.iter().flat_map(|rules| &rules.rules).filter_map(|rule| rule.activity());

        claims.extend(
            activities
                .filter(|activity| delegation::is_asked(sentence, activity.as_str()))
                .cloned()
                .map(Claim::Delegate),
        );
        hits.extend(
            claims.iter().flat_map(|claim| {
                self.check.weigh(claim, &sentence.source, Verdict::LikelyConflict)
            }),
        );
        hits
    }

    /// The role that a word names. "Delegate" is also a verb, and "the executor's branch" is no actor.
    fn role_at(&self, tokens: &[ProseToken], at: usize) -> Option<RoleName> {
        let is_its_role =
            tokens.get(at + 1).is_some_and(|next| next.is("capabilities permissions role"));
        let word = match tokens[at].word.strip_suffix("'s") {
            Some(owner) if is_its_role => owner,
            _ => &tokens[at].word,
        };
        let names = |name: &&RoleName| {
            word.strip_suffix('s').unwrap_or(word) == name.as_str() || word == name.as_str()
        };
        let forbidden =
            self.book.all.iter().flat_map(|rules| &rules.rules).filter_map(|rule| rule.role());
        let named = self.policy.roles.all().keys().chain(forbidden).find(names);
        let role = named.or_else(|| match lexicon::actor(tokens, at)? {
            Actor::Owner => Some(self.policy.roles.default_role()),
            Actor::Worker => self.any_worker(),
        })?;
        let is_verb = word == "delegate"
            && (at == 0 || tokens[at - 1].is("to should can could we please and"))
            && !tokens.get(at + 1).is_some_and(|next| next.is("should may can role must"));

        (!is_verb).then(|| role.clone())
    }

    /// The role for a worker of no stated kind. That of a host's worktree may do the most, so only
    /// what no worker may do is flagged.
    fn any_worker(&self) -> Option<&RoleName> {
        let bound =
            || self.book.find(|rule| rule.role().is_some()).filter_map(|(_, rule)| rule.role());
        let usual = bound().find(|role| *role == self.policy.worktrees.agent_role());
        usual.or_else(|| bound().find(|role| *role != self.policy.roles.default_role()))
    }

    /// Who would do the act: the nearest subject before it, or else whoever it is given to.
    fn actors(&self, sentence: &Sentence<'_>, act: &Act) -> Vec<RoleName> {
        let tokens = sentence.tokens;
        let follows = |at: usize, words: &str| {
            tokens[..at]
                .iter()
                .rev()
                .find(|token| !token.is("the a an each every any its"))
                .is_some_and(|token| token.is(words))
        };

        let named_after = |words: &str| {
            (act.end..tokens.len().min(act.end + 10))
                .filter(|&at| follows(at, words))
                .find_map(|at| self.role_at(tokens, at))
        };
        if let Some(role) = named_after("by") {
            return vec![role];
        }

        let mut pronoun = false;
        for at in (0..act.start).rev() {
            let clause =
                tokens[..at].iter().rposition(|token| token.ends_clause).map_or(0, |end| end + 1);
            let is_aside = tokens[clause..at]
                .iter()
                .any(|token| token.is("when whenever if after before once"))
                && tokens[at..act.start].iter().any(|token| token.ends_clause);
            match self.role_at(tokens, at) {
                Some(_) if follows(at, "not of than") || is_aside && !pronoun => {}
                Some(role) => {
                    if !follows(at, "and or") {
                        return vec![role];
                    }
                    let partner =
                        (at.saturating_sub(3)..at).find_map(|other| self.role_at(tokens, other));
                    return partner.into_iter().chain([role]).collect();
                }
                None if tokens[at].is("it they them") => pronoun = true,
                None if tokens[at].is(OTHERS)
                    && !is_aside
                    && !pronoun
                    && !tokens[at..act.start]
                        .iter()
                        .any(|token| token.is("give grant add allow")) =>
                {
                    return Vec::new();
                }
                None => {}
            }
        }

        let topic = if pronoun { sentence.topic.clone() } else { None };
        Vec::from_iter(named_after("to for in").or(topic))
    }

    fn alias_hits(&self, sentence: &Sentence<'_>, title: &str) -> Vec<Hit> {
        // Stemming is the slow part, and a stem nearly always keeps the start of its word.
        let may_start = |stem: &str| {
            sentence.tokens.iter().any(|token| {
                token.word.contains(stem.get(..3).unwrap_or_default()) || !token.word.is_ascii()
            })
        };

        let candidates: Vec<_> = self
            .aliases
            .iter()
            .filter(|alias| alias.2.iter().all(|stem| may_start(stem)))
            .collect();
        if candidates.is_empty() {
            return Vec::new();
        }

        let words = sentence.tokens.iter().enumerate().flat_map(|(at, token)| {
            terms::stems(&token.word).into_iter().map(move |stem| (at, stem))
        });
        let words: Vec<_> = words.collect();
        let hit = |(record, alias, wanted): &(usize, &str, Vec<String>)| {
            let found = words
                .windows(wanted.len())
                .find(|run| run.iter().map(|word| &word.1).eq(wanted))?;
            let act = Act {
                start: found[0].0,
                end: found[found.len() - 1].0 + 1,
                needs: Default::default(),
                is_narrated: false,
            };
            if is_negated(sentence.tokens, act.start, act.end) && !sentence.is_overruled {
                return None;
            }
            let text: Vec<_> = sentence.tokens.iter().map(|token| token.word.as_str()).collect();
            let is_welcome = self.ranking.is_welcome(*record, &[title, &text.join(" ")]);

            let (record, rules) = &self.records[*record];
            let open = self.actors(sentence, &act).into_iter().find_map(|role| {
                let open = (*rules)?
                    .sidecar
                    .carve_out
                    .iter()
                    .find(|open| open.role.as_ref() == Some(&role))?;
                carved_out((*rules)?, &Claim::Grant(role, open.capabilities?))
            });
            if is_welcome && open.is_none() {
                return None;
            }

            let used = || {
                Hit::new(
                    Verdict::LikelyConflict,
                    format!("it speaks of \"{alias}\", a name for what was rejected"),
                )
            };
            Some(
                open.unwrap_or_else(used)
                    .with(|finding| finding.citing(record.citation()).at(sentence.source.clone())),
            )
        };

        candidates.into_iter().filter_map(hit).collect()
    }
}
