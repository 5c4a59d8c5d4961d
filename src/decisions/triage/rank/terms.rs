//! Text into the terms that ranking compares.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// English function words, in order.
const STOP_WORDS: &[&str] = &[
    "a", "about", "after", "again", "all", "already", "also", "am", "an", "and", "any", "are",
    "as", "at", "be", "because", "been", "before", "being", "both", "but", "by", "can", "cannot",
    "could", "d", "did", "do", "does", "doesn", "don", "each", "even", "every", "for", "from",
    "had", "has", "have", "he", "her", "here", "his", "how", "i", "if", "in", "into", "is", "isn",
    "it", "its", "just", "ll", "m", "may", "me", "might", "more", "most", "much", "must", "my",
    "no", "nor", "not", "now", "of", "on", "only", "or", "other", "our", "out", "please", "re",
    "s", "same", "she", "should", "so", "some", "still", "such", "t", "than", "that", "the",
    "their", "them", "then", "there", "these", "they", "this", "those", "to", "too", "up", "us",
    "ve", "very", "was", "we", "were", "what", "when", "where", "which", "while", "who", "why",
    "will", "with", "would", "you", "your",
];

/// Scripts that put no spaces between words; they are compared two characters at a time.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

/// The byte range of each word. `snake_case` and `camelCase` are split, and addresses are skipped.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut start = None;
    let mut skip_to = 0;
    let mut chars = text.char_indices().chain([(text.len(), ' ')]).peekable();
    let mut previous = ' ';
    while let Some((at, c)) = chars.next() {
        if c == 'h'
            && start.is_none()
            && (text[at..].starts_with("https://") || text[at..].starts_with("http://"))
        {
            skip_to = text[at..].find(char::is_whitespace).map_or(text.len(), |length| at + length);
        }
        let next = chars.peek().map_or(' ', |next| next.1);
        let is_letter = at >= skip_to
            && !is_unspaced(c)
            && (c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c));
        let is_hump = c.is_uppercase()
            && (previous.is_lowercase()
                || previous.is_uppercase() && next.is_lowercase() && next != 's');
        if !is_letter || is_hump {
            words.extend(start.take().map(|start| start..at));
        }
        if is_letter {
            start.get_or_insert(at);
        } else if is_unspaced(c) && (is_unspaced(next) || !is_unspaced(previous)) {
            words.push(at..at + c.len_utf8() + if is_unspaced(next) { next.len_utf8() } else { 0 });
        }
        previous = c;
    }

    words
}

/// The term for a word; `None` for one that says nothing.
pub fn term(word: &str) -> Option<String> {
    let lower = word.to_lowercase();
    (STOP_WORDS.binary_search(&lower.as_str()).is_err() && word.len() <= 64).then(|| stem(&lower))
}

/// The stem of a word in lower case, without its accents.
pub fn stem(word: &str) -> String {
    let language = match word.chars().next() {
        Some('\u{0400}'..='\u{04FF}') => Algorithm::Russian,
        Some('\u{0370}'..='\u{03FF}') => Algorithm::Greek,
        Some('\u{0600}'..='\u{06FF}') => Algorithm::Arabic,
        _ => Algorithm::English,
    };

    let stem = |word: &str| Stemmer::create(language).stem(word).into_owned();
    let plain = |word: &str| {
        word.nfkd().filter(|c| !matches!(c, '\u{0300}'..='\u{036F}')).collect::<String>()
    };
    if word.is_ascii() {
        return stem(word);
    }
    match language {
        Algorithm::English => stem(&plain(word)),
        // These stemmers know their own language's marks.
        _ => plain(&stem(&word.nfkc().collect::<String>())),
    }
}

/// The stem of every word of a phrase.
pub fn stems(text: &str) -> Vec<String> {
    words(text).into_iter().map(|word| stem(&text[word].to_lowercase())).collect()
}
