"""Every class of weakness. Of several that match a finding's rule, the first with a sink there is taken."""

from prc.gates.reattack.families import commands, errors, files, network, parsers, sql, web

WEAKNESSES = tuple(
    weakness
    for family in (sql, commands, parsers, network, web, files, errors)
    for weakness in family.WEAKNESSES
)
