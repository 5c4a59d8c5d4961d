//! A shell word after quote removal, with holes where its value comes only when it runs.

use std::path::{Path, PathBuf};

use crate::base::{disk, wording};

/// Stands for an expansion.
pub const HOLE: char = '\u{E000}';
/// Stands for an expansion of the outer shell, in text that an inner one reads as code.
pub const SPLICE: char = '\u{E001}';

#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    /// The text with the variables that the line itself sets filled in. It is trusted to say
    /// where a command acts, and never to excuse it.
    pub guess: String,
    /// Whether the word is `$@` or a like expansion, which may be a whole command.
    pub spreads: bool,
    /// Whether the word has an expansion outside quotes, which the shell may split into several words.
    pub splits: bool,
    /// Whether the word is `<(…)`: a file whose content is made when the line runs.
    pub is_substituted: bool,
    /// The word as it was typed, if it has an expansion.
    pub written: Option<String>,
    /// Whether something in the line suggests that its value is git.
    pub hints_at_git: bool,
    /// Whether the word is what an environment manager prints, to be loaded into the shell.
    pub is_environment: bool,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), guess: text.to_owned(), ..Self::default() }
    }

    pub fn hole() -> Self {
        Self::literal(&HOLE.to_string())
    }

    pub fn is_variable(&self) -> bool {
        self.text.contains([HOLE, SPLICE])
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.guess.push_str(text);
    }

    pub fn push_hole(&mut self, guess: Option<&str>) {
        self.text.push(HOLE);
        match guess {
            Some(guess) => self.guess.push_str(guess),
            None => self.guess.push(HOLE),
        }
    }

    /// The rest of the word after a literal prefix of `length` bytes.
    pub fn after(&self, length: usize) -> Self {
        let rest = |text: &str| text.get(length..).unwrap_or_default().to_owned();
        Self {
            text: rest(&self.text),
            guess: rest(&self.guess),
            hints_at_git: self.hints_at_git,
            is_environment: self.is_environment,
            ..Self::default()
        }
    }

    /// `NAME=value`, as its two sides.
    pub fn assignment(&self) -> Option<(&str, Self)> {
        let (name, _) = self.text.split_once('=')?;
        let valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        valid.then(|| (name, self.after(name.len() + 1)))
    }

    /// The word with a placeholder of `xargs` or `find` turned into a hole.
    pub fn with_hole_for(&self, placeholder: &str) -> Self {
        let open = |text: &str| text.replace(placeholder, &HOLE.to_string());
        Self { text: open(&self.text), guess: open(&self.guess), ..self.clone() }
    }

    /// The path that the word names for a command that runs in `folder`, if that can be known.
    pub fn path_from(&self, folder: Option<&Path>) -> Option<PathBuf> {
        if self.guess.contains([HOLE, SPLICE]) {
            return None;
        }
        let path = disk::native_path(&self.guess);
        if path.is_absolute() { Some(path) } else { Some(folder?.join(path)) }
    }

    /// The last part of a program's path, as a case-blind file system would find it.
    pub fn program(&self) -> String {
        let name = self.text.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        name.strip_suffix(".exe").unwrap_or(&name).to_owned()
    }
}

/// Words as one line of code, as `eval` joins them.
pub fn as_code(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Words as a command for a person to recognise.
pub fn display(words: &[Word]) -> String {
    let written = words.iter().map(|word| word.written.as_deref().unwrap_or(&word.text));
    wording::shorten(&written.collect::<Vec<_>>().join(" ").replace([HOLE, SPLICE], "…"), 120)
}

/// Removes quotes from the literal pieces of one word, which a quote may span.
#[derive(Default)]
pub struct Unquote {
    open: Option<char>,
    /// Whether a piece held a substitution that the parser gave up on.
    pub has_missed_one: bool,
}

impl Unquote {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn piece(&mut self, raw: &str) -> String {
        let mut text = String::new();
        let mut chars = raw.chars();
        while let Some(c) = chars.next() {
            match (self.open, c) {
                (Some(open), _) if c == open => self.open = None,
                (None, '\'' | '"') => self.open = Some(c),
                (None | Some('"'), '\\') => match chars.next() {
                    Some('\n') | None => {}
                    Some(next) if self.open.is_none() || "$`\"\\".contains(next) => text.push(next),
                    Some(next) => text.extend(['\\', next]),
                },
                _ => {
                    let opens = c == '`' || c == '$' && chars.as_str().starts_with('(');
                    self.has_missed_one |= opens && self.open != Some('\'');
                    text.push(c);
                }
            }
        }

        text
    }
}

/// Splits the value of a git alias or of `env -S`, which knows quotes and nothing else.
pub fn split(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut unquote = Unquote::default();
    let mut word = String::new();
    for piece in text.split_inclusive(char::is_whitespace) {
        word += &unquote.piece(piece);
        if unquote.open.is_none() {
            if !piece.trim().is_empty() {
                words.push(Word::literal(word.trim_end()));
            }
            word.clear();
        }
    }
    words
}
