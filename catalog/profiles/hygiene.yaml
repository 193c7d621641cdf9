schema_version: prc.profile/v0.1
id: prc/hygiene
version: "1.0"
title: Hygiene
description: The assertions that prc fixes without a model.
assertion_ids:
  - PRC-A-CORE-014
  - PRC-A-CORE-022
terminal_policy:
  block_on: [critical, high]
  allow_manual_remaining: true
