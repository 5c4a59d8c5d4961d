//! PowerShell, and `cmd`, put into the words of a POSIX shell as far as the guard cares: which
//! programs are started, in which folder, and which files are written or deleted.

mod cmdlets;
mod tokens;

use super::effects::too_deep;
use crate::base::limits::COMMAND_DEPTH;
use crate::finding::Result;
use tokens::{Statement, Token, value_of};

/// Words that open a statement whose blocks are all that runs.
const KEYWORDS: &str = "if elseif else foreach for while do until switch try catch finally function \
    param foreach-object % where-object ? invoke-command icm measure-command";

/// A POSIX line that needs the same capabilities as `script`.
pub fn as_posix(script: &str) -> Result<String> {
    translate(script, 0)
}

/// A `cmd` script as POSIX shell. To `cmd`, `'` is a letter, and `>` ends a word.
pub fn cmd_as_posix(script: &str) -> Result<String> {
    translate(&script.replace('\'', "`'").replace('>', " >").replace("> >", ">>"), 0)
}

fn translate(script: &str, depth: usize) -> Result<String> {
    if depth > COMMAND_DEPTH {
        return Err(too_deep());
    }
    block(&tokens::read(script)?, depth)
}

fn block(statements: &[Statement], depth: usize) -> Result<String> {
    let mut line = String::new();
    let mut before: &[Token] = &[];
    for Statement { tokens, is_piped } in statements {
        let piped = if *is_piped { before } else { &[] };
        // What a word runs to get its value comes first.
        for inner in tokens.iter().flat_map(Token::inner) {
            line += &block(inner, depth)?;
        }
        line += &statement(tokens, piped, depth)?;
        line += "\n";
        before = if piped.is_empty() { tokens } else { piped };
    }
    Ok(line)
}

/// `piped` is the first command of the pipeline that leads into it.
fn statement(tokens: &[Token], piped: &[Token], depth: usize) -> Result<String> {
    let mut words = Vec::new();
    let mut redirections = String::new();
    let mut rest = tokens.iter();
    while let Some(token) = rest.next() {
        match token {
            Token::Redirection => {
                let file = rest.next().filter(|file| !file.is("nul"));
                redirections.extend(file.map(|file| format!(" >{}", file.as_posix())));
            }
            word => words.push(word),
        }
    }

    Ok(run_by(&words, piped, depth)? + &redirections)
}

fn run_by(words: &[&Token], piped: &[Token], depth: usize) -> Result<String> {
    if depth > COMMAND_DEPTH {
        return Err(too_deep());
    }
    let after = |mark: &str| words.iter().position(|word| word.is(mark)).map(|at| &words[at + 1..]);
    let nested = |code: &str| translate(code, depth + 1);
    match words {
        [name, sign, value @ ..] if sign.is("=") => {
            let command = run_by(value, &[], depth + 1)?;
            let export = name.variable().map(|name| format!("\nexport {name}={}", value_of(value)));
            Ok(command + &export.unwrap_or_default())
        }
        [Token::Call, Token::Block(_), ..] => Ok(String::new()),
        [Token::Call, command @ ..] => cmdlets::command(command, piped, nested),
        [first, ..] if first.bare().is_some_and(is_command) => {
            cmdlets::command(words, piped, nested)
        }
        // An expression may end in a command, and so may `if exist FILE` of `cmd`.
        _ => match after("=").or(after("in")).or(after("exist").and_then(|rest| rest.get(1..))) {
            Some(command) => run_by(command, &[], depth + 1),
            None => Ok(String::new()),
        },
    }
}

/// Anything else at the start of a statement is an expression.
fn is_command(word: &str) -> bool {
    !word.starts_with(['[', '-', '!', '+'])
        && !KEYWORDS.split_whitespace().any(|keyword| word.eq_ignore_ascii_case(keyword))
}
