//! Walking the syntax tree of a line, to reach every command that it would run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rable::ast::{Node, NodeKind};

use super::word::{self, HOLE, SPLICE, Word};
use super::{Demand, Effects, ShellContext, effects, stack};
use crate::base::capability::{Capabilities, Capability};
use crate::base::limits::COMMAND_DEPTH;
use crate::finding::Result;
use crate::git::Branch;

/// What flows into or out of a command.
#[derive(Clone, Default)]
pub enum Stream {
    /// A terminal or a file: what it holds is out of sight, like a script in a file.
    #[default]
    Unseen,
    Text(String),
    /// Made when the line runs.
    Computed,
    /// Made when the line runs: one or more paths, for which this one stands.
    Path(String),
}

/// What a subshell takes a copy of.
#[derive(Clone, Default)]
pub struct ShellState {
    pub folder: Option<PathBuf>,
    pub earlier_folders: Vec<Option<PathBuf>>,
    pub variables: BTreeMap<String, Word>,
    pub aliases: BTreeMap<String, String>,
    pub input: Stream,
}

pub struct Walker<'c> {
    line: &'c str,
    pub context: &'c ShellContext,
    pub scope: ShellState,
    /// The repositories that the line has made so far.
    pub new_repositories: Vec<PathBuf>,
    effects: Effects,
    depth: usize,
    /// The command whose argument is being read as code.
    reader: Option<String>,
}

pub fn run(line: &str, context: &ShellContext) -> Result<Effects> {
    let scope = ShellState { folder: context.folder.clone(), ..ShellState::default() };
    let mut walker = Walker {
        line,
        context,
        scope,
        new_repositories: Vec::new(),
        effects: Effects::default(),
        depth: 0,
        reader: None,
    };
    // Pasted from Windows, `--hard\r` is still meant as `--hard`.
    walker.script(&line.replace("\r\n", "\n"))?;
    Ok(walker.effects)
}

/// The values for which a loop's body is read: each if they are few, and else one that is unknown.
fn telling_values(values: Vec<Word>, depth: usize) -> Vec<Word> {
    const MOST: usize = 12;
    const DEEPEST: usize = 3;
    if values.is_empty() || values.len() > MOST || depth > DEEPEST && values.len() > 1 {
        return vec![Word::hole()];
    }
    values
}

impl Walker<'_> {
    pub fn need(
        &mut self,
        needs: impl Into<Capabilities>,
        words: &[Word],
        folder: Option<PathBuf>,
    ) {
        self.demand(needs.into(), words, folder, false);
    }

    pub fn demand(
        &mut self,
        needs: Capabilities,
        words: &[Word],
        folder: Option<PathBuf>,
        commits: bool,
    ) {
        if needs.is_empty() {
            return;
        }

        // What the outer shell has put into the code is known only by the words that did so.
        let is_spliced = words.iter().any(|word| word.text.contains(SPLICE));
        let command = match &self.reader {
            Some(reader) if is_spliced => reader.clone(),
            _ => word::display(words),
        };
        self.effects.steps.push(Demand { command, needs, folder, commits });
    }

    /// Runs `job`, which reads an argument of the command `words` as code.
    pub fn on_behalf_of<T>(&mut self, words: &[Word], job: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.reader.clone();
        self.reader.get_or_insert_with(|| word::display(words));
        let result = job(self);
        self.reader = outer;
        result
    }

    pub fn unknown(&mut self, words: &[Word]) {
        self.need(Capability::Unknown, words, self.context.folder.clone());
    }

    pub fn write(&mut self, path: Option<PathBuf>) {
        self.effects.writes.extend(path);
    }

    pub fn force_add(&mut self, operands: &[Word]) {
        let Some(folder) = self.scope.folder.clone() else { return };
        let mut pathspecs: Vec<_> = operands.iter().map(|word| word.text.clone()).collect();
        if operands.iter().any(Word::is_variable) {
            pathspecs.clear();
        }
        self.effects.forced_adds.push(effects::ForcedAdd { folder, pathspecs });
    }

    pub fn undo(&mut self, path: Option<PathBuf>) {
        self.effects.undoings.extend(path);
    }

    /// Whether nothing so far in the line has changed a file that the line names, or needed anything.
    pub fn is_untouched(&self) -> bool {
        self.effects.writes.is_subset(&self.effects.undoings)
            && self.effects.steps.iter().all(|step| {
                ["git checkout ", "git restore "]
                    .iter()
                    .any(|start| step.command.starts_with(start))
            })
    }

    pub fn push_to(&mut self, branches: Vec<Branch>) {
        self.effects.pushes.extend(branches);
    }

    pub fn path(&self, word: &Word) -> Option<PathBuf> {
        word.path_from(self.scope.folder.as_deref())
    }

    /// Goes one level deeper, in the same shell.
    pub fn deeper<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > COMMAND_DEPTH {
            return Err(effects::too_deep());
        }
        self.depth += 1;
        let result = job(self);
        self.depth -= 1;
        result
    }

    /// Goes one level deeper, in a process whose `cd` and variables end with it.
    pub fn subshell<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.clone();
        let result = self.deeper(job);
        self.scope = outer;
        result
    }

    /// Reads text as shell code.
    pub fn script(&mut self, code: &str) -> Result<()> {
        if self.depth > 0 && !stack::has_room_for_inner(self.line, code) {
            return Err(effects::too_deep());
        }

        match rable::parse(&code.replace(HOLE, &SPLICE.to_string()), true) {
            Ok(nodes) => nodes.iter().try_for_each(|node| self.node(node).map(drop)),
            Err(error) if error.message().contains("depth") => Err(effects::too_deep()),
            Err(_) => {
                self.unknown(&[Word::literal(code)]);
                Ok(())
            }
        }
    }

    pub fn node(&mut self, node: &Node) -> Result<Stream> {
        match &node.kind {
            NodeKind::Command { assignments, words, redirects } => {
                return self.simple_command(assignments, words, redirects);
            }
            NodeKind::Pipeline { commands, .. } => {
                let mut stream = self.scope.input.clone();
                for command in commands {
                    stream = self.subshell(|walker| {
                        walker.scope.input = stream;
                        walker.node(command)
                    })?;
                }
                if let Stream::Path(_) = stream {
                    return Ok(stream);
                }
            }
            NodeKind::List { .. } => {
                // A long list is a deep tree, so it is unrolled without recursion.
                let mut pending = vec![node];
                let mut first_path = None;
                while let Some(node) = pending.pop() {
                    match &node.kind {
                        NodeKind::List { items } => {
                            pending.extend(items.iter().rev().map(|item| &item.command))
                        }
                        _ => {
                            let printed = self.node(node)?;
                            first_path = first_path
                                .or(matches!(printed, Stream::Path(_)).then_some(printed));
                        }
                    }
                }
                // As in `cd .. && pwd`, and in `git rev-parse --show-toplevel || pwd`.
                return Ok(first_path.unwrap_or(Stream::Computed));
            }
            NodeKind::Subshell { body, redirects } => {
                self.subshell(|walker| walker.compound(&[body], redirects))?;
            }
            _ => self.other_node(node)?,
        }

        Ok(Stream::Computed)
    }

    fn other_node(&mut self, node: &Node) -> Result<()> {
        use NodeKind as N;
        match &node.kind {
            N::If { condition, then_body, else_body, redirects } => {
                self.compound(&[condition, then_body], redirects)?;
                // Each `elif` is an `if` in the `else`, and no deeper for a reader.
                else_body.iter().try_for_each(|body| self.node(body).map(drop))
            }
            N::While { condition, body, redirects } | N::Until { condition, body, redirects } => {
                self.compound(&[condition, body], redirects)
            }
            N::For { var, words, body, redirects } | N::Select { var, words, body, redirects } => {
                let values = self.words(words.iter().flatten())?;
                for value in telling_values(values, self.depth) {
                    self.scope.variables.insert(var.clone(), value);
                    self.compound(&[body], redirects)?;
                }
                Ok(())
            }
            N::ForArith { init, cond, incr, body, redirects } => {
                self.substitutions_in(&format!("{init};{cond};{incr}"))?;
                self.compound(&[body], redirects)
            }
            N::Case { word, patterns, redirects } => {
                self.words(patterns.iter().flat_map(|case| &case.patterns).chain([&**word]))?;
                let bodies: Vec<_> =
                    patterns.iter().filter_map(|case| case.body.as_ref()).collect();
                self.compound(&bodies, redirects)
            }
            N::BraceGroup { body, redirects } | N::ConditionalExpr { body, redirects } => {
                self.compound(&[body], redirects)
            }
            N::Function { body, .. } | N::Coproc { command: body, .. } => {
                self.subshell(|walker| walker.node(body).map(drop))
            }
            N::Negation { pipeline: inner }
            | N::Time { pipeline: inner, .. }
            | N::CondParen { inner } => self.compound(&[inner], &[]),
            N::UnaryTest { operand, .. } | N::CondNot { operand } => self.compound(&[operand], &[]),
            N::BinaryTest { left, right, .. }
            | N::CondAnd { left, right }
            | N::CondOr { left, right } => {
                [left, right].into_iter().try_for_each(|side| self.node(side).map(drop))
            }
            N::CondTerm { value, .. }
                if value.starts_with('\'')
                    && value.matches('\'').count() == 2
                    && value.ends_with('\'') =>
            {
                Ok(())
            }
            N::CondTerm { value, .. } => self.substitutions_in(value),
            N::ArithmeticCommand { raw_content, redirects, .. } => {
                self.substitutions_in(raw_content)?;
                self.compound(&[], redirects)
            }
            N::Word { .. } => self.words([node]).map(drop),
            _ => Ok(()),
        }
    }

    fn compound(&mut self, bodies: &[&Node], redirects: &[Node]) -> Result<()> {
        self.redirected(redirects, |walker| {
            walker.deeper(|walker| bodies.iter().try_for_each(|body| walker.node(body).map(drop)))
        })
    }

    fn simple_command(
        &mut self,
        assignments: &[Node],
        words: &[Node],
        redirects: &[Node],
    ) -> Result<Stream> {
        let assignments = self.words(assignments)?;
        let words = self.words(words)?;
        let outer =
            (!words.is_empty() && !assignments.is_empty()).then(|| self.scope.variables.clone());
        self.assign(&assignments);
        let output = self.redirected(redirects, |walker| walker.command(&words));
        if let Some(outer) = outer {
            self.scope.variables = outer;
        }
        output
    }

    pub fn assign(&mut self, words: &[Word]) {
        for (name, value) in words.iter().filter_map(Word::assignment) {
            self.scope.variables.insert(name.to_owned(), value);
        }
    }

    fn redirected<T>(
        &mut self,
        redirects: &[Node],
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut input = None;
        for redirect in redirects {
            match &redirect.kind {
                NodeKind::HereDoc { content, quoted: true, .. } => {
                    input = Some(Stream::Text(content.clone()))
                }
                NodeKind::HereDoc { content, .. } => {
                    input = Some(Stream::Text(self.expand_text(content)?))
                }
                NodeKind::Redirect { op, target, .. } => {
                    let target = self.words([&**target])?.pop().unwrap_or_default();
                    let is_descriptor = op.ends_with('&')
                        && target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
                    match op.as_str() {
                        "<<<" => input = Some(Stream::Text(target.text)),
                        "<" => {
                            input = Some(if target.is_substituted {
                                Stream::Computed
                            } else {
                                Stream::Unseen
                            })
                        }
                        _ if op.contains('>')
                            && !is_descriptor
                            && !target.text.starts_with("/dev/") =>
                        {
                            self.write(self.path(&target));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }

        let outer = input.map(|input| std::mem::replace(&mut self.scope.input, input));
        let result = job(self);
        if let Some(outer) = outer {
            self.scope.input = outer;
        }
        result
    }
}
