//! What a release stored must open in every later one. The samples in `data` are never edited.

use serde_json::Value;

use crate::lab::{Lab, assert_says};

/// Shell text that copies one sample's files into `.git`, with the lab's own path in them.
fn lay_out(sample: &str) -> String {
    format!(
        "cp -R '{}/tests/data/v1/{sample}/.' .git
        for file in $(grep -rl @LAB@ .git/msd 2>/dev/null); do swap $file \"s|@LAB@|$(dirname \"$PWD\")|\"; done",
        env!("CARGO_MANIFEST_DIR")
    )
}

/// `w` on `agent-a` with one commit, made by plain git. The lab's fixed dates give the ids that
/// the samples name.
const WORKED: &str = "git worktree add -q ../w -b agent-a; (cd ../w; ci work)";
/// The ref by which the samples' trash entries hold that commit.
const HOLD_WORK: &str =
    "git update-ref refs/msd/trash/20261225-155410-001/$(git rev-parse agent-a) agent-a";

/// A repository in the state in which `script` leaves it, with the sample of a killed command.
fn interrupted(script: &str, sample: &str) -> Lab {
    let lab = Lab::new().then("r", &format!("{WORKED}; {script}; {}", lay_out(sample)));
    lab.msd("r", "status").finding("interrupted");
    lab
}

/// Lays out `data/v1`: a policy, the assignment `a`, and `old` in the trash, over the history that they name.
fn lab() -> Lab {
    let lab = Lab::new();
    let script = format!(
        "data='{}/tests/data/v1'
        git worktree add -q ../w -b agent-a; (cd ../w; ci work)
        git worktree add -q ../gone -b gone; (cd ../gone; ci old-work); git worktree remove ../gone
        git update-ref refs/msd/trash/20260101-000000-001/$(git rev-parse gone) gone; git branch -qD gone
        cp -R \"$data\"/repository/. .; git add .; git commit -qm policy
        {}",
        env!("CARGO_MANIFEST_DIR"),
        lay_out("git")
    );
    lab.then("r", &script)
}

#[test]
fn a_version_1_policy_and_sidecar_are_read_whole() {
    let lab = lab();
    let remarks = lab.msd("r", "lint --strict").ok().findings();
    assert!(remarks.iter().all(|remark| remark["code"] == "unmatched-paths"), "{remarks:?}");
    assert_eq!(
        lab.msd("w", "explain --command 'git reset --hard'").refused(1, "not-permitted")["record"],
        "no-repair"
    );
}

#[test]
fn a_version_1_assignment_is_read_whole() {
    let lab = lab();
    let row = lab.row("a");
    assert_eq!(
        [&row["role"], &row["state"], &row["target"], &row["base"]],
        ["executor", "unlanded", "main", &lab.rev("r", "main~")]
    );
    lab.msd("r", "land a --reap").ok();
}

#[test]
fn a_version_1_trash_entry_is_restored_whole() {
    let lab = lab().then("r", "git gc -q --prune=now; git msd restore old");
    assert_eq!(
        lab.sh("old", "git status --short; cat old-work notes; git msd check"),
        " D README.md\n?? notes\nold-work\nnotes\nok: executor on agent-old, base ".to_owned()
            + &lab.rev("r", "main~")[..10]
    );
}

#[test]
fn a_version_1_journal_entry_is_recovered() {
    let lab = lab();
    lab.msd("r", "status").finding("interrupted");
    lab.then("r", "git msd reap").msd("r", "status").lacks("interrupted");
}

#[test]
fn a_version_1_merge_that_was_killed_is_undone() {
    let lab = interrupted("ci later; git checkout -q agent-a -- work", "shift");
    lab.msd("r", "reap").ok();
    assert_eq!(lab.sh("r", "git status --short; ls .git/msd/journal"), "");
    lab.msd("r", "land a").ok();
}

#[test]
fn a_version_1_rebase_that_was_killed_is_undone() {
    let rebase = "GIT_REFLOG_ACTION='msd repair' git -C ../w rebase -q --merge main || true";
    let lab = interrupted(&format!("ci work theirs; {HOLD_WORK}; {rebase}"), "replay");
    lab.msd("r", "reap").ok();
    assert_eq!(lab.sh("w", "git status --short --branch; cat work"), "## agent-a\nwork");
    assert_eq!(lab.sh("r", "ls .git/msd/journal"), "");
}

#[test]
fn a_version_1_removal_that_was_killed_is_finished() {
    let lab = interrupted(&format!("{HOLD_WORK}; git worktree remove ../w"), "retire");
    assert_eq!(lab.msd("r", "reap --abandon a").ok().json()["done"][0]["action"], "abandoned");
    assert_eq!(lab.sh("r", "git branch --list agent-a; ls .git/msd/tasks/open"), "");

    lab.collect_garbage();
    lab.msd("r", "restore a").ok();
    assert_eq!(lab.sh("w", "git status --short; cat work draft"), "?? draft\nwork\ndraft");
}

#[test]
fn a_version_1_restore_that_was_killed_is_finished() {
    let lab = interrupted(HOLD_WORK, "restore");
    assert_eq!(lab.msd("r", "restore a").ok().json()["done"][0]["action"], "restored");
    assert_eq!(lab.sh("w", "git status --short; cat draft"), "?? draft\ndraft");
    assert_eq!([&lab.row("a")["role"], &lab.row("a")["state"]], ["executor", "unlanded"]);
}

#[test]
fn a_version_1_receipt_names_the_branch_that_the_work_landed_on() {
    let squash = "git merge -q --squash agent-a
        git commit -qm \"Squash branch 'agent-a'\" -m \"$(printf '* write work\\n* write more')\"";
    // With another default branch, only the receipt can say that the target is main.
    let elsewhere = "git branch other main~; git config msd.defaultBranch other";
    let script = format!("{WORKED}; (cd ../w; ci more); ci later; {squash}; {elsewhere}");
    let lab = Lab::new().then("r", &script);
    assert_eq!(lab.row("agent-a")["state"], "unlanded");

    let row = lab.then("r", &lay_out("receipt")).row("agent-a");
    assert_eq!([&row["state"], &row["target"]], ["landed", "main"]);
}

#[test]
fn a_version_1_note_of_a_verified_policy_gives_the_citations() {
    let lab = Lab::governed().then("r", "git msd dispatch a --path ../w");
    let cited = || lab.msd("w", "explain --command 'git reset --hard'").refused(1, "not-permitted");
    assert_eq!(cited()["record"], "executor-self-repair");

    let sample = format!("{}/tests/data/v1/verified/msd/verified", env!("CARGO_MANIFEST_DIR"));
    lab.sh("r", &format!("cp '{sample}'/*.json .git/msd/verified/*.json"));
    assert_eq!(cited()["record"], "no-repair");
}

#[test]
fn a_newer_version_is_refused_and_left_alone() {
    let lab = lab().then("r", "for file in .git/msd/assignments/a.json .git/msd/trash/*/entry.json; do echo '{\"version\": 3}' > $file; done");
    lab.msd("w", "check").refused(42, "newer-format");
    for args in ["land a", "adopt ../w", "reap --abandon a", "restore old", "restore --expire 0"] {
        lab.msd("r", args).refused(2, "newer-format");
    }
    assert!(lab.has("w/work") && lab.has("r/.git/msd/trash/20260101-000000-001/files/notes"));
}

const RELEASES: [&str; 4] = ["0.1.0", "0.2.0", "0.3.0", "0.4.0"];
/// Those that have a log, and a sample of killed commands.
const LATER_RELEASES: [&str; 2] = ["0.3.0", "0.4.0"];

fn sample(name: &str) -> String {
    format!("{}/tests/data/days/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn unpacked(name: &str) -> Lab {
    let place = "for file in $(grep -rIl /tmp/day .); do sed \"s|/tmp/day|$PWD|\" $file >.moved; cat .moved >$file; done";
    Lab::empty().then(".", &format!("tar -xzf '{}.tar.gz' --no-same-owner; {place}", sample(name)))
}

/// A whole project as a release left it, with what that release's `status` said of it.
fn day_of(release: &str) -> (Lab, Vec<Value>) {
    let lab = unpacked(release);
    let said = std::fs::read_to_string(format!("{}.json", sample(release))).unwrap();
    let said: Value =
        serde_json::from_str(&said.replace("/tmp/day", lab.root.to_str().unwrap())).unwrap();
    (lab, said["worktrees"].as_array().unwrap().clone())
}

#[test]
fn worktrees_that_a_release_left_in_any_state_read_the_same() {
    for release in RELEASES {
        let (lab, rows) = day_of(release);
        let now = lab.msd("r", "status").json()["worktrees"].clone();
        assert_eq!(now.as_array().unwrap().len(), rows.len());

        for (index, row) in rows.iter().enumerate() {
            for (field, value) in row.as_object().unwrap() {
                // 0.2.0 counted the lines that had been squashed again.
                let is_corrected = row["name"] == "went-on" && field == "added";
                if field != "path" && !is_corrected {
                    assert_eq!(
                        &now[index][field], value,
                        "{field} of {} from {release}",
                        row["name"]
                    );
                }
            }
        }
    }
}

#[test]
fn the_work_that_a_release_left_goes_on_to_its_end() {
    for release in RELEASES {
        let (lab, _) = day_of(release);
        lab.sh("r", "git rm -q went-on; ci kept; git msd restore abandoned; rm ../abandoned/draft");
        lab.msd("r", "land went-on").refused(1, "reverted");
        lab.sh(
            "r",
            "ci went-on edited; git msd land went-on reset removed abandoned unlanded --reap",
        );
        assert_eq!(
            lab.sh("r", "cat went-on more reset removed abandoned"),
            "edited\nmore\nreset\nremoved\nabandoned"
        );
    }

    let (lab, _) = day_of("0.2.0");
    lab.sh(
        "merging",
        "git checkout --ours merging; git show main:merging >> merging; git commit -qa --no-edit",
    );
    lab.sh("shelved", "git msd shelve --back; test -f aside");
    lab.sh("r", "git msd land --ready; git msd sync orphan; git msd land heir merging orphan child unlanded; test -f ready -a ! -e lost");
    for (name, code) in
        [("failed", "verify-failed"), ("reverted", "reverted"), ("merge-reverted", "reverted")]
    {
        lab.msd("r", &format!("land {name}")).refused(1, code);
    }
    lab.sh("r", "git msd sync published --rebase; git msd publish published");
}

#[test]
fn the_notes_log_and_imports_of_a_release_are_read() {
    for (lab, _) in LATER_RELEASES.map(day_of) {
        assert!(lab.sh("reviewed", "git msd brief").contains("Name it better"));
        assert!(lab.sh("r", "git msd log backed-out").contains("Too slow"));
        assert!(
            lab.sh("r", "git msd records import --check; git msd records")
                .contains("org:0001-json")
        );
        lab.msd("r", "queue exhausted --attempts 1 --agent false").refused(1, "stuck");
        lab.msd("r", "land approved").ok();
    }
}

#[test]
fn the_holds_private_files_and_backlog_of_the_fourth_release_are_read() {
    let (lab, _) = day_of("0.4.0");
    assert_eq!(lab.row("held")["held"][0]["code"], "changes-tests");
    lab.sh("r", "put .env KEY=another");
    lab.msd("r", "land leaking").refused(1, "private-file");
    assert_says(
        &lab.msd("r", "queue later --agent false").finding("waiting")["message"],
        "after unlanded",
    );

    let again = lab.feed(
        "r",
        &["dispatch", "--from", "-", "--format", "json"],
        r#"[{"number": 7, "title": "Renamed"}]"#,
    );
    assert_eq!(again.ok().json()["done"], serde_json::json!([]));
}

#[test]
fn each_step_at_which_a_release_was_killed_is_settled() {
    LATER_RELEASES.map(stopped).iter().for_each(settle_each_step);
}

fn stopped(release: &str) -> Lab {
    unpacked(&format!("{release}-stopped"))
}

fn settle_each_step(lab: &Lab) {
    for (project, afterwards) in [
        ("create", "git -C ../b msd brief | grep 'Do b'"),
        ("land", "test -f a; git msd log a | grep landed"),
        ("land-elsewhere", "git cat-file -e main:a; git msd log a | grep landed"),
        ("sync", "test -f ../a/counter; git msd land --ready; test -f a"),
        ("hand-over", "test -z \"$(git -C ../a status --short)\"; git msd sync a --hand-over"),
        ("remove", "git msd restore a; test -f ../a/draft; git msd log a | grep 'all of it'"),
        ("restore", "rm ../a/draft; git msd land --ready; test -f a"),
        ("expire", "git msd restore | grep empty"),
        ("push", "git msd status | grep published"),
    ] {
        let folder = format!("{project}/r");
        lab.msd(&folder, "status").finding("interrupted");
        lab.sh(&folder, "git msd trust --revoke");
        assert!(!lab.msd(&folder, "status").has("interrupted"), "{project}");
        lab.sh(&folder, afterwards);
    }
}

#[test]
fn the_hooks_shelves_and_notes_that_a_release_left_still_work() {
    LATER_RELEASES.map(stopped).iter().for_each(use_what_is_installed);
}

fn use_what_is_installed(lab: &Lab) {
    let refused = lab.try_sh("installed/a", "ci policy/roles.toml").exits(1);
    assert!(refused.stderr.contains("denied-path"), "{refused:?}");

    lab.sh("installed/a", "git rm -qf policy/roles.toml; git msd shelve --back");
    assert_eq!(lab.read_bytes("installed/a/aside.txt"), b"aside\r\n");
    assert!(lab.sh("installed/a", "git msd brief").contains("Name it better"));
    assert!(lab.sh("installed/r", "git msd status 2>&1").contains("needs a key"));
    assert!(
        lab.sh("installed/r", "git msd restore gone >/dev/null; git -C ../gone msd brief")
            .contains("Start again")
    );
    lab.msd("installed/r", "doctor").finding("interrupted");

    for host in ["git-hooks", "claude", "codex", "copilot", "cursor", "gemini", "opencode"] {
        lab.sh("installed/r", &format!("git msd install {host} --undo"));
    }
    assert_eq!(
        lab.sh(
            "installed/r",
            "grep -rl 'git.msd' .git/hooks .c* .g[ei][mt][ih]* .opencode || true"
        ),
        ""
    );
}

#[test]
fn a_command_that_only_reads_leaves_an_older_store_as_it_is() {
    let (lab, _) = day_of("0.3.0");
    let before = lab.bytes();
    lab.sh("r", "git msd log; git msd restore; git msd land --all --dry-run || true; git -C ../reviewed msd check");
    assert!(lab.bytes() == before);
}

#[test]
fn a_conversion_that_is_killed_at_any_point_loses_nothing() {
    let state = "git msd log --format json | grep -v cursor; git msd status --format json | grep -E 'kind|state|note'";
    let (lab, _) = day_of("0.3.0");
    let before = lab.sh("r", state);

    // Each try gets further than the last, on what that one has left.
    let mut kills = 0;
    for point in (1..).step_by(5) {
        lab.try_sh("r", &format!("MSD_CRASH_AT={point} git msd restore --expire 9999d"));
        assert_eq!(lab.sh("r", state), before, "{point}");
        if lab.has("r/.git/msd/tasks") {
            break;
        }
        kills += 1;
    }
    assert!(kills > 3);
    assert_eq!(lab.sh("r", "grep -h version .git/msd/journal/.version.json .git/worktrees/reviewed/msd-token.json | tr -d ' ,'"), "\"version\":2\n\"version\":2");
}
