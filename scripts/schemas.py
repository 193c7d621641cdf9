"""Write the schemas of prc's records from their classes: `python -m scripts.schemas`. A test keeps them in step."""

import json
import types
import typing
from collections.abc import Mapping
from pathlib import Path

import attrs

from prc.model import agent, assessment, contract, delivery, diagnosis, finding, fleet, plan, run, suite
from prc.records.codec import recorded_fields

FOLDER = Path(__file__).parents[1] / "schemas"
RECORDS = {
    "agent-execution": agent.AgentExecution,
    "agent-failure": agent.AgentFailure,
    "checkup": diagnosis.Checkup,
    "delivery": delivery.Delivery,
    "finding": finding.Finding,
    "fix-contract": contract.Contract,
    "fleet": fleet.Fleet,
    "listed-run": delivery.Listed,
    "plan": plan.Plan,
    "remediation-candidate": run.Candidate,
    "remediation-run": run.Run,
    "scan": assessment.Scan,
    "verification-execution": suite.Verification,
    "verified-run": delivery.Verified,
}
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
_NOT_DIGESTS = {"assertion_id", "control_ids", "fixer_id", "profile_id", "project_id", "Subject.id"}
_MAY_BE_EMPTY = {"before_sha256", "after_sha256", "Listed.run_id"}


def schema_of(record: type) -> dict[str, object]:
    """A self-contained, closed schema."""
    definitions: dict[str, dict[str, object]] = {}
    _type(record, "", definitions)
    root = definitions.pop(record.__name__)
    title = attrs.fields_dict(record)["schema_version"].default
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    return head | root | ({"$defs": dict(sorted(definitions.items()))} if definitions else {})


def _type(hint: typing.Any, field: str, definitions: dict[str, dict[str, object]]) -> dict[str, object]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        (present,) = set(arguments) - {type(None)}
        return _type(present, field, definitions)
    if origin is typing.Literal:
        return {"const": arguments[0]} if len(arguments) == 1 else {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": _type(arguments[0], field, definitions)}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _type(arguments[1], "", definitions)}
    if attrs.has(hint):
        definition = _object(hint, definitions)
        assert definitions.setdefault(hint.__name__, definition) == definition, "two classes share a name"
        return {"$ref": f"#/$defs/{hint.__name__}"}
    return {"type": _SCALARS[hint], **(_digest(field) if hint is str else {})}


def _object(kind: type, definitions: dict[str, dict[str, object]]) -> dict[str, object]:
    hints = {
        name: hint for name, hint in typing.get_type_hints(kind).items() if name in recorded_fields(kind)
    }
    return {
        "description": (kind.__doc__ or "").partition("\n")[0],
        "type": "object",
        "additionalProperties": False,
        "required": [name for name, hint in hints.items() if type(None) not in typing.get_args(hint)],
        "properties": {
            name: _type(hint, f"{kind.__name__}.{name}", definitions) for name, hint in hints.items()
        },
    }


def _digest(field: str) -> dict[str, str]:
    name = field.partition(".")[2]
    if {name, field} & _NOT_DIGESTS or name.rpartition("_")[2] not in (
        "id",
        "ids",
        "digest",
        "sha256",
        "fingerprint",
    ):
        return {}
    return {"pattern": "^([0-9a-f]{64})?$" if {name, field} & _MAY_BE_EMPTY else "^[0-9a-f]{64}$"}


def text_of(record: type) -> str:
    """The content of a record's schema file."""
    return json.dumps(schema_of(record), indent=2) + "\n"


if __name__ == "__main__":
    for name, record in RECORDS.items():
        (FOLDER / f"{name}.schema.json").write_text(text_of(record))
