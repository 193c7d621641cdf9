"""Which outside programs prc can use on this machine."""

from concurrent.futures import ThreadPoolExecutor

from prc.detect import registry as scanners
from prc.model.diagnosis import Checkup
from prc.providers import choose as providers
from prc.sandbox import choose as sandboxes


def doctor() -> Checkup:
    """Try the sandboxes and scanners, and look for the providers."""
    with ThreadPoolExecutor() as pool:
        sandboxing, scanning = pool.submit(sandboxes.diagnose), pool.submit(scanners.diagnose)
    return Checkup(
        sandboxes=tuple(sandboxing.result()),
        scanners=tuple(scanning.result()),
        providers=tuple(providers.diagnose()),
    )
