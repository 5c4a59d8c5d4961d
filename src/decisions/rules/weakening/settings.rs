//! How a change loosens the policy's own files: roles, worktrees, lint, commands and task state.

use crate::policy::Deliver;
use std::collections::BTreeSet;

use super::{PolicyComparison, dropped};
use crate::base::pattern::PathGlob;
use crate::base::wording::list;
use crate::policy::{File, StateKind};

impl PolicyComparison<'_> {
    fn setting(&mut self, what: String, file: File, keys: &[&str]) {
        self.note(
            what,
            self.after.source(file, keys).or_else(|| self.before.source(file, keys)),
            None,
        );
    }

    fn lost<T: PartialEq + std::fmt::Display>(
        &mut self,
        before: &[T],
        after: &[T],
        file: File,
        keys: &[&str],
    ) {
        // In a list of globs, a new `!` loses something too.
        let mut gone = dropped(before, after);
        gone.retain(|item| !item.to_string().starts_with('!'));
        gone.extend(
            dropped(after, before).into_iter().filter(|item| item.to_string().starts_with('!')),
        );
        if !gone.is_empty() {
            self.setting(format!("drops {} from {}", list(gone), keys.join(".")), file, keys);
        }
    }

    pub(super) fn roles(&mut self) {
        let before = &self.before.roles;
        let after = &self.after.roles;
        if before.default_role() != after.default_role() {
            self.setting(
                format!("makes {} the default role", after.default_role()),
                File::Roles,
                &["default"],
            );
        }

        for (name, role) in after.all() {
            // A new role is measured against what an agent's worktree gets anyway.
            let old =
                before.all().get(name).or(before.all().get(self.before.worktrees.agent_role()));
            let gained =
                role.capabilities.without(old.map(|old| old.capabilities).unwrap_or_default());
            if !gained.is_empty() {
                self.setting(
                    format!("gives the role {name} {gained}"),
                    File::Roles,
                    &["roles", name.as_str(), "capabilities"],
                );
            }
        }

        for (name, old) in before.all() {
            let new = after.all().get(name);
            self.lost(
                &old.agents,
                new.map_or(&[], |new| &new.agents),
                File::Roles,
                &["roles", name.as_str(), "agents"],
            );
            self.lost(
                &old.deny_paths,
                new.map_or(&old.deny_paths, |new| &new.deny_paths),
                File::Roles,
                &["roles", name.as_str(), "deny_paths"],
            );
        }
    }

    pub(super) fn worktrees(&mut self) {
        let before = &self.before.worktrees;
        let after = &self.after.worktrees;
        if before.agent_role() != after.agent_role() {
            self.setting(
                format!(
                    "changes agent_role from {} to {}",
                    before.agent_role(),
                    after.agent_role()
                ),
                File::Worktrees,
                &["agent_role"],
            );
        }

        if before.needs_review() && !after.needs_review() {
            self.setting("lets work land without a review".into(), File::Worktrees, &["review"]);
        }
        if before.deliver == Deliver::Publish && after.deliver == Deliver::Land {
            self.setting(
                "lets work land without a pull request".into(),
                File::Worktrees,
                &["deliver"],
            );
        }
        let settled = widened(&before.keep_both, &after.keep_both);
        if !settled.is_empty() {
            self.setting(
                format!("lets conflicts in {} be settled unread", list(settled)),
                File::Worktrees,
                &["keep_both"],
            );
        }
        self.lost(before.protected(), after.protected(), File::Worktrees, &["protected"]);
        self.lost(
            before.agent_branches(),
            after.agent_branches(),
            File::Worktrees,
            &["agent_branches"],
        );

        let [old, new] = [before, after].map(|settings| settings.disposable.globs());
        let more = widened(&old, &new);
        if !more.is_empty() {
            self.setting(
                format!("lets reap delete {}", list(more)),
                File::Worktrees,
                &["disposable"],
            );
        }

        for activity in
            before.undelegable().into_keys().filter(|activity| after.is_delegable(activity))
        {
            self.setting(
                format!("lets the activity {activity} be delegated"),
                File::Worktrees,
                &["activities", activity.as_str()],
            );
        }
    }

    pub(super) fn lint(&mut self) {
        let more = dropped(self.after.allowed_codes(), self.before.allowed_codes());
        if !more.is_empty() {
            self.setting(
                format!("lets lint pass over {}", list(more)),
                File::Marker,
                &["lint", "allow"],
            );
        }
    }

    /// The commands run on the machine of whoever trusts them, and `verify` decides what lands.
    pub(super) fn commands(&mut self) {
        let before = self.before.commands.entries();
        let after = self.after.commands.entries();
        for key in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            if before.get(key) != after.get(key) {
                self.setting(
                    format!("changes the project's `{key}`"),
                    File::Commands,
                    &key.splitn(2, '.').collect::<Vec<_>>(),
                );
            }
        }
    }

    pub(super) fn state(&mut self) {
        for (activity, artifacts) in self.before.worktrees.undelegable() {
            let kept =
                self.after.worktrees.undelegable().get(activity).copied().unwrap_or(artifacts);
            self.lost(
                artifacts,
                kept,
                File::Worktrees,
                &["activities", activity.as_str(), "artifacts"],
            );
        }

        let before = &self.before.state;
        let after = &self.after.state;
        self.lost(
            before.register().as_slice(),
            after.register().as_slice(),
            File::State,
            &["features", "register"],
        );

        for kind in StateKind::ALL {
            self.lost(
                before.legacy_fields(kind),
                after.legacy_fields(kind),
                File::State,
                &[kind.key(), "legacy_fields"],
            );
            if before.files(kind) != after.files(kind) {
                self.setting(
                    format!("stops watching {}", before.files(kind)),
                    File::State,
                    &[kind.key(), "files"],
                );
            }
            let stages = || before.transitions(kind).keys();
            let mut steps = stages().flat_map(|from| stages().map(move |to| (from, to)));
            if let Some((from, to)) = steps
                .find(|(from, to)| after.allows(kind, from, to) && !before.allows(kind, from, to))
            {
                self.setting(
                    format!("lets {} go from {from} to {to}", kind.key()),
                    File::State,
                    &[kind.key(), "transitions"],
                );
            }
        }
    }
}

/// The globs that are new, and the exclusions that are gone.
pub(super) fn widened<'g>(before: &'g [PathGlob], after: &'g [PathGlob]) -> Vec<&'g PathGlob> {
    let new = dropped(after, before).into_iter().filter(|glob| !glob.is_negated());
    new.chain(dropped(before, after).into_iter().filter(|glob| glob.is_negated())).collect()
}
