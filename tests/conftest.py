import json
import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from prc import inputs
from prc.records import store
from prc.records.folder import RunFolder

settings.register_profile(
    "prc",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("prc")
# Hypothesis also draws literals from the modules that happen to be loaded, which differ between workers.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    """No test sees the user's runs, Git settings or umask."""
    monkeypatch.setenv("PRC_STATE_DIR", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    previous = os.umask(0o022)
    yield
    os.umask(previous)


@pytest.fixture(autouse=True)
def every_record_meets_its_schema(monkeypatch):
    save = RunFolder.save

    def checked(self, files):
        assert inputs.violation(json.loads(files[store.RECORD]), "remediation-run") is None
        if store.CANDIDATE_RECORD in files:
            assert (
                inputs.violation(json.loads(files[store.CANDIDATE_RECORD]), "remediation-candidate") is None
            )
        return save(self, files)

    monkeypatch.setattr(RunFolder, "save", checked)
