//! Bytes as people save them, turned into plain text with `\n` line ends.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use crate::limits::size_in_words;

/// Decodes UTF-8, UTF-16 or Windows-1252 (a superset of Latin-1), with or without a BOM.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => bail!("it is UTF-32; save it as UTF-8"),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, _, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => single_bytes(bytes),
    };
    if let Some(at) = text.find('\0') {
        bail!("it is not text: line {} holds a NUL byte", line_at(&text, at));
    }
    if !text.contains(['\r', '\u{FEFF}', '\u{1A}']) {
        return Ok(text);
    }
    // Joined files carry a BOM in the middle, and DOS tools end a file with ^Z.
    let text = text.trim_end_matches('\u{1A}').replace('\u{FEFF}', "");
    Ok(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
        Ok(text) if rest.is_empty() => Ok(text),
        _ => bail!("it starts as UTF-16 but is cut short or damaged"),
    }
}

fn single_bytes(bytes: &[u8]) -> String {
    const HIGH: &str = "€\u{FFFD}‚ƒ„…†‡ˆ‰Š‹Œ\u{FFFD}Ž\u{FFFD}\u{FFFD}‘’“”•–—˜™š›œ\u{FFFD}žŸ";
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().map(|&byte| {
                HIGH.chars().nth(usize::from(byte & 0x7F)).unwrap_or(char::from(byte))
            }),
        );
    }
    text
}

/// Reads to the end, but never holds more than `limit` bytes.
pub fn read_bytes(source: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    source.take(limit + 1).read_to_end(&mut bytes)?;
    within(bytes.len() as u64, limit)?;
    Ok(bytes)
}

pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    decode(&read_bytes(std::fs::File::open(path)?, limit)?)
}

pub fn within(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        bail!("it is larger than the limit of {}", size_in_words(limit));
    }
    Ok(())
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The text on one line, with single spaces.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text on one line, cut at a word to about `most` characters.
pub fn shorten(text: &str, most: usize) -> String {
    let line = one_line(text);
    let Some((end, _)) = line.char_indices().nth(most) else { return line };
    let cut = line[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end);
    format!("{}…", &line[..cut])
}

/// `1 commit`, `2 commits`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&word, known), known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// Deserializes a string and checks it while the parser is still at it, so that an error names its line.
pub fn checked_string<'de, D: serde::Deserializer<'de>, T: TryFrom<String, Error = String>>(
    deserializer: D,
) -> Result<T, D::Error> {
    struct Checker<T>(std::marker::PhantomData<T>);
    impl<T: TryFrom<String, Error = String>> serde::de::Visitor<'_> for Checker<T> {
        type Value = T;
        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a string")
        }
        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
            text.to_owned().try_into().map_err(E::custom)
        }
    }
    deserializer.deserialize_str(Checker(std::marker::PhantomData))
}
