//! The paths that a command itself names. No script or recipe that it starts is read.

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;

/// Programs that read a file without being told its name.
const RUNNERS: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
];

/// After one of these words stands a folder that is entered or linked to, a text, or a group of packages. None is read.
const NOT_READING: &[&str] =
    &["cd", "pushd", "echo", "-e", "--editable", "--extra", "--group", "--with"];

#[derive(Default)]
pub struct Mentions {
    /// Each is the end of a path, since the command may have changed its folder. `.` is empty here.
    ends: Vec<String>,
    globs: Vec<PathGlob>,
}

impl Mentions {
    pub fn in_script(script: &str) -> Self {
        let mut mentions = Self::default();
        let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));

        for command in lines.flat_map(|line| line.split([';', '&', '|'])) {
            let words = command.split(|c: char| c.is_whitespace() || "'\"`()<>=".contains(c));
            let mut before = None;
            for word in words.filter(|word| !word.is_empty()) {
                let is_sourcing = word == "." && before.is_none();
                if !is_sourcing && before.is_none_or(|before| !NOT_READING.contains(&before)) {
                    mentions.add(word);
                }
                before = Some(word);
            }
        }
        mentions
    }

    fn add(&mut self, word: &str) {
        if let Some((_, files)) = RUNNERS.iter().find(|(runner, _)| *runner == word) {
            self.ends.extend(files.iter().map(|file| file.to_string()));
        }
        // pip's extras follow the path.
        let word = word.split('[').next().unwrap_or_default();
        let parts = word
            .split('/')
            .filter(|part| !["", ".", ".."].contains(part) && !part.starts_with('$'));
        let end = parts.collect::<Vec<_>>().join("/");

        if end.contains('*') {
            self.globs.extend(PathGlob::try_from(format!("**/{end}")));
        } else if !end.is_empty() || [".", "./"].contains(&word) {
            self.ends.push(end);
        }
    }

    /// Whether the command names this very file.
    pub fn has_file(&self, path: &RepoPath) -> bool {
        let text = path.text();
        self.ends.iter().any(|end| {
            text.strip_suffix(end.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        })
    }

    /// Whether it names the file, a folder above it, or a pattern that fits either.
    pub fn covers(&self, path: &RepoPath) -> bool {
        self.ends.iter().any(String::is_empty)
            || path.ancestors().any(|path| self.has_file(&path))
            || self.globs.iter().any(|glob| glob.covers(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_files_and_folders_however_it_reaches_them() {
        for (script, path, is_named) in [
            ("sh ./tools/deps.sh", "tools/deps.sh", true),
            ("cd web && bash deps.sh", "web/deps.sh", true),
            ("cd web && npm ci", "web/index.js", false),
            ("cp -r schema gen", "schema/a", true),
            ("\"$ROOT\"/tools/lib.sh", "tools/lib.sh", true),
            ("make deps", "Makefile", true),
            ("for s in tools/*.sh; do sh $s; done", "tools/a.sh", true),
            ("pip install '.[dev]'", "src/shop.py", true),
            ("pip install -e '.[dev]'", "src/shop.py", false),
            (". .venv/bin/activate", "src/shop.py", false),
            ("sh deps.sh", "old-deps.sh", false),
            ("# see README.md\nnpm ci", "README.md", false),
        ] {
            assert_eq!(
                Mentions::in_script(script).covers(&RepoPath::new(path)),
                is_named,
                "{script}"
            );
        }
    }
}
