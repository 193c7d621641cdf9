#!/usr/bin/env bash
# Chromium, in which the tests open the HTML report.
set -euo pipefail
if ! dpkg -s chromium fonts-dejavu-core >/dev/null 2>&1; then
  apt-get -o DPkg::Lock::Timeout=600 update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends \
    chromium fonts-dejavu-core >/dev/null
fi
