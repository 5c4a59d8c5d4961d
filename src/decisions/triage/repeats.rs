//! Proposals that link a request which was turned down, or repeat its title.

use super::prior_titles::subject;
use super::{Proposal, Triage};
use crate::base::markdown::Block;
use crate::base::wording;
use crate::decisions::rules::{Decider, Hit};
use crate::policy::records::{IssueRef, Record};
use crate::policy::sidecar::Verdict;

impl Triage<'_> {
    pub(super) fn repeated_requests(&self, proposal: &Proposal, blocks: &[Block]) -> Vec<Hit> {
        let itself: Vec<_> = proposal.url.iter().flat_map(|url| IssueRef::all_in(url)).collect();
        let linked =
            blocks.iter().flat_map(|block| references(block).map(|request| (block.line, request)));
        let links: Vec<_> = linked.collect();

        let mut found = Vec::new();
        // A follow-up links the request that it follows, and may ask only for what was left open.
        let opening: Vec<_> = blocks.iter().take(2).map(|block| block.text.as_str()).collect();
        for (at, (record, _)) in self.records.iter().enumerate() {
            if links.is_empty() && itself.is_empty() || !record.rejects() {
                continue;
            }
            let is_rejected = |link: &IssueRef| {
                record.requests.iter().any(|prior| prior.is_same(link, self.home.as_deref()))
            };
            if itself.iter().any(is_rejected) {
                found.push((record, 1, "it is itself a request that was turned down".to_owned()));
            } else if let Some((line, request)) = links.iter().find(|(_, link)| is_rejected(link))
                && !self.ranking.is_welcome(at, &opening)
            {
                found.push((record, *line, format!("it links {request}, which was turned down")));
            }
        }

        let titles = &self.prior_titles.0;
        let same = (!titles.is_empty()).then(|| titles.get(&subject(&proposal.title)?)).flatten();
        let is_known =
            |at: usize| found.iter().any(|(record, ..)| std::ptr::eq(*record, &self.records[at].0));
        if let Some((at, request)) = same.filter(|(at, _)| itself.is_empty() || !is_known(*at)) {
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
    written.retain(|request| linked.iter().all(|link| link.number != request.number));
    written.into_iter().chain(linked)
}
