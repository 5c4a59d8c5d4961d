//! A user's hook has its say, and can neither move the target nor harm the owner's files.

use crate::lab::{Lab, assert_says, with_reftable};

#[test]
fn nothing_that_a_commit_hook_does_moves_the_target() {
    for deed in [
        "git -c core.hooksPath=/dev/null commit -qm bump",
        "git update-ref refs/heads/main agent-a",
    ] {
        for lab in [Some(Lab::new()), with_reftable()].into_iter().flatten() {
            lab.work("a", "ci bad").sh(
                "r",
                &format!("hook pre-commit 'test $(git branch --show-current) = main && {deed}'"),
            );
            let before = lab.checkout_state("r");
            lab.msd("r", "land a --strategy squash --verify 'test ! -e bad'")
                .refused(1, "verify-failed");
            assert_eq!(lab.checkout_state("r"), before);
        }
    }
}

#[test]
fn a_hook_after_a_verified_landing_may_commit_anywhere_but_on_the_target() {
    for (name, strategy) in [("post-merge", "merge"), ("post-commit", "squash")] {
        let elsewhere = "git init -q -b main ../other; git -C ../other commit -q --allow-empty -m fine; git tag released";
        let hook = format!("hook {name} '{elsewhere}; git commit -q --allow-empty -m bump'");
        let lab =
            Lab::worked().then("r", "hook reference-transaction 'cat >> ../refs'").then("r", &hook);

        let run = lab.msd("r", &format!("land a --strategy {strategy} --verify true")).ok();
        assert_says(&run.findings()[0]["message"], "may not move main");
        assert_eq!(
            lab.sh("r", "git log -1 --format=%s main released; git -C ../other log --format=%s"),
            "write work\nfine"
        );
        assert!(lab.read("refs").contains("refs/tags/released"));
    }
}

#[test]
fn a_commit_hook_works_on_copies_of_the_ignored_files() {
    let deeds = "grep -q precious ignored/run/db && mv ignored/run/db ignored/old && echo gone > .env && echo gone > ignored/link";
    let lab = Lab::worked().then(
        "r",
        "ci later; put ignored/run/db precious; put .env; ln -s \"$PWD/.env\" ignored/link",
    );
    lab.sh("r", &format!("hook pre-merge-commit '{deeds}'; git msd land a"));
    assert_eq!(lab.sh("r", "cat ignored/run/db .env; ls -A .."), "precious\n.env\nr\nw");
}
