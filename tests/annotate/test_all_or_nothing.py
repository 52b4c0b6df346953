"""A kill at every point of each large change. tests/deployment has kills of real processes."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from django.apps import apps
from django.db import connection, connections, transaction
from django.urls import reverse

from annotate.assigning.planning import hand_over
from annotate.crowd import recruiting
from annotate.db import leftovers, snapshots, staging, transactions
from annotate.db.deleting import delete_study
from annotate.exchange.exporting import describe_study
from annotate.exchange.rating_import import import_ratings
from annotate.exchange.rebuilding import import_study
from annotate.models import Annotator, Rating, Study
from tests.annotate.helpers import (
    Visitor,
    add_snippets,
    arrive,
    assign,
    command,
    export,
    ratings_table,
    url,
)
from tests.support.installation import SYSTEMS, snippet_records
from userfiles import InputError
from userfiles.source import Source


class Killed(BaseException):
    pass


@contextmanager
def killed_after(writes):
    """From then on no write succeeds, not even one that would clean up."""
    count = itertools.count()

    def write(execute, sql, *arguments):
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")) and next(count) >= writes:
            raise Killed
        return execute(sql, *arguments)

    with connection.execute_wrapper(write):
        yield


def ratings(*rows):
    return Source("r.csv", "\n".join([f"snippet,annotator,{','.join(SYSTEMS)}", *rows]).encode())


def row_counts():
    return [model._base_manager.count() for model in apps.get_app_config("annotate").get_models()]


@pytest.fixture
def people(study):
    ana, ben, cat = assign(study, "ana=1-3", "ben=1-6", "cat=2")
    Visitor(ben.link).start().rate(2)
    cat.revoke_link()
    return ana, ben


def state(admin, ana):
    seen = [Visitor(ana.link).start().text, admin.get(reverse("studies")).text]
    for study in Study.objects.order_by("name"):
        seen += [describe_study(study), study.system_names(), command("assign", study.name)]
        seen += [ratings_table(study).drop(columns="time").to_csv()]
        seen += [admin.get(url(page, study)).text for page in ("dashboard", "snippets", "delete")]
    # Keys, links, ids and times.
    varying = r'value="[^"]{8,}"|option value="\d+"|http\S+|/\d+/|\d+:\d+ UTC|seed=\S+'
    return [re.sub(varying, "", str(each)) for each in seen]


CHANGES = {
    "new study": lambda study, folder: add_snippets(snippet_records(2), "new"),
    "more snippets": lambda study, folder: add_snippets(
        snippet_records(12) + snippet_records(1, "second", ["another system"])
    ),
    "ratings": lambda study, folder: import_ratings(
        study, ratings("1,ana,1,2,3,4", "2,ana,1,,,", "9,ana,1,2,3,4", "9,new,1,2,3,4")
    ),
    "assign": lambda study, folder: assign(study, "ana=1,7", "cat=5", "new=1", replace=True),
    "hand over": lambda study, folder: hand_over(study.annotators.get(name="ben"), "heir"),
    "rebuild": lambda study, folder: import_study(folder, "copy"),
    "delete": lambda study, folder: delete_study(study),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_kill_at_any_write_leaves_the_state_before_or_after(study, people, admin, tmp_path, name):
    folder, ana = export(study, tmp_path), people[0]

    def change():
        CHANGES[name](Study.objects.get(name="study"), folder)

    before, rows_before = state(admin, ana), row_counts()
    with transaction.atomic():
        change()
        after, rows_after = state(admin, ana), row_counts()
        transaction.set_rollback(True)
    assert before != after
    for writes in itertools.count():
        with transaction.atomic():
            try:
                with killed_after(writes):
                    change()
                break
            except Killed:
                left = state(admin, ana)
            assert left in (before, after)
            with transaction.atomic():
                leftovers.sweep()
                assert row_counts() == (rows_before if left == before else rows_after)
                transaction.set_rollback(True)
            if left == before:
                change()
                assert row_counts() == rows_after
                assert state(admin, ana) == after
            transaction.set_rollback(True)
    assert writes > 3


@contextmanager
def before_publishing(monkeypatch, happen):
    publish = staging.Stage.publish

    def later(stage):
        happen()
        return publish(stage)

    with monkeypatch.context() as patch:
        patch.setattr(staging.Stage, "publish", later)
        yield


def test_an_import_gives_way_to_a_save_of_the_same_snippet(study, people, monkeypatch):
    tab = Visitor(people[0].link).start()
    with (
        before_publishing(monkeypatch, lambda: tab.rate(1, lambda _: 5)),
        pytest.raises(InputError, match="during the import"),
    ):
        import_ratings(study, ratings("1,ana,1,1,1,1", "2,ana,1,1,1,1"))
    assert list(ratings_table(study).query("annotator == 'ana'").rating) == [5] * 4
    assert Rating.stored.count() == Rating.objects.count()


def test_an_import_goes_through_beside_a_save_of_another_snippet(study, people, monkeypatch):
    tab = Visitor(people[0].link).start()
    with before_publishing(monkeypatch, lambda: tab.rate(1, lambda _: 5)):
        import_ratings(study, ratings("2,ana,1,1,1,1"))
    assert list(ratings_table(study).query("annotator == 'ana'").rating) == [5] * 4 + [1] * 4


def test_a_snippet_rated_during_a_handover_stays_with_its_rater(study, people, monkeypatch):
    ana = people[0]
    tab = Visitor(ana.link).start()
    with before_publishing(monkeypatch, lambda: tab.rate(1)):
        assert hand_over(ana, "heir").moved == 2
    assert "ana: 1 (1)\n  ben: 1-6 (6)\n  heir: 2-3 (2)" in command("assign", "study")


def test_a_refused_import_keeps_a_revoked_annotator_who_has_no_snippets(study):
    [ana] = assign(study, "ana=1")
    hand_over(ana, "ben")
    ana.revoke_link()
    with pytest.raises(InputError):
        import_ratings(study, ratings("99,new,1,2,3,4"))
    assert [each.name for each in Annotator.stored.all()] == ["ana", "ben"]


def test_a_study_that_is_being_deleted_admits_nobody(study, people, monkeypatch):
    terms = recruiting.recruit(study)
    tab = Visitor(people[0].link).start()
    monkeypatch.setattr(leftovers, "purge", lambda study: None)
    delete_study(study)
    assert tab.send(tab.form()).page.status_code == 403
    assert [Visitor(each.link).page.status_code for each in (people[0], terms)] == [404, 404]
    assert add_snippets(snippet_records(1)).pk != study.pk


def test_a_snapshot_knows_every_table():
    assert {*snapshots.COPIED, *snapshots.UNCHANGING} == {
        *apps.get_app_config("annotate").get_models()
    }


def test_a_change_gives_up_on_one_that_does_not_end(transactional_db, monkeypatch):
    study = add_snippets(snippet_records(1))
    monkeypatch.setattr(transactions, "PATIENCE_SECONDS", 0.2)

    def from_another_connection():
        with closing(connections["default"]):
            assign(study, "ana=1")

    with staging.changing(study), ThreadPoolExecutor(1) as pool:
        assert "try again after it" in str(pool.submit(from_another_connection).exception())


def test_pressing_start_as_the_study_is_deleted_finds_no_page(study, monkeypatch):
    visitor = arrive(recruiting.recruit(study))
    join = recruiting.join
    monkeypatch.setattr(recruiting, "join", lambda *each: (delete_study(study), join(*each)))
    assert visitor.send(visitor.form()).page.status_code == 404
