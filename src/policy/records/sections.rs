//! Telling from a record's headings and lead-ins what each passage does.

use std::sync::LazyLock;

use regex::Regex;

use super::{Part, Passage};
use crate::base::markdown::{Block, BlockKind};
use crate::base::wording::one_line;

/// How many bold stretches of one paragraph are tried as labels.
const MOST_LABELS: usize = 20;

/// What the section under a heading is for, if the heading says.
pub fn part_of(heading: &str) -> Option<Part> {
    let heading = heading
        .to_lowercase()
        .replace("n't", " not")
        .replace("n’t", " not")
        .replace(['-', '‑'], " ");
    let heading = heading.trim_matches(|c: char| !c.is_alphabetic());
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| heading.contains(phrase));
    let starts = |phrases: &[&str]| phrases.iter().any(|phrase| heading.starts_with(phrase));

    // The heading tells of a time when the decision was reopened.
    if has(&["re opened", "reopened", "revisited", "reconsidered"])
        && !has(&["be ", "if", "when", "criteri", "condition"])
    {
        return Some(Part::Other);
    }
    if has(&["re open", "reopen", "revisit", "reconsider", "re eval", "reeval"])
        && !(starts(&["why"]) && has(&[" not "]))
    {
        return Some(Part::Reopen);
    }
    if starts(&["why", "rationale", "reason"])
        || heading == "decision"
        || heading == "decision outcome"
    {
        return Some(Part::Reason);
    }
    if has(&[
        "not cover",
        "carve out",
        "not rejected",
        "left open",
        "still welcome",
        "still allowed",
    ]) {
        return Some(Part::CarveOut);
    }
    if has(&["prior request", "previous request", "earlier request", "earlier ask", "rejected in"])
    {
        return Some(Part::Request);
    }
    // "What the project does NOT do" lists what is rejected.
    if starts(&["what"])
        && has(&["does not", "do not", "will not", "proposed", "rejected", "asked"])
    {
        return Some(Part::Summary);
    }
    if starts(&[
        "proposal",
        "summary",
        "the proposal",
        "the request",
        "context",
        "problem",
        "abstract",
    ]) {
        return Some(Part::Summary);
    }
    if ["related", "status", "consequences", "references", "see also"].contains(&heading) {
        return Some(Part::Other);
    }
    None
}

/// Gives text that was pasted from a rendered page its headings and bullets back, line for line.
pub fn restore_markup(text: &str) -> String {
    let has_headings = text.lines().any(|line| line.starts_with("## "));
    let has_title = text.lines().any(|line| line.starts_with("# "));
    let lines: Vec<_> = text.lines().collect();
    let is_heading = |index: usize| {
        let line = lines[index].trim();
        let is_underlined = lines
            .get(index + 1)
            .is_some_and(|next| next.starts_with("---") || next.starts_with("==="));
        let is_bare = !line.trim_end_matches(':').contains([':', '.', ',', '|'])
            && line.starts_with(|c: char| c.is_alphabetic() || line.starts_with("**") && c == '*');
        !has_headings
            && is_bare
            && !is_underlined
            && line.split_whitespace().count() <= 8
            && !line.starts_with(char::is_lowercase)
            && part_of(line).is_some()
    };

    let is_pasted = (0..lines.len()).any(is_heading);
    let first = lines.iter().position(|line| !line.trim().is_empty());
    let mut restored = String::with_capacity(text.len());
    for (index, line) in lines.iter().enumerate() {
        let is_title = is_pasted
            && !has_title
            && Some(index) == first
            && line.len() < 150
            && !line.trim_end().ends_with('.')
            && !line.contains("Source:");
        match line.trim_start().strip_prefix(['•', '◦', '▪', '‣']) {
            Some(item) => restored += &format!("- {}", item.trim_start()),
            None if is_heading(index) => restored += &format!("## {}", line.trim()),
            None if is_title => restored += &format!("# {}", line.trim()),
            None => restored += line,
        }
        restored.push('\n');
    }

    restored
}

/// What the bold label at `start` of a block's text opens, as in `**Why:** …`, and where it ends.
fn label_at(block: &Block, start: usize) -> Option<(Part, usize)> {
    let bold = block.bold.iter().find(|bold| bold.start == start)?;
    let label = block.text.get(bold.clone())?;
    let rest = &block.text[bold.end..];

    let is_label = label.trim_end().ends_with(':') || rest.starts_with(':');
    if !is_label || label.split_whitespace().count() > 7 {
        return None;
    }
    let part = part_of(label)?;
    Some((part, bold.end + usize::from(rest.starts_with(':'))))
}

/// Makes a block of its own of each line that a section's bold label opens.
pub fn split_at_labels(blocks: Vec<Block>) -> Vec<Block> {
    let mut split = Vec::with_capacity(blocks.len());

    for block in blocks {
        let starts = block.bold.iter().map(|bold| bold.start).take(MOST_LABELS).filter(|&start| {
            block.kind == BlockKind::Paragraph
                && block.text.get(..start).is_some_and(|before| before.ends_with('\n'))
                && label_at(&block, start).is_some()
        });
        let cuts: Vec<_> = [0].into_iter().chain(starts).chain([block.text.len()]).collect();
        if cuts.len() == 2 {
            split.push(block);
            continue;
        }

        for cut in cuts.windows(2) {
            let inside =
                block.bold.iter().filter(|bold| cut[0] <= bold.start && bold.end <= cut[1]);
            split.push(Block {
                text: block.text[cut[0]..cut[1]].to_owned(),
                line: block.line + block.text[..cut[0]].matches('\n').count(),
                bold: inside.map(|bold| bold.start - cut[0]..bold.end - cut[0]).collect(),
                ..block.clone()
            });
        }
    }
    split
}

/// The passages of a record's blocks, which no longer hold its title or metadata.
pub fn passages(blocks: &[Block]) -> Vec<Passage> {
    let mut passages: Vec<Passage> = Vec::new();
    let mut section = Part::Summary;
    let mut level = usize::MAX;

    // A "Revisit if" paragraph that ends in a colon takes the list after it.
    let mut lists_criteria = false;

    // A label speaks for its own paragraph or, if it stands alone or leads a list, for what follows.
    let mut labelled = None;

    for (index, block) in blocks.iter().enumerate() {
        let text = one_line(&block.text);
        if block.kind == BlockKind::Paragraph
            && !block.is_quoted
            && let Some((part, end)) = label_at(block, 0)
            && !says_revisit(&text)
        {
            let text = one_line(&block.text[end..]);
            labelled = (text.is_empty() || text.ends_with(':')).then_some(part);
            lists_criteria = false;
            passages.extend((!text.is_empty()).then_some(Passage {
                part,
                kind: block.kind.clone(),
                text,
                line: block.line,
            }));
            continue;
        }

        let leads_a_list = text.ends_with(':')
            && blocks
                .get(index + 1)
                .is_some_and(|next| matches!(next.kind, BlockKind::Item { .. }));
        let part = match block.kind {
            BlockKind::Heading(depth) => {
                lists_criteria = false;
                labelled = None;
                let known = part_of(&text);
                if depth <= level
                    || known.is_some_and(|part| part != Part::Summary && part != Part::Other)
                {
                    section = known.unwrap_or(Part::Other);
                    level = depth;
                }
                if known.is_some() {
                    continue;
                }
                Part::Other
            }
            BlockKind::Code(_) => Part::Other,
            BlockKind::Item { depth: 2.., .. }
                if let Some(above) = passages.last_mut().filter(|above| is_listed(above.part)) =>
            {
                above.text += &format!(" {text}");
                continue;
            }
            BlockKind::Item { .. } if lists_criteria => Part::Reopen,
            _ if says_revisit(&text) && !(block.is_quoted && section == Part::Summary) => {
                lists_criteria = leads_a_list;
                if leads_a_list { Part::Other } else { Part::Reopen }
            }
            BlockKind::Item { .. } => labelled.unwrap_or(section),
            _ if let Some(part) = labelled.take()
                && passages.last().is_none_or(|above| above.part != part) =>
            {
                part
            }
            _ => {
                lists_criteria = false;
                // Around a list of criteria or carve-outs, paragraphs only introduce or comment.
                if is_listed(section) && section_has_list(blocks, index) {
                    Part::Other
                } else {
                    section
                }
            }
        };
        passages.push(Passage { part, kind: block.kind.clone(), text, line: block.line });
    }

    passages
}

fn is_listed(part: Part) -> bool {
    matches!(part, Part::CarveOut | Part::Reopen)
}

fn section_has_list(blocks: &[Block], index: usize) -> bool {
    const REACH: usize = 50;
    let in_section = |block: &&Block| !matches!(block.kind, BlockKind::Heading(_));
    let before = blocks[..index].iter().rev().take(REACH).take_while(in_section);
    let after = blocks[index..].iter().take(REACH).take_while(in_section);
    before.chain(after).any(|block| matches!(block.kind, BlockKind::Item { .. }))
}

fn says_revisit(text: &str) -> bool {
    static LEAD: LazyLock<Regex> = LazyLock::new(|| {
        let verb = "(?:revisit|re-?open|reconsider|re-?eval(?:uate)?)";
        let subject = r"(?:we(?:'d|'ll| would| will| may| might| could| can| should) (?:only )?|(?:worth|only) )?";
        let object = r"(?:ing)?(?: this| it| that| the)?(?: decision| record| question)?";
        Regex::new(&format!(r"^{subject}{verb}{object},? (?:if|when|once|only|should|after)\b"))
            .expect("it is valid")
    });

    let start: String = text.chars().take(80).flat_map(char::to_lowercase).collect();
    let is_passive = ["be revisited", "be reopened", "be reconsidered"]
        .iter()
        .any(|words| start.find(words).is_some_and(|at| at + words.len() <= 40));
    is_passive
        || ["revisit", "open", "reconsider", "eval"].iter().any(|verb| start.contains(verb))
            && LEAD.is_match(&start)
}
