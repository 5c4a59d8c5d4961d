//! What `explain` prints: the caller's role, the verdict on a shell line, or the finding codes.

use owo_colors::OwoColorize;
use serde_json::json;

use super::Output;
use crate::base::capability::Capability;
use crate::base::escape::terminal;
use crate::finding::{Answer, Code};
use crate::guard::Explanation;

pub fn role(report: &Explanation) -> Output {
    let mut text = format!("role:    {}\n", terminal(&report.role).bold());
    for (role, reason) in &report.reasons {
        text += &format!("because: {}\n", terminal(format!("{role}, since {reason}")));
    }

    let policy = match (&report.policy_folder, &report.policy_branch) {
        (None, _) => "built in".to_owned(),
        (Some(folder), Some(branch)) => format!("{folder}/, as committed on {branch}"),
        (Some(folder), None) => format!("{folder}/, in this checkout"),
    };
    text += &format!("policy:  {}\nmay:     {}\n", terminal(policy), report.capabilities);

    let Some(line) = &report.line else { return Output { text, ..Output::of_report(report, &[]) } };
    let needs = if line.outside { line.needs | Capability::Outside } else { line.needs };
    let (word, answer) = if line.allowed { ("yes", Answer::Yes) } else { ("no", Answer::No) };
    text += &format!("needs:   {needs}\nallowed: {word}\n");
    Output { text, answer: Some(answer), ..Output::of_report(report, &line.refusals) }
}

pub fn codes() -> Output {
    let mut text = String::new();
    let mut markdown = String::from("| Code | Exit | Meaning |\n|---|---|---|\n");
    let mut codes = Vec::new();

    for code in Code::ALL {
        let name = code.name();
        let meaning = code.meaning();
        let exit = if code.answer() == Answer::No { 1 } else { 2 };
        text += &format!("{name:<20} {meaning}\n");
        markdown += &format!("| `{name}` | {exit} | {meaning} |\n");
        codes.push(json!({"code": name, "exit": exit, "meaning": meaning}));
    }
    Output { text, markdown, fields: json!({"codes": codes}), ..Output::default() }
}
