//! A backlog as a table: the CSV of Jira, Linear and GitLab, and the lines that `gh` and `glab` print.

use super::Proposal;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, Source};

/// The names of each column, the best first.
const TITLES: &[&str] = &["summary", "title", "name", "subject"];
const BODIES: &[&str] = &["description", "body", "content", "notes"];
const IDS: &[&str] = &["issue key", "key", "number", "iid", "identifier", "issue id", "id", "#"];
const ADDRESSES: &[&str] = &["url", "web url", "link"];
const LABELS: &[&str] = &["labels", "label", "issue type", "type"];

const STATES: &[&str] = &["OPEN", "CLOSED", "MERGED", "DRAFT"];
const DELIMITERS: [u8; 3] = [b'\t', b',', b';'];

const TOTALS: &[&str] = &["total", "totals", "sum", "grand total", "count"];
const MOST_TITLE_ROWS: usize = 5;

/// A row that is put after the last. The reader takes it into a field if a quote is left open.
const END: &str = "\u{1}";

struct CsvRow {
    line: usize,
    cells: Vec<String>,
    /// Whether a quote that was meant as text has made one field of several lines.
    has_stray_quote: bool,
}

/// `None` for a text that is no table. `is_named_so` says that its file's name calls it one.
pub fn proposals(name: &str, text: &str, is_named_so: bool) -> Option<Vec<Result<Proposal>>> {
    if let Some(listed) = from_gh(name, text) {
        return Some(listed);
    }

    // A spreadsheet may name the delimiter first, and `glab` says what it is showing.
    let is_preamble = |line: &&str| {
        let shown = line.strip_prefix("Showing ").unwrap_or_default();
        line.trim().is_empty() || line.starts_with("sep=") || shown.starts_with(char::is_numeric)
    };
    let mut skipped: Vec<_> = text.split_inclusive('\n').take_while(is_preamble).collect();
    // A title stands alone in its row, above the header.
    let is_title = |line: &&str| cells_of(line).filter(|cell| !cell.is_empty()).count() <= 1;
    let above: Vec<_> = text
        .split_inclusive('\n')
        .take(skipped.len() + MOST_TITLE_ROWS)
        .take_while(|line| is_preamble(line) || is_title(line))
        .collect();
    let has_title_column =
        |line: &str| cells_of(line).any(|cell| TITLES.contains(&cell.to_lowercase().as_str()));
    let is_from_a_sheet = is_named_so || above.iter().any(|line| cells_of(line).count() > 1);
    if is_from_a_sheet && text.split_inclusive('\n').nth(above.len()).is_some_and(has_title_column)
    {
        skipped = above;
    }
    let table = &text[skipped.concat().len()..];
    let first = table.lines().next()?;
    let delimiter = DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(|&sign| first.bytes().filter(|&byte| byte == sign).count())?;

    let mut rows = rows(table, delimiter, skipped.len());
    let is_closed = rows.pop_if(|last| last.cells == [END]).is_some();
    let is_totals = |row: &mut CsvRow| {
        let mut words = row
            .cells
            .iter()
            .map(|cell| cell.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase())
            .filter(|cell| !cell.is_empty());
        words.next().is_some_and(|word| TOTALS.contains(&word.as_str())) && words.next().is_none()
    };
    if is_closed {
        rows.pop_if(is_totals);
    }
    let (header, rows) = rows.split_first()?;
    let names: Vec<_> = header
        .cells
        .iter()
        .map(|cell| cell.trim().to_lowercase().replace(['_', '-'], " "))
        .collect();
    let column = |known: &[&str]| {
        known.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
    };

    let is_even = rows.iter().all(|row| row.cells.len() == names.len());
    let is_known =
        |name: &&String| [TITLES, BODIES, IDS, ADDRESSES, LABELS].concat().contains(&name.as_str());
    let is_bare = header.cells.iter().all(|cell| delimiter == b'\t' || !cell.starts_with(' '));
    let known = names.iter().filter(is_known).count();
    let is_grid = is_even && names.len() >= 2 && rows.len() >= 2;
    // Prose has spaces after its commas too, so such a header must leave less doubt.
    let is_table = match is_bare {
        true => known >= 2 || is_grid && (names.len() >= 3 || column(TITLES).is_some()),
        false => known >= 2 && known == names.len() || known >= 3 && is_grid,
    };
    if !is_table && !is_named_so {
        return None;
    }

    let refuse = |message: String, line| {
        Err(Finding::error(Code::BadProposal, message).at(Source::new(name, line)).into())
    };
    let Some(title) = column(TITLES) else {
        let message = format!(
            "{name} is a table, and has no column Title or Summary; name its columns Title, Description and Id"
        );
        return Some(vec![refuse(message, header.line)]);
    };
    if rows.is_empty() {
        return Some(vec![refuse(format!("{name} is a table with no rows"), header.line)]);
    }
    let read = |(index, row): (usize, &CsvRow)| {
        if !is_closed && index + 1 == rows.len() {
            return refuse(
                "a quote in this row is never closed, so the rest cannot be read".into(),
                row.line,
            );
        }
        if row.has_stray_quote {
            return refuse("a stray quote joins this row to later ones".into(), row.line);
        }
        if row.cells.len() != names.len() {
            return refuse(
                format!(
                    "this row has {}, and the header has {}",
                    wording::count(row.cells.len(), "field"),
                    names.len()
                ),
                row.line,
            );
        }

        // Jira repeats a column's name for each of its values.
        let cell = |known| {
            let wanted = &names[column(known)?];
            let cells = names.iter().zip(&row.cells).filter(|(name, _)| *name == wanted);
            let filled: Vec<_> =
                cells.map(|(_, cell)| cell.trim()).filter(|cell| !cell.is_empty()).collect();
            (!filled.is_empty()).then(|| filled.join("\n"))
        };
        let source = Source::new(name, row.line);
        let id = cell(IDS).map_or(source.to_string(), |id| id.trim_start_matches('#').to_owned());
        let labels = names
            .iter()
            .zip(&row.cells)
            .filter(|(name, _)| LABELS.contains(&name.as_str()))
            .map(|(_, cell)| cell.clone());
        let proposal = Proposal::new(
            id,
            Some(row.cells[title].clone()),
            cell(BODIES).unwrap_or_default(),
            source,
        )?;
        Ok(Proposal { url: cell(ADDRESSES), labels: labels.collect(), ..proposal })
    };
    Some(rows.iter().enumerate().map(read).collect())
}

/// Roughly, before the delimiter is known.
fn cells_of(line: &str) -> impl Iterator<Item = &str> {
    line.split(DELIMITERS.map(char::from)).map(|cell| cell.trim().trim_matches('"'))
}

/// The rows that are not blank. `above` counts the lines before the table.
fn rows(table: &str, delimiter: u8, above: usize) -> Vec<CsvRow> {
    let text = format!("{}\n{END}", table.trim_end_matches('\n'));
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        // The CSV reader puts a row's position before the blank lines above the row.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte()));
        let rest = &text[byte as usize..];
        let blank = rest.len() - rest.trim_start_matches('\n').len();
        let is_quoted = |cell: &str| rest.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        CsvRow {
            line: above + line as usize + blank,
            cells: record.iter().map(String::from).collect(),
            has_stray_quote: record.iter().any(|cell| cell.contains('\n') && !is_quoted(cell)),
        }
    };
    reader
        .records()
        .flatten()
        .map(row)
        .filter(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()))
        .collect()
}

/// In a pipe, `gh issue list` and `gh pr list` print tabs, with no header and no quoting.
fn from_gh(name: &str, text: &str) -> Option<Vec<Result<Proposal>>> {
    let read = |(line, row): (usize, &str)| {
        let (number, title, labels) = match row.split('\t').collect::<Vec<_>>()[..] {
            [number, state, title, labels, ..] if STATES.contains(&state) => {
                (number, title, labels)
            }
            [number, title, _, state, ..] if STATES.contains(&state) => (number, title, ""),
            _ => return None,
        };
        let id = number.parse::<u64>().ok()?.to_string();
        let proposal =
            Proposal::new(id, Some(title.to_owned()), String::new(), Source::new(name, line));
        Some(proposal.map(|proposal| Proposal { labels: vec![labels.to_owned()], ..proposal }))
    };

    let mut lines = (1..).zip(text.lines()).filter(|(_, row)| !row.trim().is_empty());
    let first = read(lines.next()?)?;
    let unread = |line| {
        Err(Finding::error(Code::BadProposal, "this is no line of a list from `gh`")
            .at(Source::new(name, line))
            .into())
    };
    Some(
        std::iter::once(first)
            .chain(lines.map(|row| read(row).unwrap_or_else(|| unread(row.0))))
            .collect(),
    )
}
