import functools
import json
import operator
import random
import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotate.crowd import recruiting
from annotate.crowd.approvals import approvals_csv
from annotate.db.deleting import delete_study
from annotate.exchange.exporting import exporting
from annotate.exchange.rating_import import import_ratings
from annotate.exchange.rebuilding import import_study
from annotate.models import Assignment, Batch, Rating, Study
from annotate.results.reporting import study_report
from tests.annotate.helpers import (
    Visitor,
    add_snippets,
    assign,
    command,
    export,
    ratings_table,
    take_part,
    url,
)
from tests.support.installation import SYSTEMS, snippet_records
from tests.support.rater import careful
from userfiles import InputError
from userfiles.source import Source

WIDE = f"snippet;annotator;{';'.join(SYSTEMS)}\n"


def ratings_file(text):
    return Source("r.csv", text.encode())


@pytest.fixture
def rated(study):
    ana, ben, cat = assign(study, "ana=1-6", "ben=4-10", "-cat=1-2")
    first = Visitor(ana.link).start()
    first.send(first.form() | {"comment": '=HYPERLINK("x")'}).rate()
    Visitor(ben.link).start().rate(5, lambda text: hash(text) % 5 + 1)
    Visitor(cat.link).start().rate()
    return study


def test_an_unfinished_study_says_how_complete_it_is(rated):
    report = " ".join(command("report", "study").split())
    assert "unfinished: 13 of 15 planned pages are rated, and 8 of the 10" in report


def test_an_exclusion_is_stated_and_can_be_undone(rated):
    before = command("report", "study")
    command("exclude", "study", "ben", "--reason", "rated at random")
    assert "rated at random" in command("report", "study")
    methods = json.loads(command("report", "study", "--format", "json"))["methods"]
    assert "Excluded from every figure: 1 annotator, 20 ratings" in methods
    assert (ratings_table(rated).excluded != "").sum() == 20
    command("exclude", "study", "ben", "--undo")
    assert command("report", "study") == before


def test_the_report_page_is_worked_out_again_after_any_change_and_only_then(rated, admin):
    def change_a_rating():
        ana = Visitor(rated.annotators.get(name="ana").link)
        ana.page = ana.get(f"{ana.address}{Assignment.objects.earliest('pk').pk}/")
        ana.send(ana.form(lambda _: 5) | {"comment": '=HYPERLINK("x")'})

    def article():
        with CaptureQueriesContext(connection) as queries:
            found = admin.get(url("report", rated)).context["article"]
        return found, any('"annotate_rating"' in each["sql"] for each in queries)

    seen = [article()[0]]
    for change in [
        change_a_rating,
        lambda: Visitor(rated.annotators.get(name="ben").link).start().rate(1),
        lambda: import_ratings(rated, ratings_file(WIDE + "1;outsider;1;;;")),
        lambda: import_ratings(rated, ratings_file(WIDE + "1;outsider;1;2;;")),
        lambda: command("exclude", "study", "ben", "--reason", "asleep"),
        lambda: rated.questions.update(lower_is_better=True),
    ]:
        assert article() == (seen[-1], False)
        change()
        seen.append(article()[0])
        assert seen[-1] not in seen[:-1]


def test_a_baseline_called_none_does_not_get_the_report_without_one(rated, admin):
    rated.systems.filter(name=SYSTEMS[0]).update(name="None")
    pages = [admin.get(url("report", rated) + query) for query in ("", "?baseline=None")]
    assert pages[0].context["article"] != pages[1].context["article"]


@pytest.mark.parametrize("reason", ["n/a", "No", "0", "None", "-"])
def test_any_reason_excludes(rated, reason):
    command("exclude", "study", "ben", "--reason", reason)
    assert [each.annotator for each in study_report(rated).exclusions] == ["ben"]


def test_an_export_replaces_only_an_export_of_the_same_study(rated, tmp_path):
    (tmp_path / "ratings.csv").write_text("mine")
    with pytest.raises(InputError, match="choose another folder"):
        export(rated, tmp_path)
    assert (tmp_path / "ratings.csv").read_text() == "mine"


@pytest.fixture
def eventful(rated):
    """A closed study with every kind of annotator, and a changed rating."""
    rated.annotators.get(name="-cat").set_excluded("a test")
    ana = Visitor(rated.annotators.get(name="ana").link)
    ana.page = ana.get(f"{ana.address}{Assignment.objects.earliest('pk').pk}/")
    ana.send(ana.form(lambda _: 5) | {"comment": '=HYPERLINK("x")'})
    rated.annotators.get(name="ben").revoke_link()
    import_ratings(rated, ratings_file(WIDE + "1;outsider;1;2;3;4\n2;outsider;1;;;"))
    codes = {"completion_code": "SECRET-A", "failed_code": "SECRET-B"}
    terms = recruiting.recruit(rated, batch=3, checks=2, **codes)
    take_part(terms, "dropout").rate(1, careful)
    Batch.objects.update(expires_at=timezone.now())
    take_part(terms, "good").rate(judge=careful)
    take_part(terms, "clicker").rate(judge=lambda _: 5)
    take_part(terms, "midway").rate(1, careful)
    Study.objects.update(status="closed")
    return rated


def test_a_rebuilt_study_is_the_same_study(eventful, tmp_path):
    def decisions(study):
        return [row.split(",")[1:] for row in approvals_csv(study).splitlines()]

    first = export(eventful, tmp_path / "first")
    Study.objects.update(name="renamed")
    rebuilt = import_study(first)
    second = export(rebuilt, tmp_path / "second")
    for path in first.iterdir():
        assert (second / path.name).read_bytes() == path.read_bytes(), path.name
    assert "'=HYPERLINK" in (first / "flags.csv").read_text()
    assert len((first / "changes.csv").read_text().splitlines()) > 1
    assert decisions(rebuilt) == decisions(eventful)
    dropout, good, clicker, midway = (row[1] for row in decisions(rebuilt)[1:])
    assert (dropout, good, midway) == ("unfinished", "approve", "unfinished")
    assert clicker in ("failed checks", "one answer only")  # one check may have asked for a 5
    links = dict(re.findall(r"^(\S+): (no link|http)", command("assign", "study"), re.M))
    assert links == {"ana": "http", "ben": "no link", "-cat": "http", "outsider": "no link"}
    assert (rebuilt.status, rebuilt.recruitment.is_open) == ("closed", False)


def test_an_export_holds_no_link_code_or_platform_id(eventful, tmp_path):
    text = "".join(path.read_text("latin-1") for path in export(eventful, tmp_path).iterdir())
    secrets = [eventful.secret, eventful.recruitment.token, "SECRET-", "dropout", "clicker"]
    secrets += eventful.annotators.values_list("token", flat=True)
    assert [secret for secret in secrets if secret in text] == []


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


def test_a_damaged_study_file_is_read_or_refused_by_name(eventful, tmp_path):
    path = export(eventful, tmp_path) / "study.json"
    whole, generator, refused = path.read_text(), random.Random(0), []
    one_of_each = {tuple(k for k in p if isinstance(k, str)): p for p in places(json.loads(whole))}
    for number, place in enumerate(one_of_each.values()):
        for junk in generator.sample([None, 7, -(10**20), "a\0\ud83d", "", [], {}, [None]], 2):
            settings = json.loads(whole)
            functools.reduce(operator.getitem, place[:-1], settings)[place[-1]] = junk
            path.write_text(json.dumps(settings))
            try:
                delete_study(import_study(tmp_path, f"copy {number}"))
            except InputError as error:
                refused.append(str(error))
    assert len(refused) > len(one_of_each)
    assert all(message.startswith(str(tmp_path)) for message in refused)
    assert Study.stored.count() == 1


def test_a_time_at_the_end_of_the_calendar_is_refused(eventful, tmp_path):
    for name in ("changes.csv", "study.json"):
        path = export(eventful, tmp_path) / name
        path.write_text(re.sub(r"[\d-]+T[\d:.]+Z", "0001-01-01T00:00:00+10:00", path.read_text()))
        with pytest.raises(InputError, match=name):
            import_study(tmp_path, "copy")


def test_an_export_that_was_cut_short_is_not_read_and_can_be_repeated(rated, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", Mock(side_effect=KeyboardInterrupt))
        export(rated, tmp_path)
    with pytest.raises(InputError, match="cut short"):
        import_study(tmp_path, "copy")
    assert import_study(export(rated, tmp_path), "copy").has_ratings()


def test_as_many_sets_as_are_accepted_can_be_got_out(db, tmp_path):
    records = [snippet_records(1, f"set{number}", ["A"])[0] for number in range(1_001)]
    with pytest.raises(InputError, match="at most 1,000 sets"):
        add_snippets(records)
    study = add_snippets(records[:501])
    rows = "".join(f"set{number},1,ana,3\n" for number in range(501))
    import_ratings(study, ratings_file(f"set,snippet,annotator,A\n{rows}"))
    with exporting(study) as files:
        assert len(json.loads(b"".join(files.content("report.json")))["results"]) == 501


def test_a_foreign_record_of_generation_is_kept_and_pointed_to(db):
    study = add_snippets([snippet_records(1)[0] | {"generation": {"by": "another tool"}}])
    Visitor(assign(study, "ana=1")[0].link).start().rate()
    about = study_report(study).study
    assert (about.generation, "another program" in about.provenance) == (
        [{"by": "another tool"}],
        True,
    )


def test_a_downloaded_zip_rebuilds_the_study(study, tmp_path):
    export(study, tmp_path / "files")
    archive = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "files")
    assert import_study(Path(archive), "copy").snippets().count() == 10


def test_the_exported_ratings_alone_give_the_same_figures(rated, tmp_path):
    rated.questions.update(high=7, labels=[])
    export(rated, tmp_path)
    whole = json.loads((tmp_path / "report.json").read_text())
    alone = json.loads(command("report", "--ratings", tmp_path / "ratings.csv", "--format", "json"))
    assert alone["signature"] == whole["signature"]
    for part in ("agreement", "systems", "comparisons", "annotators"):
        assert alone["results"][0][part] == whole["results"][0][part]


def test_a_study_with_no_ratings_exports_and_rebuilds(study, tmp_path):
    export(study, tmp_path)
    assert "no ratings" in (tmp_path / "report.md").read_text()
    assert import_study(tmp_path, "copy").snippets().count() == 10


def test_outside_ratings_fill_pages_and_repeating_changes_nothing(study):
    [ana] = assign(study, "ana=1-3")
    file = ratings_file(WIDE + "1;ANA;1;2;3;Agree\n2;ANA;5;;;\n01;new;2;2;2;2")
    assert [import_ratings(study, file)[:2] for _ in range(2)] == [(9, 0), (0, 9)]
    assert list(ratings_table(study).query("annotator == 'ana'").rating) == [1, 2, 3, 4, 5]
    visitor = Visitor(ana.link)
    assert ("topic2" in visitor.text, visitor.text.count("required checked")) == (True, 1)
    visitor.rate()
    assert Rating.objects.count() == 16
    assert not study_report(study).study.collected_here


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("11,alpha-secret,ana,1", 'no snippet with the number "11"'),
        ("1,nobody,ana,1", 'no system "nobody"'),
        ("1,alpha-secret,ana,5", "as 5, but the study has 2"),
    ],
)
def test_one_bad_row_refuses_all_outside_ratings(rated, row, message):
    before = Rating.objects.count()
    text = f"snippet,system,annotator,rating\n2,beta-secret,new,3\n{row}"
    with pytest.raises(InputError, match=f"r.csv, row 3: .*{message}"):
        import_ratings(rated, ratings_file(text))
    assert (Rating.objects.count(), rated.annotators.count()) == (before, 3)
