#!/usr/bin/env bash
# The JSON Schema of SARIF 2.1.0, as Microsoft ships it, against which the tests check every log.
set -euo pipefail
folder="$PRC_TOOLS/sarif-schema"
schema="package/lib/schemas/sarif-2.1.0-rtm.5.json"
if [ ! -f "$folder/$schema" ]; then
  mkdir -p "$folder"
  cd "$folder"
  tar -xzf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)" "$schema"
fi
echo "export PRC_TEST_SARIF_SCHEMA=\"$folder/$schema\"" >"$PRC_TOOLS/env/sarif-schema.sh"
