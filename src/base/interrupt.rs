//! Putting off Ctrl-C and `kill` until something has been put back.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static DIES_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
/// The signal that has come, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// How many jobs are putting signals off; `None` before the first.
static JOBS: Mutex<Option<usize>> = Mutex::new(None);

/// Runs `job`. A signal that comes meanwhile ends the process only afterwards.
pub fn put_off<T>(job: impl FnOnce() -> T) -> io::Result<T> {
    let mut jobs = JOBS.lock().unwrap_or_else(PoisonError::into_inner);
    if jobs.is_none() {
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, DIES_AT_ONCE.clone())?;
            flag::register_usize(signal, PENDING.clone(), signal as usize)?;
        }
    }
    *jobs.get_or_insert(0) += 1;
    DIES_AT_ONCE.store(false, SeqCst);
    drop(jobs);

    let result = job();

    let mut jobs = JOBS.lock().unwrap_or_else(PoisonError::into_inner);
    *jobs = jobs.map(|count| count - 1);
    if *jobs == Some(0) {
        DIES_AT_ONCE.store(true, SeqCst);
        if is_pending() {
            low_level::emulate_default_handler(PENDING.load(SeqCst) as i32)?;
        }
    }
    Ok(result)
}

/// Whether a signal is waiting, so that a job should stop what it has started.
pub fn is_pending() -> bool {
    PENDING.load(SeqCst) != 0
}
