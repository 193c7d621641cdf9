#!/usr/bin/env bash
# The real codex and claude programs. They stay off PATH: tests find them through PRC_TEST_CODEX and
# PRC_TEST_CLAUDE, so that a test never runs somebody's own install.
set -euo pipefail
CODEX=0.177.4
CLAUDE=2.1.358
folder="$PRC_TOOLS/providers"
stamp="$folder/installed-$CODEX-$CLAUDE"

if [ ! -f "$stamp" ]; then
  mkdir -p "$folder"
  rm -f "$folder"/installed-*
  npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --save-exact \
    "@openai/codex@$CODEX" "@anthropic-ai/claude-code@$CLAUDE"
  touch "$stamp"
fi

# Without its install script, the native claude program is only in the package for this platform.
claude="$folder/node_modules/@anthropic-ai/claude-code-$(node -p 'process.platform + "-" + process.arch')/claude"
test -x "$claude"
printf 'export PRC_TEST_CODEX=%q\nexport PRC_TEST_CLAUDE=%q\n' "$folder/node_modules/.bin/codex" "$claude" \
  > "$PRC_TOOLS/env/providers.sh"
