"""Command injection, and programs that are looked up on PATH."""

import re
from collections.abc import Sequence

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import (
    HOLE,
    NONE,
    TracedValue,
    by_default,
    const,
    holes,
    is_call,
    is_op,
    list_of,
    mentions,
    options,
    pieces,
    spelled,
    truth,
    within,
)
from prc.gates.reattack.weakness import Sight, Weakness, keeps_inputs, sound, unclear, weak, worst

# The calls that start a process, by what they take: a script for a shell, a list of arguments, a string that
# they split, or the program and its arguments one after the other.
_SHELLS = (
    r"(os|posix|nt|platform)\.(system|popen\d?)|(subprocess|commands)\.get(status)?output|popen2\..*"
    r"|asyncio\.(subprocess\.)?create_subprocess_shell|child_process\.exec(Sync)?|shelljs\.exec|.*\.exec_command"
)
_LISTS = r"subprocess\.(run|call|check_call|check_output|Popen)|pty\.spawn|pexpect\.(run|spawn)"
_SPLITS = r"Runtime\.getRuntime\(\)\.exec|(?i:runtime|rt)\.exec"
_SPREADS = (
    r"child_process\.(execFile|spawn)(Sync)?|ProcessBuilder(\(\)\.command)?|exec\.Command(Context)?"
    r"|asyncio\.create_subprocess_exec|os\.(exec|spawn|posix_spawn)\w*"
)
_STAND_INS = {  # a command, and the library calls that do its work
    r"cp\b": r"shutil\.copy\w*|fs\.(copyFile|cp)Sync",
    r"mv\b": r"shutil\.move|os\.(rename|replace)|fs\.renameSync",
    r"rm\b": r"shutil\.rmtree|os\.(remove|unlink)|fs\.(rm|unlink)Sync",
    r"mkdir\b": r"os\.(makedirs|mkdir)|fs\.mkdirSync",
    r"ls\b": r"os\.listdir|fs\.readdirSync",
    r"(tar|zip)\b": r"shutil\.make_archive",
    r"tar -?c": r"tarfile\.open\(\)\.add",
    r"wc -c\b|stat\b": r"os\.path\.getsize|fs\.statSync",
}
_NO_PROCESS = "|".join(_STAND_INS.values())
_STARTS_PROCESS = "|".join((_SHELLS, _LISTS, _SPLITS, _SPREADS))
_QUOTES = r"(shlex|pipes)\.quote|shlex\.join"
_INTERPRETER = re.compile(
    r"(.*[/\\])?((ba|z|da|k|c|a|fi)?sh|cmd|powershell|pwsh|python[\d.]*|perl|ruby|node|php|su)(\.exe)?"
)
_RUNS_ITS_ARGUMENTS = re.compile(r"(.*/)?(ssh|eval|watch|awk|xargs)")
_SHELL_FLAG = re.compile(r"-[a-z]{0,4}c[a-z]{0,4}")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,3}[ce]|-r|/[ck]|--eval|--?command", re.I)


def _script(command: TracedValue) -> Sight:
    """How a command stands that a shell reads."""
    if holes(command, _QUOTES):
        return weak("a shell still reads a command that holds unquoted data")
    before = ""
    for piece in pieces(command):
        if is_call(piece, _QUOTES) and (before.count("'") % 2 or before.count('"') % 2):
            return weak("a quoted value sits inside other quotes, which undoes the quoting")
        if is_call(piece, r".*\.quote") and re.search(r"(sh -c|eval)\s*$", before):
            return weak("a second shell reads the quoted value as a command")
        before += spelled(piece)
    if HOLE not in before and command.kind == "const":
        return unclear("the fixed command still runs in a shell; pass a list of arguments")
    return sound("every value in the shell command is quoted or validated")


def _argv(argv: TracedValue, event: Event) -> Sight:
    """How a command stands that is run without a shell."""
    for piece in pieces(argv):
        split = piece.parts[0] if is_op(piece, "item") else piece
        if is_call(split, r".*\.(split|Split|Fields)"):
            source = split.parts[-1] if split.name.startswith("shlex.") else split
            if any(holes(v, _QUOTES) for v in _texts(source)):
                return weak("data is put into the command before it is split, so it can add arguments")
            if source.kind not in ("const", "text"):
                return unclear("the command is split, but whoever supplies it still chooses the arguments")
            if split is argv:
                return _script(source) if source.kind == "text" else sound("a fixed command is split")
    if argv.kind != "list" or not argv.parts:
        return unclear("the command is not visibly a list of arguments")
    return _words(argv.parts, event)


def _texts(value: TracedValue) -> list[TracedValue]:
    return [value] if value.kind == "text" else [found for part in value.parts for found in _texts(part)]


def _interpreted(name: str, rest: Sequence[TracedValue], event: Event) -> Sight | None:
    """How the arguments after an interpreter stand, or None if they name a file for it to run."""
    words = [spelled(value) for value in rest]
    flag = _SHELL_FLAG if re.search(r"(?<!pw)sh$", name) else _SCRIPT_FLAG
    script = next((rest[i + 1] for i, word in enumerate(words[:-1]) if flag.fullmatch(word)), None)
    script = rest[-1] if script == const("--") else script
    if script is None:
        if name != HOLE and set(words) <= {"-", "-s"} and (not words or event.option("input", "stdin")):
            return weak("an interpreter reads its script from standard input")
        is_unknown = name.endswith("sh") and holes(rest[0])
        return unclear("a shell runs a script that is not known here") if is_unknown else None
    if holes(script, _QUOTES if name.endswith("sh") else ""):
        return weak("an interpreter is handed a script that holds data")
    if re.search(r"\beval\b|sh -c|^\W*\$", spelled(script)):
        return weak("the script runs its arguments as code")
    return _script(script) if script.kind == "text" else sound("a fixed script gets the data as arguments")


def _words(argv: Sequence[TracedValue], event: Event) -> Sight:
    """How a list of a program and its arguments stands."""
    words = ["python" if mentions(value, r"sys\.executable") else spelled(value) for value in argv]
    words[0] = spelled(argv[0].parts[-1]) if is_call(argv[0], r"shutil\.which") else words[0]
    for index, word in enumerate(words[: max(1, len(words) - 1)]):
        is_interpreter = _INTERPRETER.fullmatch(word) or (index == 0 and word == HOLE)
        if is_interpreter and (sight := _interpreted(word, argv[index + 1 :], event)):
            return sight
    is_ssh = "ssh" in words[0]
    handed_on = argv[2:] if is_ssh else argv[1:]  # ssh's first argument is the host
    if _RUNS_ITS_ARGUMENTS.fullmatch(words[0]) and any(holes(value, _QUOTES) for value in handed_on):
        return unclear(f"`{words[0]}` may run its arguments as code")
    if {"|", ">", ">>", "<", "&&", "2>&1"} & set(words) or " " in words[0].strip():
        return weak("shell syntax is left in a command that no shell reads")
    if any(is_call(piece, _QUOTES) for value in argv for piece in pieces(value)) and not is_ssh:
        return unclear("a value is quoted for a shell that no longer reads it")
    if holes(argv[0], r"shutil\.which") and argv[0].kind in ("many", "input"):
        return unclear("the caller still chooses the program")
    return sound("the program gets a list of arguments, and no shell reads them")


def _commands(event: Event) -> list[TracedValue]:
    """The commands that a call may run, each a string or a list."""
    plain = [arg for arg in event.args if arg.kind not in ("pair", "dict", "function")]
    plain = plain[1:] if event.named(r"os\.spawn.*|.*Context") else plain
    flat = [part for arg in plain for part in (arg.parts if arg.kind == "list" else [arg])]
    return [list_of(*flat)] if event.named(_SPREADS) else options(event.first)


def _look(event: Event) -> Sight | None:
    if event.named(_NO_PROCESS):
        return sound("a library call takes the place of the command")
    if not event.named(_STARTS_PROCESS):
        return None
    shell, commands = event.option("shell") or NONE, _commands(event)
    if event.named(_SHELLS) or truth(shell) is not False:
        if not event.named(_SHELLS) and (truth(by_default(shell)) is not True or commands[0].kind == "list"):
            return weak("the command can still be handed to a shell")
        return worst([_script(command) for command in commands])
    if event.hides_keywords or event.option("executable"):
        return unclear("keywords that cannot be read may still ask for a shell")
    if any(command.kind == "text" and holes(command) for command in commands):
        return weak("the command is still one string that holds data")
    return worst([_argv(command, event) for command in commands])


def raises_on_failure(event: Event) -> bool:
    """Whether a call reports a failed command, or what replaces it, by raising an error."""
    return (
        event.named(rf"subprocess\..*check_\w+|{_NO_PROCESS}") or truth(event.option("check") or NONE) is True
    )


def returns_status(event: Event) -> bool:
    """Whether a call reports a failed command only in its result."""
    return event.named(r"os\.system|subprocess\.(call|run)") and not raises_on_failure(event)


def _first_command(event: Event) -> str:
    """The fixed text of what is run, up to a shell operator and without the program's folder."""
    command = _commands(event)[0]
    words = " ".join(map(spelled, command.parts)) if command.kind == "list" else spelled(command)
    return re.sub(r"^\S*/", "", re.split("[|;&]", words)[0].strip())


def _changed_to_library(old: Event, new: Sequence[Event]) -> Sight | None:
    calls = [calls for command, calls in _STAND_INS.items() if re.match(command, _first_command(old))]
    if any(event.named(pattern) for pattern in calls for event in new):
        return None
    return unclear("the library call is not known to do what the command did")


def _changed_command(old: Event, new: Sequence[Event]) -> Sight | None:
    if raises_on_failure(old) and not any(raises_on_failure(e) or e.name == "<guard>" for e in new):
        return weak("a failure of the command no longer raises an error")
    program, *rest = _first_command(old).split() or [""]
    if not re.fullmatch(r"[\w-]+", program) or _INTERPRETER.fullmatch(program):
        return None
    words = " ".join(str(v.name) for event in new for v in within(event.value) if v.kind == "const")
    if program not in words:
        return unclear(f"`{program}` is no longer the program that runs")
    dropped = [word for word in rest if re.fullmatch(r"--?\w[\w-]*", word) and word not in words]
    return unclear(f"`{program}` no longer gets the option `{dropped[0]}`") if dropped else None


def _keeps(old: Event, new: Sequence[Event]) -> Sight | None:
    changed = _changed_command if any(event.named(_STARTS_PROCESS) for event in new) else _changed_to_library
    return changed(old, new) or keeps_inputs(old, new)


def _look_at_path(event: Event) -> Sight | None:
    if not event.named("|".join((_SHELLS, _LISTS, _SPREADS))):
        return None
    command = _commands(event)[0]
    program = by_default(command.parts[0] if command.kind in ("list", "text") and command.parts else command)
    if spelled(program).startswith("/") or mentions(program, r"shutil\.which|sys\.executable"):
        return sound("the program is named by its full path")
    if program.kind == "const":
        return weak("the program is still looked up on PATH")
    return unclear("the program is not known")


WEAKNESSES = (
    Weakness(
        name="partial program path", rules="B607|partial.path", cwes=(426,), look=_look_at_path, everyday=True
    ),
    Weakness(
        name="command injection",
        rules=r"B60[1245]|B609|G204|shell|command|child.process|system.call|subprocess|os.exec",
        cwes=(77, 78, 88),
        look=_look,
        keeps=_keeps,
        settings=("shell", "executable", "args", "check", "stdout", "stderr"),
    ),
)
