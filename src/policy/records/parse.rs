//! One file into its records. Nothing here fails, and nothing absent is invented.

use super::metadata::{self, Key, Stated};
use super::naming::iso_date;
use super::statement::{self, record_name};
use super::{
    IssueRef, Part, Passage, Record, RecordKind, Status, Vocabulary, log, markup, mentions, naming,
    sections,
};
use crate::base::front_matter::FrontMatter;
use crate::base::markdown::{self, Block, BlockKind};
use crate::base::repo_path::RepoPath;
use crate::base::wording::{self, one_line};

/// A shorter `Decision:` is a word such as "wontfix", and says nothing of the subject.
const SHORTEST_DECISION: usize = 4;

struct Parser<'a> {
    path: &'a RepoPath,
    kind: RecordKind,
    vocabulary: &'a Vocabulary,
    has_english_label: bool,
    is_log: bool,
}

pub fn records(
    path: &RepoPath,
    kind: RecordKind,
    text: &str,
    vocabulary: &Vocabulary,
) -> Vec<Record> {
    if markup::only_includes_another(text) {
        return Vec::new();
    }

    let text = markup::as_markdown(path, text);
    let front = FrontMatter::parse(&text);
    let blocks = markdown::blocks(&sections::restore_markup(&front.body(&text)));
    let blocks = sections::split_at_labels(blocks);
    let has_english_label = ["status", "Status", "STATUS"].iter().any(|label| text.contains(label));
    let entries = log::entries(path, &blocks);
    let parser = Parser { path, kind, vocabulary, has_english_label, is_log: entries.is_some() };

    let Some(entries) = entries else {
        return vec![parser.record(naming::id_of(path), &front, blocks)];
    };
    let entry = |mut blocks: Vec<Block>| {
        blocks[0].kind = BlockKind::Heading(1);
        parser.record(
            naming::qualified(path, &wording::slug(&blocks[0].text, 10)),
            &FrontMatter::default(),
            blocks,
        )
    };
    entries.into_iter().map(entry).collect()
}

impl Parser<'_> {
    fn record(&self, id: String, front: &FrontMatter, mut blocks: Vec<Block>) -> Record {
        let values = front.fields.iter().map(|field| field.value.as_str());
        let mentions = mentions::find(self.path, &blocks, values);

        let heading = take_title(&mut blocks, front);
        let mut stated = metadata::in_front_matter(front);
        stated.extend(metadata::take(&mut blocks, self.vocabulary));
        stated.retain(|item| !item.value.entries.is_empty());
        let all = |key: Key| stated.iter().filter(move |item| item.key == key);

        // A word that is no status may be a table's heading, so a known one wins.
        let status_of = |item: &Stated| item.value.status(self.vocabulary);
        let is_known = |item: &&Stated| !matches!(status_of(item), None | Some(Status::Other(_)));
        let said = all(Key::Status).find(is_known).or_else(|| all(Key::Status).next());
        let status = said.and_then(status_of);

        let is_retired = status.as_ref().is_some_and(Status::retires);
        let retirement = if is_retired { said } else { None };
        let successor = retirement
            .and_then(|item| statement::successor(&item.value.text(), &item.links))
            .or_else(|| {
                all(Key::SupersededBy).find_map(|item| record_name(&item.value.text(), &item.links))
            })
            .or_else(|| {
                status
                    .as_ref()
                    .filter(|status| status.retires())
                    .and_then(|_| successor_in_banner(&blocks))
            });

        let mut passages = sections::passages(&blocks);
        passages.splice(..0, all(Key::Decision).filter_map(|item| self.decision(item)));

        let is_own_markdown =
            id == self.path.stem() && self.path.has_extension(&["md", "markdown", "mdx"]);

        // An entry of a log may have its date in its title.
        let in_title = match &heading {
            Some(title) if self.is_log => iso_date(&title.text).map(String::from),
            _ => None,
        };

        Record {
            has_usual_form: is_own_markdown && (said.is_none() || self.has_english_label),
            id,
            path: self.path.clone(),
            kind: self.kind,
            title: heading
                .or_else(|| all(Key::Title).next().map(|item| passage(Part::Summary, item))),
            date: date(
                all(Key::Date).chain(all(Key::Created)).find(|item| !is_placeholder(item)),
                said,
            )
            .or(in_title),
            status,
            status_line: said.map(|item| item.line),
            superseded_by: successor,
            supersedes: all(Key::Supersedes).flat_map(superseded).collect(),
            requests: requests(all(Key::Source), &blocks, &passages),
            passages,
            mentions,
        }
    }

    /// A `Decision:` paragraph says what was turned down, or else what holds.
    fn decision(&self, item: &Stated) -> Option<Passage> {
        let part = if self.kind == RecordKind::OutOfScope { Part::Summary } else { Part::Reason };
        let decision = passage(part, item);

        // What follows "wontfix" is about how it was decided.
        let is_verdict = ["wontfix", "won't fix", "closed", "rejected", "declined"]
            .iter()
            .any(|word| decision.text.to_lowercase().starts_with(word));
        let part = if is_verdict { Part::Other } else { part };
        (decision.text.split(' ').count() >= SHORTEST_DECISION)
            .then_some(Passage { part, ..decision })
    }
}

fn passage(part: Part, item: &Stated) -> Passage {
    Passage {
        part,
        kind: BlockKind::Paragraph,
        text: one_line(&item.value.text()),
        line: item.line,
    }
}

/// The first heading, unless it only names a section, or the front matter has another title.
fn take_title(blocks: &mut Vec<Block>, front: &FrontMatter) -> Option<Passage> {
    let is_section =
        |block: &Block| sections::part_of(&block.text).is_some() || metadata::is_key(&block.text);
    let is_title = |(index, block): &(usize, &Block)| match block.kind {
        BlockKind::Heading(1) => *index == 0 || !is_section(block),
        BlockKind::Heading(_) => *index == 0 && !is_section(block),
        _ => false,
    };
    let (index, block) = blocks.iter().enumerate().take(8).find(is_title)?;

    let text = one_line(&block.text);
    let lower = text.to_lowercase();
    let has_stated = |title: &str| {
        lower.contains(&title.to_lowercase().replace('`', ""))
            || lower.contains(&title.to_lowercase())
    };
    let is_own =
        front.get("title").is_none_or(has_stated) || naming::Number::in_name(&text).is_some();
    if !is_own || ["meta", "metadata", "status", "context", "summary"].contains(&lower.as_str()) {
        return None;
    }

    Some(Passage {
        part: Part::Summary,
        kind: BlockKind::Heading(1),
        text,
        line: blocks.remove(index).line,
    })
}

/// As a template leaves it, such as `YYYY-MM-DD`.
fn is_placeholder(date: &Stated) -> bool {
    let text = date.value.text().to_lowercase();
    text.contains("yyyy") || !text.contains(char::is_numeric)
}

/// A record that says it is superseded may say by what in a paragraph of its own, above its first section.
fn successor_in_banner(blocks: &[Block]) -> Option<String> {
    let mut opening = blocks
        .iter()
        .take_while(|block| !matches!(block.kind, BlockKind::Heading(_)))
        .filter(|block| !block.is_code());
    opening.find_map(|block| {
        statement::successor(&one_line(&block.text), &block.links[..block.links.len().min(1)])
    })
}

fn date(stated: Option<&Stated>, status: Option<&Stated>) -> Option<String> {
    match stated.and_then(|item| item.value.entries.first()) {
        Some(text) => Some(iso_date(text).map_or_else(|| one_line(text), String::from)),
        None => iso_date(status?.value.entries.first()?).map(String::from),
    }
}

/// The records that a `Supersedes` names. One that speaks of a part names none.
fn superseded(item: &Stated) -> Vec<String> {
    let text = item.value.text();
    let lower = text.to_lowercase();
    if ["part", "section", "§", "only", "'s ", "’s ", "the "]
        .iter()
        .any(|sign| lower.contains(sign))
        && !lower.trim_start_matches([':', ' ']).starts_with(|c: char| c.is_ascii_digit())
    {
        return Vec::new();
    }

    match &item.links[..] {
        [_] => Vec::from_iter(record_name(&text, &item.links)),
        _ => text.split(',').filter_map(|name| record_name(name, &[])).collect(),
    }
}

fn requests<'s>(
    sources: impl Iterator<Item = &'s Stated>,
    blocks: &[Block],
    passages: &[Passage],
) -> Vec<IssueRef> {
    let prior = passages.iter().filter(|passage| passage.part == Part::Request);
    let lines: Vec<_> = prior.map(|passage| passage.line).collect();
    let prior = blocks.iter().filter(|block| lines.binary_search(&block.line).is_ok());
    let mentions = sources
        .map(|item| (item.value.text(), &item.links))
        .chain(prior.map(|block| (block.text.clone(), &block.links)));

    let mut requests = Vec::new();
    for (text, links) in mentions {
        // A link says which repository a bare number belongs to.
        let linked = IssueRef::all_in(&links.join(" "));
        let written = IssueRef::all_in(&text);
        if written.is_empty() {
            requests.extend(linked.iter().cloned());
        }
        for request in written {
            requests.push(
                linked
                    .iter()
                    .find(|link| link.number == request.number)
                    .cloned()
                    .unwrap_or(request),
            );
        }
    }

    let mut seen = std::collections::HashSet::new();
    requests.retain(|request| seen.insert(request.to_string()));
    requests
}
