//! A worktree's folder, and the names of all.

use super::Output;
use crate::base::escape::terminal;
use crate::work::commands::visit::Place;

pub fn place(place: &Place) -> Output {
    Output { path: place.path.clone(), ..Output::of_report(place, &[]) }
}

pub fn names(names: &[String]) -> Output {
    Output {
        text: names.iter().map(|name| terminal(name) + "\n").collect(),
        fields: serde_json::json!({ "names": names }),
        ..Output::default()
    }
}
