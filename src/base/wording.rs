//! Small pieces of messages: counts, lists, line numbers and suggestions.

use unicode_normalization::UnicodeNormalization;

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The text on one line, with single spaces.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What stands before each line of a command's output in a message, and what follows the last.
const OUTPUT_MARK: &str = "\n| ";
const OUTPUT_END: &str = "\n; ";

/// The end of a message: lines of a command's output, and then more words.
pub fn with_output(lines: &[String], words: &str) -> String {
    format!("{OUTPUT_MARK}{}{OUTPUT_END}{words}", lines.join(OUTPUT_MARK))
}

/// A message's own words, and the lines of output that it has.
pub fn split_output(message: &str) -> (String, Vec<&str>) {
    let parts = message
        .split_once(OUTPUT_MARK)
        .and_then(|(before, rest)| Some((before, rest.rsplit_once(OUTPUT_END)?)));
    match parts {
        Some((before, (output, after))) => {
            (format!("{before}; {after}"), output.split(OUTPUT_MARK).collect())
        }
        None => (message.to_owned(), Vec::new()),
    }
}

/// The text on one line, cut at a word to about `most` characters.
pub fn shorten(text: &str, most: usize) -> String {
    let line = one_line(text);
    let Some((end, _)) = line.char_indices().nth(most) else { return line };
    let cut = line[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end);
    format!("{}…", &line[..cut])
}

/// The text's first sentences, whole, as far as they fit into about `most` bytes.
pub fn first_sentences(text: &str, most: usize) -> String {
    const ABBREVIATIONS: [&str; 4] = ["e.g", "i.e", " vs", " etc"];

    let line = one_line(text);
    let is_end = |at: &usize| {
        let before = &line[..*at];
        before.matches('`').count().is_multiple_of(2)
            && !ABBREVIATIONS.iter().any(|short| before.ends_with(short))
            && line[at + 1..].starts_with(' ')
    };
    let stops =
        line.match_indices(['.', '!', '?']).map(|(at, _)| at).take_while(|at| *at < 3 * most);
    let ends: Vec<_> = stops.filter(is_end).map(|at| at + 1).chain([line.len()]).collect();

    let end = ends.iter().rfind(|end| **end <= most).unwrap_or(&ends[0]);
    shorten(&line[..*end], 3 * most)
}

/// The first words of a text, as part of a file name or an id.
pub fn slug(text: &str, words: usize) -> String {
    let lower = text.nfc().collect::<String>().to_lowercase().replace(['\'', '’'], "");
    let words =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(words);
    let slug = words.collect::<Vec<_>>().join("-");
    slug[..slug.floor_char_boundary(80)].trim_end_matches('-').to_owned()
}

/// The text's start as a word of `a-z`, `0-9` and `_` that starts with a letter, as databases and
/// containers take it.
pub fn identifier(text: &str, most: usize) -> String {
    let plain =
        text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
    let word: String = plain.take(most).collect();
    if word.starts_with(|c: char| c.is_ascii_lowercase()) { word } else { format!("x{word}") }
}

/// `1 commit`, `2 commits`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    few(items, 10)
}

/// As [`list`], with at most `most` of them.
pub fn few<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_is_the_same_however_its_accents_are_stored() {
        assert_eq!(slug("The cafe\u{301} queue", 3), "the-caf\u{e9}-queue");
        assert_eq!(slug("The caf\u{e9} queue", 2), "the-caf\u{e9}");
    }
}
