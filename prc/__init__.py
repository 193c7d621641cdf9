"""Fix findings in a codebase, and prove each fix before anyone relies on it."""

__version__ = "0.2.0"

TYPE_CHECKING = False  # names load on first use, so that the command and its reader processes start quickly
if TYPE_CHECKING:
    from prc.deliver.api import clean, keygen, load, restore, runs, show, verify
    from prc.distributed.api import fleet
    from prc.engine.api import check, fix, plan, remediate, remediate_proposal, scan
    from prc.engine.doctor import doctor
    from prc.engine.handoff import run_task, seal_task, validate_output
    from prc.errors import Cancelled, PrcError
    from prc.model.assessment import Scan
    from prc.model.run import Run
    from prc.review import apply, prove, suppress

_HOMES = {
    "deliver.api": ("clean", "keygen", "load", "restore", "runs", "show", "verify"),
    "distributed.api": ("fleet",),
    "engine.api": ("check", "fix", "plan", "remediate", "remediate_proposal", "scan"),
    "engine.doctor": ("doctor",),
    "engine.handoff": ("run_task", "seal_task", "validate_output"),
    "errors": ("Cancelled", "PrcError"),
    "model.assessment": ("Scan",),
    "model.run": ("Run",),
    "review": ("apply", "prove", "suppress"),
}
__all__ = [
    "Cancelled",
    "PrcError",
    "Run",
    "Scan",
    "apply",
    "check",
    "clean",
    "doctor",
    "fix",
    "fleet",
    "keygen",
    "load",
    "plan",
    "prove",
    "remediate",
    "remediate_proposal",
    "restore",
    "run_task",
    "runs",
    "scan",
    "seal_task",
    "show",
    "suppress",
    "validate_output",
    "verify",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        import importlib

        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"prc.{home}"), name)
        raise AttributeError(f"module 'prc' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
