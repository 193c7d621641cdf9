import copy
import json
from pathlib import Path

import cbor2
import pytest
from attrs import evolve
from pycose.keys import OKPKey
from pycose.messages import Sign1Message

from prc.deliver import api
from prc.engine.api import remediate
from prc.errors import InputError, VerificationError
from prc.model.change import sha256
from prc.model.run import Span
from prc.records import receipts
from prc.records.ids import content_id
from tests.deliver.runs import UNTIDY, hygiene, moved, save, with_candidate
from tests.support import picture, write


@pytest.fixture
def keys(tmp_path):
    return api.keygen(tmp_path / "key")


def places(value, path=()):
    """The path of every value inside some JSON data."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*path, key)
        yield from places(item, (*path, key))


def changed(data, path):
    data = parent = copy.deepcopy(data)
    for key in path[:-1]:
        parent = parent[key]
    value = parent[path[-1]]
    if isinstance(value, dict | list):
        del parent[path[-1]]
    elif isinstance(value, str):
        parent[path[-1]] = value[:-1] + ("1" if value.endswith("0") else "0")
    else:
        parent[path[-1]] = not value if isinstance(value, bool) else value + 1
    return data


def test_changing_any_field_fails(project):
    run = hygiene(project, {"a.py": "a = 1"})
    file = run.folder / "record.json"
    data = json.loads(file.read_bytes())
    paths = list(places(data))
    assert len(paths) > 150
    for path in paths:
        file.write_text(json.dumps(changed(data, path)))
        with pytest.raises(VerificationError):
            api.verify(run)
    file.write_text(json.dumps(data))
    assert api.verify(run).receipt == "absent"


def test_changing_any_stored_file_fails(project, keys):
    run = remediate(write(project, UNTIDY), sign_key=keys.private_key)
    files = [file for file in run.folder.rglob("*") if file.is_file()]
    assert {"candidate.json", "receipt.cose", "fine.py", "0001-verified.diff"} <= {f.name for f in files}
    for file in files:
        data = file.read_bytes()
        every = range(len(data)) if file.suffix in (".cose", ".py") else (0, len(data) - 1)
        for spoiled in (data + b"\n", *(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in every)):
            file.write_bytes(spoiled)
            with pytest.raises(VerificationError):
                api.verify(run, keys.public_key)
        file.write_bytes(data)
    assert api.verify(run, keys.public_key).receipt == "valid"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: (folder / "fine.py").chmod(0o755),
        lambda folder: (folder / "fine.py").unlink(),
        lambda folder: (folder / "__pycache__").mkdir(),
        lambda folder: folder.rename(folder.with_name("gone")),
    ],
)
def test_a_spoiled_candidate_is_named_and_not_applied(project, spoil):
    run = hygiene(project)
    before = picture(project)
    spoil(run.folder / "attempt-001")
    with pytest.raises(VerificationError, match="attempt-001"):
        api.apply(run)
    assert picture(project) == before


def relisted(run, changes):
    rows = [[c.path, c.before_sha256 or None, c.after_sha256, c.after_mode] for c in changes]
    return save(with_candidate(run, evolve(run.candidates[0], changes=changes, change_id=content_id(rows))))


def test_the_changes_must_be_what_the_candidate_holds(forge, project):
    write(project, {"a.py": "a", "b.py": "b"})
    run = forge({"a.py": b"1", "b.py": b"2"})
    write(run.folder, {f"files/{sha256(b'x')}": b"x"})
    a, b = run.changes
    for changes in ((a,), (a, evolve(b, after_sha256=sha256(b"x"))), (a, evolve(b, after_mode=0o755))):
        with pytest.raises(VerificationError, match="other changes than recorded"):
            api.verify(relisted(run, changes))


def test_the_fixes_must_add_up(forge, project):
    write(project, {"a.py": "abc"})
    run = forge({"a.py": b"xyz"})
    with pytest.raises(VerificationError, match="do not add up"):
        api.verify(save(evolve(run, fixes=(evolve(run.fixes[0], spans=(Span("a.py", 0, 1, 0, 1),)),))))


@pytest.mark.parametrize("way", ["../planted", "sub/../../planted", "{}/planted", "\ud800"])
def test_a_forged_record_cannot_leave_the_project(forge, project, tmp_path, way):
    write(project, {"a.py": ""})
    run = forge({"planted": b"x"})
    path = way.format(tmp_path)
    run = evolve(run, fixes=(evolve(run.fixes[0], paths=(path,), spans=(Span(path, 0, 0, 0, 1),)),))
    with pytest.raises(VerificationError):
        api.apply(relisted(run, (evolve(run.changes[0], path=path),)), project)
    assert not (tmp_path / "planted").exists()


def test_an_independent_library_accepts_the_receipt(project, keys):
    run = hygiene(project, sign_key=keys.private_key)
    tagged = cbor2.loads((run.folder / "receipt.cose").read_bytes())
    assert tagged.tag == Sign1Message.cbor_tag
    protected, unprotected, *rest = tagged.value  # pycose wants a list, and cbor2 6 gives it a tuple
    message = Sign1Message.from_cose_obj([protected, dict(unprotected), *rest], False)
    message.key = OKPKey(crv="Ed25519", x=receipts.load_public_key(keys.public_key).public_bytes_raw())
    record = (run.folder / "record.json").read_bytes()
    assert message.verify_signature(detached_payload=record)
    assert not message.verify_signature(detached_payload=record + b" ")


def test_any_damage_to_a_receipt_fails_without_a_key_too(project, keys):
    folder = hygiene(project, sign_key=keys.private_key).folder
    whole = (folder / "receipt.cose").read_bytes()
    for at in range(len(whole)):
        (folder / "receipt.cose").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(VerificationError, match="receipt"):
            api.verify(folder)


def test_a_key_demands_its_own_receipt(project, keys, tmp_path):
    folder = moved(hygiene(project, sign_key=keys.private_key), tmp_path / "moved")
    assert api.verify(folder).receipt == "unchecked"
    with pytest.raises(VerificationError, match="another key"):
        api.apply(folder, project, public_key=api.keygen().public_key)
    with pytest.raises(VerificationError, match="no receipt"):
        api.apply(hygiene(project), public_key=keys.public_key)
    assert api.apply(folder, project, public_key=keys.public_key).notes == ()


def test_keys_are_private_never_overwritten_and_not_mixed_up(keys):
    assert Path(keys.private_key).stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="exists already"):
        api.keygen(keys.private_key)
    with pytest.raises(InputError, match="prc keygen"):
        receipts.load_private_key(keys.public_key)
    with pytest.raises(InputError, match="prc keygen"):
        receipts.load_public_key(keys.private_key)
