"""Ratings as other tools write them. All ratings here are made up."""

import io

import pandas as pd
import pytest

from analysis.reading.layout import Layout
from analysis.report import build_report
from tests.support.reading import read_ratings
from userfiles import InputError
from userfiles.source import Source

CLEAN = [
    ("1", "A", "ana", 4, ""),
    ("1", "B", "ana", 2, ""),
    ("2", "A", "ana", 5, ""),
    ("2", "B", "ana", 1, ""),
]


def read(text, **layout):
    return read_ratings(Source("r.csv", text.encode()), layout=Layout(**layout))


def rows(text, **layout):
    table = read(text, **layout).table[["snippet", "system", "annotator", "rating", "excluded"]]
    return [tuple(row) for row in table.to_numpy()]


def long(header, pattern):
    return "\n".join([header, *(pattern.format(*row) for row in CLEAN)])


def qualtrics(headers, wording, *answers):
    return "\n".join(
        [
            f"StartDate,Status,Progress,RecordedDate,ResponseId,{headers}",
            f"Start Date,Response Type,Progress,Recorded Date,Response ID,{wording}",
            ",".join(['"{""ImportId"":""x""}"'] * (6 + headers.count(","))),
            *(
                f"2027-01-01,{status},100,2027-01-01,{who},{cells}"
                for status, who, cells in answers
            ),
        ]
    )


MTURK = "HITId,Title,MaxAssignments,AssignmentId,WorkerId,AssignmentStatus,WorkTimeInSeconds,"
ANA = ("IP Address", "ana", "4,2,5,1")


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        (long("Item ID,Model Name,Rater,Score,comment", "{},{},{},{},fine"), {}),
        (long("id,system,user,rating", "{},{},{},{}"), {}),
        (long("snippet,system,model,annotator,rating", "{0},{1},big,{2},{3}"), {}),
        (
            long("Title\nNr,Bot,Wer,Note", "{},{},{},{}"),
            {"columns": {"snippet": "nr", "system": "BOT", "annotator": "Wer", "rating": "Note"}},
        ),
        ("snippet,annotator,A,B,round,why\n1,ana,4,2,1,dull\n2,ana,5,1,2,fun", {}),
        ("snippet,annotator,A,B,C\n1,ana,4,2,1\n2,ana,5,1,2", {"systems": ["a", "B"]}),
        ("snippet,annotator,A,B,C\n1,ana,4,2,1\n2,ana,5,1,2", {"ignored": ["C"]}),
        (
            long(
                MTURK + "Input.item,Input.model,Input.text,Answer.fit,Approve,Reject",
                "H{0}{1},T,3,X{0}{1},{2},Approved,9,{0},{1},Hi,{3}",
            ),
            {},
        ),
        (
            MTURK + "Input.n,Answer.A,Answer.B,Answer.comments"
            "\n1,T,3,X,ana,Submitted,9,7,4,2,\n2,T,3,Y,ana,Approved,9,8,5,1,ok",
            {},
        ),
        (qualtrics("1_A,1_B,2_A,2_B", "a,b,c,d", ANA), {}),
        (qualtrics("A_1,B_1,A_2,B_2,Q9", "a,b,c,d,Your age group", ("0", "ana", "4,2,5,1,3")), {}),
        (qualtrics("Q1_1,Q1_2,Q2_1,Q2_2", "Rate - A,Rate - B,Again - A,Again - B", ANA), {}),
        (qualtrics("item,A,B", "Item,A?,B?", ("0", "ana", "1,4,2"), ("0", "ana", "2,5,1")), {}),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_each_layout_gives_the_clean_ratings(text, layout):
    assert rows(text, **layout) == CLEAN


def test_previews_of_a_survey_and_work_that_a_requester_rejects_are_excluded():
    survey = qualtrics("1_A,2_A", "a,b", ("Survey Preview", "me", "1,1"), ("1", "too", "1,"))
    assert {row[2:] for row in rows(survey)} == {
        ("me", 1, "survey preview"),
        ("too", 1, "survey preview"),
    }
    batch = (
        MTURK + "Answer.A,Approve,Reject\n1,T,3,X,ana,Submitted,9,4,,too fast"
        "\n2,T,3,Y,ana,Rejected,9,4\n3,T,3,Z,ana,Approved,9,4"
    )
    assert [row[4] for row in rows(batch)] == ["rejected", "rejected", ""]


def test_a_survey_with_opaque_headers_has_one_system_and_leaves_out_other_questions():
    asked = "Please rate this reply: "
    text = qualtrics("f3a,9bc,list", f"{asked}Hi,{asked}Yo,Which list?", ("0", "ana", "4,2,1"))
    assert rows(text) == [("9bc", "all", "ana", 2, ""), ("f3a", "all", "ana", 4, "")]
    assert 'not used: "list"' in read(text).reading


def test_systems_may_be_called_as_other_files_call_their_columns():
    assert [row[1] for row in rows("snippet,annotator,model,baseline\n1,ana,4,2")] == [
        "baseline",
        "model",
    ]


def test_one_line_says_how_the_file_was_read():
    text = "item,system,annotator,rating,mood\n1,A,ana,4,ok\n1,A,ana,4,ok\n2,A,ana,n/a,ok"
    assert read(text).reading == (
        'r.csv: 1 ratings in 3 rows; columns: snippet from "item", system, annotator, rating; '
        'not used: "mood"; 1 cells with no rating skipped; 1 repeated ratings counted once'
    )


UNEVEN = "Genre,snippet,system,annotator,rating\n" + "".join(
    f"{'easy' if n < 4 else 'hard'},{n},{system},ana,3\n"
    for n in range(8)
    for system in "AB"[: 1 + (n < 4)]
)
WITH_A_COLUMN_BY_ANNOTATOR = "snippet,annotator,A,B,Jahrgang\n" + "".join(
    f"{n},{name},{n % 5 + 1},{(n + year) % 5 + 1},{year}\n"
    for n in range(8)
    for name, year in [("ana", 1), ("ben", 3)]
)


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        (UNEVEN, '"Genre" groups the snippets', {"columns": {"set": "Genre"}}),
        (
            "snippet,system,annotator,rating,Phase\n1,A,ana,4,pre\n1,A,ana,4,post",
            '"Phase" tells apart',
            {"ignored": ["Phase"]},
        ),
        (
            "snippet,system,annotator,rating,is_spam\n1,A,ana,4,0\n1,A,ben,1,1",
            '"is_spam" may say',
            {"columns": {"excluded": "is_spam"}},
        ),
        (
            "item,system,annotator,score,label\n1,A,ana,4,5",
            '"score", "label" could be the rating',
            {"columns": {"rating": "label"}},
        ),
        (WITH_A_COLUMN_BY_ANNOTATOR, '"Jahrgang" goes with the annotator', {"systems": ["A", "B"]}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_column_that_would_change_the_result_needs_a_choice(text, message, cure):
    with pytest.raises(InputError, match=message):
        read(text)
    assert rows(text, **cure)


def test_a_dataframe_is_held_to_the_same(caplog):
    table = pd.read_csv(io.StringIO(UNEVEN))
    with pytest.raises(InputError, match="Genre"):
        build_report(table)
    assert len(build_report(table, layout=Layout({"set": "Genre"})).results) == 2
    assert len(build_report(table[table.system == "A"]).results) == 1
    assert 'not used: "Genre"' in caplog.text


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (['"1,000"', "999"], ["999", "1000"]),
        (["1.000", "999"], ["999", "1000"]),
        (['"1,000"', '"1,001"'], ["1000", "1001"]),
        (["1.101", "1.102"], ["1.101", "1.102"]),
    ],
)
def test_thousands_in_a_snippets_number(cells, names):
    assert [
        row[0] for row in rows("snippet,annotator,A\n" + "".join(f"{c},ana,3\n" for c in cells))
    ] == names


def test_systems_that_change_places_are_named_by_their_own_columns():
    text = "item,rater,model_a,model_b,score_a,score_b\n1,ana,A,B,4,2\n2,ana,B,A,1,5"
    assert rows(text) == CLEAN
    batch = "Input.model1,Input.model2,Answer.fit1,Answer.fit2\n1,T,3,X,ana,Approved,9,A,B,4,2"
    assert rows(MTURK + batch) == CLEAN[:2]


@pytest.mark.parametrize("header", ["valid", "passed_attention"])
def test_a_column_can_say_which_ratings_count(header):
    text = f"item,model,worker,rating,{header}\n1,A,ana,4,True\n1,A,ben,1,False"
    with pytest.raises(InputError, match=f"counted={header}"):
        read(text)
    assert [bool(row[4]) for row in rows(text, columns={"counted": header})] == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sid,sys_id,worker,score,type\n1,A,ana,4,SYSTEM\n2,A,ana,1,BAD_REF", "look like checks"),
        ("item,rater,fluency,coherence\n1,ana,4,2", "--questions"),
        ("item,ana,ben\n1,4,2", "--annotators"),
        (qualtrics("1_Q5,1_Q6,2_Q5,2_Q6", "a,b,c,d", ANA), "--questions"),
        (
            qualtrics(
                "Q1_1,Q1_2,Q2_1,Q2_2", "Fluent - A,Fluent - B,Coherent - A,Coherent - B", ANA
            ),
            "unclear",
        ),
        (
            qualtrics("Q1_1,Q1_2,Q2_1,Q2_2", "X - Fluency,X - Safety,Y - Fluency,Y - Safety", ANA),
            "unclear",
        ),
        (qualtrics("Q1,Q2", "Your age group,Rate this", ("0", "ana", "2,4")), "unclear"),
    ],
)
def test_columns_that_may_not_be_systems_are_not_taken_for_them(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_ratings_of_one_system_need_no_column_for_it():
    assert rows("item,ana\n1,Neutral", annotators=["ana"]) == [("1", "all", "ana", 3, "")]
    headers = ["1_Q5", "1_Q6", "2_Q5", "2_Q6"]
    table = read(qualtrics(",".join(headers), "a,b,c,d", ANA), questions=headers).table
    assert table.groupby("question").rating.mean().to_dict() == {"Q5": 4.5, "Q6": 1.5}
