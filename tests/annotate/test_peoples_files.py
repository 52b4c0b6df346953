"""Snippets and ratings as people have them, through the commands and the upload."""

import csv
import html
import io
import json
import re
import tempfile
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotate.exchange.column_roles import Choices
from annotate.exchange.rebuilding import import_study
from annotate.exchange.snippet_files import read_snippets
from annotate.exchange.stored_snippets import stored_snippets
from annotate.exchange.turns import turns_of
from annotate.models import Assignment, Study
from annotate.results.reporting import study_report
from tests.annotate.helpers import (
    Visitor,
    add_snippets,
    assign,
    command,
    export,
    ratings_table,
    upload,
    url,
)
from tests.support.installation import snippet_records, write_lines
from userfiles import InputError
from userfiles.source import Source


def read(text, **choices):
    return read_snippets(Source("s.csv", text.encode()), Choices(**choices))


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="s.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    ("cell", "turns"),
    [
        ("Human: Hi\r\nAI: Yo\r\n\r\n  ok\r\n\r\nHuman: Bye", ["U Hi", "S Yo\n\n  ok", "U Bye"]),
        ("bot: Yo\nuser:\n  x = 1", ["S Yo", "U   x = 1"]),
        (
            "User: Which?\nAssistant: This:\nModel: X5\nUser: Ok",
            ["U Which?", "S This:\nModel: X5", "U Ok"],
        ),
        ("A: Hi\nA: Well?\nB: Yo\nA: Ok", ["U Hi", "U Well?", "S Yo", "U Ok"]),
        ("Hello\nUser: Hi", ["S Hello", "U Hi"]),
        ("Fix:\nif x:\n    y()", ["U Fix:\nif x:\n    y()"]),
        ("Sum up:\n\nHuman: a\nAI: b", ["U Sum up:\n\nHuman: a\nAI: b"]),
        ("\nHi \n Yo\n\n", ["S Hi", "U Yo"]),
    ],
)
def test_the_turns_in_a_cell(cell, turns):
    assert [f"{t['speaker'][0].upper()} {t['text']}" for t in turns_of(cell, "history")] == turns


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ('Prompt,Language,A,B\n"Hi\nthere",en,Yes.,No.', {}),
        ('prompt,Sprache,A,B\n"Hi\nthere",en,Yes.,No.', {"systems": ["a", "b"]}),
        ('prompt,model_a,model_b,response_a,response_b\n"Hi\nthere",B,A,No.,Yes.', {}),
        ('prompt,A,B,A_rationale\n"Hi\nthere",Yes.,No.,A is right.', {}),
        ('Frage,A,B\n"Hi\nthere",Yes.,No.', {"roles": {"frage": "prompt"}}),
        ('question,model,answer,judge\n"Hi\nthere",A,Yes.,x\n"Hi\nthere",B,No.,y', {}),
        (
            'prompt,model,output\n"Hi\nthere",A,Yes.\n"Hi\nthere",B,No.\n"Hi\nthere",C,Eh.',
            {"systems": ["A", "B"]},
        ),
        (
            'prompt,who,said\n"Hi\nthere",A,Yes.\n"Hi\nthere",B,No.',
            {"roles": {"who": "system", "said": "response"}},
        ),
        ('{"prompt": "Hi\\nthere", "A": "Yes.", "B": "No."}', {}),
        (
            '{"prompt": "Hi\\nthere", "responses": {"A": "Yes.", "B": "No.", "C": "Eh."}}',
            {"systems": ["A", "B"]},
        ),
        (
            "".join(
                f'{{"prompt": "Hi\\nthere", "model": "{m}", "output": "{o}"}}\n'
                for m, o in [("A", "Yes."), ("B", "No.")]
            ),
            {},
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_layout_gives_the_same_snippet(text, choices):
    [snippet] = read(text, **choices)
    assert snippet.history == [{"speaker": "user", "text": "Hi\nthere"}]
    assert snippet.responses == {"A": "Yes.", "B": "No."}


def test_systems_may_be_called_model_and_answer_if_the_user_says_so():
    text = "history,model,answer\nHi,Yes.,No."
    with pytest.raises(InputError, match='unclear what "model" holds'):
        read(text)
    assert read(text, systems=["model", "answer"])[0].responses == {
        "model": "Yes.",
        "answer": "No.",
    }
    assert list(read("history,model,answer\nHi,A.,Yes.\nHi,B,No.")[0].responses) == ["A.", "B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("history,Sprache,A\nHi,de,Ja bitte.", '"Sprache".*--systems'),
        ("history,Rubrik,A\nHi,money and bills,x\nYo,money and bills,y", '"Rubrik".*--systems'),
        ("history,persona,A\nHi,I am a pilot.,Hello.", '"persona".*--context'),
        ("id,history,model,output\n1,Hi,A,x\n1,Yo,B,y", "row 3: .* its history differs"),
        ("history,model,output\nHi,A,x\nHi,A,y", 'row 3: a second response of "A"'),
        ("id,history,model,output\n1,Hi,A,x\n2,Hi,B,y", "each response would be rated alone"),
        ("instruction,input,model,output\nTranslate.,Hi.,A,Salut.", 'unclear what "input"'),
        ("turn,prompt,A\n1,France?,Paris.\n2,And Spain?,Madrid.", 'unclear what "turn"'),
        ("prompt,Use case,A\nHi,Creative writing and poetry,Yes.", 'unclear what "Use case"'),
        ("Frage,A\nHi,x", "--column history=HEADER"),
    ],
)
def test_a_table_that_is_unclear_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_context_is_shown_to_annotators_and_survives_an_export(db, saved, tmp_path):
    file = saved("history,Persona,Expected,A\nHi,I am <b>a pilot.,Hello.,Hey.\nHi,,Yo.,Hey.")
    said = command("import_snippets", "s", file, "--context", "persona", "Expected")
    assert "2 rows. history: history; context: Persona, Expected; systems: A" in said
    rebuilt = import_study(export(Study.named("s"), tmp_path / "out"), "copy")
    page = Visitor(assign(rebuilt, "ana=1")[0].link).start().text
    assert re.findall(r'<(?:dt|dd><p) dir="auto"[^>]*>(.*?)<', page) == [
        "Persona",
        "I am &lt;b&gt;a pilot.",
        "Expected",
        "Hello.",
    ]


def test_context_from_a_key_of_json_lines(db, tmp_path):
    file = write_lines(
        tmp_path / "s.jsonl", [snippet_records(1)[0] | {"persona": ["I fly.", "I ski."]}]
    )
    with pytest.raises(CommandError, match='no snippet has "document"'):
        command("import_snippets", "s", file, "--context", "document")
    command("import_snippets", "s", file, "--context", "persona")
    assert Study.named("s").snippets().get().context == [["persona", "I fly.\nI ski."]]


FIRST = "history,kestrel,plover\nHi,Yes.,No.\n"


def test_the_same_rows_under_another_name_are_not_added_in_silence(db, saved):
    command("import_snippets", "s", saved(FIRST))
    again = saved(FIRST + "Yo,Ok.,Eh.", "s (1).csv")
    with pytest.raises(CommandError, match=r'(?s)row 2: .* already in the set "s".*--anyway'):
        command("import_snippets", "s", again)
    assert "1 snippets added as 2-2, 1 already" in command(
        "import_snippets", "s", again, "--set", "s"
    )
    with pytest.raises(CommandError, match="already in the set"):
        command("import_snippets", "s", saved("id," + FIRST.replace("Hi", "7,Hi")))
    assert "2 snippets added" in command("import_snippets", "s", again, "--anyway")


@pytest.mark.parametrize(
    ("systems", "is_refused"),
    [
        ("Kestrel,plover", True),
        ("kestral,plover", True),
        ("kestrel,kestrel2", False),
        ("heron,plover", False),
    ],
)
def test_a_mistyped_system_is_not_added(db, saved, systems, is_refused):
    command("import_snippets", "s", saved(FIRST))
    second = saved(f"history,{systems}\nYo,Ok.,Eh.", "second.csv")
    if is_refused:
        with pytest.raises(CommandError, match='"kestrel"'):
            command("import_snippets", "s", second)
    else:
        assert "1 snippets added" in command("import_snippets", "s", second)


def form_of(page):
    form = {"header": [], "role": re.findall(r'<option value="(\w*)" selected', page.text)}
    for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text):
        form[name] = [*form.get(name, []), html.unescape(value)]
    return form


def test_the_preview_shows_each_columns_role_and_takes_another(admin):
    file = upload("s.csv", "history,Rubrik,A,B\nHi,cars,Yes.,No.")
    page = admin.post(reverse("upload"), {"name": "new", "file": file})
    form = form_of(page)
    assert (form["role"], "Create the study" in page.text) == (
        ["history", "", "responses", "responses"],
        False,
    )
    page = admin.post(
        reverse("upload"), form | {"role": ["history", "context", "responses", "ignore"]}
    )
    assert ("Create the study" in page.text, Study.objects.exists()) == (True, False)
    admin.post(reverse("upload"), form_of(page))
    study = Study.named("new")
    assert (study.system_names(), study.snippets().get().context) == (["A"], [["Rubrik", "cars"]])


def test_an_upload_of_the_same_rows_needs_a_tick(admin, saved):
    command("import_snippets", "s", saved(FIRST))
    page = admin.post(reverse("upload"), {"name": "s", "file": upload("copy.csv", FIRST)})
    assert "already in the set" in page.text
    for more, size in [({}, 1), ({"anyway": "on"}, 2)]:
        admin.post(reverse("upload"), form_of(page) | more)
        assert Study.named("s").snippets().count() == size


def test_the_upload_of_ratings_takes_the_commands_options(admin, db):
    study = add_snippets(snippet_records(1, systems=["A"]))
    text = "Nr,system,ana,ben,date\n1,A,4,5,01/02/2027"
    form = {"columns": "snippet=Nr", "spread": "annotators", "headers": "ana, ben"}
    page = admin.post(
        url("upload-ratings", study), form | {"file": upload("r.csv", text)}, follow=True
    )
    assert "either of two days" in page.text
    form |= {"dates": "day-first", "file": upload("r.csv", text)}
    assert "2 ratings in 1 rows" in admin.post(url("upload-ratings", study), form, follow=True).text
    assert set(ratings_table(study).time) == {"2027-02-01T00:00:00Z"}


def test_dates_says_which_day_is_meant(db, saved):
    study = add_snippets(snippet_records(1, systems=["A"]))
    command(
        "import_ratings",
        "study",
        saved("snippet,annotator,A,time\n1,ana,4,01/02/2027"),
        "--dates",
        "month-first",
    )
    assert set(ratings_table(study).time) == {"2027-01-02T00:00:00Z"}


@pytest.mark.parametrize(
    "batches",
    [["1,Approved\n2,Rejected"], ["1,Approved", "2,Rejected"], ["2,Rejected", "1,Approved"]],
)
def test_only_the_rejected_part_of_a_workers_work_is_left_out(db, saved, batches):
    study = add_snippets(snippet_records(2, systems=["A"]))
    for rows in batches * 2:
        text = "snippet,status,worker,A\n" + rows.replace("Approved", "Approved,w,5").replace(
            "Rejected", "Rejected,w,1"
        )
        command("import_ratings", "study", saved(text))
    report = study_report(study)
    assert report.results[0].systems["A"].mean.value == 5
    assert [(each.reason, each.ratings) for each in report.exclusions] == [("rejected", 1)]


def test_work_that_was_rejected_after_its_import_is_pointed_out(db, saved):
    add_snippets(snippet_records(1, systems=["A"]))
    command("import_ratings", "study", saved("snippet,status,worker,A\n1,Submitted,w,5"))
    with pytest.raises(CommandError, match=r"row 2: .*the study has it and counts it"):
        command("import_ratings", "study", saved("snippet,status,worker,A\n1,Rejected,w,5"))


@pytest.mark.parametrize(
    ("option", "rate", "rule"), [([], 0, "Unicode"), (["--plain"], 1, "ASCII")]
)
def test_one_rule_gives_a_studys_rates_marks_and_methods(admin, tmp_path, option, rate, rule):
    turns = {"history": ["25 cats"], "model_input": ["twenty-five cats"]}
    records = [each | turns for each in snippet_records(3)]
    command("import_snippets", "s", write_lines(tmp_path / "s.jsonl", records), *option)
    Visitor(assign(Study.named("s"), "ana=all")[0].link).start().rate()
    study = import_study(export(Study.named("s"), tmp_path / "out"), "copy")
    assert {each.wer for each in study.snippets()} == {rate}
    assert ("<del>25</del>" in admin.get(url("snippets", study)).text) == bool(rate)
    assert rule in json.loads(command("report", "copy", "--format", "json"))["methods"]


TRICKY = [
    "  x\n\ty ",
    "'=1",
    "=1+1",
    "a→",
    "TrÃ¨s",
    "NA",
    "[]",
    '["a"]',
    "User: a",
    "\u2028",
    "\ufeff",
    '"',
    "a\r\nb",
]
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8) | st.sampled_from(
    TRICKY
)


def texts(study):
    [(_, each)] = stored_snippets(study.snippet_sets()[0])
    return each.history, each.context, each.responses


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(turn=TEXT, response=TEXT, context=TEXT, comment=TEXT.map(str.strip))
def test_any_text_survives_import_export_and_import(db, turn, response, context, comment):
    given = [{"speaker": "user", "text": turn}], {"about": context}, {"A": response}
    with transaction.atomic(), tempfile.TemporaryDirectory() as folder:
        study = add_snippets([dict(zip(["history", "context", "responses"], given, strict=True))])
        assign(study, "ana=1")
        Assignment.objects.update(comment=comment)
        rebuilt = import_study(export(study, Path(folder)), "copy")
        assert texts(study) == texts(rebuilt) == given
        assert Assignment.objects.of(rebuilt).get().comment == comment
        transaction.set_rollback(True)


CELL = TEXT.filter(lambda text: text.strip() and "\r\n" not in text)


@given(prompt=CELL, response=CELL, separator=st.sampled_from(",;\t"))
def test_any_text_in_a_table_is_read_as_it_is(prompt, response, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [["prompt", "A"], [prompt, response]]
    )
    [snippet] = read(text.getvalue(), systems=["A"])
    assert (snippet.history[0]["text"], snippet.responses["A"]) == (prompt, response)


def test_a_response_that_a_spreadsheet_took_for_a_formula_is_refused(db, saved):
    with pytest.raises(CommandError, match=r'row 2: "B" holds #NAME'):
        command("import_snippets", "s", saved("prompt,A,B\nList two.,One and two.,#NAME?"))
