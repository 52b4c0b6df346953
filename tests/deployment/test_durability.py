import os
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from annotate.hosting.server import reserving
from tests.support.crowd import crowd_run
from tests.support.installation import Installation, snippet_records, write_lines
from tests.support.load import fault_run, kill_and_restart, rating_load, restart_database
from tests.support.rater import Rater, Refused, by_text, signed_in

needs_postgres = pytest.mark.skipif(
    "TEST_DATABASE_URL" not in os.environ, reason="runs on PostgreSQL"
)


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_kill_9_loses_no_acknowledged_rating(site):
    counts = fault_run(site, lambda: kill_and_restart(site), annotators=8, faults=3)
    assert (counts["lost"], counts["doubled or wrong"]) == (0, 0)
    assert counts["retries"] > 0


@pytest.mark.crashes_postgres
@needs_postgres
def test_a_database_crash_loses_no_acknowledged_rating(site):
    counts = fault_run(site, restart_database, annotators=8, faults=1)
    assert (counts["lost"], counts["doubled or wrong"]) == (0, 0)


@pytest.mark.database
@needs_postgres
def test_two_servers_share_one_database_and_one_session(site, tmp_path):
    link = site.add_study(snippet_records(6), "ana=all")["ana"]
    with Installation(tmp_path / "other", DATABASE_URL=site.environment["DATABASE_URL"]) as other:
        site.serve()
        other.serve()
        rater = Rater(link).open()
        for server in [site, other] * 3:
            rater.connection = Rater(server.url).connection
            rater.rate(by_text, pages=1)
        assert len(other.ratings()) == 24


def test_a_full_disk_is_an_error_and_the_same_form_saves_later(site):
    link = site.add_study(snippet_records(2), "ana=all")["ana"]
    site.admin_password()  # or the server would have to write one
    site.serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
    rater = Rater(link).open()
    with pytest.raises(Refused, match=r"503.*disk is full"):
        rater.save([1, 2, 3, 4])
    form = rater.hidden_fields() | {f"r{i}q1": i for i in range(1, 5)}
    with pytest.raises(Refused, match='name="r3q1" value="3"'):
        rater.request(rater.address, form)
    kill_and_restart(site)
    rater.save_persistently([1, 2, 3, 4])
    assert len(site.ratings()) == 4


@pytest.mark.database
def test_importing_exporting_and_backing_up_give_annotators_no_error(site):
    links = site.add_study(snippet_records(3_000), "ana=all", "ben=all")
    site.serve()
    with rating_load(links, pause=0.02) as load:
        site.run("import_snippets", "big", write_lines(site.folder / "f", snippet_records(6_000)))
        site.export()
        site.run("backup", "copy")
    assert sum(load.failures) == sum(load.compare(site).values()) == 0


@pytest.mark.database
def test_a_backup_moves_everything_to_the_other_kind_of_database_and_back(site, tmp_path):
    link = site.add_study(snippet_records(3), "ana=all")["ana"]
    site.serve()
    Rater(link).open().rate(by_text, pages=2)
    site.run("backup", tmp_path / "first")
    assert "--overwrite" in site.run("backup", tmp_path / "first", fails=True)
    exported = files_of(site.export())
    on_sqlite = Installation(tmp_path / "sqlite", DATABASE_URL="")
    on_sqlite.run("restore", tmp_path / "first")
    assert files_of(on_sqlite.export()) == exported
    on_sqlite.run("backup", tmp_path / "second")
    Rater(link).open().rate(by_text)
    assert "already holds" in site.run("restore", tmp_path / "second", fails=True)
    assert "not a Misheard backup" in site.run("restore", site.log, "--overwrite", fails=True)
    assert "before-restore" in site.run("restore", tmp_path / "second", "--overwrite")
    assert files_of(site.export()) == exported
    assert not Rater(link).open().rate(by_text).responses


@pytest.mark.database
def test_a_restore_that_fails_at_its_very_end_leaves_a_database_that_saves(site):
    link = site.add_study(snippet_records(3), "ana=all")["ana"]
    site.serve()
    ana = Rater(link).open().rate(by_text, pages=1)
    site.run("backup", "old")
    ana.rate(by_text, pages=1)
    with closing(sqlite3.connect(site.folder / "old")) as file, file:
        file.execute("DELETE FROM annotate_system")  # noticed only when the restore commits
    site.run("restore", "old", "--overwrite", fails=True)
    ana.rate(by_text)
    assert len(site.ratings()) == 12


def test_an_erased_participants_id_is_in_no_file(site):
    site.add_study(snippet_records(2))
    link = site.run("recruit", "study").splitlines()[0]
    password = site.admin_password()
    site.serve()
    Rater(f"{link}?PROLIFIC_PID=forgetme").open().rate(by_text)
    admin = signed_in(site, password).request("/admin/1/crowd/")
    admin.request("/admin/1/crowd/erase/", admin.hidden_fields() | {"identifier": "forgetme"})
    assert "Erased" in admin.text
    assert not any(b"forgetme" in data for data in files_of(site.folder / "home").values())


def test_sqlite_is_copied_before_a_migration_and_newer_data_is_refused(site):
    site.add_study(snippet_records(1))
    site.run("migrate", "sessions", "zero")
    site.run("assign", "study")
    [copy] = (site.folder / "home" / "backups").iterdir()
    with closing(sqlite3.connect(copy)) as file, file:
        assert file.execute("SELECT name FROM annotate_study").fetchall() == [("study",)]
        file.execute(
            "INSERT INTO django_migrations VALUES (999, 'annotate', '9999_future', '2100-01-01')"
        )
    assert "newer Misheard" in site.run("restore", copy, "--overwrite", fails=True)


@pytest.mark.database
def test_a_rush_of_participants_gets_no_snippet_too_many_ratings(site):
    site.add_study(snippet_records(20))
    link = site.run("recruit", "study", "--batch", 6, "--max-participants", 99).splitlines()[0]
    site.serve()
    with ThreadPoolExecutor(30) as pool:
        list(pool.map(lambda _: Rater(link).open().rate(by_text), range(30)))
    snippets = [row["snippet"] for row in site.ratings()]
    assert {snippets.count(str(number)) for number in range(1, 21)} == {3 * 4}


@pytest.mark.database
def test_a_crowd_with_dropouts_and_clickers_fills_the_study(site):
    # Room for the whole first wave, and no cap to reach, in whatever order people arrive.
    outcomes, ratings = crowd_run(site, 200, "--max-participants", 999)
    assert min(ratings) >= 3
    assert outcomes["random", "excluded"] + outcomes["dropout", "left"] > 0


def test_a_second_server_cannot_take_the_port_of_one_that_is_starting(site):
    with reserving(f"localhost:{site.port}"):
        assert "cannot listen" in site.run("serve", "--bind", f"127.0.0.1:{site.port}", fails=True)
