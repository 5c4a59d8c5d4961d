//! The tools for stacked branches, which amend, rebase and push on the caller's behalf.

use super::options::Options;
use super::walk::Walker;
use super::word::Word;
use crate::base::capability::Capabilities;
use crate::base::capability::Capability::{self, *};

/// Subcommands, with what they need. One that is not listed needs `unknown`.
type SubcommandTable = &'static [(&'static str, &'static [Capability])];

const GRAPHITE: SubcommandTable = &[
    (
        "log l ls ll info status state parent children trunk docs guide dash pr changelog completion feedback demo help",
        &[],
    ),
    ("add", &[Commit]),
    ("checkout co up u down d top t bottom b", &[Switch]),
    ("create c revert", &[Switch, Commit]),
    (
        "modify m absorb ab restack r squash sq split sp move reorder continue cont abort",
        &[Rewrite],
    ),
    ("fold pop undo", &[Rewrite, ForceMove]),
    ("delete dl rename rn", &[ForceMove]),
    ("submit s ss", &[ForcePush]),
    ("sync get", &[Rewrite, ForceMove, Switch]),
    ("merge", &[Merge, Push]),
    ("init config auth aliases track tr untrack utr freeze unfreeze unlink", &[Config]),
];

const GIT_TOWN: SubcommandTable = &[
    ("branch status diff-parent repo runlog completions help", &[]),
    ("switch up down walk", &[Switch]),
    ("hack append prepend", &[Switch, Merge, Push]),
    ("commit", &[Commit, Switch, Rewrite]),
    ("sync propose continue skip", &[Merge, Rewrite, ForcePush]),
    ("compress detach swap merge set-parent undo", &[Rewrite, ForcePush]),
    ("delete kill rename rename-branch", &[ForceMove, ForcePush]),
    ("ship", &[Merge, Push, ForceMove]),
    ("config init offline park prototype observe contribute feature", &[Config]),
];

/// `gh stack` and `glab stack`.
const FORGE_STACKS: SubcommandTable = &[
    ("view list ls alias feedback help", &[]),
    (
        "init create add checkout switch up down top bottom trunk next prev first last move",
        &[Switch],
    ),
    ("save", &[Commit, Switch]),
    ("amend rebase modify", &[Rewrite]),
    ("push submit link", &[ForcePush]),
    ("sync reorder", &[Rewrite, ForcePush]),
    ("merge", &[Merge, Push]),
    ("unstack delete", &[ForceMove]),
];

impl Walker<'_> {
    /// `args` follow the words that name the tool.
    pub fn stack_tool(&mut self, tool: &str, words: &[Word], args: &[Word]) {
        let table = match tool {
            "gt" | "graphite" => GRAPHITE,
            "git-town" => GIT_TOWN,
            _ => FORGE_STACKS,
        };
        let options =
            Options::anywhere("h|help version dry-run no-verify cwd= R|repo= m|message=", args);
        let row =
            table.iter().find(|(names, _)| names.split(' ').any(|name| name == options.verb()));

        let does_nothing = options.verb().is_empty() || options.has("help dry-run");
        let mut needs: Capabilities = if does_nothing {
            Capabilities::NONE
        } else if let Some((_, needs)) = row {
            needs.iter().copied().collect()
        } else {
            Unknown.into()
        };
        if options.has("no-verify") && !needs.is_empty() {
            needs = needs | SkipHooks;
        }
        let folder =
            options.value("cwd").map_or(self.scope.folder.clone(), |folder| self.path(folder));
        self.need(needs, words, folder);
    }
}
