//! Markdown as a flat list of blocks of plain text, each with its line.

use std::ops::Range;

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
    /// Without markup and without what is struck through, but with its line breaks, and with inline
    /// code still in backticks.
    pub text: String,
    /// The line of the text's first character.
    pub line: usize,
    pub is_quoted: bool,
    /// The targets of the block's links.
    pub links: Vec<String>,
    /// The stretches of the text that are bold.
    pub bold: Vec<Range<usize>>,
}

impl Block {
    /// A block that has no markup.
    pub fn plain(kind: BlockKind, text: String, line: usize) -> Self {
        Self { kind, text, line, is_quoted: false, links: Vec::new(), bold: Vec::new() }
    }

    pub fn bold_texts(&self) -> impl Iterator<Item = &str> {
        self.bold.iter().filter_map(|stretch| self.text.get(stretch.clone()))
    }

    pub fn is_code(&self) -> bool {
        matches!(self.kind, BlockKind::Code(_))
    }

    /// Whether the block is code whose fence names this language.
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
    let mut reader = BlockReader::default();
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        reader.line = 1 + starts.partition_point(|&at| at < range.start);
        reader.read(event);
    }
    reader.close();
    reader.blocks
}

#[derive(Default)]
struct BlockReader {
    blocks: Vec<Block>,
    open: Option<Block>,
    /// What the next text starts, where that is no plain paragraph.
    next: Option<BlockKind>,
    line: usize,
    lists: usize,
    quotes: usize,
    in_comment: bool,
    strikes: usize,
    /// Where in the open block the bold text began.
    bold_from: usize,
}

impl BlockReader {
    fn read(&mut self, event: Event<'_>) {
        match event {
            Event::Start(Tag::Strikethrough) => self.strikes += 1,
            Event::End(TagEnd::Strikethrough) => self.strikes -= 1,
            Event::Text(_) | Event::Code(_) | Event::Start(Tag::Link { .. })
                if self.strikes > 0 => {}
            Event::Start(Tag::Strong) => {
                self.bold_from = self.open.as_ref().map_or(0, |block| block.text.len());
            }
            Event::End(TagEnd::Strong) => {
                if let Some(block) = &mut self.open {
                    block.bold.push(self.bold_from..block.text.len());
                }
            }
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
            is_quoted: self.quotes > 0,
            ..Block::plain(
                self.next.take().unwrap_or(BlockKind::Paragraph),
                String::new(),
                self.line,
            )
        });
        block.text.push_str(text);
    }

    /// Keeps the text between tags, and drops comments.
    fn push_html(&mut self, mut html: &str) {
        while !html.is_empty() {
            let (close, skipped) = if self.in_comment {
                ("-->", html)
            } else {
                let Some(at) = html.find('<') else { return self.push(html) };
                self.push(&html[..at]);
                self.in_comment = html[at..].starts_with("<!--");
                (if self.in_comment { "-->" } else { ">" }, &html[at..])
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
