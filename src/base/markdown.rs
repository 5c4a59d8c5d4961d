//! Markdown as a flat list of blocks of plain text, each with its line.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Debug, PartialEq)]
pub enum BlockKind {
    Heading(usize),
    Paragraph,
    /// A list item's own text; items nested in it are blocks of their own.
    Item {
        depth: usize,
        checked: Option<bool>,
    },
    /// A table row, with ` | ` between its cells.
    Row,
    /// With the words after its fence, in lower case.
    Code(String),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: BlockKind,
    /// Without markup, but with its line breaks, and with inline code still in backticks.
    pub text: String,
    /// The line of the text's first character.
    pub line: usize,
    pub is_quoted: bool,
    /// The targets of its links.
    pub links: Vec<String>,
}

impl Block {
    pub fn is_code(&self) -> bool {
        matches!(self.kind, BlockKind::Code(_))
    }

    /// Whether it is code whose fence names this language.
    pub fn is_code_in(&self, language: &str) -> bool {
        matches!(&self.kind, BlockKind::Code(words) if words.split_whitespace().any(|word| word == language))
    }

    /// Each line of the text with its number.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.line..).zip(self.text.lines())
    }
}

pub fn blocks(text: &str) -> Vec<Block> {
    let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut reader = Reader::default();
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        reader.line = 1 + starts.partition_point(|&at| at < range.start);
        reader.read(event);
    }
    reader.close();
    reader.blocks
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    open: Option<Block>,
    /// What the next text starts, where that is no plain paragraph.
    next: Option<BlockKind>,
    line: usize,
    lists: usize,
    quotes: usize,
    in_comment: bool,
}

impl Reader {
    fn read(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(TagEnd::List(_)) => self.lists -= 1,
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            Event::End(TagEnd::TableCell) => self.push(" | "),
            Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::CodeBlock
                | TagEnd::TableRow
                | TagEnd::TableHead
                | TagEnd::HtmlBlock,
            ) => {
                self.close();
                self.next = None;
            }
            Event::Text(text) => self.push(&text),
            Event::Code(code) => self.push(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak => self.push("\n"),
            Event::Html(html) => self.push_html(&html),
            Event::InlineHtml(html) if !html.starts_with("<!--") => self.push(" "),
            Event::TaskListMarker(done) => {
                self.next = Some(BlockKind::Item { depth: self.lists, checked: Some(done) })
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let kind = match tag {
            Tag::Heading { level, .. } => Some(BlockKind::Heading(level as usize)),
            Tag::Item => Some(BlockKind::Item { depth: self.lists, checked: None }),
            Tag::TableRow | Tag::TableHead => Some(BlockKind::Row),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                Some(BlockKind::Code(info.trim().to_lowercase()))
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => Some(BlockKind::Code(String::new())),
            Tag::List(_) => {
                self.lists += 1;
                None
            }
            Tag::BlockQuote(_) => {
                self.quotes += 1;
                None
            }
            Tag::Link { dest_url, .. } => {
                self.push("");
                self.open.iter_mut().for_each(|block| block.links.push(dest_url.to_string()));
                return;
            }
            _ => return,
        };

        self.close();
        self.next = kind;
    }

    fn push(&mut self, text: &str) {
        let block = self.open.get_or_insert_with(|| Block {
            kind: self.next.take().unwrap_or(BlockKind::Paragraph),
            text: String::new(),
            line: self.line,
            is_quoted: self.quotes > 0,
            links: Vec::new(),
        });
        block.text.push_str(text);
    }

    /// Keeps the text between tags, and drops comments.
    fn push_html(&mut self, mut html: &str) {
        while !html.is_empty() {
            let (close, skipped) = match html.find('<') {
                _ if self.in_comment => ("-->", html),
                Some(at) => {
                    self.push(&html[..at]);
                    self.in_comment = html[at..].starts_with("<!--");
                    (if self.in_comment { "-->" } else { ">" }, &html[at..])
                }
                None => return self.push(html),
            };
            let Some((_, rest)) = skipped.split_once(close) else { return self.push("\n") };
            html = rest;
            self.in_comment = false;
        }
    }

    fn close(&mut self) {
        self.blocks.extend(self.open.take().filter(|block| !block.text.trim().is_empty()));
    }
}
