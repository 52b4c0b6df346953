"""Getting models' replies: each model loads once, and each reply is kept as it arrives."""

import gc
import hashlib
import json
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from modelrunner.backends.protocol import Reply, Request, Responder
from modelrunner.backends.registry import backend_for
from modelrunner.options import Runtime, Sampling
from userfiles import InputError

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """All that is asked of one model with one set of settings, under every condition."""

    name: str
    source: str
    requests: Sequence[Request]
    sampling: Sampling
    runtime: Runtime


class Answers(NamedTuple):
    replies: list[Reply]
    details: dict[str, Any]


def answer(jobs: Sequence[Job], folder: Path) -> list[Answers]:
    """`folder` keeps the replies, so that another try asks only for what is missing."""
    revisions = {
        job.source: backend_for(job.source).revision(job.source, job.runtime) for job in jobs
    }
    folder.mkdir(parents=True, exist_ok=True)
    by_model = defaultdict(list)
    for place, job in enumerate(jobs):
        by_model[backend_for(job.source).identity(job.source, job.name), job.runtime].append(place)
    found = {}
    for places in by_model.values():
        model = None
        for place in places:
            job = jobs[place]
            journal = _Journal(folder, job, revisions[job.source])
            if missing := journal.missing():
                log.info("%s: generating %d responses", job.name, len(missing))
                try:
                    backend = backend_for(job.source)
                    model = model or backend.open(job.source, job.name, [*revisions], job.runtime)
                    journal.fill(model, missing)
                except InputError as error:
                    kept = (
                        f" The {len(journal.replies)} responses so far are kept for the next try."
                    )
                    raise InputError(
                        f"{job.name}: {error}" + kept * bool(journal.replies)
                    ) from error
            else:
                log.info("%s: already done with this model and input", job.name)
            found[place] = journal.answers()
        if model:
            del model
            gc.collect()  # one model in memory at a time
    return [found[place] for place in range(len(jobs))]


def request_key(request: Request) -> str:
    return _digest(request)


def without_secrets(source: str) -> str:
    """A URL can hold a password before its host, and a key in its query."""
    return re.sub(r"(?<=://)[^?]*@|\?.*", "", source.strip()) if "://" in source else source


class _Journal:
    """A line for each reply. Equal requests are asked once, and so get the same reply."""

    def __init__(self, folder: Path, job: Job, revision: str | None) -> None:
        self.job, self.keys = job, [request_key(request) for request in job.requests]
        settings = [job.name, job.source, revision, job.runtime.precision, asdict(job.sampling)]
        self.path = folder / f"{_digest(settings)}.jsonl"
        self.replies: dict[str, Reply] = {}
        self.details: dict[str, Any] = {"source": without_secrets(job.source), "revision": revision}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else []:
            with suppress(ValueError):  # a line that a kill has cut short
                key, reply, details = json.loads(line)
                self.replies[key], self.details = Reply(*reply), self.details | details

    def missing(self) -> dict[str, Request]:
        every = zip(self.keys, self.job.requests, strict=True)
        return {key: request for key, request in every if key not in self.replies}

    def fill(self, model: Responder, missing: Mapping[str, Request]) -> None:
        keys, replies = list(missing), model.respond(list(missing.values()), self.job.sampling)
        bar = tqdm(replies, self.job.name, len(keys), unit="response", disable=None, leave=None)
        with self.path.open("a", buffering=1) as file:
            for place, reply in bar:
                news = {k: v for k, v in model.details().items() if self.details.get(k) != v}
                file.write(f"\n{json.dumps([keys[place], reply, news])}\n")
                self.replies[keys[place]], self.details = reply, self.details | news

    def answers(self) -> Answers:
        if self.missing():
            raise InputError(f"{self.job.name}: its back end did not answer every request")
        return Answers([self.replies[key] for key in self.keys], self.details)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
