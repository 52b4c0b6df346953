"""Kill each long command at random moments, and look at what it leaves."""

import json
import random
import re
import shutil
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

from tests.support.installation import SYSTEMS, snippet_records, write_lines
from tests.support.rater import FAILURES, Rater, signed_in

# All that an admin can get out, without what differs from run to run: links, times and seeds.
DESCRIBE = """
import io, json, re, tempfile, zlib
from pathlib import Path
from django.core.management import call_command
from annotate.models import Study
state, varying = {}, r'http\\S+|[\\d-]+T[\\d:]+Z|"seed": "\\w+"'
for name in sorted(Study.objects.values_list("name", flat=True)):
    with tempfile.TemporaryDirectory() as folder:
        call_command("export_results", name, "--out", folder, stdout=io.StringIO())
        call_command("assign", name, stdout=(listing := io.StringIO()), stderr=io.StringIO())
        parts = ("ratings.csv", "snippets.jsonl", "study.json")
        texts = [listing.getvalue(), *(Path(folder, part).read_text() for part in parts)]
    state[name] = [zlib.crc32(re.sub(varying, "", t).encode()) for t in texts]
print(json.dumps(state))
"""
# What a data folder holds anyway, and the copy that a restore keeps once that is whole.
EXPECTED = re.compile(
    r"misheard\.sqlite3.*|secret_key|last_bind|locks/.*|.*\.lock|backups/before-.*"
)

COMMANDS = {
    "import_snippets, a new study": ["import_snippets", "new", "more.jsonl"],
    "import_snippets, an old study": ["import_snippets", "study", "more.jsonl"],
    "import_ratings": ["import_ratings", "study", "ana.csv"],
    "import_study": ["import_study", "whole.zip", "--name", "rebuilt"],
    "assign": ["assign", "study", "ben=1", *(f"new{i}=all" for i in range(8)), "--replace"],
    "assign --hand-over": ["assign", "study", "heir", "--hand-over", "ben"],
    "restore": ["restore", "other.sqlite3", "--overwrite"],
    "backup": ["backup", "out/copy.sqlite3"],
    "export_results": ["export_results", "study", "--out", "out"],
    "deleting a study": None,
}


class KillRun:
    def __init__(self, site, snippets):
        self.site, self.out = site, site.folder / "out"
        write_lines(site.folder / "more.jsonl", snippet_records(2 * snippets))
        for name in ("ana", "eve"):
            rows = "".join(f"{number},{name},1,2,3,4\n" for number in range(1, snippets + 1))
            header = f"snippet,annotator,{','.join(SYSTEMS)}\n"
            (site.folder / f"{name}.csv").write_text(header + rows)
        self.link = site.add_study(snippet_records(snippets), "ana=1-3", "ben=all")["ana"]
        self.password = site.admin_password()
        site.run("backup", "other.sqlite3")
        self.earlier_export = site.export().rename(site.folder / "earlier")
        site.run("import_ratings", "study", "eve.csv")
        shutil.make_archive(site.folder / "whole", "zip", site.export())
        site.run("backup", "start.sqlite3")

    def outcomes(self, job, kills, generator=random):
        """How many kills left the state before, the state after, or something between."""
        self._reset()
        before = self._state()
        seconds = self._run(job, None)
        after = self._state()
        assert before != after
        counts = Counter()
        for _ in range(kills):
            self._reset()
            self._run(job, seconds * generator.uniform(0.3 if COMMANDS[job] else 0, 1))
            state = self._state()
            counts["before" if state == before else "after" if state == after else "between"] += 1
            if state == before:
                self._run(job, None)
                assert self._state() == after, f"{job} went wrong when it was run again"
        return counts

    def _reset(self):
        self.site.run("restore", "start.sqlite3", "--overwrite")
        shutil.rmtree(self.site.folder / "home" / "backups")
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree(self.earlier_export, self.out)
        self.site.kill()
        self.site.serve("--workers", 1)

    def _run(self, job, kill_after):
        if COMMANDS[job] is None:
            return self._delete(kill_after)
        start, process = (
            time.perf_counter(),
            self.site.start(*COMMANDS[job], stdout=subprocess.PIPE),
        )
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(kill_after) == 0
        process.kill()
        process.communicate()
        return time.perf_counter() - start

    def _delete(self, kill_after):
        admin = signed_in(self.site, self.password).request("/admin/1/delete/")
        start, killer = time.perf_counter(), threading.Timer(kill_after or 0, self.site.kill)
        if kill_after is not None:
            killer.start()
        with suppress(*FAILURES):
            admin.request(admin.address, admin.hidden_fields() | {"name": "study"})
        if kill_after is not None:
            killer.join()
            self.site.serve("--workers", 1)
        return time.perf_counter() - start

    def _state(self):
        home = self.site.folder / "home"
        files = [str(path.relative_to(home)) for path in home.rglob("*") if path.is_file()]
        try:
            page = Rater(self.link).open().text
            seen = re.findall(r"Snippet \d+ of \d+|All done|required checked", page)
        except FAILURES:
            seen = None
        return {
            "studies": json.loads(self.site.run("shell", "-v0", "-c", DESCRIBE)),
            "ana sees": seen,
            "stray files": [name for name in files if not EXPECTED.fullmatch(name)],
            "written": {path.name: path.stat().st_size for path in self.out.iterdir()},
        }
