//! One simple command: which program it is, and what that program does with its arguments.

use super::options::Options;
use super::walk::{Stream, Walker};
use super::word::{self, SPLICE, Word};
use super::{git_line, table, unknowable, writers};
use crate::base::limits;
use crate::finding::Result;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish"];

impl Walker<'_> {
    /// Notes what the command needs, and returns what it prints.
    pub fn command(&mut self, words: &[Word]) -> Result<Stream> {
        let Some((first, args)) = words.split_first() else { return Ok(Stream::Computed) };
        let program = first.program();
        if let Some(alias) = self.scope.aliases.remove(&first.text) {
            self.deeper(|walker| walker.command(&[word::split(&alias), args.to_vec()].concat()))?;
            self.scope.aliases.insert(first.text.clone(), alias);
        }

        let printed = self.printed_path(&program, args);
        match program.as_str() {
            _ if Word::literal(&program).is_variable() => self.variable_program(words)?,
            "git" => self.git(words, args)?,
            dashed
                if let Some(name) =
                    dashed.strip_prefix("git-").filter(|name| table::is_subcommand(name)) =>
            {
                self.git(words, &[&[Word::literal(name)], args].concat())?;
            }
            "gh" | "glab" => self.forge(words),
            "gt" | "graphite" | "git-town" | "gh-stack" => self.stack_tool(&program, words, args),
            "echo" | "printf" => return Ok(Stream::Text(echoed(&program, args))),
            "cat" if args.iter().all(|arg| arg.text == "-") => return Ok(self.scope.input.clone()),
            "apply_patch" | "applypatch" => {
                let patch = if let Stream::Text(text) = &self.scope.input {
                    text.clone()
                } else {
                    word::as_code(args)
                };
                writers::patched_paths(&patch)
                    .for_each(|path| self.write(self.path(&Word::literal(path))));
            }
            "cd" | "pushd" | "popd" => self.change_folder(&program, args),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.assign(args),
            "unset" | "read" => {
                args.iter().for_each(|name| drop(self.scope.variables.remove(&name.text)));
                if let ("read", Some(name), Stream::Path(path)) =
                    (program.as_str(), args.last(), &self.scope.input)
                {
                    let value = Word { guess: path.clone(), ..Word::hole() };
                    self.scope.variables.insert(name.text.clone(), value);
                }
            }
            "alias" => {
                let aliases = args.iter().filter_map(Word::assignment);
                self.scope
                    .aliases
                    .extend(aliases.map(|(name, value)| (name.to_owned(), value.text)));
            }
            "eval" => {
                let mut code = Options::leading("", args).operands;
                code.retain(|word| !(word.is_environment && word.text.chars().eq([word::HOLE])));
                self.on_behalf_of(words, |walker| {
                    walker.deeper(|walker| walker.script(&word::as_code(&code)))
                })?;
            }
            "trap" => self.inline_script(Options::leading("", args).verb())?,
            "source" | "." => self.script_file(words, args.first())?,
            shell if SHELLS.contains(&shell) => {
                self.on_behalf_of(words, |walker| walker.shell(words, args))?
            }
            _ => {
                self.wrapper(&program, words)?;
                for target in writers::targets(&program, args, self.scope.folder.as_deref()) {
                    if program == "rm" {
                        self.undo(Some(target.clone()));
                    }
                    self.write(Some(target));
                }
            }
        }

        Ok(printed
            .map_or(Stream::Computed, |path| Stream::Path(path.to_string_lossy().into_owned())))
    }

    pub fn inline_script(&mut self, code: &str) -> Result<()> {
        self.subshell(|walker| walker.script(code))
    }

    /// `$MAKE clean` and `"$TOOL" "$@"` need nothing; `"$GIT" reset` and `$X reset --hard` are git.
    fn variable_program(&mut self, words: &[Word]) -> Result<()> {
        let program = &words[0];
        let args = &words[1..];
        let subcommand = git_line::split_globals(args).operands;
        let only_reads = subcommand.first().is_some_and(|name| table::needs_nothing(&name.text));

        // A word of the outer shell that the inner one reads as code may be a whole script.
        let is_code = program.text.contains(SPLICE) && args.is_empty();
        let is_git = program.hints_at_git || unknowable::reads_like_git(&subcommand);

        let guess = word::split(&program.guess);
        if is_code || is_git && !only_reads {
            self.unknown(words);
        } else if !guess.iter().any(Word::is_variable) {
            self.deeper(|walker| walker.command(&[guess, args.to_vec()].concat()))?;
        } else {
            // The variable may name a wrapper, as in `$SUDO git reset`.
            self.wrapper("", words)?;
        }
        Ok(())
    }

    fn shell(&mut self, words: &[Word], args: &[Word]) -> Result<()> {
        // `+o name` undoes `-o name`, and reads the same way.
        let minus = |arg: &Word| match arg.text.as_str() {
            "+o" | "+O" | "+e" | "+x" | "+u" => Word::literal(&arg.text.replace('+', "-")),
            _ => arg.clone(),
        };
        let args: Vec<_> = args.iter().map(minus).filter(|arg| arg.text != "-").collect();
        let options =
            Options::leading("c|command s n o= O= rcfile= init-file= version help", &args);

        if options.has("n version help") {
            return Ok(());
        }
        match options.operands.first() {
            Some(code) if options.has("command") => self.inline_script(&code.text),
            Some(file) if !options.has("s") => self.script_file(words, Some(file)),
            _ => self.script_file(words, None),
        }
    }

    /// A script in a file is out of sight; one on standard input or from `<(…)` is not.
    fn script_file(&mut self, words: &[Word], file: Option<&Word>) -> Result<()> {
        let from_input =
            file.is_none_or(|file| ["/dev/stdin", "/dev/fd/0"].contains(&file.text.as_str()));
        match self.scope.input.clone() {
            Stream::Text(code) if from_input => {
                return self.subshell(|walker| {
                    walker.scope.input = Stream::Unseen;
                    walker.script(&code)
                });
            }
            Stream::Computed | Stream::Path(_) if from_input => self.unknown(words),
            _ if file.is_some_and(|file| file.is_substituted && !file.is_environment) => {
                self.unknown(words)
            }
            _ => {}
        }
        Ok(())
    }

    fn change_folder(&mut self, program: &str, args: &[Word]) {
        let options = Options::leading("", args);
        let here = self.scope.folder.clone();
        self.scope.folder = if program == "popd" || options.verb() == "-" {
            self.scope.earlier_folders.pop().flatten()
        } else if let Some(target) = options.operands.first() {
            self.path(target)
        } else {
            self.context.home.clone()
        };

        if program != "popd" {
            self.scope.earlier_folders.push(here);
        }
    }
}

/// What `echo` or `printf` prints, closely enough to be read as a script.
fn echoed(program: &str, args: &[Word]) -> String {
    let is_flag = |arg: &&Word| ["-e", "-n", "-E", "-ne", "-en", "--"].contains(&arg.text.as_str());
    let args: Vec<_> = args.iter().skip_while(is_flag).cloned().collect();
    let mut text = String::new();
    match args.split_first() {
        Some((format, values)) if program == "printf" && format.text.contains('%') => {
            let format = format.text.replace("%b", "%s");
            let pieces: Vec<_> = format.split("%s").collect();
            for values in values.chunks((pieces.len() - 1).max(1)) {
                for (index, piece) in pieces.iter().enumerate() {
                    text += piece;
                    text.extend(values.get(index).map(|value| value.text.as_str()));
                }
                if text.len() > limits::COMMAND_BYTES {
                    return word::HOLE.to_string();
                }
            }
            if values.is_empty() {
                text = pieces.concat();
            }
        }
        _ => text = word::as_code(&args),
    }

    text.replace("\\n", "\n").replace("\\t", "\t")
}
