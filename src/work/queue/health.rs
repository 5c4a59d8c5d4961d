//! Telling an outage of the agents from one task's own trouble, and when to try again. No message of a
//! provider is read. The clock stands still while the machine sleeps.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::task::store::Name;

/// Each further probe waits twice as long as the last.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// A miss is a start that has failed or timed out, with no change and no report.
pub struct Health {
    patience: Duration,
    /// When the newest start began that has got work done.
    last_work: Option<Instant>,
    misses: HashMap<Name, Misses>,
    outage: Option<Outage>,
}

/// When one task's misses in a row began.
#[derive(Clone, Copy)]
struct Misses {
    first: Instant,
    last: Instant,
}

#[derive(Clone, Copy)]
struct Outage {
    since: Instant,
    pause: Duration,
    next_try: Instant,
}

#[derive(Debug, PartialEq)]
pub enum Blame {
    Task,
    /// With the pause that begins now, unless one has begun already.
    Outage(Option<Duration>),
}

/// How many agents may start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Starts {
    Any,
    NoneFor(Duration),
    /// One, unless one is running that began after this.
    Probe(Instant),
    /// The outage has outlasted the owner's patience.
    NoMore,
}

impl Health {
    pub fn new(patience: Duration) -> Self {
        Self { patience, last_work: None, misses: HashMap::new(), outage: None }
    }

    pub fn note_work(&mut self, name: &Name, began: Instant) {
        self.last_work = self.last_work.max(Some(began));
        self.misses.remove(name);
        self.outage = None;
    }

    /// The task is to blame if another has got work done since its last miss, and none has begun to miss since.
    pub fn note_miss(&mut self, name: &Name, began: Instant, now: Instant) -> Blame {
        let is_singled_out =
            self.last_work.zip(self.last_miss(name)).is_some_and(|(work, miss)| {
                miss <= work && self.misses.values().all(|misses| misses.first <= work)
            });
        self.misses.entry(name.clone()).or_insert(Misses { first: began, last: began }).last =
            began;
        if is_singled_out {
            return Blame::Task;
        }

        let (since, pause) = match self.outage {
            None => (now, FIRST_PAUSE),
            Some(outage) if began >= outage.next_try => {
                (outage.since, (outage.pause * 2).min(LONGEST_PAUSE))
            }
            Some(_) => return Blame::Outage(None),
        };
        self.outage = Some(Outage { since, pause, next_try: now + pause });
        Blame::Outage(Some(pause))
    }

    /// The probes go round, so that one task's trouble does not pass for an outage.
    pub fn last_miss(&self, name: &Name) -> Option<Instant> {
        self.misses.get(name).map(|misses| misses.last)
    }

    pub fn has_seen_work(&self) -> bool {
        self.last_work.is_some()
    }

    pub fn starts(&self, now: Instant) -> Starts {
        let Some(outage) = self.outage else { return Starts::Any };
        let patience_left = self.patience.saturating_sub(now - outage.since);
        match outage.next_try.saturating_duration_since(now) {
            _ if patience_left.is_zero() => Starts::NoMore,
            Duration::ZERO => Starts::Probe(outage.next_try),
            pause => Starts::NoneFor(pause.min(patience_left)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setting() -> (Health, [Name; 3], impl Fn(u64) -> Instant) {
        let start = Instant::now();
        let names = ["a", "b", "c"].map(|name| Name::new(name).unwrap());
        (Health::new(Duration::from_secs(100)), names, move |seconds| {
            start + Duration::from_secs(seconds)
        })
    }

    fn pause(seconds: u64) -> Blame {
        Blame::Outage(Some(Duration::from_secs(seconds)))
    }

    #[test]
    fn an_outage_is_probed_at_growing_intervals_until_patience_ends() {
        let (mut health, [a, b, _], at) = setting();
        assert_eq!(health.note_miss(&a, at(0), at(1)), pause(2));
        assert_eq!(health.note_miss(&b, at(0), at(1)), Blame::Outage(None));
        assert_eq!(health.starts(at(2)), Starts::NoneFor(Duration::from_secs(1)));
        assert_eq!(health.starts(at(3)), Starts::Probe(at(3)));
        assert_eq!(health.note_miss(&a, at(3), at(4)), pause(4));
        assert_eq!(health.starts(at(101)), Starts::NoMore);

        health.note_work(&b, at(8));
        assert_eq!(health.starts(at(101)), Starts::Any);
    }

    #[test]
    fn a_task_is_blamed_once_for_each_time_that_another_gets_work_done() {
        let (mut health, [a, b, _], at) = setting();
        health.note_miss(&a, at(0), at(1));
        health.note_work(&b, at(0));
        assert_eq!(health.note_miss(&a, at(2), at(3)), Blame::Task);
        assert_eq!(health.note_miss(&a, at(3), at(4)), pause(2));
    }

    #[test]
    fn work_that_began_before_an_outage_blames_nobody() {
        let (mut health, [a, b, c], at) = setting();
        health.note_miss(&a, at(1), at(1));
        health.note_work(&b, at(0));
        assert_eq!(health.note_miss(&a, at(3), at(3)), pause(2));

        health.note_work(&b, at(5));
        health.note_miss(&c, at(6), at(6));
        assert_eq!(health.note_miss(&a, at(8), at(8)), pause(4));
    }
}
