//! Every finding code: its name, the answer that it gives as an error, and its meaning.

macro_rules! codes {
    ($($variant:ident $name:literal $answer:ident $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn answer(self) -> Answer {
                match self { $(Self::$variant => Answer::$answer),* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning),* }
            }
        }
    };
}

codes! {
    Usage "usage" CouldNotTell "The command line is wrong.",
    Failure "failure" CouldNotTell "git or the file system failed; the message gives the cause.",
    Unreadable "unreadable" CouldNotTell "A file cannot be read as text, or is past a size limit.",
    NewerFormat "newer-format" CouldNotTell "A later release wrote this file.",
    NotARepo "not-a-repo" CouldNotTell "The current folder is in no git repository.",
    BrokenRepo "broken-repo" CouldNotTell "The repository is damaged, another user's, or of an unknown format.",
    NotAWorktree "not-a-worktree" No "This is the primary checkout or a plain folder, not a linked worktree.",
    BrokenWorktree "broken-worktree" No "A worktree and its git directory no longer point at each other.",
    WrongWorktree "wrong-worktree" No "The caller stands in another worktree than the one named.",
    EnvMismatch "env-mismatch" No "`GIT_DIR` or a variable like it points git at another checkout.",
    CoreBare "core-bare" No "`core.bare` is true in a repository that has a primary checkout.",
    CoreWorktree "core-worktree" No "`core.worktree` sends git to another folder.",
    NotPermitted "not-permitted" No "The caller's role lacks a capability.",
    UnknownRole "unknown-role" CouldNotTell "The policy has no role of this name.",
    Detached "detached" No "HEAD is on no branch.",
    ProtectedBranch "protected-branch" No "The worktree is on a protected branch, or a worker commits on or pushes to one.",
    WrongNamespace "wrong-namespace" No "A worker stands, unassigned, on a branch that is no agent branch.",
    BranchChanged "branch-changed" No "The worktree has left the branch that it was assigned on.",
    InProgress "in-progress" No "A merge, rebase, bisect or the like is unfinished.",
    Dirty "dirty" No "There are uncommitted changes.",
    LockedIndex "locked-index" No "A git lock file is in the way of a change.",
    BaseMismatch "base-mismatch" No "HEAD is not on its base.",
    AmbiguousBase "ambiguous-base" No "The base could be the default branch or the primary checkout's.",
    NoDefaultBranch "no-default-branch" CouldNotTell "No local default branch was found.",
    NoSuchRef "no-such-ref" No "A revision or branch names nothing.",
    Unassigned "unassigned" No "The worktree has no assignment, so its base and target are not stated.",
    Behind "behind" No "The branch lacks commits of its base or target.",
    Ahead "ahead" No "HEAD has commits on top of the revision that it was aligned to.",
    Diverged "diverged" No "A fast-forward is impossible: each side has commits that the other lacks.",
    Shallow "shallow" CouldNotTell "The clone lacks the history that the answer needs.",
    WouldOverwrite "would-overwrite" No "The change would replace an ignored or untracked file.",
    BadName "bad-name" No "The name cannot be part of a branch and a folder name.",
    Exists "exists" No "The name, branch, folder or file is taken.",
    NotFound "not-found" No "No worktree, trash entry or record has this name, or several have.",
    NotDelegable "not-delegable" No "The activity may not be delegated to a worktree.",
    UncommittedChanges "uncommitted-changes" No "The caller has changes that the new worktree will not see.",
    UncommittedPolicy "uncommitted-policy" No "The policy has edits that worktrees are not judged by yet.",
    BadAssignment "bad-assignment" CouldNotTell "An assignment is damaged or gone.",
    HasWork "has-work" No "The worktree has commits that a plain repair would leave behind.",
    LockHeld "lock-held" No "Another owner's command held the lock for longer than `--wait`.",
    Interrupted "interrupted" No "An owner's command was stopped half way.",
    Moved "moved" No "Someone kept changing what the command was about to change.",
    Reverted "reverted" No "The target had the work, and has undone it.",
    MassDeletion "mass-deletion" No "The work deletes most of the project's files.",
    UnpushedSubmodule "unpushed-submodule" No "The work names a submodule commit that only its worktree holds.",
    PrivateFile "private-file" No "The work commits a file that `.worktreeinclude` has copied from the owner.",
    Squashed "squashed" No "An earlier commit holds what a later one has taken out, so the work becomes one commit.",
    LargeTrash "large-trash" No "The trash holds a gibibyte or more.",
    UntrustedCommands "untrusted-commands" No "The project's commands have not been approved as they now stand.",
    SetupFailed "setup-failed" No "The project's `setup` failed or timed out.",
    VerifyFailed "verify-failed" No "The project's `verify` failed or timed out on the merged result.",
    TeardownFailed "teardown-failed" No "The project's `teardown` failed or timed out, so the worktree stays.",
    VerifyChangedFiles "verify-changed-files" No "`verify` changed tracked files, so what passed is not what lands.",
    HiddenFailure "hidden-failure" No "`verify` ends a pipe with a program that succeeds whatever the tests do.",
    ForeignPath "foreign-path" No "A link, a copied file or a variable leads into another checkout, or to a folder that all share.",
    Flaky "flaky" No "The same files failed the gate, and then passed it.",
    ConflictMarkers "conflict-markers" No "The work has committed the markers of a conflict that it was to resolve.",
    Resolved "resolved" No "A conflict was settled by `keep_both` or `[regenerate]`.",
    PublishOnly "publish-only" No "The policy has work delivered by pull request, and not by `land`.",
    Waiting "waiting" No "The queue cannot start the work: it lacks a task or an agent, or waits for other work.",
    Unverified "unverified" No "The gate was skipped, or has no `verify`.",
    Stuck "stuck" No "The worker has reported that it cannot go on.",
    Returned "returned" No "A review or a revert has sent the work back, and its worker has not reported since.",
    Unreviewed "unreviewed" No "The policy asks for a review, and this commit has not been approved.",
    Ready "ready" No "The worker has reported that it is done, and the work waits for the owner.",
    Unfinished "unfinished" No "A task file is in progress, and the worker has not reported that it is done.",
    CommandFailed "command-failed" No "The command that was to run in a worktree failed, or could not be started.",
    BehindUpstream "behind-upstream" No "The target lacks commits of its upstream, as that was last fetched.",
    Fetched "fetched" No "The target was fast-forwarded to its upstream.",
    FetchFailed "fetch-failed" No "The remote could not be fetched, so nothing was done.",
    RemoteGone "remote-gone" No "The published branch is gone from its remote, and the work is not seen in the target.",
    Empty "empty" No "The branch has no commit of its own.",
    Unlanded "unlanded" No "The branch has work that its target lacks.",
    Missing "missing" No "The worktree's folder is gone.",
    RoleExceeded "role-exceeded" No "The branch's reflog shows a move that its role forbids.",
    NoReflog "no-reflog" No "The branch has no reflog to audit.",
    DeniedPath "denied-path" No "The role may not change this path, or it is outside the task's `--only`.",
    Conflict "conflict" No "A merge would conflict, or a proposal or change breaks a rule.",
    BreaksRule "breaks-rule" No "The work, or the commit, breaks a rule of a record.",
    Rejected "rejected" No "git, one of its hooks or a remote refused the change, which was undone.",
    HooksSkipped "hooks-skipped" No "The target is checked out nowhere, so the hooks that follow a merge did not run.",
    Nested "nested" No "Another worktree or repository lies inside the worktree.",
    InUse "in-use" No "A process has its current folder in the worktree, or other work depends on its branch.",
    Locked "locked" No "The worktree is locked with `git worktree lock`.",
    Personal "personal" No "The worktree is a person's own, and goes only when named.",
    DoubleClaim "double-claim" No "Two worktrees have started the same task file.",
    Overlap "overlap" No "Two worktrees have made edits that conflict.",
    TrappedArtifact "trapped-artifact" No "A plan or the like exists only in a worker's worktree.",
    OrphanedFlip "orphaned-flip" No "A feature's work has landed, but the feature is still `tasked`.",
    PrematureFlip "premature-flip" No "A feature is `implemented`, but its work has not landed.",
    BadState "bad-state" No "A task, plan or feature file has no known status, or names a file that is absent.",
    HooksPath "hooks-path" No "`core.hooksPath` names no folder, or has changed since the assignment.",
    StaleLock "stale-lock" No "A git lock file seems to be left over.",
    SharedStash "shared-stash" No "A worker put a stash on the stack that all worktrees share.",
    PossibleLeak "possible-leak" No "The primary checkout gained edits while a worktree stayed empty.",
    ForkBase "fork-base" No "Where a host-made worktree forked, or what a new one would lack.",
    Unguarded "unguarded" No "A host lacks the guard's settings in a worktree, or never called it.",
    BadPayload "bad-payload" CouldNotTell "A host's payload cannot be read.",
    TooComplex "too-complex" No "A tool call is past the limit of size, nesting or time.",
    BadPolicy "bad-policy" CouldNotTell "A policy file or sidecar is invalid.",
    ForbiddenGrant "forbidden-grant" CouldNotTell "The policy allows what a record forbids.",
    NoPolicy "no-policy" CouldNotTell "The repository has no `msd.toml`.",
    NoRecords "no-records" CouldNotTell "There are no records to judge a proposal by.",
    OrphanSidecar "orphan-sidecar" No "A sidecar has no record of the same stem.",
    BadSupersession "bad-supersession" No "A record is superseded by one that is absent, in a circle, or without saying so.",
    DuplicateNumber "duplicate-number" No "Two records share a number or an id.",
    OddRecord "odd-record" No "A record has no title, or an unusual status.",
    MissingCriteria "missing-criteria" No "A record has re-open criteria that its sidecar lacks.",
    UnmatchedPaths "unmatched-paths" No "A glob of a sidecar matches no file.",
    UnlistedRecords "unlisted-records" No "A folder seems to hold records, and is not read.",
    ExpiredWaiver "expired-waiver" No "A waiver is past its date.",
    UnusedWaiver "unused-waiver" No "A waiver excuses nothing.",
    ReviewDue "review-due" No "A record is past its `review_by`.",
    ImportEdited "import-edited" No "A copy of an imported record is no longer as it was imported.",
    ImportStale "import-stale" No "The records of an import differ from those of its source, or have not been copied yet.",
    CheckNotRun "check-not-run" No "A rule's check is not defined, or was not asked for.",
    RecordChanged "record-changed" No "A change edits the text of an accepted record.",
    DraftDropped "draft-dropped" No "A part of a judge's draft does not hold, or is for a person to write.",
    ExampleFailed "example-failed" No "An `[[example]]` gets another verdict than it expects.",
    BadProposal "bad-proposal" CouldNotTell "A proposal or its `msd` block cannot be read.",
    MissingHistory "missing-history" CouldNotTell "An end of the range, or its merge-base, is not in this clone.",
    Reopen "reopen" No "A rule is broken, but with the evidence that its record asks for.",
    PolicyWeakened "policy-weakened" No "A change loosens the policy itself.",
    LikelyConflict "likely-conflict" No "It seems to ask for what a record rejected, or breaks a rule that only warns.",
    JudgeFailed "judge-failed" CouldNotTell "The judge failed, timed out, or gave an answer that does not hold.",
    CarveOut "carve-out" No "What is asked for is left open by a record, and needs its own review.",
    Waived "waived" No "A waiver excuses a broken rule.",
    LegacyField "legacy-field" No "A change writes a task field that is only read.",
    IllegalTransition "illegal-transition" No "A change moves a status where no legal steps lead.",
}

/// What an exit code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Yes,
    No,
    CouldNotTell,
}
