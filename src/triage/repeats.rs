//! Proposals that link a request which was turned down, or repeat its title.

use std::collections::{BTreeSet, HashMap};

use super::claims::{Decider, Hit};
use super::rank::terms;
use super::{Proposal, Triage};
use crate::base::markdown::Block;
use crate::base::wording;
use crate::policy::RuleSet;
use crate::policy::sidecar::Verdict;
use crate::records::{IssueRef, Part, Record};

/// What people put around the subject in a title.
const TITLE_FILLER: &[&str] =
    &["add", "enhancement", "feat", "feature", "idea", "proposal", "request", "rfc", "support"];

/// The titles that the records list among their prior requests, each with its record's place.
pub struct PriorTitles(HashMap<BTreeSet<String>, (usize, String)>);

impl PriorTitles {
    pub fn of(records: &[(Record, Option<&RuleSet>)]) -> Self {
        let mut titles = HashMap::new();

        for (at, (record, _)) in records.iter().enumerate().filter(|(_, own)| own.0.rejects()) {
            for text in record.texts(Part::Request) {
                // The title is the whole entry, or stands apart from the remarks in it.
                let pieces = text
                    .split(['"', '“', '”', '(', ')', '—', '–'])
                    .flat_map(|piece| piece.split(" - "));
                let pieces: Vec<_> = pieces.collect();
                let quoted = text.split(['"', '“', '”']).nth(1);
                let first = pieces.into_iter().find(|piece| subject(piece).is_some());
                for title in quoted.into_iter().chain(first).chain([text]) {
                    titles.extend(subject(title).map(|subject| (subject, (at, text.to_owned()))));
                }
            }
        }
        Self(titles)
    }
}

/// The terms of a title; `None` if they are too few to tell it from others.
fn subject(title: &str) -> Option<BTreeSet<String>> {
    let plain: Vec<_> =
        title.split_whitespace().filter(|word| IssueRef::all_in(word).is_empty()).collect();
    let plain = plain.join(" ");

    let words = terms::words(&plain).into_iter().map(|word| plain[word].to_lowercase());
    let words = words.filter(|word| !TITLE_FILLER.contains(&word.as_str()));

    // A denial is a stop word for ranking, but it turns a title round.
    let term = |word: String| {
        if ["no", "not", "don"].contains(&&*word) { Some(word) } else { terms::term(&word) }
    };
    Some(words.filter_map(term).collect::<BTreeSet<_>>()).filter(|terms| terms.len() >= 2)
}

impl Triage<'_> {
    pub(super) fn repeated_requests(&self, proposal: &Proposal, blocks: &[Block]) -> Vec<Hit> {
        let own =
            proposal.url.iter().flat_map(|url| IssueRef::all_in(url)).map(|request| (1, request));
        let linked =
            blocks.iter().flat_map(|block| references(block).map(|request| (block.line, request)));
        let links: Vec<_> = own.chain(linked).collect();

        let mut found = Vec::new();
        for (record, _) in self.records.iter().filter(|own| !links.is_empty() && own.0.rejects()) {
            let is_rejected = |link: &IssueRef| {
                record.requests.iter().any(|own| own.is_same(link, self.home.as_deref()))
            };
            if let Some((line, request)) = links.iter().find(|(_, link)| is_rejected(link)) {
                found.push((record, *line, format!("it links {request}, which was turned down")));
            }
        }

        let titles = &self.prior_titles.0;
        let same = (!titles.is_empty()).then(|| titles.get(&subject(&proposal.title)?)).flatten();
        if let Some((at, request)) = same {
            let message = format!(
                "its title repeats a request that was turned down: {}",
                wording::shorten(request, 160)
            );
            found.push((&self.records[*at].0, 1, message));
        }

        let hit = |(record, line, message): (&Record, usize, String)| Hit {
            by: Decider::Link,
            ..Hit::new(Verdict::LikelyConflict, message)
                .with(|finding| finding.citing(record.citation()).at(proposal.source(line)))
        };
        found.into_iter().map(hit).collect()
    }
}

/// A link says which repository a bare number belongs to.
fn references(block: &Block) -> impl Iterator<Item = IssueRef> {
    let linked = IssueRef::all_in(&block.links.join(" "));
    let may_have_one = !block.is_code() && block.text.contains(['#', '/']);

    let mut written = if may_have_one { IssueRef::all_in(&block.text) } else { Vec::new() };
    written.retain(|own| linked.iter().all(|link| link.number != own.number));
    written.into_iter().chain(linked)
}
