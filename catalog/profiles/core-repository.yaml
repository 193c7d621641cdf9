schema_version: prc.profile/v0.1
id: prc/core-repository
version: "1.0"
title: Core repository
description: What any repository needs before production, judged from its files alone.
assertion_ids:
  - PRC-A-CORE-001
  - PRC-A-CORE-002
  - PRC-A-CORE-003
  - PRC-A-CORE-004
  - PRC-A-CORE-005
  - PRC-A-CORE-006
  - PRC-A-CORE-007
  - PRC-A-CORE-008
  - PRC-A-CORE-009
  - PRC-A-CORE-010
  - PRC-A-CORE-011
  - PRC-A-CORE-014
  - PRC-A-CORE-015
  - PRC-A-CORE-016
  - PRC-A-CORE-017
  - PRC-A-CORE-018
  - PRC-A-CORE-019
  - PRC-A-CORE-020
  - PRC-A-CORE-021
  - PRC-A-CORE-022
  - PRC-A-CORE-023
  - PRC-A-CORE-024
  - PRC-A-CORE-025
  - PRC-A-CORE-026
  - PRC-A-CORE-027
  - PRC-A-CORE-028
  - PRC-A-CORE-029
  - PRC-A-CORE-030
  - PRC-A-CORE-031
terminal_policy:
  block_on: [critical, high]
  allow_manual_remaining: true
