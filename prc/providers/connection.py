"""A provider with what prc knows about it, held to a time limit whatever it does."""

import threading
from collections.abc import Mapping
from concurrent import futures
from typing import Any

from attrs import field, frozen

from prc.model.agent import Provider, Reply, Request
from prc.model.deadline import Deadline

_POLL_SECONDS = 0.05
_PROGRAM_GRACE_SECONDS = 10  # to kill the process group and hand over what it printed


@frozen
class Connection:
    """What `open_provider` returns."""

    provider: Provider
    model: str | None = None
    executable_sha256: str | None = None
    output_schema: Mapping[str, Any] | None = field(default=None, repr=False)  # for authors, if not ours

    @property
    def name(self) -> str:
        """The provider's name."""
        return self.provider.name

    def answer(self, request: Request, deadline: Deadline) -> Reply:
        """Ask on a thread of its own, and leave that behind if it outlives the deadline."""
        return self.ask(request, deadline, deadline.remaining)

    def ask(self, request: Request, deadline: Deadline, seconds: float) -> Reply:
        """Like `answer`, within `seconds`. Ctrl-C cancels the deadline."""
        own = Deadline(min(seconds, deadline.remaining))
        future: futures.Future[Reply] = futures.Future()
        try:
            threading.Thread(target=self._fulfil, args=(future, request, own), daemon=True).start()
            while not (future.done() or own.expired or deadline.cancelled):
                futures.wait([future], _POLL_SECONDS)
        except KeyboardInterrupt:
            deadline.cancel()
        finally:
            own.cancel()
        if not (deadline.cancelled or own.expired):
            return future.result()
        futures.wait([future], _PROGRAM_GRACE_SECONDS if self.executable_sha256 else 0)
        late = future.result() if future.done() and not future.exception() else Reply(None)
        return Reply(None, late.usage, late.process, "cancelled" if deadline.cancelled else "timeout")

    def _fulfil(self, future: futures.Future[Reply], request: Request, deadline: Deadline) -> None:
        try:
            reply = self.provider.answer(request, deadline)
            if not isinstance(reply, Reply) or not isinstance(reply.text, str | None):
                raise TypeError("a provider's `answer` must return a Reply whose text is a str or None")
            future.set_result(reply)
        except BaseException as error:
            future.set_exception(error)
