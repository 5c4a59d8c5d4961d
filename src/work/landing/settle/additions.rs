//! Keeping both sides of a conflict in which each has only added lines.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::base::{tally, wording};

/// Longer than any marker that a file is likely to hold as text.
const MARKER: usize = 61;

/// Two additions that share this many of every ten words say the same thing.
const ALIKE_TENTHS: usize = 8;

/// After one of these words, what comes before a bracket is a name that may exist only once.
const DEFINERS: &[&str] =
    &["class", "def", "enum", "fn", "fun", "func", "function", "interface", "struct", "type"];

/// Merges a base and two sides, if it can.
pub type Merger = fn(&[u8], &[u8], &[u8]) -> Option<Vec<u8>>;

/// The opposite of [`keep_both`]: `now` without the lines that were added to `before` to give `landed`.
/// `None` if that did more than add, or if later work has changed one of those lines.
pub fn take_back(landed: &[u8], now: &[u8], before: &[u8]) -> Option<Vec<u8>> {
    if !only_adds(before, landed) {
        return None;
    }
    let mut options = diffy::MergeOptions::new();
    options.set_conflict_marker_length(MARKER).set_conflict_style(diffy::ConflictStyle::Diff3);
    let merged = match options.merge_bytes(landed, now, before) {
        Ok(merged) => merged,
        Err(marked) => without_markers(&marked, |[now, landed, before]| {
            let mut kept = before.lines().peekable();
            let mut added =
                landed.lines().filter(|line| kept.next_if_eq(line).is_none()).peekable();
            let rest = lines_but(&now, |line| added.next_if_eq(&line).is_some());
            added.peek().is_none().then_some(rest)
        })?,
    };

    // A merge takes a line that has moved for one that was deleted and added anew, and leaves it in.
    let [in_before, in_landed, in_now] = [before, landed, now].map(|text| tally::of(text.lines()));
    Some(lines_but(&merged, |line| {
        !in_before.contains_key(line) && in_landed.get(line) == in_now.get(line)
    }))
}

/// `is_unwanted` is given each line without its end.
fn lines_but<'t>(text: &'t [u8], mut is_unwanted: impl FnMut(&'t [u8]) -> bool) -> Vec<u8> {
    let lines = text.lines_with_terminator().zip(text.lines());
    lines.filter(|(_, bare)| !is_unwanted(bare)).flat_map(|(line, _)| line).copied().collect()
}

/// The merged text, with `first`'s lines before `second`'s where both have added at one place.
/// `None` if a conflict has an edit or a deletion in it, or additions that look alike.
pub fn keep_both(base: &[u8], first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
    if [base, first, second].iter().any(|text| text.contains(&0)) {
        return None;
    }
    let ending: &[u8] = if base.contains_str("\r\n") { b"\r\n" } else { b"\n" };
    let is_open = |text: &[u8]| !text.is_empty() && !text.ends_with(b"\n");
    let closed = |text: &[u8]| if is_open(text) { [text, ending].concat() } else { text.to_vec() };

    let mut options = diffy::MergeOptions::new();
    options.set_conflict_marker_length(MARKER).set_conflict_style(diffy::ConflictStyle::Diff3);
    let mut merged = match options.merge_bytes(&closed(base), &closed(first), &closed(second)) {
        Ok(merged) if only_adds(base, first) && only_adds(base, second) => merged,
        Ok(_) => return None,
        Err(marked) => without_markers(&marked, |[first, base, second]| {
            let are_distinct =
                base.is_empty() && !look_alike(&first.to_str_lossy(), &second.to_str_lossy());
            are_distinct.then(|| [first, second].concat())
        })?,
    };

    if is_open(first) && is_open(second) {
        merged.truncate(merged.strip_suffix(ending).map_or(merged.len(), <[u8]>::len));
    }
    Some(merged)
}

fn only_adds(base: &[u8], changed: &[u8]) -> bool {
    let mut lines = changed.lines();
    base.lines().all(|kept| lines.any(|line| line == kept))
}

/// `settle` is given each conflict's first side, base and second side.
fn without_markers(
    marked: &[u8],
    settle: impl Fn([Vec<u8>; 3]) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let is_marker = |line: &[u8], sign: u8| line.starts_with(&[sign; MARKER]);
    let mut merged = Vec::new();
    let mut lines = marked.lines_with_terminator();

    while let Some(line) = lines.next() {
        if !is_marker(line, b'<') {
            merged.extend(line);
            continue;
        }
        let sides = [b'|', b'=', b'>'].map(|end| {
            lines.by_ref().take_while(|line| !is_marker(line, end)).collect::<Vec<_>>().concat()
        });
        merged.extend(settle(sides)?);
    }
    Some(merged)
}

/// Whether keeping both would say or define one thing twice, which tests may well miss.
fn look_alike(one: &str, other: &str) -> bool {
    let [ones, others] = [one, other].map(words);
    let is_same_text =
        ones.intersection(&others).count() * 10 >= ones.union(&others).count() * ALIKE_TENTHS;
    !ones.is_empty() && is_same_text || !names(one).is_disjoint(&names(other))
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// What the outermost lines of an addition introduce.
fn names(text: &str) -> BTreeSet<String> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_attribute = |line: &str| {
        ["#[", "@", "//", "/*", "*/"].iter().any(|sign| line.trim_start().starts_with(sign))
    };
    let mut lines: Vec<_> = text.lines().collect();
    lines.retain(|line| {
        line.contains(char::is_alphanumeric) && !is_attribute(line) && line.trim() != "end"
    });

    let outermost = lines.iter().map(|line| depth(line)).min();
    lines
        .iter()
        .filter(|line| Some(depth(line)) == outermost)
        .map(|line| name(&line.trim().to_lowercase()))
        .collect()
}

/// The key of a setting, the name of a definition, a glossary's term, a migration's number, or else the whole line.
fn name(line: &str) -> String {
    let mut parts = line.split(|c: char| !c.is_alphanumeric());
    if let Some(number) = parts.find(|part| {
        part.len() > 2 && part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit())
    }) {
        return number.to_owned();
    }

    // An entry such as `- fix: a crash` is prose, and its first word is no key.
    let is_entry = line
        .strip_prefix(['-', '*'])
        .is_some_and(|rest| rest.starts_with(' ') && !rest.starts_with(" **"));
    let is_definition = line.split_whitespace().take(4).any(|word| DEFINERS.contains(&word));
    let line = line.replace("::", ".").replace("://", ".");
    let end = match line.find(['=', ':', '(', '{']) {
        Some(at) if !is_entry && (is_definition || line[at..].starts_with(['=', ':'])) => at,
        _ => line.len(),
    };
    wording::one_line(line[..end].trim_end_matches([',', ';', ' ']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(first: &str, second: &str) -> Option<String> {
        let [first, second] = [first, second].map(|added| format!("top\n{added}\nend\n"));
        keep_both(b"top\nend\n", first.as_bytes(), second.as_bytes())
            .map(|text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn distinct_additions_are_both_kept() {
        for (first, second) in [
            ("pub mod a;", "pub mod b;"),
            ("use shop::cart;", "use shop::tax;"),
            ("- fix: a crash in the cart", "- fix: the tax of a refund"),
            ("- Entry 1", "- Entry 2"),
            ("#[test]\nfn one() {\n    run(1);\n}", "#[test]\nfn two() {\n    run(2);\n}"),
            ("register(\"a\")", "register(\"b\")"),
            ("import { a } from './a'", "import { b } from './b'"),
        ] {
            assert_eq!(kept(first, second), Some(format!("top\n{first}\n{second}\nend\n")));
        }
    }

    #[test]
    fn additions_that_look_alike_go_back_to_their_author() {
        for (first, second) in [
            ("\"timeout\": 10,", "\"timeout\": 20,"),
            ("Retries = 1", "retries=2"),
            ("def parse(text):\n    return 1", "def parse(line, strict):\n    pass"),
            ("mod a;\nmod b;", "mod c;\nmod d;\nmod a;"),
            ("## Unreleased\n- One", "## Unreleased\n- Another thing"),
            ("- **Gate**: the tests", "- **Gate**: a worktree"),
            ("include(\"0005_users\")", "include(\"0005_orders\")"),
            ("- Add the export to CSV.", "- Add the CSV export"),
        ] {
            assert_eq!(kept(first, second), None, "{first}");
        }
    }

    #[test]
    fn an_edit_a_deletion_or_a_binary_file_is_never_settled() {
        for first in ["a\nB\nc\n", "a\nc\n", "a\nb\n\0\nc\n"] {
            assert_eq!(
                keep_both(b"a\nb\nc\n", first.as_bytes(), b"a\nb\nnew\nc\n"),
                None,
                "{first}"
            );
        }
    }

    #[test]
    fn an_addition_is_taken_back_from_beside_later_ones_unless_it_was_edited() {
        let back = |now: &str| take_back(b"top\n- a\n", now.as_bytes(), b"top\n");
        assert_eq!(back("top\n- a\n- b\n").unwrap(), b"top\n- b\n");
        assert_eq!(back("top\n- b\n- a\n- c\n").unwrap(), b"top\n- b\n- c\n");
        assert_eq!(back("top\n- a, edited\n- b\n"), None);
    }

    #[test]
    fn an_addition_is_taken_back_after_it_has_changed_places_with_another() {
        for now in ["top\nb\na\n", "b\ntop\na\n", "top\nb\nlater\na\n"] {
            let back = take_back(b"top\na\nb\n", now.as_bytes(), b"top\na\n");
            assert_eq!(back, Some(now.replace("b\n", "").into_bytes()), "{now}");
        }
    }

    #[test]
    fn line_ends_stay_as_they_were() {
        assert_eq!(
            keep_both(b"a\r\nb", b"a\r\nb\r\nc", b"a\r\nb\r\nd").unwrap(),
            b"a\r\nb\r\nc\r\nd"
        );
        assert_eq!(keep_both(b"", b"c\n", b"d").unwrap(), b"c\nd\n");
    }
}
