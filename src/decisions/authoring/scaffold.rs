//! `records new`: a record and its sidecar, under a number that no branch or worktree has used.

use std::path::Path;

use jiff::civil::Date;

use super::series::{Series, folder_for, schema_line_in};
use super::{Edit, Edits, Written, cite};
use crate::base::capability::Capability;
use crate::base::front_matter::FrontMatter;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, escape, wording};
use crate::decisions::triage::Proposal;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::Files;
use crate::policy::Policy;
use crate::policy::records::{self, Collection, Folder, Record, RecordKind, amend};
use crate::task::Mode;
use crate::task::session::{Caller, Session};

const SIDECAR: &str = r#"# Rules here make the record enforceable. `git msd lint` checks them, and
# `git msd triage --tree` tries them on every file.
aliases = []
governs = []

# [[forbid]]
# id = "a-name-for-the-rule"
# paths = ["src/**"]
# adds = "a regular expression"
# message = "What to do instead."

# [[reopen.criteria]]
# id = "a-name-for-the-evidence"
# text = "What would change the decision."
"#;

/// Each heading, with the question that its section answers.
type Sections = &'static [(&'static str, &'static str)];

const DECISION: Sections = &[
    ("Context", "What forces the choice?"),
    ("Decision", "What holds from now on, and why?"),
    ("Consequences", "What becomes easier, and what harder?"),
];

const OUT_OF_SCOPE: Sections = &[
    ("Proposal summary", "What was asked for?"),
    ("Why this is out of scope", "The reason, for someone who will ask again."),
    ("What this does NOT cover", "One bullet for each nearby thing that is still welcome."),
    ("Re-open criteria", "One bullet for each thing that would change the decision."),
];

/// How much of an issue is quoted, in characters.
const LONGEST_QUOTE: usize = 600;

pub struct Request {
    pub kind: RecordKind,
    /// Empty for the issue's own.
    pub title: String,
    pub issue: Option<Proposal>,
    pub supersedes: Vec<String>,
}

/// Where a team's decision records have their status.
#[derive(Clone, Copy)]
enum Style {
    FrontMatter,
    Section,
    Bullet,
}

struct NewRecord<'r> {
    request: &'r Request,
    title: String,
    path: RepoPath,
    superseded: Vec<Record>,
    style: Style,
    today: Date,
}

pub fn run(session: &Session, request: &Request, mode: Mode) -> Result<Written> {
    let root = super::writable_root(session, Capability::Commit, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let records = policy.records()?;
    let superseded = request.supersedes.iter().map(|id| records.find(id));
    let superseded: Vec<_> = superseded.collect::<Result<_>>()?;
    let here =
        RepoPath::inside(root, &disk::real_path(&session.environment.folder)).unwrap_or_default();
    let folder = folder_for(&policy, request.kind, superseded.first().map(|old| &old.path), &here)?;
    let today = session.environment.today();

    let title = match &request.issue {
        Some(issue) if request.title.is_empty() => &issue.title,
        _ => &request.title,
    };
    let title = wording::one_line(&title.replace(char::is_control, " "));
    let slug = wording::slug(&title, 10);
    let issue = request.issue.as_ref().and_then(|issue| issue.id.parse().ok());
    let stem =
        Series::of(&folder, &policy.files, &session.repo)?.next(request.kind, &slug, issue, today);
    let path = folder.path.join(format!("{stem}.md"));
    if slug.is_empty() || !records::is_record_file(&path) {
        let finding =
            Finding::error(Code::BadName, format!("`{title}` makes no file name for a record"));
        return Err(finding.hint("say in a few words what was decided").into());
    }

    let draft =
        NewRecord { request, title, path, superseded, style: style_of(&records, &folder)?, today };
    let mut plan = Edits { edits: draft.edits(root, &policy, &records)?, ..Edits::default() };
    if !mode.is_dry_run() {
        keep_to_role(&session.caller()?, root, &mut plan)?;
    }
    plan.carry_out(mode)
}

/// A worker may write a record, as it may by hand. Its sidecar is policy, and is left to the owner.
fn keep_to_role(caller: &Caller, root: &Path, plan: &mut Edits) -> Result<()> {
    if !caller.authority.capabilities.has(Capability::Policy) {
        plan.edits.retain(|edit| edit.path.extension().is_none_or(|extension| extension != "toml"));
    }
    for path in plan.edits.iter().filter_map(|edit| RepoPath::inside(root, &edit.path)) {
        refuse_on_error(caller.policy.path_refusal(&caller.authority, &path)?)?;
    }
    Ok(())
}

fn style_of(records: &Collection, folder: &Folder) -> Result<Style> {
    let (all, _) = Collection { folders: vec![folder.clone()], ..records.clone() }.read_all()?;
    let Some((last, line)) =
        all.iter().rev().find_map(|record| Some((record, record.status_line?)))
    else {
        return Ok(Style::Bullet);
    };

    let text = records::read_document_at(&records.files, &last.path)?.unwrap_or_default();
    let is_labelled =
        text.lines().nth(line - 1).is_some_and(|written| written.to_lowercase().contains("status"));
    Ok(if line <= FrontMatter::parse(&text).lines {
        Style::FrontMatter
    } else if is_labelled {
        Style::Bullet
    } else {
        Style::Section
    })
}

impl NewRecord<'_> {
    fn edits(&self, root: &Path, policy: &Policy, records: &Collection) -> Result<Vec<Edit>> {
        let sidecar = self.path.with_extension("toml");
        if let Some(taken) =
            [&self.path, &sidecar].into_iter().find(|path| disk::exists(&path.on_disk(root)))
        {
            let finding = Finding::error(Code::Exists, format!("{taken} already exists"));
            return Err(finding.hint("edit it, or choose another title").into());
        }

        let schema = schema_line_in(policy, root, &self.path.parent());
        let mut edits = vec![
            Edit::write(self.path.on_disk(root), self.head() + &self.body()),
            Edit::write(sidecar.on_disk(root), schema + SIDECAR),
        ];

        for old in &self.superseded {
            let file = old.path.on_disk(root);
            if let Some(successor) = &old.superseded_by {
                let message = format!("{} is superseded by {successor} already", old.id);
                return Err(Finding::error(Code::BadSupersession, message)
                    .hint("supersede that one")
                    .into());
            }
            if edits.iter().any(|edit| edit.path == file) {
                return Err(Finding::error(
                    Code::Usage,
                    format!("--supersedes names {} twice", old.path),
                )
                .into());
            }

            let purpose = "mark it as superseded";
            cite::require_own(policy, old, purpose)?;
            edits.push(cite::amended(root, records, old, purpose, |amendment| {
                amendment.supersede(&self.path, self.today)
            })?);
        }
        Ok(edits)
    }

    fn head(&self) -> String {
        let Self { today, .. } = self;
        let title = escape::markup(&self.title);

        // The old record stops holding now, so the new one has to hold from now.
        let status = if self.superseded.is_empty() { "proposed" } else { "accepted" };
        let links = self.superseded.iter().map(|old| amend::link(&self.path, &old.id, &old.path));
        let links: Vec<_> = links.collect();
        let supersedes =
            |form: &dyn Fn(&String) -> String| links.iter().map(form).collect::<String>();

        match (self.request.kind, self.style) {
            (RecordKind::OutOfScope, _) => {
                let source = self
                    .request()
                    .map(|(name, _)| format!("**Source:** {name}\n"))
                    .unwrap_or_default();
                let old = supersedes(&|link| format!("**Supersedes:** {link}\n"));
                format!("# {title}\n\n{source}**Decision:** rejected\n**Date:** {today}\n{old}")
            }
            (_, Style::Bullet) => {
                let old = supersedes(&|link| format!("- Supersedes: {link}\n"));
                format!("# {title}\n\n- Status: {status}\n- Date: {today}\n{old}")
            }
            (_, Style::Section) => {
                let old = supersedes(&|link| format!("\nSupersedes {link}\n"));
                let status = status[..1].to_uppercase() + &status[1..];
                format!("# {title}\n\nDate: {today}\n\n## Status\n\n{status}\n{old}")
            }
            (_, Style::FrontMatter) => {
                let old = supersedes(&|link| format!("\nSupersedes: {link}\n"));
                format!("---\nstatus: {status}\ndate: {today}\n---\n\n# {title}\n{old}")
            }
        }
    }

    fn body(&self) -> String {
        let is_decision = self.request.kind == RecordKind::Decision;
        let mut text = String::new();

        for (index, (heading, question)) in
            if is_decision { DECISION } else { OUT_OF_SCOPE }.iter().enumerate()
        {
            let content = match &self.request.issue {
                Some(issue) if index == 0 => format!(
                    "> {}",
                    escape::markup(&wording::shorten(&issue.summary(), LONGEST_QUOTE))
                ),
                _ => format!("<!-- {question} -->"),
            };
            text += &format!("\n## {heading}\n\n{content}\n");

            if index == 0
                && is_decision
                && let Some((name, _)) = self.request()
            {
                text += &format!("\nRaised in {name}.\n");
            }
        }

        if !is_decision && let Some((_, entry)) = self.request() {
            text += &format!("\n## Prior requests\n\n- {entry}\n");
        }
        text
    }

    /// The issue's address or number, alone and with its title.
    fn request(&self) -> Option<(String, String)> {
        let issue = self.request.issue.as_ref()?;
        let name = issue.url.iter().chain([&issue.id]).find_map(|name| cite::entry(name, ""))?.1;
        let entry = cite::entry(&name, &issue.title)?.1;
        Some((name, entry))
    }
}
