//! Whether a proposal asks for something new, or is about a fault or upkeep.

use crate::decisions::triage::Proposal;

const ASKING: &str = "add adding allow enable enh enhancement expose feat feature idea integrate integration \
    introduce let option optional propose proposal provide request rfc suggestion support";

const UPKEEP: &str = "broken bug bump chore ci crash crashes doc docs documentation error errors fail failing \
    fails failure fix fixes flaky incorrect refactor regression test tests typo wrong";

const FAULTS: &str = "broken bug crash crashes error errors exception fail failed failing fails failure \
    incorrect regression reproduce throws traceback unexpected";

const ASKING_PHRASES: &[&str] = &[
    "can we",
    "can you",
    "could we",
    "could you",
    "feature request",
    "how about",
    "i d like",
    "i d love",
    "i propose",
    "i want",
    "i wish",
    "please add",
    "should be able",
    "we propose",
    "what if",
    "would be",
    "would like",
    "would love",
    "would you",
];

const ASKING_LABELS: &str = "enhancement feat feature idea proposal request rfc suggestion";
const UPKEEP_LABELS: &str =
    "bug chore ci defect dependencies docs documentation question regression test tests";

/// How many fault words in the body count.
const MOST_FAULTS: usize = 3;

/// About 1 for each sign of a request, and -1 for each sign of the opposite.
pub fn of(proposal: &Proposal, opening: &[&str]) -> f32 {
    let title = words(&proposal.title);
    let body = words(&opening.join(" "));
    let labels = words(&proposal.labels.join(" "));
    let sentence = format!(" {} ", body.join(" "));

    let signs = [
        (has_any(&title, ASKING), 1.0),
        (has_any(&title, UPKEEP), -1.0),
        (ASKING_PHRASES.iter().any(|phrase| sentence.contains(&format!(" {phrase} "))), 1.0),
        (proposal.is_bug_report(), -1.0),
        (has_any(&labels, ASKING_LABELS), 1.0),
        (has_any(&labels, UPKEEP_LABELS), -1.0),
    ];
    let faults = body.iter().filter(|word| is_among(word, FAULTS)).take(MOST_FAULTS).count();

    let weights = signs.iter().filter(|(is_there, _)| *is_there).map(|(_, weight)| weight);
    weights.sum::<f32>() - faults as f32 / MOST_FAULTS as f32
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has_any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_among(word, list))
}
