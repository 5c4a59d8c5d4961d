//! The GitHub action takes a release's binary only when that is the action's own code, and whole.

use crate::lab::Lab;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

/// A server in a folder, whose repository `r` has a tag and that tag's release.
fn released() -> Lab {
    let release = format!("releases/download/{TAG}");
    let publish = format!(
        "git tag -a {TAG} -m release; ci later
        put ../built/git-msd '#!/bin/sh' 'echo git-msd {version}'; chmod +x ../built/git-msd
        bash '{PROJECT}/.ci/pack' ../built/git-msd x86_64-unknown-linux-gnu {release}
        cd {release}; (sha256sum *.gz || shasum -a 256 *.gz) > SHA256SUMS",
        version = env!("CARGO_PKG_VERSION")
    );
    Lab::new().then("r", &publish)
}

/// What the step printed, and the cache key that it gave if a build is needed.
fn download(lab: &Lab, variables: &str) -> (String, Option<String>) {
    let printed = lab.sh(
        ".",
        &format!(
            "rm -rf root*; : > output
            env GITHUB_SERVER_URL=file://$PWD ACTION_REPOSITORY=r ACTION_REF={TAG} ROOT=$PWD/root \
            GITHUB_OUTPUT=$PWD/output RUNNER_OS=Linux RUNNER_ARCH=X64 {variables} \
            bash '{PROJECT}/action/download'"
        ),
    );
    let key = lab.read("output").strip_prefix("build=").map(str::to_owned);
    assert_eq!(lab.has("root/bin/git-msd"), key.is_none(), "{variables}: {printed}");
    (printed, key)
}

#[test]
fn the_tag_and_its_commit_take_the_binary_and_anything_else_is_built() {
    let lab = released();
    assert_eq!(download(&lab, "").1, None);
    assert_eq!(download(&lab, &format!("ACTION_REF={}", lab.rev("r", "main~"))).1, None);

    let later = format!("ACTION_REF={}", lab.rev("r", "main"));
    for variables in
        [&later, "ACTION_REF=main", "ACTION_REPOSITORY=", "RUNNER_ARCH=ARM64", "RUNNER_OS=macOS"]
    {
        assert!(download(&lab, variables).1.is_some(), "{variables}");
    }
    assert_eq!(download(&lab, &later).1, download(&lab, "ACTION_REF=main").1);
}

#[test]
fn a_binary_that_does_not_match_its_checksum_is_never_used() {
    for damage in ["for file in *.gz; do echo >> $file; done", ": > SHA256SUMS"] {
        let lab = released().then(&format!("r/releases/download/{TAG}"), damage);
        let (printed, key) = download(&lab, "");
        assert!(key.is_some() && printed.contains("does not match its checksum"), "{printed}");
    }
}
