//! Expanding words, and reaching the commands that substitutions run.

use rable::ast::{Node, NodeKind};

use super::unknowable;
use super::walk::{Stream, Walker};
use super::word::{HOLE, Unquote, Word};
use crate::finding::Result;

/// How many words one brace expansion may make before it counts as unknown.
const MOST_ALTERNATIVES: usize = 64;

impl Walker<'_> {
    pub fn words<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        for node in nodes {
            if let NodeKind::Word { value, parts, .. } = &node.kind {
                words.extend(self.word(value, parts)?);
            }
        }
        Ok(words)
    }

    fn word(&mut self, raw: &str, parts: &[Node]) -> Result<Vec<Word>> {
        let mut words = vec![Word::default()];
        let mut unquote = Unquote::default();
        if parts.is_empty() {
            words[0].push(&unquote.piece(raw));
        }

        for part in parts {
            let literal = match &part.kind {
                NodeKind::WordLiteral { value } => unquote.piece(value),
                NodeKind::AnsiCQuote { decoded, .. } => decoded.clone(),
                NodeKind::LocaleString { inner, .. } => self.expand_text(inner)?,
                NodeKind::BraceExpansion { content }
                    if let Some(choices) = alternatives(content)
                        && choices.len() * words.len() <= MOST_ALTERNATIVES =>
                {
                    let pairs = words
                        .iter()
                        .flat_map(|word| choices.iter().map(move |choice| (word, choice)));
                    let extend = |(word, choice): (&Word, &String)| {
                        let mut word = word.clone();
                        word.push(choice);
                        word
                    };
                    words = pairs.map(extend).collect();
                    continue;
                }
                other => {
                    let guess = self.expansion(other, raw)?;
                    let variable = match other {
                        NodeKind::ParamExpansion { param, .. } => self.scope.variables.get(param),
                        _ => None,
                    };
                    for word in &mut words {
                        word.written = Some(raw.to_owned());
                        word.hints_at_git |= unknowable::mentions_git(raw)
                            || variable.is_some_and(|value| value.hints_at_git);
                        word.is_environment |= unknowable::prints_environment(other)
                            || variable.is_some_and(|value| value.is_environment);
                        word.push_hole(guess.as_deref());
                        word.spreads |= spreads(other);
                        word.splits |= !unquote.is_open();
                        word.is_substituted |=
                            matches!(other, NodeKind::ProcessSubstitution { .. });
                    }
                    continue;
                }
            };
            words.iter_mut().for_each(|word| word.push(&literal));
        }

        if unquote.has_missed_one {
            self.substitutions_in(raw)?;
            words.iter_mut().for_each(|word| word.push_hole(None));
        }
        if (raw == "~" || raw.starts_with("~/"))
            && let Some(home) = &self.context.home
        {
            words
                .iter_mut()
                .for_each(|word| word.guess = word.guess.replacen('~', &home.to_string_lossy(), 1));
        }
        Ok(words)
    }

    /// Visits what an expansion runs, and guesses its value.
    fn expansion(&mut self, part: &NodeKind, raw_word: &str) -> Result<Option<String>> {
        match part {
            NodeKind::CommandSubstitution { command, .. }
            | NodeKind::ProcessSubstitution { command, .. } => {
                let printed = self.subshell(|walker| walker.node(command))?;
                return Ok(if let Stream::Path(path) = printed { Some(path) } else { None });
            }
            NodeKind::ParamExpansion { param, op: None, .. } if !param.contains('[') => {
                return Ok(self.variable(param));
            }
            NodeKind::ParamExpansion { param, arg, .. }
            | NodeKind::ParamIndirect { param, arg, .. } => {
                self.substitutions_in(&format!("{param} {}", arg.as_deref().unwrap_or_default()))?;
                if matches!(part, NodeKind::ParamExpansion { op: Some(op), .. } if [":-", ":?"].contains(&op.as_str()))
                {
                    return Ok(self.variable(param));
                }
            }
            NodeKind::BraceExpansion { content } => self.substitutions_in(content)?,
            // The parser keeps no tree for the rest, such as arithmetic that holds a command.
            _ => self.substitutions_in(raw_word)?,
        }

        Ok(None)
    }

    fn variable(&self, name: &str) -> Option<String> {
        if let Some(value) = self.scope.variables.get(name) {
            return Some(value.guess.clone());
        }
        let folder = match name {
            "HOME" => &self.context.home,
            "PWD" => &self.scope.folder,
            _ => &None,
        };
        Some(folder.as_ref()?.to_string_lossy().into_owned())
    }

    pub fn substitutions_in(&mut self, raw: &str) -> Result<()> {
        self.expand_text(raw).map(drop)
    }

    /// Expands what the parser leaves as raw text, such as the body of an unquoted heredoc.
    pub fn expand_text(&mut self, raw: &str) -> Result<String> {
        let mut text = String::new();
        let mut rest = raw;
        while let Some(at) = rest.find(['\\', '`', '$']) {
            text += &rest[..at];
            rest = &rest[at..];
            let (length, code) = match rest.as_bytes() {
                [b'\\', escaped @ (b'\\' | b'`' | b'$'), ..] => {
                    text.push(char::from(*escaped));
                    rest = &rest[2..];
                    continue;
                }
                [b'`', ..] => rest[1..]
                    .find('`')
                    .map_or((rest.len(), None), |end| (end + 2, Some(&rest[1..=end]))),
                [b'$', b'(', b'(', ..] if is_arithmetic(rest) => (3, Some("")),
                [b'$', b'(', ..] => substitution(rest)
                    .map_or((rest.len(), None), |code| (code.len() + 3, Some(code))),
                _ => {
                    text += &rest[..1];
                    rest = &rest[1..];
                    continue;
                }
            };
            match code {
                Some(code) => self.subshell(|walker| walker.script(code))?,
                None => self.unknown(&[Word::literal(rest)]),
            }
            text.push(HOLE);
            rest = &rest[length..];
        }

        Ok(text + rest)
    }
}

fn spreads(part: &NodeKind) -> bool {
    matches!(part, NodeKind::ParamExpansion { param, .. } if param.trim_end_matches(']').ends_with(['@', '*']))
}

/// The choices of a plain `{a,b}`.
fn alternatives(content: &str) -> Option<Vec<String>> {
    let inner = content.strip_prefix('{')?.strip_suffix('}')?;
    let plain = inner.contains(',') && !inner.contains(['{', '$', '`', '\\', '\'', '"']);
    plain.then(|| inner.split(',').map(String::from).collect())
}

/// Whether text that starts with `$((` closes with `))`, and so is no subshell in a substitution.
fn is_arithmetic(text: &str) -> bool {
    let mut depth = 0;
    let closes = |&(_, c): &(usize, char)| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    text.char_indices().skip(2).find(closes).is_some_and(|(at, _)| text[at..].starts_with("))"))
}

/// The code of the `$(…)` that `text` starts with: up to the first `)` before which it parses.
fn substitution(text: &str) -> Option<&str> {
    let mut candidates =
        text.match_indices(')').take(MOST_ALTERNATIVES).map(|(end, _)| &text[2..end]);
    candidates.find(|code| rable::parse(&format!("$({code})"), true).is_ok())
}
