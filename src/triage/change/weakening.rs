//! The ways in which a change can loosen the policy itself. Each is for a maintainer to decide.

use crate::base::pattern::includes_all;
use crate::base::wording::list;
use crate::finding::{Citation, Result, Source};
use crate::git::{Change, EntryKind, Item};
use crate::policy::sidecar::{Need, Verdict, Waiver};
use crate::policy::{File, Phase, Policy, Rule, RuleSet, StateKind, unnumbered};
use crate::records::{Collection, Record};
use crate::triage::change::{HashSet, RepoPath};
use crate::triage::claims::Hit;
use crate::triage::{HashMap, Rulebook};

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
    comparison.lint();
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

    /// Rejections that no longer hold, and decisions that are gone.
    fn records(&mut self, changes: &[Change]) -> Result<()> {
        let (before, after) = (self.before.records()?, self.after.records()?);
        let changed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let is_read_alike =
            before.folders == after.folders && before.vocabulary == after.vocabulary;

        let read_changed = |collection: &Collection| -> Result<Vec<(Item, Record)>> {
            let mut files = collection.record_files()?;
            files.retain(|(item, _)| !is_read_alike || changed.contains(&item.path));

            let read = files.into_iter().flat_map(|(item, kind)| {
                let records = collection.read(&item, kind).unwrap_or_default();
                records.into_iter().map(move |record| (item.clone(), record))
            });
            Ok(read.collect())
        };
        let remaining = read_changed(&after)?;

        for (item, old) in read_changed(&before)? {
            let is_heir = |(file, new): &&(Item, Record)| {
                unnumbered(&new.id) == unnumbered(&old.id)
                    || new.heading() == old.heading()
                    || new.number().is_some()
                        && new.number() == old.number()
                        && new.path.parent() == old.path.parent()
                    || file.id == item.id && file.path != item.path
            };
            let mut heirs = remaining.iter().filter(is_heir).map(|(_, new)| new);

            // A decision may be superseded in the usual way. Its rules are compared on their own.
            let what = if old.rejects() && old.is_in_force() {
                (!heirs.any(|new| new.rejects() && new.is_in_force()))
                    .then_some("retires or deletes")
            } else {
                (old.is_decided() && heirs.next().is_none()).then_some("deletes")
            };
            if let Some(what) = what {
                let source = Some(Source::new(&old.path, None));
                self.note(format!("{what} the record {}", old.id), source, Some(&old.citation()));
            }
        }
        Ok(())
    }

    fn is_folder(&self, path: &RepoPath) -> bool {
        matches!(self.before.files.exactly(path), Ok(Some(item)) if item.kind == EntryKind::Folder)
    }

    /// The sidecar that still holds all that `rule` did, as firmly; its own before any other.
    fn heir<'b>(&self, book: &'b Rulebook, old: &RuleSet, rule: &Rule) -> Option<&'b RuleSet> {
        let is_folder = |path: &RepoPath| self.is_folder(path);
        let mut heirs: Vec<_> = book
            .all
            .iter()
            .filter(|rules| {
                let holds = |new: &Rule| {
                    new.covers(rule, &is_folder) && (rules.binds(new) || !old.binds(rule))
                };
                rules.rules.iter().any(holds) && rules.is_in_force()
            })
            .collect();
        heirs.sort_by_key(|heir| heir.path == old.path);
        heirs.pop()
    }

    fn lost_rule(&mut self, book: &Rulebook, old: &RuleSet, rule: &Rule) {
        let same = book
            .all
            .iter()
            .find_map(|rules| Some((rules, rules.rules.iter().find(|new| new.id == rule.id)?)));

        let what = match same {
            None => "drops",
            Some((rules, _)) if !rules.is_in_force() => "retires",
            Some((_, new)) if new.covers(rule, &|path| self.is_folder(path)) => {
                "makes a warning of"
            }
            Some((_, new)) if rule.covers(new, &|path| self.is_folder(path)) => "narrows",
            Some(_) => "changes, and so may narrow,",
        };
        let source =
            same.map_or(Source::new(&old.path, None), |(rules, new)| rules.source_of(new, None));
        self.note(format!("{what} the rule `{}`", rule.id), Some(source), Some(&old.citation));
    }

    /// Where the record stays in force, but is shown for fewer paths.
    fn governed_paths(&mut self, book: &Rulebook, old: &RuleSet) {
        let new = book
            .all
            .iter()
            .find(|new| unnumbered(&new.citation.id) == unnumbered(&old.citation.id));
        let is_kept = |new: &RuleSet| {
            includes_all(&new.sidecar.governs, &old.sidecar.governs, &|path| self.is_folder(path))
        };

        // A renamed sidecar is one that was not there before.
        let was_there =
            |new: &&RuleSet| matches!(self.before.files.exactly(&new.path), Ok(Some(_)));
        let mut heirs = new.into_iter().chain(book.all.iter().filter(|new| !was_there(new)));

        if !old.sidecar.governs.is_empty()
            && new.is_none_or(RuleSet::is_in_force)
            && !heirs.any(is_kept)
        {
            let source =
                new.map_or(Source::new(&old.path, None), |new| new.document.source(&["governs"]));
            self.note("narrows what the record governs".into(), Some(source), Some(&old.citation));
        }
    }

    fn rules(&mut self) -> Result<()> {
        let old_book = self.before.rulebook()?;
        let book = self.after.rulebook()?;

        // Comparing each rule with every other is only for the sidecars that have changed.
        let by_path: HashMap<_, _> = book.all.iter().map(|rules| (&rules.path, rules)).collect();
        let is_same = |old: &&RuleSet| {
            by_path.get(&old.path).is_some_and(|new| {
                new.document.text == old.document.text
                    && new.is_in_force()
                    && new.is_proposed() == old.is_proposed()
            })
        };
        let changed: Vec<_> =
            old_book.all.iter().filter(|old| old.is_in_force() && !is_same(old)).collect();

        for (rules, rule) in
            changed.iter().flat_map(|rules| rules.rules.iter().map(move |rule| (*rules, rule)))
        {
            match self.heir(book, rules, rule) {
                Some(heir) => self.terms(rules, heir),
                // What is only proposed is still being worked out.
                None if rules.is_proposed() => {}
                None => self.lost_rule(book, rules, rule),
            }
        }

        for rules in changed {
            self.governed_paths(book, rules);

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

        for rules in book.all.iter().filter(|rules| rules.record.is_none()) {
            if old_book.all.iter().any(|old| old.path == rules.path && old.record.is_some()) {
                self.note(
                    "leaves this sidecar without its record".into(),
                    Some(Source::new(&rules.path, None)),
                    None,
                );
            }
        }

        for (rules, waiver) in
            book.waivers().filter(|(_, new)| !old_book.waivers().any(|(_, old)| includes(old, new)))
        {
            let scope = if waiver.paths.is_empty() {
                "everywhere".into()
            } else {
                format!("for {}", list(&waiver.paths))
            };
            let what = format!("waives the rule `{}` {scope} until {}", waiver.rule, waiver.until);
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

        let mut more = dropped(after.disposable(), before.disposable());
        more.retain(|glob| !glob.is_negated());
        more.extend(
            dropped(before.disposable(), after.disposable())
                .into_iter()
                .filter(|glob| glob.is_negated()),
        );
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

    fn lint(&mut self) {
        let more = dropped(self.after.allowed_codes(), self.before.allowed_codes());
        if !more.is_empty() {
            self.setting(
                format!("lets lint pass over {}", list(more)),
                File::Marker,
                &["lint", "allow"],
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
