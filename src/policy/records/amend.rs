//! Small edits to a record, in its own style. Each is read back, and counts only if it took.

use jiff::civil::Date;

use super::{IssueRef, Part, Record, Status, Vocabulary, iso_date, parse};
use crate::base::escape;
use crate::base::front_matter::FrontMatter;
use crate::base::markdown::BlockKind;
use crate::base::repo_path::RepoPath;

/// A change to the lines of a file, which are counted from 1.
pub enum LineEdit {
    Replace(usize, String),
    /// Adds lines below this one.
    Insert(usize, String),
}

pub struct Amender<'a> {
    pub record: &'a Record,
    /// The whole file, with plain line ends.
    pub text: &'a str,
    pub vocabulary: &'a Vocabulary,
}

impl Amender<'_> {
    /// Marks the record as superseded by the one at `successor`.
    pub fn supersede(&self, successor: &RepoPath, today: Date) -> Option<LineEdit> {
        let id = successor.stem();
        let by = format!("Superseded by {}", link(&self.record.path, &id, successor));
        let mut edits = Vec::new();

        match self.record.status_line.and_then(|line| Some((line, self.line(line)?))) {
            Some((line, text)) if line <= FrontMatter::parse(self.text).lines => {
                let key = text.split_once(':')?.0;
                edits.push(LineEdit::Replace(line, format!("{key}: superseded by {id}")));
            }
            Some((line, text)) => {
                let end = self.end_of_block(line);
                let last = self.line(end)?;
                if let Some(date) = iso_date(last)
                    && !marked(last).1.starts_with(char::is_alphabetic)
                {
                    let lead = &last[..last.find(date)?];
                    edits.push(LineEdit::Insert(end, format!("{lead}{today} {by}")));
                }
                edits.extend(self.with_status(text, &by).map(|text| LineEdit::Replace(line, text)));
                edits.push(LineEdit::Insert(end, format!("\n{by}")));
                edits.push(LineEdit::Insert(end, format!("{}[x] {by}", marked(last).0)));
            }
            None => {
                let title = self.record.title.as_ref().map_or(0, |title| title.line);
                let front = FrontMatter::parse(self.text).lines;
                if front > 0 {
                    edits.push(LineEdit::Insert(front - 1, format!("status: superseded by {id}")));
                }
                edits.push(LineEdit::Insert(self.end_of_heading(title), format!("\nStatus: {by}")));
            }
        }

        self.first_that(edits, |read| {
            read.status == Some(Status::Superseded) && read.superseded_by.as_ref() == Some(&id)
        })
    }

    /// The line with `by` in the place of its status word. What it said besides is kept.
    fn with_status(&self, line: &str, by: &str) -> Option<String> {
        self.record.status.as_ref()?;
        let mut words = line.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let is_status = |word: &&str| match &self.record.status {
            Some(Status::Other(word_used)) => word_used.starts_with(*word),
            status => {
                self.vocabulary.leading(&[word.to_lowercase()]).map(|found| found.0) == *status
            }
        };
        let word = words.find(is_status)?;

        let (before, rest) = line.split_at(line.find(word)?);
        let after = &rest[word.len()..];
        let says_more = after.contains(char::is_alphanumeric);
        Some(if says_more {
            format!("{before}{by}; originally {rest}")
        } else {
            format!("{before}{by}{after}")
        })
    }

    /// Adds `entry`, which names `request`, to the earlier requests.
    pub fn cite(&self, request: &IssueRef, entry: &str) -> Option<LineEdit> {
        let mut edits = Vec::new();
        let lines = || (1..).zip(self.text.lines());

        let labelled = lines().find(|(_, text)| text.to_lowercase().contains("rejected in"));
        let items = self
            .record
            .parts(Part::Request)
            .filter(|passage| matches!(passage.kind, BlockKind::Item { .. }));
        let last =
            items.last().or(self.record.parts(Part::Request).last()).map(|passage| passage.line);
        if let Some((line, text)) = labelled
            .filter(|(line, text)| text.contains('#') && last.is_none_or(|last| last == *line))
        {
            let (listed, stop) = text.split_at(text.trim_end().trim_end_matches('.').len());
            edits.push(LineEdit::Replace(line, format!("{listed}, {entry}{stop}")));
        }
        if let Some(line) = last {
            let marker = marked(self.line(line)?).0;
            let lead = if marker.is_empty() { "\n" } else { marker };
            edits.push(LineEdit::Insert(self.end_of_block(line), format!("{lead}{entry}")));
        }

        let is_heading =
            |text: &str| text.trim_matches(['#', '=', ' ']).eq_ignore_ascii_case("prior requests");
        if let Some((line, _)) = lines().find(|(_, text)| is_heading(text)) {
            edits.push(LineEdit::Insert(self.end_of_heading(line), format!("\n- {entry}")));
        }
        let end = self.last_line()?;
        edits.push(LineEdit::Insert(
            end,
            format!("\n{}\n\n- {entry}", self.heading("Prior requests")),
        ));

        self.first_that(edits, |read| {
            read.requests.iter().any(|prior| prior.is_same(request, None))
        })
    }

    /// Adds a section with a list at the record's end.
    pub fn add_section(&self, title: &str, points: &[String]) -> Option<LineEdit> {
        let end = self.last_line()?;
        let item = |point: &String| {
            // AsciiDoc would show the backslashes, and has its own way to say that text is plain.
            if self.is_asciidoc() {
                return format!("\n- {}", escape::asciidoc(point));
            }
            format!("\n- {}", escape::markup(point))
        };
        let list: String = points.iter().map(item).collect();
        let edit = LineEdit::Insert(end, format!("\n{}\n{list}", self.heading(title)));
        self.first_that(vec![edit], |read| read.passages.len() > self.record.passages.len())
    }

    /// The record's last line that is not blank. Its file may have further records.
    fn last_line(&self) -> Option<usize> {
        let start = |record: &Record| record.title.as_ref().map(|title| title.line);
        let all = parse::records(&self.record.path, self.record.kind, self.text, self.vocabulary);
        let next = all.iter().filter_map(start).find(|&line| Some(line) > start(self.record));
        let lines = (1..next.unwrap_or(usize::MAX)).zip(self.text.lines());
        Some(lines.filter(|(_, text)| !text.trim().is_empty()).last()?.0)
    }

    fn is_asciidoc(&self) -> bool {
        self.record.path.has_extension(&["adoc", "asciidoc"])
    }

    fn heading(&self, text: &str) -> String {
        if self.record.path.has_extension(&["rst"]) {
            let mut underlines = self
                .text
                .lines()
                .filter(|line| line.len() > 3 && !line.contains(char::is_alphanumeric));
            let sign = underlines.next_back().and_then(|line| line.get(..1)).unwrap_or("-");
            return format!("{text}\n{}", sign.repeat(text.len()));
        }
        let sign = if self.is_asciidoc() { "=" } else { "#" };
        let title = self.record.title.as_ref().and_then(|title| self.line(title.line));
        let depth = title.map_or(0, |title| title.len() - title.trim_start_matches(sign).len());
        format!("{} {text}", sign.repeat(depth.max(1) + 1))
    }

    fn line(&self, number: usize) -> Option<&str> {
        self.text.lines().nth(number.checked_sub(1)?)
    }

    fn end_of_block(&self, line: usize) -> usize {
        let goes_on = |text: &&str| {
            !text.trim().is_empty() && !text.starts_with("# ") && !text.starts_with("##")
        };
        line + self.text.lines().skip(line).take_while(goes_on).count()
    }

    /// The last line of a heading: its underline, if it has one.
    fn end_of_heading(&self, line: usize) -> usize {
        let is_underline = |text: &str| text.len() >= 3 && !text.contains(char::is_alphanumeric);
        line + usize::from(self.line(line + 1).is_some_and(is_underline))
    }

    fn first_that(&self, edits: Vec<LineEdit>, took: impl Fn(&Record) -> bool) -> Option<LineEdit> {
        let Record { path, kind, id, .. } = self.record;
        edits.into_iter().find(|edit| {
            let read = parse::records(path, *kind, &edit.applied_to(self.text), self.vocabulary);
            read.iter().any(|record| record.id == *id && took(record))
        })
    }
}

impl LineEdit {
    /// Every other line keeps its bytes, and new lines end as the first one does.
    pub fn applied_to(&self, text: &str) -> String {
        let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
        let end =
            if lines.first().is_some_and(|first| first.ends_with("\r\n")) { "\r\n" } else { "\n" };

        match self {
            Self::Replace(line, new) => {
                if let Some(old) = lines.get_mut(line - 1) {
                    old.replace_range(..old.trim_end_matches(['\r', '\n']).len(), new);
                }
            }
            Self::Insert(line, new) => {
                let at = lines.len().min(*line);
                let lead = if at > 0 && !lines[at - 1].ends_with('\n') { end } else { "" };
                lines.insert(at, format!("{lead}{}{end}", new.replace('\n', end)));
            }
        }
        lines.concat()
    }
}

/// A line's list marker with the spaces around it, and the rest.
fn marked(line: &str) -> (&str, &str) {
    let text = line.trim_start();
    let rest = match text.split_once(' ') {
        Some((marker, rest)) if ["-", "*", "+", "•"].contains(&marker) => rest.trim_start(),
        Some((marker, rest))
            if marker.strip_suffix('.').is_some_and(|digits| digits.parse::<u32>().is_ok()) =>
        {
            rest
        }
        _ => line,
    };
    line.split_at(line.len() - rest.len())
}

/// A link in the markup of the file `from`.
pub fn link(from: &RepoPath, text: &str, to: &RepoPath) -> String {
    let target = escape::uri(&to.seen_from(&from.parent()));
    if from.has_extension(&["rst"]) {
        format!("`{text} <{target}>`_")
    } else if from.has_extension(&["adoc", "asciidoc"]) {
        format!("link:{target}[{text}]")
    } else {
        format!("[{}]({target})", escape::markup(text))
    }
}
