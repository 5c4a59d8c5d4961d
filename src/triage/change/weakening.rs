//! The ways in which a change can loosen the policy itself. Each is for a maintainer to decide.

use crate::base::wording::list;
use crate::finding::{Citation, Result, Source};
use crate::git::{Change, Item};
use crate::policy::sidecar::{Need, Verdict, Waiver};
use crate::policy::{File, Phase, Policy, RuleSet, StateKind};
use crate::records::{self, Record};
use crate::triage;
use crate::triage::claims::Hit;

struct Comparison<'a> {
    before: &'a Policy,
    after: &'a Policy,
    hits: Vec<Hit>,
}

pub fn between(before: &Policy, after: &Policy, changes: &[Change]) -> Result<Vec<Hit>> {
    let mut comparison = Comparison { before, after, hits: Vec::new() };
    if let (Some(home), None) = (&before.home, &after.home) {
        comparison.note(
            "deletes the policy".into(),
            Some(Source::new(home.path.join("msd.toml"), None)),
            None,
        );
    }

    comparison.records(changes)?;
    comparison.rules()?;
    comparison.roles();
    comparison.worktrees();
    comparison.state();
    comparison.commands();
    Ok(comparison.hits)
}

fn dropped<'a, T: PartialEq>(before: &'a [T], after: &[T]) -> Vec<&'a T> {
    before.iter().filter(|item| !after.contains(item)).collect()
}

impl Comparison<'_> {
    fn note(&mut self, what: String, source: Option<Source>, record: Option<&Citation>) {
        let hit = Hit::new(Verdict::Reopen, format!("it {what}"));
        self.hits.push(hit.with(|finding| finding.at(source).citing(record.cloned())));
    }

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
        let gone = dropped(before, after);
        if !gone.is_empty() {
            self.setting(format!("drops {} from {}", list(gone), keys.join(".")), file, keys);
        }
    }

    /// Records that turned something down, and no longer do.
    fn records(&mut self, changes: &[Change]) -> Result<()> {
        let remaining = records::files_in(&self.after.files, self.after.folders()?)?;
        let paths: std::collections::HashSet<_> =
            remaining.iter().map(|(item, _)| &item.path).collect();
        let changed: std::collections::HashSet<_> =
            changes.iter().map(|change| &change.path).collect();
        for (item, kind) in records::files_in(&self.before.files, self.before.folders()?)? {
            let is_same = paths.contains(&item.path)
                && !changed.contains(&item.path)
                && self.before.folders()? == self.after.folders()?;
            if is_same || !records::is_record_file(&item.path) {
                continue;
            }
            let Some(old) = Record::read(&self.before.files, &item, kind)
                .ok()
                .filter(|old| old.rejects() && old.is_in_force())
            else {
                continue;
            };
            let is_heir = |new: &&(Item, _)| {
                records::is_record_file(&new.0.path)
                    && (new.0.path.stem() == old.id || new.0.id == item.id)
            };
            let mut heirs = remaining
                .iter()
                .filter(is_heir)
                .filter_map(|(item, kind)| Record::read(&self.after.files, item, *kind).ok());
            if !heirs.any(|new| new.rejects() && new.is_in_force()) {
                self.note(
                    format!("retires or deletes the record {}", old.id),
                    Some(Source::new(&old.path, None)),
                    Some(&triage::citation(&old)),
                );
            }
        }

        Ok(())
    }

    fn rules(&mut self) -> Result<()> {
        let old_book = self.before.rulebook()?;
        let book = self.after.rulebook()?;
        for (rules, rule) in old_book.find(|_| true) {
            let Some((heir, _)) =
                book.find(|new| new.covers(rule)).max_by_key(|(heir, _)| heir.path == rules.path)
            else {
                let same = book.all.iter().find_map(|rules| {
                    Some((rules, rules.forbidden.iter().find(|new| new.id == rule.id)?))
                });
                let (what, source) = match same {
                    Some((rules, new)) => (
                        if rules.is_in_force() { "narrows" } else { "retires" },
                        rules.source_of(new),
                    ),
                    None => ("drops", Source::new(&rules.path, None)),
                };
                self.note(
                    format!("{what} the rule `{}`", rule.id),
                    Some(source),
                    Some(&rules.citation),
                );
                continue;
            };
            self.terms(rules, heir);
        }

        for rules in old_book.all.iter().filter(|rules| rules.is_in_force()) {
            let is_kept = |alias: &&String| {
                book.all.iter().any(|new| new.sidecar.aliases.contains(alias) && new.is_in_force())
            };
            let gone: Vec<_> =
                rules.sidecar.aliases.iter().filter(|alias| !is_kept(alias)).collect();
            if !gone.is_empty() {
                self.note(
                    format!("drops the aliases {}", list(gone)),
                    Some(Source::new(&rules.path, None)),
                    Some(&rules.citation),
                );
            }
        }

        for (rules, waiver) in
            book.waivers().filter(|(_, new)| !old_book.waivers().any(|(_, old)| includes(old, new)))
        {
            let what = format!("waives the rule `{}` until {}", waiver.rule, waiver.until);
            self.note(what, Some(rules.document.source(&["waiver"])), Some(&rules.citation));
        }
        Ok(())
    }

    /// The carve-outs and re-open criteria around a rule that stays.
    fn terms(&mut self, old: &RuleSet, new: &RuleSet) {
        let scopes = |rules: &'_ RuleSet| {
            let all = rules
                .sidecar
                .carve_out
                .iter()
                .filter(|open| open.role.is_some() || !open.paths.is_empty());
            all.map(|open| (open.role.clone(), open.capabilities, open.paths.clone()))
                .collect::<Vec<_>>()
        };

        if !dropped(&scopes(new), &scopes(old)).is_empty() {
            self.note(
                "adds or widens a carve-out".into(),
                Some(new.document.source(&["carve_out"])),
                Some(&old.citation),
            );
        }

        let was = &old.sidecar.reopen;
        let is = &new.sidecar.reopen;
        let added = dropped(&is.criteria, &was.criteria);
        let removed = dropped(&was.criteria, &is.criteria);
        let is_easier = match (was.need, is.need) {
            _ if is.criteria.is_empty() => false,
            (Need::All, Need::All) => !removed.is_empty() || was.criteria.is_empty(),
            (Need::All, Need::Any) => was.criteria.len() > 1 || !added.is_empty(),
            (Need::Any, Need::Any) => !added.is_empty(),
            (Need::Any, Need::All) => added.len() == is.criteria.len(),
        };

        if is_easier {
            self.note(
                "makes the decision easier to re-open".into(),
                Some(new.document.source(&["reopen"])),
                Some(&old.citation),
            );
        }
    }

    fn roles(&mut self) {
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

    fn worktrees(&mut self) {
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

        self.lost(before.protected(), after.protected(), File::Worktrees, &["protected"]);
        self.lost(
            before.agent_branches(),
            after.agent_branches(),
            File::Worktrees,
            &["agent_branches"],
        );

        let more = dropped(after.disposable(), before.disposable());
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

    /// They run on the machine of whoever trusts them, and `verify` decides what lands.
    fn commands(&mut self) {
        let (before, after) = (&self.before.commands, &self.after.commands);
        let changed = Phase::ALL.into_iter().filter(|&phase| before.get(phase) != after.get(phase));
        let timeout = (before.timeout != after.timeout).then_some("timeout");

        for key in changed.map(Phase::key).chain(timeout) {
            self.setting(format!("changes the project's `{key}`"), File::Commands, &[key]);
        }
    }

    fn state(&mut self) {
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

/// Whether `old` already excused all that `new` does.
fn includes(old: &Waiver, new: &Waiver) -> bool {
    old.rule == new.rule
        && new.until <= old.until
        && (old.paths.is_empty()
            || !new.paths.is_empty() && dropped(&new.paths, &old.paths).is_empty())
}
