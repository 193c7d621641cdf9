import hashlib
import json

import pytest
from attrs import evolve

from prc.engine.api import fix
from prc.records import store
from prc.records.codec import to_json
from prc.records.ids import content_id, record_id
from prc.records.linkage import broken_links
from scripts import schemas
from tests.support import write


def test_an_id_is_the_digest_of_deterministic_cbor():
    encoded = bytes.fromhex("a2" + "6162" + "02" + "626161" + "82f93e0061" + "78")
    assert content_id({"aa": (1.5, "x"), "b": 2.0}) == hashlib.sha256(encoded).hexdigest()


def test_a_name_that_is_not_utf8_has_an_id_and_survives_json():
    name = b"caf\xe9.py".decode(errors="surrogateescape")
    assert content_id(name) != content_id("café.py")
    assert json.loads(to_json([name])) == [name]


@pytest.mark.parametrize("name", schemas.RECORDS)
def test_record_schemas_follow_their_classes(name):
    stored = (schemas.FOLDER / f"{name}.schema.json").read_text()
    assert stored == schemas.text_of(schemas.RECORDS[name]), "run `python -m scripts.schemas`"


@pytest.fixture
def run(tmp_path):
    return fix(write(tmp_path / "p", {"a.py": ("x = 1", 0o666)}), profile="prc/hygiene")


def test_a_stored_run_reads_back_whole(run):
    assert store.load(run.folder) == run
    assert record_id(run, "run_id") == run.run_id
    assert broken_links(run) == []


def test_each_kind_of_broken_link_is_noticed(run):
    first, second = run.candidates
    forgeries = [
        evolve(run, attempts=run.attempts[::-1]),
        evolve(run, attempts=run.attempts[:1]),
        evolve(run, candidates=(first, evolve(second, verdicts=second.verdicts[1:]))),
        evolve(run, candidates=(first, evolve(second, contract=evolve(second.contract, max_files=99)))),
        evolve(run, final_inventory_digest=run.source_inventory_digest),
        evolve(run, usage=evolve(run.usage, changed_files=1)),
        evolve(run, fixes=run.fixes[:1]),
        evolve(run, stop_reasons=("why",)),
    ]
    assert all(broken_links(forged) for forged in forgeries)
