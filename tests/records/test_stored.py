"""What a release stored opens, whole, in this one."""

import json
import shutil
import subprocess

import pytest

import prc
from prc.deliver import history
from prc.policy.config import load_config
from prc.records.codec import to_json
from prc.records.state import state_folder
from prc.report.render import FORMATS
from tests.support import FIXTURES, picture, valid


@pytest.fixture(params=sorted((FIXTURES / "stored").glob("*/run")), ids=lambda run: run.parent.name)
def stored(request, tmp_path):
    copy = shutil.copytree(request.param.parent, tmp_path / "stored")
    subprocess.run(["chmod", "-R", "u=rwX,go=rX,a-s", copy], check=True)  # Git does not carry modes
    return copy


def test_the_record_receipt_and_config_open(stored):
    run = prc.load(stored / "run")
    assert json.loads(to_json(run)) == json.loads((stored / "run/record.json").read_bytes())
    assert valid(prc.verify(run, stored / "key.pub"), "verified-run").receipt == "valid"
    assert load_config(stored / "config.yaml").digest == run.configuration_digest
    assert all(prc.show(run, name) for name in FORMATS)


def test_the_run_applies_and_its_old_backup_restores(stored):
    project, before = stored / "project", picture(stored / "project")
    applied = valid(prc.apply(stored / "run", project, public_key=stored / "key.pub"), "delivery")
    assert picture(project) != before
    folder = history.folder_of(state_folder(), project, applied.run_id)
    shutil.rmtree(folder)
    for log in shutil.copytree(stored / "delivery", folder).glob("*.json"):
        log.write_text(json.dumps(json.loads(log.read_text()) | {"target": str(project), "log": str(log)}))
    valid(prc.restore(target=project), "delivery")
    assert picture(project) == before


def test_a_listed_run_meets_its_schema(stored):
    run = prc.fix(stored / "project", profile="prc/hygiene")
    assert [valid(listed, "listed-run").run_id for listed in prc.runs(stored / "project")] == [run.run_id]
