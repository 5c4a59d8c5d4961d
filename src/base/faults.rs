//! Deaths on demand, for the tests.
//!
//! Only the test suite turns on the `fault-injection` feature, so no installed binary reads these
//! variables, whatever profile it was built with.

use std::sync::atomic::{AtomicUsize, Ordering};

const IS_ENABLED: bool = cfg!(all(feature = "fault-injection", debug_assertions));

/// Dies, as if killed, at the call that `MSD_CRASH_AT` counts to.
pub fn crash_point() {
    static CALLS: AtomicUsize = AtomicUsize::new(1);

    if IS_ENABLED {
        let call = CALLS.fetch_add(1, Ordering::Relaxed);
        if std::env::var("MSD_CRASH_AT") == Ok(call.to_string()) {
            std::process::exit(137);
        }
    }
}

/// Panics if `MSD_PANIC` is set.
pub fn panic_point() {
    if IS_ENABLED && std::env::var_os("MSD_PANIC").is_some() {
        panic!("a test asked for it");
    }
}
