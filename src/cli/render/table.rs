//! Aligned columns for a terminal, or a table for a Markdown page.

use owo_colors::{OwoColorize, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::base::escape::{markdown, terminal};

pub const GAP: usize = 2;
/// No column is cut to less than this.
const NARROWEST: usize = 3;

/// The first row is the header. The first column is what a user types, and is never cut.
pub struct Table(Vec<Vec<Cell>>);

#[derive(Clone)]

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn plain(text: impl std::fmt::Display) -> Self {
        Self::styled(text, Style::new())
    }

    pub fn styled(text: impl std::fmt::Display, style: Style) -> Self {
        Self { text: terminal(text), style }
    }

    pub fn clipped(self, width: usize) -> Self {
        Self { text: clip(&self.text, width), ..self }
    }

    pub fn width(&self) -> usize {
        self.text.width()
    }
}

impl Table {
    pub fn new<'h>(
        header: impl IntoIterator<Item = &'h str>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let header = header.into_iter().map(|name| Cell::styled(name, Style::new().bold()));
        Self(std::iter::once(header.collect()).chain(rows).collect())
    }

    pub fn text(&self, width: Option<usize>) -> String {
        let widths = self.widths(width);
        let mut text = String::new();
        for row in &self.0 {
            let mut padding = 0;
            for (index, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                if index == 0 && cell.width() > width {
                    text += &format!("{}\n", cell.text.style(cell.style));
                    padding = width + GAP;
                    continue;
                }

                let shown = clip(&cell.text, width);
                if !shown.is_empty() {
                    text += &format!("{:padding$}{}", "", shown.style(cell.style));
                    padding = 0;
                }
                padding += width.saturating_sub(shown.width()) + GAP;
            }
            text.push('\n');
        }
        text
    }

    /// To fit, the widest column gives way first.
    fn widths(&self, width: Option<usize>) -> Vec<usize> {
        let columns = 0..self.0[0].len();
        let widest = |column: usize| self.0.iter().map(|row| row[column].width()).max();
        let mut widths: Vec<_> = columns.filter_map(widest).collect();
        let Some(width) = width else { return widths };

        let room = width.saturating_sub(GAP * (widths.len() - 1));
        if widths.iter().sum::<usize>() > room {
            widths[0] = first_width(self.0.iter().map(|row| &row[0]), width);
        }
        while widths.iter().sum::<usize>() > room {
            match widths[1..].iter_mut().max() {
                Some(widest) if *widest > NARROWEST => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    pub fn markdown(&self) -> String {
        let line = |row: &Vec<Cell>| {
            let cells: Vec<_> = row.iter().map(|cell| markdown(&cell.text)).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let mut lines: Vec<_> = self.0.iter().map(line).collect();
        lines.insert(1, format!("|{}\n", "---|".repeat(self.0[0].len())));
        lines.concat() + "\n"
    }
}

/// The room for the first column in a table that is too wide. A longer cell gets a line to itself.
pub fn first_width<'c>(cells: impl Iterator<Item = &'c Cell>, width: usize) -> usize {
    cells.map(Cell::width).filter(|cell_width| *cell_width <= width / 3).max().unwrap_or(0)
}

fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
