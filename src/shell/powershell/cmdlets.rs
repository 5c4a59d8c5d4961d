//! The commands of PowerShell and `cmd` that change folder, write, delete or start others.

use super::tokens::{Token, UNKNOWN};
use super::translate;
use crate::finding::Result;

#[derive(Clone, Copy)]
enum Kind {
    /// Like this command of the POSIX shell, given the first path.
    OnFirst(&'static str),
    Deletes,
    /// Like `mv` or `cp`.
    Transfers(&'static str),
    Evaluates,
    Starts,
}

#[rustfmt::skip]
const CMDLETS: &[(&str, Kind)] = &[
    ("set-location sl cd chdir", Kind::OnFirst("cd")),
    ("push-location pushd", Kind::OnFirst("pushd")),
    ("pop-location popd", Kind::OnFirst("popd")),
    ("set-content sc add-content ac clear-content clc out-file tee-object tee new-item ni export-csv", Kind::OnFirst("touch")),
    ("rename-item rni ren rename", Kind::OnFirst("rm")),
    ("remove-item ri rm del erase rd rmdir", Kind::Deletes),
    ("move-item mi mv move", Kind::Transfers("mv")),
    ("copy-item cpi cp copy xcopy", Kind::Transfers("cp")),
    ("invoke-expression iex", Kind::Evaluates),
    ("start-process saps start", Kind::Starts),
];

/// Parameters by their full names, of which any beginning will do. All others are switches.
const NAME_A_PATH: &str = "path literalpath filepath lp pspath command";
const NAME_WHAT_FOLLOWS: &str = "destination argumentlist args";
const TAKE_ANOTHER_VALUE: &str = "value encoding itemtype type filter include exclude erroraction ea \
    newname inputobject width stackname variable workingdirectory windowstyle verb";

/// A command's arguments, with those that are named put where they would stand without a name.
#[derive(Default)]
struct Arguments<'t> {
    paths: Vec<&'t Token>,
    /// `-Name`, below the first path.
    name: Option<&'t Token>,
    folder: Option<&'t Token>,
}

impl<'t> Arguments<'t> {
    fn of(words: &[&'t Token]) -> Self {
        let mut arguments = Self::default();
        let mut last = Vec::new();
        let mut rest = words.iter().copied();
        while let Some(word) = rest.next() {
            let bare = word.bare().unwrap_or_default().to_lowercase();
            let parameter = bare.strip_prefix('-').filter(|name| !name.is_empty());
            let is = |names: &str| {
                parameter.is_some_and(|given| {
                    names.split_whitespace().any(|name| name.starts_with(given) && given != "f")
                })
            };

            if is(NAME_A_PATH) {
                arguments.paths.splice(..0, rest.next());
            } else if is(NAME_WHAT_FOLLOWS) {
                last.extend(rest.next());
            } else if is("name") {
                arguments.name = rest.next();
            } else if is("workingdirectory") {
                arguments.folder = rest.next();
            } else if is(TAKE_ANOTHER_VALUE) {
                rest.next();
            } else if parameter.is_none() && !is_switch(word, &bare) {
                arguments.paths.push(word);
            }
        }
        arguments.paths.extend(last);
        arguments
    }

    fn first(&self) -> String {
        let parts = self.paths.first().copied().into_iter().chain(self.name);
        parts.map(Token::as_posix).collect::<Vec<_>>().join("/")
    }
}

/// `/s` of `cmd`, or `-Confirm:$false`.
fn is_switch(word: &Token, bare: &str) -> bool {
    bare.len() == 2 && bare.starts_with('/')
        || word.text().is_none() && word.as_posix().trim_start_matches('\'').starts_with('-')
}

fn joined(words: &[&Token]) -> String {
    words.iter().map(|word| word.as_posix()).collect::<Vec<_>>().join(" ")
}

/// `piped` is the command whose output it is given.
pub fn command(words: &[&Token], piped: &[Token], depth: usize) -> Result<String> {
    let name = words.first().and_then(|first| first.text()).unwrap_or_default().to_lowercase();
    let known = CMDLETS.iter().find(|(names, _)| names.split(' ').any(|own| own == name));
    let Some(&(_, kind)) = known else { return Ok(joined(words)) };

    let arguments = Arguments::of(&words[1..]);
    let paths = &arguments.paths[..];
    Ok(match kind {
        Kind::OnFirst(program) => format!("{program} {}", arguments.first()),
        // What is piped in was found in the folder that the first command names.
        Kind::Deletes if paths.is_empty() => {
            let found = Arguments::of(&Vec::from_iter(piped.iter().skip(1)));
            format!(
                "find {} -delete",
                if found.paths.is_empty() { ".".into() } else { found.first() }
            )
        }
        Kind::Deletes => format!("rm -r -- {}", joined(paths)),
        Kind::Transfers(program) => format!("{program} -- {}", joined(paths)),
        Kind::Evaluates => {
            match paths.first().copied().or(piped.first().filter(|_| piped.len() == 1)) {
                Some(code) if let Some(code) = code.text() => translate(code, depth + 1)?,
                code => format!("eval {}", code.map_or(UNKNOWN.into(), Token::as_posix)),
            }
        }
        Kind::Starts => {
            // It joins its arguments to one line, which the program splits again.
            let pieces = paths.iter().skip(1).map(|word| word.text().unwrap_or("$unknown"));
            let line = format!("& {} {}", arguments.first(), Vec::from_iter(pieces).join(" "));
            let folder = arguments.folder.map_or(".".into(), Token::as_posix);
            format!("(cd {folder}\n{})", translate(&line, depth + 1)?)
        }
    })
}
