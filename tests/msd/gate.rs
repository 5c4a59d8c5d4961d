//! The project's commands: trust, `setup`, the gate and `teardown`.

use crate::lab::{Lab, assert_says};

/// Dispatches each name, and commits a file of that name there.
fn workers(names: &str) -> String {
    format!(
        "for n in {names}; do (cd \"$(git msd dispatch $n --path ../$n --no-setup)\"; ci $n); done"
    )
}

/// Notes each commit that it sees, and each that it passes. It fails where there is a file `bad`.
const COUNTING: &str = "verify = 'echo >> $MSD_PRIMARY/../runs; test ! -e bad && git rev-parse HEAD >> $MSD_PRIMARY/../passed'\n";

fn runs(lab: &Lab) -> usize {
    lab.read_bytes("runs").len()
}

#[track_caller]
fn assert_main_only_pointed_at_what_passed(lab: &Lab) {
    let moves = lab.sh("r", "git log -g --format=%H --grep-reflog='msd land' main");
    assert!(!moves.is_empty() && moves.lines().all(|commit| lab.read("passed").contains(commit)));
}

#[test]
fn nothing_runs_until_it_is_trusted_as_it_stands() {
    let lab = Lab::with_commands("setup = 'touch $MSD_PRIMARY/../ran'");
    let refusal = lab.msd("r", "dispatch a --path ../w").refused(1, "untrusted-commands");
    assert_eq!((&refusal["path"], &refusal["line"]), (&"policy/commands.toml".into(), &1.into()));
    assert!(lab.sh("r", "git msd trust --dry-run").contains("touch $MSD_PRIMARY/../ran"));
    lab.msd("r", "dispatch a --path ../w").refused(1, "untrusted-commands");
    assert!(!lab.has("ran") && !lab.has("w"));

    lab.sh("r", "git msd trust; git msd dispatch a --path ../w; rm ../ran");
    lab.msd("w", "trust").refused(1, "not-permitted");
    lab.sh("r", "ci policy/commands.toml \"setup = 'true'\"");
    lab.msd("r", "dispatch b").refused(1, "untrusted-commands");
    lab.sh("r", "git msd trust; git msd dispatch b; git msd trust --revoke");
    lab.msd("r", "dispatch c").refused(1, "untrusted-commands");
}

#[test]
fn the_users_own_commands_win_and_need_no_trust() {
    let lab = Lab::with_commands("setup = 'false'\nverify = 'false'")
        .then("r", "git config msd.setup 'touch ignored-by-us; rm ignored-by-us'; git msd dispatch a --path ../w")
        .then("w", "ci work");
    lab.msd("r", "land a").refused(1, "untrusted-commands");
    lab.msd("r", "land a --verify 'test -f work'").ok();
}

#[test]
fn a_worker_cannot_choose_its_own_commands() {
    let lab = Lab::trusting("verify = 'false'")
        .then("r", "git msd dispatch a --path ../w")
        .then("w", "ci policy/commands.toml \"verify = 'true'\"");
    lab.msd("r", "land a").refused(1, "denied-path");
    lab.msd("r", "land a --accept denied-path").refused(1, "verify-failed");
    lab.msd("r", "triage --range main..agent-a").finding("policy-weakened");
}

#[test]
fn a_bad_file_names_its_line() {
    for (line, cause) in [
        ("retries = -1", "from 0 to 10"),
        ("caches = ['a[']", "unclosed"),
        ("setup_inputs = ['']", "empty glob"),
        ("timeout = 'soon'", "no length of time"),
        ("verfy = 'x'", "unknown key"),
    ] {
        let refusal =
            Lab::with_commands(&format!("\n{line}")).msd("r", "trust").refused(2, "bad-policy");
        assert_says(&refusal["message"], cause);
        assert_eq!(refusal["line"], 2);
    }
}

#[test]
fn setup_runs_after_the_copies_outside_the_lock_with_a_port_of_its_own() {
    let setup = "setup = 'cat .env; git -C $MSD_PRIMARY msd reap --wait 0 && echo $MSD_NAME $MSD_TARGET $MSD_PORT >> $MSD_PRIMARY/../seen'";
    let lab = Lab::trusting(setup).then("r", "ci .worktreeinclude .env; put .env secret");
    let run = lab
        .try_sh(
            "r",
            "git msd dispatch a --path ../w; git msd dispatch b; git msd repair a --recreate",
        )
        .ok();
    assert!(run.stderr.contains("| secret") && !run.stdout.contains("secret"));

    let seen = lab.read("seen");
    let [a, b, again] = seen.lines().collect::<Vec<_>>()[..] else { panic!("{seen}") };
    assert!(a.starts_with("a main ") && a == again && a[2..] != b[2..], "{seen}");
}

#[test]
fn a_failed_setup_keeps_the_worktree() {
    let lab = Lab::trusting("setup = 'echo no network; exit 3'");
    assert_says(
        &lab.msd("r", "dispatch a --path ../w").refused(1, "setup-failed")["message"],
        "no network",
    );
    lab.msd("w", "check --fresh").ok();
    lab.msd("r", "dispatch b --no-setup").ok();
}

#[test]
fn two_that_pass_alone_and_break_together_do_not_both_land() {
    let lab = Lab::trusting("verify = 'test ! -e a -o ! -e b'").then("r", &workers("a b c"));
    let refusal = lab.msd("r", "land --all").refused(1, "verify-failed");
    assert_eq!(refusal["worktree"], "b");
    assert_says(&refusal["hint"], "git msd sync b");
    assert_eq!(lab.sh("r", "git status --short; git ls-files a b c"), "a\nc");

    let names = lab.msd("r", "status").json()["worktrees"].as_array().unwrap().len();
    assert_eq!(names, 3);
    lab.msd("r", "doctor").lacks("fork-base");
    lab.msd("r", "land b --accept unverified").ok().finding("unverified");
}

#[test]
fn status_shows_work_that_failed_the_gate_until_its_worker_commits_again() {
    let lab = Lab::trusting("verify = 'test ! -e a -o ! -e b'")
        .then("r", &workers("a b"))
        .then("b", "git msd report done");
    lab.msd("r", "land a b").refused(1, "verify-failed");
    assert!(lab.sh("r", "git msd status").contains("failed"));

    lab.sh("r", "git msd sync b");
    assert_eq!([&lab.row("a")["failed"], &lab.row("b")["failed"]], [false, true]);
    lab.sh("b", "git mv b c; git commit -qm mend");
    assert_eq!(lab.row("b")["failed"], false);
}

#[test]
fn a_failure_that_the_target_has_is_the_targets_and_its_mend_lands() {
    let lab = Lab::trusting(COUNTING)
        .then("r", &format!("ci bad; {}", workers("a b")))
        .then("b", "git rm -q bad; git commit -qm mend");
    assert_says(
        &lab.msd("r", "land a").refused(1, "verify-failed")["message"],
        "already fails by itself",
    );
    lab.sh("r", "git msd land b a --batch");
    assert_main_only_pointed_at_what_passed(&lab);
}

#[test]
fn the_gate_is_set_up_once_cleaned_between_runs_and_keeps_its_caches() {
    let commands = "setup = 'echo >> $MSD_PRIMARY/../setups; mkdir -p target'\nsetup_inputs = []\n\
                    verify = 'test ! -e litter && git diff --quiet && touch litter && echo >> target/warm'\n\
                    teardown = 'echo $MSD_NAME > $MSD_PRIMARY/../torn'\n";
    let lab = Lab::trusting(commands)
        .then("r", &format!("ci Cargo.toml; {}", workers("a b c package.json")));
    let counts =
        || (lab.read_bytes("setups").len(), lab.count(&format!("{}/target/warm", lab.gate())));

    lab.sh("r", "git msd land a b");
    assert_eq!(counts(), (1, 2));
    lab.sh("r", "git msd land package.json");
    assert_eq!(counts(), (2, 3));
    lab.sh("r", "git config msd.verify true; git msd land c");
    assert_eq!(counts(), (2, 3));
    let gate = lab.gate();

    lab.sh("r", "git msd reap --gate; ! git worktree list | grep gate");
    assert!(!lab.has(&gate) && lab.read("torn") == "msd-gate");
}

#[test]
fn the_gate_mends_itself_and_takes_nobodys_folder() {
    let lab =
        Lab::trusting(COUNTING).then("r", &workers("first a b c")).then("r", "git msd land first");
    let usual = lab.gate();
    lab.sh("r", &format!("git msd reap --gate; put {usual}/mine"));

    lab.sh("r", "git msd land a; for g in .git/msd/gate; do touch $g/index.lock $g/msd-index.lock; done; git msd land b");
    lab.sh("r", &format!("rm -rf {usual}-2; git msd land c"));
    assert!(lab.has(&format!("{usual}/mine")));
    assert_main_only_pointed_at_what_passed(&lab);
}

#[test]
fn if_the_target_moves_during_the_gate_it_starts_again() {
    let rival = "if mkdir ../once; then git -C $MSD_PRIMARY commit -q --allow-empty -m rival; fi";
    let lab = Lab::worked();
    lab.msd(
        "r",
        &format!("land a --verify '{rival}; git rev-parse HEAD >> $MSD_PRIMARY/../passed'"),
    )
    .ok();
    assert_eq!(lab.read("passed").lines().count(), 2);
    assert_eq!(lab.read("passed").lines().last().unwrap(), lab.rev("r", "main"));
}

#[test]
fn work_that_is_abandoned_during_the_gate_does_not_land() {
    let lab = Lab::worked();
    lab.msd("r", "land a --verify 'git -C $MSD_PRIMARY msd reap --abandon a'")
        .refused(1, "not-found");
    assert!(!lab.has("r/work"));
}

#[test]
fn eight_at_once_all_land_on_commits_that_passed() {
    let lab = Lab::trusting(COUNTING).then("r", &workers("$(seq 8)"));
    lab.sh("r", "for n in $(seq 8); do git msd land $n --reap & done; wait; for n in $(seq 8); do test -f $n; done");
    assert_eq!(runs(&lab), 8);
    assert_main_only_pointed_at_what_passed(&lab);
}

#[test]
fn a_batch_of_eight_costs_one_run() {
    for strategy in ["merge", "squash"] {
        let lab = Lab::trusting(COUNTING).then("r", &workers("$(seq 8)"));
        let done =
            lab.msd("r", &format!("land --all --batch --reap --strategy {strategy}")).ok().json();
        assert_eq!((runs(&lab), done["done"].as_array().unwrap().len()), (1, 16));
        assert_eq!(done["done"][7]["commit"], lab.rev("r", "main"));
        assert_main_only_pointed_at_what_passed(&lab);
    }
}

#[test]
fn one_bad_among_eight_costs_at_most_seven_runs() {
    for bad in ["1", "4", "8"] {
        let lab = Lab::trusting(COUNTING).then("r", &workers("$(seq 8)")).then(bad, "ci bad");
        assert_eq!(lab.msd("r", "land --all --batch").refused(1, "verify-failed")["worktree"], bad);
        assert_eq!(lab.sh("r", "git ls-files '?'").lines().count(), 7);
        assert!(runs(&lab) <= 7);
        assert_main_only_pointed_at_what_passed(&lab);
    }
}

#[test]
fn in_a_batch_a_clash_with_work_that_fails_is_no_conflict() {
    let lab = Lab::trusting(COUNTING)
        .then("r", &workers("a b c"))
        .then("a", "ci bad; ci same a")
        .then("b", "ci same b")
        .then("c", "ci same c");
    let run = lab.msd("r", "land --all --batch").exits(1);
    assert_eq!(
        (&run.finding("verify-failed")["worktree"], &run.finding("conflict")["worktree"]),
        (&"a".into(), &"c".into())
    );
    assert_eq!(lab.read("r/same"), "b");
}

#[test]
fn a_command_that_goes_wrong_moves_nothing_and_shows_its_end() {
    for (verify, says) in [
        ("echo first; echo the cause >&2; exit 1", "the cause"),
        ("read line || { echo no input; exit 1; }", "no input"),
        ("echo dying; kill -9 $$", "dying"),
        ("yes flood | head -c 40000000; echo; echo the end; exit 1", "the end"),
        ("printf '\\033[31m::error::x\\n\\377'; exit 1", "::error::x"),
    ] {
        let lab = Lab::worked();
        let run = lab.feed(
            "r",
            &[
                "land",
                "a",
                "--format=json",
                "--verify",
                &format!("test -f work || exit 0; {verify}"),
            ],
            "input\n",
        );
        assert!(
            !run.stderr.contains('\u{1b}')
                && !run.stderr.contains("\n::")
                && run.stderr.len() < 8 << 20
        );

        let message = run.refused(1, "verify-failed")["message"].as_str().unwrap().to_owned();
        let log = std::fs::read(message.rsplit(' ').next().unwrap()).unwrap();
        assert!(
            message.contains(says) && String::from_utf8_lossy(&log).contains(says),
            "{message}"
        );
        assert!(log.len() < 17 << 20 && !lab.has("r/work"));
    }
}

/// Waits for the process whose id is in the file `pid` to end. A zombie has.
const ENDS: &str = "for i in $(seq 300); do case $(ps -o stat= -p $(cat ../pid)) in ''|Z*) exit 0;; esac; sleep 0.1; done; exit 1";

#[test]
fn a_timeout_stops_the_commands_children_too() {
    let hang = "test -f work || exit 0; (trap \"\" TERM; exec sleep 600) & echo $! > $MSD_PRIMARY/../pid; wait";
    let lab = Lab::trusting(&format!("timeout = '2s'\nverify = '{hang}'"))
        .then("r", "git msd dispatch a --path ../w")
        .then("w", "ci work");
    assert_says(
        &lab.msd("r", "land a").refused(1, "verify-failed")["message"],
        "timed out after 2s",
    );
    lab.sh("r", ENDS);
}

#[test]
fn killing_land_stops_the_commands_children_and_the_next_goes_on() {
    for signal in ["TERM", "KILL"] {
        let lab = Lab::worked();
        let verify = format!(
            "touch litter; sleep 600 & echo $! > $MSD_PRIMARY/../pid; kill -{signal} $PPID; wait"
        );
        lab.feed("r", &["land", "a", "--verify", &verify], "").exits(-1);
        lab.sh("r", ENDS);
        lab.sh("r", "test ! -e work; git msd land a --verify 'test ! -e litter'");
    }
}

#[test]
fn teardown_stops_what_setup_started_and_its_failure_keeps_the_worktree() {
    let commands = "setup = 'sleep 600 >/dev/null 2>&1 & echo $! > $MSD_PRIMARY/../pid'\n\
                    teardown = 'test -e $MSD_PRIMARY/../may && kill $(cat $MSD_PRIMARY/../pid) && sleep 0.2'";
    let lab =
        Lab::trusting(commands).then("r", "git msd dispatch a --path ../w").then("w", "ci work");
    lab.msd("r", "reap a").refused(1, "unlanded");
    lab.msd("r", "land a --reap").refused(1, "teardown-failed");
    assert!(lab.has("r/work") && lab.has("w/work"));
    lab.sh("r", "touch ../may; git msd reap a; test ! -e ../w");
}

#[test]
fn a_hooks_output_comes_whole_and_as_lines() {
    let lab = Lab::worked().then("r", "ci later; hook pre-merge-commit 'seq 100; exit 1'");
    let said = lab.try_sh("r", "git msd land a").exits(1).stderr;
    assert!((1..=100).all(|number| said.contains(&format!("| {number}\n"))), "{said}");
}

#[test]
fn a_hooks_folder_that_the_worktree_lacks_is_noticed() {
    let lab =
        Lab::new().then("r", "mkdir -p ignored/hooks; git config core.hooksPath ignored/hooks");
    lab.msd("r", "dispatch a --path ../w").ok().finding("hooks-path");
    assert_eq!(lab.msd("r", "doctor").finding("hooks-path")["worktree"], "a");
    lab.sh("r", "git config msd.setup 'mkdir -p ignored/hooks'");
    lab.msd("r", "dispatch b").lacks("hooks-path");
}

#[test]
fn linked_packages_block_nothing_and_are_not_followed() {
    let lab = Lab::new()
        .then("r", "ci .gitignore node_modules/ .venv/; put node_modules/p; put .venv/p; git msd dispatch a --path ../w")
        .then("w", "ci work; ln -s ../r/node_modules ../r/.venv .");
    lab.sh("r", "git msd land a --reap; test ! -e ../w -a -f node_modules/p -a -f .venv/p");
}

#[test]
fn only_a_copy_that_has_changed_goes_to_the_trash() {
    let lab = Lab::new()
        .then("r", "ci .worktreeinclude .env ignored/; put .env secret; put ignored/big; git msd dispatch a --path ../w")
        .then("w", "put .env changed");
    lab.sh("r", "git msd reap a");
    assert_eq!(lab.sh("r/.git/msd/trash", "cd */files; find . -type f"), "./.env");
    assert_eq!(
        lab.sh("r", "git msd restore a >&2; cat ../w/.env ../w/ignored/big"),
        "changed\nignored/big"
    );
}

#[test]
fn a_filter_gets_its_key_in_every_checkout() {
    let filter = "'test -e \"$(git rev-parse --git-dir)/vault/key\" && tr a-z n-za-m'";
    let keyed = format!(
        "put .git/vault/key; for k in smudge clean; do git config filter.v.$k {filter}; done; git config filter.v.required true"
    );
    let lab = Lab::new()
        .then("r", &format!("{keyed}; ci .gitattributes 'secret filter=v'; ci secret hush"));
    assert_says(&lab.msd("r", "dispatch a --path ../w").refused(1, "rejected")["hint"], "msd.keys");

    lab.sh("r", "git config --add msd.keys vault; git msd dispatch a --path ../w; (cd ../w; ci work); ci later");
    lab.sh("r", "git msd reap --abandon a; git msd restore a; grep -q hush ../w/secret; git msd land a --verify 'grep hush secret'");
}
