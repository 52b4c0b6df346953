"""A real Misheard with a data folder of its own, driven through its commands."""

import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

ROOT = Path(__file__).resolve().parents[2]
SYSTEMS = ["alpha-secret", "beta-secret", "gamma-secret", "delta-secret"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port, process, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.01)
    raise AssertionError(f"nothing listens on port {port}")


def snippet_records(count, set_name="main", systems=SYSTEMS):
    """A response's text says which snippet and which of the systems it is."""
    return [
        {
            "set": set_name,
            "id": f"{set_name}:{number}",
            "history": [
                {"speaker": "system", "text": f"Opening of dialog number{number}"},
                {"speaker": "user", "text": f"What about topic{number} then?"},
            ],
            "model_input": [{"speaker": "user", "text": "what garbled " * (number % 3) + "then"}],
            "responses": {name: f"Reply {number} kind {i}" for i, name in enumerate(systems)},
        }
        for number in range(1, count + 1)
    ]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def on_postgres(*statements):
    with psycopg.connect(os.environ["TEST_DATABASE_URL"], autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def new_database():
    """An empty PostgreSQL database if the tests were given a server, and otherwise None."""
    if not (url := os.environ.get("TEST_DATABASE_URL")):
        return None
    name = f"site_{uuid.uuid4().hex}"
    on_postgres(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


class Installation:
    def __init__(self, folder, **environment):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / "server.log"
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.environment = {
            **os.environ,
            "MISHEARD_HOME": str(self.folder / "home"),
            "MISHEARD_URL": self.url,
            **environment,
        }
        self.environment.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)
        if "DATABASE_URL" not in environment:
            self.environment["DATABASE_URL"] = new_database() or ""
        self.server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, *arguments, **options):
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=self.folder, **options)

    def run(self, *arguments, fails=False):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        output, errors = process.communicate()
        assert (process.returncode != 0) == fails, errors
        assert "Traceback" not in errors, errors
        return errors if fails else output

    def add_study(self, records, *assignments, name="study"):
        """Returns the annotators' links."""
        self.run("import_snippets", name, write_lines(self.folder / "snippets.jsonl", records))
        return self.assign(name, *assignments) if assignments else {}

    def assign(self, name, *assignments):
        return dict(re.findall(r"^(\S+): (http\S+)$", self.run("assign", name, *assignments), re.M))

    def admin_password(self):
        return re.search(r"password: (\S+)", self.run("admin", "admin"))[1]

    def serve(self, *arguments, command="serve", **options):
        with self.log.open("a") as log:
            arguments = (command, "--bind", f"127.0.0.1:{self.port}", *arguments)
            self.server = self.start(
                *arguments, stdout=log, stderr=log, start_new_session=True, **options
            )
        while True:  # the first thing to listen may be the check that the port is free
            wait_for_port(self.port, self.server, 600)
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as probe:
                probe.sendall(b"GET / HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
                if probe.recv(4) == b"HTTP":
                    return

    def kill(self):
        """kill -9, of the server and all its workers."""
        if self.server:
            with suppress(ProcessLookupError):
                os.killpg(self.server.pid, signal.SIGKILL)
            self.server.wait()
            self.server = None
            for _ in range(200):  # workers outlive their parent by a moment
                with suppress(OSError), socket.create_server(("127.0.0.1", self.port)):
                    return
                time.sleep(0.02)

    @contextmanager
    def database_down(self):
        if url := self.environment["DATABASE_URL"]:
            name = url.rpartition("/")[2]
            ended = (
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
            )
            on_postgres(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false", ended)
            yield
            on_postgres(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        else:  # as when its disk fails
            path = self.folder / "home" / "misheard.sqlite3"
            whole = path.read_bytes()
            path.write_bytes(b"?" * len(whole))
            yield
            path.write_bytes(whole)

    def export(self, name="study"):
        self.run("export_results", name, "--out", self.folder / f"export-{name}")
        return self.folder / f"export-{name}"

    def ratings(self, name="study"):
        with open(self.export(name) / "ratings.csv", newline="") as file:
            return list(csv.DictReader(file))
