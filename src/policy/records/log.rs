//! One file, such as `DECISIONS.md`, that has a heading, or a dated item or row, for each record.

use super::naming::iso_date;
use super::{metadata, sections};
use crate::base::markdown::{Block, BlockKind};
use crate::base::repo_path::RepoPath;
use crate::base::wording::one_line;

/// The blocks of each record, its heading first; `None` if the file is one record.
pub fn entries(path: &RepoPath, blocks: &[Block]) -> Option<Vec<Vec<Block>>> {
    let name = path.stem().to_lowercase().replace('_', "-");
    if !["decisions", "decision-log", "adr", "adrs", "out-of-scope"].contains(&name.as_str()) {
        return None;
    }

    // The file's own title is the only heading of its level.
    let level = (1..=4).find(|&level| {
        let count = blocks.iter().filter(|block| starts_entry(block, level)).count();
        count > usize::from(level == 1)
    });
    let Some(level) = level else { return dated_entries(blocks) };

    let mut entries: Vec<Vec<Block>> = Vec::new();
    for block in blocks {
        if starts_entry(block, level) {
            entries.push(Vec::new());
        }
        if let Some(entry) = entries.last_mut() {
            entry.push(block.clone());
        }
    }
    Some(entries)
}

/// Each item or row that starts with a date is a record, whose title is what follows that.
fn dated_entries(blocks: &[Block]) -> Option<Vec<Vec<Block>>> {
    let cells = |text: &str| Vec::from_iter(text.split('|').map(|cell| cell.trim().to_owned()));
    let header = blocks.iter().find(|block| block.kind == BlockKind::Row);
    let status_column = header.and_then(|header| {
        cells(&header.text).iter().position(|name| name.eq_ignore_ascii_case("status"))
    });

    let mut entries: Vec<Vec<Block>> = Vec::new();
    for block in blocks {
        let mut row = cells(&block.text);
        let status = status_column
            .filter(|&at| block.kind == BlockKind::Row && at < row.len())
            .map(|at| row.remove(at));
        // A row may have its number before its date.
        let is_numbered = block.kind == BlockKind::Row
            && row.len() > 2
            && iso_date(&row[0]).is_none()
            && row[0].len() <= 12
            && row[0].ends_with(char::is_numeric);
        row.drain(..usize::from(is_numbered));
        let whole =
            if status.is_some() || is_numbered { row.join(" | ") } else { block.text.clone() };
        let text = whole.trim_start_matches(['[', '(']);
        let is_listed = matches!(block.kind, BlockKind::Item { depth: 1, .. } | BlockKind::Row);
        let Some(date) = iso_date(text).filter(|date| is_listed && text.starts_with(date)) else {
            entries.last_mut().into_iter().for_each(|entry| entry.push(block.clone()));
            continue;
        };

        let rest = one_line(
            text[date.len()..].trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`'),
        );
        let (title, more) = rest.split_once(" | ").or(rest.split_once(". ")).unwrap_or((&rest, ""));
        let line = |text: String| Block {
            kind: BlockKind::Paragraph,
            text,
            bold: Vec::new(),
            ..block.clone()
        };
        let mut entry = vec![
            line(title.trim_end_matches(['.', '|', ' ']).to_owned()),
            line(format!("Date: {date}")),
        ];
        entry.extend(status.map(|status| line(format!("Status: {status}"))));
        entry.extend(
            Some(more.trim_end_matches(['|', ' ']))
                .filter(|more| !more.is_empty())
                .map(|more| line(more.to_owned())),
        );
        entries.push(entry);
    }
    Some(entries).filter(|entries| entries.len() > 1)
}

fn starts_entry(block: &Block, level: usize) -> bool {
    let lower = block.text.to_lowercase();
    let is_section = block.text.split_whitespace().count() <= 5
        && !block.text.contains(|c: char| c.is_ascii_digit())
        && (sections::part_of(&block.text).is_some() || metadata::is_key(&block.text));

    block.kind == BlockKind::Heading(level)
        && !is_section
        && !["contents", "index", "table of contents", "template"].contains(&lower.trim())
}
