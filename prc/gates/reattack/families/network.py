"""TLS verification, timeouts, URL schemes, listening addresses and SSH host keys."""

import re
from collections.abc import Sequence

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    by_default,
    const,
    dotted,
    element,
    is_call,
    is_op,
    mentions,
    options,
    pieces,
    plain,
    spelled,
    truth,
    unkeyed,
    within,
)
from prc.gates.reattack.weakness import ANY_STORE, Sight, Weakness, keeps_inputs, sound, unclear, weak, worst

_VERBS = "(get|post|put|patch|delete|head|options|request|stream|send)"
_HTTP = rf"((requests|httpx)(\.api|\.\w*([Ss]ession|Client)\(\))?|.*(?i:session|client))\.{_VERBS}"
_OPENS_URLS = (
    r"(six\.moves\.)?urllib2?\.(request\.)?(urlopen|urlretrieve|\w*[oO]pener\w*\(\)\.(open|retrieve))"
)
_SWITCHES = ("verify", "verify_ssl", "ssl_verify", "check_hostname", "validate_certs", "rejectUnauthorized")
_NO_CHECKS = r"ssl\.(CERT_(NONE|OPTIONAL)|_create_(unverified|stdlib)_context)"
_SETS_CHECKS = r".*\.(verify_mode|NODE_TLS_REJECT_UNAUTHORIZED|PYTHONHTTPSVERIFY|(CURL|REQUESTS)_CA_BUNDLE)="
_GIVES_BUNDLE = r"certifi\.where|ssl\.create_default_context|os\.(getenv|environ\.get|path\.join)"
_USES_TLS = rf"{_HTTP}|httpx\.\w*Client|ssl\.(create_default_context|SSLContext)|{_OPENS_URLS}|https\.\w+"
_STRICT_CONTEXT = r"ssl\.(PROTOCOL_TLS_CLIENT|CERT_REQUIRED)"
_LISTENS = r".*\.(bind|run|serve|listen|start_server|create_server)|.*(Server|make_server|run_simple)"
_LONGEST_TIMEOUT = 3600
_HTTPX_TIMEOUT = 5  # its default


def _switch(value: TracedValue) -> Sight:
    if truth(value) is False or truth(by_default(value)) is False:
        return weak("certificates are still not checked")
    if truth(value) or is_call(value, _GIVES_BUNDLE):
        return sound("certificates are checked")
    if is_op(value, "not", "==", "in"):
        return weak("an option can still turn certificate checks off")
    return unclear("a value that is not known here may still turn certificate checks off")


def _names_no_checks(event: Event) -> bool:
    values = within(*(arg for arg in event.args if arg.kind != "call"))
    return any(re.fullmatch(_NO_CHECKS, dotted(value)) or value == const("CERT_NONE") for value in values)


def _look_at_tls(event: Event) -> Sight | None:
    if event.named(_NO_CHECKS) or _names_no_checks(event):
        return weak("the TLS context still accepts any certificate")
    if event.named(_SETS_CHECKS):
        return weak("certificate checks are turned off") if spelled(event.first) in ("0", "") else None
    if skip := event.option("InsecureSkipVerify"):
        return _switch(const(truth(skip) is False))
    if setting := event.option(*_SWITCHES):
        return worst([_switch(option) for option in options(setting)])
    if event.named(r"ssl\.(SSLContext|wrap_socket)") and not mentions(event.value, _STRICT_CONTEXT):
        return unclear("this context checks no certificate by default; use `ssl.create_default_context`")
    if not event.named(_USES_TLS):
        return None
    if event.hides_keywords or any(spelled(arg).startswith("http://") for arg in event.args):
        return unclear("the call may use no TLS, or pass `verify` unseen")
    return sound("certificates are checked by default")


def _same_address(old: Event, new: Sequence[Event]) -> Sight | None:
    if old.named(_HTTP):
        passed = {plain(unkeyed(arg)) for event in new for arg in event.args}
        if plain(old.first) not in passed:
            return unclear("the request goes to another address")
        verbs = {event.name.rpartition(".")[2] for event in new}
        if verbs.isdisjoint({old.name.rpartition(".")[2], "request"}):
            return unclear("the request uses another method")
    return keeps_inputs(old, new)


def _seconds(value: TracedValue) -> Sight:
    if value.kind == "list" or is_call(value, r".*\.Timeout"):
        parts = value.parts if value.kind == "list" else value.parts[1:]
        return worst([_seconds(unkeyed(p)) for p in parts or [NONE]])
    if value == NONE or mentions(value, r"math\.inf|sys\.maxsize"):
        return weak("the call can still wait forever")
    if value.kind != "const" or not isinstance(value.name, int | float):
        return unclear("the timeout's value is not known here")
    if 0.01 <= value.name <= _LONGEST_TIMEOUT:
        return sound("the call has a timeout")
    return weak(f"a timeout of {value.name} seconds is of no use")


def _look_at_timeout(event: Event) -> Sight | None:
    if not event.named(rf"{_HTTP}|{_OPENS_URLS}"):
        return None
    has_default = event.named(r"httpx\..*") and not mentions(event.value, r".*Client\(\)")
    timeout = event.option("timeout") or (const(_HTTPX_TIMEOUT) if has_default else NONE)
    return worst([_seconds(option) for option in options(by_default(timeout))])


def _is_web_only(fact: TracedValue, url: TracedValue) -> bool:
    """Whether the fact confines the address to http and https."""
    if is_op(fact, "any", "all"):
        return (all if fact.name == "any" else any)(_is_web_only(part, url) for part in fact.parts)
    if url not in within(fact) or len(fact.parts) < 2:
        return False
    subject, listed = fact.parts[:2]
    allowed = set(map(spelled, pieces(element(listed) if listed.kind == "list" else listed)))
    if is_call(fact, r".*\.startswith"):
        return all(re.match("https?:", start) for start in allowed)
    return fact.name in ("in", "==") and mentions(subject, r".*\.scheme") and allowed <= {"http", "https"}


def _look_at_scheme(event: Event) -> Sight | None:
    if event.named(rf"(requests|httpx)\.(.*\.)?{_VERBS}"):
        return sound("this client opens only HTTP addresses")
    if not event.named(_OPENS_URLS):
        return None
    url = event.first
    if is_call(url, r".*\.Request") and url.parts[1:]:
        url = url.parts[1]
    has_fixed_scheme = all(re.match("https?://", spelled(option)) for option in options(url))
    if has_fixed_scheme or any(_is_web_only(fact, url) for fact in event.facts):
        return sound("only HTTP addresses are opened")
    return weak("a `file:` or other address can still be opened; allow only http and https")


def _look_at_address(event: Event) -> Sight | None:
    host = event.option("host", "hostname", "address", "bind", "HOST")
    if not host and event.named(_LISTENS):
        first = event.option(position=0)
        if first is None:
            return sound("the default address is local") if event.named(r".*(app|Flask).*\.run") else None
        host = first.parts[0] if first.kind == "list" and first.parts else first  # `(host, port)`
    addresses = {spelled(option) for option in options(by_default(host or event.first))}
    if any(re.fullmatch(r"(0\.){3}0(:\d+)?" + (r"|[0.:\[\]]*|\*" if host else ""), a) for a in addresses):
        return weak("it still listens on every interface")
    if all(re.fullmatch(r"127\.[\d.:]+|localhost|::1", address) for address in addresses):
        return sound("it listens on the loopback interface by default")
    return None


def _look_at_host_keys(event: Event) -> Sight | None:
    if not event.named(r".*\.(set_missing_host_key_policy|_policy=)"):
        return None
    if all(mentions(option, r"paramiko\.(client\.)?RejectPolicy") for option in options(event.first)):
        return sound("unknown host keys are rejected")
    return weak("unknown host keys can still be accepted; use `RejectPolicy`")


WEAKNESSES = (
    Weakness(
        name="unverified TLS",
        rules=r"B501|B323|G402|cert|unverified|tls.verif|verify",
        cwes=(295,),
        look=_look_at_tls,
        optional=ANY_STORE,
        keeps=_same_address,
        settings=(*_SWITCHES, "context", "cert_reqs"),
    ),
    Weakness(
        name="missing timeout",
        rules="B113|timeout",
        cwes=(400, 1088),
        look=_look_at_timeout,
        keeps=_same_address,
        settings=("timeout", "verify"),
        everyday=True,
    ),
    Weakness(
        name="unchecked URL scheme",
        rules="B310|urllib|urlopen",
        cwes=(939,),
        look=_look_at_scheme,
        guarded=True,
    ),
    Weakness(
        name="listening on every interface",
        rules="B104|bind|bad.host",
        cwes=(605, 668, 1327),
        look=_look_at_address,
        settings=("host", "hostname", "address", "bind", "debug"),
    ),
    Weakness(
        name="unverified host key",
        rules="B507|host.key",
        cwes=(322,),
        look=_look_at_host_keys,
        keeps=lambda old, new: None,
        optional=".*",
    ),
)
