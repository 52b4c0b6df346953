import io
import json
import shutil
from pathlib import Path

import pytest
from django.core.management import call_command

from annotate import rating_import
from annotate.exporting import Export
from annotate.models import Assignment, Rating
from annotate.rating_import import import_ratings
from annotate.rebuilding import import_study
from annotate.reporting import ratings_table, study_report
from datafiles import InputError
from datafiles.source import Source
from tests.annotate.helpers import Visitor, assign
from tests.installation import SYSTEMS

WIDE = f"snippet;annotator;{';'.join(SYSTEMS)}\n"


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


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
    assert (ratings_table(rated).excluded != "").sum() == 20
    command("exclude", "study", "ben", "--undo")
    assert command("report", "study") == before


@pytest.mark.parametrize("reason", ["n/a", "No", "0"])
def test_any_reason_excludes(rated, reason):
    command("exclude", "study", "ben", "--reason", reason)
    assert [each.annotator for each in study_report(rated).exclusions] == ["ben"]


def test_an_export_replaces_only_an_export_of_the_same_study(rated, tmp_path):
    (tmp_path / "ratings.csv").write_text("mine")
    with pytest.raises(InputError, match="choose another folder"):
        Export(rated).write(tmp_path)
    assert (tmp_path / "ratings.csv").read_text() == "mine"


def test_an_export_rebuilds_the_study_and_the_same_report(rated, tmp_path):
    rated.annotators.get(name="-cat").set_excluded("a test")
    Export(rated).write(tmp_path / "first")
    rated.name = "renamed"
    rated.save()
    Export(import_study(tmp_path / "first")).write(tmp_path / "second")
    for path in (tmp_path / "first").iterdir():
        assert (tmp_path / "second" / path.name).read_text() == path.read_text(), path.name
    assert "'=HYPERLINK" in (tmp_path / "first" / "flags.csv").read_text()


def test_a_downloaded_zip_rebuilds_the_study(study, tmp_path):
    Export(study).write(tmp_path / "files")
    archive = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "files")
    assert import_study(Path(archive), "copy").snippets().count() == 10


def test_the_exported_ratings_alone_give_the_same_figures(rated, tmp_path):
    rated.questions.update(high=7, labels=[])
    Export(rated).write(tmp_path)
    whole = json.loads((tmp_path / "report.json").read_text())
    alone = json.loads(command("report", "--ratings", tmp_path / "ratings.csv", "--format", "json"))
    assert alone["signature"] == whole["signature"]
    for part in ("agreement", "systems", "comparisons", "annotators"):
        assert alone["results"][0][part] == whole["results"][0][part]


def test_a_study_with_no_ratings_exports_and_rebuilds(study, tmp_path):
    Export(study).write(tmp_path)
    assert "no ratings" in (tmp_path / "report.md").read_text()
    assert import_study(tmp_path, "copy").snippets().count() == 10


def test_outside_ratings_fill_pages_and_repeating_changes_nothing(study):
    [ana] = assign(study, "ana=1-3")
    file = ratings_file(WIDE + "1;ANA;1;2;3;Agree\n2;ANA;5;;;\n01;new;2;2;2;2")
    assert (import_ratings(study, file), import_ratings(study, file)) == ((9, 0), (0, 9))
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


def test_ratings_of_an_import_that_stops_half_way_are_never_seen(study, monkeypatch):
    insert_rows = rating_import.insert_rows

    def stop_after_ratings(model, *arguments):
        insert_rows(model, *arguments)
        if model is Rating:
            assert (Rating.objects.count(), len(ratings_table(study))) == (4, 0)
            raise KeyboardInterrupt

    monkeypatch.setattr(rating_import, "insert_rows", stop_after_ratings)
    with pytest.raises(KeyboardInterrupt):
        import_ratings(study, ratings_file(WIDE + "1;new;1;2;3;4"))
    assert (Assignment.objects.count(), study.annotators.count()) == (0, 0)
