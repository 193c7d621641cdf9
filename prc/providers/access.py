"""A run's use of a provider: what it may be shown, where its calls are kept, and the log of them."""

import functools
from collections.abc import Callable
from pathlib import Path

from prc.model.agent import AgentFailure, Call, Provider, ProviderOptions
from prc.model.finding import Finding

PARALLEL_CALLS = 4


class ProviderAccess:
    """Shared by the sources and the gates that ask a model."""

    def __init__(
        self,
        options: ProviderOptions,
        folder_for: Callable[[str | None], Path],
        withheld: Callable[[str], bool],
    ) -> None:
        self.options = options
        self.folder_for = folder_for  # a new folder for a call in that role
        self.withheld = withheld  # whether no line of a file may be sent
        self.calls: list[tuple[Finding, Call]] = []

    @functools.cached_property
    def provider(self) -> Provider:
        """The provider that the operator named."""
        from prc.providers.choose import open_provider

        return open_provider(self.options)

    @property
    def failures(self) -> list[AgentFailure]:
        """The calls that failed."""
        return [call for _, call in self.calls if isinstance(call, AgentFailure)]
