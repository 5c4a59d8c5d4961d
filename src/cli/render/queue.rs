//! The queue's live view, and its last words.

use super::output::Output;
use crate::base::escape::terminal;
use crate::base::wording;
use crate::finding::Answer;
use crate::work::queue::{Report, Scene};

pub fn scene(scene: &Scene) -> String {
    let mut lines = vec![format!("{} delivered, {} waiting", scene.delivered, scene.waiting)];
    if !scene.in_gate.is_empty() {
        lines.push(format!("  in the gate: {}", terminal(wording::list(&scene.in_gate))));
    }
    for (name, attempt, time) in &scene.running {
        let seconds = time.as_secs();
        lines.push(format!(
            "  running: {}, attempt {attempt}, {}:{:02}",
            terminal(name),
            seconds / 60,
            seconds % 60
        ));
    }
    lines.join("\n")
}

pub fn report(report: &Report) -> Output {
    let mut text = String::new();
    if !report.tasks.is_empty() {
        text += &super::summary::text(&report.tasks);
    }
    if report.left.is_empty() {
        text += "nothing is left\n";
    }

    let answer = if report.left.is_empty() { Answer::Yes } else { Answer::No };
    Output {
        text,
        shown: report.shown,
        answer: Some(answer),
        ..Output::of_report(report, &report.findings)
    }
}
