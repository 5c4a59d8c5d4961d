//! One call of git: its global options, its aliases, and where it acts.

use std::path::PathBuf;

use anyhow::Result;

use super::options::Options;
use super::table::{self, Rule};
use super::walk::Walker;
use super::word::{self, Word};
use crate::capability::{Capabilities, Capability};
use crate::git::{Files, Repo};
use crate::repo_path::RepoPath;

const GLOBALS: &str = "C= c= git-dir= work-tree= namespace= config-env= super-prefix= attr-source= \
                       h|help v|version";

/// The global options; the operands are the subcommand and its arguments.
fn split_globals(args: &[Word]) -> Options {
    Options::leading(GLOBALS, args)
}

/// Whether the arguments are those of a git command: global options, and then a subcommand.
pub fn names_subcommand(args: &[Word]) -> bool {
    split_globals(args).operands.first().is_some_and(|name| table::is_subcommand(&name.text))
}

/// A subcommand with its arguments, and what can be asked about it.
pub struct Call<'a> {
    pub options: Options,
    settings: &'a [(String, Word)],
    repo: Option<&'a Repo>,
    folder: Option<PathBuf>,
}

impl Call<'_> {
    pub fn config(&self, key: &str) -> Option<String> {
        setting(self.settings, self.repo, key)
    }

    /// Whether git would take a lone operand for a path rather than a revision.
    pub fn is_path(&self, word: &Word) -> bool {
        let text = word.text.as_str();
        if text == "-"
            || text.starts_with("HEAD")
            || text.contains(['~', '^', '@']) && !self.exists(word)
        {
            return false;
        }
        if !word.is_variable() && self.repo.is_some_and(|repo| repo.resolve(text).is_ok()) {
            return false;
        }
        let extension = text.rsplit('/').next().and_then(|name| name.rsplit_once('.'));
        let like_a_file = extension.is_some_and(|(_, end)| end.chars().all(char::is_alphabetic));
        like_a_file || text.contains(['*', '?', ':']) || text.ends_with('/') || self.exists(word)
    }

    /// Whether the path is on disk, or is a tracked one that was deleted.
    fn exists(&self, word: &Word) -> bool {
        let Some(path) = word.path_from(self.folder.as_deref()) else { return false };
        let tracked = || {
            let repo = self.repo?;
            let path = RepoPath::inside(repo.here.root.as_ref()?, &crate::disk::real_path(&path))?;
            let head = repo.head(&repo.here.git_dir).ok()?.commit?;
            Files::of_commit(repo, head).ok()?.find(&path).ok()?
        };
        crate::disk::exists(&path) || tracked().is_some()
    }
}

fn setting(settings: &[(String, Word)], repo: Option<&Repo>, key: &str) -> Option<String> {
    let inline = settings.iter().rev().find(|(name, _)| name.eq_ignore_ascii_case(key));
    inline.map(|(_, value)| value.text.clone()).or_else(|| repo?.config(key))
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
        let Some((spec, rule)) = table::find(&name.text) else {
            return self.alias(words, name, args, settings);
        };
        let (repo, folder) = (self.context.repo.as_ref(), self.scope.folder.clone());
        let call =
            Call { options: Options::anywhere(spec, args), settings: &settings, repo, folder };
        let mut needs = match rule {
            _ if call.options.has("dry-run") => Capabilities::NONE,
            Rule::Nothing => Capabilities::NONE,
            Rule::Always(capability) => capability.into(),
            Rule::Unless(verbs, _) if verbs.split('|').any(|verb| verb == call.options.verb()) => {
                Capabilities::NONE
            }
            Rule::Unless(_, capability) => capability.into(),
            Rule::Depends(judge) => judge(&call),
        };
        let overrides_hooks =
            settings.iter().any(|(key, _)| key.eq_ignore_ascii_case("core.hooksPath"));
        if !needs.is_empty()
            && (overrides_hooks || call.options.last_of("verify no-verify") == Some("no-verify"))
        {
            needs = needs | Capability::SkipHooks;
        }
        self.note(needs, words);
        if !needs.is_empty() && matches!(name.text.as_str(), "rm" | "mv" | "checkout" | "restore") {
            let paths =
                call.options.operands.iter().filter(|path| path.text != "." && call.is_path(path));
            paths.for_each(|path| self.write(self.path(path)));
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

    /// Notes a step in the current folder, and in each that a variable sends git to.
    fn note(&mut self, needs: Capabilities, words: &[Word]) {
        self.need(needs, words, self.scope.folder.clone());
        for name in ["GIT_DIR", "GIT_WORK_TREE"] {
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
        let value =
            setting(&settings, self.context.repo.as_ref(), &key).filter(|_| !name.is_variable());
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
            "bisect" if let Some(command) = after("run") => self.run_apart(command),
            _ => Ok(()),
        }
    }
}
