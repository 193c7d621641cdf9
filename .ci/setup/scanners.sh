#!/usr/bin/env bash
# The scanners and codemods that the tests run, each in a prefix of its own. Ruff comes with the project's venv.
set -euo pipefail

# install PREFIX PROGRAM COMMAND...: run the command unless it has succeeded before, then link any program.
install() {
  local prefix="$PRC_TOOLS/$1" program="$2"
  shift 2
  if [ ! -f "$prefix/.installed" ]; then
    rm -rf "$prefix"
    "$1" "$prefix" "${@:2}"
    touch "$prefix/.installed"
  fi
  [ -z "$program" ] || ln -sf "$prefix/$program" "$PRC_TOOLS/bin/"
}

from_pypi() { python3 -m venv "$1" && "$1/bin/pip" install --quiet "${@:2}"; }
from_npm() { npm install --silent --no-audit --no-fund --prefix "$1" "${@:2}"; }
from_conda() { micromamba create --quiet --yes --no-deps --channel conda-forge --prefix "$1" "${@:2}"; }

jobs=()
install semgrep-1.190.0 bin/semgrep from_pypi semgrep==1.190.0 & jobs+=($!)
install bandit-1.9.4 bin/bandit from_pypi 'bandit[sarif]==1.9.4' & jobs+=($!)
install eslint-10.17.0 node_modules/.bin/eslint from_npm eslint@10.17.0 & jobs+=($!)
# Codemods.
install pyupgrade-3.22.0 bin/pyupgrade from_pypi pyupgrade==3.22.0 & jobs+=($!)
install django-upgrade-1.33.0 bin/django-upgrade from_pypi django-upgrade==1.33.0 & jobs+=($!)
install ast-grep-0.51.3 bin/ast-grep from_pypi ast-grep-cli==0.51.3 & jobs+=($!)
# Older versions, for the projects that pin one.
install ruff-0.6.9 "" from_pypi ruff==0.6.9 & jobs+=($!)
install eslint-8.57.1 "" from_npm eslint@8.57.1 & jobs+=($!)
install eslint-9.39.1 "" from_npm eslint@9.39.1 & jobs+=($!)
# Type checkers and formatters, as a project would have them installed.
install python-tools-1 "" from_pypi pytest mypy==1.20.0 pyright==1.1.408 black==25.1.0 isort==6.0.1 & jobs+=($!)
install node-tools-1 "" from_npm typescript@5.9.3 prettier@3.7.4 & jobs+=($!)
install python-linters-1 "" from_pypi pytest flake8==7.5.0 pylint==4.2.2 ty==1.5.0 pyrefly==1.5.3 & jobs+=($!)
install node-linters-1 "" from_npm @biomejs/biome@2.6.12 oxfmt@0.43.0 oxlint@1.58.0 & jobs+=($!)
install pmd-7.19.0 libexec/pmd/bin/pmd from_conda pmd=7.19.0
install osv-scanner-2.2.2 bin/osv-scanner from_conda osv-scanner=2.2.2
for job in "${jobs[@]}"; do
  wait "$job"
done
