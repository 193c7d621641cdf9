"""From options to a provider, and what `prc doctor` says of providers."""

import fnmatch
import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from prc import inputs
from prc.errors import InputError, PolicyError, ProviderError
from prc.model.agent import PROVIDERS, Provider, ProviderOptions
from prc.model.diagnosis import Diagnosis
from prc.providers import claude, codex
from prc.providers.command import CommandProvider
from prc.providers.connection import Connection


class _Vendor(NamedTuple):
    kind: type[claude.Claude | codex.Codex]
    model: str
    package: str
    access: Mapping[str, tuple[str, ...]]  # a variable that gives access -> patterns of those that go with it


_ANTHROPIC = ("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS")
_VENDORS = {
    "claude": _Vendor(
        claude.Claude,
        claude.DEFAULT_MODEL,
        "@anthropic-ai/claude-code",
        {
            **dict.fromkeys(("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", claude.LOGIN), _ANTHROPIC),
            "CLAUDE_CODE_USE_BEDROCK": ("AWS_*", "ANTHROPIC_BEDROCK_*", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
            "CLAUDE_CODE_USE_VERTEX": (
                *("GOOGLE_APPLICATION_CREDENTIALS", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_*"),
                "CLAUDE_CODE_SKIP_VERTEX_AUTH",
            ),
            "ANTHROPIC_BASE_URL": _ANTHROPIC,  # a local server may need no key
        },
    ),
    "codex": _Vendor(
        codex.Codex,
        codex.DEFAULT_MODEL,
        "@openai/codex",
        dict.fromkeys(("OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_BASE_URL"), ()),
    ),
}
_FOR_COMMANDS = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", *_VENDORS["codex"].access)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_NETWORK = (*_PROXIES, *map(str.lower, _PROXIES), "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
_PATHS = ("_FILE", "_CERTS", "_CREDENTIALS")  # made absolute, since the program runs in another folder


def open_provider(options: ProviderOptions) -> Provider:
    """The provider that the options name, ready to be asked. Nothing is run or sent yet."""
    chosen = options.provider
    if chosen is None:
        raise InputError(f"no provider was chosen; give --provider with one of {', '.join(PROVIDERS)}")
    if not options.allow_remote_source_processing:
        raise PolicyError(
            "a provider is sent source code, and may pass it on to another machine; "
            "allow that with --allow-remote-source-processing"
        )
    check_cost_limit(options)
    schema = _output_schema(Path(options.agent_output_schema)) if options.agent_output_schema else None
    if not isinstance(chosen, str):
        return Connection(chosen, options.provider_model, None, schema)
    program = _command(options) if chosen == "command" else _vendor_program(chosen, options)
    return Connection(program, program.model, _digest(program.executable), schema)


def check_cost_limit(options: ProviderOptions) -> None:
    """Refuse a limit that the provider would not keep."""
    if options.provider == "codex" and options.agent_max_cost_usd:
        raise InputError(
            "codex cannot enforce --agent-max-cost-usd, or a task's max_cost_usd; leave it out, or use claude"
        )


def diagnose() -> list[Diagnosis]:
    """Whether each vendor's program is installed and has a key. None is run."""
    return [_diagnosis(name, vendor) for name, vendor in _VENDORS.items()]


def _diagnosis(name: str, vendor: _Vendor) -> Diagnosis:
    if (path := shutil.which(name)) is None:
        return Diagnosis(name, False, _install_advice(vendor))
    if not _access(vendor):
        return Diagnosis(name, False, _key_advice(vendor))
    return Diagnosis(name, True, path)


def _vendor_program(name: str, options: ProviderOptions) -> claude.Claude | codex.Codex:
    vendor = _VENDORS[name]
    executable = _executable(options.provider_executable or name, _install_advice(vendor))
    if not (variables := _access(vendor)):
        raise ProviderError(f"{name} has no key: {_key_advice(vendor)}")
    return vendor.kind(executable, options.provider_model or vendor.model, variables | _variables(*_NETWORK))


def _command(options: ProviderOptions) -> CommandProvider:
    if not options.provider_executable:
        raise InputError("--provider command needs --provider-executable, the program to run")
    executable = _executable(options.provider_executable, "give one executable file, with no arguments")
    return CommandProvider(executable, options.provider_model, _variables(*_FOR_COMMANDS, *_NETWORK))


def _access(vendor: _Vendor) -> dict[str, str]:
    chosen = [
        name for name, value in _variables(*vendor.access).items() if value.lower() not in ("0", "false")
    ]
    return _variables(*chosen, *(pattern for name in chosen for pattern in vendor.access[name]))


def _variables(*patterns: str) -> dict[str, str]:
    names = (name for pattern in patterns for name in fnmatch.filter(os.environ, pattern))
    values = {name: value for name in names if (value := os.environ[name].strip())}
    return {
        name: os.path.abspath(value) if name.endswith(_PATHS) else value for name, value in values.items()
    }


def _install_advice(vendor: _Vendor) -> str:
    return f"install it with `npm install -g {vendor.package}`, or name it with --provider-executable"


def _key_advice(vendor: _Vendor) -> str:
    token = f"; `claude setup-token` gives a {claude.LOGIN}" if claude.LOGIN in vendor.access else ""
    return f"set one of {', '.join(vendor.access)}. It runs in an empty home, so a saved login is not used{token}"


def _executable(name: str | Path, advice: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise ProviderError(f"cannot find the provider program {name}; {advice}")
    return Path(found).absolute()


def _digest(executable: Path) -> str:
    try:
        with executable.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ProviderError(f"cannot read the provider program {executable}: {error.strerror}") from error


def _output_schema(path: Path) -> dict[str, Any]:
    # claude takes the schema as one argument, and Linux limits that to 128 KiB.
    value = inputs.parse_json(inputs.read_bytes(path, "output schema", 2**16), f"the output schema {path}")
    if not isinstance(value, dict) or value.get("type") != "object":
        raise InputError(f"the output schema {path} must describe an object; leave it out to use prc's own")
    return value
