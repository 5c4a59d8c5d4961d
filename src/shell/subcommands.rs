//! The subcommands of the table whose needs depend on their arguments.

use super::call::Call;
use super::word::{HOLE, Word};
use crate::base::capability::Capabilities;
use crate::base::capability::Capability::{self, *};

const NOTHING: Capabilities = Capabilities::NONE;

fn when(condition: bool, capability: Capability) -> Capabilities {
    if condition { capability.into() } else { NOTHING }
}

fn is_head(word: &Word) -> bool {
    word.text == "HEAD" || word.text == "@"
}

fn is_off(value: &str) -> bool {
    ["false", "no", "off", "0"].contains(&value.to_lowercase().as_str())
}

pub fn commit(call: &Call<'_>) -> Capabilities {
    if call.options.has("amend") { Rewrite.into() } else { Commit.into() }
}

pub fn apply(call: &Call<'_>) -> Capabilities {
    when(call.options.has("apply") || !call.options.has("check stat numstat summary"), Commit)
}

pub fn update_index(call: &Call<'_>) -> Capabilities {
    when(!(call.options.has("refresh really-refresh") && call.options.operands.is_empty()), Commit)
}

pub fn merge(call: &Call<'_>) -> Capabilities {
    if call.finishes_merge && call.options.has("continue") {
        Commit.into()
    } else if call.options.last_of("ff ff-only no-ff") == Some("ff-only") {
        // Edits that do not fit the new HEAD are left in the stash that all worktrees share.
        when(call.options.has("autostash"), Stash) | Align
    } else {
        Merge.into()
    }
}

pub fn pull(call: &Call<'_>) -> Capabilities {
    let rebases = call.options.last_of("rebase no-rebase") == Some("rebase")
        && call.options.value("rebase").is_none_or(|how| !is_off(&how.text));
    let joins = if rebases && merge(call).has(Merge) { Rewrite.into() } else { merge(call) };
    joins | fetch(call)
}

pub fn subtree(call: &Call<'_>) -> Capabilities {
    match call.options.verb() {
        "push" => Push.into(),
        "split" => Rewrite.into(),
        _ => Merge.into(),
    }
}

pub fn reset(call: &Call<'_>) -> Capabilities {
    let (before, paths) = call.options.around_dashes();
    if call.options.has("hard keep merge") {
        return Reset.into();
    }
    if !paths.is_empty() || call.options.has("patch pathspec-from-file") {
        return Commit.into();
    }

    let moves_head = match before {
        [] => false,
        [first, ..] if is_head(first) => false,
        [only] => call.options.dashes.is_some() || !call.is_path(only),
        // A variable may hold an option, and leave a revision as the only operand.
        several => {
            several.iter().any(Word::is_variable) && !several.iter().any(|word| call.is_path(word))
        }
    };
    if moves_head { Reset.into() } else { Commit.into() }
}

pub fn read_tree(call: &Call<'_>) -> Capabilities {
    if call.options.has("u") { Reset.into() } else { Commit.into() }
}

pub fn replace(call: &Call<'_>) -> Capabilities {
    when(!call.options.has("list") && !call.options.operands.is_empty(), Rewrite)
}

pub fn checkout(call: &Call<'_>) -> Capabilities {
    let options = &call.options;
    let (before, paths) = options.around_dashes();
    let force = when(options.has("force"), Discard);
    if options.has("B") {
        return force | ForceMove;
    }
    if call.finishes_merge && options.has("ours theirs") {
        return force | Commit;
    }
    if options.has("b orphan detach track") {
        return force | Switch;
    }

    let needs = match before {
        [source] if !options.has("pathspec-from-file") && call.loses_nothing(source, paths) => {
            Commit.into()
        }
        [source, paths @ ..]
            if options.dashes.is_none()
                && !options.has("pathspec-from-file")
                && call.loses_nothing(source, paths) =>
        {
            Commit.into()
        }
        _ if !paths.is_empty() || options.has("patch pathspec-from-file ours theirs") => {
            Discard.into()
        }
        [] => NOTHING,
        [only] if is_head(only) => NOTHING,
        [only] if options.dashes.is_some() || !call.is_path(only) => Switch.into(),
        _ => Discard.into(),
    };
    force | needs
}

pub fn switch(call: &Call<'_>) -> Capabilities {
    let needs = if call.options.has("force-create") { ForceMove } else { Switch };
    when(call.options.has("force"), Discard) | needs
}

pub fn symbolic_ref(call: &Call<'_>) -> Capabilities {
    if call.options.has("delete") {
        return ForceMove.into();
    }
    match &call.options.operands[..] {
        [name, _] if is_head(name) => Switch.into(),
        operands => when(operands.len() > 1, ForceMove),
    }
}

pub fn restore(call: &Call<'_>) -> Capabilities {
    let takes_a_side = call.finishes_merge && call.options.has("ours theirs");
    let is_safe = |source| {
        !call.options.has("pathspec-from-file")
            && call.loses_nothing(source, &call.options.operands)
    };
    if takes_a_side
        || call.options.value("source").is_some_and(is_safe)
        || call.options.has("staged") && !call.options.has("worktree")
    {
        Commit.into()
    } else {
        Discard.into()
    }
}

pub fn clean(call: &Call<'_>) -> Capabilities {
    let may_hold_force = call.options.around_dashes().0.iter().any(Word::is_variable);
    let unguarded = call.config("clean.requireForce").is_some_and(|value| is_off(&value));
    when(call.options.has("force interactive") || may_hold_force || unguarded, Discard)
}

pub fn checkout_index(call: &Call<'_>) -> Capabilities {
    let is_in_place = call.options.value("output").is_none_or(|to| ["", "./"].contains(&&*to.text));
    when(call.options.has("force") && is_in_place, Discard)
}

pub fn gc(call: &Call<'_>) -> Capabilities {
    when(call.options.value("prune").is_some_and(|age| age.text != "never"), Discard)
}

pub fn branch(call: &Call<'_>) -> Capabilities {
    when(call.options.has("delete move C force"), ForceMove)
        | when(call.options.has("set-upstream-to unset-upstream edit-description"), Config)
}

pub fn tag(call: &Call<'_>) -> Capabilities {
    when(call.options.has("delete force"), ForceMove)
}

pub fn reflog(call: &Call<'_>) -> Capabilities {
    when(matches!(call.options.verb(), "expire" | "delete" | "drop" | "write"), ForceMove)
}

/// Fetching into a local branch or tag moves it; remote-tracking refs are fetch's own.
pub fn fetch(call: &Call<'_>) -> Capabilities {
    let refspecs = call.options.operands.iter().skip(1);
    let mut destinations = refspecs.filter_map(|refspec| Some(refspec.text.split_once(':')?.1));
    when(destinations.any(|to| !to.is_empty() && !to.starts_with("refs/remotes/")), ForceMove)
}

pub fn push(call: &Call<'_>) -> Capabilities {
    let forces = |refspec: &Word| refspec.text.len() > 1 && refspec.text.starts_with(['+', ':']);
    let forced = call.options.has("force force-with-lease delete mirror prune")
        || call.options.operands.iter().any(forces);
    // Pushing to `.` moves a branch of this very repository.
    when(call.options.verb() == ".", ForceMove) | if forced { ForcePush } else { Push }
}

pub fn config(call: &Call<'_>) -> Capabilities {
    let options = &call.options;
    let writes = if options.has("unset unset-all remove-section rename-section edit") {
        true
    } else if options.has("get get-all get-regexp get-urlmatch get-color get-colorbool list") {
        false
    } else {
        match options.verb() {
            "get" | "list" => false,
            "edit" => true,
            _ => match &options.operands[..] {
                // One word may become a key and its value; `branch.$NAME.remote` is plainly a key.
                [only] => only.spreads || only.splits && only.text.ends_with(HOLE),
                operands => !operands.is_empty(),
            },
        }
    };

    when(writes, Config)
}

pub fn submodule(call: &Call<'_>) -> Capabilities {
    match call.options.verb() {
        "" | "status" | "summary" | "foreach" => NOTHING,
        "add" => Commit.into(),
        "update" => when(call.options.has("force"), Discard),
        "deinit" => Discard.into(),
        "init" | "sync" | "set-url" | "set-branch" | "absorbgitdirs" => Config.into(),
        _ => Unknown.into(),
    }
}

pub fn lfs(call: &Call<'_>) -> Capabilities {
    match call.options.verb() {
        "" | "env" | "version" | "status" | "ls-files" | "locks" | "fetch" | "pull"
        | "checkout" => NOTHING,
        "track" | "untrack" => Commit.into(),
        "push" => Push.into(),
        "install" | "uninstall" => Config.into(),
        "migrate" => Rewrite.into(),
        _ => Unknown.into(),
    }
}

pub fn msd(call: &Call<'_>) -> Capabilities {
    let options = &call.options;
    let second = options.operands.get(1).map_or("", |word| &word.text);
    if options.operands.first().is_some_and(Word::is_variable) {
        return Unknown.into();
    }
    match options.verb() {
        "align" => Align.into(),
        "shelve" => Commit.into(),
        "dispatch" | "adopt" | "repair" | "land" | "reap" | "sync" | "trust" | "run" | "review"
        | "revert" | "queue" => Worktree.into(),
        "publish" => Capabilities::from(Worktree) | Push,
        "restore" => when(!second.is_empty() || options.has("expire"), Worktree),
        "doctor" => when(options.has("fix gate"), Worktree),
        "hook" => when(second.starts_with("worktree"), Worktree),
        "init" => Policy.into(),
        "records" => {
            when(second == "new", Commit)
                | when(
                    ["import", "draft", "reopen"].contains(&second)
                        && !options.has("check print-prompt"),
                    Policy,
                )
        }
        "install" => Config.into(),
        "" | "brief" | "check" | "diff" | "explain" | "guard" | "help" | "lint" | "log"
        | "path" | "report" | "status" | "triage" => NOTHING,
        _ => Unknown.into(),
    }
}
