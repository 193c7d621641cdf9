import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "prc",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("prc")


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    """No test sees the user's runs, Git settings or umask."""
    monkeypatch.setenv("PRC_STATE_DIR", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    previous = os.umask(0o022)
    yield
    os.umask(previous)
