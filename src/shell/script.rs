//! One of the project's commands as a script, in which every failure counts unless the script handles it.

use std::process::Command;

use rable::ast::{ListItem, ListOperator};
use rable::{Node, NodeKind};

/// Leaves by `verb` unless the command before succeeded. After `set +e` it only hands the status on.
fn check(verb: &str) -> String {
    format!(
        "msd_status=$?; case $- in *e*) [ $msd_status = 0 ] || {verb} $msd_status;; esac; (exit $msd_status)"
    )
}

/// A list that ends in one of these steers the script, and checks nothing.
const JUMPS: &[&str] = &["break", "continue", "exit", "return"];

/// Starts the script `$1` in a shell in which a pipe fails if any of its commands does. Not every `sh` can.
const WITH_PIPEFAIL: &str = r#"if (set -o pipefail) 2>/dev/null; then exec sh -o pipefail -c "$1"; fi; exec bash -o pipefail -c "$1""#;

/// Ends a command in a pipe. One that is killed since its reader has had enough, as by `head`, has not failed.
const UNLESS_CUT_OFF: &str = " || { msd_status=$?; [ $msd_status = 141 ] || exit $msd_status; }; }";

/// The command that runs `script`, and fails at its first failure.
///
/// `set -e` alone will not do: it goes on after `lint && test` if `lint` fails, after `! grep`, and
/// after `test | tee log`.
pub fn strict_command(script: &str) -> Command {
    let mut rewrite = Rewrite { characters: script.chars().collect(), insertions: Vec::new() };
    for command in rable::parse(script, false).unwrap_or_default() {
        rewrite.visit(&command, Some("exit"));
    }
    let checked = format!("set -e; {}", rewrite.finish());

    let mut command = Command::new("sh");
    if script.replace("||", "").contains('|') {
        command.args(["-c", WITH_PIPEFAIL, "sh", &checked]);
    } else {
        command.args(["-c", &checked]);
    }
    command
}

/// For an agent, whose exit code is no verdict: one line runs as it is, and several stop at the first failure.
pub fn command_as_typed(script: &str) -> Command {
    if script.trim().contains('\n') {
        return strict_command(script);
    }
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

struct Rewrite {
    characters: Vec<char>,
    /// Each text with its place. Of two at one place, the earlier comes first.
    insertions: Vec<(usize, String)>,
}

impl Rewrite {
    fn finish(mut self) -> String {
        self.insertions.sort_by_key(|(place, _)| *place);
        for (place, text) in self.insertions.into_iter().rev() {
            self.characters.splice(place..place, text.chars());
        }
        self.characters.into_iter().collect()
    }

    /// Adds `text` after the last word of `node`, unless something that is not understood follows that.
    fn add_after(&mut self, node: &Node, text: String) -> bool {
        let inside = &self.characters[..node.span.end.min(self.characters.len())];
        let end = inside.iter().rposition(|c| !c.is_whitespace()).map_or(0, |at| at + 1);
        let next = self.characters[end..].iter().find(|c| !" \t".contains(**c));
        let is_end = next.is_none_or(|next| "\n#;)|".contains(*next));
        if is_end {
            self.insertions.push((end, text));
        }
        is_end
    }

    /// Adds a check after each command whose failure `set -e` passes over. `verb` is the way out of the
    /// body that `node` is in; `None` where the script looks at the status itself.
    fn visit(&mut self, node: &Node, verb: Option<&'static str>) {
        let inner = verb.or(Some("exit"));
        match &node.kind {
            NodeKind::List { items } => {
                for (index, item) in items.iter().enumerate() {
                    let follows_and =
                        index > 0 && items[index - 1].operator == Some(ListOperator::And);
                    let is_jump = program(&item.command).is_some_and(|name| JUMPS.contains(&name));
                    match item.operator {
                        None | Some(ListOperator::Semi) => self.visit(&item.command, verb),
                        // `set -e` is off in what comes before `&&`, even in a loop there.
                        Some(ListOperator::And) if !is_handled(&items[index..]) => {
                            self.visit_before_and(&item.command, verb)
                        }
                        _ => self.visit_pipe(&item.command),
                    }
                    if let (None | Some(ListOperator::Semi), true, false, Some(verb)) =
                        (&item.operator, follows_and, is_jump, verb)
                    {
                        self.add_after(&item.command, format!("; {}", check(verb)));
                    }
                }
            }
            NodeKind::Negation { pipeline } => {
                self.visit_pipe(pipeline);
                if let Some(verb) = verb {
                    self.add_after(pipeline, format!("; {}", check(verb)));
                }
            }
            NodeKind::Pipeline { commands, .. } => {
                commands.iter().for_each(|command| self.visit(command, None));
                self.visit_pipe(node);
            }
            NodeKind::If { condition, then_body, else_body, .. } => {
                self.visit_pipe(condition);
                std::iter::once(then_body)
                    .chain(else_body)
                    .for_each(|body| self.visit(body, inner));
            }
            NodeKind::Case { patterns, .. } => {
                patterns
                    .iter()
                    .flat_map(|pattern| &pattern.body)
                    .for_each(|body| self.visit(body, inner));
            }
            NodeKind::Function { body, .. } => self.visit(body, Some("return")),
            _ => body_of(node).into_iter().for_each(|body| self.visit(body, inner)),
        }
    }

    /// Checks every command in the body of a loop or a group, since the shell checks none there.
    fn visit_before_and(&mut self, node: &Node, verb: Option<&'static str>) {
        let Some(body) = body_of(node) else { return self.visit_pipe(node) };
        let verb = verb.unwrap_or("exit");
        self.visit(body, Some(verb));
        let last_of_each: Vec<_> = match &body.kind {
            NodeKind::List { items } => {
                let ends = items
                    .iter()
                    .filter(|item| matches!(item.operator, None | Some(ListOperator::Semi)));
                ends.map(|item| &item.command).collect()
            }
            _ => vec![body],
        };
        for command in last_of_each {
            self.add_after(command, format!("; {}", check(verb)));
        }
    }

    fn visit_pipe(&mut self, node: &Node) {
        let NodeKind::Pipeline { commands, .. } = &node.kind else { return };
        for command in commands.iter().rev().skip(1).filter(|command| program(command).is_some()) {
            if self.add_after(command, UNLESS_CUT_OFF.into()) {
                self.insertions.push((command.span.start, "{ ".into()));
            }
        }
    }
}

/// Whether an `||` follows in the list that begins with these items.
fn is_handled(items: &[ListItem]) -> bool {
    let next = items.iter().find(|item| item.operator != Some(ListOperator::And));
    next.is_some_and(|item| item.operator == Some(ListOperator::Or))
}

fn body_of(node: &Node) -> Option<&Node> {
    match &node.kind {
        NodeKind::For { body, .. }
        | NodeKind::While { body, .. }
        | NodeKind::Until { body, .. }
        | NodeKind::Subshell { body, .. }
        | NodeKind::BraceGroup { body, .. } => Some(body),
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
        let output = strict_command(script).output().unwrap();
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
            ("yes | head -1; yes 2>&1 | grep -q y && echo found", "y\nfound\n"),
            ("false | cat || echo caught; if false | cat; then echo no; fi", "caught\n"),
            ("{ false; echo on; } && true || echo caught", "on\n"),
            ("cat <<E | tr a b\na\nE", "b\n"),
            ("echo 'a | b' | cat; case a in a|b) echo c;; esac", "a | b\nc\n"),
        ] {
            assert_eq!(run(script), (true, printed.into()), "{script}");
        }
    }

    #[test]
    fn a_failure_counts_on_one_line_too() {
        for line in [
            "false",
            "false && true",
            "! true",
            "false | cat",
            "X=1 sh -c 'exit 3' 2>&1 | tee /dev/null | cat",
            "for n in 1 2; do test $n = 2; done",
            "for n in 1 2; do test $n = 2 && true; done",
            "for n in 1 2; do test $n = 2; done && true",
            "(false; true) && true",
            "true && { false; true; }",
            "echo a | while read a; do false; true; done",
        ] {
            assert_eq!(run(&format!("{line}; echo on")), (false, String::new()), "{line}");
        }
    }
}
