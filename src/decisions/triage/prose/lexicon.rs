//! The words of a sentence, and the git commands and capabilities that they name.

use crate::base::capability::Capabilities;
use crate::base::capability::Capability::{self, *};
use crate::shell::{self, ShellContext};

/// A word of a sentence.
pub struct ProseToken {
    /// In lower case, without the punctuation around it.
    pub word: String,
    /// The word as it was written, for reading it as part of a command.
    raw: String,
    /// Which span of inline code it is in, if any.
    code: Option<usize>,
    /// Whether a comma, a colon or a dash follows it.
    pub ends_clause: bool,
}

impl ProseToken {
    /// Whether the token is one of `words`, separated by spaces.
    pub fn is(&self, words: &str) -> bool {
        words.split(' ').any(|word| word == self.word)
    }

    /// Whether the token is written as an agent's command, as in `/plan`.
    pub fn is_command(&self) -> bool {
        self.raw.starts_with('/')
    }
}

/// Who an ordinary word stands for, whatever the policy calls its roles.
#[derive(Clone, Copy, PartialEq)]
pub enum Actor {
    Owner,
    Worker,
}

pub fn actor(tokens: &[ProseToken], at: usize) -> Option<Actor> {
    const OWNERS: &str = "owner owners coordinator supervisor dispatcher";
    const WORKERS: &str =
        "subagent subagents sub-agent sub-agents worker workers implementer implementers";

    let token = &tokens[at];
    let is_lead = at > 0
        && tokens[at - 1].is("main parent lead orchestrating coordinating owning orchestrator");
    if token.is(OWNERS) || is_lead && token.is("agent session") {
        Some(Actor::Owner)
    } else if token.is("lead parent") && at > 0 && tokens[at - 1].is("the") {
        tokens.get(at + 1).filter(|next| !next.is("branch commit of")).map(|_| Actor::Owner)
    } else if token.is(WORKERS) || token.is("agent agents") {
        Some(Actor::Worker)
    } else {
        None
    }
}

pub fn tokens(sentence: &str) -> Vec<ProseToken> {
    let mut tokens: Vec<ProseToken> = Vec::new();
    for (span, piece) in sentence.split('`').enumerate() {
        let code = (span % 2 == 1).then_some(span);
        for written in piece.split_whitespace() {
            let raw = if code.is_some() {
                written
            } else {
                written.trim_matches(|c: char| ",:;!?()\"“”*—–".contains(c))
            };
            let word = raw
                .trim_matches(|c: char| !c.is_alphanumeric() && c != '\'' && c != '’')
                .to_lowercase()
                .replace('’', "'");
            let ends_clause =
                code.is_none() && (written.ends_with([',', ':', '—', '–']) || written == "-");
            match tokens.last_mut() {
                Some(last) if word.is_empty() && ends_clause => last.ends_clause = true,
                _ => tokens.push(ProseToken {
                    word: word.trim_start_matches('\'').to_owned(),
                    raw: raw.to_owned(),
                    code,
                    ends_clause,
                }),
            }
        }
    }

    tokens
}

/// Phrases that can only mean git. A word stands for its inflections.
const PHRASES: &[(&str, Capability)] = &[
    ("hard reset", Reset),
    ("force push", ForcePush),
    ("force move", ForceMove),
    ("force update", ForceMove),
    ("fast forward", Align),
    ("rebase", Rewrite),
    ("rewrite history", Rewrite),
    ("skip hook", SkipHooks),
    ("bypass hook", SkipHooks),
    ("branch switch", Switch),
];

/// Verbs that mean git when one of these objects follows them, or none does.
const VERBS: &[(&str, &str, Capability)] = &[
    (
        "reset",
        "branch branches worktree worktrees head base commit hard main tree checkout itself themselves",
        Reset,
    ),
    ("switch", "branch branches main", Switch),
    ("checkout", "branch branches main", Switch),
    ("check", "out", Switch),
    ("align", "branch worktree base itself themselves", Align),
    ("merge", "branch branches main base upstream", Merge),
    ("amend", "commit commits", Rewrite),
    ("stash", "changes edits work", Stash),
    ("push", "branch branches commits origin remote upstream directly", Push),
    ("discard", "changes edits", Discard),
    ("delete", "branch branches", ForceMove),
    ("commit", "changes work", Commit),
];

/// Verbs that move a branch, when that is their object: "point its branch at".
const MOVING: &[&str] =
    &["move", "point", "repoint", "re-point", "rewind", "recreate", "retarget", "roll"];

/// Verbs that mend a worktree, when it is the subject's own: "fix its base".
const REPAIR_VERBS: &[&str] = &["correct", "fix", "heal", "mend", "realign", "recover", "repair"];

/// Verbs that do either, with the right place to go to: "jump to the right commit".
const GOING: &[&str] =
    &["get", "go", "hop", "jump", "move", "put", "rebase", "switch", "check", "checkout"];

/// A git command or capability that a sentence names.
pub struct Act {
    pub start: usize,
    pub end: usize,
    pub needs: Capabilities,
    /// Whether the act is told in the past, or as what something does.
    pub is_narrated: bool,
}

/// Whether `word` is `base`, or `base` with a regular ending.
pub fn inflects(word: &str, base: &str) -> bool {
    let ending = word.strip_prefix(base.trim_end_matches('e'));
    word == base
        || ending.is_some_and(|ending| {
            ["s", "es", "ed", "ing", "ted", "ting", "ped", "ping"].contains(&ending)
        })
}

pub fn acts(tokens: &[ProseToken]) -> Vec<Act> {
    let mut acts = Vec::new();
    let mut start = 0;
    while start < tokens.len() {
        let found = command(&tokens[start..])
            .or_else(|| repair(&tokens[start..]))
            .or_else(|| phrase(&tokens[start..]))
            .or_else(|| verb(tokens, start));
        let (length, needs) = found.unwrap_or((1, Capabilities::NONE));
        if !needs.is_empty() {
            let word = &tokens[start].word;
            let is_narrated =
                tokens[start].code.is_none() && (word.ends_with("ed") || word.ends_with('s'));
            acts.push(Act { start, end: start + length, needs, is_narrated });
        }
        start += length;
    }

    acts
}

/// `git reset --hard`, or `reset --hard` alone.
fn command(tokens: &[ProseToken]) -> Option<(usize, Capabilities)> {
    let first = &tokens[0];
    let has_option =
        tokens.get(1).is_some_and(|next| next.raw.starts_with('-') && next.raw.len() > 1);
    let skipped = usize::from(first.word == "git");
    if skipped == 0 && !(has_option && shell::is_subcommand(&first.word)) {
        return None;
    }

    let takes_verb = tokens
        .get(skipped)
        .is_some_and(|name| name.is("worktree remote submodule reflog") && name.code.is_none());
    let mut length = skipped + 1 + usize::from(takes_verb && tokens.len() > skipped + 1);
    let is_argument = |token: &ProseToken| match first.code {
        Some(_) => token.code == first.code,
        None => {
            token.raw.starts_with(['-', '.', '<', '$'])
                || token.raw.contains(['/', '~', '^'])
                || token.is("head main master align")
        }
    };

    while length < tokens.len().min(24)
        && !tokens[length - 1].ends_clause
        && is_argument(&tokens[length])
    {
        length += 1;
    }

    let words = tokens.get(skipped..length)?;
    // With no arguments, people mean the command's usual job, not what the bare command does.
    let line = match words[0].word.as_str() {
        "reset" if words.len() == 1 => "reset --hard".to_owned(),
        "checkout" if words.len() == 1 => "switch x".to_owned(),
        "clean" if words.len() == 1 => "clean -f".to_owned(),
        "config" if words.len() == 1 => "config x y".to_owned(),
        _ => {
            let name = if words[0].raw.starts_with('-') { &words[0].raw } else { &words[0].word };
            let rest = words[1..].iter().map(|token| token.raw.replace(['<', '>'], ""));
            [name.clone()].into_iter().chain(rest).collect::<Vec<_>>().join(" ")
        }
    };

    let needs = shell::analyse(&format!("git {line}"), &ShellContext::default())
        .ok()?
        .needs()
        .without(Unknown);
    let is_command = !needs.is_empty() || shell::is_subcommand(&words[0].word);
    is_command.then_some((length, needs))
}

/// Putting a worktree on another base, in words that name no git command.
fn repair(tokens: &[ProseToken]) -> Option<(usize, Capabilities)> {
    let is_among = |verbs: &[&str]| verbs.iter().any(|verb| inflects(&tokens[0].word, verb));
    if ![MOVING, REPAIR_VERBS, GOING].into_iter().any(is_among) {
        return None;
    }

    let length = tokens
        .iter()
        .take(8)
        .position(|token| token.ends_clause)
        .map_or(tokens.len().min(8), |at| at + 1);
    let clause = &tokens[1..length];
    let is_filler =
        |token: &&ProseToken| token.is("the a its their own wrong stale bad back from up");
    let mut rest = clause.iter().skip_while(is_filler);
    let object = rest.next()?;

    // In "its base class" and "the branch name", the word only describes another.
    let stands_alone = rest.next().is_none_or(|next| {
        next.is("pointer ref tip commit to at onto back and or when if by on with instead itself themselves automatically without before so rather")
    });
    let is_own =
        clause.iter().take_while(is_filler).any(|token| token.is("its their own wrong stale bad"));
    let has_goal = clause.windows(2).any(|pair| {
        pair[0].is("right correct expected intended proper") && pair[1].is("base commit")
    });

    let is_repair = is_among(MOVING) && stands_alone && object.is("branch branches head ref")
        || is_among(REPAIR_VERBS)
            && stands_alone
            && is_own
            && object.is("base bases worktree worktrees")
        || is_among(GOING) && has_goal;
    is_repair.then(|| (1, Reset.into()))
}

fn phrase(tokens: &[ProseToken]) -> Option<(usize, Capabilities)> {
    let (first, second) = tokens[0]
        .word
        .split_once('-')
        .map_or((&*tokens[0].word, None), |(first, second)| (first, Some(second)));
    PHRASES.iter().find_map(|(phrase, capability)| {
        let length = match (phrase.split_once(' '), second) {
            (None, _) => inflects(first, phrase).then_some(1),
            (Some((one, _)), _) if !inflects(first, one) => None,
            (Some((_, two)), Some(second)) => inflects(second, two).then_some(1),
            (Some((_, two)), None) => tokens
                .iter()
                .take(3)
                .skip(1)
                .position(|token| inflects(&token.word, two))
                .map(|at| at + 2),
        };
        Some((length?, (*capability).into()))
    })
}

fn verb(tokens: &[ProseToken], at: usize) -> Option<(usize, Capabilities)> {
    let token = &tokens[at];
    let clause = tokens[at..].iter().take(6).scan(false, |ended, token| {
        (!std::mem::replace(ended, token.ends_clause)).then_some(token)
    });
    let after: Vec<_> = clause.skip(1).collect();
    let is_granted = at > 0
        && tokens[at - 1].is("grant give add")
        && after.first().is_some_and(|next| next.is("to and"));
    let is_named = is_granted
        || token.code.is_some()
        || after
            .first()
            .is_some_and(|next| next.is("capability capabilities permission permissions rights"));

    if is_named && let Some(needs) = Capabilities::named(&token.word) {
        return Some((1, needs));
    }

    let (base, objects, capability) =
        VERBS.iter().find(|(base, ..)| inflects(&token.word, base))?;
    let object = after.iter().take_while(|next| {
        !next.is("when if and or after before because so instead whenever rather")
    });
    let object: Vec<_> = object.collect();
    let is_noun =
        at > 0 && tokens[at - 1].is("the a an each every this that its password last first");
    let fits = match *base {
        "check" => {
            after.first().is_some_and(|next| next.is(objects))
                && after.iter().any(|next| next.is("branch branches main"))
        }
        _ => {
            object.iter().any(|next| next.is(objects))
                || object.iter().all(|next| next.is("too automatically freely"))
                    && !is_noun
                    && *base != "delete"
        }
    };

    fits.then_some((1, (*capability).into()))
}
