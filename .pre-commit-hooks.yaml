- id: msd-lint
  name: git msd lint
  description: Validate the policy, the records and the task state.
  entry: git-msd lint
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: msd-triage
  name: git msd triage
  description: Judge the staged change by the policy of HEAD; with --all-files, every file.
  entry: git-msd triage --pre-commit
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: msd-role
  name: git msd hook pre-commit
  description: Refuse a commit that the worktree's role forbids.
  entry: git-msd hook pre-commit
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
