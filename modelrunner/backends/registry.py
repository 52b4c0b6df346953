"""Which kind of model a source names. Each kind's libraries load only when it is used."""

from collections.abc import Sequence
from typing import Protocol

from modelrunner.backends.protocol import Responder
from modelrunner.options import Runtime
lazy from modelrunner.backends import endpoint, loading, local


class Backend(Protocol):
    def revision(self, source: str, runtime: Runtime) -> str | None:
        """The version of the model, if it can be known before it has answered."""

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        """For the system called `name`, in a run that also uses the `others` sources."""

    def public_name(self, source: str, revision: str) -> str:
        """For a report. That is published, so it names no folder and no host."""


class Local:
    def revision(self, source: str, runtime: Runtime) -> str | None:
        return loading.revision_of(source, runtime)

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        return local.LocalModel(source, runtime)

    def public_name(self, source: str, revision: str) -> str:
        if revision.startswith("sha256:"):
            return f"a local checkpoint ({revision})"
        return f"{source} (revision {revision[:8]})" if revision else source


class Endpoint:
    def revision(self, source: str, runtime: Runtime) -> str | None:
        return None

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        endpoints = [each for each in others if backend_for(each) is self]
        return endpoint.EndpointModel(source, endpoint.key_for(name, source, endpoints))

    def public_name(self, source: str, revision: str) -> str:
        return f"{revision or 'a model'} behind an endpoint"


_BY_PREFIX: dict[str, Backend] = {"openai:": Endpoint(), "": Local()}


def backend_for(source: str) -> Backend:
    return next(backend for prefix, backend in _BY_PREFIX.items() if source.startswith(prefix))
