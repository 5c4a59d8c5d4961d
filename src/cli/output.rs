//! The one place where results are printed and exit codes are chosen.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anstream::AutoStream;
use clap::ColorChoice;
use serde_json::{Value, json};

use crate::report::escape::terminal;
use crate::report::{Answer, Finding, github, human, json, markdown, sarif};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    Github,
    Sarif,
    Markdown,
}

/// The commands whose exit codes and refusals differ from the rest.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Usual,
    Check,
    Align,
    Guard,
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
    /// The result, for a person.
    pub text: String,
    /// A path that is the result, for `cd "$(…)"`.
    pub path: Option<PathBuf>,
    pub commentary: String,
    /// What the command adds to the JSON object.
    pub fields: Value,
    /// A further field: a list that may be long, and so is rendered item by item.
    pub list: Option<(&'static str, Vec<String>)>,
    pub markdown: String,
    /// Where the findings alone do not decide it.
    pub answer: Option<Answer>,
}

impl Output {
    pub fn of(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }

    /// Returns the exit code.
    pub fn print(mut self, manner: Manner, format: Format, color: ColorChoice) -> u8 {
        // The cause of a refusal comes before the remarks around it.
        if self.placement == Placement::Stderr {
            self.findings[self.shown..].sort_by_key(|finding| !finding.is_error());
        }
        let answer = self.answer.unwrap_or_else(|| Answer::of(&self.findings));
        if let Some(first) = self.findings.iter().find(|finding| finding.is_error()) {
            match manner {
                Manner::Align => {
                    self.text = format!("aligned=false\nreason={}\n", first.code.name());
                    self.fields = json!({"aligned": false, "reason": first.code.name()});
                }
                Manner::Check => self.commentary = format!("FATAL: {}\n", terminal(&first.message)),
                Manner::Usual | Manner::Guard => {}
            }
        }
        let written =
            self.write(answer, if manner == Manner::Guard { Format::Human } else { format }, color);
        // A reader that has gone away changes no answer; a full disk means that none was given.
        let answer = match written {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                let _ =
                    writeln!(std::io::stderr(), "error[failure]: cannot write the output: {error}");
                Answer::CouldNotTell
            }
            _ => answer,
        };
        match (answer, manner) {
            (Answer::Yes, _) => 0,
            (_, Manner::Check) => 42,
            (Answer::No, Manner::Usual) | (_, Manner::Align) => 1,
            (Answer::CouldNotTell, _) | (_, Manner::Guard) => 2,
        }
    }

    fn write(self, answer: Answer, format: Format, color: ColorChoice) -> std::io::Result<()> {
        let color = match color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        };
        let rest = || human::findings(&self.findings[self.shown..]);
        let (stdout, stderr) = match format {
            Format::Human if self.placement == Placement::Stdout => {
                (self.text.clone() + &rest(), self.commentary.clone())
            }
            Format::Human => (self.text.clone(), self.commentary.clone() + &rest()),
            Format::Json => (
                json::render(answer == Answer::Yes, &self.findings, self.fields, self.list),
                self.commentary,
            ),
            Format::Sarif => (sarif::render(&self.findings), self.commentary),
            Format::Markdown => (self.page(), self.commentary),
            Format::Github => {
                (github::annotations(&self.findings), self.summarise() + &self.commentary)
            }
        };
        // Commentary is still worth trying when the results cannot be written, and the reverse.
        let emit = |stream: &mut dyn Write, text: &str| {
            stream.write_all(text.as_bytes()).and_then(|()| stream.flush())
        };
        let mut stream = AutoStream::new(std::io::stdout().lock(), color);
        let mut written = match stream.current_choice() {
            // Stripped in one piece, the text takes one write and not one for each line.
            anstream::ColorChoice::Never if stdout.contains('\u{1b}') => {
                emit(&mut stream.into_inner(), &anstream::adapter::strip_str(&stdout).to_string())
            }
            anstream::ColorChoice::Never => emit(&mut stream.into_inner(), &stdout),
            _ => emit(&mut stream, &stdout),
        };
        if let Some(path) = self.path.as_ref().filter(|_| format == Format::Human) {
            let mut stream = std::io::stdout();
            let line = if stream.is_terminal() {
                terminal(path.display()).into()
            } else {
                path.as_os_str().as_encoded_bytes().to_vec()
            };
            written = written.and(stream.write_all(&[&line[..], b"\n"].concat()));
        }
        if !stderr.is_empty() {
            let _ = emit(&mut AutoStream::new(std::io::stderr().lock(), color), &stderr);
        }
        written
    }

    fn page(&self) -> String {
        match self.markdown.clone() + &markdown::findings(&self.findings[self.shown..]) {
            page if page.is_empty() => "No findings.\n".into(),
            page => page,
        }
    }

    /// GitHub shows only ten annotations of a level, so the step summary has them all.
    fn summarise(&self) -> String {
        let Some(file) = super::context::variable("GITHUB_STEP_SUMMARY") else {
            return String::new();
        };
        let file = std::fs::File::options().create(true).append(true).open(file);
        let written = file.and_then(|mut file| write!(file, "## git msd\n\n{}\n", self.page()));
        written
            .err()
            .map(|error| format!("warning[failure]: cannot write the step summary: {error}\n"))
            .unwrap_or_default()
    }
}
