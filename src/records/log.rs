//! One file, such as `DECISIONS.md`, that has a heading for each record.

use super::{metadata, sections};
use crate::base::markdown::{Block, BlockKind};
use crate::base::repo_path::RepoPath;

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
    })?;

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

fn starts_entry(block: &Block, level: usize) -> bool {
    let lower = block.text.to_lowercase();
    let is_section = block.text.split_whitespace().count() <= 5
        && !block.text.contains(|c: char| c.is_ascii_digit())
        && (sections::part_of(&block.text).is_some() || metadata::is_key(&block.text));

    block.kind == BlockKind::Heading(level)
        && !is_section
        && !["contents", "index", "table of contents", "template"].contains(&lower.trim())
}
