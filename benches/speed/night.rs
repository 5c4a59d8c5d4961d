//! What a night costs: starts of an agent, attempts, wall time, and the gate's own share of a landing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::measure::{msd, run};
use crate::repository::{self, do_git};

const TASKS: usize = 30;

pub fn measure(folder: &Path) {
    let primary = with_tasks(&folder.join("rivals"), "true");
    let append = "echo >>../../starts; sleep 0.2; git show main:list >list; echo $MSD_NAME >>list";
    run(&mut queue(&primary, append), 0);
    let starts = fs::read_to_string(primary.with_file_name("starts")).unwrap().len();
    println!("| Starts for {TASKS} tasks that all append to one file | {starts} |");

    let primary = with_tasks(&folder.join("outage"), "true");
    run(queue(&primary, "exit 1").args(["--patience", "10s"]), 1);
    let output = msd(&primary, "log --summary --format json").output().unwrap();
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let tasks = summary["tasks"].as_array().unwrap().iter();
    println!(
        "| Attempts spent in an outage | {} |",
        tasks.map(|task| task["attempts"].as_u64().unwrap()).sum::<u64>()
    );

    // Four agents at a time, and then one run of the tests for the last of them.
    let least = (TASKS.div_ceil(4) * 2 + 1) as f64;
    let primary = with_tasks(&folder.join("independent"), "sleep 1");
    let time = seconds(&mut queue(&primary, "sleep 2; echo work >$MSD_NAME"));
    println!(
        "| Wall time of {TASKS} independent tasks | {time:.1} s, {:.2} of the least |",
        time / least
    );

    landings(&folder.join("landings"));
}

/// With a `setup` that writes 2,000 files and takes 2 seconds more, and with 1 second of tests.
fn landings(folder: &Path) {
    let primary = project(folder, "sleep 1");
    let setup = "sleep 2; mkdir packages; cd packages; echo '*' >.gitignore; touch $(seq 2000)";
    run(Command::new("git").current_dir(&primary).args(["config", "msd.setup", setup]), 0);
    for what in ["without", "with"] {
        if what == "with" {
            do_git(&primary, &["config msd.setupInputs tools"]);
        }
        let mut times = [0, 1, 2, 3, 4].map(|number| {
            let name = format!("{what}{number}");
            run(&mut msd(&primary, &format!("dispatch {name} --no-setup")), 0);
            let worktree = primary.with_file_name("r.worktrees").join(&name);
            fs::write(worktree.join(&name), "work\n").unwrap();
            do_git(&worktree, &["add .", "commit -m work"]);
            seconds(&mut msd(&primary, &format!("land {name}")))
        });
        times.sort_by(f64::total_cmp);
        println!("| A landing {what} `setup_inputs` | {:.2} s |", times[2]);
    }
}

fn project(folder: &Path, verify: &str) -> PathBuf {
    fs::create_dir(folder).unwrap();
    repository::with_sources(folder, 300, 10);
    let primary = folder.join("r");
    fs::write(primary.join("list"), "first\n").unwrap();
    do_git(&primary, &["add .", "commit -m list"]);
    run(Command::new("git").current_dir(&primary).args(["config", "msd.verify", verify]), 0);
    primary
}

fn with_tasks(folder: &Path, verify: &str) -> PathBuf {
    let primary = project(folder, verify);
    for number in 0..TASKS {
        run(&mut msd(&primary, &format!("dispatch w{number} --task Work")), 0);
    }
    primary
}

/// Its agent runs `work`, commits, and reports.
fn queue(primary: &Path, work: &str) -> Command {
    let mut queue = msd(primary, "queue --agent");
    let program = queue.get_program().to_string_lossy().into_owned();
    queue.arg(format!("{work}; git add . && git commit -qm work && {program} report done"));
    queue
}

fn seconds(command: &mut Command) -> f64 {
    let began = Instant::now();
    run(command, 0);
    began.elapsed().as_secs_f64()
}
