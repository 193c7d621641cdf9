name: Nightly fixes

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: nightly-fixes

env:
  PRC_PACKAGE: ${{ vars.PRC_PACKAGE }} # the pinned build of prc that pip installs
  FIX_OPTIONS: --scanner ruff

jobs:
  # Runs the project's code in a sandbox. It can read the repository, and cannot write to it.
  prove:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      fixed: ${{ steps.prove.outputs.fixed }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install prc, the scanner, the sandbox and what the tests need
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          # Ubuntu 24.04 lets a program use user namespaces only under an AppArmor profile.
          sudo tee /etc/apparmor.d/bwrap <<'END'
          abi <abi/4.0>,
          include <tunables/global>
          profile bwrap /usr/bin/bwrap flags=(unconfined) {
            userns,
          }
          END
          sudo apparmor_parser --replace /etc/apparmor.d/bwrap
          pip install "$PRC_PACKAGE" ruff pytest
      - name: Prove and sign
        id: prove
        env:
          SIGNING_KEY: ${{ secrets.PRC_SIGNING_KEY }}
        run: |
          (umask 077 && printenv SIGNING_KEY > "$RUNNER_TEMP/key")
          unset SIGNING_KEY
          read -ra options <<< "$FIX_OPTIONS"
          # Exit code 5: a budget or a protected path stopped the run. What it proved still holds.
          prc fix --target . "${options[@]}" --exit-policy never \
            --candidate-root "$RUNNER_TEMP/run" --sign-key "$RUNNER_TEMP/key" || [ $? = 5 ]
          rm "$RUNNER_TEMP/key"
          prc show --format diff > "$RUNNER_TEMP/run.diff"
          if grep --quiet '^diff ' "$RUNNER_TEMP/run.diff"; then
            tar -cf "$RUNNER_TEMP/run.tar" -C "$RUNNER_TEMP" run # an artifact alone loses modes and links
            echo fixed=true >> "$GITHUB_OUTPUT"
          fi
      - if: steps.prove.outputs.fixed
        uses: actions/upload-artifact@v4
        with:
          name: run
          path: ${{ runner.temp }}/run.tar
          retention-days: 7

  # Can push and open a pull request. It runs none of the project's code.
  deliver:
    needs: prove
    if: needs.prove.outputs.fixed
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$PRC_PACKAGE"
      - uses: actions/download-artifact@v4
        with:
          name: run
          path: ${{ runner.temp }}
      - name: Verify, push, and open or update the pull request
        id: deliver
        env:
          GH_TOKEN: ${{ github.token }}
          PUBLIC_KEY: ${{ vars.PRC_PUBLIC_KEY }}
        run: |
          unpacked="$(mktemp -d -p "$RUNNER_TEMP")"
          tar -xpf "$RUNNER_TEMP/run.tar" -C "$unpacked"
          printenv PUBLIC_KEY > "$RUNNER_TEMP/key.pub"
          prc apply "$unpacked/run" --target . --public-key "$RUNNER_TEMP/key.pub" --yes \
            --branch prc/nightly --update --draft-pr
