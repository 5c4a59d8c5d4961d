//! Keeping past decisions in force: rules, triage, lint, and writing records. Nothing here knows
//! about worktrees.

pub mod authoring;
pub mod commands;
pub mod lint;
pub mod rules;
pub mod triage;
