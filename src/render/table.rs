//! Aligned columns for a terminal.

use owo_colors::{OwoColorize, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::base::escape::terminal;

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
}

/// Aligned columns. To fit `width`, the widest column gives way first.
pub fn table(header: &[&str], rows: Vec<Vec<Cell>>, width: Option<usize>) -> String {
    const GAP: usize = 2;
    let header = header.iter().map(|name| Cell::styled(name, Style::new().bold())).collect();
    let rows: Vec<Vec<Cell>> = std::iter::once(header).chain(rows).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].text.width()).max();
    let mut widths: Vec<_> = (0..rows[0].len()).filter_map(widest).collect();
    let room = width.map_or(usize::MAX, |width| width.saturating_sub(GAP * (widths.len() - 1)));
    while widths.iter().sum::<usize>() > room {
        match widths.iter_mut().max() {
            Some(widest) if *widest > 3 => *widest -= 1,
            _ => break,
        }
    }

    let mut text = String::new();
    for row in &rows {
        let mut padding = 0;
        for (cell, &width) in row.iter().zip(&widths) {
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
