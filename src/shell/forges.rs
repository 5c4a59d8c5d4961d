//! The commands of `gh` and `glab` that switch, merge or push.

use super::options::Options;
use super::walk::Walker;
use super::word::Word;
use crate::base::capability::{Capabilities, Capability};

const SPEC: &str = "R|repo= b|body|branch= t|title|subject= F|body-file= c|checkout f|force \
                    d|delete-branch h|help dry-run disable-auto push fill rebase";

impl Walker<'_> {
    pub fn forge(&mut self, words: &[Word]) {
        let options = Options::anywhere(SPEC, &words[1..]);
        let [noun, verb] =
            [0, 1].map(|at| options.operands.get(at).map_or("", |word| word.text.as_str()));
        let with = |option: &str, capability: Capability| {
            if options.has(option) { capability.into() } else { Capabilities::NONE }
        };

        if noun == "stack" {
            let at = words.iter().position(|word| word.text == noun).unwrap_or_default();
            return self.stack_tool(noun, words, &words[at + 1..]);
        }

        let needs = match (noun, verb) {
            _ if options.has("help dry-run disable-auto") => Capabilities::NONE,
            ("pr" | "mr", "checkout" | "co") | ("co", _) => {
                with("force", Capability::Reset) | Capability::Switch
            }
            ("issue", "develop") => with("checkout", Capability::Switch),
            ("pr" | "mr", "merge" | "accept") => {
                // Only the forge knows the pull request's target. Mostly it is the default branch.
                let default =
                    self.context.repo.as_ref().and_then(|repo| repo.default_branch().ok()?);
                self.push_to(Vec::from_iter(default));
                with("delete-branch", Capability::ForceMove) | Capability::Merge | Capability::Push
            }
            ("pr", "update-branch") => with("rebase", Capability::ForcePush) | Capability::Push,
            ("mr", "rebase") => Capability::ForcePush.into(),
            // `gh pr create` pushes only when a person at a terminal says yes.
            // There `-f` stands for `--fill`.
            ("mr", "create" | "new") => with("push fill force", Capability::Push),
            ("pr", "close") if options.has("delete-branch") => {
                Capabilities::from(Capability::Switch)
                    | Capability::ForceMove
                    | Capability::ForcePush
            }
            ("repo", "create") => with("push", Capability::Push),
            ("repo", "sync") => with("force", Capability::Reset) | Capability::ForceMove,
            _ => Capabilities::NONE,
        };
        self.need(needs, words, self.scope.folder.clone());
    }
}
