"""What each release stored must open in every later one.

Each zip holds a database, its backup and exports, all written by the commit that it is named after,
with simulated ratings. expected.json has what that release's server showed. In d735c6a.zip:

- pilot: ana is midway, ben has finished, cat and dee are revoked, outsider's ratings were imported,
  and a second import was killed after writing ratings for ana and for ghost;
- crowd: participants whose platform ids say what became of them;
- finished: closed, with two questions, practice and a written check.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.rater import Rater, Refused, by_text, signed_in

pytestmark = pytest.mark.database

STUDIES = ("pilot", "crowd", "finished")
LOAD_INTO_FIRST_TABLES = """
import sqlite3
from django.db import connection, transaction
from django.core.management.color import no_style
old = sqlite3.connect({path!r})
tables = [name for name in connection.introspection.table_names() if name.startswith("annotate_")]
with transaction.atomic(), connection.cursor() as cursor:
    for table in [*tables, "auth_user"]:
        rows = old.execute(f"SELECT * FROM {{table}}")
        columns = ", ".join(f'"{{each[0]}}"' for each in rows.description)
        with cursor.copy(f"COPY {{table}} ({{columns}}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        cursor.execute(f"SELECT setval('{{table}}_id_seq', max(id)) FROM {{table}}")
"""


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def release(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path / "release")
    return tmp_path / "release"


def open_database(site, release):
    if site.environment["DATABASE_URL"]:  # the same rows, in PostgreSQL's tables of that release
        site.run("migrate", "auth")
        site.run("migrate", "annotate", "0001")
        script = LOAD_INTO_FIRST_TABLES.format(path=str(release / "misheard.sqlite3"))
        site.run("shell", "--no-imports", "-c", script)
    else:
        (site.folder / "home").mkdir()
        shutil.copy(release / "misheard.sqlite3", site.folder / "home")


def restore_backup(site, release):
    site.run("restore", release / "backup.sqlite3")


def lines(path):
    return sorted(path.read_text().splitlines())


def assert_same_data(new, old):
    for name in ("snippets.jsonl", "flags.csv", "changes.csv"):
        assert lines(new / name) == lines(old / name), name
    assert [row.rsplit(",", 4)[0] for row in lines(new / "ratings.csv")] == lines(
        old / "ratings.csv"
    )
    ours, theirs = (json.loads((each / "report.json").read_text()) for each in (new, old))
    for count in ("rated", "snippets_rated"):
        assert ours["study"]["completeness"][count] == theirs["study"]["completeness"][count]
    for now, then in zip(ours["results"], theirs["results"], strict=True):
        for name, score in then["systems"].items():
            assert now["systems"][name]["mean"]["value"] == pytest.approx(score["mean"]["value"])


@pytest.mark.parametrize("load", [open_database, restore_backup])
def test_a_database_opens_whole_and_old_links_resume(site, release, load):
    expected = json.loads((release / "expected.json").read_text())
    load(site, release)
    for name in STUDIES:
        assert_same_data(site.export(name), release / name)
    people = json.loads((site.export("pilot") / "study.json").read_text())["annotators"]
    assert [(each["name"], each["kind"], each["is_revoked"]) for each in people] == [
        ("ana", "named", False),
        ("ben", "named", False),
        ("cat", "named", True),
        ("dee", "named", True),
        ("outsider", "imported", False),
    ]
    site.serve()
    links = {name: site.url + path for name, path in expected["links"].items()}
    ana = Rater(links["ana"]).open()
    assert "Snippet 4 of 6" in ana.text
    assert "required checked" not in ana.text
    assert "All done" in Rater(links["ben"]).open().text
    with pytest.raises(Refused, match="404"):
        Rater(links["cat"]).open()
    admin = signed_in(site, expected["password"])
    approvals = admin.request("/admin/2/crowd/approvals.csv").text.splitlines()
    assert [row.rsplit(",", 2)[0] for row in approvals] == expected["approvals"].splitlines()
    for page in expected["open_pages"].values():  # tabs that stayed open, and their drafts
        tab = Rater(site.url)
        tab.cookies = page["cookies"]
        tab.request(page["address"])
        assert (tab.hidden_fields()["page"], tab.responses) == (page["key"], page["responses"])
        assert not tab.rate(lambda text: by_text(text) if "Reply" in text else 1).responses
    newcomer = Rater(site.url + expected["crowd"]).open()
    assert newcomer.responses
    settings = json.loads((site.export("crowd") / "study.json").read_text())
    assert not settings["recruitment"]["has_instructed_checks"]
    assert not settings["renders_markdown"]


def test_an_export_rebuilds_its_study(site, release):
    for name in STUDIES:
        site.run("import_study", release / name)
        assert_same_data(site.export(name), release / name)
    assert "example/1 (revision 01234567), with 1 response at" in " ".join(
        site.run("report", "pilot").split()
    )
    password = site.admin_password()
    site.serve()
    approvals = signed_in(site, password).request("/admin/2/crowd/approvals.csv").text
    decisions = [row.split(",")[2] for row in approvals.splitlines()[1:]]
    assert decisions == ["unknown", "failed checks", "unknown", "unknown", "unknown"]
