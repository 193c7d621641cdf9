#!/usr/bin/env bash
# gh, whose help the tests read, and actionlint, which checks the workflow in the docs.
set -euo pipefail

prefix="$PRC_TOOLS/gh-2.102.0-actionlint-1.7.12"
if [ ! -f "$prefix/.installed" ]; then
  rm -rf "$prefix"
  micromamba create --quiet --yes --no-deps --channel conda-forge --prefix "$prefix" gh=2.102.0 actionlint=1.7.12
  touch "$prefix/.installed"
fi
ln -sf "$prefix/bin/gh" "$prefix/bin/actionlint" "$PRC_TOOLS/bin/"
