"""Which kind of model a source names. Each kind's libraries load only when it is used."""

from collections.abc import Callable, Sequence
from importlib.metadata import entry_points

from modelrunner.backends.protocol import Responder
from modelrunner.options import Runtime
lazy from modelrunner.backends import endpoint, loading, local

type Opener = Callable[[str, Runtime], Responder]  # from a source without its prefix


class Backend:
    def revision(self, source: str, runtime: Runtime) -> str | None:
        """The version of the model, if it can be known before it has answered."""
        return None

    def identity(self, source: str, name: str) -> object:
        """Systems for which this is equal share one open model."""
        return source

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        """For the system called `name`, in a run that also uses the `others` sources."""
        raise NotImplementedError

    def public_name(self, source: str, revision: str) -> str:
        """For a report. That is published, so it names no folder and no host."""
        return revision or f"a model of the {source.partition(':')[0]} back end"


class Local(Backend):
    def revision(self, source: str, runtime: Runtime) -> str | None:
        return loading.revision_of(source, runtime)

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        return local.LocalModel(source, runtime)

    def public_name(self, source: str, revision: str) -> str:
        if revision.startswith("sha256:"):
            return f"a local checkpoint ({revision})"
        if ":" in source:  # of a back end that is not registered here
            return super().public_name(source, revision)
        return f"{source} (revision {revision[:8]})" if revision else source


class Endpoint(Backend):
    def identity(self, source: str, name: str) -> object:
        return source, name  # each may have its own key

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        endpoints = [each for each in others if backend_for(each) is self]
        key = endpoint.key_for(name, source, endpoints)
        return endpoint.EndpointModel(source, key, runtime.concurrency)

    def public_name(self, source: str, revision: str) -> str:
        return f"{revision or 'a model'} behind an endpoint"


class Added(Backend):
    def __init__(self, opener: Opener) -> None:
        self.opener = opener

    def open(self, source: str, name: str, others: Sequence[str], runtime: Runtime) -> Responder:
        return self.opener(source.partition(":")[2], runtime)


_LOCAL = Local()
_BY_PREFIX: dict[str, Backend] = {"openai": Endpoint()}


def register(prefix: str, opener: Opener) -> None:
    """The source PREFIX:REST then stands for `opener(REST, runtime)`.

    For the commands, a package gives the same as an entry point in the group misheard.backends.
    """
    _BY_PREFIX[prefix] = Added(opener)


def backend_for(source: str) -> Backend:
    prefix, has_prefix, _ = source.partition(":")
    if has_prefix and prefix not in _BY_PREFIX:
        for entry in entry_points(group="misheard.backends", name=prefix):
            register(prefix, lambda *arguments, entry=entry: entry.load()(*arguments))
    return _BY_PREFIX.get(prefix, _LOCAL) if has_prefix else _LOCAL
