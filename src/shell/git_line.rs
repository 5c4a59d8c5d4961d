//! One call of git: its global options, its aliases, and where it acts.

use super::call::{Call, setting};
use super::options::Options;
use super::pushes;
use super::table::{self, Requirement};
use super::walk::Walker;
use super::word::{self, Word};
use crate::base::capability::{Capabilities, Capability};
use crate::finding::Result;

const AIMS: [&str; 2] = ["GIT_DIR", "GIT_WORK_TREE"];
const GLOBALS: &str = "C= c= git-dir= work-tree= namespace= config-env= super-prefix= attr-source= \
                       h|help v|version";

/// The subcommands that commit on the current branch, and so run hooks, as `push` does.
const COMMITTING: &[&str] = &["am", "cherry-pick", "commit", "merge", "pull", "rebase", "revert"];
/// Hook managers' switches: those that are off at 0 or false, and those that name hooks to skip.
const HOOKS_ON: &[&str] = &["HUSKY", "LEFTHOOK", "HK"];
const HOOKS_SKIPPED: &[&str] = &[
    "SKIP",
    "MSD_ACCEPT",
    "PREK_SKIP",
    "HUSKY_SKIP_HOOKS",
    "LEFTHOOK_EXCLUDE",
    "OVERCOMMIT_DISABLE",
    "SKIP_SIMPLE_GIT_HOOKS",
    "HK_SKIP_STEPS",
    "HK_SKIP_HOOK",
];

/// The global options; the operands are the subcommand and its arguments.
pub fn split_globals(args: &[Word]) -> Options {
    Options::leading(GLOBALS, args)
}

/// Whether the arguments are those of a git command: global options, and then a subcommand.
pub fn names_subcommand(args: &[Word]) -> bool {
    split_globals(args).operands.first().is_some_and(|name| table::is_subcommand(&name.text))
}

impl Walker<'_> {
    /// `words` is the command as it was written, and `args` what follows `git`.
    pub fn git(&mut self, words: &[Word], args: &[Word]) -> Result<()> {
        let settings = self.settings_from_environment();
        self.subshell(|walker| walker.git_with(words, args, settings))
    }

    fn git_with(
        &mut self,
        words: &[Word],
        args: &[Word],
        mut settings: Vec<(String, Word)>,
    ) -> Result<()> {
        let globals = split_globals(args);
        self.apply_globals(&globals, &mut settings);
        let Some((name, args)) = globals.operands.split_first() else { return Ok(()) };
        if globals.has("help version")
            || args.first().is_some_and(|arg| arg.text == "--help" || arg.text == "-h")
        {
            return Ok(());
        }
        if name.text == "town" {
            self.stack_tool("git-town", words, args);
            return Ok(());
        }
        let Some((spec, rule)) = table::find(&name.text) else {
            return self.alias(words, name, args, settings);
        };

        let repo = self.context.repo.as_ref();
        let folder = self.scope.folder.clone();
        let call = Call {
            options: Options::anywhere(spec, args),
            settings: &settings,
            repo,
            folder,
            finishes_merge: self.context.finishes_merge,
            comes_first: self.is_untouched() && !self.is_aimed(),
        };
        let mut needs = match rule {
            _ if call.options.has("dry-run") => Capabilities::NONE,
            Requirement::Nothing => Capabilities::NONE,
            Requirement::Always(capability) => capability.into(),
            Requirement::Unless(verbs, _)
                if verbs.split('|').any(|verb| verb == call.options.verb()) =>
            {
                Capabilities::NONE
            }
            Requirement::Unless(_, capability) => capability.into(),
            Requirement::Depends(needs_of) => needs_of(&call),
        };

        let commits = COMMITTING.contains(&name.text.as_str());
        let overrides_hooks = settings
            .iter()
            .map(|(key, _)| key.to_lowercase())
            .any(|key| key == "core.hookspath" || key.starts_with("hook."))
            || (commits || name.text == "push") && self.switches_hooks_off();
        if !needs.is_empty()
            && (overrides_hooks || call.options.last_of("verify no-verify") == Some("no-verify"))
        {
            needs = needs | Capability::SkipHooks;
        }

        self.note_new_repository(&name.text, args);
        if !needs.is_empty()
            && self.scope.folder.as_ref().is_some_and(|folder| self.is_scratch(folder))
            && !self.is_aimed()
        {
            // Only what reaches out of it still counts.
            let is_shared_config = args
                .iter()
                .any(|arg| ["--global", "--system", "--file", "-f"].contains(&arg.text.as_str()));
            let reaching = Capabilities::from(Capability::Push) | Capability::ForcePush;
            needs = needs & if is_shared_config { reaching | Capability::Config } else { reaching };
        }

        self.note(needs, words, commits);
        if needs.has(Capability::Push) || needs.has(Capability::ForcePush) {
            self.push_to(if name.text == "push" {
                pushes::destinations(&call)
            } else {
                Vec::new()
            });
        }
        if !needs.is_empty() && matches!(name.text.as_str(), "rm" | "mv" | "checkout" | "restore") {
            let paths =
                call.options.operands.iter().filter(|path| path.text != "." && call.is_path(path));
            for path in paths {
                self.write(self.path(path));
                if name.text != "mv" {
                    self.undo(self.path(path));
                }
            }
        }

        let is_forced_add = match name.text.as_str() {
            "add" | "stage" => call.options.has("force"),
            "update-index" => call.options.has("add"),
            _ => false,
        };
        if is_forced_add && !needs.is_empty() {
            self.force_add(&call.options.operands);
        }

        call.options.values("output").for_each(|path| self.write(self.path(path)));
        self.inner_commands(&name.text, args, &call.options)
    }

    fn apply_globals(&mut self, globals: &Options, settings: &mut Vec<(String, Word)>) {
        for folder in globals.values("C") {
            self.scope.folder = self.path(folder);
        }

        for (option, variable) in [("git-dir", "GIT_DIR"), ("work-tree", "GIT_WORK_TREE")] {
            self.scope
                .variables
                .extend(globals.value(option).map(|path| (variable.to_owned(), path.clone())));
        }

        for pair in globals.values("c") {
            let key = pair.text.split('=').next().unwrap_or_default();
            settings.push((key.to_owned(), pair.after(key.len() + 1)));
        }

        for (key, variable) in
            globals.values("config-env").filter_map(|pair| pair.text.rsplit_once('='))
        {
            settings.push((
                key.to_owned(),
                self.scope.variables.get(variable).cloned().unwrap_or_else(Word::hole),
            ));
        }
    }

    fn settings_from_environment(&self) -> Vec<(String, Word)> {
        let variables = &self.scope.variables;
        let numbered = variables.iter().filter_map(|(name, key)| {
            let value = variables
                .get(&format!("GIT_CONFIG_VALUE_{}", name.strip_prefix("GIT_CONFIG_KEY_")?));
            Some((key.text.clone(), value.cloned().unwrap_or_else(Word::hole)))
        });

        let listed = variables.get("GIT_CONFIG_PARAMETERS").map(|list| word::split(&list.text));
        let listed = listed.into_iter().flatten().filter_map(|pair| {
            pair.text.split_once('=').map(|(key, value)| (key.to_owned(), Word::literal(value)))
        });
        numbered.chain(listed).collect()
    }

    fn switches_hooks_off(&self) -> bool {
        let value =
            |name: &&str| self.scope.variables.get(*name).map(|word| word.guess.to_lowercase());
        let is_off = |value: &str| ["0", "false"].contains(&value);
        HOOKS_ON.iter().filter_map(value).any(|setting| is_off(&setting))
            || HOOKS_SKIPPED
                .iter()
                .filter_map(value)
                .any(|setting| !setting.is_empty() && !is_off(&setting))
    }

    /// Whether a variable sends git elsewhere than its folder.
    fn is_aimed(&self) -> bool {
        AIMS.iter().any(|name| self.scope.variables.contains_key(*name))
    }

    /// Notes a step in the current folder, and in each that a variable sends git to.
    fn note(&mut self, needs: Capabilities, words: &[Word], commits: bool) {
        self.demand(needs, words, self.scope.folder.clone(), commits);
        for name in AIMS {
            if let Some(path) = self.scope.variables.get(name) {
                self.need(needs, words, self.path(path));
            }
        }
    }

    fn alias(
        &mut self,
        words: &[Word],
        name: &Word,
        args: &[Word],
        settings: Vec<(String, Word)>,
    ) -> Result<()> {
        let key = format!("alias.{}", name.text);
        let value = if name.is_variable() {
            None
        } else {
            setting(&settings, self.context.repo.as_ref(), &key)
        };
        match value.as_deref().map(|value| (value.strip_prefix('!'), value)) {
            Some((Some(code), _)) => {
                let quoted =
                    args.iter().map(|arg| format!(" '{}'", arg.text.replace('\'', r"'\''")));
                self.inline_script(&format!("{code}{}", quoted.collect::<String>()))
            }
            Some((None, value)) => {
                let expanded = [word::split(value), args.to_vec()].concat();
                self.deeper(|walker| walker.git_with(words, &expanded, settings))
            }
            None => {
                self.unknown(words);
                Ok(())
            }
        }
    }

    /// What `git msd` runs for the caller, in a folder that only it knows.
    fn in_another_worktree(&mut self, options: &Options) -> Result<()> {
        self.scope.folder = None;
        for code in ["verify", "judge", "agent", "reviewer", "on-event"]
            .into_iter()
            .flat_map(|flag| options.values(flag))
        {
            self.inline_script(&code.text)?;
        }

        match (options.verb(), options.around_dashes().1) {
            ("run" | "dispatch", command @ [_, ..]) => self.run_apart(command),
            _ => Ok(()),
        }
    }

    /// The subcommands that run a command of the caller's.
    fn inner_commands(&mut self, name: &str, args: &[Word], options: &Options) -> Result<()> {
        for code in options.values("exec") {
            self.inline_script(&code.text)?;
        }

        let after =
            |verb: &str| args.iter().position(|arg| arg.text == verb).map(|at| &args[at + 1..]);
        match name {
            "submodule" if let Some(rest) = after("foreach") => {
                self.inline_script(&word::as_code(&Options::leading("", rest).operands))
            }
            "msd" => self.in_another_worktree(options),
            "bisect" if let Some(command) = after("run") => self.run_apart(command),
            _ => Ok(()),
        }
    }
}
