//! Finding the judge's answer in what it printed, and holding it against the records.

use serde::Deserialize;
use serde_json::Value;

use super::Prompt;
use crate::base::wording;
use crate::decisions::triage::Triage;
use crate::decisions::triage::opinion::{Opinion, Ruling};
use crate::decisions::triage::rank::carve_outs;
use crate::finding::Result;

/// How much of the judge's own words is kept, in characters.
const LONGEST_REASON: usize = 500;

/// A shorter quote could be from any record.
const SHORTEST_QUOTE: usize = 4;

/// Where an opinion's quote stands: the record's place among all, and the line in it.
pub struct Basis {
    pub at: usize,
    pub line: usize,
}

impl Triage<'_> {
    /// An error completes "the judge …".
    pub(super) fn check_answer(
        &self,
        printed: &str,
        prompt: &Prompt,
    ) -> Result<(Opinion, Option<Basis>), String> {
        let mut opinion = find(printed, &prompt.text)?;
        let tidy = |text: &Option<String>| {
            text.as_deref().map(|text| wording::shorten(text, LONGEST_REASON))
        };
        opinion.reason = tidy(&opinion.reason).filter(|reason| !reason.is_empty());
        if opinion.verdict == Ruling::None {
            return Ok((Opinion { record: None, quote: None, ..opinion }, None));
        }

        let id = opinion.record.as_deref().ok_or("named no record")?;
        let mut sent = prompt.records.iter().filter(|at| self.records[**at].0.id == id).peekable();
        if sent.peek().is_none() {
            return Err(format!(
                "named `{}`, which is no record that it was sent",
                wording::shorten(id, 80)
            ));
        }

        let quote = opinion.quote.as_deref().unwrap_or_default();
        let basis = sent.find_map(|&at| Some(Basis { at, line: self.line_of(at, quote)? }));
        let basis = basis.ok_or_else(|| {
            format!("quoted \"{}\", which does not stand in {id}", wording::shorten(quote, 120))
        })?;
        Ok((Opinion { quote: tidy(&opinion.quote), ..opinion }, Some(basis)))
    }

    /// Markup, punctuation, letter case and line breaks may differ, and `…` may leave words out.
    fn line_of(&self, at: usize, quote: &str) -> Option<usize> {
        let (record, rules) = &self.records[at];
        let mut texts =
            vec![(record.title.as_ref().map_or(1, |title| title.line), record.heading())];
        texts.extend(record.passages.iter().map(|passage| (passage.line, passage.text.as_str())));
        texts.extend(carve_outs(record, *rules).into_iter().map(|text| (1, text)));

        let mut whole = String::new();
        let mut starts = Vec::new();
        for (line, text) in texts {
            starts.push((whole.len(), line));
            whole += &letters(text);
        }

        let quote = quote.replace("...", "…");
        let pieces: Vec<_> =
            quote.split('…').map(letters).filter(|piece| !piece.is_empty()).collect();
        let mut first = None;
        let mut from = 0;
        for piece in &pieces {
            if piece.len() < SHORTEST_QUOTE {
                return None;
            }
            let start = from + whole[from..].find(piece)?;
            first.get_or_insert(start);
            from = start + piece.len();
        }

        let first = first?;
        starts.iter().rfind(|(start, _)| *start <= first).map(|(_, line)| *line)
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The JSON objects in a text, which may stand in prose or in a fence, each as it was written.
pub fn objects_in(printed: &str) -> Vec<(Value, &str)> {
    let mut objects = Vec::new();
    let mut rest = printed;
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        let end = start + value.as_ref().map_or(1, |_| values.byte_offset());
        objects.extend(value.map(|object| (object, &rest[start..end])));
        rest = &rest[end..];
    }
    objects
}

/// The one object with a `verdict`.
fn find(printed: &str, prompt: &str) -> Result<Opinion, String> {
    let mut objects = objects_in(printed);
    objects.retain(|(object, _)| object.get("verdict").is_some());

    // A judge may repeat what the proposal told it to say, before it says what it thinks.
    let is_echo = |text: &str| prompt.contains(text);
    if objects.len() > 1 && objects.iter().take(8).any(|(_, text)| !is_echo(text)) {
        objects.truncate(8);
        objects.retain(|(_, text)| !is_echo(text));
    }
    objects.dedup_by(|a, b| a.0 == b.0);

    match &mut objects[..] {
        [] if printed.trim().is_empty() => Err("printed nothing".into()),
        [] => Err(format!(
            "printed no JSON object with a `verdict`, but: {}",
            wording::shorten(printed, 160)
        )),
        [(only, _)] => {
            only["verdict"] = only["verdict"]
                .as_str()
                .unwrap_or_default()
                .to_lowercase()
                .replace(['_', ' '], "-")
                .into();
            Opinion::deserialize(&*only).map_err(|cause| {
                format!("gave a bad answer: {}", wording::shorten(&cause.to_string(), 160))
            })
        }
        _ => Err("gave several answers".into()),
    }
}
