//! The forms that proposals come in: text, GitHub's and GitLab's JSON, JSON Lines, and tables.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Proposal;
use crate::finding::{Code, Error, Finding, Result, Source};

/// Keys that tell a broken issue from prose that happens to open with a brace.
const TELLING_KEYS: [&str; 6] =
    ["\"title\"", "\"body\"", "\"description\"", "\"number\"", "\"id\"", "\"iid\""];

/// An issue, a pull or merge request, an event that carries one, or a line of JSON Lines.
#[derive(Deserialize)]
struct Issue {
    #[serde(alias = "ID", alias = "Id")]
    id: Option<Box<RawValue>>,
    #[serde(alias = "NUMBER", alias = "Number")]
    number: Option<Box<RawValue>>,
    iid: Option<Box<RawValue>>,
    /// Linear's key, beside an `id` that no person uses.
    identifier: Option<Box<RawValue>>,
    #[serde(alias = "TITLE", alias = "Title")]
    title: Option<String>,
    #[serde(alias = "BODY", alias = "Body")]
    body: Option<String>,
    #[serde(alias = "DESCRIPTION", alias = "Description")]
    description: Option<String>,
    #[serde(alias = "LABELS", alias = "Labels")]
    labels: Option<Value>,
    /// These three are the columns of an export that has been turned into JSON.
    #[serde(alias = "KEY", alias = "Key", alias = "Issue key")]
    key: Option<Box<RawValue>>,
    #[serde(alias = "SUMMARY", alias = "Summary")]
    summary: Option<Value>,
    #[serde(alias = "NAME", alias = "Name")]
    name: Option<Value>,
    url: Option<String>,
    html_url: Option<String>,
    web_url: Option<String>,
    issue: Option<Box<Issue>>,
    pull_request: Option<Box<Issue>>,
    merge_request: Option<Box<Issue>>,
    discussion: Option<Box<Issue>>,
    object_attributes: Option<Box<Issue>>,
    /// Where an item of a GitHub project has its issue.
    content: Option<Box<RawValue>>,
}

/// What GitHub's search answers with.
#[derive(Deserialize)]
struct SearchPage<'t> {
    #[serde(borrow)]
    items: Vec<&'t RawValue>,
    #[serde(alias = "description")]
    body: Option<&'t RawValue>,
}

/// The proposals in a file's text. One that is bad is an error of its own, beside the others.
pub fn proposals(name: &str, text: &str) -> Vec<Result<Proposal>> {
    if text.trim().is_empty() {
        return vec![Err(bad(format!("{name} is empty"), Source::new(name, None)))];
    }

    let has_extension = |ends: &[&str]| ends.iter().any(|end| name.to_lowercase().ends_with(end));
    if !has_extension(&[".md", ".markdown"]) {
        if let Some(json) = without_fence(text) {
            return proposals(name, &json);
        }
        if let Some((line, what)) = unreadable_list(text) {
            let finding =
                Finding::error(Code::BadProposal, format!("{name} looks like a list, but {what}"))
                    .at(Source::new(name, line));
            return vec![Err(finding.hint("export it as CSV or plain JSON; a file whose name ends in .md is read as one proposal").into())];
        }
        let is_json = has_extension(&[".json", ".jsonl", ".ndjson"])
            || text.trim_start().starts_with(['{', '[']);
        if !is_json
            && let Some(rows) =
                super::table::proposals(name, text, has_extension(&[".csv", ".tsv"]))
        {
            return rows;
        }
    }

    let values: serde_json::Result<Vec<&RawValue>> =
        serde_json::Deserializer::from_str(text).into_iter().collect();
    let is_json = has_extension(&[".json", ".jsonl", ".ndjson"])
        || match &values {
            Ok(_) => text.trim_start().starts_with(['{', '[']) && text.trim() != "[ ]",
            Err(error) => !has_extension(&[".md", ".markdown"]) && is_broken_json(text, error),
        };
    if !is_json {
        return vec![Proposal::new(
            name.to_owned(),
            None,
            text.to_owned(),
            Source::new(name, None),
        )];
    }

    let is_one_object = |line: &str| line.starts_with('{') && line.trim_end().ends_with('}');
    match values {
        Ok(values) => from_values(name, text, &values),
        Err(_) if text.lines().any(is_one_object) && !text.trim_start().starts_with('[') => {
            let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
            lines.map(|(number, line)| from_json(line, Source::new(name, number))).collect()
        }
        Err(error) => vec![Err(bad(
            format!("{name} is no valid JSON: {error}"),
            Source::new(name, error.line()),
        ))],
    }
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

/// Whether a text is issues in JSON, and nothing else.
fn is_issues(text: &str) -> bool {
    let values = serde_json::Deserializer::from_str(text)
        .into_iter::<Value>()
        .collect::<Result<Vec<_>, _>>();
    let is_numbered = ["\"number\"", "\"iid\"", "\"id\""].iter().any(|key| text.contains(key));
    text.trim_start().starts_with(['{', '['])
        && text.contains("\"title\"")
        && is_numbered
        && values.is_ok()
}

/// JSON as it is copied from a chat, with each line where it was.
fn without_fence(text: &str) -> Option<String> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.next().filter(|first| is_fence(first))?;
    let inner: Vec<_> = text.lines().map(|line| if is_fence(line) { "" } else { line }).collect();
    Some(inner.join("\n")).filter(|inner| is_issues(inner))
}

/// The line at which a list begins that cannot be read, and why.
fn unreadable_list(text: &str) -> Option<(usize, &'static str)> {
    const LONGEST_BANNER: usize = 3;
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !is_fence(line))
        .collect();
    let &(number, first) = lines.first()?;
    if (first.starts_with("<?xml") || first.starts_with("<rss")) && text.trim_end().ends_with('>') {
        return Some((number, "is XML"));
    }
    if lines.len() > 3 && lines.iter().all(|(_, line)| line.trim_start().starts_with('|')) {
        return Some((number, "is a table in Markdown"));
    }

    let start = lines
        .iter()
        .take(LONGEST_BANNER + 1)
        .position(|(_, line)| line.starts_with(['{', '[']) && !line.starts_with("[["))?;
    let rest: Vec<_> = lines[start..].iter().map(|(_, line)| *line).collect();
    // A bug report may quote one.
    let is_single = rest[0].starts_with('{') || text.matches("\"title\"").count() == 1;
    let is_quoted = is_single && text.lines().any(is_fence);
    (start > 0 && !is_quoted && is_issues(&rest.join("\n")))
        .then_some((lines[start].0, "has other text above its JSON"))
}

/// Whether a text that does not parse was meant as JSON: cut off, mistyped, or below a tool's warning.
fn is_broken_json(text: &str, error: &serde_json::Error) -> bool {
    let opens = |text: &str| {
        let signs: String = text.chars().filter(|c| !c.is_whitespace()).take(3).collect();
        ["{\"", "[{\"", "{'", "[{'"].iter().any(|start| signs.starts_with(start))
    };
    let has_key = |text: &str| {
        TELLING_KEYS.iter().any(|key| text.contains(key) || text.contains(&key.replace('"', "'")))
    };
    if opens(text) {
        return error.is_eof() || has_key(text);
    }

    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).take(8).collect();
    let data = lines
        .iter()
        .filter(|line| !line.starts_with(' ') && opens(line) && line.contains("\"title\""));
    !text.contains("```") && data.count() * 2 >= lines.len()
}

fn from_values(name: &str, text: &str, values: &[&RawValue]) -> Vec<Result<Proposal>> {
    let mut offset = 0;
    let mut line = 1;
    let items: Vec<_> = values.iter().flat_map(|value| items_of(value)).collect();
    // `gh` prints a whole list on one line.
    let is_one_line = items.len() > 1 && text.trim().lines().count() == 1;
    let read = |(index, item): (usize, &RawValue)| {
        // Each item is a slice of the text, so its address gives its line.
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[offset..start].matches('\n').count();
        offset = start;
        from_json(item.get(), Source::new(name, line)).map_err(|error| {
            if !is_one_line {
                return error;
            }
            let place = format!("item {} of the list: ", index + 1);
            Error::Refused(
                error.findings().into_iter().map(|finding| finding.prefixed(&place)).collect(),
            )
        })
    };
    items.into_iter().enumerate().map(read).collect()
}

fn items_of(value: &RawValue) -> Vec<&RawValue> {
    // A proposal may have a list of its own under that key.
    let is_list = |page: &SearchPage<'_>| {
        page.body.is_none() && page.items.iter().all(|item| item.get().starts_with('{'))
    };
    let page = || serde_json::from_str::<SearchPage<'_>>(value.get()).ok().filter(is_list);
    serde_json::from_str(value.get())
        .ok()
        .or_else(|| Some(page()?.items))
        .unwrap_or_else(|| vec![value])
}

fn from_json(json: &str, source: Source) -> Result<Proposal> {
    if !json.trim_start().starts_with('{') {
        return Err(bad("this is no JSON object".into(), source));
    }
    let event: Issue = serde_json::from_str(json).map_err(|error| {
        let cause = error.to_string();
        bad(
            format!("this is no proposal: {}", cause.split(" at line ").next().unwrap_or_default()),
            source.clone(),
        )
    })?;

    let mut issue = event.into_subject();
    let mut others = issue.summary.iter().chain(&issue.name).filter_map(Value::as_str);
    issue.title = issue.title.or(others.next().map(String::from));
    let body = issue
        .body
        .filter(|body| !body.is_empty() || issue.description.is_none())
        .or(issue.description);
    if issue.title.is_none() && body.is_none() {
        return Err(bad("this object has no `title`, `body` or `description`".into(), source));
    }

    let id = issue.number.or(issue.iid).or(issue.identifier).or(issue.key).or(issue.id);
    let id = id.map(|id| serde_json::from_str(id.get()).unwrap_or_else(|_| id.get().to_owned()));
    let body = body.unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n");
    let proposal =
        Proposal::new(id.unwrap_or_else(|| source.to_string()), issue.title, body, source)?;

    let labels = issue.labels.as_ref().map(label_names).unwrap_or_default();
    Ok(Proposal { url: issue.html_url.or(issue.web_url).or(issue.url), labels, ..proposal })
}

impl Issue {
    /// The issue that an event is about. For a GitLab comment, `object_attributes` has no title.
    fn into_subject(mut self) -> Self {
        let content = self.content.take();
        if let Some(inner) =
            content.as_ref().and_then(|content| serde_json::from_str::<Self>(content.get()).ok())
        {
            return Self {
                id: inner.id.or(self.id),
                title: inner.title.or(self.title),
                labels: self.labels.or(inner.labels),
                ..inner
            };
        }
        self.body = self.body.or_else(|| serde_json::from_str(content?.get()).ok());
        if self.title.is_some() {
            return self;
        }

        let inner = [
            self.object_attributes.take().filter(|attributes| attributes.title.is_some()),
            self.issue.take(),
            self.pull_request.take(),
            self.merge_request.take(),
            self.discussion.take(),
        ];
        match inner.into_iter().flatten().next() {
            Some(mut inner) => Self { labels: inner.labels.take().or(self.labels), ..*inner },
            None => self,
        }
    }
}

/// A label is a string, or an object with a `name` or a `title`. GraphQL has the list under `nodes`.
fn label_names(labels: &Value) -> Vec<String> {
    match labels {
        Value::String(name) => vec![name.clone()],
        Value::Array(all) => all.iter().flat_map(label_names).collect(),
        other => ["name", "title", "nodes"]
            .iter()
            .find_map(|key| other.get(key))
            .map(label_names)
            .unwrap_or_default(),
    }
}

fn bad(message: String, source: Source) -> Error {
    Finding::error(Code::BadProposal, message).at(source).into()
}
