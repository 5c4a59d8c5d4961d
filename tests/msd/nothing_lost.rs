//! Random sequences of edits, commits and owner's commands lose nothing, and land nothing blocked.

use proptest::prelude::*;

use crate::lab::{Lab, seeded};

/// What a worker or the owner does; `$W` is the worktree, `$N` its name, and `$T` a new token.
const WORKER: &[&str] = &[
    "ci file-$T $T",
    "ci file-$T $T",
    "echo $T >> README.md; git commit -qam $T",
    "put draft-$T $T",
    "put ignored/$T $T",
    "echo $T >> src/main.rs",
    "put staged-$T $T; git add staged-$T",
    "git add -A; ci file-$T $T",
    "git switch -q --detach; ci loose-$T $T; git switch -q -",
    "ci blocked-$T $T; git commit -q --amend -m $T",
    "git switch -qc stray-$T; ci blocked-$T $T",
];
const OWNER: &[&str] = &[
    "ci main-$T $T",
    "git msd dispatch $N --path $W",
    "git msd land $N",
    "git msd land $N --strategy squash --reap",
    "git msd land --all --reap",
    "git msd reap",
    "git msd reap $N",
    "git msd reap --abandon $N",
    "git msd repair $N --base main",
    "git msd repair $N --recreate",
    "git msd restore $N",
    "git gc -q --prune=now",
];

#[test]
fn all_content_stays_restorable_and_no_blocked_work_lands() {
    let steps = proptest::collection::vec((0..WORKER.len() + OWNER.len(), 0..2), 12..30);
    let outcome = seeded(16).run(&steps, |steps| {
        let lab = Lab::new()
            .then("r", "git msd dispatch n0 --path ../w0; git msd dispatch n1 --path ../w1");
        // The lab's clock stands still in the past, where git itself would expire every reflog.
        lab.sh(
            "r",
            "git config gc.reflogExpire never; git config gc.reflogExpireUnreachable never",
        );
        let mut tokens = Vec::new();
        for (index, &(step, worktree)) in steps.iter().enumerate() {
            let (folder, script) = WORKER.get(step).map_or_else(
                || ("r".into(), OWNER[step - WORKER.len()]),
                |script| (format!("w{worktree}"), *script),
            );
            if lab.has(&folder) {
                let token = format!("token{index}x");
                let run = lab.try_sh(
                    &folder,
                    &format!("W=../w{worktree} N=n{worktree} T={token}; {script}"),
                );
                prop_assert!(run.code <= 1 || step < WORKER.len(), "{script}: {run:?}");
                tokens.extend((script.contains("$T") && run.code == 0).then_some(token));
            }
        }
        prop_assert_eq!(
            lab.sh("r", "git log main --format= --name-only | grep blocked || true"),
            ""
        );
        lab.sh("r", "git gc -q --prune=now");
        for entry in lab.msd("r", "restore").json()["trash"].as_array().unwrap() {
            lab.msd("r", &format!("restore {}", entry["id"])).ok();
        }
        let everything =
            lab.sh("r", "git log --all --reflog -p; grep -rh token --exclude-dir=.git .. || true");
        for token in tokens {
            prop_assert!(
                everything.lines().any(|line| line.trim_start_matches('+') == token),
                "{token} is lost"
            );
        }
        Ok(())
    });
    outcome.unwrap();
}

/// Folders that tools are known for, and that people write in too.
const WELL_KNOWN: &[&str] = &[
    "build",
    "dist",
    "obj",
    "target",
    "out",
    "bin/Debug",
    "bin/Release",
    "_build",
    ".build",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".venv",
    "venv",
    ".tox",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    "shop.egg-info",
    ".gradle",
    ".dart_tool",
    ".zig-cache",
    ".stack-work",
    "vendor",
    "Pods",
    "coverage",
    "node_modules.bak",
    "conf",
];
const FILE_NAMES: &[&str] =
    &["plan.py", "release.jks", "main.o", "Old.class", "tool.pyc", ".env", "CACHEDIR.TAG"];

/// Each command that removes or replaces files, as the owner runs it on the worktree `a` at `../w`.
const REMOVALS: &[&str] = &[
    "git msd reap --abandon a",
    "git msd land a --reap",
    "git msd queue --agent true --attempts 1",
    "git msd repair a --recreate",
    "git msd repair a --rebase --base main",
    "git msd sync a",
    "git msd sync a --rebase",
    "git msd sync a --hand-over",
    "git -C ../w msd align main",
    "git -C ../w msd shelve",
    "git -C ../w msd shelve; git -C ../w msd shelve --back",
];

#[test]
fn no_command_deletes_a_file_for_the_name_of_its_folder() {
    let file = (0..WELL_KNOWN.len(), 0..FILE_NAMES.len(), 0..4, proptest::bool::weighted(0.9));
    let outcome = seeded(3).run(&proptest::collection::vec(file, 60), |files| {
        for (number, command) in REMOVALS.iter().enumerate() {
            // The first release's `init` wrote a list of names, which must not count either.
            let lab = Lab::new()
                .then("r", "git config msd.verify true; ci policy/msd.toml 'version = 1'; ci conf");
            lab.write(
                "r/policy/worktrees.toml",
                format!("disposable = {:?}", OLD_LIST.split_whitespace().collect::<Vec<_>>()),
            );
            lab.sh(
                "r",
                "git add .; git commit -qm policy; git msd dispatch a --path ../w --task Work",
            );
            lab.sh("w", "ci work; git msd report done");
            lab.sh("r", "ci later; ci src/shop/dist/plan.py theirs");
            if command.contains("shelve") {
                lab.sh("w", "rm conf; put conf/main");
            }

            let mut written = std::collections::BTreeMap::new();
            let mut ignored = String::new();
            for (index, &(folder, name, place, is_ignored)) in files.iter().enumerate() {
                let (folder, name) = (WELL_KNOWN[folder], FILE_NAMES[name]);
                let path = match place {
                    0 if !lab.root.join("w").join(folder).is_file() => format!("{folder}/{name}"),
                    1 => format!("src/shop/{folder}/deep/{name}"),
                    2 => format!("src/shop/{folder}/{name}"),
                    _ => format!("src/{folder}-{name}"),
                };
                // An untracked file keeps a plain `reap` from doing anything.
                if is_ignored || (1..3).contains(&number) {
                    ignored += &format!("/{path}\n");
                }
                lab.write(&format!("w/{path}"), format!("token{index}x\n"));
                written.insert(path, format!("token{index}x"));
            }
            lab.write("r/.git/info/exclude", ignored);

            lab.try_sh("r", command);
            prop_assert!(number > 2 || !lab.has("w"), "{command} has removed nothing");
            let everything =
                lab.sh(".", "git -C r log --all -p -m; grep -rh token --exclude-dir=objects .");
            for (path, token) in written {
                prop_assert!(everything.contains(&token), "{command} has lost {path}");
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

const OLD_LIST: &str = "**/target/** **/node_modules/** **/.next/** **/.nuxt/** **/.svelte-kit/** **/.turbo/**
    **/.parcel-cache/** **/__pycache__/** **/*.pyc **/.venv/** **/.tox/** **/.pytest_cache/** **/.mypy_cache/**
    **/.ruff_cache/** **/*.egg-info/** **/.gradle/** **/build/** **/dist/** **/_build/** **/.build/** **/obj/**
    **/bin/Debug/** **/bin/Release/** **/.dart_tool/** **/.zig-cache/** **/.stack-work/** **/*.o **/*.class";

#[test]
fn reap_deletes_only_what_a_tool_has_marked_or_the_project_has_named() {
    let tag = "Signature: 8a477f597d28d172789f06886806bc55";
    let files = format!(
        "put target/CACHEDIR.TAG '{tag}'; put target/a; put env/pyvenv.cfg; put env/a; put web/node_modules/a
        put __pycache__/a; put out/a; put src/CACHEDIR.TAG '{tag}'; put src/a; put build/a"
    );
    for (setting, kept) in [
        ("", "build/a out/a src/CACHEDIR.TAG src/a"),
        ("disposable = [\"out\", \"!env\"]", "build/a env/a env/pyvenv.cfg src/CACHEDIR.TAG src/a"),
    ] {
        let lab = Lab::new().then("r", "ci policy/msd.toml 'version = 1'; ci .gitignore '*'");
        lab.sh(
            "r",
            &format!("ci policy/worktrees.toml '{setting}'; git msd dispatch a --path ../w"),
        );
        lab.sh("w", &files);

        let said = lab.sh("r", "git msd reap a");
        assert!(said.contains("`git msd restore --expire 0` empties it"), "{said}");
        assert_eq!(
            lab.sh("r", "cd .git/msd/trash/*/files; echo $(find * -type f | LC_ALL=C sort)"),
            kept
        );
    }
}

#[test]
fn a_large_trash_is_mentioned_with_the_command_that_empties_it() {
    let lab = Lab::dispatched("")
        .then("w", "mkdir ignored; dd if=/dev/null of=ignored/big bs=1 seek=1100000000");
    lab.sh("r", "git msd reap a");

    lab.follow(&lab.msd("r", "status").finding("large-trash"));
    lab.msd("r", "status").lacks("large-trash");
}

#[test]
fn shelve_refuses_to_write_a_file_over_an_ignored_one() {
    let lab =
        Lab::dispatched("").then("w", "rm README.md; put README.md/new; put README.md/.env secret");

    lab.msd("w", "shelve").refused(1, "would-overwrite");
    assert_eq!(lab.sh("w", "cat README.md/new README.md/.env"), "README.md/new\nsecret");
}

#[test]
fn conflict_markers_behind_a_filter_do_not_land() {
    let lab = Lab::new().then("r", "git config filter.stored.clean 'git hash-object -w --stdin'");
    let smudge = "p=$(cat); git cat-file blob \"$p\" 2>/dev/null || echo \"$p\"";
    lab.sh("r", &format!("git config filter.stored.smudge '{smudge}'"));
    lab.sh(
        "r",
        "ci .gitattributes '*.doc filter=stored'; ci a.doc base; git msd dispatch a --path ../w",
    );
    lab.sh("w", "ci a.doc worker");
    lab.sh("r", "ci a.doc owner; git msd sync a --hand-over");
    lab.sh("w", "git add .; git commit -q --no-edit");

    lab.msd("r", "land a").refused(1, "conflict-markers");
    lab.sh("w", "ci a.doc both");
    lab.msd("r", "land a").ok();
}
