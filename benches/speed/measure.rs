//! Paired timings: the two sides take turns at going first, and the median of their ratios is reported.

use std::cell::Cell;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

/// On a memory file system where there is one, so that the disk's moods are not measured.
pub fn scratch_folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// A program with no settings but the repository's own. `args` are separated by spaces.
pub fn command(program: &Path, folder: &Path, args: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(args.split(' '))
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

pub fn msd(folder: &Path, args: &str) -> Command {
    // Another build, such as that of an earlier release, can be measured in the same way.
    let other = std::env::var_os("MSD_BENCH_BINARY");
    command(
        other.as_deref().unwrap_or(env!("CARGO_BIN_EXE_git-msd").as_ref()).as_ref(),
        folder,
        args,
    )
}

/// Runs a command that must exit with `code`, and returns its peak memory in bytes.
pub fn run(command: &mut Command, code: i32) -> u64 {
    let usage = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .and_then(|child| child.wait4())
        .unwrap();
    assert_eq!(usage.status.code(), Some(code), "{command:?}");
    let used = usage.rusage.utime + usage.rusage.stime;
    USED.set(USED.get() + used);
    usage.rusage.maxrss
}

thread_local! {
    /// The processor time of all that this thread has run, with their children.
    static USED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// That of the commands which `work` runs, in milliseconds.
#[allow(dead_code, reason = "the benchmark of triage shares this file")]
pub fn processor_time(work: impl FnOnce()) -> f64 {
    let before = USED.get();
    work();
    (USED.get() - before).as_secs_f64() * 1000.0
}

pub struct Job<'a> {
    /// Runs before each timing, and is not timed.
    pub prepare: Box<dyn FnMut() + 'a>,
    /// Returns its peak memory.
    pub work: Box<dyn FnMut() -> u64 + 'a>,
}

impl<'a> Job<'a> {
    pub fn new(work: impl FnMut() -> u64 + 'a) -> Self {
        Self { prepare: Box::new(|| ()), work: Box::new(work) }
    }

    pub fn of(mut command: Command) -> Self {
        Self::new(move || run(&mut command, 0))
    }

    fn time(&mut self) -> (f64, u64) {
        (self.prepare)();
        let start = Instant::now();
        let memory = (self.work)();
        (start.elapsed().as_secs_f64() * 1000.0, memory)
    }
}

pub fn header() {
    println!("\n| Measured | Time | Baseline | Ratio | Peak memory |\n|---|---|---|---|---|");
}

pub fn compare(what: &str, rounds: usize, ours: &mut Job<'_>, baseline: &mut Job<'_>) {
    // The first round only warms the caches.
    let mut pair = |round: usize| {
        if round.is_multiple_of(2) {
            return (baseline.time().0, ours.time());
        }
        let own = ours.time();
        (baseline.time().0, own)
    };
    let pairs: Vec<_> = (0..=rounds).map(&mut pair).collect();

    let median = |value: fn(&(f64, (f64, u64))) -> f64| {
        let mut values: Vec<_> = pairs[1..].iter().map(value).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let (time, base, ratio) =
        (median(|pair| pair.1.0), median(|pair| pair.0), median(|pair| pair.1.0 / pair.0));
    let memory = pairs.iter().map(|pair| pair.1.1).max().unwrap() as f64 / 1e6;
    println!("| {what} | {time:.1} ms | {base:.1} ms | {ratio:.2} | {memory:.0} MB |");
}
