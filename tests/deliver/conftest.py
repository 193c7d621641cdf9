import pytest

from tests.deliver.runs import forged, hygiene


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRC_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        return hygiene(tmp_path_factory.mktemp("template"), {"a.py": "a = 1"})


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def forge(template, tmp_path, project):
    return lambda files, source=project, **options: forged(
        template, tmp_path / "forged", source, files, **options
    )


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """No test can deliver to the folder that the suite was started in."""
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
