//! What a file's name says: whether it is a record, its id, and its number.

use crate::base::repo_path::RepoPath;

/// Files that stand beside records, by the words of their names.
const NO_RECORDS: &[&str] = &[
    "agents",
    "changelog",
    "claude",
    "code of conduct",
    "contributing",
    "copilot instructions",
    "gemini",
    "intro",
    "introduction",
    "licence",
    "license",
    "summary",
];

/// Words that say nothing about a record's subject.
const FILLER: &[&str] =
    &["adr", "madr", "dr", "rfc", "decision", "record", "xxx", "xxxx", "nnn", "nnnn"];

/// Whether the file is in a markup language that git msd reads.
pub fn is_document(path: &RepoPath) -> bool {
    path.has_extension(&["md", "markdown", "mdx", "txt", "rst", "adoc", "asciidoc"])
}

/// Whether the file describes its folder, as a README does.
pub fn is_index(path: &RepoPath) -> bool {
    let stem = path.stem().to_lowercase();
    stem.starts_with("readme.") || ["readme", "index", "_index"].contains(&stem.as_str())
}

/// README, index and template files are not records; `0004-template-engine.md` is one.
pub fn is_record_file(path: &RepoPath) -> bool {
    is_document(path) && !is_index(path) && is_record_name(&path.stem()) && !is_in_templates(path)
}

pub fn is_in_templates(path: &RepoPath) -> bool {
    path.parent().name().eq_ignore_ascii_case("templates")
}

pub fn is_record_name(name: &str) -> bool {
    // The label of a series, as in `DR_Template`, says nothing of a subject either.
    let labelled = name.split_once(['-', '_', ' ', '.']).filter(|(label, _)| {
        label.len() <= 5 && label.bytes().all(|byte| byte.is_ascii_uppercase())
    });
    if labelled.is_some_and(|(_, rest)| {
        rest.trim_start_matches(['0', 'X', 'N', '-', '_', ' ']).eq_ignore_ascii_case("template")
    }) {
        return false;
    }
    let name = name.to_lowercase();
    if NO_RECORDS.contains(&name.replace(['-', '_'], " ").trim_end_matches(".local")) {
        return false;
    }

    let subject = Number::in_name(&name).map_or(&*name, |number| &name[number.prefix.len()..]);
    let words = subject.split(|c: char| !c.is_alphabetic());
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !FILLER.contains(word)).collect();
    !name.starts_with("adr-template")
        && !matches!(words[..], ["readme" | "index" | "template" | "toc"])
}

/// The folder in a policy's own that has a folder for each import.
pub const IMPORTED: &str = "imported";

/// The name of the import that a file belongs to.
pub fn import_of(path: &RepoPath) -> Option<String> {
    let mut parts = path.parts();
    let home = parts.next()?.to_ascii_lowercase();
    let is_imported = matches!(&home[..], b"policy" | b".msd")
        && parts.next()?.eq_ignore_ascii_case(IMPORTED.as_bytes());
    if !is_imported {
        return None;
    }
    parts.next().map(|name| String::from_utf8_lossy(name).into_owned())
}

/// An id that is unique to the file's import, if it has one.
pub fn qualified(path: &RepoPath, id: &str) -> String {
    import_of(path).map_or(id.to_owned(), |import| format!("{import}:{id}"))
}

pub fn id_of(path: &RepoPath) -> String {
    let folder = path.parent();
    let is_for_folder = is_index(path) && !folder.bytes().is_empty();
    qualified(path, &if is_for_folder { folder.name().into() } else { path.stem() })
}

/// The number in `0007-title`, `adr-7` or `ARCH-007-title`. A name that starts with a date has none.
#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// All that stands before the digits, as written.
    pub prefix: String,
    pub value: u32,
    pub width: usize,
}

impl Number {
    pub fn in_name(name: &str) -> Option<Self> {
        let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        let number =
            Self { prefix: prefix.into(), value: digits.parse().ok()?, width: digits.len() };

        let is_date =
            digits.len() >= 8 || iso_date(rest).is_some_and(|date| rest.starts_with(date));
        let ends_word = !rest[digits.len()..].starts_with(char::is_alphabetic);

        // In `use-http-2` and `no-404-pages`, the digits are a part of the subject.
        let is_label = prefix.ends_with(['-', '_', ' '])
            && prefix.split(['-', '_', ' ']).count() <= 4
            && (digits.len() >= 3 && digits.starts_with('0')
                || !prefix.contains(char::is_lowercase));
        (!is_date && ends_word && (number.is_plain() || is_label)).then_some(number)
    }

    /// The number in a name that is nothing else, such as `7` or `ADR-007`.
    pub fn alone(name: &str) -> Option<Self> {
        Self::in_name(name)
            .filter(|number| !name[number.prefix.len()..].contains(char::is_alphabetic))
    }

    /// The prefix in a form that can be compared. `ADR` is as good as none.
    pub fn series(&self) -> String {
        let letters = self.prefix.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        if letters == "adr" { String::new() } else { letters }
    }

    pub fn is_plain(&self) -> bool {
        self.series().is_empty()
    }

    /// Whether someone who writes this number means the record that has `own`.
    pub fn means(&self, other: &Self) -> bool {
        self.value == other.value
            && (self.is_plain() || other.is_plain() || self.series() == other.series())
    }
}

/// The first `YYYY-MM-DD` in the text.
pub fn iso_date(text: &str) -> Option<&str> {
    let fits = |window: &[u8]| {
        let mut bytes = window.iter().enumerate();
        bytes.all(
            |(at, byte)| if at == 4 || at == 7 { *byte == b'-' } else { byte.is_ascii_digit() },
        )
    };
    text.as_bytes().windows(10).position(fits).map(|at| &text[at..at + 10])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_told_from_a_date_and_from_the_subject() {
        for (name, number) in [
            ("0007-title", Some(7)),
            ("adr7", Some(7)),
            ("ARCH-12-errors", Some(12)),
            ("core-adr-0003-cache", Some(3)),
            ("2264-golden-files", Some(2264)),
            ("2024-03-01-cache", None),
            ("20240301-cache", None),
            ("no-404-pages", None),
            ("3d-printing", None),
        ] {
            assert_eq!(Number::in_name(name).map(|found| found.value), number, "{name}");
        }
    }

    #[test]
    fn files_for_readers_and_agents_are_no_records() {
        for name in ["AGENTS.md", "CLAUDE.local.md", "README.de.md", "TEAM-ADR-0000-template.md"] {
            assert!(!is_record_file(&RepoPath::new(name)), "{name}");
        }
        for name in ["0004-template-engine.md", "0005-agents.md", "claude-plugins.rst"] {
            assert!(is_record_file(&RepoPath::new(name)), "{name}");
        }
    }
}
