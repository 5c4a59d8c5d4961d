//! Sentences, and their mood: whether an act is asked for, denied, quoted or merely reported.

use super::lexicon::{Act, ProseToken};
use crate::base::markdown::{Block, BlockKind};
use crate::finding::Source;
use crate::policy::RoleName;

const DENIALS: &str = "not never no cannot can't don't doesn't shouldn't mustn't won't isn't aren't neither nor without";
const BARS: &str = "forbid forbids forbidding forbidden prevent prevents preventing block blocks blocking blocked deny \
                    denies denying denied ban bans banning banned disallow prohibit prohibits prohibited prohibiting \
                    refuse refuses reject rejects rejected avoid restriction revoke";
const LIFTS: &str = "stop stops remove lift drop relax";
const ASKS: &str = "let lets letting allow allowing should must give giving grant granting permit enable want wants \
                    propose proposal please need needs would could ought teach wish suggest";
const REPORTS: &str = "bug ran runs did does was were had executed executes tried tries used called calls happened \
                       observed noticed saw yesterday despite unexpectedly regression bypasses bypassed currently keeps still";
const WATCHES: &str = "detect detects warn warns log logs document documents documentation docs explain audit test tests alert flag record mention";
/// The words up to the next subordinate clause, which says nothing of the mood of this one.
fn rest_of_clause(tokens: &[ProseToken]) -> &[ProseToken] {
    let opens = |token: &ProseToken| {
        token.is(
            "when whenever if so because since that which after before once and until unless where",
        )
    };
    &tokens[..tokens.iter().position(opens).unwrap_or(tokens.len())]
}

/// Whether the words that govern `tokens[start..end]` deny it. Two kinds of denial cancel out.
pub fn is_negated(tokens: &[ProseToken], start: usize, end: usize) -> bool {
    let opens = |(index, token): &(usize, &ProseToken)| {
        // "…should not, ever, reset": an aside does not end what "not" governs.
        let is_aside = token.ends_clause
            && tokens[..=*index]
                .iter()
                .rev()
                .take(6)
                .any(|before| before.ends_clause && before.is(DENIALS));
        token.is("but so then because instead rather")
            && !tokens.get(index + 1).is_some_and(|next| next.is("of than"))
            || token.ends_clause && !is_aside && index + 1 < start
    };

    let from = tokens[..start].iter().enumerate().rfind(opens).map_or(0, |(index, _)| index + 1);
    let before = &tokens[from..start];
    let after = rest_of_clause(&tokens[end..]);
    let is_rhetorical = |at: usize| {
        at > 0 && before[at - 1].is("why")
            || before.get(at + 1).is_some_and(|next| next.is("only just"))
    };
    // "Instead of letting the executor reset", but not "Instead of stopping the executor should reset".
    let since_a_verb = before
        .rsplit(|token| token.is("should can could must may will would please"))
        .next()
        .unwrap_or_default();
    let is_alternative = since_a_verb
        .windows(2)
        .rev()
        .take(6)
        .any(|pair| pair[0].is("instead rather") && pair[1].is("of than"));
    let denied =
        (0..before.len()).any(|at| before[at].is(DENIALS) && !is_rhetorical(at)) || is_alternative;
    let verdict = after
        .iter()
        .take(8)
        .skip_while(|token| !token.is("is are be should must stays remains"))
        .take(4);

    let barred =
        before.iter().any(|token| token.is(BARS)) || verdict.clone().any(|token| token.is(BARS));
    let condemned =
        verdict.into_iter().any(|token| token.is("not never bad wrong dangerous unsafe mistake"));
    denied ^ barred ^ before.iter().any(|token| token.is(LIFTS)) || condemned && !barred
}

pub fn sentences(block: &Block, rest: &[Block]) -> Vec<String> {
    let mut all = vec![String::new()];
    let mut in_code = false;
    let mut chars = block.text.chars().peekable();
    while let Some(c) = chars.next() {
        in_code ^= c == '`';
        let last = all.len() - 1;
        let is_stop = matches!(c, '.' | '!' | '?' | ';')
            && chars.peek().is_none_or(|next| next.is_whitespace());
        if is_stop
            && !in_code
            && !all[last].ends_with(' ')
            && !all[last].ends_with("e.g")
            && !all[last].ends_with("i.e")
        {
            all.push(String::new());
        } else {
            all[last].push(c);
        }
    }

    // "Let it run:" goes on in the code or the list below it.
    if let Some(last) = all.last_mut().filter(|last| last.trim_end().ends_with(':')) {
        let code = rest
            .first()
            .filter(|next| next.is_code())
            .into_iter()
            .flat_map(|code| code.text.lines());
        let items = rest
            .iter()
            .take_while(|next| matches!(next.kind, BlockKind::Item { .. }))
            .map(|item| item.text.as_str());
        let commands = code
            .chain(items.filter(|item| item.trim_start_matches('`').starts_with("git ")))
            .take(8);
        *last = last.trim_end().trim_end_matches(':').to_owned();
        last.extend(
            commands.map(|line| format!(" `{}`", line.replace('`', "").trim_start_matches("$ "))),
        );
    }

    all
}

/// A quotation of more than a few words is someone else's sentence; a shorter one is a name.
pub fn without_quotations(text: &str) -> String {
    let pieces: Vec<_> = text.split(['"', '“', '”']).collect();
    let is_own = |(index, piece): &(usize, &&str)| {
        index % 2 == 0
            || index + 1 == pieces.len()
            || piece.trim_matches('`').starts_with("git ")
            || piece.split_whitespace().count() <= 3
    };
    pieces.iter().enumerate().filter(is_own).map(|(_, piece)| *piece).collect()
}

pub struct Sentence<'a> {
    pub tokens: &'a [ProseToken],
    pub source: Source,
    /// The role that "it" would mean.
    pub topic: Option<RoleName>,
    /// Whether the next sentence asks to lift what this one denies.
    pub is_overruled: bool,
    pub in_bug_report: bool,
}

impl Sentence<'_> {
    pub fn asks_for(&self, act: &Act) -> bool {
        let before = &self.tokens[..act.start];
        let after = rest_of_clause(&self.tokens[act.end..]);
        let last = |words: &str| before.iter().rposition(|token| token.is(words));
        if is_negated(self.tokens, act.start, act.end) {
            return self.is_overruled;
        }

        let asked_after = after.iter().any(|token| token.is("allowed permitted granted"))
            && after.iter().any(|token| token.is("should"));
        // Whichever stands closest to the act sets the mood.
        match (last(ASKS), last(REPORTS).max(last(WATCHES))) {
            (asked, Some(told)) if asked.is_none_or(|asked| asked < told) => {
                asked_after
                    || asked.is_some_and(|_| {
                        before[told].is("runs does calls executes") && last(WATCHES).is_none()
                    })
            }
            (Some(_), _) => true,
            (None, _) => {
                asked_after
                    || !(self.in_bug_report
                        || act.is_narrated
                        || after.iter().any(|token| token.is(REPORTS)))
            }
        }
    }
}
