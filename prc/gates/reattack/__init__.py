"""Whether a patch removed a weakness or only silenced the scanner, judged without running any code.

`judge.judge` is the way in. It takes four steps:

1. `patch` finds the statements that differ, and the functions that they may bear on.
2. `tracing` follows those functions before and after the patch. It lists what they do as events (a call, a
   store, a guard), with aliases, constants and the project's own helpers resolved.
3. `remedy` finds the finding's `Weakness` among the `families`, and the flagged events: the sinks. It passes
   the patch only if they gave way to events that the weakness calls sound, and that do the same work.
4. `damage` and `unrelated` object to what no fix may do, such as to drop a guard or to edit other code.

Each check yields verdicts, and the worst is the result. Code that is not understood is never passed.

To add a class of weakness:

1. In a module of `families`, write a function that looks at one `Event`. It returns `weak`, `unclear` or
   `sound` with a reason, or None if the event is not of this class. `network._look_at_host_keys` is a short
   one, and `tracing.values` has the helpers that read an event's arguments.
2. Enter it as a `Weakness` in that module's `WEAKNESSES`. Enter a new module in `families/registry.py`.
3. Give it right and wrong patches in `tests/gates/reattack/cases.py`, and a row in `docs/reattack.md`.
"""
