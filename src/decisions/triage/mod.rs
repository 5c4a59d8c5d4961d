//! Judging proposals and changes by the records. Rules decide the verdict; similarity only ranks.

mod closest;
mod criteria;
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

pub use criteria::{CriterionStanding, PLACEHOLDER};
pub use judging::{Described, Judged};
pub use library::Triage;
pub use proposal::{Proposal, input};
pub use rank::{Excerpt, Match, Relation};
