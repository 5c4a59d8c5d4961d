//! Running one job over many items, on as many threads as there are cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// The results in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(job).collect();
    }
    map_on(thread::available_parallelism().map_or(1, usize::from), items, job)
}

/// As [`map`], for many small jobs. Neighbours stay on one thread, so that two seldom work in one folder.
pub fn map_in_batches<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const BATCH: usize = 128;

    let batches: Vec<_> = items.chunks(BATCH).collect();
    map(&batches, |batch| batch.iter().map(&job).collect::<Vec<_>>())
        .into_iter()
        .flatten()
        .collect()
}

/// As [`map`], with at most this many jobs at once.
pub fn map_on<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    job: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, job(items.get(index)?)))).collect::<Vec<_>>()
    };
    let threads = threads.min(items.len());
    let mut results = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let helpers: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });

    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
