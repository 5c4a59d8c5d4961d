//! What a hook gives an agent's model: its brief, news, a denial, and the reason why it may not stop yet.

use super::{Output, brief, human};
use crate::base::escape;
use crate::finding::Finding;
use crate::hosts::{Agent, Dialect, answer};
use crate::work::commands::brief::Brief;
use crate::work::commands::news::News;

/// Claude Code shows its model only the start of a hook's text that is longer than 10,000 characters.
const SURELY_SHOWN: usize = 9000;

const MOST_BREACHES: usize = 10;

fn plain(findings: &[Finding]) -> String {
    anstream::adapter::strip_str(&human::findings(findings)).to_string()
}

fn for_the_host(answer: serde_json::Value) -> Output {
    Output { text: format!("{answer}\n"), ..Output::default() }
}

pub fn denial(dialect: Dialect, findings: Vec<Finding>) -> Output {
    let answer = answer::denial(dialect, plain(&findings).trim_end());
    Output { findings, ..answer.map(for_the_host).unwrap_or_default() }
}

fn in_context(agent: &Agent, mut text: String) -> Output {
    if text.len() > SURELY_SHOWN {
        text.insert_str(0, "If this text is cut short, `git msd brief` prints all of it.\n");
    }
    for_the_host(answer::context(agent.dialect, agent.event.as_deref(), &text))
}

pub fn context(agent: &Agent, brief: &Brief) -> Output {
    in_context(agent, brief::text(brief))
}

pub fn news(agent: &Agent, news: &News) -> Output {
    let mut text = String::from("git msd has news of this worktree.\n");
    text.extend(news.returned.iter().map(|cause| brief::why_returned(cause) + "\n"));
    if !news.breaches.is_empty() {
        let breaches = plain(&news.breaches[..news.breaches.len().min(MOST_BREACHES)]);
        text += &format!(
            "Your edit goes against the project's rules. Mend it now, since an error here keeps the work from landing:\n{breaches}"
        );
    }
    if !news.decisions.is_empty() {
        text += "These decisions govern what you have edited; `git msd records show ID` has each in full:\n";
        text.extend(
            news.decisions
                .iter()
                .flat_map(brief::decision)
                .map(|line| escape::for_model(&line) + "\n"),
        );
    }
    in_context(agent, text)
}

pub fn back_to_work(agent: &Agent, findings: &[Finding]) -> Output {
    let reason = format!(
        "This work cannot land yet. Mend it and run `git msd report done`, or run `git msd report stuck WHY`.\n{}",
        plain(findings)
    );
    for_the_host(answer::back_to_work(agent.dialect, &reason))
}
