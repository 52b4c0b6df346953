"""Admins, crowds and bad connections at work beside people who are rating."""

import csv
import json
import random
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
import requests

from tests.support.installation import snippet_records
from tests.support.kills import KillRun
from tests.support.load import rating_load
from tests.support.rater import Rater, Refused, by_text, signed_in


@pytest.mark.database
def test_restoring_loses_no_acknowledged_rating(site):
    links = site.add_study(snippet_records(1_500), *(f"a{i}=all" for i in range(4)))
    site.run("backup", "empty")
    site.serve()
    with rating_load(links, pause=0.005) as load:
        load.wait_for_saves(10)
        kept = site.run("restore", "empty", "--overwrite").split()[-1]
        load.wait_for_saves(10)
    with closing(sqlite3.connect(kept)) as copy:
        [(in_the_copy,)] = copy.execute("SELECT COUNT(*) FROM annotate_rating")
    assert in_the_copy + len(site.ratings()) == len(load.acknowledged)


@pytest.mark.database
def test_handing_over_the_work_of_someone_who_is_saving(site):
    links = site.add_study(snippet_records(800), *(f"a{i}={i}01-{i + 1}00" for i in range(8)))
    password = site.admin_password()
    site.serve()
    admin = signed_in(site, password)

    def rate(rater):
        try:
            rater.rate(by_text)
        except Refused as refusal:
            return refusal.args[0]

    for name, link in links.items():
        form = admin.request("/admin/1/assign/").hidden_fields()
        with ThreadPoolExecutor(1) as pool:
            rating = pool.submit(rate, Rater(link).open())
            admin.request("/admin/1/hand-over/", form | {"leaver": name, "receiver": "heir"})
            assert rating.result() in (None, 404)
    assert "overlap: none\n  uncovered: none" in site.run("assign", "study")
    assert "Traceback" not in site.log.read_text()


@pytest.mark.database
def test_the_files_of_an_export_agree(site):
    links = site.add_study(snippet_records(2_000), *(f"a{i}=all" for i in range(4)))
    site.serve()
    with rating_load(links, pause=0.01) as load:
        load.wait_for_saves(20)
        folder = site.export()
    with open(folder / "ratings.csv", newline="") as file:
        rated = {(row["annotator"], row["snippet"]) for row in csv.DictReader(file)}
    report = json.loads((folder / "report.json").read_text())
    assert 20 <= report["study"]["completeness"]["rated"] == len(rated) < len(load.waits)


@pytest.mark.database
def test_saves_pass_a_queue_of_participants_who_press_start(site):
    links = site.add_study(snippet_records(900), "ana=all")
    site.add_study(snippet_records(2_000), name="crowd")
    link = site.run("recruit", "crowd", "--checks", 6).splitlines()[0]
    site.serve("--workers", 1)
    visitors = [Rater(link).request(Rater(link).entrance) for _ in range(60)]
    ana = Rater(links["ana"]).open()

    def start(visitor):
        return visitor.request(visitor.entrance, visitor.hidden_fields())

    with ThreadPoolExecutor(len(visitors)) as pool:
        starts = [pool.submit(start, visitor) for visitor in visitors]
        while not any(each.done() for each in starts):
            time.sleep(0.001)
        ana.rate(by_text, pages=2)
        still_waiting = sum(not each.done() for each in starts)
    assert all("Instructions" in each.result().text for each in starts)
    assert still_waiting > len(visitors) / 2


HALF_A_FORM = b" HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 900\r\n%s\r\n\r\nr1q1=3"
STALLS = {
    "silent": b"",
    "in its headers": b"POST /rate/1/1/ HTTP/1.1\r\nHost: 127.0.0.1\r\nCook",
    "in a save": b"POST /rate/1/1/" + HALF_A_FORM,
    "to no page": b"POST /none" + HALF_A_FORM,
}


def test_500_stalled_connections_of_each_kind_hold_up_nobody(site):
    link = site.add_study(snippet_records(20), "ana=all")["ana"]
    site.serve("--workers", 1)
    ana = Rater(link).open()
    ana.connection.sock.settimeout(20)
    cookie = "; ".join(map("=".join, ana.cookies.items()))
    headers = f"Cookie: {cookie}\r\nContent-Type: application/x-www-form-urlencoded".encode()
    for start in STALLS.values():
        with ExitStack() as stalled:
            for _ in range(500):
                connection = socket.create_connection(("127.0.0.1", site.port))
                stalled.enter_context(connection).sendall(start.replace(b"%s", headers))
            ana.rate(by_text, pages=2)
            assert Rater(link).open().responses == ana.responses
    assert len(site.ratings()) == 4 * 2 * len(STALLS)
    assert "Traceback" not in site.log.read_text()


def send(site, head, body=b""):
    with socket.create_connection(("127.0.0.1", site.port), 20) as connection:
        with suppress(ConnectionError):
            connection.sendall(head.encode() + b"\r\nHost: 127.0.0.1\r\n\r\n" + body)
        return int(connection.recv(12).split()[1])


def test_a_large_body_is_refused_unread_unless_an_admin_sends_it(site):
    password = site.admin_password()
    site.serve()
    assert send(site, f"POST /admin/upload/ HTTP/1.1\r\nContent-Length: {2**21}") == 413
    chunks = (b"10000\r\n" + b"x" * 2**16 + b"\r\n") * 17
    assert send(site, "POST /admin/upload/ HTTP/1.1\r\nTransfer-Encoding: chunked", chunks) == 413
    admin = signed_in(site, password)
    cookie = "; ".join(map("=".join, admin.cookies.items()))
    head = f"POST /admin/upload/ HTTP/1.1\r\nCookie: {cookie}\r\nContent-Length: {2**30}"
    assert send(site, head) == 413
    fields = admin.hidden_fields() | {"name": "big"}
    table = "history,A\n" + "".join(f"{number}{'x' * 999},Yes.\n" for number in range(3_000))
    page = requests.post(
        f"{site.url}/admin/upload/", fields, files={"file": ("s.csv", table)}, cookies=admin.cookies
    )
    assert "3000 new snippets" in page.text


@pytest.mark.database
def test_real_kills_leave_no_half_state_and_no_stray_file(site):
    run = KillRun(site, 1_000)
    for job in ("import_ratings", "restore"):
        assert not run.outcomes(job, 1, random.Random(0))["between"]
