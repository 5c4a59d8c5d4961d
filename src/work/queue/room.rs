//! Which of the tasks' next steps can be taken side by side. It is pure, like `decide`.
//!
//! A task that was handed a conflict has the turn on those paths until it lands. Other work on them
//! would only hand it the next conflict, so that waits.

use std::collections::HashSet;

use super::decide::{Facts, Refusal, Stage, Step};
use crate::base::repo_path::RepoPath;

#[derive(Debug, PartialEq)]
pub enum Admission {
    Go,
    NoSlot,
    NotItsTurn,
}

#[derive(Default)]
pub struct Room {
    /// How many more agents may start now; `None` if the queue has no agent, and so no sync waits for one.
    pub slots: Option<usize>,
    turns: HashSet<RepoPath>,
    /// What is on its way to the target. A merge that is handed over now would lack it.
    landing: HashSet<RepoPath>,
}

impl Room {
    pub fn new(slots: Option<usize>) -> Self {
        Self { slots, ..Self::default() }
    }

    /// Notes a step that is being taken.
    pub fn occupy(&mut self, step: Step, facts: &Facts) {
        self.turns.extend(facts.contested.iter().cloned());
        match step {
            Step::Deliver => self.landing.extend(facts.changed.iter().cloned()),
            Step::Sync if is_conflict(facts) => self.turns.extend(facts.changed.iter().cloned()),
            _ => {}
        }
    }

    /// Notes a step that is wanted, before any is admitted.
    pub fn expect(&mut self, step: Step, facts: &Facts) {
        if !matches!(step, Step::Stay(_)) && !is_conflict(facts) {
            self.turns.extend(facts.contested.iter().cloned());
        }
    }

    pub fn admit(&mut self, step: Step, facts: &Facts) -> Admission {
        if matches!(step, Step::Stay(_)) {
            return Admission::Go;
        }
        let touches =
            |paths: &HashSet<RepoPath>| facts.changed.iter().any(|path| paths.contains(path));
        let is_hand_over = step == Step::Sync && is_conflict(facts);
        let leads_to_a_start = match step {
            Step::Start | Step::Prepare => true,
            Step::Sync => is_hand_over || facts.stage != Stage::Done,
            _ => false,
        };

        if (is_hand_over || step == Step::Deliver && facts.contested.is_empty())
            && touches(&self.turns)
        {
            return Admission::NotItsTurn;
        }
        if is_hand_over && touches(&self.landing) {
            // It is next, so that a stream of landings cannot keep it waiting.
            self.occupy(step, facts);
            return Admission::NotItsTurn;
        }
        match &mut self.slots {
            Some(0) if leads_to_a_start => return Admission::NoSlot,
            Some(slots) if leads_to_a_start => *slots -= 1,
            _ => {}
        }
        self.occupy(step, facts);
        Admission::Go
    }
}

fn is_conflict(facts: &Facts) -> bool {
    facts.refusal == Some(Refusal::Conflict) || facts.stage == Stage::Outdated
}

#[cfg(test)]
mod tests {
    use super::*;

    fn done(path: &str) -> Facts {
        Facts { stage: Stage::Done, changed: vec![RepoPath::new(path)], ..Facts::default() }
    }

    fn conflicting(path: &str) -> Facts {
        Facts { refusal: Some(Refusal::Conflict), ..done(path) }
    }

    #[test]
    fn a_conflict_is_handed_over_only_with_a_slot_and_in_its_turn() {
        let mut room = Room::new(Some(2));
        let admitted = ["a", "a", "b", "c"].map(|path| room.admit(Step::Sync, &conflicting(path)));
        assert_eq!(
            admitted,
            [Admission::Go, Admission::NotItsTurn, Admission::Go, Admission::NoSlot]
        );
    }

    #[test]
    fn nothing_overtakes_the_task_that_has_the_turn() {
        let resolved = Facts { contested: vec![RepoPath::new("a")], ..done("a") };
        let mut room = Room::new(Some(1));
        room.expect(Step::Deliver, &resolved);
        assert_eq!(room.admit(Step::Deliver, &done("a")), Admission::NotItsTurn);
        assert_eq!(room.admit(Step::Deliver, &done("b")), Admission::Go);
        assert_eq!(room.admit(Step::Deliver, &resolved), Admission::Go);
        assert_eq!(room.admit(Step::Sync, &conflicting("b")), Admission::NotItsTurn);
    }
}
