//! One of the project's commands as a script: making each line count, and finding what hides a failure.

use rable::{Node, NodeKind};

/// Stops unless the line before succeeded. After `set +e` it only hands the status on.
const CHECK: &str = "msd_status=$?; case $- in *e*) [ $msd_status = 0 ] || exit $msd_status;; esac; (exit $msd_status)\n";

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
    let commands = rable::parse(script, false).unwrap_or_default();
    let mut starts = commands.iter().skip(1).map(|command| command.span.start).peekable();

    let mut checked = String::from("set -e\n");
    let mut position = 0;
    for line in script.split_inclusive('\n') {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        let end = position + line.chars().count();
        while let Some(start) = starts.next_if(|&start| start < end) {
            if start == position + indent {
                checked += CHECK;
            }
        }
        checked += line;
        position = end;
    }
    checked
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
