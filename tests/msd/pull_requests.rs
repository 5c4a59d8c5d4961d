//! Forks, push addresses, reviewers who rewrite, and the command that opens a pull request.

use serde_json::json;

use crate::lab::{Lab, assert_says};

/// `team` is the project, `fork` a fork of it, and `forge` a clone in which others work on both.
fn lab() -> Lab {
    Lab::trusting("verify = 'true'").then(
        "r",
        "git clone -q --bare . ../team; git clone -q --bare . ../fork; git remote add origin ../team; git push -qu origin main
         git clone -q ../team ../forge; git -C ../forge remote add fork ../fork",
    )
}

/// Each way to have work pushed to the fork.
const TO_THE_FORK: &[&str] = &[
    "git remote add mine ../fork; git config remote.pushDefault mine",
    "git remote set-url --push origin ../fork",
    "git config url.$PWD/../fork.pushInsteadOf $PWD/../team; git remote set-url origin $PWD/../team",
    "git config branch.agent-a.pushRemote \"$PWD/../fork\"",
];

const TAKE_OUT_KEY: &str =
    "git fetch -q fork; git checkout -q fork/agent-a~; git push -qf fork HEAD:agent-a";
const SQUASH: &str = "git fetch -q fork; git checkout -q fork/agent-a; echo reviewer >> work; git commit -qam suggestion; pr=$(git rev-parse HEAD)
    git switch -q main; git merge -q --squash $pr; git commit -qm 'Work (#1)'; git push -q origin main; git push -q fork :agent-a";

#[test]
fn work_goes_through_a_fork_a_rewrite_and_a_squash_also_under_the_queue() {
    for (index, setting) in TO_THE_FORK.iter().enumerate() {
        let deliver = ["publish a", "queue"][index % 2];
        let lab = lab().then("r", &format!("ci policy/worktrees.toml 'deliver = \"publish\"'; git push -q; git -C ../forge pull -q; {setting}"));
        lab.work("a", "ci work; ci key; git msd report done");
        assert_says(&lab.msd("r", "land a").refused(1, "publish-only")["hint"], "publish a");
        lab.msd("r", deliver).ok();
        assert_eq!(lab.sh("team", "git branch --list agent-a"), "", "{setting}");

        lab.sh("forge", TAKE_OUT_KEY);
        lab.sh("a", "ci more; git msd report done");
        lab.msd("r", "publish a --fetch").refused(1, "rejected");
        lab.follow(&lab.msd("r", deliver).refused(1, "rejected"));
        lab.sh("a", "git msd report done");
        lab.msd("r", deliver).ok();
        assert_eq!(
            lab.sh("fork", "git log --format=%s -2 agent-a; git log --oneline agent-a -- key"),
            "write more\nwrite work",
            "{setting}"
        );

        lab.sh("forge", SQUASH);
        lab.sh("r", "git msd reap --fetch");
        assert_eq!(
            (lab.has("a"), lab.has("r/key"), lab.read("r/work")),
            (false, false, "work\nreviewer".into()),
            "{setting}"
        );
    }
}

#[test]
fn what_a_reviewer_took_out_stays_out_whatever_has_happened_since() {
    let mend =
        "git rm -q key; git commit -q --no-edit; cd ../r; git msd publish a || git msd sync a";
    for (meanwhile, afterwards) in [
        ("true", "true"),
        ("cd ../r; ci newer; git push -q; git msd sync a", "test -e newer"),
        (
            "ci more; cd ../r; ci newer; git push -q; git msd sync a --rebase",
            "test -e newer -a -e more",
        ),
        ("ci key edited", mend),
    ] {
        let lab = lab().then("r", TO_THE_FORK[0]);
        lab.work("a", "ci work; ci key; git -C ../r msd publish a").sh("forge", TAKE_OUT_KEY);
        lab.sh("a", meanwhile);
        lab.msd("r", "publish a").refused(1, "rejected");
        lab.sh("r", &format!("git msd sync a --pull --hand-over; cd ../a; {afterwards}"));
        lab.msd("r", "publish a").ok();
        assert_eq!(
            lab.sh(
                "fork",
                "git log --full-history --oneline agent-a -- key; git show agent-a:work"
            ),
            "work",
            "{meanwhile}"
        );
    }
}

#[test]
fn a_forges_rebase_is_adopted_and_each_commit_is_there_once() {
    let lab = lab();
    lab.work("a", "ci work; git -C ../r msd publish a; ci more");
    lab.sh("forge", "ci other; git push -q; git fetch -q; git switch -q agent-a; git rebase -q main; git push -qf");
    lab.sh("r", "git msd sync a --pull; git msd publish a");
    assert_eq!(lab.sh("team", "git log --format=%s main..agent-a"), "write more\nwrite work");
}

#[test]
fn a_worker_mends_someone_elses_pull_request_in_their_fork() {
    let remote = "git remote add them ../fork; git fetch -q them";
    for (branch, setting) in [
        ("fix", format!("{remote}; git config remote.pushDefault origin")),
        ("fix", "git fetch -q ../fork fix:fix; git config branch.fix.remote $PWD/../fork; git config branch.fix.merge refs/heads/fix".into()),
        ("main", format!("{remote}; git branch -q --track fix them/main; git config push.default upstream")),
    ] {
        let lab = lab().then("forge", &format!("ci theirs; git push -q fork HEAD:{branch}")).then("r", &setting);
        lab.sh("r", "git msd dispatch a --branch fix --path ../a; cd ../a; test -e theirs; ci mended; cd ../r; git msd publish a");
        assert_eq!(lab.sh(".", &format!("git -C fork show {branch}:mended; git -C team branch")), "mended\n* main", "{setting}");
    }
}

#[test]
fn a_contributors_own_rewrite_is_not_undone_and_the_target_is_never_pushed_to() {
    let lab = lab().then("forge", "ci theirs; ci key; git push -q fork HEAD:fix; git push -q origin HEAD:refs/heads/twice; git push -q fork HEAD:refs/heads/twice");
    lab.sh("r", "git remote add them ../fork; git remote add others ../team; git fetch -q --multiple them others; git msd dispatch a --branch fix --path ../a; cd ../a; ci mended");
    lab.msd("r", "dispatch b --branch twice").refused(1, "not-found");
    lab.sh("forge", "git push -qf fork HEAD~:fix");
    lab.msd("r", "publish a").refused(1, "rejected");
    lab.follow(&lab.msd("r", "publish a --fetch").refused(1, "rejected"));
    lab.sh("r", "git msd publish a");
    assert_eq!(lab.sh("fork", "git log --format=%s -2 fix"), "write mended\nwrite theirs");

    lab.work("c", "ci work; git branch -qu origin/main; git config push.default upstream");
    lab.msd("r", "publish c").refused(1, "protected-branch");
}

#[test]
fn a_deleted_branch_is_landed_only_if_the_target_has_all_of_its_lines() {
    for (squash, state) in [
        ("ci list a mine theirs c", "landed"),
        ("ci list a b mine theirs c", "unlanded"),
        ("ci list mine a c", "unlanded"),
    ] {
        let lab = lab().then("r", "ci list a b c; git push -q");
        lab.work("a", "ci list a mine c; git -C ../r msd publish a");
        lab.sh("forge", &format!("git pull -q; {squash}; git push -q origin main :agent-a"));
        assert_says(&lab.msd("r", "publish a").refused(1, "rejected")["hint"], "has deleted");
        lab.sh("r", "git msd dispatch other --fetch; git fetch -q --prune");
        assert_eq!(lab.row("a")["state"], state, "{squash}");
        lab.msd("r", "status").lacks("conflict");
    }
}

#[test]
fn pre_push_runs_in_the_worktree_and_shares_its_input() {
    let lab = lab()
        .then("r", "ci check false; git push -q; hook pre-push 'cat > $HOME.seen; sh ./check'");
    lab.sh("r", "git msd dispatch a --path ../deep/a; cd ../deep/a; ci check true");
    lab.work("b", "ci work");
    let refusal = lab.msd("r", "install git-hooks").finding("exists");
    let line = refusal["hint"].as_str().unwrap().split('`').nth(1).unwrap();
    lab.write(
        "r/.git/hooks/pre-push",
        lab.read("r/.git/hooks/pre-push").replacen('\n', &format!("\n{line}\n"), 1),
    );

    lab.msd("r", "publish b").refused(1, "rejected");
    lab.msd("r", "publish a").ok();
    assert!(lab.read("home.seen").contains("refs/heads/agent-a"));
    assert!(lab.try_sh("b", "git push origin HEAD").stderr.contains("not-permitted"));
}

#[test]
fn the_printed_command_names_the_fork_and_pushes_nothing() {
    for (host, expected) in [
        (
            "github.com",
            "`gh pr create --head me:agent-b --base main --repo github.com/team/shop --title 'Do b' --body 'Do b'`",
        ),
        (
            "gitlab.com",
            "`glab mr create --source-branch agent-b --target-branch main --repo https://gitlab.com/team/shop --head https://gitlab.com/me/shop --title 'Do b' --description 'Do b' --yes`",
        ),
    ] {
        let lab = lab().then(
            "r",
            &format!(
                "git config url.$PWD/../team.insteadOf https://{host}/team/shop.git; git config url.$PWD/../fork.insteadOf git@{host}:me/shop.git
                 git remote set-url origin https://{host}/team/shop.git; git remote add mine git@{host}:me/shop.git; git config remote.pushDefault mine"
            ),
        );
        lab.work("a", "ci work; git msd report done");
        lab.sh("r", "git msd dispatch b --on a --task 'Do b' --path ../b; cd ../b; ci more; git msd report done");
        assert_says(&lab.msd("r", "publish --ready").ok().json()["done"][1]["detail"], expected);
        assert_eq!(lab.msd("r", "publish --ready").ok().json()["done"], json!([]));
    }
}

/// With `a` published to the team's repository: `work`, and then a `key` that should not be there.
fn published() -> Lab {
    let lab = lab();
    lab.work("a", "ci work; ci key");
    lab.then("r", "git msd publish a")
}

const DROP_LAST: &str =
    "git fetch -q; git checkout -q origin/agent-a~; git push -qf origin HEAD:agent-a";

#[test]
fn what_was_taken_out_of_a_parent_does_not_come_back_with_its_child() {
    let lab = published().then("r", "git msd dispatch b --path ../b --on a; cd ../b; ci child");
    lab.sh("forge", DROP_LAST);
    lab.follow(&lab.msd("r", "publish b --fetch").refused(1, "rejected"));
    lab.msd("r", "publish b").ok();
    assert_eq!(lab.sh("team", "git log --oneline agent-b -- key"), "");
}

#[test]
fn what_was_taken_out_of_a_branch_does_not_come_back_once_that_is_deleted() {
    let lab = published().then("forge", DROP_LAST).then("r", "git fetch -q");
    lab.sh("forge", "git push -q origin :agent-a");
    lab.sh("a", "ci more");
    lab.follow(&lab.msd("r", "publish a --fetch").refused(1, "rejected"));
    lab.msd("r", "publish a").ok();
    assert_eq!(lab.sh("team", "git log --format=%s agent-a -- key more"), "write more");
}

#[test]
fn a_commit_that_came_by_plain_git_is_not_pushed_back_after_its_author_dropped_it() {
    let suggest =
        "git fetch -q; git checkout -q origin/agent-a; ci slip; git push -q origin HEAD:agent-a";
    let lab = published().then("forge", suggest).then("a", "git pull -q origin agent-a; ci more");
    lab.sh("forge", DROP_LAST);
    lab.msd("r", "publish a --fetch --accept role-exceeded").refused(1, "rejected");

    // As `gh pr checkout` leaves a pull request from a fork.
    let lab =
        self::lab().then("forge", "git switch -qc fix; ci work; ci key; git push -q fork fix");
    lab.sh(
        "r",
        "fork=$PWD/../fork; git fetch -q $fork fix:fix; git config branch.fix.merge refs/heads/fix
         git config branch.fix.remote $fork; git config branch.fix.pushRemote $fork
         git msd dispatch a --path ../a --branch fix; cd ../a; ci more",
    );
    lab.sh("forge", "git push -qf fork fix~:fix");
    lab.msd("r", "publish a --fetch").refused(1, "rejected");
}

#[test]
fn a_closed_request_has_not_landed_because_its_line_turns_up_elsewhere() {
    let lab = lab().then("r", "ci m 'def a' go; git push -q");
    lab.work("a", "ci m 'def a' go audit");
    lab.sh("r", "git msd publish a");
    lab.sh(
        "forge",
        "git pull -q; ci m 'def a' go 'def b' stop audit; git push -q origin main :agent-a",
    );
    lab.msd("r", "reap --fetch");
    assert!(lab.has("a"));
}
