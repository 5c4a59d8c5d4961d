//! One proposal: its own words, without the issue template's, and what it declares.

pub mod input;
mod table;

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::capability::Capabilities;
use crate::base::front_matter::FrontMatter;
use crate::base::limits::{DOCUMENT_BYTES, SETTINGS_BYTES};
use crate::base::markdown::{self, Block, BlockKind};
use crate::base::repo_path::RepoPath;
use crate::base::{decode, wording};
use crate::decisions::rules::Claim;
use crate::finding::{Code, Error, Finding, Result, Source};
use crate::policy::{Activity, Document, RoleName};

/// The content of the fenced `msd` blocks.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Declared {
    pub grant: Vec<Grant>,
    pub delegate: Vec<Activity>,
    paths: Vec<String>,
    pub evidence: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub role: RoleName,
    capabilities: Capabilities,
}

impl Declared {
    pub fn claims(&self) -> Vec<Claim> {
        let grants = self.grant.iter().filter(|grant| !grant.capabilities.is_empty());
        let grants = grants.map(|grant| Claim::Grant(grant.role.clone(), grant.capabilities));
        let paths = self.paths.iter().filter_map(|path| RepoPath::normal(path)).map(Claim::Change);
        grants.chain(self.delegate.iter().cloned().map(Claim::Delegate)).chain(paths).collect()
    }

    pub fn absorb(&mut self, other: Self) {
        self.grant.extend(other.grant);
        self.delegate.extend(other.delegate);
        self.paths.extend(other.paths);
        self.evidence.extend(other.evidence);
    }
}

pub struct Proposal {
    pub id: String,
    pub title: String,
    /// Where the proposal itself is, on the web.
    pub url: Option<String>,
    pub(super) labels: Vec<String>,
    pub(super) body: String,
    /// The proposal's file. If this has a line, the body is a string on that line, not the whole file.
    pub(super) origin: Source,
    pub(super) declared: Declared,
    pub(super) declared_at: Source,
}

impl Proposal {
    /// Without a `title`, the text's first heading or line serves as one.
    pub fn new(id: String, title: Option<String>, body: String, origin: Source) -> Result<Self> {
        let refuse = |cause: anyhow::Error| {
            Finding::error(Code::BadProposal, format!("cannot judge {id}: {cause}"))
                .at(origin.clone())
        };
        decode::within((body.len() + title.as_ref().map_or(0, String::len)) as u64, DOCUMENT_BYTES)
            .map_err(refuse)?;

        let front = FrontMatter::parse(&body);
        let title = title.or(front.get("title").map(String::from));
        let body = front.body(&body);
        let first = || {
            markdown::blocks(&body)
                .into_iter()
                .next()
                .filter(|block| !block.is_code())
                .map(|block| block.text)
        };

        let title = wording::one_line(
            &title
                .or_else(|| first().map(|text| text.lines().take(1).collect()))
                .unwrap_or_default(),
        );
        let mut proposal = Self {
            id,
            title,
            url: None,
            labels: Vec::new(),
            body,
            declared: Declared::default(),
            declared_at: origin.clone(),
            origin,
        };

        if proposal.body.to_ascii_lowercase().contains("msd") {
            proposal.read_declarations()?;
        }
        Ok(proposal)
    }

    fn read_declarations(&mut self) -> Result<()> {
        // GitHub needs a blank line after `<details>` to show a fence as one; its author meant it anyway.
        let is_tag = |line: &str| {
            ["<details", "<summary", "</details", "</summary", "<div"]
                .iter()
                .any(|tag| line.trim_start().starts_with(tag))
        };

        let body: Vec<_> =
            self.body.lines().map(|line| if is_tag(line) { "" } else { line }).collect();
        let is_ours = |block: &Block| block.is_code_in("msd") && !block.is_quoted;
        for block in markdown::blocks(&body.join("\n")).into_iter().filter(is_ours).rev() {
            self.declared_at = self.source(block.line);
            let document = Document {
                path: self.origin.path.clone(),
                text: block.text,
                offset: block.line - 1,
            };
            let parsed = decode::within(document.text.len() as u64, SETTINGS_BYTES)
                .map_err(Error::from)
                .and_then(|()| document.parse(Code::BadProposal));
            let declared = parsed.map_err(|error| {
                let found = error.findings().remove(0);
                let line =
                    found.source.as_ref().and_then(|source| source.line).unwrap_or(block.line);
                let place = if self.origin.line.is_some() {
                    format!(" of {}, line {line} of its body", self.id)
                } else {
                    String::new()
                };
                Finding {
                    code: Code::BadProposal,
                    message: format!("in the msd block{place}: {}", found.message),
                    ..found
                }
                .at(self.source(line))
            })?;
            self.declared.absorb(declared);
        }

        Ok(())
    }

    pub fn declared_claims(&self) -> Vec<Claim> {
        self.declared.claims()
    }

    /// Its number or key, unless it is known only by its place in a file.
    pub fn own_id(&self) -> Option<&str> {
        (self.id != self.origin.to_string()).then_some(&self.id)
    }

    /// Its title and its body.
    pub fn text(&self) -> String {
        let body = self.body.trim();
        let first_line = body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
        let rest = if first_line == self.title {
            body.split_once('\n').unwrap_or_default().1.trim()
        } else {
            body
        };
        format!("{}\n\n{rest}", self.title).trim().to_owned()
    }

    /// The place of a line of the body.
    pub(super) fn source(&self, line: usize) -> Source {
        Source::new(&self.origin.path, self.origin.line.unwrap_or(line))
    }

    /// The blocks that the proposal's author wrote, after the title if that is not among them.
    pub(super) fn prose(&self) -> Vec<Block> {
        let mut blocks = markdown::blocks(&self.body);
        let starts_with_title = blocks
            .first()
            .is_some_and(|first| wording::one_line(&first.text).starts_with(&self.title));
        let mut is_first = starts_with_title;
        blocks.retain(|block| {
            std::mem::take(&mut is_first) && !is_label(&block.text) || !is_boilerplate(block)
        });

        if !starts_with_title {
            blocks.insert(0, Block::plain(BlockKind::Heading(1), self.title.clone(), 1));
        }
        blocks
    }

    /// The proposal's prose after the title, on one line; the title if there is no more.
    pub fn summary(&self) -> String {
        let blocks = self.prose().into_iter().skip(1);
        let paragraphs =
            blocks.filter(|block| !block.is_code() && !matches!(block.kind, BlockKind::Heading(_)));
        let text = wording::one_line(&paragraphs.map(|block| block.text + " ").collect::<String>());
        if text.is_empty() { self.title.clone() } else { text }
    }

    /// Whether the proposal presents itself as a bug report.
    pub(super) fn is_bug_report(&self) -> bool {
        let title = self.title.to_lowercase();
        let body = self.body.to_lowercase();
        let first = title.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        matches!(first, Some("bug" | "regression" | "crash"))
            || ["to reproduce", "actual behavio", "describe the bug"]
                .iter()
                .any(|sign| body.contains(sign))
    }
}

/// Issue forms print their questions as small headings or bold lines, and check-lists as tasks.
fn is_boilerplate(block: &Block) -> bool {
    match &block.kind {
        BlockKind::Item { checked, .. } => checked.is_some(),
        BlockKind::Code(_) => block.is_code_in("msd"),
        BlockKind::Heading(level) => *level >= 3 || is_label(&block.text),
        _ => !block.text.contains('\n') && is_label(&block.text),
    }
}

/// The stock lines of GitHub's own templates.
fn is_label(text: &str) -> bool {
    const LABELS: &[&str] = &[
        "no response",
        "is your feature request related to",
        "describe the",
        "describe alternatives",
        "a clear and concise description",
        "add any other context",
        "additional context",
        "alternatives considered",
        "proposed solution",
        "expected behavio",
        "actual behavio",
        "steps to reproduce",
        "to reproduce",
        "checklist",
    ];

    let start = text.trim_start().chars().take(120).collect::<String>().to_lowercase();
    let is_one_word = start.trim_end().chars().all(|c| c.is_ascii_alphabetic() || c == ':');
    is_one_word
        && ["summary", "description", "problem", "motivation", "proposal", "context"]
            .contains(&start.trim_end_matches([':', ' ']))
        || text.len() < 120
            && LABELS.iter().any(|label| start.starts_with(label))
            && !start.trim_end_matches([':', ' ']).contains(": ")
}
