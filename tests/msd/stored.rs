//! What the first release stored must open in every later one. `data/v1` is never edited.

use crate::lab::Lab;

/// Lays out `data/v1`: a policy, the assignment `a`, and `old` in the trash, over the history that they name.
fn lab() -> Lab {
    let lab = Lab::new();
    let script = format!(
        "data='{}/tests/data/v1'
        git worktree add -q ../w -b agent-a; (cd ../w; ci work)
        git worktree add -q ../gone -b gone; (cd ../gone; ci old-work); git worktree remove ../gone
        git update-ref refs/msd/trash/20260101-000000-001/$(git rev-parse gone) gone; git branch -qD gone
        cp -R \"$data\"/repository/. .; git add .; git commit -qm policy
        cp -R \"$data\"/git/. .git
        for file in $(grep -rl @LAB@ .git/msd); do sed \"s|@LAB@|$(dirname \"$PWD\")|\" $file > ../x; mv ../x $file; done",
        env!("CARGO_MANIFEST_DIR")
    );
    lab.then("r", &script)
}

#[test]
fn a_version_1_policy_and_sidecar_are_read_whole() {
    let lab = lab();
    assert_eq!(lab.msd("r", "lint --strict").ok().findings().len(), 0);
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
    assert!(!lab.then("r", "git msd reap").msd("r", "status").has("interrupted"));
}

#[test]
fn a_newer_version_is_refused_and_left_alone() {
    let lab = lab().then("r", "for file in .git/msd/assignments/a.json .git/msd/trash/*/entry.json; do echo '{\"version\": 2}' > $file; done");
    lab.msd("w", "check").refused(42, "newer-format");
    for args in ["land a", "adopt ../w", "reap --abandon a", "restore old", "restore --expire 0"] {
        lab.msd("r", args).refused(2, "newer-format");
    }
    assert!(lab.has("w/work") && lab.has("r/.git/msd/trash/20260101-000000-001/files/notes"));
}
