//! The `msd` block with which a proposal asks to re-open a decision.

use crate::base::capability::Capabilities;
use crate::base::escape::terminal;
use crate::decisions::rules::Claim;
use crate::decisions::triage::{Judged, Match};
use crate::policy::RuleKind;

use crate::decisions::triage::PLACEHOLDER;

/// Its lines, without the fence; `None` if evidence could meet no further criterion.
pub fn block(judged: &Judged<'_>, found: &Match<'_>) -> Option<Vec<String>> {
    let open = found.criteria.iter().filter(|criterion| criterion.takes_evidence && !criterion.met);
    let ids: Vec<_> = open.filter_map(|criterion| criterion.id.as_deref()).collect();
    if ids.is_empty() {
        return None;
    }

    // What a change asks for is in its diff.
    let mut lines =
        if judged.governed.is_some() { Vec::new() } else { declarations(&claims(judged, found)) };
    lines.push("[evidence]".into());

    // Where one criterion is enough, an untouched line for another would count as evidence.
    for (index, id) in ids.into_iter().enumerate() {
        let is_bare = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let key = if is_bare && !id.is_empty() { id.to_owned() } else { quoted(id) };
        let lead = if index == 0 || found.needs_all { "" } else { "# or: " };
        lines.push(format!("{lead}{key} = \"{PLACEHOLDER}\""));
    }
    Some(lines.iter().map(terminal).collect())
}

/// What was read from the proposal, or else what the record's first rule forbids.
fn claims(judged: &Judged<'_>, found: &Match<'_>) -> Vec<Claim> {
    let is_first = judged.matches.first().is_some_and(|first| std::ptr::eq(first, found));
    if is_first && !judged.claims.is_empty() {
        return judged.claims.clone();
    }

    let rules = found.rules.iter().flat_map(|rules| &rules.rules);
    let claims = rules.filter_map(|rule| match &rule.kind {
        RuleKind::Grant { role, capabilities } => Some(Claim::Grant(role.clone(), *capabilities)),
        RuleKind::Delegate(activity) => Some(Claim::Delegate(activity.clone())),
        _ => None,
    });
    claims.take(1).collect()
}

fn declarations(claims: &[Claim]) -> Vec<String> {
    let names =
        |capabilities: Capabilities| capabilities.iter().map(quoted).collect::<Vec<_>>().join(", ");
    let mut lists: [(&str, Vec<String>); 3] =
        ["grant", "delegate", "paths"].map(|key| (key, Vec::new()));

    for claim in claims {
        let (list, item) = match claim {
            Claim::Grant(role, wanted) => {
                (0, format!("{{ role = {}, capabilities = [{}] }}", quoted(role), names(*wanted)))
            }
            Claim::Delegate(activity) => (1, quoted(activity)),
            Claim::Change(path) => (2, quoted(path)),
        };
        if !lists[list].1.contains(&item) {
            lists[list].1.push(item);
        }
    }

    let filled = lists.iter().filter(|(_, items)| !items.is_empty());
    filled.map(|(key, items)| format!("{key} = [{}]", items.join(", "))).collect()
}

/// A JSON string is a TOML string too, and stays on one line.
fn quoted(text: impl ToString) -> String {
    serde_json::Value::from(text.to_string()).to_string()
}
