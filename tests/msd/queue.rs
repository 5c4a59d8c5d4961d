//! `queue`, with scripted agents.

use std::process::{Child, Stdio};
use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;

use crate::lab::{Lab, PRELUDE, assert_says, seeded};

const VERIFY: &str = "verify = 'for t in *.test; do test ! -e $t || sh $t || exit; done'";

/// Its agent notes each start, keeps its brief, and runs the task's own script.
pub fn lab() -> Lab {
    let lab = Lab::trusting(VERIFY);
    let agent =
        r#"echo $MSD_NAME >> ../starts; cat > ../$MSD_NAME.brief$MSD_ATTEMPT; . ../$MSD_NAME.sh"#;
    lab.write("agent.sh", format!("{PRELUDE}done_() {{ git msd report done; }}\n{agent}"));
    lab.then("r", "git config msd.agent 'sh ../agent.sh'")
}

pub fn task(lab: &Lab, name: &str, options: &str, script: &str) {
    lab.write(&format!("{name}.sh"), script);
    lab.sh("r", &format!("git msd dispatch {name} --path ../{name} --task 'Do {name}' {options}"));
}

pub fn starts(lab: &Lab, name: &str) -> usize {
    lab.sh(".", "cat starts 2>/dev/null || true").lines().filter(|line| *line == name).count()
}

fn spawn(lab: &Lab, args: &[&str]) -> Child {
    let mut command = lab.command("r", "git-msd");
    command.arg("queue").args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[track_caller]
fn wait_until(lab: &Lab, condition: &str) {
    lab.sh(
        "r",
        &format!(
            "for n in $(seq 1200); do if {condition}; then exit; fi; sleep 0.05; done; exit 1"
        ),
    );
}

#[test]
fn good_work_lands_and_the_rest_comes_back_with_its_cause() {
    let lab = lab().then("r", "ci name old");
    task(&lab, "plain", "", "test $MSD_ROLE = executor; ci plain; done_");
    task(
        &lab,
        "fails",
        "",
        "if [ $MSD_ATTEMPT = 1 ]; then ci f.test 'echo broken thing; false'; else ci f.test true; fi; done_",
    );
    task(&lab, "parent", "", "ci name new; done_");
    task(&lab, "child", "--on parent", "grep -q new name; ci child; done_");
    let after_parent = "while ! git show main:name | grep -q new; do sleep 0.05; done";
    task(
        &lab,
        "clash",
        "",
        &format!(
            "if [ $MSD_ATTEMPT = 1 ]; then {after_parent}; ci name other; else ci name new other; fi; done_"
        ),
    );
    task(
        &lab,
        "stale",
        "",
        &format!(
            "if [ $MSD_ATTEMPT = 1 ]; then {after_parent}; ci s.test 'grep old name'; else grep new name; ci s.test true; fi; done_"
        ),
    );
    task(
        &lab,
        "flaky",
        "",
        "test -e k.test || ci k.test 'test -e \"$MSD_PRIMARY/../flaky.brief2\"'; done_",
    );
    task(
        &lab,
        "untidy",
        "",
        "if [ $MSD_ATTEMPT = 1 ]; then ci u; done_; put u more; else ci u more; done_; fi",
    );

    let report = lab.msd("r", "queue --jobs 8").ok().json();
    assert_eq!((report["landed"].as_array().unwrap().len(), &report["left"]), (8, &json!([])));
    assert_eq!(
        lab.sh("r", "cat name u child; git worktree list | grep -c ."),
        "new\nother\nmore\nchild\n1"
    );
    for (name, count) in [
        ("plain", 1),
        ("child", 1),
        ("fails", 2),
        ("clash", 2),
        ("stale", 2),
        ("flaky", 2),
        ("untidy", 2),
    ] {
        assert_eq!(starts(&lab, name), count, "{name}");
    }
    for (brief, words) in [
        ("plain.brief1", "Your task: Do plain"),
        ("fails.brief2", "> broken thing"),
        ("clash.brief2", "from parent"),
        ("untidy.brief2", "left u uncommitted"),
    ] {
        assert!(lab.read(brief).contains(words), "{}", lab.read(brief));
    }

    let story: Vec<_> =
        lab.events("clash").iter().map(|event| event.replace(" clash", "")).collect();
    assert_eq!(
        story.join(" "),
        "dispatched started reported exited refused synced started reported exited passed landed reaped"
    );
}

#[test]
fn an_agent_that_goes_wrong_costs_only_its_own_attempts_and_its_work_is_kept() {
    let lab = lab();
    task(&lab, "good", "", "ci good; done_");
    task(
        &lab,
        "hangs",
        "",
        "put edit $MSD_ATTEMPT; detach sleep 300 >/dev/null 2>&1 & echo $! > ../daemon; sleep 300",
    );
    task(&lab, "floods", "", "put edit $MSD_ATTEMPT; yes \"$(printf 'flood \\033[2J')\"");
    task(&lab, "silent", "", "ci silent $MSD_ATTEMPT");
    task(&lab, "hopeless", "", "ci h.test \"false # $MSD_ATTEMPT\"; done_");
    task(&lab, "asks", "", "git msd report stuck 'Which API?'");
    task(&lab, "above", "--on asks", "ci above; done_");
    lab.sh("r", "git msd dispatch bare --path ../bare");

    let run = lab.msd("r", "queue --attempts 2 --agent-timeout 3s --jobs 8").exits(1);
    assert_eq!(run.json()["landed"], json!(["good"]));
    assert!(!run.stderr.contains('\x1b'));
    for (name, code, cause, count) in [
        ("hangs", "stuck", "left edit uncommitted, and timed out after 3s", 2),
        ("floods", "stuck", "timed out", 2),
        ("silent", "stuck", "gave no report", 2),
        ("hopeless", "stuck", "after 2 attempts, the gate refused it", 2),
        ("asks", "stuck", "Which API?", 1),
        ("above", "unlanded", "stacked on asks", 0),
        ("bare", "waiting", "no task", 0),
    ] {
        let finding = run
            .findings()
            .into_iter()
            .find(|finding| finding["worktree"] == name && finding["severity"] == "error")
            .expect(name);
        assert_says(&finding["message"], cause);
        assert_eq!(
            (&finding["code"], starts(&lab, name), finding["hint"].is_string()),
            (&code.into(), count, true),
            "{name}"
        );
    }
    assert!(lab.has("hangs/edit") && lab.has("silent/silent"));
    lab.sh(".", "! ps -o stat= -p $(cat daemon) | grep -qv Z");
    assert_eq!(lab.row("silent")["report"]["kind"], "stuck");

    // It stays stuck until the owner answers, or allows more attempts.
    lab.write("silent.sh", "done_");
    lab.write("hopeless.sh", "ci h.test true; done_");
    lab.msd("r", "queue silent hopeless --attempts 2").exits(1);
    lab.sh("r", "git msd review silent --changes 'Report it'");
    assert_eq!(
        lab.msd("r", "queue silent hopeless --attempts 2").exits(1).json()["landed"],
        json!(["silent"])
    );
    assert_eq!(lab.msd("r", "queue silent hopeless").ok().json()["landed"], json!(["hopeless"]));
}

#[test]
fn a_target_that_fails_by_itself_costs_no_attempts() {
    let lab = lab().then("r", "ci main.test false");
    task(&lab, "a", "", "ci a; done_");
    assert_says(&lab.msd("r", "queue").refused(1, "verify-failed")["message"], "fails by itself");
    lab.sh("r", "ci main.test true; git msd queue");
    assert_eq!((starts(&lab, "a"), lab.has("r/a")), (1, true));
}

#[test]
fn it_never_approves_and_never_runs_what_is_not_trusted() {
    let lab = lab().then("r", "ci policy/worktrees.toml 'review = true'; git msd trust --revoke");
    task(&lab, "a", "", "ci a; done_");
    lab.follow(&lab.msd("r", "queue").refused(1, "untrusted-commands"));
    assert_eq!(starts(&lab, "a"), 0);
    lab.msd("a", "queue").refused(1, "not-permitted");

    lab.follow(&lab.msd("r", "queue").refused(1, "unreviewed"));
    lab.msd("r", "queue").ok();
    assert_eq!((starts(&lab, "a"), lab.has("r/a")), (1, true));
}

#[test]
fn without_an_agent_it_lands_and_hands_over_but_leaves_an_occupied_worktree_alone() {
    let lab = Lab::trusting(VERIFY);
    for name in ["a", "b", "c"] {
        lab.work(name, &format!("ci same {name}; git msd report done"));
    }
    let mut occupant = lab.command("c", "sleep").arg("300").spawn().unwrap();
    let run = lab.msd("r", "queue");
    occupant.kill().unwrap();
    occupant.wait().unwrap();

    assert_eq!(run.exits(1).json()["left"], json!(["b", "c"]));
    assert!(lab.has("r/.git/worktrees/b/MERGE_HEAD") && !lab.has("r/.git/worktrees/c/MERGE_HEAD"));
}

#[test]
fn work_that_a_newer_rule_forbids_goes_back_and_ff_only_is_kept() {
    let lab = lab().then("r", "ci policy/worktrees.toml 'land = \"ff-only\"'");
    for name in ["a", "b", "c"] {
        task(&lab, name, "", &format!("git rm -qf --ignore-unmatch {name}.old; ci {name}; done_"));
    }
    lab.sh("a", "ci a.old; git msd report done; git -C ../r msd adopt a --update --only a");
    lab.msd("r", "queue").ok();
    assert!(lab.read("a.brief1").contains("a.old") && !lab.has("r/a.old"));
    assert_eq!(lab.sh("r", "git rev-list --merges main; cat a b c"), "a\nb\nc");
}

#[test]
fn two_queues_start_each_agent_once_and_jobs_is_a_limit() {
    let lab = lab();
    for number in 0..8 {
        let alone = "mkdir ../in-$MSD_NAME; ls -d ../in-* | wc -l >> ../counts; sleep 0.2; rmdir ../in-$MSD_NAME";
        task(&lab, &format!("n{number}"), "", &format!("{alone}; ci $MSD_NAME; done_"));
    }
    for mut queue in [0, 1].map(|_| spawn(&lab, &["--jobs", "2"])) {
        assert!(queue.wait().unwrap().success());
    }
    assert_eq!((lab.count("starts"), lab.sh("r", "ls n? | grep -c .")), (8, "8".into()));
    assert!(lab.read("counts").lines().all(|count| count.trim().parse::<u8>().unwrap() <= 4));
}

#[test]
fn with_watch_it_takes_new_work_after_its_setup_and_its_agents_die_with_it() {
    let lab = lab().then("r", "git config msd.setup 'sleep 1; touch ../set-up-$MSD_NAME'");
    let mut queue = spawn(&lab, &["--watch"]);
    task(&lab, "a", "", "test -e ../set-up-a; ci a; done_");
    wait_until(&lab, "test -e a");
    assert_eq!(starts(&lab, "a"), 1);

    task(
        &lab,
        "b",
        "",
        "if [ $MSD_ATTEMPT = 1 ]; then detach sleep 300 >/dev/null 2>&1 & touch ../began; sleep 300; fi; ci b; done_",
    );
    wait_until(&lab, "test -e ../began");
    assert_eq!(lab.row("b")["running"], true);
    queue.kill().unwrap();
    queue.wait().unwrap();
    wait_until(&lab, "! git msd status | grep -q running");

    // The daemon would keep the worktree occupied, and the stopped attempt is not held against it.
    lab.msd("r", "queue --attempts 1").ok();
}

#[test]
fn a_guard_that_is_installed_and_never_called_is_warned_of() {
    let lab = lab().then("r", "git msd install claude; git add -A; git commit -qm guard");
    task(&lab, "guarded", "", r#"echo '{"command": "ls"}' | git-msd guard; ci a; done_"#);
    task(&lab, "open", "", "ci b; done_");
    let mut warnings = lab.msd("r", "queue").ok().findings();
    warnings.retain(|finding| finding["code"] == "unguarded");
    assert_eq!(warnings.iter().map(|warning| &warning["worktree"]).collect::<Vec<_>>(), ["open"]);
}

#[test]
fn killed_at_any_moment_it_loses_nothing_and_lands_nothing_twice() {
    let result = seeded(3).run(&prop::collection::vec(20u64..500, 8), |delays| {
        let lab = lab().then("r", "ci policy/worktrees.toml 'land = \"squash\"'; ci list top");
        let names = ["a", "b", "c", "d", "e"];
        for name in names {
            // As an agent would, it clears what a git that was stopped has left, and goes on from there.
            let script = format!(
                "rm -f \"$(git rev-parse --git-dir)\"/*.lock \"$(git rev-parse --git-common-dir)/refs/heads/agent-{name}.lock\"
                 echo {name} | cat - list | grep '^[a-z]' | sort -u > ../{name}.list; cp ../{name}.list list
                 git add list; git commit -qm 'Add {name}' || true; done_"
            );
            task(&lab, name, "", &script);
        }

        for delay in delays {
            let mut queue = spawn(&lab, &["--attempts", "20"]);
            std::thread::sleep(Duration::from_millis(delay));
            queue.kill().unwrap();
            queue.wait().unwrap();
        }
        lab.msd("r", "queue --attempts 20").ok();

        prop_assert_eq!(lab.sh("r", "git status --short; cat list"), "a\nb\nc\nd\ne\ntop");
        prop_assert_eq!(lab.sh("r", "git log --format=%s -- list | grep -c .; git branch --list 'agent-*'"), "6");
        let events = lab.events("");
        for name in names {
            prop_assert_eq!(events.iter().filter(|event| **event == format!("landed {name}")).count(), 1);
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn a_review_that_comes_while_the_agent_runs_is_not_answered_unheard() {
    let lab = lab();
    task(
        &lab,
        "a",
        "",
        "ci a red; touch ../began; until test -e ../reviewed; do sleep 0.05; done; done_ 2> ../heard || { ci a blue; done_; }",
    );
    let mut queue = spawn(&lab, &[]);
    wait_until(&lab, "test -e ../began");
    lab.sh("r", "git msd review a --changes 'Use blue'; touch ../reviewed");
    assert!(queue.wait().unwrap().success() && lab.read("heard").contains("Use blue"));
    assert_eq!(lab.read("r/a"), "blue");
}

#[test]
fn rivals_for_one_line_all_land_but_an_agent_that_never_resolves_runs_out() {
    let lab = lab().then("r", "ci line old");
    for name in ["a", "b", "c", "d"] {
        task(&lab, name, "", "ci line $(git show main:line | grep -v old) $MSD_NAME; done_");
    }
    assert_eq!(
        lab.msd("r", "queue --attempts 2").ok().json()["landed"].as_array().unwrap().len(),
        4
    );

    task(
        &lab,
        "dodges",
        "--base HEAD",
        "git merge --abort || true; ci line mine $MSD_ATTEMPT; done_",
    );
    lab.sh("r", "ci line newer");
    lab.msd("r", "queue --attempts 2").refused(1, "stuck");
    assert_eq!(starts(&lab, "dodges"), 2);
}

#[test]
fn a_task_is_finished_by_its_report_and_not_by_a_landing() {
    let lab = lab();
    task(&lab, "slice", "", "ci second; done_");
    task(&lab, "again", "", "ci further; done_");
    lab.sh("slice", "ci first; cd ../again; ci begun; git msd report done; cd ../r; git msd land slice again; git msd adopt again --update --task More");
    lab.sh("r", "git msd queue; test -e second -a -e further");
}

#[test]
fn no_hint_lands_a_parent_that_was_sent_back_and_its_child_follows_it_out() {
    let lab = lab().then("r", "git init -q --bare ../origin; git remote add origin ../origin; ci policy/worktrees.toml 'deliver = \"publish\"'; git push -q origin main");
    task(&lab, "a", "", "sleep 1; ci mended; done_");
    lab.sh("a", "ci work; git -C ../r msd review a --changes No");
    task(&lab, "b", "--on a", "exit 1");
    lab.sh("b", "ci more; git msd report done");
    for command in ["land b", "publish b"] {
        assert_eq!(lab.msd("r", command).refused(1, "unlanded")["next"], json!([]));
    }
    assert_eq!(lab.msd("r", "queue").ok().json()["published"], json!(["a", "b"]));
}

#[test]
fn a_refused_sync_is_told_and_costs_no_attempt() {
    let lab = lab();
    task(&lab, "a", "", "exit 1");
    lab.sh("a", "ci a.test 'test ! -e x'; git msd report done");
    lab.sh(
        "r",
        "ci x; hook commit-msg '! grep \"into agent-a\" $1 || { echo no merges >&2; exit 1; }'",
    );
    assert_says(&lab.msd("r", "queue").exits(1).finding("rejected")["message"], "no merges");
    assert_eq!(starts(&lab, "a"), 0);
}

#[test]
fn work_that_waited_for_a_failing_target_lands_in_the_run_that_mends_it() {
    let lab = lab().then("r", "ci main.test false");
    lab.work("a", "ci a; git msd report done").msd("r", "queue").exits(1);
    lab.work("fix", "ci main.test true; git msd report done");
    assert_eq!(lab.msd("r", "queue").ok().json()["left"], json!([]));
    assert!(lab.has("r/a"));
}

#[test]
fn a_queue_needs_a_verify_or_the_word_that_there_is_none() {
    let lab = Lab::new();
    assert!(lab.msd("r", "init --minimal").ok().has("unverified"));
    lab.work("a", "ci a; git msd report done");
    lab.msd("r", "queue").refused(1, "unverified");
    lab.sh("r", "put policy/commands.toml 'verify = \"\"'; git add .; git commit -qm none; git msd queue; test -e a");
}
