//! The forms that proposals come in: text, GitHub's JSON, and JSON Lines.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Proposal;
use crate::finding::{Code, Error, Finding, Result, Source};

/// An issue, a pull request, an event that carries one, or a line of JSON Lines.
#[derive(Deserialize)]
struct Issue {
    #[serde(alias = "ID", alias = "Id")]
    id: Option<Box<RawValue>>,
    #[serde(alias = "NUMBER", alias = "Number")]
    number: Option<Box<RawValue>>,
    #[serde(alias = "TITLE", alias = "Title")]
    title: Option<String>,
    #[serde(alias = "BODY", alias = "Body")]
    body: Option<String>,
    url: Option<String>,
    html_url: Option<String>,
    issue: Option<Box<Issue>>,
    pull_request: Option<Box<Issue>>,
    discussion: Option<Box<Issue>>,
}

/// The proposals in a file's text. One that is bad is an error of its own, beside the others.
pub fn proposals(name: &str, text: &str) -> Vec<Result<Proposal>> {
    let start = text.trim_start();
    let is_list =
        start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    let opens_object = |line: &str| {
        line.trim_start()
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
    };

    let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let is_named_json =
        [".json", ".jsonl", ".ndjson"].iter().any(|end| name.to_lowercase().ends_with(end));
    let is_lines = lines()
        .take(8)
        .filter(|(_, line)| opens_object(line) && line.contains("\"title\""))
        .count()
        * 2
        >= lines().take(8).count();

    if start.is_empty() {
        return vec![Err(bad(format!("{name} is empty"), Source::new(name, None)))];
    }
    if !(is_list || opens_object(start) || is_named_json || is_lines) {
        return vec![Proposal::new(
            name.to_owned(),
            None,
            text.to_owned(),
            Source::new(name, None),
        )];
    }

    let values: serde_json::Result<Vec<&RawValue>> =
        serde_json::Deserializer::from_str(text).into_iter().collect();
    match values {
        Ok(values) => from_values(name, text, &values),
        Err(_)
            if lines().any(|(_, line)| line.starts_with('{') && line.trim_end().ends_with('}'))
                && !is_list =>
        {
            lines().map(|(number, line)| from_json(line, Source::new(name, number))).collect()
        }
        Err(error) => vec![Err(bad(
            format!("{name} is no valid JSON: {error}"),
            Source::new(name, error.line()),
        ))],
    }
}

fn from_values(name: &str, text: &str, values: &[&RawValue]) -> Vec<Result<Proposal>> {
    let items = values
        .iter()
        .flat_map(|value| serde_json::from_str(value.get()).unwrap_or_else(|_| vec![*value]));
    let mut offset = 0;
    let mut line = 1;
    let read = |item: &RawValue| {
        // Each item is a slice of the text, so its address gives its line.
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[offset..start].matches('\n').count();
        offset = start;
        from_json(item.get(), Source::new(name, line))
    };
    items.map(read).collect()
}

fn from_json(json: &str, source: Source) -> Result<Proposal> {
    if !json.trim_start().starts_with('{') {
        return Err(bad("this is no JSON object".into(), source));
    }

    let mut issue: Issue = serde_json::from_str(json).map_err(|error| {
        let cause = error.to_string();
        bad(
            format!("this is no proposal: {}", cause.split(" at line ").next().unwrap_or_default()),
            source.clone(),
        )
    })?;

    if issue.title.is_none() {
        issue = issue
            .issue
            .take()
            .or(issue.pull_request.take())
            .or(issue.discussion.take())
            .map_or(issue, |inner| *inner);
    }
    if issue.title.is_none() && issue.body.is_none() {
        return Err(bad("this object has neither a `title` nor a `body`".into(), source));
    }

    let id = issue
        .number
        .or(issue.id)
        .map(|id| serde_json::from_str(id.get()).unwrap_or_else(|_| id.get().to_owned()));
    let body = issue.body.unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n");
    let proposal =
        Proposal::new(id.unwrap_or_else(|| source.to_string()), issue.title, body, source)?;
    Ok(Proposal { url: issue.html_url.or(issue.url), ..proposal })
}

fn bad(message: String, source: Source) -> Error {
    Finding::error(Code::BadProposal, message).at(source).into()
}
