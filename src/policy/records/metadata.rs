//! What a record states about itself: in front matter, `Key: value` lines, a table or a section.

use super::naming::iso_date;
use super::statement::{NO_TICK, StatusText, TICK, states_status};
use super::{Vocabulary, sections};
use crate::base::front_matter::FrontMatter;
use crate::base::markdown::{Block, BlockKind};

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Status,
    Date,
    /// A date that counts where the record gives no other.
    Created,
    Title,
    Source,
    Decision,
    SupersededBy,
    Supersedes,
    /// A key that is only recognised, so that its line is not taken for prose.
    Unused,
}

#[rustfmt::skip]
const LABELS: &[(Key, &[&str])] = &[
    (Key::Status, &["status", "statut", "état", "estado", "stato", "статус", "状态", "狀態", "状態", "ステータス", "상태"]),
    (Key::Date, &["date", "decided", "start date", "datum", "fecha", "日期", "日付"]),
    (Key::Created, &["created", "created on", "created at", "creation date", "date created", "decided on", "decision date",
        "date opened", "date proposed", "date decided", "date accepted", "opened", "opened on"]),
    (Key::Title, &["title", "name", "feature name"]),
    (Key::Source, &["source", "rejected in"]),
    (Key::Decision, &["decision"]),
    (Key::SupersededBy, &["superseded by", "supersededby", "superceded by", "replaced by"]),
    (Key::Supersedes, &["supersedes", "supercedes", "replaces"]),
    (Key::Unused, &["deciders", "tags"]),
];

/// How many blocks of a status section are read.
const LONGEST_SECTION: usize = 16;

/// One stated piece of metadata.
pub struct Stated {
    pub key: Key,
    pub value: StatusText,
    pub line: usize,
    pub links: Vec<String>,
}

impl Stated {
    fn new(key: Key, value: &str, line: usize, block: Option<&Block>) -> Self {
        let bold = block.iter().flat_map(|block| block.bold_texts()).map(String::from).collect();
        let entries = Vec::from_iter((!value.is_empty()).then(|| value.to_owned()));
        let links = block.map(|block| block.links.clone()).unwrap_or_default();
        Self { key, value: StatusText { entries, bold }, line, links }
    }
}

fn key_of(text: &str) -> Option<Key> {
    let label =
        text.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase().replace(['-', '_'], " ");
    LABELS.iter().find(|(_, labels)| labels.contains(&label.as_str())).map(|(key, _)| *key)
}

pub fn is_key(text: &str) -> bool {
    key_of(text).is_some()
}

fn split_label(line: &str) -> Option<(Key, &str)> {
    let (label, rest) = line.split_once([':', '：'])?;
    Some((key_of(label)?, rest))
}

pub fn in_front_matter(front: &FrontMatter) -> Vec<Stated> {
    let fields = front.fields.iter();
    fields
        .filter_map(|field| Some(Stated::new(key_of(&field.key)?, &field.value, field.line, None)))
        .collect()
}

/// Takes `Key: value` lines and table rows out of the blocks, and reads `## Status` sections.
pub fn take(blocks: &mut Vec<Block>, vocabulary: &Vocabulary) -> Vec<Stated> {
    let mut stated = Vec::new();
    let mut labelled = Vec::new();

    // Metadata stands at the top. In the body, "Status: 404" or a table's column is an example.
    let mut sections_seen = 0;
    let mut in_body = false;

    for (index, block) in blocks.iter().enumerate() {
        let rest = &blocks[index + 1..];
        let found = match block.kind {
            BlockKind::Code(_) => Vec::new(),
            BlockKind::Heading(_) => {
                sections_seen += 1;
                in_body = !matches!(key_of(&block.text), Some(key) if key != Key::Decision)
                    && (sections_seen > 1 || sections::part_of(&block.text).is_some());
                stated.extend(under_heading(block, rest, vocabulary));
                in_lines(block, &[])
            }
            _ if in_body => Vec::new(),
            BlockKind::Row => in_row(block, rest),
            _ => in_lines(block, rest),
        };

        let starts_with_label = found.first().is_some_and(|first| first.line == block.line);
        if starts_with_label && block.text.lines().count() <= found.len() + 3 {
            labelled.push(index);
        }
        stated.extend(found);
    }

    let mut index = 0..;
    blocks.retain(|_| index.next().is_some_and(|index| labelled.binary_search(&index).is_err()));
    stated
}

fn under_heading(heading: &Block, rest: &[Block], vocabulary: &Vocabulary) -> Vec<Stated> {
    let Some(key) = key_of(&heading.text).filter(|key| matches!(key, Key::Status | Key::Date))
    else {
        return Vec::new();
    };

    let body = rest
        .iter()
        .take(LONGEST_SECTION)
        .take_while(|block| !matches!(block.kind, BlockKind::Heading(_)));
    let mut body: Vec<_> = body.filter(|block| !block.is_code()).collect();

    // A table's first row is its header.
    if body.len() > 1 && body[0].kind == BlockKind::Row && !states_status(&body[0].text, vocabulary)
    {
        body.remove(0);
    }
    let Some(first) = body.first() else { return Vec::new() };

    let mut section = Stated::new(key, "", first.line, None);
    let mut stated = Vec::new();
    for block in body {
        for entry in entries(block, vocabulary) {
            let lower = entry.to_lowercase();
            let replaced =
                ["supersedes", "supercedes"].iter().find(|word| lower.starts_with(**word));
            match replaced.and_then(|word| entry.get(word.len()..)) {
                Some(name) => {
                    stated.push(Stated::new(Key::Supersedes, name, block.line, Some(block)))
                }
                None => {
                    let value = split_label(&entry).filter(|(label, _)| *label == key);
                    section
                        .value
                        .entries
                        .push(value.map_or(&*entry, |(_, value)| value.trim()).to_owned());
                    if section.value.entries.len() == 1 || states_status(&entry, vocabulary) {
                        section.links.extend(block.links.clone());
                    }
                }
            }
        }
        section.value.bold.extend(block.bold_texts().map(String::from));
    }

    stated.insert(0, section);
    stated
}

/// A line that only wraps belongs to the one above, whatever word it starts with.
fn entries(block: &Block, vocabulary: &Vocabulary) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();

    for line in block.text.lines().map(str::trim) {
        let is_opening = !line.starts_with(char::is_lowercase)
            && (states_status(line, vocabulary) || line.starts_with("Supersedes"));
        match entries.last_mut() {
            Some(above) if !is_opening => *above += &format!(" {line}"),
            _ => entries.push(with_tick(block, line)),
        }
    }
    entries
}

fn with_tick(block: &Block, text: &str) -> String {
    match block.kind {
        BlockKind::Item { checked: Some(true), .. } => format!("{TICK} {text}"),
        BlockKind::Item { checked: Some(false), .. } => format!("{NO_TICK} {text}"),
        _ => text.to_owned(),
    }
}

/// `rest` are the blocks that follow, in which a label with nothing after it may have its list.
fn in_lines(block: &Block, rest: &[Block]) -> Vec<Stated> {
    let mut stated: Vec<Stated> = Vec::new();
    let mut wraps = false;

    for (line, text) in block.lines() {
        if let Some((key, value)) = split_label(text) {
            stated.extend(
                on_one_line(key, value)
                    .map(|(key, value)| Stated::new(key, value, line, Some(block))),
            );
            wraps = stated
                .last()
                .is_some_and(|above| above.key == Key::Decision || above.value.entries.is_empty());
        } else if wraps
            && !starts_with_label(text)
            && let Some(above) = stated.last_mut()
        {
            above.value.entries.push(text.trim().to_owned());
        } else {
            wraps = false;
        }
    }

    if let Some(last) =
        stated.last_mut().filter(|above| above.key == Key::Status && above.value.entries.is_empty())
    {
        let own_depth = if let BlockKind::Item { depth, .. } = block.kind { depth } else { 0 };
        let is_below =
            |item: &&Block| matches!(item.kind, BlockKind::Item { depth, .. } if depth > own_depth);
        for item in rest.iter().take(LONGEST_SECTION).take_while(is_below) {
            last.value.entries.push(with_tick(item, &item.text));
            last.value.bold.extend(item.bold_texts().map(String::from));
        }
    }
    stated
}

fn starts_with_label(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(label, _)| label.split_whitespace().count() <= 3)
}

/// Pasted text has all its metadata on one line.
fn on_one_line(key: Key, text: &str) -> impl Iterator<Item = (Key, &str)> {
    let mut next = Some((key, text));

    std::iter::from_fn(move || {
        let (key, rest) = next.take()?;
        let lower = rest.to_ascii_lowercase();
        let labels = LABELS.iter().filter(|(key, _)| *key != Key::Title);
        let labels = labels.flat_map(|(key, labels)| labels.iter().map(move |label| (*key, label)));
        let following = labels
            .filter_map(|(key, label)| {
                Some((lower.find(&format!(" {label}:"))?, label.len() + 2, key))
            })
            .min_by_key(|found| found.0);

        next = following.map(|(at, length, key)| (key, &rest[at + length..]));
        Some((
            key,
            rest[..following.map_or(rest.len(), |found| found.0)].trim_matches([' ', '|', '·']),
        ))
    })
}

/// `| Status | Accepted |`, or a header row of keys above a row of values.
fn in_row(row: &Block, rest: &[Block]) -> Vec<Stated> {
    fn cells(row: &Block) -> Vec<&str> {
        row.text.split_terminator(" | ").map(str::trim).collect()
    }
    let state =
        |key, value, row: &Block| Some(Stated::new(key_of(key)?, value, row.line, Some(row)));

    // Under Date and Status, with no title, the rows are a history, of which the newest holds.
    let keys: Vec<_> = cells(row).into_iter().filter_map(key_of).collect();
    let is_history =
        keys.contains(&Key::Date) && keys.contains(&Key::Status) && !keys.contains(&Key::Title);
    let mut below = rest.iter().take_while(|next| next.kind == BlockKind::Row);
    let values =
        if is_history { below.max_by_key(|row| iso_date(&row.text)) } else { below.next() };

    match (&cells(row)[..], values) {
        ([key, value], _) if !is_key(value) => Vec::from_iter(state(key, value, row)),
        (keys, Some(below)) => keys
            .iter()
            .zip(cells(below))
            .filter_map(|(key, value)| state(key, value, below))
            .collect(),
        _ => Vec::new(),
    }
}
