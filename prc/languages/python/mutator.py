"""Changed values in Python."""

from prc.languages.base.mutator import Mutator

MUTATOR = Mutator(
    negate="not (%s)",
    alter="(lambda f, v: f(f, v))(lambda f, v: (not v) if v is True or v is False"
    " else (v - 1 if v < 0 else v + 1) if v.__class__ in ((0).__class__, 0.0.__class__)"
    " else v + 'X' if v.__class__ is ''.__class__ else v + b'X' if v.__class__ is b''.__class__"
    " else v.__class__([f(f, x) for x in v + v[:1]]) if v.__class__ is [].__class__"
    " else v.__class__([f(f, x) for x in v]) if v.__class__ in (().__class__, {0}.__class__)"
    " else {k: f(f, v[k]) for k in v} if v.__class__ is {}.__class__ else v, (%s))",
)
