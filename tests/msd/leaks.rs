//! Secrets stay out of history, out of prompts, and away from other users.

use std::os::unix::fs::PermissionsExt;

use crate::lab::{Lab, assert_says};

const SECRET: &str = "TOKEN=made-up-123";

/// `w` is dispatched as `a`, and has a copy of the owner's `.env`.
fn with_copied_secret() -> Lab {
    let lab = Lab::new();
    lab.sh("r", &format!("ci .worktreeinclude .env; put .env {SECRET}"));
    lab.then("r", "git msd dispatch a --path ../w --task 'Do a'")
}

fn with_rule_against_keys() -> Lab {
    let lab = Lab::new();
    lab.write("r/policy/msd.toml", "version = 1");
    lab.write("r/decisions/0001-keys.md", "# No keys\n\nStatus: accepted");
    lab.write(
        "r/decisions/0001-keys.toml",
        "governs = ['src']\n[[forbid]]\nid = 'no-keys'\npaths = ['**']\nadds = 'made-up-[0-9]+'",
    );
    lab.then("r", "git add .; git commit -qm policy; git msd dispatch a --path ../w")
}

fn with_remote(lab: Lab) -> Lab {
    lab.then(
        "r",
        "git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main",
    )
}

fn mode(lab: &Lab, path: &str) -> u32 {
    lab.root.join(path).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_copied_file_is_refused_however_it_got_into_a_commit() {
    for script in [
        "git add -f .env",
        "put .gitignore other; git add .",
        "cp .env settings.txt; git add .",
        "cp .env README.md; git add .",
        "echo MORE=1 >>.env; git add -f .env",
    ] {
        let lab = with_remote(with_copied_secret());
        lab.sh("w", &format!("{script}; git commit -qm work"));

        lab.msd("w", "report done").refused(1, "private-file");
        lab.msd("r", "publish a").refused(1, "private-file");
        lab.sh("r", "rm .env");
        lab.msd("r", "land a").refused(1, "private-file");
    }
}

#[test]
fn a_copy_that_a_host_made_is_private_too() {
    let lab = Lab::new().then("r", &format!("ci .worktreeinclude .env; put .env {SECRET}"));
    lab.sh("r", "git worktree add -q ../w -b agent-a; cp .env ../w");
    lab.sh("w", "git add -f .env; git commit -qm work");

    lab.msd("r", "land agent-a --into main").refused(1, "private-file");
}

#[test]
fn a_file_that_only_resembles_a_copied_one_lands() {
    let lab = Lab::new().then("r", "ci .env.example TOKEN=example; cp .env.example .env");
    lab.sh("r", "ci .worktreeinclude '.env*'; git msd dispatch a --path ../w");
    lab.sh("w", "cp .env.example sample; git add .; ci .env.test TOKEN=none");

    lab.msd("r", "land a").lacks("squashed");
}

#[test]
fn the_guard_and_the_hook_stop_a_copied_file_on_its_way_into_a_commit() {
    let lab = with_copied_secret().then("w", "put ignored/fixture");
    for line in [
        "git add -f .env",
        "git add -Af",
        "cd src && git add --force ../.e*",
        "git update-index --add .env",
    ] {
        let denial = lab.guard("w", line).exits(2);
        assert!(denial.stderr.contains("private-file"), "{line}: {denial:?}");
    }
    lab.guard("w", "git add -f ignored/fixture").ok();
    lab.guard("w", "git add .").ok();

    lab.sh("r", "git msd install git-hooks");
    let commit = lab.try_sh("w", "git add -f .env; git commit -m work").exits(1);
    assert!(commit.stderr.contains("private-file"), "{commit:?}");
}

#[test]
fn a_secret_that_was_taken_out_reaches_neither_the_target_nor_the_remote() {
    let by_file = "git add -f .env; ci one; git rm -q --cached .env; ci two";
    let by_rule = "ci one made-up-123; ci one safe; ci two";
    let in_a_merge = "ci two; git -C ../r commit -qm later --allow-empty
        git -C ../r msd sync a; ci one made-up-123; ci one safe";
    for (lab, script) in [
        (with_copied_secret(), by_file),
        (with_rule_against_keys(), by_rule),
        (with_rule_against_keys(), in_a_merge),
    ] {
        let lab = with_remote(lab).then("w", &format!("{script}; git msd report done"));
        lab.msd("r", "land a --dry-run").ok().finding("squashed");

        lab.msd("r", "publish --ready").ok().finding("squashed");
        assert!(!lab.sh("origin", "git log --all -p -m").contains("made-up-123"));
        assert_eq!(lab.rev("origin", "agent-a"), lab.rev("w", "HEAD"));
        assert_eq!(lab.row("a")["report"]["kind"], "done");

        lab.sh("w", &script.replace("two", "three"));
        lab.msd("r", "land a").ok().finding("squashed");
        assert!(!lab.sh("r", "git log main -p -m").contains("made-up-123"));
        assert!(lab.has("r/one") && lab.has("r/two"));
    }
}

#[test]
fn a_second_publication_squashes_only_what_is_new() {
    let lab = with_remote(with_rule_against_keys()).then("w", "ci one");
    lab.msd("r", "publish a").lacks("squashed");
    let published = lab.rev("w", "HEAD");

    lab.sh("w", "ci two made-up-123; ci two safe");
    lab.msd("r", "publish a").ok().finding("squashed");
    assert_eq!(lab.rev("origin", "agent-a~"), published);
}

#[test]
fn a_forbidden_line_that_the_target_has_already_squashes_nothing() {
    let lab = with_rule_against_keys().then("w", "ci one");
    lab.sh("r", "ci legacy made-up-7; git msd sync a");
    lab.sh("w", "ci legacy gone; ci legacy made-up-7; ci two");

    lab.msd("r", "land a").lacks("squashed");
}

#[test]
fn a_commit_and_a_pull_request_quote_only_the_first_line_of_a_task() {
    let task = "--task \"$(printf 'Mend the login\\n\\nThe password is made-up-123.')\"";
    let lab = with_remote(Lab::new())
        .then("r", "git config url.../origin.insteadOf https://gitlab.example.invalid/o/r");
    lab.sh("r", "git remote set-url origin https://gitlab.example.invalid/o/r");
    lab.sh("r", &format!("git msd dispatch a --path ../w {task}; (cd ../w; ci work); ci later"));

    let published = lab.msd("r", "publish a").ok().json();
    assert_says(&published["done"][0]["detail"], "Mend the login");
    assert!(!published.to_string().contains("made-up"));

    lab.sh("r", "git msd land a; git msd revert a");
    lab.sh("w", "ci mended; git msd report done");
    lab.sh("r", "git msd land a --strategy squash");
    let log = lab.sh("r", "git log --all");
    assert!(log.contains("Mend the login") && !log.contains("made-up"), "{log}");
}

#[test]
fn a_judge_is_sent_an_untracked_file_only_if_a_record_governs_it() {
    let lab = with_rule_against_keys()
        .then("w", "put .env.local PASSWORD=hunter2; put src/new.rs drafted");

    let prompt = lab.sh("w", "git msd triage --worktree --print-prompt");
    assert!(prompt.contains("drafted") && !prompt.contains("hunter2"), "{prompt}");
}

#[test]
fn the_checkouts_of_a_private_repository_are_private() {
    let lab = Lab::new().then("r", "git config msd.verify 'echo printed'; chmod 700 .");
    lab.sh("r", "umask 022; git msd dispatch a; git msd dispatch b --path ../deep/b");
    lab.sh("r.worktrees/a", "ci work");
    lab.sh("r", "umask 022; git msd land a; chmod 755 ../deep/b; git msd reap --abandon b; git msd restore b");

    for folder in ["r.worktrees", "r.worktrees/a", "deep/b", &lab.gate()] {
        assert_eq!(mode(&lab, folder), 0o700, "{folder}");
    }
}

#[test]
fn copies_and_logs_are_private_in_an_open_repository() {
    let lab = Lab::new()
        .then("r", "ci .worktreeinclude ignored/; git config msd.verify 'cat ignored/key'");
    lab.sh("r", "umask 022; put ignored/key; chmod 755 . .git; chmod 700 ignored");
    lab.sh("r", "umask 022; git msd dispatch a --path ../w; (cd ../w; ci work); git msd land a");

    assert_eq!(mode(&lab, "w"), 0o755);
    assert_eq!(mode(&lab, "w/ignored"), 0o700);
    for file in ["logs/a-verify.log", "events/00000001.jsonl", "private-files.json"] {
        assert_eq!(mode(&lab, &format!("r/.git/msd/{file}")), 0o600, "{file}");
    }
}

#[test]
fn the_clone_for_a_commit_hook_is_private() {
    let lab = Lab::worked().then("r", "ci later; hook pre-merge-commit 'ls -ld . >\"$HOME/mode\"'");
    lab.sh("r", "mkdir -p \"$HOME\"; umask 022; git msd land a");

    assert!(lab.read("home/mode").starts_with("drwx------"));
}

/// A project whose `.worktreeinclude` names a secret with Windows line endings, and the worktree `w`.
fn with_secret() -> Lab {
    let project = "ci .gitignore .env; ci .worktreeinclude .env; ci .gitattributes '* text=auto'";
    Lab::new().then(
        "r",
        &format!(
            "{project}; printf 'TOKEN=made_up_1\\r\\n' > .env; git msd dispatch a --path ../w"
        ),
    )
}

#[test]
fn a_private_file_is_known_after_git_has_converted_it_or_its_worker_has_added_to_it() {
    for slip in ["cp .env copy", "echo PORT=1 >> .env; mv .env copy"] {
        let lab = with_secret().then("w", &format!("{slip}; git add -A; git commit -qm slip"));
        lab.msd("r", "land a").refused(1, "private-file");
    }
}

#[test]
fn shelve_leaves_private_files_where_they_are() {
    let lab = with_secret().then("w", "chmod 755 .; chmod 644 $(git rev-parse --git-path HEAD); put .gitignore x; put key; chmod 600 key");
    assert_eq!(lab.msd("w", "shelve").ok().json()["paths"], serde_json::json!([".gitignore"]));
    assert!(lab.has("w/.env") && lab.has("w/key"));
}

#[test]
fn settings_are_put_back_when_setup_is_interrupted() {
    let lab = Lab::new()
        .then("r", "git config msd.setup 'git config user.signingKey x; kill $PPID; sleep 5'");
    lab.try_sh("r", "git-msd dispatch a --path ../w").exits(143);
    lab.try_sh("r", "git config user.signingKey").exits(1);
}

#[test]
fn what_a_clean_filter_hides_goes_to_the_trash_before_a_landing_overwrites_it() {
    let lab = Lab::new().then("r", "ci .gitattributes '*.nb filter=strip'; git config filter.strip.clean 'grep -v OUT'; ci a.nb one");
    lab.work("a", "ci a.nb two").sh("r", "put a.nb one OUT; git add a.nb; git msd land a");
    assert_eq!(lab.sh("r", "cat a.nb .git/msd/trash/*/files/a.nb"), "two\none\nOUT");
}
