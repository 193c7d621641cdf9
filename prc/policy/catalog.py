"""Loading a profile from the built-in catalog or the owner's."""

from pathlib import Path
from typing import Any

from prc import inputs
from prc.errors import InputError
from prc.model.assessment import Assertion, Profile
from prc.policy.documents import Document

DEFAULT_PROFILE = "prc/core-repository"


def catalog_folder(root: Path | None) -> Path:
    """The folder with `assertions/` and `profiles/`: `root/catalog`, or `root` itself."""
    if root is None:
        return inputs.bundled("catalog")
    for folder in (root / "catalog", root):
        if (folder / "profiles").is_dir():
            return folder.resolve()
    raise InputError(
        f"--catalog-root {root} has no catalog/profiles folder; leave it out to use the built-in one"
    )


def load_profile(profile_id: str, root: Path | None = None) -> Profile:
    """A profile with its assertions. The built-in files are checked against the schemas by the tests."""
    folder = catalog_folder(root)
    profiles = {
        document.data["id"]: document for document in _documents(folder / "profiles", "profile", root)
    }
    if profile_id not in profiles:
        raise InputError(f"unknown profile {profile_id}; {inputs.suggestion(profile_id, profiles)}")
    document = profiles[profile_id]
    policy = document.data["terminal_policy"]
    return Profile(
        id=profile_id,
        assertions=_chosen(document, _assertions(folder, root)),
        block_on=tuple(policy["block_on"]),
        allow_manual_remaining=policy["allow_manual_remaining"],
    )


def _assertions(folder: Path, root: Path | None) -> dict[str, Assertion]:
    assertions: dict[str, Assertion] = {}
    for document in _documents(folder / "assertions", "assertions", root):
        for index, entry in enumerate(document.data["assertions"]):
            if entry["id"] in assertions:
                raise document.error(("assertions", index), f"{entry['id']} is defined twice; remove one")
            assertions[entry["id"]] = _assertion(entry)
    return assertions


def _chosen(profile: Document, assertions: dict[str, Assertion]) -> tuple[Assertion, ...]:
    if not assertions:  # `all` of none would be satisfied by any project
        raise profile.error(("assertion_ids",), "the catalog has no assertion; add a file to assertions/")
    names = profile.data["assertion_ids"]
    if isinstance(names, str):  # the word `all`
        return tuple(assertions.values())
    for index, name in enumerate(names):
        if name not in assertions:
            raise profile.error(
                ("assertion_ids", index), f"unknown {name}; {inputs.suggestion(name, assertions)}"
            )
    return tuple(assertions[name] for name in names)


def _documents(folder: Path, schema: str, root: Path | None) -> list[Document]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".yaml", ".yml"))
    documents = [Document(path, "catalog file") for path in paths]
    for document in documents if root else ():
        document.check(schema)
    return documents


def _assertion(entry: dict[str, Any]) -> Assertion:
    return Assertion(
        id=entry["id"],
        control_ids=tuple(sorted(entry["control_ids"])),
        title=entry["title"],
        statement=entry.get("statement", ""),
        implementation_id=entry["implementation_id"],
        severity=entry["severity"],
        gate=entry["gate"],
        remediation_class=entry["remediation_class"],
        parameters=entry.get("parameters", {}),
    )
