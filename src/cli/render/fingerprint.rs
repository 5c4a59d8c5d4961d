//! What code scanning and code quality reports share: a place for each finding, and an identity.

use std::collections::HashMap;

use super::human;
use crate::finding::{Finding, Hint};
use crate::git::Oid;

/// Both reject a result without a location. This serves where no repository could give one.
const FALLBACK: &str = "policy/msd.toml";

pub struct Located<'f> {
    pub finding: &'f Finding,
    /// The id of the rule that was broken, or else the finding's code.
    pub check: &'f str,
    pub path: &'f str,
    pub line: usize,
    pub text: String,
    /// The same from run to run, also when the line moves.
    pub fingerprint: String,
}

pub fn locate(findings: &[Finding]) -> Vec<Located<'_>> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let mut located = Vec::new();

    for finding in findings {
        let source = finding.source.as_ref();
        let record = finding.record.as_ref();
        let path = source
            .map(|source| &*source.path)
            .or_else(|| record?.path.as_deref())
            .unwrap_or(FALLBACK);
        let check = finding.rule.as_deref().unwrap_or(finding.code.name());

        let mut text = human::message(finding);
        let identity = format!("{check}\0{path}\0{text}");
        let repeats = seen.entry(identity.clone()).or_default();
        *repeats += 1;
        let digest = Oid::digest(format!("{identity}\0{repeats}").as_bytes());

        let hint = finding.hint.as_ref().map(Hint::to_string);
        for more in record.map(human::decided_in).into_iter().chain(hint) {
            text += &format!("; {more}");
        }
        let line = source.and_then(|source| source.line).unwrap_or(1);
        let fingerprint = digest.map(|digest| digest.to_string()).unwrap_or_default();
        located.push(Located { finding, check, path, line, text, fingerprint });
    }
    located
}
