//! Reading from English prose who would do what. It is a guess, so it never gives more than
//! `likely-conflict`.

mod lexicon;
pub mod sentence;

use super::claims::{Claim, Hit, carved_out};
use super::rank::terms;
use super::{Proposal, Triage, citation};
use crate::base::markdown::{Block, BlockKind};
use crate::policy::RoleName;
use crate::policy::sidecar::Verdict;
use crate::records::IssueRef;
use lexicon::{Act, Token};
use sentence::{Sentence, is_negated, sentences, without_quotations};

/// A longer sentence is read in pieces, which keeps the work linear.
const LONGEST_SENTENCE: usize = 120;

const OTHERS: &str = "i we you user users human humans maintainer maintainers developer developers person ci someone";

/// The stem of every word of a phrase.
pub fn stems(text: &str) -> Vec<String> {
    terms::words(text).into_iter().map(|word| terms::stem(&text[word].to_lowercase())).collect()
}

impl Triage<'_> {
    pub(super) fn read_prose(&self, proposal: &Proposal, blocks: &[Block]) -> Vec<Hit> {
        let mut hits = self.linked_requests(proposal, blocks);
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
            let own = Block { text: without_quotations(&block.text), ..block.clone() };
            all.extend(
                sentences(&own, &blocks[index + 1..])
                    .iter()
                    .map(|sentence| (block.line, lexicon::tokens(sentence))),
            );
        }

        let mut topic = None;
        for (index, (line, tokens)) in all.iter().enumerate() {
            let lifts = |pair: &[Token]| {
                pair[0].is("allow permit enable lift") && pair[1].is("it that this them")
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
                hits.extend(self.read_sentence(&sentence));
                topic = (0..tokens.len()).find_map(|at| self.role_at(tokens, at)).or(topic);
            }
        }

        let mut seen = std::collections::HashSet::new();
        hits.retain(|hit| seen.insert(hit.finding.message.clone()));
        hits
    }

    fn read_sentence(&self, sentence: &Sentence<'_>) -> Vec<Hit> {
        let mut hits = self.alias_hits(sentence);
        let mut claims = Vec::new();
        for act in lexicon::acts(sentence.tokens).iter().filter(|act| sentence.asks_for(act)) {
            claims.extend(
                self.actors(sentence, act).into_iter().map(|role| Claim::Grant(role, act.needs)),
            );
        }

        let activities = self
            .book
            .all
            .iter()
            .flat_map(|rules| &rules.forbidden)
            .filter_map(|rule| rule.activity());

        claims.extend(
            activities
                .filter(|activity| sentence.delegates(activity.as_str()))
                .cloned()
                .map(Claim::Delegate),
        );
        hits.extend(
            claims
                .iter()
                .flat_map(|claim| self.weigh(claim, &sentence.source, Verdict::LikelyConflict)),
        );
        hits
    }

    /// The role that a word names. "Delegate" is also a verb, and "the executor's branch" is no actor.
    fn role_at(&self, tokens: &[Token], at: usize) -> Option<RoleName> {
        let is_its_role =
            tokens.get(at + 1).is_some_and(|next| next.is("capabilities permissions role"));
        let word =
            tokens[at].word.strip_suffix("'s").filter(|_| is_its_role).unwrap_or(&tokens[at].word);
        let names = |name: &&RoleName| {
            word.strip_suffix('s').unwrap_or(word) == name.as_str() || word == name.as_str()
        };
        let forbidden =
            self.book.all.iter().flat_map(|rules| &rules.forbidden).filter_map(|rule| rule.role());
        let owner = tokens[at].is("owner owners").then(|| self.policy.roles.default_role());
        let role = self.policy.roles.all().keys().chain(forbidden).find(names).or(owner)?;
        let is_verb = word == "delegate"
            && (at == 0 || tokens[at - 1].is("to should can could we please and"))
            && !tokens.get(at + 1).is_some_and(|next| next.is("should may can role must"));

        (!is_verb).then(|| role.clone())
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
                    let partner = (at.saturating_sub(3)..at)
                        .find_map(|other| self.role_at(tokens, other))
                        .filter(|_| follows(at, "and or"));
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

        Vec::from_iter(named_after("to for in").or(sentence.topic.clone().filter(|_| pronoun)))
    }

    fn alias_hits(&self, sentence: &Sentence<'_>) -> Vec<Hit> {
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

        let words = sentence
            .tokens
            .iter()
            .enumerate()
            .flat_map(|(at, token)| stems(&token.word).into_iter().map(move |stem| (at, stem)));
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
            if is_negated(sentence.tokens, act.start, act.end) {
                return None;
            }
            let (record, rules) = &self.records[*record];
            let open = self.actors(sentence, &act).into_iter().find_map(|role| {
                let open = (*rules)?
                    .sidecar
                    .carve_out
                    .iter()
                    .find(|open| open.role.as_ref() == Some(&role))?;
                carved_out((*rules)?, &Claim::Grant(role, open.capabilities?))
            });
            let used = || {
                Hit::new(
                    Verdict::LikelyConflict,
                    format!("it speaks of \"{alias}\", a name for what was rejected"),
                )
            };
            Some(
                open.unwrap_or_else(used)
                    .with(|finding| finding.citing(citation(record)).at(sentence.source.clone())),
            )
        };

        candidates.into_iter().filter_map(hit).collect()
    }

    fn linked_requests(&self, proposal: &Proposal, blocks: &[Block]) -> Vec<Hit> {
        let own =
            proposal.url.iter().flat_map(|url| IssueRef::all_in(url)).map(|request| (1, request));
        let in_block = |block: &Block| {
            let linked = IssueRef::all_in(&block.links.join(" "));
            let line = block.line;
            let mut written = if block.is_code() || !block.text.contains(['#', '/']) {
                Vec::new()
            } else {
                IssueRef::all_in(&block.text)
            };
            written.retain(|own| linked.iter().all(|link| link.number != own.number));
            written.into_iter().chain(linked).map(move |request| (line, request))
        };

        let links: Vec<_> = own.chain(blocks.iter().flat_map(in_block)).collect();
        let hit = |record: &crate::records::Record| {
            let is_rejected = |link: &&(usize, IssueRef)| {
                record.requests.iter().any(|request| request.is_same(&link.1, self.home.as_deref()))
            };
            let (line, request) = links.iter().find(is_rejected)?;
            let hit = Hit::new(
                Verdict::LikelyConflict,
                format!("it links {request}, which was turned down"),
            );
            Some(hit.with(|finding| finding.citing(citation(record)).at(proposal.source(*line))))
        };

        self.records
            .iter()
            .filter(|(record, _)| record.rejects())
            .filter_map(|(record, _)| hit(record))
            .collect()
    }
}
