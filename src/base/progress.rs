//! Telling a person how far a long job has come.

pub trait Steps {
    /// `done` of `total` items are finished, and `name` is next.
    fn step(&self, done: usize, total: usize, name: &str);
}
