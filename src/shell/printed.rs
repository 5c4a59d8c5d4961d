//! The commands whose output is a path, and which path. Scripts `cd` to these and loop over them.

use std::path::{Path, PathBuf};

use super::options::Options;
use super::walk::{Stream, Walker};
use super::word::Word;
use crate::git::Location;

/// Stands for any file below a folder.
const SOME_FILE: &str = "…";

impl Walker<'_> {
    /// A path that stands for what the command prints, if that can be told.
    pub fn printed_path(&self, program: &str, args: &[Word]) -> Option<PathBuf> {
        let folder = self.scope.folder.as_deref();
        let operand = |spec| Options::anywhere(spec, args).operands.into_iter().next();
        match program {
            "pwd" => folder.map(Path::to_owned),
            "realpath" | "readlink"
                if args.iter().all(|arg| !arg.text.starts_with("--relative")) =>
            {
                self.path(&operand("")?)
            }
            "dirname" => self.path(&operand("")?)?.parent().map(Path::to_owned),
            "mktemp" => self.temporary_path(args),
            "ls" if operand("").is_none_or(|word| !word.guess.contains(['*', '/'])) => {
                Some(SOME_FILE.into())
            }
            "ls" => self.path(&operand("")?),
            "find" => Some(
                self.path(args.first().filter(|word| !word.text.starts_with('-'))?)?
                    .join(SOME_FILE),
            ),
            "git" => git_path(folder?, args),
            "grep" | "head" | "sort" | "tail" | "uniq" => match &self.scope.input {
                Stream::Path(path) => Some(path.into()),
                _ => None,
            },
            _ => None,
        }
    }

    fn temporary_path(&self, args: &[Word]) -> Option<PathBuf> {
        let options = Options::anywhere("p= tmpdir? t suffix=", args);
        let parent =
            match (options.value("p").or(options.value("tmpdir")), options.operands.first()) {
                (Some(parent), _) => self.path(parent)?,
                (None, Some(template)) if !options.has("t tmpdir") && !template.is_variable() => {
                    self.path(template)?.parent()?.to_owned()
                }
                _ => std::env::temp_dir(),
            };
        Some(parent.join("tmp.XXXXXXXXXX"))
    }
}

fn git_path(folder: &Path, args: &[Word]) -> Option<PathBuf> {
    let (folder, args) = match args {
        [option, other, rest @ ..] if option.text == "-C" => (other.path_from(Some(folder))?, rest),
        _ => (folder.to_owned(), args),
    };
    let words: Vec<_> = args
        .iter()
        .map(|arg| arg.text.as_str())
        .filter(|word| !word.starts_with("--path-format"))
        .collect();
    let here = || Location::find(&folder, &[]).ok()?;

    match words[..] {
        ["rev-parse", "--show-toplevel" | "--show-cdup"] => here()?.root,
        ["rev-parse", "--git-dir" | "--absolute-git-dir"] => Some(here()?.git_dir),
        ["rev-parse", "--git-common-dir"] => Some(here()?.common_dir),
        ["rev-parse", "--git-path", path] => {
            let shared = ["config", "hooks", "info", "objects", "packed-refs", "refs", "worktrees"];
            let is_shared = shared.iter().any(|first| Path::new(path).starts_with(first));
            here().map(|location| {
                if is_shared { location.common_dir } else { location.git_dir }.join(path)
            })
        }
        ["ls-files", ..] => Some(SOME_FILE.into()),
        ["diff", ..] if words.contains(&"--name-only") => Some(SOME_FILE.into()),
        _ => None,
    }
}
