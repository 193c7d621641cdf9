"""Static audits of a change: what it may not touch, silence, fake or carry.

`change.judge` is the way in. Every file meets `judges`, `settings` and `suppressions`, and code outside the tests
meets `evasion`. A new test meets `payloads`, `unsteady` and `assertions`.
"""
