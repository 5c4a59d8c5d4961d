//! The owner's commands at a large size against a small one.

use std::path::{Path, PathBuf};

use crate::measure::{self, Job, compare, msd, run};
use crate::repository::{self, do_git};

/// Each task edits a file of its own, so that the project has one size for any number of tasks.
const AGENT: &str =
    "echo work | tee -a src/*/file-${MSD_NAME#w}.rs && git commit -qam work && git msd report done";

pub fn measure(folder: &Path) {
    measure::header();
    let mut count = 0;
    let mut project = || {
        count += 1;
        new_project(&folder.join(count.to_string()))
    };

    for (what, land) in [("`land --all --batch --reap`", land_all as fn(&Path)), ("`queue`", queue)]
    {
        let [large, small] = [300, 30].map(|tasks| {
            let primary = project();
            for number in 0..tasks {
                run(&mut msd(&primary, &format!("dispatch w{number} --task Work")), 0);
                if what != "`queue`" {
                    commit_in(&primary, &format!("w{number}"));
                }
            }
            measure::processor_time(|| land(&primary))
        });
        let ratio = large / small;
        println!(
            "| {what}, 300 against 30, processor | {large:.0} ms | {small:.0} ms | {ratio:.2} | |"
        );
    }

    let [mut large, mut small] = [12_000, 1200].map(|files| refusal(&project(), files));
    compare("Files in the way, 12,000 against 1,200", 3, &mut large, &mut small);

    let logs = [100_000, 100].map(|events| with_events(project(), events));
    for command in ["status", "log", "log --format json"] {
        let [mut large, mut small] = logs.each_ref().map(|primary| Job::of(msd(primary, command)));
        compare(&format!("`{command}`, 100,000 events against 100"), 30, &mut large, &mut small);
    }
    let [mut large, mut small] = logs.each_ref().map(|primary| news(primary));
    compare("`log --after`, 100,000 events against 100", 30, &mut large, &mut small);
}

/// As an orchestrator asks what is new.
fn news(primary: &Path) -> Job<'static> {
    // A child's peak memory starts at this process's, so this one must not read the whole log.
    let output = msd(primary, "log nobody --format json").output().unwrap();
    let log: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let cursor = log["cursor"].as_str().unwrap();
    Job::of(msd(primary, &format!("log --format json --after {cursor}")))
}

fn new_project(folder: &Path) -> PathBuf {
    std::fs::create_dir(folder).unwrap();
    repository::with_sources(folder, 300, 10);
    let primary = folder.join("r");
    do_git(&primary, &["config msd.verify true"]);
    primary
}

fn worktree(primary: &Path, name: &str) -> PathBuf {
    primary.with_file_name("r.worktrees").join(name)
}

fn commit_in(primary: &Path, name: &str) {
    let folder = worktree(primary, name);
    std::fs::write(folder.join(name), "work\n").unwrap();
    do_git(&folder, &["add .", "commit -m work"]);
}

fn land_all(primary: &Path) {
    run(&mut msd(primary, "land --all --batch --reap"), 0);
}

fn queue(primary: &Path) {
    let mut queue = msd(primary, "queue --agent");
    let agent = AGENT.replace("git msd", &queue.get_program().to_string_lossy());
    run(queue.arg(agent), 0);
}

/// Of work that adds files which lie untracked in the primary checkout too.
fn refusal(primary: &Path, files: usize) -> Job<'static> {
    run(&mut msd(primary, "dispatch a"), 0);
    for (root, text) in [(&*worktree(primary, "a"), "theirs"), (primary, "mine")] {
        for number in 0..files {
            std::fs::write(root.join(format!("new-{number}")), text).unwrap();
        }
    }
    do_git(&worktree(primary, "a"), &["add .", "commit -m work"]);
    let mut land = msd(primary, "land a");
    Job::new(move || run(&mut land, 1))
}

/// With copies of a real event, in files of the size that the log makes.
fn with_events(primary: PathBuf, events: usize) -> PathBuf {
    const IN_A_FILE: usize = 500;
    run(&mut msd(&primary, "dispatch a"), 0);
    let file = |number: usize| primary.join(format!(".git/msd/events/{:08}.jsonl", number + 1));
    let line = std::fs::read_to_string(file(0)).unwrap();
    for number in 0..events.div_ceil(IN_A_FILE) {
        let copies = (0..IN_A_FILE.min(events))
            .map(|copy| line.replace("\"id\":\"", &format!("\"id\":\"{number}-{copy}-")));
        std::fs::write(file(number), copies.collect::<String>()).unwrap();
    }
    primary
}
