name: git msd
description: Lint a repository's git msd policy, and judge a pull request or an issue by its records.
branding:
  icon: git-branch
  color: blue

inputs:
  accept-reopen:
    description: Set to true when a maintainer has accepted a re-open, for example with a label.
    default: "false"
  strict:
    description: Set to true to fail on lint's warnings and on likely-conflict too.
    default: "false"

runs:
  using: composite
  steps:
    - name: Install git msd
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --path . --locked --debug --root "$RUNNER_TEMP/git-msd"
        echo "$RUNNER_TEMP/git-msd/bin" >> "$GITHUB_PATH"

    # Text from the event reaches git msd only as a file, never as part of the script.
    - name: Lint and triage
      shell: bash
      env:
        BASE: ${{ github.event.pull_request.base.sha }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        ACCEPT_REOPEN: ${{ inputs.accept-reopen }}
        STRICT: ${{ inputs.strict }}
      run: |
        flags=(--format github)
        if [ "$STRICT" = true ]; then flags+=(--strict); fi
        status=0
        if [ "$GITHUB_EVENT_NAME" != issues ]; then git msd lint "${flags[@]}" || status=$?; fi
        if [ "$ACCEPT_REOPEN" = true ]; then flags+=(--accept-reopen); fi
        if [ -n "$BASE" ]; then
          git msd triage "${flags[@]}" --range "$BASE..$HEAD" "$GITHUB_EVENT_PATH" || status=$?
        elif [ "$GITHUB_EVENT_NAME" = issues ]; then
          git msd triage "${flags[@]}" "$GITHUB_EVENT_PATH" || status=$?
        fi
        exit "$status"
