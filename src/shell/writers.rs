//! The paths that common file tools change.

use std::path::{Path, PathBuf};

use super::options::Options;
use super::word::Word;
use crate::base::disk;
use crate::base::pattern::NameGlob;

/// The paths, as far as they can be known, that `program` would write, move or delete.
pub fn targets(program: &str, args: &[Word], folder: Option<&Path>) -> Vec<PathBuf> {
    let paths = |words: &[Word]| -> Vec<PathBuf> {
        let named = words.iter().filter(|word| !word.text.is_empty());
        named.filter_map(|word| word.path_from(folder)).collect()
    };
    match program {
        "rm" | "unlink" | "shred" | "tee" | "sponge" => {
            paths(&Options::anywhere("", args).operands)
        }
        "touch" | "truncate" => {
            paths(&Options::anywhere("s|size= r|reference= d|date= t=", args).operands)
        }
        "sed" | "gsed" | "perl" => {
            let spec = if program == "perl" {
                "i|in-place? M= E|e|expression="
            } else {
                "i|in-place? f|file= e|expression="
            };
            let options = Options::anywhere(spec, args);
            let script = usize::from(!options.has("expression file"));
            let files = options.operands.get(script..).unwrap_or_default();
            paths(if options.has("in-place") { files } else { &[] })
        }
        "dd" => paths(
            &args
                .iter()
                .filter(|arg| arg.text.starts_with("of="))
                .map(|arg| arg.after(3))
                .collect::<Vec<_>>(),
        ),
        "find" if args.iter().any(|arg| arg.text == "-delete") => paths(&searched(args)),
        "cp" | "mv" | "ln" | "install" | "rsync" => {
            let spec = if program == "rsync" {
                "e= exclude= include="
            } else {
                "t|target-directory= S|suffix= m|mode= o= g="
            };
            let options = Options::anywhere(spec, args);
            let (target, sources) =
                match (options.value("target-directory"), options.operands.split_last()) {
                    (Some(target), _) => (target, &options.operands[..]),
                    (None, Some((target, sources))) if !sources.is_empty() => (target, sources),
                    _ => return Vec::new(),
                };
            let moved = paths(if program == "mv" { sources } else { &[] });
            moved
                .into_iter()
                .chain(destinations(target.path_from(folder), sources, folder))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// What stands for the files that `find` finds: each folder that it searches. Searching `.` is
/// everyday tidying, and says no more than which checkout is meant.
pub fn searched(args: &[Word]) -> Vec<Word> {
    let starts = args.iter().take_while(|arg| !arg.text.starts_with(['-', '(', '!']));
    starts
        .map(|start| {
            if start.text.trim_end_matches('/') == "." {
                Word::literal("./…")
            } else {
                start.clone()
            }
        })
        .collect()
}

/// What a glob in the last part of a path matches now; `None` if that is no glob.
pub fn glob_matches(path: &Path) -> Option<Vec<PathBuf>> {
    let name = path.file_name()?.to_string_lossy().into_owned();
    let name = Some(name).filter(|name| name.contains(['*', '?', '[']) && !disk::exists(path))?;
    let glob = NameGlob::try_from(name).ok()?;

    let mut matches = disk::children(path.parent()?).unwrap_or_default();
    matches.retain(|child| {
        let name = child.file_name().unwrap_or_default().to_string_lossy();
        glob.matches(&name) && (!name.starts_with('.') || glob.as_str().starts_with('.'))
    });
    Some(matches)
}

/// The paths in a patch of Codex's `apply_patch` tool.
pub fn patched_paths(patch: &str) -> impl Iterator<Item = &str> {
    let headers = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    patch.lines().filter_map(move |line| {
        headers.iter().find_map(|header| line.trim().strip_prefix(header)).map(str::trim)
    })
}

/// Into a folder, each source keeps its name.
fn destinations(target: Option<PathBuf>, sources: &[Word], here: Option<&Path>) -> Vec<PathBuf> {
    match target {
        Some(folder) if folder.is_dir() => {
            let names = |source: &Word| {
                let matches = source.path_from(here).and_then(|source| glob_matches(&source));
                let paths = matches.unwrap_or_else(|| vec![PathBuf::from(&source.guess)]);
                paths.into_iter().map(|path| path.file_name().unwrap_or("…".as_ref()).to_owned())
            };
            sources.iter().flat_map(names).map(|name| folder.join(name)).collect()
        }
        other => other.into_iter().collect(),
    }
}
