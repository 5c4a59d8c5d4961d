//! One Markdown file into a record. Nothing here fails, and nothing absent is invented.

use super::status::{self, Status};
use super::{IssueRef, Part, Passage, Record, RecordKind, sections};
use crate::base::front_matter::FrontMatter;
use crate::base::markdown::{self, Block, BlockKind};
use crate::base::repo_path::RepoPath;
use crate::base::wording::one_line;

const KEYS: &[&str] =
    &["status", "date", "decided", "source", "decision", "superseded by", "deciders", "tags"];

/// One stated piece of metadata.
struct Stated {
    key: String,
    value: String,
    line: usize,
    links: Vec<String>,
}

pub fn record(path: &RepoPath, kind: RecordKind, text: &str) -> Record {
    let front = FrontMatter::parse(text);
    let mut blocks = markdown::blocks(&sections::restore_markup(&front.body(text)));
    let title = take_title(&mut blocks).or_else(|| {
        let field = front.field("title")?;
        Some(Passage { part: Part::Summary, text: field.value.clone(), line: field.line })
    });
    let in_front = front.fields.iter().map(|field| Stated {
        key: field.key.replace(['_', '-'], " "),
        value: field.value.clone(),
        line: field.line,
        links: Vec::new(),
    });
    let mut stated: Vec<_> = in_front.collect();
    stated.extend(take_metadata(&mut blocks));
    let find = |keys: &[&str]| {
        stated.iter().find(|item| keys.contains(&item.key.as_str()) && !item.value.is_empty())
    };

    // A word that is no status may be a table's heading, so a known one wins.
    let statuses = || stated.iter().filter(|item| item.key == "status" && !item.value.is_empty());
    let is_known =
        |item: &&Stated| !matches!(Status::parse(&item.value), None | Some(Status::Other(_)));
    let said = statuses().find(is_known).or_else(|| statuses().next());
    let successor =
        find(&["superseded by"]).and_then(|item| status::successor_name(&item.value, &item.links));
    let successor = successor
        .filter(|name| !["none", "n/a", "null", "-", "–"].contains(&name.to_lowercase().as_str()));
    let status = said.and_then(|item| Status::parse(&item.value));
    let retired = matches!(status, Some(Status::Superseded | Status::Deprecated));
    let date = find(&["date", "decided"])
        .map(|item| iso_date(&item.value).map_or(one_line(&item.value), String::from));
    let passages = sections::passages(&blocks);
    Record {
        id: path.stem(),
        path: path.clone(),
        kind,
        title,
        date: date.or_else(|| iso_date(&said?.value).map(String::from)),
        superseded_by: said
            .filter(|_| retired)
            .and_then(|item| status::successor(&item.value, &item.links))
            .or(successor),
        status,
        status_line: said.map(|item| item.line),
        requests: requests(find(&["source"]), &blocks, &passages),
        passages,
    }
}

fn take_title(blocks: &mut Vec<Block>) -> Option<Passage> {
    let is_title = |(index, block): &(usize, &Block)| match block.kind {
        BlockKind::Heading(1) => *index == 0 || sections::part_of(&block.text).is_none(),
        BlockKind::Heading(_) => *index == 0 && sections::part_of(&block.text).is_none(),
        _ => false,
    };
    let (index, _) = blocks.iter().enumerate().take(8).find(is_title)?;
    let block = blocks.remove(index);
    Some(Passage { part: Part::Summary, text: one_line(&block.text), line: block.line })
}

/// Takes `Key: value` lines and table rows out of the blocks, and reads `## Status` sections.
fn take_metadata(blocks: &mut Vec<Block>) -> Vec<Stated> {
    let mut stated = Vec::new();
    let mut labelled = Vec::new();
    // Metadata stands at the top. In the body, "Status: 404" or a table's column is an example.
    let mut sections_seen = 0;
    let mut in_body = false;
    for (index, block) in blocks.iter().enumerate() {
        let found = match block.kind {
            BlockKind::Code(_) => Vec::new(),
            BlockKind::Heading(_) => {
                sections_seen += 1;
                in_body = key_of(&block.text).is_none()
                    && (sections_seen > 1 || sections::part_of(&block.text).is_some());
                stated.extend(under_heading(block, &blocks[index + 1..]));
                in_lines(block)
            }
            _ if in_body => Vec::new(),
            BlockKind::Row => in_row(block, blocks.get(index + 1)),
            _ => in_lines(block),
        };
        if found.first().is_some_and(|first| first.line == block.line)
            && block.text.lines().count() <= found.len() + 3
        {
            labelled.push(index);
        }
        stated.extend(found);
    }

    let mut index = 0..;
    blocks.retain(|_| index.next().is_some_and(|index| labelled.binary_search(&index).is_err()));
    stated
}

fn key_of(text: &str) -> Option<String> {
    let key = text.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase().replace('-', " ");
    KEYS.contains(&key.as_str()).then_some(key)
}

fn under_heading(heading: &Block, rest: &[Block]) -> Option<Stated> {
    let key = key_of(&heading.text).filter(|key| key == "status" || key == "date")?;
    let body: Vec<_> = rest
        .iter()
        .take(8)
        .take_while(|block| !matches!(block.kind, BlockKind::Heading(_)))
        .collect();

    let body: Vec<_> = body.into_iter().filter(|block| !block.is_code()).collect();
    // Later paragraphs count where they start with a status, as adr-tools appends them.
    let is_status =
        |block: &&&Block| !matches!(Status::parse(&block.text), None | Some(Status::Other(_)));
    let said: Vec<_> =
        body.first().into_iter().chain(body.iter().skip(1).filter(is_status)).collect();
    let lines: Vec<_> = said.iter().map(|block| block.text.as_str()).collect();
    let value = lines.join("\n");
    let value = value
        .split_once(':')
        .filter(|(label, _)| key_of(label).as_ref() == Some(&key))
        .map_or(&*value, |(_, rest)| rest);
    let links = said.iter().flat_map(|block| block.links.clone()).collect();
    Some(Stated { value: value.trim().to_owned(), key, line: said.first()?.line, links })
}

fn in_lines(block: &Block) -> Vec<Stated> {
    let mut stated: Vec<Stated> = Vec::new();
    for (line, text) in block.lines() {
        let Some((key, mut rest)) =
            text.split_once(':').and_then(|(key, rest)| Some((key_of(key)?, rest)))
        else {
            continue;
        };
        let mut key = Some(key);
        // Pasted text has all its metadata on one line.
        while let Some(current) = key.take() {
            let lower = rest.to_ascii_lowercase();
            let next =
                KEYS.iter().filter_map(|key| Some((lower.find(&format!(" {key}:"))?, *key))).min();
            let value = rest[..next.map_or(rest.len(), |(at, _)| at)]
                .trim_matches([' ', '|', '·'])
                .to_owned();
            stated.push(Stated { key: current, value, line, links: block.links.clone() });
            if let Some((at, name)) = next {
                key = Some(name.to_owned());
                rest = &rest[at + name.len() + 2..];
            }
        }
    }

    stated
}

/// `| Status | Accepted |`, or a header row of keys above a row of values.
fn in_row(row: &Block, next: Option<&Block>) -> Vec<Stated> {
    let cells = |row: &Block| {
        row.text.split_terminator(" | ").map(|cell| cell.trim().to_owned()).collect::<Vec<_>>()
    };
    let state = |key: &String, value: &String, row: &Block| {
        Some(Stated {
            key: key_of(key)?,
            value: value.clone(),
            line: row.line,
            links: row.links.clone(),
        })
    };

    match (&cells(row)[..], next.filter(|next| next.kind == BlockKind::Row)) {
        ([key, value], _) if key_of(value).is_none() => {
            state(key, value, row).into_iter().collect()
        }
        (keys, Some(below)) => keys
            .iter()
            .zip(&cells(below))
            .filter_map(|(key, value)| state(key, value, below))
            .collect(),
        _ => Vec::new(),
    }
}

/// The first `YYYY-MM-DD` in the text.
pub fn iso_date(text: &str) -> Option<&str> {
    let fits = |window: &[u8]| {
        window.iter().enumerate().all(|(at, byte)| {
            if at == 4 || at == 7 { *byte == b'-' } else { byte.is_ascii_digit() }
        })
    };
    text.as_bytes().windows(10).position(fits).map(|at| &text[at..at + 10])
}

fn requests(source: Option<&Stated>, blocks: &[Block], passages: &[Passage]) -> Vec<IssueRef> {
    let lines: Vec<_> = passages
        .iter()
        .filter(|passage| passage.part == Part::Request)
        .map(|passage| passage.line)
        .collect();
    let prior = blocks.iter().filter(|block| lines.binary_search(&block.line).is_ok());
    let mentions = source
        .map(|item| (&item.value, &item.links))
        .into_iter()
        .chain(prior.map(|block| (&block.text, &block.links)));
    let mut requests = Vec::new();

    for (text, links) in mentions {
        // A link says which repository a bare number belongs to.
        let linked = IssueRef::all_in(&links.join(" "));
        let written = IssueRef::all_in(text).into_iter();
        requests.extend(written.map(|own| {
            linked.iter().find(|link| link.number == own.number).cloned().unwrap_or(own)
        }));
        requests.extend(linked.into_iter().filter(|_| IssueRef::all_in(text).is_empty()));
    }
    requests
}
