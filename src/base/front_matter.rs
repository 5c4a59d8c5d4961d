//! The `key: value` block that a Markdown file may open with.

/// The `key: value` lines that a file may open with, which need not be valid YAML.
#[derive(Clone, Debug, Default)]
pub struct FrontMatter {
    /// Keys are in lower case.
    pub fields: Vec<Field>,
    /// How many lines of the file it takes.
    pub lines: usize,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key: String,
    pub value: String,
    pub line: usize,
}

impl FrontMatter {
    pub fn parse(text: &str) -> Self {
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        if lines.next().is_none_or(|(_, line)| line.trim() != "---") {
            return Self::default();
        }

        let mut fields: Vec<Field> = Vec::new();
        let mut margin = None;
        let mut nests = false;
        for (number, line) in lines {
            let item = line.trim_start().strip_prefix("- ");
            let indent = line.len() - line.trim_start().len();
            let is_nested = margin.is_some_and(|margin| indent > margin);

            if matches!(line.trim(), "---" | "...") {
                return if fields.is_empty() {
                    Self::default()
                } else {
                    Self { fields, lines: number }
                };
            }
            if line.trim_start().starts_with('#') {
                continue;
            }

            match (line.split_once(':'), fields.last_mut()) {
                (_, Some(list)) if let Some(item) = item => {
                    list.value += if list.value.is_empty() { "" } else { ", " };
                    list.value += scalar(item);
                }
                // What is indented belongs to the key above: its value, or a key of its own.
                (None, Some(above))
                    if is_nested && ["", ">", ">-", "|", "|-"].contains(&&*above.value) =>
                {
                    above.value = scalar(line).to_owned();
                }
                _ if is_nested && nests => {}
                (Some((key, value)), _) => {
                    margin.get_or_insert(indent);
                    nests = holds_more(scalar(value));
                    let key = key.trim().trim_matches(['"', '\'']).to_lowercase();
                    fields.push(Field { key, value: scalar(value).to_owned(), line: number });
                }
                _ => {}
            }
        }

        Self::default()
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key.eq_ignore_ascii_case(key))
    }

    /// The value, unless it is absent, empty or null.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.field(key)
            .map(|field| field.value.as_str())
            .filter(|value| !matches!(*value, "" | "null" | "~"))
    }

    /// The text with the front matter blanked, so that lines keep their numbers.
    pub fn body(&self, text: &str) -> String {
        let rest: String = text.split_inclusive('\n').skip(self.lines).collect();
        "\n".repeat(self.lines) + &rest
    }
}

/// Whether a key with this value goes on in the indented lines below it.
fn holds_more(value: &str) -> bool {
    value.is_empty() || value.starts_with(['>', '|', '&', '!']) || value.ends_with(['{', '[', ','])
}

/// A value without its quotes or its trailing comment.
fn scalar(value: &str) -> &str {
    let value = value.trim();
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''));
    if let Some((inner, _)) = quote.and_then(|quote| value[1..].split_once(quote)) {
        return inner;
    }

    // `#12` is an issue, not a comment.
    let comment = value.match_indices('#').map(|(at, _)| at).find(|&at| {
        let opens = at == 0 || value[..at].ends_with([' ', '\t']);
        opens && !value[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    });
    value[..comment.unwrap_or(value.len())].trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lose_quotes_and_comments_and_lists_are_joined() {
        let text = "\n---\nStatus: 'ready' # now\nissue: #12\ntags:\n  - a\n  - b\n---\nbody\n";
        let front = FrontMatter::parse(text);
        assert_eq!(
            ["status", "issue", "tags"].map(|key| front.get(key).unwrap()),
            ["ready", "#12", "a, b"]
        );
        assert_eq!(front.body(text).lines().position(|line| line == "body"), Some(8));
    }

    #[test]
    fn a_block_that_is_never_closed_is_no_front_matter() {
        assert!(FrontMatter::parse("---\nstatus: ready\n").fields.is_empty());
    }
}
