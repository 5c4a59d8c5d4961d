//! What `shelve` promises of a file's bytes, and of a run that fails half way.

use crate::lab::{Lab, assert_says};

fn with_notebooks() -> Lab {
    Lab::new().then("r", "git config filter.strip.clean 'sed /output/d'; ci .gitattributes '*.nb filter=strip'; ci old.nb $(seq 9)")
        .then("r", "git msd dispatch a --path ../w")
}

#[test]
fn what_a_filter_strips_comes_back_and_never_enters_the_object_store() {
    let lab = with_notebooks().then(
        "w",
        "put new.nb code output; printf 'x\\r\\ny\\n' > mixed; git config core.autocrlf input",
    );
    let before = lab.checkout_state("w");
    lab.sh("w", "git msd shelve; test ! -e new.nb; ! git cat-file -e $(git hash-object --no-filters --stdin <<E\ncode\noutput\nE\n)");
    lab.sh("r", "git msd reap --abandon a; git msd restore a");
    lab.sh("w", "git msd shelve --back");
    assert_eq!(lab.checkout_state("w"), before);
}

#[test]
fn a_copy_that_no_longer_fits_is_kept_and_named() {
    let lab = with_notebooks()
        .then("w", "put old.nb one $(seq 2 9) output; git msd shelve; ci old.nb $(seq 8) nine");
    let warning = lab.msd("w", "shelve --back").ok().finding("conflict");
    let folder = warning["hint"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    lab.sh(
        "w",
        &format!("grep -q one old.nb; grep -q nine old.nb; grep -q output {folder}/old.nb"),
    );
}

#[test]
fn a_shelve_that_found_nothing_brings_nothing_back() {
    let lab = Lab::worked().then("w", "put experiment; git msd shelve");
    assert_eq!(lab.sh("w", "(git msd shelve; git msd shelve --back) >&2; git status --short"), "");
    lab.sh("w", "git msd shelve --back; test -f experiment");
}

#[test]
fn a_return_that_fails_half_way_is_finished_by_the_next() {
    let filter = "git config filter.big.clean cat; git config filter.big.smudge 'test ! -e ../down && cat'; git config filter.big.required true";
    let lab = Lab::new()
        .then("r", &format!("{filter}; ci .gitattributes '*.bin filter=big'; ci z.bin old; git msd dispatch a --path ../w"))
        .then("w", "put README.md edited; put z.bin new; git msd shelve; touch ../down");
    assert_says(
        &lab.msd("w", "shelve --back").refused(1, "rejected")["hint"],
        "still on the shelf",
    );
    assert_eq!(
        lab.sh("w", "rm ../down; git msd shelve --back >&2; cat README.md z.bin"),
        "edited\nnew"
    );
}

#[test]
fn a_shelf_goes_when_its_trash_expires() {
    let lab = Lab::worked()
        .then("w", "put token; git msd shelve; put work edited; git msd shelve; ci work clashing");
    lab.msd("w", "shelve --back").refused(1, "conflict");
    assert_eq!(
        lab.sh(
            "r",
            "(git msd reap --abandon a; git msd restore --expire 0s) >&2; git for-each-ref refs/msd"
        ),
        ""
    );
}
