//! `records draft --bind`: making a record's drafted rules bind.

use toml_edit::{RawString, Table};

use super::additions::MARK;
use crate::base::capability::Capability;
use crate::decisions::authoring::toml_file::{edited, restate_examples, set, tables};
use crate::decisions::authoring::trial::RecordToDraft;
use crate::decisions::authoring::{Edits, Written, writable_root};
use crate::finding::{Code, Finding, Result, Severity, refuse_on_error};
use crate::git::Files;
use crate::policy::Policy;
use crate::policy::records::read_document_at;
use crate::task::Mode;
use crate::task::session::Session;

pub fn bind(session: &Session, ids: &[String], mode: Mode) -> Result<Written> {
    let root = writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let is_drafted = |rule: &&mut Table| {
        rule.decor()
            .prefix()
            .and_then(RawString::as_str)
            .is_some_and(|above| above.contains(MARK.trim()))
    };

    let mut edits = Vec::new();
    for id in ids {
        let record = policy.records()?.find(id)?;
        let nothing =
            || Finding::error(Code::NotFound, format!("{} has no drafted rule here", record.id));
        let book = policy.rulebook()?;
        let rules = book
            .of_record(&record.path)
            .filter(|rules| !rules.is_imported())
            .ok_or_else(nothing)?;
        let text = read_document_at(&policy.files, &record.path)?.unwrap_or_default();
        let trial = RecordToDraft {
            policy: &policy,
            record: &record,
            text: &text,
            today: session.environment.today(),
        };

        // Once such a rule binds, the policy contradicts itself, and no command runs under it.
        let mut broken = policy.contradictions(book);
        broken.retain(|found| found.rules.path == rules.path);
        let refusal = |found| {
            let hint = "nothing was changed; take that back, or delete the drafted rule";
            policy.describe(found, Code::ForbiddenGrant).with_severity(Severity::Error).hint(hint)
        };
        refuse_on_error(broken.iter().map(refusal))?;

        edits.push(edited(root, &rules.path, |sidecar| {
            let mut count = 0;
            for key in ["forbid", "require"] {
                for rule in tables(sidecar, key)
                    .into_iter()
                    .flat_map(|all| all.iter_mut())
                    .filter(is_drafted)
                {
                    set(&mut rule["severity"], "error");
                    count += 1;
                }
            }
            if count == 0 {
                return Err(nothing().into());
            }
            restate_examples(sidecar, rules, trial)
        })?);
    }
    Edits { edits, ..Edits::default() }.carry_out(mode)
}
