"""`prc provider` and `prc doctor`."""

import argparse

from prc.cli import exits
from prc.cli.arguments import add_format
from prc.cli.output import emit, emit_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prc.cli.arguments import Commands


def add_commands(commands: "Commands") -> None:
    """Add the two commands."""
    provider = commands.add_parser("provider", help="hand a task to a model, step by step")
    steps = provider.add_subparsers(title="steps", metavar="STEP", required=True)
    seal = steps.add_parser("seal-task", help="bind a draft task to the project's bytes, and print it")
    seal.add_argument("--file", required=True, help="the draft")
    seal.add_argument("--config", metavar="FILE", help="the owner's policy, whose protected paths are added")
    run = steps.add_parser("run", help="send a sealed task, and print the record of the call")
    run.add_argument("--output-dir", required=True, metavar="DIR", help="a new folder for the answer")
    run.add_argument("--executable", "--provider-executable", metavar="FILE", help="the provider's program")
    run.add_argument("--provider-model", metavar="NAME", help="the model to ask for")
    run.add_argument("--output-schema", metavar="FILE", help="the schema to ask for")
    run.add_argument(
        "--allow-remote-source-processing", action="store_true", help="consent to sending the task's files"
    )
    validate = steps.add_parser("validate-output", help="check an answer against its task, and print it")
    validate.add_argument("--file", required=True, help="the answer")
    for step, handler in ((seal, _seal), (run, _run), (validate, _validate)):
        step.add_argument("--provider", required=step is run, metavar="NAME", help="codex, claude or command")
        if step is not seal:
            step.add_argument("--task", required=True, metavar="FILE", help="the sealed task")
        if step is not validate:
            step.add_argument("--workspace", "--target", default=".", metavar="PATH", help="the project")
        step.set_defaults(handler=handler)
    doctor = commands.add_parser("doctor", help="tell which sandboxes, scanners and providers are usable")
    add_format(doctor)
    doctor.set_defaults(handler=_doctor)


def _seal(given: argparse.Namespace) -> int:
    from prc.engine.handoff import seal_task

    emit_json(seal_task(given.file, given.workspace, config=given.config, provider=given.provider))
    return exits.OK


def _run(given: argparse.Namespace) -> int:
    from prc.engine.handoff import run_task

    call = run_task(
        given.task,
        given.output_dir,
        given.workspace,
        provider=given.provider,
        provider_executable=given.executable,
        provider_model=given.provider_model,
        agent_output_schema=given.output_schema,
        allow_remote_source_processing=given.allow_remote_source_processing,
    )
    emit_json(call)
    return exits.of_call(call)


def _validate(given: argparse.Namespace) -> int:
    from prc.engine.handoff import validate_output

    emit_json(validate_output(given.task, given.file, provider=given.provider))
    return exits.OK


def _doctor(given: argparse.Namespace) -> int:
    from prc.engine.doctor import doctor
    from prc.report.checkup_text import checkup_text

    if given.format == "json":
        emit_json(doctor())
    else:
        emit(checkup_text(doctor()))
    return exits.OK
