"""Pearmut, set up for the paper's study."""

import http.client
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import peer_environment, timed
from tests.support.installation import free_port, wait_for_port


@contextmanager
def pearmut(folder: Path, tasks: list[list[dict]]) -> Iterator[tuple[int, int]]:
    """A server with one list of snippets for each annotator. Gives its port and process id."""
    programs = peer_environment("pearmut", "pearmut==1.1.6")
    info = {
        "assignment": "task-based",
        "protocol": "DA",
        "sliders": [{"name": "Appropriate", "min": 1, "max": 5, "step": 1}],
        "users": [f"a{i}" for i in range(len(tasks))],
    }
    data = [
        [
            [{"src": "<br>".join(turn["text"] for turn in s["history"]), "tgt": s["responses"]}]
            for s in task
        ]
        for task in tasks
    ]
    (folder / "c.json").write_text(json.dumps({"campaign_id": "study", "info": info, "data": data}))
    timed([f"{programs}/pearmut", "add", "c.json"], cwd=folder)
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    server = subprocess.Popen([f"{programs}/uvicorn", "pearmut.app:app", *options], cwd=folder)
    try:
        wait_for_port(port, server)
        yield port, server.pid
    finally:
        server.kill()
        server.wait()


class PearmutRater:
    def __init__(self, port: int, number: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.who = {"campaign_id": "study", "user_id": f"a{number}"}
        self.item = self.post("/get-next-item", {})

    def post(self, path: str, body: dict) -> dict:
        headers = {"Content-Type": "application/json"}
        self.connection.request("POST", path, json.dumps(self.who | body).encode(), headers)
        response = self.connection.getresponse()
        assert response.status == 200
        return json.loads(response.read())

    def save(self, ratings: list[int]) -> None:
        systems = self.item["payload"][0]["tgt"]
        scores = {s: {"sliders": {"Appropriate": r}} for s, r in zip(systems, ratings, strict=True)}
        payload = {"annotation": [scores], "item": self.item["payload"]}
        self.post("/log-response", {"item_i": self.item["info"]["item_i"], "payload": payload})
        self.item = self.post("/get-next-item", {})
