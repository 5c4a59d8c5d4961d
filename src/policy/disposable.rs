//! `disposable`: the ignored paths that a project lets `reap` delete.

use serde::{Deserialize, Serialize};

use crate::base::pattern::PathGlob;

/// What `init` wrote into every worktrees.toml up to 0.3.0. A name such as `build` proves nothing,
/// and no project has chosen these.
const WRITTEN_BY_INIT: &str = "\
    **/target/** **/node_modules/** **/.next/** **/.nuxt/** **/.svelte-kit/** **/.turbo/** \
    **/.parcel-cache/** **/__pycache__/** **/*.pyc **/.venv/** **/.tox/** **/.pytest_cache/** \
    **/.mypy_cache/** **/.ruff_cache/** **/*.egg-info/** **/.gradle/** **/build/** **/dist/** \
    **/_build/** **/.build/** **/obj/** **/bin/Debug/** **/bin/Release/** **/.dart_tool/** \
    **/.zig-cache/** **/.stack-work/** **/*.o **/*.class **/.DS_Store";

/// The list as it is written; `None` if there is no such key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Disposable(Option<Vec<PathGlob>>);

impl Disposable {
    /// The globs that are the project's own word. A list that has most of the globs which `init`
    /// wrote began as a copy of those, so only what has been added to it counts.
    pub fn globs(&self) -> Vec<PathGlob> {
        let written: Vec<_> = WRITTEN_BY_INIT.split(' ').collect();
        let mut globs = self.0.clone().unwrap_or_default();
        let copied = globs.iter().filter(|glob| written.contains(&glob.as_str())).count();
        if copied * 2 > written.len() {
            globs.retain(|glob| !written.contains(&glob.as_str()));
        }
        globs
    }

    /// Whether the project has said `[]`, and so has even the folders of tools go to the trash.
    pub fn keeps_everything(&self) -> bool {
        self.0.as_ref().is_some_and(Vec::is_empty)
    }
}

#[test]
fn only_what_a_project_has_added_to_the_old_list_is_its_own() {
    let chosen = |text: &str| {
        let globs = text.split(' ').map(|glob| glob.to_owned().try_into().unwrap());
        let chosen = Disposable(Some(globs.collect())).globs();
        chosen.iter().map(PathGlob::to_string).collect::<Vec<_>>().join(" ")
    };
    let without_obj = WRITTEN_BY_INIT.replace("**/obj/** ", "");

    assert_eq!(chosen(WRITTEN_BY_INIT), "");
    assert_eq!(chosen(&format!("{without_obj} out")), "out");
    assert_eq!(chosen("**/build/** **/dist/**"), "**/build/** **/dist/**");
}
