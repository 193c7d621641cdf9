#!/usr/bin/env bash
# The oldest Python that the probes support, and one that measures lines through sys.monitoring.
set -euo pipefail

for version in 3.8 3.13; do
  prefix="$PRC_TOOLS/python-$version"
  if [ ! -f "$prefix/.installed" ]; then
    rm -rf "$prefix"
    micromamba create --quiet --yes --channel conda-forge --prefix "$prefix" "python=$version" pip
    "$prefix/bin/python" -m pip install --quiet --root-user-action ignore pytest==8.3.5
    chmod -R a+rX "$prefix"
    touch "$prefix/.installed"
  fi
done
echo "export PRC_TEST_PYTHONS='$PRC_TOOLS/python-'" >"$PRC_TOOLS/env/pythons.sh"
