//! The overview of `git msd -h`, which groups the commands by who uses them.

pub const OVERVIEW: &str = "\
{about}

{usage-heading} {usage}

Where to start, in your repository:
  git msd init --minimal                    Guess its tests; then commit that, and `git msd trust`
  git msd dispatch NAME --task TEXT         Make a worktree for an agent; `queue` runs it
  git msd dispatch NAME --as orchestrator   Make one for yourself; `land` merges it
  git msd triage FILE                       Hold a proposal against your decision records

Workers, in a worktree:
  brief     Learn your role and task   git msd brief
  check     Verify the worktree        git msd check --fresh
  align     Fast-forward to the base   git msd align main
  shelve    Put edits aside            git msd shelve --back
  report    Say done, or stuck         git msd report done
  explain   Show your role, and why    git msd explain --command 'git stash'

Owners:
  dispatch  Make a worktree            git msd dispatch api-client
  adopt     Take over a host's one     git msd adopt ../agent-7 --repair
  repair    Put one on its base        git msd repair api-client
  sync      Bring the target in        git msd sync --all
  review    Approve or send back       git msd review api-client --approve
  land      Verify and merge work      git msd land --ready --reap
  revert    Back a landing out         git msd revert api-client
  publish   Verify and push work       git msd publish api-client
  queue     Do all that, unattended    git msd queue --agent ~/worker.sh
  reap      Remove what has landed     git msd reap
  restore   Bring one back             git msd restore api-client
  status    See all work in flight     git msd status
  log       See what has happened      git msd log --since 12h
  path      Print one's folder         git msd path api-client
  diff      See one's changes          git msd diff api-client -- --stat
  run       Run a command in one       git msd run api-client -- npm test
  doctor    Find shared damage         git msd doctor --fix

Reviewers and CI:
  triage    Judge a proposal or diff   git msd triage proposal.md
  records   List, read, scaffold       git msd records new decision 'Use TOML'
  lint      Validate the policy        git msd lint --strict

Setting up:
  init      Write a starting policy    git msd init
  trust     Approve its commands       git msd trust
  install   Add man pages or hooks     git msd install claude
  guard     A host's pre-tool hook     git-msd guard < payload.json
  hook      The other installed hooks  git-msd hook pre-commit

Options:
{options}

`git msd COMMAND -h` explains a command.
";
