//! Cutting a PowerShell script into statements and words. Its expressions are not understood.

use std::iter::Peekable;
use std::str::Chars;

use crate::base::escape::shell;
use crate::base::limits::COMMAND_DEPTH;
use crate::finding::Result;
use crate::shell::effects::too_deep;

/// A word of the POSIX shell whose value comes only when it runs.
pub const UNKNOWN: &str = "\"$unknown\"";

#[derive(Clone, Default)]
pub struct Statement {
    pub tokens: Vec<Token>,
    /// Whether the statement before it is piped into it.
    pub is_piped: bool,
}

#[derive(Clone)]
pub enum Token {
    Word {
        pieces: Vec<Piece>,
        is_quoted: bool,
    },
    /// `{ … }`
    Block(Vec<Statement>),
    /// `&` or `.` at the start of a command.
    Call,
    /// Joins its neighbours to a list.
    Comma,
    /// `>` and its like, before the name of a file.
    Redirection,
}

#[derive(Clone)]
pub enum Piece {
    Text(String),
    Variable(String),
    /// `( … )`, with or without `$` or `@`.
    Output(Vec<Statement>),
}

impl Token {
    /// The token's text, if no part of it is computed.
    pub fn text(&self) -> Option<&str> {
        match self.pieces() {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The token's text, if it is neither computed nor quoted.
    pub fn bare(&self) -> Option<&str> {
        match self {
            Self::Word { is_quoted: false, .. } => self.text(),
            _ => None,
        }
    }

    pub fn is(&self, word: &str) -> bool {
        self.bare().is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    /// The items of a list in brackets, with their commas, or else itself.
    fn unbracketed(self) -> Vec<Self> {
        match self.pieces() {
            [Piece::Output(statements)]
                if let [Statement { tokens, .. }] = &statements[..]
                    && matches!(
                        tokens[..],
                        [Self::Word { is_quoted: true, .. }, Self::Comma, ..]
                    ) =>
            {
                tokens.clone()
            }
            _ => vec![self],
        }
    }

    pub fn variable(&self) -> Option<&str> {
        match self.pieces() {
            [Piece::Variable(name)] => Some(name),
            _ => None,
        }
    }

    /// The statements that are nested in it.
    pub fn inner(&self) -> Vec<&[Statement]> {
        if let Self::Block(statements) = self {
            return vec![statements];
        }
        let outputs = self.pieces().iter().filter_map(|piece| match piece {
            Piece::Output(statements) => Some(&statements[..]),
            _ => None,
        });
        outputs.collect()
    }

    /// As one word. A backslash is taken to part folders.
    pub fn as_posix(&self) -> String {
        let pieces = self.pieces().iter().map(|piece| match piece {
            Piece::Text(text)
                if text == "~" || text.starts_with("~\\") || text.starts_with("~/") =>
            {
                format!("~/{}", shell(text[1..].replace('\\', "/").trim_start_matches('/')))
            }
            Piece::Text(text) => shell(text.replace('\\', "/")).to_string(),
            Piece::Variable(name) if name == "NULL" => "/dev/null".to_owned(),
            Piece::Variable(name) => format!("\"${{{name}}}\""),
            Piece::Output(statements) => match &statements[..] {
                [only] => value_of(&Vec::from_iter(&only.tokens)),
                _ => UNKNOWN.to_owned(),
            },
        });
        Some(pieces.collect::<String>()).filter(|word| !word.is_empty()).unwrap_or("''".into())
    }

    fn pieces(&self) -> &[Piece] {
        match self {
            Self::Word { pieces, .. } => pieces,
            _ => &[],
        }
    }
}

/// What a statement gives, as one word, where that says which folder or file is meant.
pub fn value_of(words: &[&Token]) -> String {
    let posix = |words: &[&Token]| Vec::from_iter(words.iter().map(|word| word.as_posix()));
    match words {
        [value, call @ ..] if is_trimmed(value, call) => {
            Token::Word { pieces: value.pieces()[..1].to_vec(), is_quoted: false }.as_posix()
        }
        [only] if only.is("get-location") || only.is("pwd") => "\"$(pwd)\"".into(),
        [only] if only.bare().is_none() => only.as_posix(),
        [first, parts @ ..] if first.is("join-path") || first.is("resolve-path") => {
            let is_part = |word: &&Token| !word.bare().is_some_and(|word| word.starts_with('-'));
            posix(&Vec::from_iter(parts.iter().copied().filter(is_part))).join("/")
        }
        [git, verb, option] if git.is("git") && verb.is("rev-parse") && option.text().is_some() => {
            format!("\"$({})\"", posix(words).join(" "))
        }
        _ => UNKNOWN.into(),
    }
}

/// Whether the word is `(…).Trim()` or `(…).Path`, which name the same folder as `(…)`.
fn is_trimmed(word: &Token, rest: &[&Token]) -> bool {
    let [Piece::Output(_), Piece::Text(member), ..] = word.pieces() else { return false };
    rest.is_empty() && [".trim", ".path"].iter().any(|known| member.eq_ignore_ascii_case(known))
}

pub fn read(script: &str) -> Result<Vec<Statement>> {
    Tokenizer { rest: script.chars().peekable(), depth: 0 }.statements(None)
}

struct Tokenizer<'s> {
    rest: Peekable<Chars<'s>>,
    depth: usize,
}

impl Tokenizer<'_> {
    fn is_at(&self, text: &str) -> bool {
        self.rest.clone().take(text.len()).eq(text.chars())
    }

    /// Passes over `text`, if that comes next.
    fn takes(&mut self, text: &str) -> bool {
        self.is_at(text) && self.rest.nth(text.len() - 1).is_some()
    }

    /// The text before `end`, which is passed over too.
    fn up_to(&mut self, end: &str) -> String {
        std::iter::from_fn(|| if self.takes(end) { None } else { self.rest.next() }).collect()
    }

    fn statements(&mut self, end: Option<char>) -> Result<Vec<Statement>> {
        self.depth += 1;
        if self.depth > COMMAND_DEPTH {
            return Err(too_deep());
        }

        let mut all = Vec::new();
        let mut current = Statement::default();
        while let Some(&next) = self.rest.peek() {
            let is_start = current.tokens.last().is_none_or(|last| last.is("="));
            if self.rest.next_if(|&next| Some(next) == end).is_some() {
                break;
            } else if self.takes("<#") {
                self.up_to("#>");
            } else if next == '#' {
                while self.rest.next_if(|&next| next != '\n').is_some() {}
            } else if self.takes("`\r\n") || self.takes("`\n") {
                continue;
            } else if is_start && !self.is_at("&&") && (self.takes("&") || self.takes(". ")) {
                current.tokens.push(Token::Call);
            } else if ["&&", "||", "|", "&", ";", "\n", ")", "}"].iter().any(|end| self.is_at(end))
            {
                let is_piped =
                    !self.takes("&&") && !self.takes("||") && self.rest.next() == Some('|');
                if !current.tokens.is_empty() {
                    all.push(std::mem::replace(
                        &mut current,
                        Statement { tokens: Vec::new(), is_piped },
                    ));
                }
            } else if self.takes(",") {
                current.tokens.push(Token::Comma);
            } else if self.rest.next_if(|next| next.is_whitespace()).is_none() {
                let is_expression =
                    current.tokens.first().is_some_and(|first| first.bare().is_none());
                let token = self.token(is_expression, is_start)?;
                current.tokens.extend(token.into_iter().flat_map(Token::unbracketed));
            }
        }

        self.depth -= 1;
        all.push(current);
        Ok(all)
    }

    /// `None` for a redirection from one stream to another.
    fn token(&mut self, is_expression: bool, is_start: bool) -> Result<Option<Token>> {
        if is_expression && (self.takes("=") || self.takes("+=")) {
            return Ok(Some(Token::Word {
                pieces: vec![Piece::Text("=".into())],
                is_quoted: false,
            }));
        }
        if self.takes("{") || self.takes("@{") {
            return Ok(Some(Token::Block(self.statements(Some('}'))?)));
        }
        if [">", "1>", "2>", "3>", "*>"].iter().any(|arrow| self.takes(arrow)) {
            self.takes(">");
            let is_stream = self.takes("&1") || self.takes("&2");
            return Ok(if is_stream { None } else { Some(Token::Redirection) });
        }
        self.word(is_start).map(Some)
    }

    fn word(&mut self, is_start: bool) -> Result<Token> {
        let mut pieces = Vec::new();
        let mut is_quoted = false;
        while let Some(&next) = self.rest.peek() {
            let has_ended = match (next, &pieces[..]) {
                ('=' | '+', [Piece::Variable(_)]) | ('(', [Piece::Text(_)]) => is_start,
                // As in `-Path:src`.
                (_, [Piece::Text(text)]) if is_named_value(text) && next != '$' => true,
                _ => next.is_whitespace() || ";|&,)}{".contains(next),
            };
            if has_ended {
                break;
            }

            is_quoted |= "'\"".contains(next);
            if self.takes("@'") {
                is_quoted = true;
                push_text(&mut pieces, &self.up_to("\n'@"));
            } else if self.takes("@\"") {
                is_quoted = true;
                self.expanded("\n\"@", &mut pieces)?;
            } else if self.takes("'") {
                push_text(&mut pieces, &self.up_to("'"));
            } else if self.takes("\"") {
                self.expanded("\"", &mut pieces)?;
            } else if self.takes("(") || self.takes("@(") {
                pieces.push(Piece::Output(self.statements(Some(')'))?));
            } else if self.takes("@{") {
                push_text(&mut pieces, &format!("@{{{}}}", self.up_to("}")));
            } else {
                self.piece(&mut pieces)?;
            }
        }
        Ok(Token::Word { pieces, is_quoted })
    }

    /// The inside of double quotes.
    fn expanded(&mut self, end: &str, pieces: &mut Vec<Piece>) -> Result<()> {
        while self.rest.peek().is_some() && !self.takes(end) {
            self.piece(pieces)?;
        }
        Ok(())
    }

    /// One character, or one expansion.
    fn piece(&mut self, pieces: &mut Vec<Piece>) -> Result<()> {
        if self.takes("$(") {
            pieces.push(Piece::Output(self.statements(Some(')'))?));
        } else if self.takes("${") {
            pieces.push(variable(&self.up_to("}")));
        } else if self.takes("$") {
            let is_in_name = |next: &char| next.is_alphanumeric() || "_:?".contains(*next);
            let name: String = std::iter::from_fn(|| self.rest.next_if(is_in_name)).collect();
            pieces.push(variable(&name));
        } else {
            self.takes("`");
            push_text(pieces, &String::from_iter(self.rest.next()));
        }
        Ok(())
    }
}

fn is_named_value(text: &str) -> bool {
    let name = text.strip_prefix('-').and_then(|rest| rest.strip_suffix(':'));
    name.is_some_and(|name| name.len() < 20 && name.chars().all(char::is_alphabetic))
}

/// A variable's name ignores letter case. Environment variables get capitals, and the script's own
/// get small letters, so that `$skip` is not taken for `SKIP`.
fn variable(name: &str) -> Piece {
    let name = name.to_ascii_uppercase();
    let is_own = !name.starts_with("ENV:") && !["PWD", "HOME", "NULL"].contains(&name.as_str());
    let name = name.rsplit(':').next().unwrap_or_default();
    let name = if is_own { name.to_ascii_lowercase() } else { name.to_owned() };
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    Piece::Variable(if is_plain { name } else { "UNKNOWN".into() })
}

fn push_text(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Text(before)) => before.push_str(text),
        _ => pieces.push(Piece::Text(text.to_owned())),
    }
}
