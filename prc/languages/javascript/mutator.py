"""Changed values in JavaScript."""

from prc.languages.base.mutator import Mutator

MUTATOR = Mutator(
    negate="(!%s)",
    coerces=True,
    alter="(function f(v) { return typeof v === 'boolean' ? !v"
    " : typeof v === 'number' ? (v < 0 ? v - 1 : v + 1) : typeof v === 'string' ? v + 'X'"
    " : v?.constructor === [].constructor ? v.concat(v.slice(0, 1)).map(f)"
    " : v?.constructor === {}.constructor ? v.constructor.fromEntries("
    "v.constructor.entries(v).map(([k, x]) => [k, f(x)])) : v; })((%s))",
)
