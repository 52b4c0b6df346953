import pytest
from django.db.models import ProtectedError

from annotate.exchange import snippet_import
from annotate.exchange.column_roles import Choices
from annotate.exchange.snippet_files import read_snippets
from annotate.models import Response, Snippet, Study
from tests.annotate.helpers import Visitor, add_snippets, assign, export, source
from tests.support.installation import snippet_records
from userfiles import InputError
from userfiles.source import Source


@pytest.mark.parametrize("with_ids", [True, False])
def test_repeating_changes_nothing_and_new_snippets_go_last(db, with_ids):
    records = [r | ({} if with_ids else {"id": None}) for r in snippet_records(5)]
    study = add_snippets(records[:3])
    before = list(Response.objects.order_by("pk").values())
    add_snippets(records[:3])
    assert list(Response.objects.order_by("pk").values()) == before
    add_snippets(records[::-1])
    last = study.snippets().get(number=5)
    assert (study.snippets().count(), last.history) == (5, records[3]["history"])


def test_a_changed_snippet_refuses_the_whole_file(study):
    records = snippet_records(12)
    records[4]["responses"]["beta-secret"] = "reworded"
    with pytest.raises(InputError, match="line 5: this is snippet 5 of main"):
        add_snippets(records)
    assert Snippet.objects.count() == 10


def test_every_bad_line_is_named_and_no_study_is_created(db):
    records = snippet_records(4)
    del records[1]["history"]
    records[3]["responses"]["x"] = 3
    with pytest.raises(InputError, match=r'(?s)line 2: "history".*line 4: the response of "x"'):
        add_snippets(records)
    assert not Study.objects.exists()


def test_a_table_has_a_column_for_each_system():
    text = 'My study\n;History;NA;0.10\n0;"Hi\nHow are you?";Fine;\n1;User: Yo;a;b'
    first, second = read_snippets(Source("pilot.csv", text.encode()))
    assert [turn["speaker"] for turn in first.history] == ["system", "user"]
    assert (first.set, first.responses) == ("pilot", {"NA": "Fine", "0.10": ""})
    assert second.history == [{"speaker": "user", "text": "Yo"}]


@pytest.mark.parametrize("cell", ["['Hi', 'It\\'s me']", '[""Hi"", ""It\'s me""]'])
def test_a_history_saved_as_a_list_is_its_turns(cell):
    [snippet] = read_snippets(Source("s.csv", f'history,A\n"{cell}",x'.encode()))
    assert [turn["text"] for turn in snippet.history] == ["Hi", "It's me"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("history,Transcript,A\nHi,high,x", 'unclear what "Transcript" holds'),
        ("snippet,history,A\n2,Hi,x\n1,Yo,y", "row 2: this is numbered 2, but would be snippet 1"),
        ("history,A,B\nHi,x,\nYo,y", "row 3: fewer cells"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        snippet_import.compare(None, read_snippets(Source("s.csv", text.encode())))


def test_a_broken_emoji_or_a_nul_blocks_no_export(db, tmp_path):
    [record] = snippet_records(1)
    record["responses"] = {"sys\ud83d": "half \ud83d and \0nul"}
    study = add_snippets([record | {"generation": {"note\0": "\ud83d", "x": float("nan")}}])
    Visitor(assign(study, "ana=1")[0].link).start().rate(judge=lambda _: 3)
    export(study, tmp_path)
    assert "half \ufffd and nul" in (tmp_path / "snippets.jsonl").read_text()


def test_what_is_rated_cannot_be_deleted_or_reworded(study):
    Visitor(assign(study, "ana=1")[0].link).start().rate()
    snippet = study.snippets().get(number=1)
    for row in (snippet, snippet.responses.first(), study.questions.get()):
        with pytest.raises(InputError, match="cannot change"):
            row.save()
        with pytest.raises(ProtectedError):
            row.delete()
    with pytest.raises(ProtectedError):
        study.delete()


def test_a_set_can_be_named_on_import_and_dialogs_are_told_from_snippets():
    assert {
        s.set for s in read_snippets(source(snippet_records(2)), Choices(set_name="second"))
    } == {"second"}
    with pytest.raises(InputError, match="run generate"):
        read_snippets(source([{"messages": []}]))
