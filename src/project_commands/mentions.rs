//! The files, recipes and package scripts that a script seems to name.

use std::collections::BTreeSet;

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;

/// Programs that read a script without being told its name.
const RUNNERS: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
];

const PACKAGE_MANAGERS: &[&str] = &["bun", "npm", "npm-run-all", "pnpm", "run-p", "run-s", "yarn"];

pub fn is_runner_file(path: &RepoPath) -> bool {
    RUNNERS.iter().any(|(_, files)| files.contains(&&*path.name()))
}

#[derive(Default)]
pub struct Mentions {
    /// Each is the end of a path, since the script may have changed its folder.
    files: Vec<String>,
    /// Folders whose code it copies into an environment, as `pip install .` does.
    installed: Vec<RepoPath>,
    globs: Vec<PathGlob>,
    /// The words that it gives to a runner, among them the names of recipes.
    recipes: Vec<String>,
    /// Those that it gives to a package manager.
    package_scripts: Vec<String>,
}

impl Mentions {
    pub fn in_script(script: &str) -> Self {
        let mut mentions = Self::default();
        let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));

        for command in lines.flat_map(|line| line.split([';', '&', '|'])) {
            let words = command.split(|c: char| c.is_whitespace() || "'\"`()<>=".contains(c));
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            for word in &words {
                mentions.add_file(word);
            }
            let owned = words.iter().map(|word| word.to_string());
            if words.iter().any(|word| RUNNERS.iter().any(|(runner, _)| runner == word)) {
                mentions.recipes.extend(owned);
            } else if words.iter().any(|word| PACKAGE_MANAGERS.contains(word)) {
                mentions.package_scripts.extend(owned);
            }
            if words.contains(&"--no-editable") {
                mentions.installed.push(RepoPath::default());
            }
            if words.contains(&"install")
                && words.iter().any(|word| word.trim_end_matches('3').ends_with("pip"))
            {
                let copied = words.windows(2).filter(|pair| {
                    pair[1].starts_with('.')
                        && !["-e", "--editable", "-p", "--python"].contains(&pair[0])
                });
                mentions
                    .installed
                    .extend(copied.filter_map(|pair| RepoPath::normal(pair[1].split('[').next()?)));
            }
        }
        mentions
    }

    fn add_file(&mut self, word: &str) {
        if let Some((_, scripts)) = RUNNERS.iter().find(|(runner, _)| *runner == word) {
            self.files.extend(scripts.iter().map(|script| script.to_string()));
        }
        let parts = word
            .split('/')
            .filter(|part| !["", ".", ".."].contains(part) && !part.starts_with('$'));
        let end = parts.collect::<Vec<_>>().join("/");

        // A bare star is more often a pattern of `case`.
        if end.contains('*') && end != "*" {
            self.globs.extend(PathGlob::try_from(format!("**/{end}")));
        }
        self.files.push(end);
    }

    pub fn starts_package_script(&self, name: &str) -> bool {
        let main = name.strip_prefix("pre").or(name.strip_prefix("post"));
        self.package_scripts.iter().any(|word| word == name || Some(word.as_str()) == main)
    }

    /// The parts of a runner's file that it would use. Makefiles, justfiles and Taskfiles all have a
    /// line that starts with a name, and the lines of that name indented below it.
    pub fn recipes_in(&self, file: &str) -> String {
        let lines: Vec<_> = file.lines().filter(|line| !line.trim().is_empty()).collect();
        let depth = |line: &str| line.len() - line.trim_start().len();
        let names = |text| {
            str::split(text, |c: char| c.is_whitespace() || ":=?+@$(){}[],".contains(c))
                .filter(|name| !name.is_empty())
        };

        let first_rule = lines.iter().find(|line| {
            line.starts_with(char::is_alphabetic) && line.contains(':') && !line.contains('=')
        });
        let mut wanted: Vec<&str> = self.recipes.iter().map(String::as_str).collect();
        if wanted
            .iter()
            .all(|word| word.starts_with('-') || RUNNERS.iter().any(|(runner, _)| runner == word))
        {
            wanted.extend(
                first_rule.and_then(|line| names(line).next()).into_iter().chain(["default"]),
            );
        }

        let mut used = BTreeSet::new();
        while let Some(name) = wanted.pop() {
            let heads = lines
                .iter()
                .enumerate()
                .filter(|(_, line)| line.contains([':', '=']) && names(line).next() == Some(name));
            for (start, head) in heads {
                let length =
                    lines[start + 1..].iter().take_while(|line| depth(line) > depth(head)).count();
                for index in (start..=start + length).filter(|&index| used.insert(index)) {
                    wanted.extend(names(lines[index]));
                }
            }
        }
        used.into_iter()
            .map(|index| format!("{}\n", lines[index].trim_start_matches(['\t', ' ', '@', '-'])))
            .collect()
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        let text = path.text();
        let ends_in = |end: &String| {
            text.strip_suffix(end.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        self.files.iter().any(ends_in)
            || self.globs.iter().any(|glob| glob.matches(path))
            || self.installed.iter().any(|folder| path.is_within(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_files_however_it_reaches_them() {
        for (script, path, is_named) in [
            ("sh ./tools/deps.sh", "tools/deps.sh", true),
            ("cd web && bash deps.sh", "web/deps.sh", true),
            (". \"$(dirname \"$0\")/lib.sh\"", "tools/lib.sh", true),
            ("\"$ROOT\"/tools/lib.sh", "tools/lib.sh", true),
            ("make deps", "Makefile", true),
            ("for s in tools/*.sh; do sh $s; done", "tools/a.sh", true),
            ("pip install '.[dev]'", "src/shop.py", true),
            ("pip install -e .", "src/shop.py", false),
            ("sh deps.sh", "old-deps.sh", false),
            ("# see README.md\nnpm ci", "README.md", false),
        ] {
            assert_eq!(Mentions::in_script(script).has(&RepoPath::new(path)), is_named, "{script}");
        }
    }

    #[test]
    fn a_runner_uses_the_recipes_that_it_is_given_and_what_they_need() {
        let file = "TOOL = tools/get.sh\nall: src/main.c\ndeps: stamp\n\t@sh $(TOOL)\nstamp:\n\t./stamp.sh\n";
        let has = |script, path| {
            Mentions::in_script(&Mentions::in_script(script).recipes_in(file))
                .has(&RepoPath::new(path))
        };
        assert!(
            has("make deps", "tools/get.sh")
                && has("make deps", "stamp.sh")
                && has("make", "src/main.c")
        );
        assert!(!has("make deps", "src/main.c"));
    }
}
