//! PowerShell, and `cmd`, put into the words of a POSIX shell as far as the guard cares: which
//! programs are started, in which folder, and which files are written or deleted.

mod cmdlets;
mod tokens;

use super::effects::too_deep;
use crate::base::limits::COMMAND_DEPTH;
use crate::finding::Result;
use tokens::{Statement, Token, UNKNOWN};

/// Words that open a statement whose blocks are all that runs.
const KEYWORDS: &str = "if elseif else foreach for while do until switch try catch finally function \
    param foreach-object % where-object ? invoke-command icm measure-command";

/// A line for [`super::analyse`] that needs what `script` does.
pub fn as_posix(script: &str) -> Result<String> {
    translate(script, 0)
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
                let file = rest.next().map_or(UNKNOWN.into(), Token::as_posix);
                redirections += &format!(" >{file}");
            }
            word => words.push(word),
        }
    }

    let command = match &words[..] {
        [name, Token::Assignment, value @ ..] => assignment(name, value, depth)?,
        [Token::Call, Token::Block(_), ..] => String::new(),
        [Token::Call, command @ ..] => cmdlets::command(command, piped, depth)?,
        [first, ..] if first.bare().is_some_and(is_command) => {
            cmdlets::command(&words, piped, depth)?
        }
        _ => String::new(),
    };
    Ok(command + &redirections)
}

fn assignment(name: &Token, value: &[&Token], depth: usize) -> Result<String> {
    let (value, command) = match value {
        [word] if word.bare().is_none() => (word.as_posix(), String::new()),
        command => {
            let tokens: Vec<_> = command.iter().map(|&token| token.clone()).collect();
            (UNKNOWN.into(), statement(&tokens, &[], depth + 1)?)
        }
    };
    Ok(match name.variable() {
        Some(name) => format!("{command}\nexport {name}={value}"),
        None => command,
    })
}

/// Anything else at the start of a statement is an expression.
fn is_command(word: &str) -> bool {
    !word.starts_with(['[', '-', '!', '+'])
        && !KEYWORDS.split_whitespace().any(|keyword| word.eq_ignore_ascii_case(keyword))
}
