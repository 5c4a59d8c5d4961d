//! What passes in the gate would pass in a fresh clone, and the reverse; and the gate stays warm.

use proptest::prelude::*;

use crate::lab::{Lab, assert_says, seeded};

/// Installs `web/deps.lock`, and the output of a script that it names. It is not run over what is there.
const SETUP: &str = r#"echo >> "$HOME/../setups"
test -d web/packages || { mkdir web/packages; cp web/deps.lock web/packages/installed; }
sh tools/generate.sh > generated
ln -sfn "$HOME" shared
"#;

/// Builds into `dist`, runs the tests that are there, and then does what the commit's `litter` says.
const VERIFY: &str = r#"mkdir -p dist; cp src/*.test dist
result=0
for t in dist/*.test; do sh $t || result=1; done
for f in web/packages/installed generated .env conf; do grep -q good $f || result=1; done
test -L shared && test ! -e web/packages/stray && test -z "$(git status --porcelain conf)" || result=1
test ! -e litter || sh litter || true
exit $result
"#;

const CHANGES: &[&str] = &[
    "ci note-$N",
    "ci note-$N",
    "ci src/$N.test true",
    "ci src/$N.test false",
    "ci web/deps.lock good $N",
    "ci web/deps.lock bad $N",
    "ci tools/generate.sh \"echo good $N\"",
    "ci tools/generate.sh \"echo bad $N\"",
    "ci conf good $N",
    "ci conf bad $N",
];

const LITTER: &[&str] = &[
    "true",
    "git update-index --assume-unchanged conf; echo good > conf",
    "git update-index --skip-worktree conf; echo bad > conf",
    "git sparse-checkout set --no-cone /src",
    "echo bad > web/packages/installed",
    "touch web/packages/stray",
    "rm -r web/packages shared generated",
    "echo bad > .env",
    "echo false > dist/left.test; git add -f dist; git commit -qm left",
    "detach sh -c \"while :; do echo bad > conf; sleep 0.05; done\" >/dev/null 2>&1 &",
    "(trap \"sleep 0.2; echo bad > conf; exit\" TERM; while :; do sleep 0.05; done) >/dev/null 2>&1 &",
    "touch \"$(git rev-parse --git-dir)/index.lock\"; rm -r src; ln -s /nowhere src",
];

#[test]
fn each_verdict_of_one_reused_gate_is_that_of_a_fresh_clone() {
    let branch = (prop::sample::select(CHANGES), prop::sample::select(LITTER));
    let result = seeded(3).run(&prop::collection::vec(branch, 14), |branches| {
        let lab = Lab::trusting(&format!("setup_inputs = []\nsetup = '''\n{SETUP}'''\nverify = '''\n{VERIFY}'''"));
        lab.write("setup.sh", SETUP);
        lab.write("verify.sh", VERIFY.replace("test ! -e litter", "true"));
        lab.sh("r", "mkdir ~; ci .gitignore .env dist/ packages/ generated; ci .worktreeinclude .env; put .env good");
        lab.sh("r", "ci conf good; ci src/a.test true; ci web/deps.lock good; ci tools/generate.sh 'echo good'");

        for (number, (change, litter)) in branches.into_iter().enumerate() {
            let name = format!("n{number}");
            lab.work(&name, &format!("N={number}; {change}; ci litter '{litter}' \"# $N\""));
            let in_clone = format!("rm -rf clone; git clone -q -b agent-{name} r clone; cd clone; cp ../r/.env .; sh ../setup.sh; sh ../verify.sh");
            let changes_tracked_files = litter.contains("conf") || litter.contains("src");
            let passes = lab.try_sh(".", &in_clone).code == 0;

            let landing = lab.msd("r", &format!("land {name}"));
            if passes && landing.has("verify-changed-files") {
                prop_assert!(changes_tracked_files || litter.contains("git add"), "{}", litter);
                continue;
            }
            prop_assert_eq!(landing.code, i32::from(!passes), "{} {}: {}", change, litter, landing.stdout);
            prop_assert!(!landing.stdout.contains("fails by itself"), "{}", landing.stdout);
        }
        Ok(())
    });
    result.unwrap();
}

const COUNTED: &str = "echo >> $MSD_PRIMARY/../setups";

#[test]
fn setup_runs_again_only_for_what_it_rests_on() {
    let lab = Lab::trusting(&format!(
        "setup = '{COUNTED}; echo \"*\" > made; sh tools/deps.sh'\nverify = 'true'\nsetup_inputs = ['vendor/**', 'tools/lib.sh']"
    ));
    lab.sh("r", "ci tools/deps.sh '. tools/lib.sh'; ci tools/lib.sh true; ci .worktreeinclude .env; put .env");

    for (number, (script, setups)) in [
        ("ci first", 1),
        ("ci src/code.rs; ci tools/other.sh", 1),
        ("ci web/app/package.json {}", 2),
        ("ci api/requirements/dev.txt", 3),
        ("ci tools/lib.sh :", 4),
        ("ci vendor/x/y", 5),
        ("git rm -q web/app/package.json; git commit -qm gone", 6),
        ("ci note; put ../r/.env newer", 7),
        ("ci last", 7),
    ]
    .into_iter()
    .enumerate()
    {
        lab.work(&format!("n{number}"), script).sh("r", &format!("git msd land n{number}"));
        assert_eq!(lab.count("setups"), setups, "{script}");
    }
}

#[test]
fn only_caches_outlive_a_run() {
    let kept = ["target/x", ".turbo/x"];
    let gone = [
        "node_modules/.cache/x",
        ".eslintcache",
        "java/target/x",
        "node_modules/x",
        "src/__pycache__/x",
        "ignored/x",
        "package/.mypy_cache/x",
    ];
    let write = format!(
        "for f in {} {}; do mkdir -p $(dirname $f); touch $f; done",
        kept.join(" "),
        gone.join(" ")
    );
    let lab = Lab::trusting(&format!(
        "setup = '{COUNTED}; mkdir node_modules'\nsetup_inputs = []\ncaches = ['.turbo']\nverify = 'test -e b || {{ {write}; }}'"
    ));
    lab.sh("r", "ci Cargo.toml; ci java/pom.xml");

    lab.work("a", "ci a").work("b", "ci b").sh("r", "git msd land a b");
    let is_there = |path: &&str| lab.has(&format!("{}/{path}", lab.gate()));
    assert!(kept.iter().all(is_there) && !gone.iter().any(is_there));
    assert_eq!(lab.count("setups"), 1);
}

#[test]
fn a_run_that_writes_to_a_copy_costs_no_setup() {
    let lab = Lab::trusting(&format!(
        "setup = '{COUNTED}'\nsetup_inputs = []\nverify = 'grep -qx clean .env && echo used > .env'"
    ));
    lab.sh("r", "ci .worktreeinclude .env; put .env clean");
    lab.work("a", "ci a").work("b", "ci b").sh("r", "git msd land a b");
    assert_eq!(lab.count("setups"), 1);
}

#[test]
fn what_setup_does_to_tracked_files_is_there_for_each_run_and_is_not_verifys_doing() {
    let lab = Lab::trusting(
        "setup = 'echo made >> README.md'\nverify = 'test $(grep -c made README.md) = 1'",
    );
    lab.work("a", "ci a").work("b", "ci b").msd("r", "land a b").lacks("verify-changed-files");
}

#[test]
fn a_server_of_setup_is_replaced_with_it_and_started_again_if_it_has_died() {
    let setup = "sleep 600 >/dev/null 2>&1 & echo $! >> $MSD_PRIMARY/../pids";
    let lab = Lab::trusting(&format!(
        "setup = '{setup}'\nsetup_inputs = []\nverify = 'true'\nteardown = 'echo >> $MSD_PRIMARY/../torn'"
    ));
    lab.work("a", "ci a").work("b", "ci b").work("c", "ci uv.lock").work("d", "ci d");
    let alive = || lab.sh(".", "ps -o stat= -p $(paste -s -d , pids) | grep -c S || true");

    lab.sh("r", "git msd land a b c");
    assert_eq!((lab.count("pids"), lab.count("torn"), alive()), (2, 1, "1".into()));
    lab.sh("r", "kill $(tail -1 ../pids); git msd land d");
    assert_eq!((lab.count("pids"), alive()), (3, "1".into()));
    lab.sh("r", "git msd reap --gate");
    assert_eq!(alive(), "0");
}

#[test]
fn a_setup_that_is_killed_or_fails_half_way_is_made_good_by_the_next_landing() {
    for mishap in ["kill -9 $PPID; sleep 5", "echo No space left; exit 1"] {
        let setup = format!(
            "test -d ignored || {{ mkdir ignored; test -e ~/well || {{ {mishap}; }}; touch ignored/whole; }}"
        );
        let lab = Lab::trusting(&format!("setup = '{setup}'\nverify = 'test -e ignored/whole'"));
        lab.work("a", "ci a; git msd report done");

        assert_ne!(lab.msd("r", "land --ready").code, 0);
        assert_eq!(lab.row("a")["failed"], false);
        lab.sh("r", "put ~/well; git msd land --ready; test -e a");
    }
}

#[test]
fn a_damaged_mark_only_costs_a_setup() {
    let lab = Lab::trusting(&format!("setup = '{COUNTED}'\nsetup_inputs = []\nverify = 'true'"));
    lab.work("a", "ci a").work("b", "ci b");
    lab.sh("r", "git msd land a; for f in .git/msd/gate/msd-gate.json .git/msd/gate/msd-index; do echo junk > $f; done; git msd land b");
    assert_eq!(lab.count("setups"), 2);
}

#[test]
fn submodules_are_at_their_gitlinks_and_clean() {
    let lab = Lab::trusting(
        "verify = 'grep -q good sub/f && test ! -e sub/left && echo bad > sub/f && touch sub/left'",
    );
    lab.sh(".", "git init -q -b main sub; cd sub; ci f good; git tag good; ci f bad");
    lab.sh(
        "r",
        "git submodule add -q ../sub sub; git -C sub checkout -q good; git commit -qam sub",
    );
    let repoint = "git -C sub checkout -q origin/main; git commit -qam bump";
    lab.work("a", "ci a").work("b", repoint).work("c", "ci c");

    assert_eq!(lab.msd("r", "land a b c").refused(1, "verify-failed")["worktree"], "b");
    assert!(lab.has("r/a") && lab.has("r/c"));
}

#[test]
fn new_attributes_apply_to_files_that_have_not_changed() {
    let lab = Lab::trusting("verify = 'test $(wc -c < README.md) = 10'");
    lab.work("a", "ci a").work("b", "ci .gitattributes '*.md text eol=crlf'");
    assert_eq!(lab.msd("r", "land a b").refused(1, "verify-failed")["worktree"], "b");
}

#[test]
fn a_sparse_owner_has_a_whole_gate() {
    let lab = Lab::new().then("r", "ci out/file; git sparse-checkout set src");
    lab.work("a", "ci a").work("b", "ci b");
    lab.msd("r", "land a b --verify 'git reset -q --hard && test -e out/file'").ok();
}

#[test]
fn a_command_of_several_lines_fails_at_its_first_failing_line() {
    let lab = Lab::trusting("verify = '''\r\ntest ! -e bad && echo fine\r\ntrue\r\n'''\r\n");
    lab.work("a", "ci bad").msd("r", "land a").refused(1, "verify-failed");
    lab.work("b", "ci b").msd("r", "land b").ok();
}

#[test]
fn any_failure_that_the_command_does_not_handle_fails_it() {
    let lab = Lab::worked();
    for (verify, passes) in [
        ("test ! -e work | cat", false),
        ("for f in work none; do test ! -e $f; done", false),
        ("test ! -e work; true", false),
        ("test ! -e work && true; true", false),
        ("test ! -e work || true; yes | head -1", true),
    ] {
        assert_eq!(
            lab.msd("r", &format!("land a --verify '{verify}'")).code == 0,
            passes,
            "{verify}"
        );
    }
}

#[test]
fn a_verify_that_changes_tracked_files_fails_unless_it_does_on_the_target_too() {
    for verify in
        ["test ! -e work || echo formatted > work", "rm -f work; git commit -qam hidden || true"]
    {
        let refusal = Lab::worked()
            .msd("r", &format!("land a --verify '{verify}'"))
            .refused(1, "verify-changed-files");
        assert_says(&refusal["message"], "work");
    }
    assert!(
        Lab::worked()
            .msd("r", "land a --verify 'echo >> README.md'")
            .ok()
            .has("verify-changed-files")
    );
}

#[test]
fn setup_runs_before_every_run_unless_its_inputs_are_declared() {
    let lab = Lab::trusting(&format!(
        "setup = '{COUNTED}; test ! -e made; touch made'\nverify = 'test $CI = true'"
    ));
    lab.work("a", "ci a").work("b", "ci b").sh("r", "git msd land a b");
    assert_eq!(lab.count("setups"), 2);
}

#[test]
fn doctor_tries_the_gate_on_the_target_and_names_a_missing_program() {
    Lab::trusting("verify = 'true'").msd("r", "doctor --gate").ok();
    Lab::new().msd("r", "doctor --gate").refused(1, "unverified");
    let refusal = Lab::trusting("verify = 'no-such-runner'")
        .msd("r", "doctor --gate")
        .refused(1, "verify-failed");
    assert_says(&refusal["message"], "`no-such-runner` is missing");
}

#[test]
fn nothing_lands_while_the_commands_have_uncommitted_edits() {
    let lab = Lab::trusting("verify = 'true'");
    lab.work("a", "ci a").sh("r", "put policy/commands.toml 'verify = \"false\"'");
    lab.msd("r", "land a").refused(1, "uncommitted-policy");
}

#[test]
fn what_leads_into_another_checkout_is_left_out_or_refused() {
    for owners_way in [
        "ci .worktreeinclude ignored/; put ignored/CMakeCache.txt \"$PWD/src\"",
        "ci .worktreeinclude ignored/; mkdir ignored; ln -s ../../r/src ignored/code; ci policy/msd.toml 'version = 1'; ci policy/worktrees.toml 'path = \"../{name}\"'",
        "mkdir ignored; git config msd.setup 'mkdir ignored; ln -s $MSD_PRIMARY/ignored ignored/packages'",
    ] {
        let lab = Lab::new().then("r", owners_way);
        assert_says(
            &lab.msd("r", "dispatch a --path ../w").ok().finding("foreign-path")["message"],
            "ignored/",
        );
        lab.sh("w", "ci work");
        lab.msd("r", "land a --verify true").refused(1, "foreign-path");
        lab.msd("r", "land a --verify true --accept foreign-path").ok();
    }

    for (variable, verify) in [
        ("CARGO_TARGET_DIR=/tmp/all", "test -z \"$CARGO_TARGET_DIR\""),
        ("CARGO_TARGET_DIR=out", "test $CARGO_TARGET_DIR = out"),
        ("PYTHONPATH=/lib:$PWD/src", "test $PYTHONPATH = /lib:$PWD/src"),
    ] {
        Lab::worked().sh("r", &format!("{variable} git msd land a --verify '{verify}'"));
    }
}

#[test]
fn an_included_link_to_the_owners_file_becomes_a_file_of_its_own() {
    let lab = Lab::new().then(
        "r",
        "ci .worktreeinclude .env; put ignored/real rows; ln -s \"$PWD/ignored/real\" .env",
    );
    lab.work("a", "grep -q rows .env; echo emptied > .env");
    assert_eq!(lab.read("r/ignored/real"), "rows");
}

#[test]
fn each_worktree_and_gate_of_each_project_has_a_name_of_its_own() {
    let mut names = Vec::new();
    for lab in [Lab::new(), Lab::new()] {
        lab.work("a-b", "ci a").work("a_b", "ci b");
        lab.sh("r", "git msd run --all -- sh -c 'echo $MSD_ID >> ../ids'");
        lab.sh(
            "r",
            "git msd land a-b --verify '(echo $MSD_ID; basename $PWD) >> $MSD_PRIMARY/../ids'",
        );
        names.extend(lab.read("ids").lines().map(String::from));
    }
    assert_eq!(std::collections::HashSet::<_>::from_iter(&names).len(), 8);
    assert!(
        names[0].starts_with("r_")
            && names[0].chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    );
}

#[test]
fn commands_count_without_an_msd_toml_and_other_rules_are_said_not_to() {
    let lab = Lab::worked().then(
        "r",
        "ci policy/commands.toml 'verify = \"false\"'; ci .msd/worktrees.toml 'land = \"squash\"'",
    );
    lab.msd("r", "land a").refused(1, "untrusted-commands");
    assert_eq!(lab.msd("r", "trust").ok().finding("no-policy")["path"], ".msd/worktrees.toml");
    lab.msd("r", "land a").refused(1, "verify-failed");

    lab.sh("r", "ci policy/commands.toml '[deploy]' 'to = \"another tool\"'; git msd land a");
}

#[test]
fn sync_runs_setup_by_the_gates_test() {
    let lab = Lab::trusting(&format!("setup = '{COUNTED}'"));
    lab.work("a", "ci a").sh("r", "ci note; git msd sync a");
    assert_eq!(lab.count("setups"), 0);
    lab.sh("r", "ci web/uv.lock one; git msd sync a --dry-run; git msd sync a; ci web/uv.lock two; git msd sync a --no-setup");
    assert_eq!(lab.count("setups"), 1);

    lab.sh("r", "ci web/uv.lock three; cd ../a; ci web/uv.lock mine");
    assert_says(
        &lab.msd("r", "sync a --hand-over").ok().finding("behind")["message"],
        "has a conflict",
    );
    assert_eq!(lab.count("setups"), 1);
}

#[test]
fn markers_that_were_left_for_the_worker_do_not_land() {
    let example = "ci example '<<<<<<< ours' '>>>>>>> theirs'";
    for (slip, path) in
        [("true", "code.c"), ("swap code.c /\\>/d", "code.c"), ("mv code.c moved.c", "moved.c")]
    {
        let lab = Lab::new();
        lab.work("a", &format!("{example}; ci code.c mine"))
            .sh("r", "ci code.c theirs; git msd sync a --hand-over");
        lab.sh("a", &format!("{slip}; git add -A; git commit -q --no-edit"));

        assert_eq!(lab.msd("a", "report done").refused(1, "conflict-markers")["path"], path);
        lab.msd("r", "land a").refused(1, "conflict-markers");
        lab.msd("r", "land a --dry-run --accept conflict-markers").ok();
        lab.sh("a", &format!("ci {path} both; git -C ../r msd land a"));
    }

    let shelved = Lab::worked().then("w", "put work edit; git msd shelve; ci work later; git msd shelve --back || git commit -qam slip");
    shelved.msd("r", "land a").refused(1, "conflict-markers");
}

#[test]
fn setup_never_runs_on_a_part_of_its_own_output() {
    for (setup, damage) in [
        ("test -e stamp || { mkdir -p deps; touch deps/a stamp; }", "rm deps/a"),
        ("mkdir deps && touch deps/a db", "echo row > db"),
        ("mkdir -p deps target/tools && touch deps/a target/tools/gen", "rm -r target"),
    ] {
        let lab = Lab::trusting(&format!(
            "setup = '{setup}'\nsetup_inputs = []\nverify = 'test -e deps/a && test ! -e Cargo.toml -o -e target/tools/gen && sh t'"
        ));
        lab.sh("r", "ci t true; ci .gitignore deps stamp db target");
        if setup.contains("target") {
            lab.sh("r", "ci Cargo.toml");
        }
        lab.work("bad", &format!("ci t '{damage}; false'"));
        lab.work("good", "ci note");
        assert!(
            lab.try_sh("r", "git msd land bad good")
                .stderr
                .contains("setup runs again, since a run has changed")
        );
        assert!(lab.has("r/note"), "{setup}");
    }
}

#[test]
fn work_that_breaks_what_setup_runs_is_refused_however_setup_reaches_it() {
    for (setup, change) in [
        ("make() { sh tools/get.s?; }; make deps", "ci tools/get.sh false"),
        ("npm() { sh tools/get.s?; }; npm run bootstrap", "ci tools/get.sh false"),
        ("for s in tools/*.sh; do sh $s; done", "ci tools/get.sh false"),
        ("tools/get.sh", "chmod -x tools/get.sh; git commit -qam mode"),
    ] {
        let lab = Lab::trusting(&format!("setup = '{setup}'\nverify = 'true'"));
        lab.sh("r", r#"put tools/get.sh true; chmod +x tools/get.sh; ci Makefile deps: '	sh tools/get.sh'; ci package.json '{"scripts":{"bootstrap":"sh tools/get.sh"}}'; git add .; git commit -qm tool"#);
        lab.work("good", "ci note");
        lab.work("bad", change);
        lab.msd("r", "land good").ok();
        lab.msd("r", "land bad").refused(1, "setup-failed");
    }
}

#[test]
fn a_servers_log_does_not_run_setup_again_and_no_setting_leads_into_the_gate() {
    let server = r#"echo >> "$HOME/../setups"; git config core.hooksPath "$PWD/hooks"; (for n in $(seq 1500); do sleep 0.02; echo tick; done) >server.log 2>&1 &"#;
    let lab = Lab::trusting("verify = 'sleep 0.1'\nsetup_inputs = []");
    for name in ["a", "b", "c"] {
        lab.work(name, &format!("ci {name}"));
    }
    lab.sh(
        "r",
        &format!(
            "mkdir ~; git config msd.setup '{server}'; git msd land --all; git msd reap --gate"
        ),
    );
    assert_eq!(
        lab.sh("r", "grep -c '' ../setups; git config core.hooksPath || echo unset"),
        "1\nunset"
    );
}

#[test]
fn a_new_address_of_a_submodule_must_lead_somewhere() {
    let lab = Lab::trusting("verify = 'true'");
    lab.sh("r", "git init -q ../lib; (cd ../lib; ci x); git -c protocol.file.allow=always submodule add -q \"$PWD/../lib\" lib; git commit -qm lib");
    for (name, address) in [("a", "/nowhere"), ("b", "../nowhere"), ("c", "../lib")] {
        lab.work(
            name,
            &format!("git config -f .gitmodules submodule.lib.url {address}; git commit -qam move"),
        );
    }
    lab.msd("r", "land a").refused(1, "setup-failed");
    lab.msd("r", "land b").refused(1, "setup-failed");
    lab.msd("r", "land c").ok();
}

#[test]
fn nothing_lands_while_the_wish_for_a_review_is_uncommitted() {
    let lab = Lab::trusting("verify = 'true'");
    lab.work("a", "ci a");
    lab.write("r/policy/worktrees.toml", "review = true");
    lab.msd("r", "land a").refused(1, "uncommitted-policy");
}

#[test]
fn a_commit_hook_has_the_packages_of_the_work_and_a_virtualenv_of_its_own() {
    let lab = Lab::trusting("verify = 'true'");
    lab.sh("r", r#"ci .gitignore deps .venv; ci deps.lock one; put deps/one; put .venv/pyvenv.cfg; put .venv/bin/pip "touch $PWD/.venv/written""#);
    lab.work("a", "put deps/two; ci deps.lock two");
    lab.sh("r", "put .git/hooks/pre-commit '#!/bin/sh' 'sh .venv/bin/pip && test -e deps/$(cat deps.lock)'; chmod +x .git/hooks/pre-commit");
    lab.msd("r", "land a --strategy squash").ok();
    assert!(!lab.has("r/.venv/written"));
}
