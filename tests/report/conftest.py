import pytest

import prc
from tests.report.runs import BACKLOG
from tests.support import need, write

RUFF = {"scanners": ["ruff"], "rules": ["E,W,F,UP"]}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    need("ruff")
    return write(tmp_path_factory.mktemp("project") / "shop", BACKLOG)


@pytest.fixture(scope="session")
def backlog(shop, tmp_path_factory):
    """A real run with verified, rejected and uncertain fixes, and a finding that has no fix."""
    need("bwrap")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRC_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        run = prc.fix(shop, unsafe_fixes=True, **RUFF)
    assert {fix.status for fix in run.fixes} == {"verified", "rejected", "uncertain"}
    return run


@pytest.fixture(scope="session")
def scan(shop):
    return prc.scan(shop, **RUFF)


@pytest.fixture
def hygiene(tmp_path):
    """Makes a real run of the two catalog fixes on these files."""
    return lambda files, **options: prc.fix(
        write(tmp_path / "project", files), **{"profile": "prc/hygiene", **options}
    )
