//! What each of git's subcommands needs. One that is not here needs `unknown`.

use super::call::Call;
use super::subcommands as by;
use crate::base::capability::Capabilities;
use crate::base::capability::Capability::{self, *};
use Requirement::{Always, Depends, Nothing, Unless};

#[derive(Clone, Copy)]
pub enum Requirement {
    Nothing,
    Always(Capability),
    /// The capability, unless the first operand is one of these, separated by `|`.
    Unless(&'static str, Capability),
    Depends(fn(&Call<'_>) -> Capabilities),
}

/// Subcommands, their rule, and their options as [`super::options::Options`] reads them.
///
/// Four option names mean the same everywhere: with `dry-run` nothing is needed, `no-verify` adds
/// `skip-hooks`, the value of `exec` is a script, and that of `output` a path that is written.
#[rustfmt::skip]
const TABLE: &[(&str, Requirement, &str)] = &[
    // Reading.
    ("annotate blame bugreport cat-file check-attr check-ignore check-mailmap check-ref-format \
      cherry column count-objects describe diagnose diff diff-files diff-index diff-pairs diff-tree \
      fast-export fmt-merge-msg for-each-ref format-rev fsck get-tar-commit-id grep help \
      interpret-trailers last-modified log ls-files ls-remote ls-tree mailinfo mailsplit merge-base \
      merge-file merge-tree name-rev patch-id range-diff repo request-pull rev-list rev-parse shortlog \
      show show-branch show-index show-ref status stripspace url-parse var verify-commit verify-pack verify-tag \
      version whatchanged", Nothing, "output="),
    ("archive format-patch", Nothing, "o|output-directory|output="),
    ("difftool", Nothing, "x|extcmd|exec="),
    // Adding or packing objects, and making other repositories: no ref, index or file here changes.
    ("backfill bundle clone commit-graph commit-tree fetch-pack hash-object index-pack init mktag mktree \
      multi-pack-index pack-objects pack-refs prune-packed repack unpack-file unpack-objects \
      update-server-info write-tree", Nothing, ""),

    // The index, and new commits.
    ("add stage",          Always(Commit), "n|dry-run f|force pathspec-from-file= chmod="),
    ("rm mv",              Always(Commit), "n|dry-run pathspec-from-file="),
    ("commit",             Depends(by::commit), "amend all n|no-verify verify dry-run m|message= F|file= \
                            C|reuse-message= c|reedit-message= t|template= author= date= fixup= squash= \
                            trailer= cleanup= pathspec-from-file= S|gpg-sign? u|untracked-files?"),
    ("cherry-pick revert", Always(Commit), ""),
    ("am",                 Always(Commit), "n|no-verify verify show-current-patch|dry-run? S|gpg-sign?"),
    ("apply",              Depends(by::apply), "check stat numstat summary apply exclude= include= directory="),
    ("update-index",       Depends(by::update_index), "refresh really-refresh add"),
    ("mergetool merge-index merge-one-file quiltimport", Always(Commit), ""),
    ("notes",              Unless("|list|show|get-ref", Commit), "ref= m|message= F|file="),
    ("rerere",             Unless("status|diff|remaining", Commit), ""),

    // Moving the current branch.
    ("merge",              Depends(by::merge), "ff ff-only no-ff no-verify verify m|message= F|file= \
                            s|strategy= X|strategy-option= into-name= cleanup= autostash commit continue"),
    ("pull",               Depends(by::pull), "ff ff-only no-ff r|rebase? no-rebase no-verify verify dry-run \
                            s|strategy= X|strategy-option= o|server-option= depth= upload-pack= autostash f|force"),
    ("merge-ours merge-recursive merge-resolve merge-octopus merge-subtree", Always(Merge), ""),
    ("subtree",            Depends(by::subtree), "P|prefix= m|message= b|branch="),
    ("reset",              Depends(by::reset), "hard keep merge soft mixed p|patch pathspec-from-file="),
    ("read-tree",          Depends(by::read_tree), "u reset n|dry-run prefix="),
    ("rebase",             Always(Rewrite), "x|exec= no-verify verify onto= s|strategy= X|strategy-option= \
                            show-current-patch|dry-run"),
    ("filter-branch filter-repo replay history fast-import", Always(Rewrite), ""),
    ("replace",            Depends(by::replace), "l|list format="),

    // Changing branch, and throwing edits away.
    ("checkout",           Depends(by::checkout), "b= B= orphan= d|detach f|force p|patch t|track? \
                            ours theirs conflict= pathspec-from-file="),
    ("switch",             Depends(by::switch), "c|create= f|discard-changes|force C|force-create= orphan="),
    ("bisect",             Unless("|log|view|visualize|terms|help", Switch), ""),
    ("symbolic-ref",       Depends(by::symbolic_ref), "d|delete m="),
    ("restore",            Depends(by::restore), "S|staged W|worktree s|source= ours theirs conflict= pathspec-from-file="),
    ("clean",              Depends(by::clean), "n|dry-run f|force i|interactive e|exclude="),
    ("checkout-index",     Depends(by::checkout_index), "f|force prefix|output="),
    ("stash",              Unless("list|show|create", Stash), "m|message="),
    ("prune",              Always(Discard), "n|dry-run"),
    ("gc",                 Depends(by::gc), "prune?"),

    // Other refs.
    ("branch",             Depends(by::branch), "D|d|delete delete-merged|delete? M|m|move C c|copy f|force l|list \
                            u|set-upstream-to= unset-upstream edit-description format= sort= points-at="),
    ("tag",                Depends(by::tag), "d|delete f|force m|message= F|file= u|local-user= format= sort="),
    ("update-ref",         Always(ForceMove), ""),
    ("refs",               Unless("|verify|list|exists", ForceMove), ""),
    ("reflog",             Depends(by::reflog), "dry-run"),
    ("fetch",              Depends(by::fetch), "f|force dry-run u|update-head-ok depth= j|jobs= \
                            o|server-option= refmap= upload-pack="),
    ("push send-pack http-push", Depends(by::push), "f|force force-with-lease? force-if-includes d|delete \
                            mirror prune branches|all tags n|dry-run no-verify verify o|push-option= repo= receive-pack="),

    // Worktrees and settings.
    ("worktree",           Unless("|list", Worktree), "n|dry-run b= B= reason= expire="),
    ("config",             Depends(by::config), "get get-all get-regexp get-urlmatch get-color get-colorbool \
                            l|list unset unset-all remove-section rename-section e|edit f|file= blob= \
                            t|type= default= comment= value="),
    ("hook",               Unless("|list", Unknown), ""),
    ("remote",             Unless("|show|get-url|update|prune", Config), ""),
    ("sparse-checkout",    Unless("|list|check-rules", Config), ""),
    ("maintenance",        Unless("|run", Config), "task="),
    ("submodule",          Depends(by::submodule), "f|force b|branch= name= depth= j|jobs="),
    ("lfs",                Depends(by::lfs), ""),
    ("msd",                Depends(by::msd), "dry-run fix gate reviewer= on-event= from= patience= expire= command= role= format= color= base= into= as= \
                            activity= path= accept= wait= strategy= worktree? records= range= replay= dir= prefix= \
                            task= branch= on= remote= name= verify= m|message= task-file= only= changes= commit= \
                            judge= judge-timeout= agent= agent-timeout= j|jobs= attempts= since= after= check print-prompt"),
];

pub fn needs_nothing(name: &str) -> bool {
    matches!(find(name), Some((_, Nothing)))
}

/// A subcommand's options and rule.
pub fn find(name: &str) -> Option<(&'static str, Requirement)> {
    let row =
        TABLE.iter().find(|(names, ..)| names.split_whitespace().any(|known| known == name))?;
    Some((row.2, row.1))
}

pub fn is_subcommand(name: &str) -> bool {
    find(name).is_some()
}
