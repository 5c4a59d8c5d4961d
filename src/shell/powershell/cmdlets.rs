//! The commands of PowerShell and `cmd` that change folder, write, delete or start others.

use super::tokens::{Token, UNKNOWN};

use crate::finding::Result;

#[derive(Clone, Copy)]
enum CmdletKind {
    /// Like this command of the POSIX shell, given the first path.
    OnFirst(&'static str),
    /// Like this one, given no path.
    Is(&'static str),
    /// A file, or with `-ItemType Directory` a folder.
    Creates,
    Deletes,
    /// Like `mv` or `cp`.
    Transfers(&'static str),
    Evaluates,
    Starts,
}

#[rustfmt::skip]
const CMDLETS: &[(&str, CmdletKind)] = &[
    ("set-location sl cd chdir", CmdletKind::OnFirst("cd")),
    ("push-location pushd", CmdletKind::OnFirst("pushd")),
    ("pop-location popd", CmdletKind::Is("popd")),
    ("cd..", CmdletKind::Is("cd ..")),
    ("set-content sc add-content ac clear-content clc out-file tee-object tee export-csv", CmdletKind::OnFirst("touch")),
    ("new-item ni", CmdletKind::Creates),
    ("write-host write-output write-error write-warning write-verbose get-help get-command", CmdletKind::Is("true")),
    ("rename-item rni ren rename", CmdletKind::OnFirst("rm")),
    ("remove-item ri rm del erase rd rmdir", CmdletKind::Deletes),
    ("move-item mi mv move", CmdletKind::Transfers("mv")),
    ("copy-item cpi cp copy xcopy", CmdletKind::Transfers("cp")),
    ("invoke-expression iex", CmdletKind::Evaluates),
    ("start-process saps start", CmdletKind::Starts),
];

/// Parameters by their full names, of which any beginning will do. All others are switches.
const NAME_A_PATH: &str = "path literalpath filepath lp pspath command";
const NAME_WHAT_FOLLOWS: &str = "destination argumentlist args";
const NARROW: &str = "filter include exclude";
const TAKE_ANOTHER_VALUE: &str = "value encoding itemtype type erroraction ea \
    newname inputobject width stackname variable workingdirectory windowstyle verb";

/// Says no more than which checkout is meant.
const SOME_FILES: &str = "./…";

/// A command's arguments, with those that are named put where they would stand without a name.
#[derive(Default)]
struct Arguments<'t> {
    /// Each is a list.
    operands: Vec<Vec<&'t Token>>,
    /// `-Name`, below the first path.
    name: Option<&'t Token>,
    folder: Option<&'t Token>,
    /// Whether a filter picks among the files that it names.
    is_narrowed: bool,
}

impl<'t> Arguments<'t> {
    fn of(words: &[&'t Token]) -> Self {
        let is_comma = |word: &Token| matches!(word, Token::Comma);
        let mut rest = words
            .chunk_by(|one, other| is_comma(one) || is_comma(other))
            .map(|list| Vec::from_iter(list.iter().copied().filter(|word| !is_comma(word))))
            .filter(|list| !list.is_empty());

        let mut arguments = Self::default();
        let mut last = Vec::new();
        while let Some(list) = rest.next() {
            let bare = list[0].bare().unwrap_or_default().to_lowercase();
            let parameter =
                bare.trim_end_matches(':').strip_prefix('-').filter(|name| !name.is_empty());
            let is = |names: &str| {
                parameter.is_some_and(|given| {
                    names.split_whitespace().any(|name| name.starts_with(given) && given != "f")
                })
            };

            if is(NAME_A_PATH) {
                arguments.operands.splice(..0, rest.next());
            } else if is(NAME_WHAT_FOLLOWS) {
                last.extend(rest.next());
            } else if is("name") {
                arguments.name = rest.next().map(|list| list[0]);
            } else if is("workingdirectory") {
                arguments.folder = rest.next().map(|list| list[0]);
            } else if is(NARROW) {
                arguments.is_narrowed = rest.next().is_some();
            } else if is(TAKE_ANOTHER_VALUE) {
                rest.next();
            } else if parameter.is_none() && !is_switch(list[0], &bare) {
                arguments.operands.push(list);
            }
        }
        arguments.operands.extend(last);
        arguments
    }

    fn first(&self) -> String {
        let first = self.operands.first().map(|list| joined(list));
        Vec::from_iter(first.into_iter().chain(self.name.map(Token::as_posix))).join("/")
    }
}

/// The files that a pipe brings are those that its first command names, or are found there.
fn source_of(piped: &[Token]) -> String {
    let names_itself = piped.first().is_some_and(|first| first.bare().is_none());
    let source = Arguments::of(&Vec::from_iter(piped.iter().skip(usize::from(!names_itself))));
    let is_pattern = source.operands.first().is_none_or(|list| list[0].is("*") || is_here(list[0]));
    if is_pattern { SOME_FILES.into() } else { source.first() }
}

fn is_here(word: &Token) -> bool {
    [".", "./", "\"${PWD}\"", "\"$(pwd)\""].contains(&word.as_posix().as_str())
}

/// `/s` of `cmd`, or `-Confirm:$false`.
fn is_switch(word: &Token, bare: &str) -> bool {
    bare.len() == 2 && bare.starts_with('/')
        || word.text().is_none() && word.as_posix().trim_start_matches('\'').starts_with('-')
}

fn joined(words: &[&Token]) -> String {
    let words = words.iter().filter(|word| !matches!(word, Token::Comma));
    Vec::from_iter(words.map(|word| word.as_posix())).join(" ")
}

/// `piped` is the command whose output it is given. `translate` reads the code that it runs.
pub fn command(
    words: &[&Token],
    piped: &[Token],
    translate: impl Fn(&str) -> Result<String>,
) -> Result<String> {
    let name = words.first().and_then(|first| first.text()).unwrap_or_default().to_lowercase();
    let known = CMDLETS.iter().find(|(names, _)| names.split(' ').any(|alias| alias == name));
    let Some(&(_, kind)) = known else { return Ok(joined(words)) };

    let arguments = Arguments::of(&words[1..]);
    let paths = &arguments.operands.concat()[..];
    Ok(match kind {
        CmdletKind::OnFirst(program) => format!("{program} {}", arguments.first()),
        CmdletKind::Is(line) => line.to_owned(),
        CmdletKind::Deletes if paths.is_empty() => format!("rm -r -- {}", source_of(piped)),
        CmdletKind::Creates if words.iter().any(|word| word.is("directory")) => {
            format!("mkdir -p {}", arguments.first())
        }
        CmdletKind::Creates => format!("touch {}", arguments.first()),
        CmdletKind::Deletes if arguments.is_narrowed && paths.iter().all(|path| is_here(path)) => {
            format!("rm -r -- {SOME_FILES}")
        }
        CmdletKind::Deletes if arguments.is_narrowed => {
            format!("rm -r -- {}", joined(paths).replace('*', "…"))
        }
        CmdletKind::Deletes => format!("rm -r -- {}", joined(paths)),
        CmdletKind::Transfers(program) if !piped.is_empty() => {
            format!("{program} -- {} {}", source_of(piped), joined(paths))
        }
        CmdletKind::Transfers(program) => format!("{program} -- {}", joined(paths)),
        CmdletKind::Evaluates => {
            let only_piped = if piped.len() == 1 { piped.first() } else { None };
            match paths.first().copied().or(only_piped) {
                Some(code) if let Some(code) = code.text() => translate(code)?,
                None if !piped.is_empty() => {
                    format!("eval \"$({})\"", joined(&Vec::from_iter(piped)))
                }
                code => format!("eval {}", code.map_or(UNKNOWN.into(), Token::as_posix)),
            }
        }
        CmdletKind::Starts => {
            // The cmdlet joins its arguments to one line, which the program splits again.
            let pieces = paths.iter().skip(1).map(|word| word.text().unwrap_or("$unknown"));
            let line = format!("& {} {}", arguments.first(), Vec::from_iter(pieces).join(" "));
            let folder = arguments.folder.map_or(".".into(), Token::as_posix);
            format!("(cd {folder}\n{})", translate(&line)?)
        }
    })
}
