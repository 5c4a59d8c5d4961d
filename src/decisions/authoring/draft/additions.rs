//! Adding to a sidecar, while its comments and its order stay as they are.

use std::collections::BTreeMap;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value};

use crate::base::wording;
use crate::finding::{Context, Result};

pub const MARK: &str = "\n# Drafted by a model.\n";

pub struct Additions {
    document: DocumentMut,
    /// The comments at the end, which belong above the first table that is added.
    last_comments: String,
    /// How many tables earlier runs have added.
    earlier_marks: usize,
    /// The position of the last table that was added. A new table goes below all the others.
    position: isize,
    /// How many items have been added under each key.
    pub counts: BTreeMap<&'static str, usize>,
}

fn is_same(one: &str, other: &str) -> bool {
    wording::one_line(one).to_lowercase() == wording::one_line(other).to_lowercase()
}

impl Additions {
    pub fn to(sidecar: &str) -> Result<Self> {
        // Comments with nothing after them would move below what is added.
        let is_all_comments = sidecar
            .lines()
            .all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
        let mut document: DocumentMut = if is_all_comments { "" } else { sidecar }.parse()?;
        if is_all_comments && !sidecar.trim().is_empty() {
            document.decor_mut().set_prefix(format!("{}\n", sidecar.trim_end()));
        }
        let last_comments = document.trailing().as_str().unwrap_or_default().to_owned();
        document.set_trailing("");
        let earlier_marks = sidecar.matches(MARK).count();
        let position = sidecar.lines().count().try_into()?;
        Ok(Self { document, last_comments, earlier_marks, position, counts: BTreeMap::new() })
    }

    pub fn text(&self) -> String {
        let text = self.document.to_string();
        match text.match_indices(MARK).nth(self.earlier_marks).map(|found| found.0) {
            Some(at) => [&text[..at], &self.last_comments, &text[at..]].concat(),
            None => text + &self.last_comments,
        }
    }

    /// Adds a text to a list, unless that has it.
    pub fn text_to(&mut self, key: &'static str, text: &str) {
        let Some(list) = self.document.entry(key).or_insert(Array::new().into()).as_array_mut()
        else {
            return;
        };
        if list.iter().any(|known| known.as_str().is_some_and(|known| is_same(known, text))) {
            return;
        }

        // A comment after the last item stays with that item.
        let mut after_last = list.trailing().as_str().unwrap_or_default().to_owned();
        if !list.trailing_comma()
            && let Some(last) = list.iter_mut().last()
        {
            after_last.insert_str(
                0,
                last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default(),
            );
            last.decor_mut().set_suffix("");
        }
        list.push_formatted(
            Value::from(wording::one_line(text))
                .decorated(format!("{}\n    ", after_last.trim_end()), ""),
        );
        list.set_trailing("\n");
        list.set_trailing_comma(true);
        *self.counts.entry(key).or_default() += 1;
    }

    /// Adds a table to a list of them.
    pub fn table_to(&mut self, key: &'static str, table: &toml::Value) -> Result<()> {
        self.position += 1;
        push(
            self.document.entry(key).or_insert(ArrayOfTables::new().into()),
            table,
            self.position,
        )?;
        *self.counts.entry(key).or_default() += 1;
        Ok(())
    }

    /// For a sidecar that has no re-open criteria. A `need` that it has stays.
    pub fn criteria(&mut self, criteria: &[toml::Value], need: Option<&str>) -> Result<()> {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        implicit.decor_mut().set_prefix(MARK);
        self.position += 1;
        implicit.set_position(Some(self.position));
        let reopen = self.document.entry("reopen").or_insert(implicit.into());
        let list = if reopen.is_inline_table() {
            Array::new().into()
        } else {
            ArrayOfTables::new().into()
        };
        let reopen = reopen.as_table_like_mut().context("`reopen` is no table")?;

        if let Some(need) = need.filter(|need| *need != "any") {
            reopen.entry("need").or_insert(need.into());
        }
        let list = reopen.entry("criteria").or_insert(list);
        for criterion in criteria {
            self.position += 1;
            push(list, criterion, self.position)?;
        }
        self.counts.insert("reopen", criteria.len());
        Ok(())
    }
}

fn push(list: &mut Item, table: &toml::Value, position: isize) -> Result<()> {
    let written: DocumentMut = table.as_table().context("it is no table")?.to_string().parse()?;
    let mut new = Table::from_iter(written.iter().map(|(key, item)| (key, item.clone())));

    // The first keys say what the table is.
    let rank = |key: &str| {
        ["id", "path", "paths", "line"].iter().position(|first| *first == key).unwrap_or(usize::MAX)
    };
    new.sort_values_by(|one, _, other, _| rank(one).cmp(&rank(other)));
    match list {
        Item::ArrayOfTables(tables) => {
            new.decor_mut().set_prefix(MARK);
            new.set_position(Some(position));
            tables.push(new);
        }
        other => other.as_array_mut().context("it is no list")?.push(new.into_inline_table()),
    }
    Ok(())
}
