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
