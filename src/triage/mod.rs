//! Judging proposals and changes by the records. Rules decide the verdict; similarity only ranks.

mod change;
mod check;
mod claims;
mod closest;
pub mod governed;
pub mod judge;
mod judging;
mod library;
mod opinion;
mod prior_titles;
mod proposal;
mod prose;
mod rank;
mod repeats;
mod slips;

pub use change::{Range, Tracked};
pub use check::RuleCheck;
pub use claims::{Claim, CriterionStanding, Decider};
pub use judging::{Described, Judged};
pub use library::Triage;
pub use proposal::{Proposal, input};
pub use rank::{Excerpt, Match, Relation};
