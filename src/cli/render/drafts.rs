//! What `records draft` has added to each sidecar.

use super::files::verb;
use super::output::Output;
use crate::base::escape::terminal;
use crate::base::wording;
use crate::decisions::authoring::Effect;
use crate::decisions::authoring::draft::{Draft, Report};

pub fn drafted(report: &Report) -> Output {
    let mut output = Output::of_report(report, &report.findings);
    for draft in &report.drafts {
        output.text += &lines(draft, report.dry_run);
    }
    if !report.dry_run && report.drafts.iter().any(|draft| draft.action != Effect::Unchanged) {
        output.commentary = "next: read the changes, run `git msd lint`, and commit them; a drafted rule only warns until you run `git msd records draft --bind ID`\n".into();
    }
    output
}

fn lines(draft: &Draft, is_dry_run: bool) -> String {
    let counts: Vec<_> = draft.added.iter().map(|(key, count)| format!("{key} +{count}")).collect();
    let counts = if counts.is_empty() { String::new() } else { format!(": {}", counts.join(", ")) };
    let mut lines = vec![format!("{} {}{counts}", verb(draft.action, is_dry_run), draft.sidecar)];

    for rule in &draft.rules {
        let places = if rule.places.is_empty() {
            String::new()
        } else {
            format!(", such as {}", rule.places.join(", "))
        };
        lines.push(format!(
            "  {}: {} in today's files{places}",
            rule.rule,
            wording::count(rule.hits, "hit")
        ));
    }
    if is_dry_run && draft.action != Effect::Unchanged {
        lines.extend(draft.text.lines().map(|line| format!("  | {line}")));
    }
    lines.iter().map(|line| terminal(line) + "\n").collect()
}
