name: prc
description: Prove fixes for the findings in the changed files, and fail only when there is a verified fix to apply.

inputs:
  options:
    description: Options of `prc fix`, split into words as a shell would, with nothing expanded.
    default: --scanner ruff
  since:
    description: Only the files that have changed since this commit or branch. Empty means the whole project.
    default: ${{ github.event.pull_request.base.sha }}
  exit-policy:
    description: When the step fails. `never` only reports.
    default: fixable
  working-directory:
    description: The project's folder.
    default: .

outputs:
  fixed:
    description: "`true` if there is a verified fix to apply, and else `false`."
    value: ${{ steps.prove.outputs.fixed }}
  diff:
    description: The file that holds the verified fixes, for `git apply`.
    value: ${{ steps.prove.outputs.diff }}

runs:
  using: composite
  steps:
    - name: Install the sandbox
      id: sandbox
      shell: bash
      run: |
        command -v bwrap || { sudo apt-get update && sudo apt-get install --yes bubblewrap; }
        # Ubuntu 24.04 lets a program use user namespaces only under an AppArmor profile.
        if grep -qs 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
          printf '%s\n' 'abi <abi/4.0>,' 'include <tunables/global>' \
            'profile bwrap /usr/bin/bwrap flags=(unconfined) {' '  userns,' '}' | sudo tee /etc/apparmor.d/bwrap
          sudo apparmor_parser --replace /etc/apparmor.d/bwrap
        fi
    - name: Install prc, apart from the project's packages
      id: install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/prc"
        "$RUNNER_TEMP/prc/bin/pip" install --quiet "$GITHUB_ACTION_PATH" ruff
    - name: Prove
      id: prove
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OPTIONS: ${{ inputs.options }}
        SINCE: ${{ inputs.since }}
        EXIT_POLICY: ${{ inputs.exit-policy }}
      run: |
        export PATH="$PATH:$RUNNER_TEMP/prc/bin"
        prc="$RUNNER_TEMP/prc/bin/prc" out="$(mktemp -d -p "$RUNNER_TEMP")" code=0
        export PRC_STATE_DIR="$out/state"
        printenv OPTIONS | xargs --no-run-if-empty printf '%s\0' > "$out/options"
        mapfile -d '' options < "$out/options"
        # The output quotes the repository, and a line of it must not pass for a workflow command.
        token="$(head -c 16 /dev/urandom | sha256sum | cut -c -32)"
        echo "::stop-commands::$token"
        "$prc" fix --target . "${options[@]}" ${SINCE:+"--since=$SINCE"} --exit-policy "$EXIT_POLICY" 2>&1 || code=$?
        echo "::$token::"
        if "$prc" show --format diff > "$out/fixes.diff" 2> /dev/null; then # bad input leaves no run
          "$prc" show --format markdown >> "$GITHUB_STEP_SUMMARY"
        fi
        echo "fixed=$([ -s "$out/fixes.diff" ] && echo true || echo false)" >> "$GITHUB_OUTPUT"
        echo "diff=$out/fixes.diff" >> "$GITHUB_OUTPUT"
        exit "$code"
