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
  run-checks:
    description: Set to false to go without the checks that a pull request calls for. Install their tools in an earlier step.
    default: "true"
  judge:
    description: A model command that also judges, as for `git msd triage --judge`. It is sent the proposal and the records.
    default: ""

runs:
  using: composite
  steps:
    - name: Download git msd
      id: download
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        ROOT: ${{ runner.temp }}/git-msd
      run: |
        bash "$GITHUB_ACTION_PATH/action/download"
        echo "$ROOT/bin" >> "$GITHUB_PATH"

    # Restored and saved in two steps, since the one-step form saves nothing when triage refuses.
    - name: Look for an earlier build
      id: cache
      if: steps.download.outputs.build
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/git-msd
        key: ${{ steps.download.outputs.build }}

    - name: Build git msd
      id: build
      if: steps.download.outputs.build && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --path . --locked --root "$RUNNER_TEMP/git-msd" --target-dir "$RUNNER_TEMP/git-msd.build"

    - name: Keep the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/git-msd
        key: ${{ steps.download.outputs.build }}

    # Text from the event reaches git msd only as a file, never as part of the script.
    - name: Lint and triage
      shell: bash
      env:
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
        ACCEPT_REOPEN: ${{ inputs.accept-reopen }}
        STRICT: ${{ inputs.strict }}
        JUDGE: ${{ inputs.judge }}
        RUN_CHECKS: ${{ inputs.run-checks }}
      run: |
        flags=(--format github)
        if [ "$STRICT" = true ]; then flags+=(--strict); fi
        status=0
        if [ "$GITHUB_EVENT_NAME" != issues ]; then git msd lint "${flags[@]}" || status=$?; fi

        # A label accepts only the push that it was put on. Quotes in a description are escaped, and match neither pattern.
        event_has() { tr -d ' \r\n' <"$GITHUB_EVENT_PATH" | grep -Ec "$1" >/dev/null; }
        if [ "$ACCEPT_REOPEN" = true ] && [ "$GITHUB_EVENT_NAME" != merge_group ] && [ -n "$BASE" ] &&
          event_has '"action":"synchronize"|"name":"reopen-accepted"'; then
          event_has '"action":"labeled"' && event_has '"label":\{[^}]*"name":"reopen-accepted"' || ACCEPT_REOPEN=false
        fi
        if [ "$ACCEPT_REOPEN" = true ]; then flags+=(--accept-reopen); fi
        if [ -n "${JUDGE:-}" ]; then flags+=(--judge "$JUDGE"); fi
        if [ -n "$BASE" ]; then
          if [ "${RUN_CHECKS:-true}" = false ]; then flags+=(--skip-checks); else flags+=(--run-checks); fi
        fi

        if [ "$GITHUB_EVENT_NAME" = merge_group ]; then
          # A queue has no labels, and takes only pull requests whose re-opens were accepted.
          if [ "$ACCEPT_REOPEN" != true ]; then flags+=(--accept-reopen); fi
          git msd triage "${flags[@]}" --range "$BASE..$HEAD" || status=$?
        elif [ -n "$BASE" ]; then
          # The event has the base as of the last push. The rules are those of its tip today.
          tip=$(git rev-parse --quiet --verify "refs/remotes/origin/${GITHUB_BASE_REF:-}^{commit}") || tip=$BASE
          git msd triage "${flags[@]}" --range "$tip..$HEAD" "$GITHUB_EVENT_PATH" || status=$?
          if [ "$status" = 0 ] && [ "$ACCEPT_REOPEN" = true ]; then
            # A merge queue has no description, so what is accepted must stand without its evidence.
            git msd triage --format github --accept-reopen --skip-checks --judge '' --range "$tip..$HEAD" || status=$?
            if [ "$status" != 0 ]; then
              echo '::error::The re-open is accepted, but the rules still forbid this change. Merge the edits of `git msd records reopen` first, or add a waiver.'
            fi
          fi
        elif [ "$GITHUB_EVENT_NAME" = issues ]; then
          git msd triage "${flags[@]}" "$GITHUB_EVENT_PATH" || status=$?
        fi
        exit "$status"
