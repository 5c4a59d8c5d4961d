//! A squash keeps the authors and the words of its commits.

use crate::lab::Lab;

fn by(name: &str, file: &str) -> String {
    format!("(export GIT_AUTHOR_NAME={name} GIT_AUTHOR_EMAIL={name}@example.invalid; ci {file})")
}

#[test]
fn the_first_author_is_the_author_and_each_other_is_named_once() {
    for message in ["", "-m 'All of it'"] {
        let lab = Lab::dispatched("");
        lab.sh("w", &[by("ann", "a"), by("bob", "b"), by("bob", "c"), by("ann", "d")].join("\n"));
        lab.sh("r", &format!("hook commit-msg true; git msd land a --strategy squash {message}"));

        assert_eq!(
            lab.sh("r", "git log -1 --format='%an %cn %(trailers:key=Co-authored-by)'"),
            "ann Test Co-authored-by: bob <bob@example.invalid>"
        );
    }
}

#[test]
fn work_that_a_revert_gives_back_keeps_its_author() {
    let lab = Lab::dispatched("").then("w", &by("ann", "a"));
    lab.sh("r", "git msd land a --reap; git msd revert a");

    assert_eq!(lab.sh("w", "git log -1 --format=%an"), "ann");
}

#[test]
fn messages_keep_their_words_in_any_encoding() {
    for (encoding, bytes, words) in [
        ("ISO-8859-1", r"Caf\351", "Café"),
        ("EUC-JP", r"\306\374\313\334", "日本"),
        ("CP850", r"Caf\202", "Café"),
    ] {
        let lab = Lab::dispatched("--task 'Pay in €'");
        lab.sh("r", &format!("git config i18n.commitEncoding {encoding}"));
        lab.sh("w", &format!("put a; git add a; git commit -qm \"$(printf '{bytes}')\""));
        assert_eq!(lab.row("a")["subject"], words);

        lab.sh("r", "git msd land a --strategy squash");
        assert_eq!(
            lab.sh("r", "git log -1 --encoding=UTF-8 --format=%B"),
            format!("{words}\n\nTask:\n> Pay in €")
        );
    }
}
