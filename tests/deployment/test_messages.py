"""A message, and no traceback: `Installation.run` fails on one."""

import os
import resource
import subprocess

import pytest

from modelrunner.dialogs.reading import SAMPLE
from tests.support.installation import Installation, snippet_records
from tests.support.rater import Rater, Refused, signed_in

NOT_UTF8 = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize(
    "url",
    ["http://host:80a", "http://host:99999", "http://[::1", f"http://host/{NOT_UTF8}", "host"],
)
def test_a_bad_public_address(tmp_path, url):
    assert "must look like" in Installation(tmp_path, MISHEARD_URL=url).run(
        "assign", "x", fails=True
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["assign", "nothing", "ana=1-2"], 'no study "nothing"'),
        (["report", "--ratings", "missing.csv"], "missing.csv: No such file"),
        (["report", "--ratings", "."], "Is a directory"),
        (["serve", "--bind", "nonsense"], "not an address"),
        (["serve", "--workers", "0"], "at least 1"),
        (["wer", "."], "Is a directory"),
        (["report", "study", "--out", "."], "is a folder"),
        (["distort", SAMPLE, "--wer", "0.1", "--out", "."], "is a folder"),
        (["backup", ".", "--overwrite"], "is a folder"),
        (["restore", "."], "Is a directory"),
        (["assign", NOT_UTF8], "not UTF-8"),
        (["admin", NOT_UTF8], "not UTF-8"),
        (["recruit", "study", "--completion-code", NOT_UTF8], "not UTF-8"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_mistake_in_a_command(site, arguments, message):
    assert message in site.run(*arguments, fails=True)


def test_a_file_whose_name_is_not_utf8_is_written_and_the_current_folder_takes_an_export(site):
    site.add_study(snippet_records(1))
    site.environment["PYTHONIOENCODING"] = "utf-8:strict"
    assert "Wrote" in site.run("backup", NOT_UTF8)
    (site.folder / "snippets.jsonl").unlink()
    site.run("export_results", "study", "--out", ".")
    assert {NOT_UTF8, "ratings.csv"} <= set(os.listdir(site.folder))


@pytest.mark.database
def test_a_backup_with_no_room(site):
    site.add_study(snippet_records(1))
    (site.folder / "out").mkdir()
    process = site.start(
        *("backup", "out/copy"),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
    )
    [message] = process.communicate()[1].splitlines()
    assert "out/copy: not written" in message
    assert not os.listdir(site.folder / "out")


@pytest.mark.database
def test_a_nul_in_a_name(site):
    site.add_study(snippet_records(1), "ana=1")
    password = site.admin_password()
    site.serve()
    stranger = Rater(site.url).request("/admin/")
    with pytest.raises(Refused, match=r"(?s)400.*NUL"):
        stranger.request(
            stranger.address, stranger.hidden_fields() | {"username": "a\0", "password": "x"}
        )
    admin = signed_in(site, password)
    for action in ("add", "remove"):
        with pytest.raises(Refused, match=r"(?s)400.*NUL"):
            admin.request(
                "/admin/account/", admin.hidden_fields() | {"action": action, "name": "\0"}
            )
    assert "Traceback" not in site.log.read_text()


@pytest.mark.database
def test_every_page_while_the_database_is_down(site):
    link = site.add_study(snippet_records(1), "ana=1")["ana"]
    public = site.run("recruit", "study").splitlines()[0]
    password = site.admin_password()
    site.serve()
    admin, ana = signed_in(site, password), Rater(link).open()
    visits = [(admin, path) for path in ("/", "/admin/", "/admin/1/", "/admin/1/report/")]
    visits += [(ana, ana.entrance), (ana, ana.address), (ana, Rater(public).entrance)]
    with site.database_down():
        for visitor, path in visits:
            with pytest.raises(Refused, match=r"(?s)503.*out of reach"):
                visitor.request(path)
        assert "database" in site.run("assign", "study", fails=True)
    assert "Traceback" not in site.log.read_text()
    assert ana.request(ana.address).responses
