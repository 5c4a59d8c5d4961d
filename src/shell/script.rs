//! One of the project's commands as a script: making each line count, and finding what hides a failure.

use rable::ast::ListOperator;
use rable::{Node, NodeKind};

/// Leaves by `verb` unless the command before succeeded. After `set +e` it only hands the status on.
fn check(verb: &str) -> String {
    format!(
        "msd_status=$?; case $- in *e*) [ $msd_status = 0 ] || {verb} $msd_status;; esac; (exit $msd_status)"
    )
}

/// A line that ends in one of these steers the script, and checks nothing.
const JUMPS: &[&str] = &["break", "continue", "exit", "return"];

/// Programs that pass text on, and succeed whatever it says.
const FILTERS: &[&str] = &[
    "awk",
    "cat",
    "cut",
    "head",
    "less",
    "more",
    "sed",
    "sort",
    "tail",
    "tee",
    "tr",
    "ts",
    "uniq",
    "wc",
    "xcbeautify",
    "xcpretty",
];

/// The script for `sh -c`. One of several lines fails at its first failing line.
///
/// `set -e` alone will not do: it goes on after `lint && test` if `lint` fails, and after `! grep`.
pub fn failing_early(script: &str) -> String {
    if !script.trim().contains('\n') {
        return script.to_owned();
    }
    let script = &with_checks_in_bodies(script);
    let commands = rable::parse(script, false).unwrap_or_default();
    let mut starts = commands.iter().skip(1).map(|command| command.span.start).peekable();

    let mut checked = String::from("set -e\n");
    let mut position = 0;
    for line in script.split_inclusive('\n') {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        let end = position + line.chars().count();
        while let Some(start) = starts.next_if(|&start| start < end) {
            if start == position + indent {
                checked += &(check("exit") + "\n");
            }
        }
        checked += line;
        position = end;
    }
    checked
}

/// Adds a check to the lines that `set -e` passes over in loops, branches, groups and functions.
fn with_checks_in_bodies(script: &str) -> String {
    let mut ends = Vec::new();
    for command in rable::parse(script, false).unwrap_or_default() {
        find_unchecked(&command, None, &mut ends);
    }
    ends.sort();

    let mut characters: Vec<_> = script.chars().collect();
    for (end, verb) in ends.into_iter().rev() {
        let end = characters[..end.min(characters.len())]
            .iter()
            .rposition(|c| !c.is_whitespace())
            .map_or(0, |at| at + 1);
        let rest = characters[end..].iter().find(|c| !" \t;".contains(**c));
        if matches!(rest, Some('\n' | '#')) {
            characters.splice(end..end, format!("; {}", check(verb)).chars());
        }
    }
    characters.into_iter().collect()
}

/// Collects where each such line ends. `verb` is the way out of the body that `node` is in.
fn find_unchecked(node: &Node, verb: Option<&'static str>, ends: &mut Vec<(usize, &'static str)>) {
    let inner = verb.or(Some("exit"));
    match &node.kind {
        NodeKind::List { items } => {
            for (index, item) in items.iter().enumerate() {
                let follows_and = index > 0 && items[index - 1].operator == Some(ListOperator::And);
                let ends_line = matches!(item.operator, None | Some(ListOperator::Semi));
                let is_jump = program(&item.command).is_some_and(|name| JUMPS.contains(&name));
                if ends_line && follows_and && !is_jump {
                    ends.extend(verb.map(|verb| (item.command.span.end, verb)));
                }
                if ends_line {
                    find_unchecked(&item.command, verb, ends);
                }
            }
        }
        NodeKind::Negation { pipeline } => ends.extend(verb.map(|verb| (pipeline.span.end, verb))),
        NodeKind::Pipeline { commands, .. } => {
            commands.iter().for_each(|command| find_unchecked(command, None, ends))
        }
        NodeKind::If { then_body, else_body, .. } => {
            std::iter::once(then_body)
                .chain(else_body)
                .for_each(|body| find_unchecked(body, inner, ends));
        }
        NodeKind::Case { patterns, .. } => {
            patterns
                .iter()
                .flat_map(|pattern| &pattern.body)
                .for_each(|body| find_unchecked(body, inner, ends));
        }
        NodeKind::Function { body, .. } => find_unchecked(body, Some("return"), ends),
        NodeKind::For { body, .. }
        | NodeKind::While { body, .. }
        | NodeKind::Until { body, .. }
        | NodeKind::Subshell { body, .. }
        | NodeKind::BraceGroup { body, .. } => find_unchecked(body, inner, ends),
        _ => {}
    }
}

/// The program at the end of a pipe that would succeed though the command before it has failed.
pub fn hiding_filter(script: &str) -> Option<String> {
    if script.contains("pipefail") {
        return None;
    }
    rable::parse(script, false).ok()?.iter().find_map(filter_in)
}

fn filter_in(node: &Node) -> Option<String> {
    match &node.kind {
        NodeKind::Pipeline { commands, .. } => {
            let prints_text =
                matches!(program(commands.first()?), Some("echo" | "printf" | "cat" | "yes"));
            let last = program(commands.last()?)?;
            (commands.len() > 1 && !prints_text && FILTERS.contains(&last)).then(|| last.to_owned())
        }
        NodeKind::List { items } => items.iter().find_map(|item| filter_in(&item.command)),
        NodeKind::If { then_body, else_body, .. } => {
            filter_in(then_body).or_else(|| filter_in(else_body.as_ref()?))
        }
        NodeKind::For { body, .. }
        | NodeKind::While { body, .. }
        | NodeKind::Subshell { body, .. }
        | NodeKind::BraceGroup { body, .. } => filter_in(body),
        _ => None,
    }
}

fn program(command: &Node) -> Option<&str> {
    let NodeKind::Command { words, .. } = &command.kind else { return None };
    let NodeKind::Word { value, .. } = &words.first()?.kind else { return None };
    value.rsplit('/').next()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn run(script: &str) -> (bool, String) {
        let output =
            std::process::Command::new("sh").args(["-c", &failing_early(script)]).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn any_failing_line_fails_the_script() {
        for line in [
            "false",
            "false && true",
            "! true",
            "  false # é",
            "for n in 1 2; do\n test $n = 2\ndone",
            "cat <<E >/dev/null && false\nx\nE",
            "false \\\n && true",
            "for n in 1 2; do\n test $n = 2 && true 'é;' >/dev/null # x\ndone",
            "if true; then\n ! true\n true\nfi",
            "case a in\n a) false && true\n true;;\nesac",
            "f() {\n false && true\n true\n}\nf",
            "(\n cat <<E >/dev/null && false && true\nx\nE\n true\n)",
            "echo a | while read a; do\n false && true\n true\ndone",
        ] {
            assert_eq!(
                run(&format!("\n# é\necho one\n\n{line}\n\n  echo two\n")),
                (false, "one\n".into()),
                "{line}"
            );
        }
    }

    #[test]
    fn what_spans_lines_or_handles_its_failure_is_left_alone() {
        for (script, printed) in [
            ("cat <<E\nfalse\nE\necho 'a\nb'", "false\na\nb\n"),
            ("false ||\n echo caught\necho on", "caught\non\n"),
            ("if false\nthen echo a\nelse echo b\nfi\necho c", "b\nc\n"),
            ("set +e\n(exit 3)\necho $?", "3\n"),
            ("true &\nwait; echo a\necho b", "a\nb\n"),
            ("for n in 1 2; do\n [ $n = 1 ] && continue\n echo $n\ndone", "2\n"),
            ("{\n false && true || echo caught\n true && cat <<E\nx\nE\n}", "caught\nx\n"),
            ("while false && true\ndo true\ndone\necho on", "on\n"),
            ("false; echo one line", "one line\n"),
        ] {
            assert_eq!(run(script), (true, printed.into()), "{script}");
        }
    }

    #[test]
    fn only_a_pipe_into_a_filter_hides_a_failure() {
        assert_eq!(
            hiding_filter("make && npm test 2>&1 | /usr/bin/tee log").as_deref(),
            Some("tee")
        );
        for script in [
            "a || tee",
            "ls | xargs test",
            "echo a | tee f",
            "bash -o pipefail -c 'a | tee'",
            "a 'b | tee'",
        ] {
            assert_eq!(hiding_filter(script), None, "{script}");
        }
    }
}
