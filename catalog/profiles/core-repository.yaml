schema_version: prc.profile/v0.1
id: prc/core-repository
version: "1.0"
title: Core repository
description: What any repository needs before production, judged from its files alone.
assertion_ids: all
terminal_policy:
  block_on: [critical, high]
  allow_manual_remaining: true
