"""Which outside programs prc can use on this machine."""

from concurrent.futures import ThreadPoolExecutor

from prc.detect.scanners import registry as scanners
from prc.model.diagnosis import Checkup
from prc.providers import choose as providers
from prc.sandbox import choose as sandboxes


def doctor() -> Checkup:
    """Try the sandboxes and scanners, and look for the providers."""
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda family: tuple(family.diagnose()), (sandboxes, scanners, providers)))
    return Checkup(sandboxes=found[0], scanners=found[1], providers=found[2])
