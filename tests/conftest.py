import functools
import json
import os

import jsonschema_rs
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from prc import inputs
from prc.detect.scanners.program import ScannerProgram
from prc.records import store
from prc.records.folder import RunFolder
from prc.sandbox import local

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
def no_plugins_in_the_sandbox(request, monkeypatch):
    """Sample projects borrow this environment, whose plug-ins would take a quarter of each pytest's time."""
    if not request.node.get_closest_marker("plugins"):
        monkeypatch.setitem(local._ENVIRONMENT, "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture(autouse=True, scope="session")
def each_scanner_states_its_version_once():
    """Bandit and Semgrep take as long to say it as to scan a sample."""
    ask, known = ScannerProgram.version, {}

    def version(self, deadline):
        if (key := (self, self.path.stat().st_mtime_ns)) not in known:
            known[key] = ask(self, deadline)
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScannerProgram, "version", version)
        yield


@pytest.fixture
def one_rerun(monkeypatch):
    """For a project in which nothing fails by chance."""
    monkeypatch.setattr("prc.testing.breakage.RERUNS", 1)
    monkeypatch.setattr("prc.testing.breakage._RERUNS_OF_A_CRASH", 1)


@functools.cache
def _validator(name):
    return jsonschema_rs.validator_for(inputs.schema(name))


def _validate(name, record):
    """This validator takes no surrogates, by which a record spells a file name that is not UTF-8."""
    text = json.dumps(json.loads(record), ensure_ascii=False).encode(errors="replace")
    _validator(name).validate(json.loads(text))


@pytest.fixture(autouse=True)
def every_record_meets_its_schema(monkeypatch):
    save = RunFolder.save

    def checked(self, files):
        _validate("remediation-run", files[store.RECORD])
        if store.CANDIDATE_RECORD in files:
            _validate("remediation-candidate", files[store.CANDIDATE_RECORD])
        return save(self, files)

    monkeypatch.setattr(RunFolder, "save", checked)
