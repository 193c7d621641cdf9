"""Any executable as a provider: the task on stdin, the answer on stdout."""

import json

from attrs import frozen

from prc.model.agent import Reply, Request
from prc.model.deadline import Deadline
from prc.providers.program import ProviderProgram, private_folders


@frozen
class CommandProvider(ProviderProgram):
    """Also gets the prompt and the schema as files, so that a wrapper need only pass them to a model."""

    name = "command"

    def answer(self, request: Request, deadline: Deadline) -> Reply:
        """Ask once."""
        with private_folders() as folder:
            (folder / "prompt.txt").write_text(
                f"{request.instructions}\n\n{request.prompt}", encoding="utf-8"
            )
            (folder / "schema.json").write_text(json.dumps(request.schema))
            env = {
                **self.variables,
                "PRC_ROLE": request.role,
                "PRC_MODEL": self.model or "",
                "PRC_PROMPT_FILE": str(folder / "prompt.txt"),
                "PRC_SCHEMA_FILE": str(folder / "schema.json"),
            }
            done = self.run(folder, [], env, request.document, request, deadline)
        # Bytes that are not UTF-8 survive to be rejected, instead of becoming other text in a fix.
        return Reply(done.stdout.decode(errors="surrogateescape"), process=done)
