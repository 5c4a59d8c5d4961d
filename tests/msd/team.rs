//! A team's own way of working: branch names, pull requests, getting at a worktree, and formats.

use serde_json::json;

use crate::lab::{Lab, Run, assert_says};

/// With a bare `origin` that takes no push to main, and a clone `forge` that may merge there.
fn with_remote(lab: Lab) -> Lab {
    let protect = "hook update 'test $1 != refs/heads/main -o -n \"$FORGE\" || { echo main is protected; exit 1; }'";
    lab.then(
        ".",
        &format!("git clone -q --bare --single-branch r origin; git clone -q origin forge; cd origin; {protect}"),
    )
    .then("r", "git remote add origin ../origin; git fetch -q origin; git branch -qu origin/main")
}

fn published() -> Lab {
    with_remote(Lab::worked()).then("w", "ci README.md 1 2 3 4 5").then("r", "git msd publish a")
}

const MOVE_MAIN: &str = "git switch -q main; ci upstream; FORGE=1 git push -q";
const REVIEW: &str = "git fetch -q; git switch -q agent-a";
const SQUASH: &str = "git fetch -q; git switch -q main; ci other; git merge -q --squash origin/agent-a; git commit -qm squashed; FORGE=1 git push -q; git push -q origin :agent-a";

#[test]
fn a_branch_is_chosen_by_the_name_a_flag_or_the_policy() {
    let lab = Lab::governed().then("r", "ci policy/worktrees.toml 'branch = \"team/{name}\"'");
    for (args, name, branch) in [
        ("a", "a", "team/a"),
        ("feat/login", "feat-login", "feat/login"),
        ("b --branch JIRA-1", "b", "JIRA-1"),
    ] {
        let path = lab.sh("r", &format!("git msd dispatch {args}"));
        assert_eq!(lab.row(name)["branch"], branch);
        lab.sh(&path, &format!("git msd check --fresh; ci {name}"));
        lab.msd("r", &format!("land {branch} --reap")).ok();
    }

    lab.msd("r", "dispatch c --branch 'a b'").refused(1, "bad-name");
    lab.msd("r", "dispatch release/1").refused(1, "protected-branch");
    lab.sh("r", "ci policy/worktrees.toml '' 'branch = \"fixed\"'");
    assert_eq!(lab.msd("r", "dispatch c").refused(2, "bad-policy")["line"], 2);
}

#[test]
fn a_branch_that_exists_is_taken_as_it_is() {
    let lab = with_remote(Lab::new())
        .then("forge", "git switch -qc feat/remote; ci theirs; git push -q origin HEAD")
        .then(
            "r",
            "git fetch -q; git switch -qc feat/local; ci begun; git switch -q main; ci later",
        );
    let tip = lab.rev("r", "feat/local");

    lab.sh("r", "hook post-checkout 'rm \"$0\"; exit 1'");
    lab.msd("r", "dispatch feat/local").refused(1, "rejected");
    assert_eq!(lab.rev("r", "feat/local"), tip);

    lab.sh("r", "git msd dispatch feat/local; git msd dispatch feat/remote");
    lab.msd("r", "dispatch b --branch feat/local").refused(1, "in-use");
    lab.sh("r", "git msd land --all --reap; test -f begun -a -f theirs");
}

#[test]
fn work_goes_through_a_pull_request_and_is_reaped() {
    let lab = with_remote(Lab::worked());
    assert_eq!(lab.row("a")["published"], json!(null));
    lab.msd("r", "publish a --verify false").refused(1, "verify-failed");
    lab.msd("r", "publish a --dry-run").ok();
    assert_eq!(lab.sh("origin", "git branch --list agent-a"), "");

    let done = lab.msd("r", "publish a --verify 'test -f work'").ok().json();
    assert_says(&done["done"][0]["detail"], "gh pr create --fill --head agent-a --base main");
    assert_eq!(lab.row("a")["published"], "current");
    lab.sh("w", "ci more");
    assert_eq!(lab.row("a")["published"], "stale");

    lab.sh("r", "git msd publish a; git msd reap --fetch; test -d ../w");
    lab.sh("forge", SQUASH);
    lab.sh(
        "r",
        "git msd reap --fetch; test ! -e ../w -a -f more; test -z \"$(git branch --list agent-a)\"",
    );
}

#[test]
fn a_rebase_is_pushed_with_a_lease_that_spares_a_reviewers_commit() {
    let lab = published()
        .then("forge", MOVE_MAIN)
        .then("r", "git msd sync a --rebase --fetch; git msd publish a");
    assert_eq!(lab.rev("origin", "agent-a"), lab.rev("w", "HEAD"));

    lab.sh("forge", &format!("{REVIEW}; ci reviewed; git push -q"));
    let reviewed = lab.rev("origin", "agent-a");
    lab.sh("r", "ci later; git fetch -q; git msd sync a --rebase");
    assert_says(
        &lab.msd("r", "publish a").refused(1, "rejected")["hint"],
        "`git msd sync a --pull`",
    );
    assert_eq!(lab.rev("origin", "agent-a"), reviewed);

    lab.sh("r", &format!("git msd sync a --pull; git msd publish a; git -C ../origin merge-base --is-ancestor {reviewed} agent-a"));
}

#[test]
fn a_squash_with_a_reviewers_commit_is_reaped_where_that_can_be_proven() {
    let elsewhere =
        published().then("forge", &format!("{REVIEW}; ci reviewed; git push -q; {SQUASH}"));
    elsewhere.sh("r", "git msd reap --fetch; test ! -e ../w");

    let rewrite = format!("{REVIEW}; ci work reworded; git push -q");
    let seen = published().then("forge", &rewrite).then("r", "git fetch -q").then("forge", SQUASH);
    seen.sh("r", "git msd reap --fetch; test ! -e ../w");

    let unseen = published()
        .then("forge", &format!("{rewrite}; {SQUASH}"))
        .then("r", "git msd reap --fetch; test -d ../w");
    assert_eq!(unseen.row("a")["published"], "gone");
    assert_says(
        &unseen.msd("r", "status").finding("remote-gone")["hint"],
        "git msd reap --abandon a",
    );
}

#[test]
fn a_reviewers_commit_that_was_pulled_is_replayed_and_published_once() {
    let lab =
        published().then("forge", &format!("{REVIEW}; ci reviewed; git push -q; {MOVE_MAIN}"));
    lab.sh(
        "r",
        "git msd sync a --pull; git msd sync a --rebase; git msd publish a; test -f ../w/reviewed",
    );
    assert_eq!(lab.sh("origin", "git rev-list --count main..agent-a"), "3");
}

#[test]
fn a_recreated_worktree_does_not_push_over_a_reviewers_commit_that_was_pulled() {
    let lab = published()
        .then("forge", &format!("{REVIEW}; ci reviewed; git push -q"))
        .then("r", "git msd sync a --pull; git msd publish a; git msd repair a --recreate")
        .then("w", "ci afresh");
    lab.msd("r", "publish a").refused(1, "rejected");
    lab.sh(
        "r",
        "git msd sync a --pull; git msd publish a; git -C ../origin cat-file -e agent-a:reviewed",
    );
}

#[test]
fn commits_that_only_come_with_the_base_are_announced() {
    let lab = with_remote(Lab::new()).then("r", "git branch old; ci unpushed");
    lab.msd("r", "dispatch b --into old").ok().finding("ahead");
    lab.sh("r", "git msd dispatch a --path ../w; cd ../w; ci work");
    lab.msd("r", "publish a --remote ../origin").refused(1, "not-found");
    assert_says(&lab.msd("r", "publish a").ok().finding("ahead")["message"], "origin/main lacks");
}

#[test]
fn a_stack_is_published_from_the_bottom() {
    let lab = with_remote(Lab::worked())
        .then("r", "git msd dispatch b --on a --path ../b")
        .then("b", "ci top");
    lab.msd("r", "publish b").refused(1, "unlanded");
    lab.msd("r", "publish b a --dry-run").ok();
    assert_says(&lab.msd("r", "publish b a").ok().json()["done"][1]["detail"], "--base agent-a");

    lab.sh("forge", SQUASH);
    lab.sh("r", "git msd reap --fetch");
    lab.msd("r", "publish b").refused(1, "diverged");
    assert_eq!(
        lab.sh(
            "r",
            "(git msd sync b; git msd publish b) >&2; git rev-list --count main..origin/agent-b"
        ),
        "1"
    );
}

#[test]
fn a_target_behind_its_upstream_is_said_or_brought_up() {
    for args in ["dispatch b", "sync a", "land a", "reap"] {
        let lab = with_remote(Lab::worked()).then("forge", MOVE_MAIN);
        lab.msd("r", &format!("{args} --dry-run")).lacks("behind-upstream");
        lab.sh("r", "git fetch -q");
        lab.msd("r", args).ok().finding("behind-upstream");
    }

    let lab = with_remote(Lab::worked()).then("forge", MOVE_MAIN);
    lab.msd("r", "dispatch b --fetch --path ../b").lacks("behind-upstream");
    lab.sh("r", "git msd land a --fetch; test -f upstream -a -f ../b/upstream");

    lab.sh("forge", "ci more; FORGE=1 git push -q");
    let before = lab.rev("r", "main");
    lab.msd("r", "dispatch c --fetch").ok().finding("behind-upstream");
    assert_eq!(lab.rev("r", "main"), before);
}

#[test]
fn the_upstream_is_used_even_if_the_owners_edit_keeps_the_target_back() {
    let lab = with_remote(Lab::worked()).then("forge", MOVE_MAIN).then("r", "put upstream mine");
    lab.sh("r", "git msd dispatch b --fetch --path ../b; git msd sync a --fetch; test -f ../b/upstream -a -f ../w/upstream");
    assert_eq!(lab.read("r/upstream"), "mine");
}

#[test]
fn a_remote_that_is_absent_or_says_no_gives_its_cause() {
    let lab = Lab::worked();
    assert_says(&lab.msd("r", "publish a").refused(1, "rejected")["message"], "origin");
    lab.msd("r", "dispatch b --fetch --path ../b").refused(1, "fetch-failed");
    assert!(!lab.has("b"));

    let lab = with_remote(lab).then("origin", "hook update 'echo frozen today; exit 1'");
    assert_says(&lab.msd("r", "publish a").refused(1, "rejected")["message"], "frozen today");
    assert_eq!(lab.row("a")["published"], json!(null));
}

#[test]
fn a_remote_that_asks_for_a_password_with_no_terminal_changes_nothing() {
    // git asks as it would for a server, with no network.
    let ask = "echo url=https://example.invalid | GIT_TERMINAL_PROMPT=0 git credential fill #";
    let config = format!(
        "git config remote.origin.receivepack '{ask}'; git config remote.origin.uploadpack '{ask}'"
    );
    let lab = with_remote(Lab::worked()).then("r", &format!("ci later; {config}"));
    let refs = lab.sh("r", "git for-each-ref");

    for (args, code) in [("publish a", "rejected"), ("sync a --fetch", "fetch-failed")] {
        assert_says(&lab.msd("r", args).refused(1, code)["message"], "could not read Username");
    }
    assert_eq!(lab.sh("r", "git for-each-ref"), refs);
    assert_eq!(lab.row("a")["published"], json!(null));
}

#[test]
fn no_worker_pushes_to_a_protected_branch() {
    let role = "printf '[roles.pr]\\ncapabilities = [\"commit\", \"push\"]\\n' >> policy/roles.toml; git commit -qam role";
    let lab = with_remote(Lab::governed().then("r", role))
        .then("r", "git msd install git-hooks; git msd dispatch a --path ../w --as pr")
        .then("w", "ci work");
    let explain = |args: &str| lab.msd("w", &format!("explain --command 'git {args}'"));

    for args in [
        "push origin HEAD:main",
        "push origin main",
        "push -u origin @:refs/heads/release/1",
        "push --all",
        "push origin :",
    ] {
        explain(args).finding("protected-branch");
    }
    for args in ["push origin HEAD", "push", "push origin main:mine"] {
        explain(args).lacks("protected-branch");
    }
    assert!(
        lab.try_sh("w", "FORGE=1 git push origin HEAD:main")
            .exits(1)
            .stderr
            .contains("protected-branch")
    );
    lab.sh("w", "git push -q origin HEAD");
}

#[test]
fn path_and_diff_show_a_worktree_and_write_nothing() {
    let lab = Lab::worked()
        .then("w", "put README.md edited; put new/draft; put .env secret")
        .then("r", "ci later");
    let before = lab.bytes();
    assert_eq!(lab.sh("r", "git msd path a"), lab.root.join("w").display().to_string());
    assert_eq!(lab.sh("r", "git msd diff a -- --name-only"), "README.md\nnew/draft\nwork");
    assert!(lab.sh("w", "git msd diff a -- -- new").ends_with("+new/draft"));
    lab.try_sh("r", "git msd diff a -- --quiet").exits(1);
    assert!(lab.bytes() == before);

    lab.msd("r", "path b").refused(1, "not-found");
    lab.sh("r", "rm -rf ../w");
    lab.msd("r", "path a").refused(1, "missing");
    assert_eq!(lab.sh("r", "git msd diff a -- --name-only"), "work");
}

#[test]
fn a_command_runs_in_a_worktree_and_its_exit_is_passed_on() {
    let lab = Lab::worked();
    let tell =
        "sh -c 'echo $MSD_NAME $MSD_ROLE $(git branch --show-current) \"$1\"; exit 7' - '$(x) y'";
    assert_eq!(
        lab.try_sh("r", &format!("git msd run a -- {tell}")).exits(7).stdout,
        "a agent-a $(x) y\n"
    );
    assert_eq!(
        lab.try_sh("r", &format!("git msd dispatch b -- {tell}")).exits(7).stdout,
        "b executor agent-b $(x) y\n"
    );
    lab.try_sh("r", "git msd run a -- no-such-program").exits(127);
    lab.sh("r", "git msd dispatch c --dry-run -- false; git msd run --all -- test -f README.md");

    let run = lab.try_sh("r", "git msd run --all -- test -f work").exits(1);
    assert!(run.stderr.contains("command-failed]: b:") && !run.stderr.contains("]: a:"));
}

#[test]
fn the_guard_sees_through_run_and_dispatch() {
    let lab = Lab::worked();
    for line in [
        "run a -- git reset --hard",
        "dispatch b -- sh -c \"git reset --hard\"",
        "land a --verify \"git reset --hard\"",
    ] {
        let needs = lab.msd("r", &format!("explain --command 'git msd {line}'")).json()["needs"]
            .to_string();
        assert!(needs.contains("reset") && needs.contains("worktree"), "{line}: {needs}");
    }
    lab.msd("w", "explain --command 'git msd diff a; git msd path a; git msd report done'")
        .lacks("not-permitted");
}

#[test]
fn an_owner_in_a_workers_folder_is_told_the_command() {
    let lab = Lab::worked();
    let refusal = lab.msd("w", "land . --reap").refused(1, "not-permitted");
    lab.sh("w", refusal["hint"].as_str().unwrap().split('`').nth(1).unwrap());
    assert!(lab.has("r/work") && !lab.has("w"));
}

#[test]
fn adopt_changes_the_terms_only_when_asked_and_keeps_the_record() {
    let lab = Lab::dispatched("--task first")
        .then("w", "ci work; git commit -q --amend -m again")
        .then("r", "git branch next");
    lab.msd("r", "adopt a --as delegate").refused(1, "exists");
    lab.msd("r", "adopt a --update --as delegate --into next").finding("role-exceeded");

    let row = lab.row("a");
    assert_eq!(
        [&row["role"], &row["target"], &row["task"], &row["state"]],
        ["delegate", "next", "first", "blocked"]
    );
}

#[test]
fn status_says_what_each_is_doing() {
    let lab = Lab::dispatched("--task 'Add the client'")
        .then("w", "ci README.md one two")
        .then(
            "r",
            "for n in b c d; do git msd dispatch $n --path ../$n; done; git msd dispatch e --on a",
        )
        .then("b", "ci README.md three; git msd report done")
        .then("c", "put README.md four")
        .then("d", "git msd report stuck 'needs a key'");

    let row = lab.row("a");
    assert_eq!(
        json!([row["subject"], row["added"], row["removed"], row["conflicts"]]),
        json!(["write README.md", 2, 1, []])
    );
    let overlaps: Vec<_> = lab
        .msd("r", "status")
        .findings()
        .into_iter()
        .filter(|own| own["code"] == "overlap")
        .collect();
    assert_eq!(overlaps.len(), 1);
    assert_eq!(overlaps[0]["message"], "a, b and c conflict in README.md");

    let table = lab.sh("r", "COLUMNS=80 git msd status");
    for (line, word) in
        table.lines().skip(1).zip(["Add the client", "done", "editing", "stuck", "(on a)"])
    {
        assert!(line.contains(word) && line.chars().count() <= 80, "{table}");
    }

    lab.sh("r", "git msd land b");
    assert_eq!(lab.row("a")["conflicts"], json!(["README.md"]));
    assert_says(&lab.msd("r", "status").finding("conflict")["hint"], "git msd sync a --hand-over");
}

#[test]
fn a_name_is_never_cut() {
    let name = "a-long-name-".repeat(5);
    let lab = Lab::new().then(
        "r",
        &format!("git msd dispatch {name} --task '{}'; git msd dispatch b", "word ".repeat(40)),
    );
    let table = lab.sh("r", "COLUMNS=70 git msd status");
    assert!(
        table.contains(&name) && table.lines().all(|line| line.chars().count() <= 70),
        "{table}"
    );
}

#[test]
fn a_projects_own_task_statuses_mean_what_its_transitions_say() {
    let state = "ci policy/state.toml '[tasks.transitions]' 'todo = [\"doing\"]' 'doing = [\"done\"]' 'done = []'";
    let task = |status: &str, word: &str| {
        format!("ci .project/tasks/tasks-x.md --- 'status: {status}' --- '- [ ] {word}'")
    };
    let lab = Lab::governed().then(
        "r",
        &format!(
            "{state}; {}; git msd dispatch a --path ../w; git msd dispatch b --path ../b",
            task("todo", "one")
        ),
    );

    for (status, is_claimed) in [("todo", false), ("doing", true)] {
        lab.sh("w", &task(status, "One"));
        lab.sh("b", &task(status, "One"));
        assert_eq!(lab.msd("r", "status").has("double-claim"), is_claimed);
        assert_eq!(lab.msd("r", "land --all --dry-run").has("unfinished"), is_claimed);
    }
}

#[test]
fn watch_draws_again_until_nobody_reads() {
    let lab = Lab::worked();
    assert_eq!(lab.sh("r", "git msd status --watch | grep -m2 -c ^NAME"), "2");
    lab.msd("r", "status --watch").refused(2, "usage");
}

#[test]
fn every_format_has_the_result_and_the_worktree_and_text_stays_text() {
    let lab = Lab::governed();
    let task = "<img src=x> | [a](b) @all\n::error::x \u{1b}[31m `y`";
    lab.feed("r", &["dispatch", "zebra", "--path", "../w", "--task", task], "").ok();
    lab.feed("w", &["report", "stuck", task], "").ok();
    lab.sh("r", "git msd dispatch yak; git msd reap --abandon yak");

    for format in ["human", "markdown", "github", "sarif"] {
        let print = |args: &str| {
            let Run { stdout, stderr, .. } =
                lab.try_sh("r", &format!("git msd --format {format} {args}"));
            stdout + &stderr
        };
        for (args, word) in [
            ("status", "zebra"),
            ("path zebra", "/w"),
            ("records", "executor-self-repair"),
            ("restore", "yak"),
            ("explain", "orchestrator"),
            ("sync zebra", "zebra"),
        ] {
            assert!(print(args).contains(word), "{format} {args}: {}", print(args));
        }
        assert!(print("land zebra").contains("zebra: it has no commit"), "{format}");

        let status = print("status");
        assert!(!status.contains('\u{1b}') && !status.contains("\n::error::x"), "{status}");
        assert!(
            format != "markdown" || !status.contains("<img") && !status.contains("@all"),
            "{status}"
        );
    }
    lab.msd("r", "diff zebra").refused(2, "usage");
}

#[test]
fn completion_offers_the_worktrees_and_runs_nothing_in_their_names() {
    let lab = Lab::dispatched("")
        .then("r", "git branch 'agent-$(touch${IFS}x)'; git msd install completion --prefix ../p");
    let complete = |words: &str| {
        let script = format!(
            "source ../p/share/bash-completion/completions/git-msd; COMP_WORDS=(git msd {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _git_msd; echo ${{COMPREPLY[@]}}"
        );
        Run::of(lab.command("r", "bash").args(["-c", &script]), b"").stdout
    };
    assert!(complete("land ''").starts_with("a agent-\\$\\(") && !lab.has("r/x"));
    assert_eq!(complete("land --strategy sq"), "squash\n");
}
