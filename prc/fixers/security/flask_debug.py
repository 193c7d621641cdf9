"""Turn Flask's debugger off."""

from prc.fixers.security.calls import is_literal, locate
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import CallEdit
from prc.model.tree import Tree

PROMISE = (CallEdit(r"flask\..*\.run", ("debug",), before=("True",), after="False"),)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """`app.run(debug=True)` becomes `app.run(debug=False)`, where this file makes `app` with `Flask()`."""
    call = locate(finding, tree, ("flask.Flask().run", "flask.app.Flask().run"))
    if call and (debug := call.keyword("debug")) and is_literal(debug, True):
        return [call.replace(debug, "False")]
    return []
