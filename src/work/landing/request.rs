//! What the owner asks of a landing.

use super::{Override, Selection};
use crate::decisions::triage::judge::Judge;
use crate::policy::Strategy;

pub struct Request {
    pub selection: Selection,
    pub into: Option<String>,
    pub accept: Vec<Override>,
    pub strategy: Option<Strategy>,
    /// For the merge or squash commit.
    pub message: Option<String>,
    /// Whether several may share a run of the gate.
    pub batch: bool,
    pub caller: Caller,
    /// It reads each change that has passed the gate.
    pub reviewer: Option<Judge>,
}

/// For which command the work goes through the gate.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Land,
    /// Nobody is there to ask, so all that can be found out is, before work waits for a person.
    Queue,
    /// As for the queue, but nothing lands.
    Review,
}
