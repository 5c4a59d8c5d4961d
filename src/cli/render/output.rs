//! A command's result in words, and how each format puts it on the two streams.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::{github, gitlab, human, json, markdown, sarif};
use crate::base::escape::terminal;
use crate::finding::{Answer, Finding};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Human,
    Json,
    Github,
    Gitlab,
    Sarif,
    Markdown,
}

/// Where a person is shown the findings.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Placement {
    /// They are commentary.
    #[default]
    Stderr,
    /// They are the result.
    Stdout,
}

#[derive(Default)]
pub struct Output {
    pub findings: Vec<Finding>,
    pub placement: Placement,
    /// How many of the first findings `text` and `markdown` already show.
    pub shown: usize,
    /// Whether a part of the result was printed while the command ran.
    pub has_spoken: bool,
    /// The result, for a person.
    pub text: String,
    /// A path that is the result, for `cd "$(…)"`.
    pub path: Option<PathBuf>,
    pub commentary: String,
    /// What the command adds to the JSON object.
    pub fields: Value,
    /// A further field: a list that may be long, and so is rendered item by item.
    pub list: Option<(&'static str, json::Stream<json::Pieces>)>,
    pub markdown: String,
    /// Where the findings alone do not decide it.
    pub answer: Option<Answer>,
    /// The exit code of another program, which is passed on.
    pub exit: Option<u8>,
}

pub struct Streams {
    pub stdout: json::Stream<json::Pieces>,
    pub stderr: String,
}

impl Streams {
    fn new(stdout: String, stderr: String) -> Self {
        Self { stdout: Box::new(std::iter::once(Ok(vec![stdout.into()]))), stderr }
    }
}

impl Output {
    pub fn of(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }

    /// With the report's own fields as the JSON.
    pub(super) fn of_report(report: &impl Serialize, findings: &[Finding]) -> Self {
        let fields = serde_json::to_value(report).expect("a report has only text for keys");
        Self { fields, ..Self::of(findings.to_vec()) }
    }

    pub fn answer(&self) -> Answer {
        self.answer.unwrap_or_else(|| Answer::of(&self.findings))
    }

    pub fn first_error(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.is_error())
    }

    /// Says `words` if there is nothing else to say.
    pub fn or_say(mut self, words: &str) -> Self {
        if self.text.is_empty() && self.findings.is_empty() && !self.has_spoken {
            self.commentary += &format!("{words}\n");
        }
        self
    }

    pub fn into_streams(mut self, format: Format) -> Streams {
        // The cause of a refusal comes before the remarks around it.
        if self.placement == Placement::Stderr {
            self.findings[self.shown..].sort_by_key(|finding| !finding.is_error());
        }

        let stdout = match format {
            Format::Human => return self.for_a_person(),
            Format::Json => {
                let is_ok = self.answer() == Answer::Yes;
                let stdout = json::render(is_ok, self.findings, self.fields, self.list);
                return Streams { stdout, stderr: self.commentary };
            }
            Format::Sarif => sarif::render(&self.findings, self.fields),
            Format::Gitlab => gitlab::render(&self.findings),
            Format::Markdown => self.page(),
            Format::Github => {
                github::notice(&self.plain_result()) + &github::annotations(&self.findings)
            }
        };
        Streams::new(stdout, self.commentary)
    }

    fn for_a_person(self) -> Streams {
        let findings = human::findings(&self.findings[self.shown..]);
        match self.placement {
            Placement::Stdout => Streams::new(self.text + &findings, self.commentary),
            Placement::Stderr => Streams::new(self.text, self.commentary + &findings),
        }
    }

    /// What a person would be shown as the result, without its colours.
    fn plain_result(&self) -> String {
        let path = self.path.iter().map(|path| terminal(path.display()) + "\n");
        anstream::adapter::strip_str(&self.text).to_string() + &path.collect::<String>()
    }

    /// The result as a Markdown page.
    pub fn page(&self) -> String {
        let result = match self.plain_result() {
            plain if self.markdown.is_empty() && !plain.is_empty() => markdown::verbatim(&plain),
            _ => self.markdown.clone(),
        };
        let page = result + &markdown::findings(&self.findings[self.shown..]);
        if page.is_empty() { "No findings.\n".into() } else { page }
    }
}
