"""Small files in the shapes of public ones, through the commands. Their text is model-written."""

import json
from pathlib import Path

import pytest
from django.core.management import CommandError

from annotate.exchange.snippet_files import read_snippets
from annotate.models import Study
from tests.annotate.helpers import Visitor, add_snippets, assign, command, ratings_table
from tests.support.installation import snippet_records

FILES = Path(__file__).parent / "files"


@pytest.fixture
def generate(tmp_path):
    def generate(name, *options):
        out = tmp_path / "out"
        command(
            "generate", FILES / name, "--reference", "--setting", "gold", "--out", out, *options
        )
        made = [json.loads(line) for line in out.read_text().splitlines()]
        return {tuple(turn["text"] for turn in each["history"]): each["responses"] for each in made}

    return generate


@pytest.mark.parametrize("name", ["dialogs_numbers.jsonl", "dialogs_names_and_code.jsonl"])
def test_responses_stay_as_written(generate, name):
    dialogs = [json.loads(line)["messages"] for line in (FILES / name).read_text().splitlines()]
    assert generate(name) == {(q["content"],): {"original": a["content"]} for q, a in dialogs}


def test_one_style_leaves_the_numbers_as_written(generate):
    assert generate("dialogs_numbers.jsonl", "--same-style") == generate("dialogs_numbers.jsonl")


@pytest.mark.parametrize(
    ("name", "options", "reply"),
    [
        ("dialogs_sharegpt.json", [], "A little."),
        ("dialogs_content_parts.jsonl", [], "A little."),
        ("dialogs_tool_output.jsonl", [], "Yes, by ten minutes."),
        ("dialogs_other_roles.jsonl", ["--target-role", "assistant"], "A little."),
        ("dialogs_other_roles.jsonl", ["--target-role", "GPT"], "A little."),
    ],
)
def test_one_question_and_its_reply(generate, name, options, reply):
    assert generate(name, *options) == {("Is the ferry late?",): {"original": reply}}


def test_a_row_for_each_turn(generate, caplog):
    assert generate("dialogs_row_per_turn.csv") == {
        ("When does the last ferry leave?",): {"original": "At 22:40, from Pier B."},
        ("Book two seats.",): {"original": "Done: seats 14 and 15."},
    }
    assert "has 2 distinct turns to answer, so all are taken" in caplog.text


def test_prompts_are_answered_by_a_model(generate):
    made = generate(
        "dialogs_prompts_only.jsonl", "--model", "m=distilbert/distilgpt2", "--max-tokens", 3
    )
    assert {history: list(responses) for history, responses in made.items()} == {
        ("Do you like jazz?",): ["m"],
        ("Play Miles Davis",): ["m"],
    }


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dialogs_prompts_only.jsonl", [], "no true replies; give a --model"),
        ("dialogs_tool_call.jsonl", [], "a tool call is no reply to rate"),
        ("dialogs_other_roles.jsonl", ["--target-role", "guide"], "roles are assistant, user"),
    ],
)
def test_dialogs_with_nothing_to_rate(generate, name, options, message):
    with pytest.raises(CommandError, match=message):
        generate(name, *options)


def test_word_error_rates():
    rates = json.loads(command("wer", FILES / "wer_typography.jsonl", "--format", "json"))
    assert list(rates["wer_typography"]["dialogs"].values()) == [0, 0, 0, 1 / 7, 0, 0]
    with pytest.raises(CommandError, match="the written text is empty"):
        command("wer", FILES / "wer_empty_reference.jsonl", "--per-dialog")


def test_a_turn_of_several_lines():
    plain, labelled = (
        [tuple(turn.values()) for turn in each.history]
        for each in read_snippets(FILES / "snippets_multiline.csv")
    )
    assert plain == [("user", "Name this boat.\n\nIt is red and very slow.")]
    assert labelled == [
        ("user", "What do I pack?"),
        ("system", "Two things:\n1. A towel"),
        ("user", "And for rain?"),
    ]


@pytest.mark.parametrize(
    ("name", "snippets"), [("snippets_extra_columns.csv", 1), ("snippets_row_per_response.csv", 2)]
)
def test_the_systems_of_a_table(db, name, snippets):
    assert "Systems: kestrel, plover" in command("import_snippets", "s", FILES / name)
    study = Study.named("s")
    assert study.snippets().count() == snippets
    assert "kestrel" not in Visitor(assign(study, "ana=1")[0].link).start().text


def test_one_bad_byte(db):
    with pytest.raises(CommandError, match=r"snippets_one_bad_byte.csv, line 2: .*UTF-8"):
        command("import_snippets", "s", FILES / "snippets_one_bad_byte.csv")


def test_indents_are_stored():
    [snippet] = read_snippets(FILES / "snippets_indented.jsonl")
    assert [text.splitlines()[-1] for text in snippet.responses.values()] == [
        "rest()",
        "    rest()",
    ]


def report(*arguments):
    return json.loads(command("report", *arguments, "--format", "json"))


def means(found):
    return [
        (result["set"], result["question"], name, round(score["mean"]["value"], 2))
        for result in found["results"]
        for name, score in result["systems"].items()
    ]


RATINGS = [
    ("ratings_rejected_work.csv", [], {"kestrel": 5}),
    ("ratings_batch_column.csv", [], {"A": 2, "B": 1.5}),
    (
        "ratings_column_per_annotator.csv",
        ["--annotators", "ana", "ben", "cat"],
        {"kestrel": 4.42, "plover": 2.08},
    ),
    ("ratings_other_names.csv", [], {"kestrel": 3.5}),
    ("ratings_records.json", [], {"kestrel": 4}),
    ("ratings_not_applicable.csv", [], {"kestrel": 4}),
    ("ratings_excluded_null.csv", [], {"S0": 3, "S1": 4}),
]


@pytest.mark.parametrize(("name", "options", "expected"), RATINGS)
def test_a_ratings_file_gives_the_same_means_alone_and_in_a_study(db, name, options, expected):
    add_snippets(snippet_records(12, systems=list(expected)))
    command("import_ratings", "study", FILES / name, *options)
    for found in (report("--ratings", FILES / name, *options), report("study")):
        assert {system: mean for *_, system, mean in means(found)} == expected
        rejected = [{"annotator": "w3", "reason": "rejected", "ratings": 3}]
        assert found["exclusions"] == rejected * ("rejected" in name)


def test_a_dataset_column_gives_sets():
    assert means(report("--ratings", FILES / "ratings_dataset_column.csv")) == [
        ("easy", "rating", "kestrel", 3.75),
        ("easy", "rating", "plover", 4.75),
        ("hard", "rating", "plover", 1.5),
    ]


def test_a_column_for_each_question():
    file = FILES / "ratings_column_per_question.csv"
    assert means(report("--ratings", file, "--questions", "fluent", "relevant")) == [
        ("all", "fluent", "kestrel", 3.5),
        ("all", "relevant", "kestrel", 5),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ratings_thousands.csv", '"1,000" could be 1 or a thousand times that'),
        ("ratings_column_per_annotator.csv", "--annotators"),
        ("ratings_column_per_question.csv", "--questions"),
    ],
)
def test_ratings_that_need_a_word_from_the_user(name, message):
    with pytest.raises(CommandError, match=message):
        report("--ratings", FILES / name)


@pytest.mark.parametrize("cell", ["NULL", "NaN", "None", "-", "#N/A", "N"])
def test_no_value_under_excluded_excludes_nobody(db, tmp_path, cell):
    study = add_snippets(snippet_records(6, systems=["S0", "S1"]))
    Visitor(assign(study, "ana=1")[0].link).start().rate()
    (tmp_path / "r.csv").write_text(
        (FILES / "ratings_excluded_null.csv").read_text().replace("NULL", cell)
    )
    command("import_ratings", "study", tmp_path / "r.csv")
    assert ratings_table(study)[["annotator", "excluded"]].to_numpy().tolist() == [["ana", ""]] * 4
