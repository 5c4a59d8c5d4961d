//! What shell lines need. `data/commands.jsonl` is model-written and model-labelled.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::lab::{Lab, seeded};

fn lab() -> Lab {
    Lab::new()
        .then("r", "for name in phase-2 feature/login old-spike task-7; do git branch $name; done")
}

fn needs(lab: &Lab, line: &str) -> Value {
    lab.feed("r", &["explain", "--format=json", "--command", line], "").json()["needs"].clone()
}

fn corpus() -> Vec<(String, Value)> {
    let rows = include_str!("../data/commands.jsonl")
        .lines()
        .map(|row| serde_json::from_str::<Value>(row).unwrap());
    rows.map(|row| (row["command"].as_str().unwrap().to_owned(), row["needs"].clone())).collect()
}

/// Each line of `table` is the capabilities, `<-`, and a shell line in which `⏎` is a line break.
fn assert_table(lab: &Lab, table: &str) {
    let wrong = table.lines().filter_map(|row| {
        let (expected, line) = row.split_once("<- ")?;
        let found = needs(lab, &line.replace('⏎', "\n"));
        (found != json!(expected.split_whitespace().collect::<Vec<_>>()))
            .then(|| format!("{found} for {row}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_labelled_line_gets_its_needs_and_an_executor_gets_only_commit() {
    // On a protected branch it would not even get that.
    let lab = lab().then("r", "git switch -qc agent-a");
    for (line, labelled) in corpus() {
        let answer = lab
            .feed("r", &["explain", "--format=json", "--role=executor", "--command", &line], "")
            .json();
        let may = labelled.as_array().unwrap().iter().all(|need| need == "commit");
        assert_eq!((&answer["needs"], &answer["allowed"]), (&labelled, &json!(may)), "{line}");
    }
}

#[test]
fn shell_constructs_hide_nothing() {
    assert_table(
        &lab(),
        r#"
        reset   <- f() { git reset --hard; }; f
        reset   <- case x in x) git reset --hard;; esac
        reset   <- while true; do ! time git reset --hard & done
        reset   <- echo "${x:-$(git reset --hard)}"
        reset   <- echo $((1 + $(git reset --hard)))
        reset   <- [[ -n "$(git reset --hard)" ]]
        reset   <- diff <(git reset --hard) x
        reset   <- cat <<E⏎`git reset --hard`⏎E
        reset   <- cat <<E⏎$(echo ")"; git reset --hard)⏎E
        reset   <- g"i"t re\set $'--h\x61rd'
        reset   <- git {reset,--hard}
        reset   <- sh <<< 'git reset --hard'
        reset   <- printf '%s\n' 'git status' 'git reset --hard' | bash -s
        reset   <- cat <<'E' | sudo -u me sh⏎git reset --hard⏎E
        reset   <- bash -euo pipefail -c "cd $DIR && git reset --hard $BASE"
        reset   <- trap 'git reset --hard' EXIT
        reset   <- env -S 'git reset' --hard
        reset   <- flock /tmp/l -c 'git reset --hard'
        reset   <- uv run --with x git reset --hard
        reset   <- CMD='git reset --hard'; $CMD
        reset   <- alias g=git; g reset --hard
        reset   <- /usr/lib/git-core/git-reset --hard
        reset   <- git submodule foreach --recursive 'git reset --hard'
        reset   <- doppler run -- git -C . reset --hard
        reset   <- nix-shell --run 'git reset --hard'
                <- man git reset
        reset rewrite <- git rebase -x 'git reset --hard' main
        unknown <- curl -s example.invalid | sh
        unknown <- source <(make-script)
        unknown <- eval "$NEXT"
        unknown <- "$GIT" -C x reset
        unknown <- G=$(command -v git); "$G" push
        unknown <- $VCS reset --hard
        unknown <- eval "$(git config alias.x)"
        reset   <- run() { "$@"; }; run git reset --hard
        reset   <- $SUDO git reset --hard
                <- run() { "$@"; }
                <- $MAKE clean; $DOCKER push image; "$GIT" status
                <- T="$(git rev-parse --show-toplevel)/bin/tool"; f() { "$T" "$@"; }; f reset
                <- eval "$(pyenv init -)"; eval $(opam env); . <(direnv hook bash); eval `ssh-agent -s`
        switch  <- gh pr checkout 7
        merge push <- gh -R a/b pr merge 7 --squash
        push    <- glab mr create --fill
        push    <- glab mr create -fy
        force-move force-push switch <- gh pr close 7 -d
                <- gh pr close 7; gt log short; gt submit --dry-run; git town status; gh stack view; gt --help
        force-push <- gt submit --force
        rewrite skip-hooks <- gt modify -a --no-verify
        rewrite <- gh stack rebase
        force-push rewrite <- glab stack sync
        force-push merge rewrite <- git town sync
        force-push rewrite <- git-town compress
        unknown <- gt frobnicate
                <- gh pr view 7; gh pr merge --help
        commit skip-hooks <- HUSKY=0 git commit -m wip
        push skip-hooks <- export SKIP=lint; git push
        commit  <- export HUSKY=0; npm ci; git add .
                <- d=$(mktemp -d); cd "$d"; git init -q; git commit -m seed; git reset --hard
                <- git init -q repro && git -C repro config user.name t
        config  <- cd "$(mktemp -d)"; git init; git config --global user.name t
        reset   <- git init; git reset --hard
        reset   <- git init repro; cd repro; GIT_DIR=../.git git reset --hard
        unknown <- git frobnicate
        unknown <- echo 'unclosed
                <- "$PYTHON" -m pytest
                <- bash script.sh
                <- [[ $x == '$(git reset --hard)' ]]
                <- echo $((2 * (3 + 4)))
                <- cat <<E⏎cost: $((1 + 2)), \$(git clean -fd), 1) done⏎E
                <- sudo -l git reset --hard
    "#,
    );
}

#[test]
fn options_and_plumbing_are_read_as_git_reads_them() {
    assert_table(
        &lab(),
        r#"
        merge        <- git merge --ff main
        merge        <- git merge --ff-only --no-ff main
        merge        <- git merge -m --ff-only main
        align        <- git merge --ff-o main
        align stash  <- git merge --ff-only --autostash main
        align stash  <- git pull --autostash --ff-only
        align        <- git pull --autostash --no-autostash --ff-only
        config       <- git config $ARGS
        config       <- git config --global $(cat setting)
                     <- git config "$KEY"
                     <- git config branch.$(git branch --show-current).remote
        rewrite      <- git pull --rebase
        commit       <- git commit -m --amend
        commit       <- git commit -mn
        commit       <- git commit --amend --no-amend
        commit       <- git reset
        commit       <- git reset README.md
        commit       <- git reset HEAD~ -- README.md
        reset        <- git reset main
        reset        <- git reset "$BASE"
        discard      <- git checkout README.md
        discard      <- git restore -SW .
        discard      <- git clean -n --no-dry-run -f
        discard      <- git -c clean.requireForce=false clean -d
        discard switch <- git checkout -f main
        switch       <- git checkout -
        switch       <- git symbolic-ref HEAD refs/heads/main
        force-move   <- git update-ref -d refs/heads/main
        reset        <- git read-tree --reset -u main
        force-push   <- git push -uf origin +main
        push skip-hooks <- git push --no-veri
        commit skip-hooks <- GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hookspath GIT_CONFIG_VALUE_0=x git commit
        config       <- git remote add up url
        config       <- git config set a.b c
        stash        <- git stash -m list
        align        <- git msd align main
        worktree     <- git-msd --format json land --all
        commit       <- git msd records new decision X
                     <- git msd land --all --dry-run
                     <- git msd check --fresh && git msd status && git msd restore
                     <- git symbolic-ref --short HEAD
                     <- git config user.name
                     <- git fetch origin main
                     <- git worktree list --porcelain
    "#,
    );
}

#[test]
fn the_repository_says_what_is_an_alias_a_branch_or_a_path() {
    let lab = lab().then("r", "git config alias.undo 'reset --hard'; git config alias.again undo; git config alias.sh '!git stash && git clean'; git config alias.status 'reset --hard'; git branch notes.md; ci Makefile; rm Makefile");
    assert_table(
        &lab,
        "
        reset         <- git again
        discard stash <- git sh -fd
                      <- git status
        switch        <- git checkout notes.md
        discard       <- git checkout Makefile
        discard       <- cd src && git checkout main.rs
    ",
    );
}

#[test]
fn lines_that_need_nothing_change_nothing_in_git() {
    let lines = [
        "git status --short && git log --oneline -3 && git diff --stat main",
        "git clean -ndx; git clean --dry-run --force",
        "git stash list; git stash show || true",
        "git branch -a --merged main; git tag --list; git reflog",
        "git config --get core.bare; git config user.name || true",
        "git commit --dry-run -a; git add -n .; git rm -n README.md || true",
        "git worktree list; git worktree prune -n; git remote -v",
        "git symbolic-ref HEAD; git checkout HEAD; git bisect log || true",
        "git diff | git apply --check -R; git merge-tree main task-7",
        "echo 'git reset --hard' \"\\$(git clean -fd)\"; cat <<'E'\n$(git stash)\nE",
        "git -c alias.nuke='status -s' nuke; command -v git reset",
        "git msd status; git msd dispatch x --dry-run; git msd restore",
    ];
    let state = |lab: &Lab| {
        lab.checkout_state("r")
            + &lab.sh("r", "git for-each-ref; cat .git/config; git worktree list")
    };
    let lab = lab().then("r", "put README.md edited; put untracked");
    let before = state(&lab);
    for line in lines {
        assert_eq!(needs(&lab, line), json!([]), "{line}");
        lab.sh("r", line);
        assert_eq!(state(&lab), before, "{line}");
    }
}

fn quoted(line: &str) -> String {
    format!("'{}'", line.replace('\'', r"'\''"))
}

#[test]
fn wrapping_never_hides_a_capability_and_quoting_never_adds_one() {
    // `{}` takes a line as it is, and `{q}` in quotes.
    const WRAPPERS: &[&str] = &[
        "( {}\n)",
        "{ {}\n}",
        "true && {}",
        "if true; then {}\nfi",
        "for i in 1; do {}\ndone",
        "echo \"$( {}\n)\"",
        "sh -c {q}",
        "eval {q}",
        "env A=1 timeout -s KILL 5 bash -lc {q}",
        "sudo -u me nice -n 1 sh -c {q}",
        "xargs -n1 sh -c {q}",
        "find . -exec sh -c {q} \\;",
        "sh <<< {q}",
        "nohup command sh -c {q} &",
    ];
    const TEXTS: &[&str] = &[
        "echo {q}",
        "grep -e {q} file",
        "git log --grep {q}",
        "printf %s {q} > notes",
        "NOTE={q}",
        "cat <<< {q}",
    ];
    let (lab, corpus) = (lab(), corpus());
    let apply = |form: &str, line: &str| {
        if form.contains("{q}") {
            form.replace("{q}", &quoted(line))
        } else {
            form.replace("{}", line)
        }
    };
    let cases =
        (0..corpus.len(), proptest::collection::vec(0..WRAPPERS.len(), 1..4), 0..TEXTS.len());
    let outcome = seeded(200).run(&cases, |(index, wrappers, text)| {
        let (line, labelled) = &corpus[index];
        let wrapped =
            wrappers.iter().fold(line.clone(), |line, &wrapper| apply(WRAPPERS[wrapper], &line));
        let found = needs(&lab, &wrapped);
        prop_assert!(
            labelled
                .as_array()
                .unwrap()
                .iter()
                .all(|need| found.as_array().unwrap().contains(need)),
            "{found} for {wrapped}"
        );
        prop_assert_eq!(needs(&lab, &apply(TEXTS[text], &wrapped)), json!([]));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_guard_knows_each_of_our_subcommands_and_each_flag_that_takes_a_command() {
    let lab = lab();
    let listed =
        lab.sh("r", "git msd install man --prefix ../p >/dev/null; ls ../p/share/man/man1");
    let commands: Vec<_> = listed
        .lines()
        .filter_map(|page| page.strip_prefix("git-msd-")?.strip_suffix(".1"))
        .collect();
    let mut flags = 0;
    for command in commands.iter().map(|command| command.replace('-', " ")) {
        assert!(
            !needs(&lab, &format!("git msd {command}")).to_string().contains("unknown"),
            "{command}"
        );

        let help = lab.sh("r", &format!("git msd {command} -h"));
        for flag in help
            .lines()
            .filter_map(|line| line.split_once(" <CMD>")?.0.split(' ').next_back())
            .filter(|flag| flag.len() > 2 && flag.starts_with("--"))
        {
            flags += 1;
            assert!(
                needs(&lab, &format!("git msd {command} {flag} 'git stash'"))
                    .to_string()
                    .contains("stash"),
                "{command} {flag}"
            );
        }
    }
    assert!(commands.len() > 30 && flags >= 5, "{commands:?} {flags}");
}
