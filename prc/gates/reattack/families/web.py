"""Debug mode, template escaping and cross-site scripting."""

import re

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import (
    HOLE,
    NONE,
    TracedValue,
    by_default,
    const,
    holes,
    is_call,
    mentions,
    options,
    spelled,
    truth,
    within,
)
from prc.gates.reattack.weakness import ANY_STORE, Sight, Weakness, sound, unclear, weak, worst

_ESCAPES = (
    r"(html|markupsafe|flask|django\.utils\.html|_|lodash|validator)\.(Markup\.)?(conditional_)?escape|escape-html"
    r"|(bleach|nh3)\.clean|(?i:dompurify)\.sanitize|.*\.format_html(_join)?|encodeURIComponent|.*\.(escapeHtml4?|htmlEscape)"
)
_TRUSTS = (
    r"(.*\.)?(Markup|mark_safe|SafeString|SafeText|HttpResponse|make_response)|.*\.(innerHTML|outerHTML|srcdoc)="
    r"|.*\.(insertAdjacentHTML|createContextualFragment|html|setHTMLUnsafe)|document\.write(ln)?|res\.(send|write|end)|template\.HTML"
)
_TEMPLATES = r".*\.(render_template_string|from_string|format_html)|jinja2\.Template"
_SHOWS_TEXT = (
    r".*\.((textContent|innerText)=|createTextNode|text|render_template)|.*Markup\(\)\.(format|join)"
)
_SELECTS = r"jinja2\.(utils\.)?select_autoescape"
_MARKUP_FILE = re.compile(r"(?:(?<=\.html\.)|(?<=\.htm\.)|(?<=\.xml\.))\w+$")
_HOLE_OUTSIDE_TEXT = re.compile(rf"""(<script[^<]*|=\s*|\s(on\w+=["'][^"']*|(href|src)=["'])){HOLE}""")


def _look_at_debug(event: Event) -> Sight | None:
    if event.named(r".*\.DebuggedApplication"):
        return weak("the debugger is still installed")
    setting = event.option("debug", "DEBUG", "use_debugger", "FLASK_DEBUG")
    if setting is None:
        if not event.named(r".*(app\w*|Flask\(\))(\(\))?\.run"):
            return None
        setting = event.option(position=2) or NONE
        if event.hides_keywords:
            return unclear("keywords that cannot be read may still turn debug mode on")
    default = by_default(setting)
    if truth(default) is False:
        return sound("debug mode is off unless it is asked for")
    return (
        weak("debug mode is still on by default") if truth(default) else unclear("debug mode may still be on")
    )


def _escaping(value: TracedValue) -> Sight:
    if is_call(value, _SELECTS):
        return _selected_escaping(value)
    if truth(value):
        return sound("templates are escaped")
    if truth(by_default(value)) is False:
        return weak("templates are still not escaped")
    return unclear("escaping may still be off")


def _selected_escaping(call: TracedValue, suffix: str = "html") -> Sight:
    given = {arg.name if arg.kind == "pair" else "enabled_extensions": arg.parts for arg in call.parts[1:]}
    words = {name: "".join(map(spelled, parts)) for name, parts in given.items()}
    enabled = suffix in words.get("enabled_extensions", "html xml") or words.get("default") == "True"
    disabled = suffix in words.get("disabled_extensions", "") or words.get("default_for_string") == "False"
    if enabled and not disabled:
        return sound("HTML templates are escaped")
    return weak(f"`select_autoescape` leaves .{suffix} or string templates unescaped")


def _loaded_template(event: Event) -> Sight | None:
    """`select_autoescape` goes by the last suffix alone, so it can miss `page.html.j2`."""
    name = _MARKUP_FILE.search(spelled(event.first))
    selectors = [value for value in within(event.callee) if is_call(value, _SELECTS)]
    return _selected_escaping(selectors[0], name[0]) if name and selectors else None


def _look_at_autoescape(event: Event) -> Sight | None:
    if event.named(r".*\.get_template") and (sight := _loaded_template(event)) and sight.state == "weak":
        return sight
    setting = event.option("autoescape")
    if setting and mentions(event.option("finalize") or NONE, _TRUSTS):
        return weak("`finalize` marks every value as safe")
    if event.named(r"jinja2\.(\w+\.)?(\w*Environment|Template)") or setting:
        return worst([_escaping(option) for option in options(setting or const(False))])
    return weak("the template turns escaping off") if _unescapes(event) else None


def _unescapes(event: Event) -> bool:
    return bool(re.search(r"\|\s*safe\b|autoescape\s+(false|off)", spelled(event.first), re.I))


def _markup(value: TracedValue) -> Sight:
    arguments = (part for hole in holes(value) if is_call(hole, _ESCAPES) for part in hole.parts)
    if any(argument.kind == "pair" and argument.name in ("quote", "tags") for argument in arguments):
        return unclear("the escaping is loosened by an option")
    if unescaped := holes(value, _ESCAPES):
        if all(is_call(hole, r".*\.replace") and hole.parts[-1].kind == "function" for hole in unescaped):
            return unclear("the project's own function does the escaping; a person must read it")
        return weak("data still reaches the page as markup, unescaped")
    if _HOLE_OUTSIDE_TEXT.search(spelled(value)):
        return unclear("escaping for HTML does not protect a script, an address or an unquoted attribute")
    return sound("every value in the markup is escaped")


def _look_at_markup(event: Event) -> Sight | None:
    if _unescapes(event):
        return weak("the template turns escaping off")
    if event.named(_TEMPLATES):
        if holes(event.first):
            return weak("data is still built into the template")
        return sound("the template is fixed and escapes its values")
    if event.named(_TRUSTS):
        return _markup(event.args[-1] if event.named(".*AdjacentHTML") else event.first)
    if event.name == "<return>" and event.first.kind == "text" and re.search(r"<\w", spelled(event.first)):
        return _markup(event.first)
    if event.name == "<class>" and any(mentions(base, _TRUSTS) for base in event.args):
        return weak("a subclass still marks text as safe")
    return sound("the data is shown as text") if event.named(f"{_SHOWS_TEXT}|{_ESCAPES}") else None


WEAKNESSES = (
    Weakness(
        name="debug mode",
        rules="B201|debug.(enabled|true|mode)",
        cwes=(215, 489),
        look=_look_at_debug,
        settings=("debug", "host"),
        optional=ANY_STORE,
    ),
    Weakness(
        name="unescaped templates",
        rules="B701|autoescape",
        cwes=(116,),
        look=_look_at_autoescape,
        settings=("autoescape",),
    ),
    Weakness(
        name="cross-site scripting",
        rules="B308|B70[34]|xss|html|mark.?(up|safe)|template.string",
        cwes=(79, 80, 96, 1336),
        look=_look_at_markup,
    ),
)
