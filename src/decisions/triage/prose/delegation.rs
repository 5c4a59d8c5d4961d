//! Whether a sentence asks for an activity itself to be done in another worktree.

use super::lexicon::{self, Act, Actor, ProseToken, inflects};
use super::sentence::Sentence;
use crate::decisions::triage::rank::terms;

/// Verbs for making what the activity makes: "write the plan" is planning.
const MAKING: &[&str] =
    &["author", "create", "draft", "generate", "make", "prepare", "produce", "write"];

/// Nouns that turn the thing into the work: "plan drafting".
const WORK: &str = "authoring command creation drafting generation phase stage step steps writing";

/// How many words away the rest of the request may stand.
const REACH: usize = 12;

pub fn is_asked(sentence: &Sentence<'_>, activity: &str) -> bool {
    let tokens = sentence.tokens;
    let start = activity.get(..3).unwrap_or_default();
    let names_it = |token: &ProseToken| {
        let word = token.word.split('-').next().unwrap_or_default();
        token.word.starts_with(start)
            && [word, &token.word].iter().any(|word| terms::stem(word) == terms::stem(activity))
    };

    (0..tokens.len()).filter(|&at| names_it(&tokens[at])).any(|at| {
        // The mood is that of the word which does the asking: "planning should not be delegated".
        let asking =
            tokens[at..].iter().take(6).position(is_delegated).map_or(at, |offset| at + offset);
        let act =
            Act { start: asking, end: asking + 1, needs: Default::default(), is_narrated: false };

        (is_handed_over(tokens, at) || is_the_work(tokens, at) && is_done_elsewhere(tokens, at))
            && sentence.asks_for(&act)
    })
}

fn is_delegated(token: &ProseToken) -> bool {
    token.is("delegated delegable delegatable dispatched offloaded outsourced")
}

/// "Delegate the plan", but not "delegate the implementation of the plan", nor "the plan's tasks".
fn is_handed_over(tokens: &[ProseToken], at: usize) -> bool {
    let is_handing = |token: &ProseToken| {
        ["delegat", "dispatch", "offload"].iter().any(|verb| token.word.starts_with(verb))
    };
    let is_possessor = tokens[at].word.ends_with("'s")
        || tokens.get(at + 1).is_some_and(|next| next.is("task tasks implementation execution"));

    let mut before =
        tokens[..at].iter().rev().take(3).take_while(|token| !token.is("of after from for"));
    before.any(is_handing) && !is_possessor
}

fn is_the_work(tokens: &[ProseToken], at: usize) -> bool {
    let word = &tokens[at].word;
    let is_made = |token: &ProseToken| {
        token.is("written") || MAKING.iter().any(|verb| inflects(&token.word, verb))
    };
    let before = tokens[..at]
        .iter()
        .rev()
        .take(3)
        .take_while(|token| !token.ends_clause && !token.is("in from for to"));
    let is_passive = tokens[at + 1..]
        .iter()
        .take(5)
        .skip_while(|token| !token.is("be are is"))
        .skip(1)
        .take(2)
        .any(is_made);

    word.ends_with("ing")
        || word
            .rsplit_once('-')
            .is_some_and(|(_, noun)| WORK.split(' ').any(|listed| listed == noun))
        || tokens[at].is_command()
        || tokens.get(at + 1).is_some_and(|next| next.is(WORK))
        || before.clone().any(is_made)
        || is_passive
}

fn is_done_elsewhere(tokens: &[ProseToken], at: usize) -> bool {
    let is_worker = |at: usize| {
        lexicon::actor(tokens, at) == Some(Actor::Worker) || tokens[at].is("executor executors")
    };
    let is_elsewhere = |at: usize| {
        let lead = &tokens[at.saturating_sub(4)..at];
        (tokens[at].is("worktree worktrees background") || is_worker(at))
            && lead.iter().any(|token| token.is("in into inside to by on as"))
            && !lead.iter().any(|token| token.is("main primary owner's"))
    };

    let ends = |at: &usize| tokens[*at].is("then and before after so but that which while");
    let mut after = (at + 1..tokens.len()).take(REACH).take_while(|at| !ends(at));
    if after.any(|at| is_delegated(&tokens[at]) || is_elsewhere(at)) {
        return true;
    }

    // "Let a subagent draft the plan", and "farm out the planning".
    let before: Vec<_> =
        (0..at).rev().take(6).take_while(|at| !tokens[*at].ends_clause && !ends(at)).collect();
    let does_it = before.iter().any(|at| {
        tokens[*at].is("do does handle handles run runs take")
            || MAKING.iter().any(|verb| inflects(&tokens[*at].word, verb))
    });
    let sends_it = |at: &usize| {
        let is_sending =
            ["hand", "farm", "spin"].iter().any(|verb| inflects(&tokens[*at].word, verb));
        is_sending && tokens[at + 1].is("off out over")
            || tokens[*at].word.starts_with("delegat") && !is_worker(*at)
    };
    does_it && before.iter().any(|at| is_worker(*at)) || before.iter().any(sends_it)
}
