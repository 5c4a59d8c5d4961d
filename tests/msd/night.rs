//! A night from its backlog to its summary: outages, turns, prerequisites and events.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_says};
use crate::queue::{lab, starts, task};

const WORK: &str = "ci $MSD_NAME; done_";

fn summary(lab: &Lab) -> Vec<Value> {
    lab.msd("r", "log --summary").ok().json()["tasks"].as_array().unwrap().clone()
}

#[test]
fn an_outage_spends_no_attempt_and_the_work_goes_on_after_it() {
    let lab = lab();
    let agent = format!("test -e ../is-over || {{ echo limit reached; exit 1; }}; {WORK}");
    for name in ["a", "b", "c"] {
        task(&lab, name, "", &agent);
    }
    let run = lab.msd("r", "queue --attempts 1 --patience 3s").exits(1);
    assert_says(&run.finding("outage")["message"], "limit reached");
    assert!(summary(&lab).iter().all(|task| task["outcome"] == "waiting" && task["attempts"] == 0));

    lab.sh(
        "r",
        "(sleep 1; touch ../is-over) & git msd queue --attempts 1; test -e a -a -e b -a -e c",
    );
}

#[test]
fn a_task_that_fails_while_others_get_work_done_spends_its_attempts() {
    let lab = lab();
    task(&lab, "bad", "", "exit 1");
    task(&lab, "good", "", &format!("sleep 0.5; {WORK}"));
    assert_eq!(lab.msd("r", "queue --attempts 1").refused(1, "stuck")["worktree"], "bad");

    lab.write("bad.sh", WORK);
    lab.msd("r", "queue --attempts 1").exits(1);
    lab.follow(&lab.msd("r", "status").finding("stuck"));
    assert!(lab.has("r/bad"));
}

#[test]
fn an_agent_that_is_not_found_ends_the_queue_at_once() {
    let lab = lab();
    task(&lab, "a", "", WORK);
    assert_says(
        &lab.msd("r", "queue --agent no-such-agent").refused(1, "waiting")["message"],
        "no-such-agent",
    );
    lab.msd("r", "queue --attempts 1").ok();
}

#[test]
fn tasks_that_collide_take_turns() {
    let lab = lab().then("r", "ci list first");
    let names: Vec<_> = (0..8).map(|number| format!("t{number}")).collect();
    for name in &names {
        task(&lab, name, "", "ci list $(git show main:list) $MSD_NAME; done_");
    }
    lab.msd("r", "queue").ok();
    assert!(names.iter().all(|name| starts(&lab, name) <= 2));
    assert_eq!(lab.count("r/list"), 9);
}

#[test]
fn an_agent_starts_on_the_newest_target_unless_its_base_was_chosen() {
    let lab = lab();
    task(&lab, "follows", "", &format!("test -e newer; {WORK}"));
    task(&lab, "stays", "--base HEAD", &format!("test ! -e newer; {WORK}"));
    lab.sh("r", "ci newer; git msd queue --patience 0; test -e follows -a -e stays");
}

#[test]
fn an_agent_that_stays_after_its_report_is_stopped_and_its_locks_are_cleared() {
    let lab = lab();
    task(&lab, "a", "", &format!("{WORK}; touch $(git rev-parse --git-dir)/index.lock; sleep 300"));
    lab.msd("r", "queue --agent-timeout 10s").ok();
    assert!(lab.has("r/a") && lab.sh("r", "git msd log").contains("went on after its report"));
}

#[test]
fn the_brief_has_the_question_beside_its_answer() {
    let lab = lab();
    task(&lab, "a", "", "git msd report stuck 'Red or blue?'");
    lab.sh("r", "! git msd queue; git msd review a --changes Blue; ! git msd queue");
    let brief = lab.read("a.brief2");
    assert!(brief.contains("> Red or blue?\nThe owner answers:\n> Blue"), "{brief}");
}

#[test]
fn a_task_starts_on_the_work_that_it_comes_after() {
    let lab = lab();
    task(&lab, "a", "", WORK);
    task(&lab, "b", "--after a", &format!("test -e a; {WORK}"));
    task(&lab, "gone", "", WORK);
    task(&lab, "c", "--after b --after gone", WORK);
    lab.msd("r", "adopt a --update --after c").refused(2, "usage");
    lab.sh("r", "git msd reap --abandon gone");

    assert_says(
        &lab.msd("r", "queue --patience 0").refused(1, "waiting")["message"],
        "gone, which was abandoned",
    );
    assert_eq!(["a", "b", "c"].map(|name| starts(&lab, name)), [1, 1, 0]);
    lab.sh("r", "git msd adopt c --update --after ''; git msd queue; test -e c");
}

#[test]
fn a_backlog_gives_a_task_for_each_new_proposal_that_no_record_speaks_against() {
    let lab = Lab::governed()
        .then("r", "git config msd.verify true; git config msd.setup 'touch ignored'");
    let forbidden = "```msd\ngrant = [{ role = 'executor', capabilities = ['reset'] }]\n```";
    let rows = [
        json!({"number": 7, "title": "Add `$(touch pwned)` to ../the client", "body": "Soon"})
            .to_string(),
        json!({"number": 8, "title": "Let executors reset", "body": forbidden}).to_string(),
        json!({"number": 9, "title": ["no text"]}).to_string(),
    ];
    lab.write("backlog.jsonl", rows.join("\n"));

    for dispatched in [1, 0] {
        let run = lab.msd("r", "dispatch --from ../backlog.jsonl").exits(2);
        assert_eq!(run.finding("bad-proposal")["line"], 3);
        assert_says(&run.finding("conflict")["message"], "8 (Let executors reset)");
        assert_eq!(run.json()["done"].as_array().unwrap().len(), dispatched);
    }
    lab.sh("r", "test ! -e \"$(git msd path 7-add-touch-pwned-to)/ignored\"");
    lab.sh("r", "git msd queue --agent 'grep -q Soon && mv ignored made && git add made && git commit -qm work && git msd report done' --patience 0; test -e made");
}

#[test]
fn each_event_goes_to_the_owners_command_whose_failure_stops_nothing() {
    let lab = lab();
    task(&lab, "a", "", WORK);
    assert!(lab.msd("r", "queue --on-event 'cat >> ../events; false'").ok().stderr.len() < 4000);
    let kinds: Vec<_> = lab
        .read("events")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["kind"].clone())
        .collect();
    assert!(
        ["started", "reported", "landed", "reaped"].iter().all(|kind| kinds.contains(&json!(kind))),
        "{kinds:?}"
    );
}

#[test]
fn a_published_task_is_handed_its_conflict_and_reaped_once_it_is_merged() {
    let lab = lab().then("r", "ci list first; ci policy/worktrees.toml 'deliver = \"publish\"'; git init -q --bare ../o; git remote add origin ../o; git push -qu origin main");
    for name in ["a", "b"] {
        task(&lab, name, "", "ci list $(git show main:list) $MSD_NAME; done_");
    }
    lab.sh("r", "git msd queue --on-event 'cat >> ../events'; grep '\"published\"' ../events | grep -q '\"next\"'");
    lab.sh("r", "git -C ../o update-ref refs/heads/main agent-a; git msd queue --fetch");
    assert!(!lab.has("a") && lab.sh("o", "git show agent-b:list") == "first\na\nb");
}

#[test]
fn the_summary_has_what_needs_the_owner_first() {
    let lab = lab();
    task(&lab, "a", "", "ci new one two; git rm -q README.md; git commit -qm gone; done_");
    task(&lab, "b", "", "git msd report stuck 'Which?'");
    task(&lab, "c", "", "");
    lab.sh("r", "git msd reap --abandon c");
    let text = lab.try_sh("r", "git msd queue").stdout;
    assert!(text.contains("Which? → `git msd review b --changes TEXT`"), "{text}");

    let tasks = summary(&lab);
    assert_eq!(
        tasks.iter().map(|task| &task["outcome"]).collect::<Vec<_>>(),
        ["stuck", "landed", "abandoned"]
    );
    let landed = &tasks[1];
    assert_eq!(
        (&landed["added"], &landed["removed"], &landed["attempts"]),
        (&json!(2), &json!(1), &json!(1))
    );
    assert_eq!(
        (&landed["new_files"], &landed["commit"]),
        (&json!(["new"]), &json!(lab.rev("r", "main")))
    );
    assert!(lab.sh("r", "git msd diff a").contains("+two"));
}

#[test]
fn no_more_agents_start_once_their_host_has_worked_without_its_guard() {
    let lab = lab().then("r", "git msd install claude; git add -A; git commit -qm guard");
    task(&lab, "a", "", WORK);
    task(&lab, "b", "", WORK);
    lab.msd("r", "queue -j1 --agent 'sh ../agent.sh claude'").refused(1, "unguarded");
    assert_eq!(starts(&lab, "a") + starts(&lab, "b"), 1);
}

#[test]
fn setups_run_beside_each_other_and_beside_the_gate() {
    let lab = lab().then("r", "git config msd.setup 'sleep 0.3'");
    lab.write("backlog.json", json!([{"title": "Same", "body": "One"}, {"title": "Same", "body": "Two"}, {"title": "Other"}]).to_string());
    lab.sh("r", "git msd dispatch --from ../backlog.json");
    let run = lab
        .msd(
            "r",
            "queue --agent 'touch $MSD_NAME; git add .; git commit -qm work; git msd report done'",
        )
        .ok();
    assert_eq!(run.json()["landed"].as_array().unwrap().len(), 3);
}

#[test]
fn the_owners_answer_reaches_the_reviewer_and_later_agents() {
    let lab = lab();
    lab.work("a", "git msd report stuck 'Red or blue?'");
    lab.sh("r", "git msd review a --changes Blue; cd ../a; ci a; git msd report done");
    assert!(
        lab.sh("r", "git msd review a --print-prompt")
            .contains("Red or blue?\nThe owner said: Blue")
    );
    assert!(
        lab.sh("r", "git msd review a --changes Shorter; git -C ../a msd brief")
            .contains("The owner said: Blue")
    );
}

#[test]
fn the_log_does_not_list_the_files_that_setup_made() {
    let lab = lab().then("r", "git config msd.setup 'echo made >.env'");
    lab.sh("r", "git msd dispatch a --path ../a; cd ../a; ci a");
    lab.sh("r", "git msd dispatch b --path ../b; cd ../b; ci b; sleep 0.05; put .env edited");
    lab.sh("r", "git msd land a b --reap");
    assert!(!lab.sh("r", "git msd log a").contains(".env"));
    assert!(lab.sh("r", "git msd log b").contains("the trash keeps .env"));
}

#[test]
fn a_bad_item_of_a_list_on_one_line_is_named_by_its_number() {
    let lab = lab();
    lab.write("backlog.json", json!([{"title": "One"}, {"title": 2}]).to_string());
    let run = lab.msd("r", "dispatch --from ../backlog.json").exits(2);
    assert_says(&run.finding("bad-proposal")["message"], "item 2 of the list");
}
