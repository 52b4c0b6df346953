import pytest

from analysis.reading.ratings import KEY
from analysis.report import build_report
from analysis.scale import Scale
from tests.support.reading import read_ratings
from userfiles import InputError
from userfiles.source import Source

HEADER = "snippet,system,annotator,rating\n"
CLEAN = HEADER + "1,NA,ana,4\n1,0.1,ana,1\n1,0.10,ana,3\n"


def read(text, scale=Scale()):
    table = read_ratings(Source("r.csv", text.encode()), scale).table
    return table[[*KEY, "rating"]].to_numpy().tolist()


def test_names_that_look_like_numbers_stay_apart():
    assert [row[3] for row in read(CLEAN)] == ["0.1", "0.10", "NA"]


@pytest.mark.parametrize(
    "text",
    [
        "Snippet;System ;ANNOTATOR;Rating\n1,0;NA;ana;4,0\n1;0.1;ana;1.0\n1; 0.10;ana ;3",
        HEADER + "1,NA,ana,agree\n1,0.1,ana,1 - Strongly Disagree\n"
        "1,0.10,ana,Neither agree nor disagree (3)",
        "Unnamed: 0,snippet,annotator,NA,0.1,0.10\n0,1,ana,4,1,3\n1,2,ana,,NA,",
        CLEAN + CLEAN,
        CLEAN.replace("1,NA,ana,4", "１,NA,ana,4.0e+00"),
        CLEAN.replace("1,NA", "01,NA"),
    ],
)
def test_other_spellings_give_the_clean_result(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,NA,ana,6", "row 6: the rating 6 is off the scale 1-5"),
        ("2,NA,ana,3.5", 'row 6: "3.5" is not a whole number'),
        ("1,NA,ana,5", "row 6: ana rated NA on snippet 1 as 5, but as 4 in row 2"),
        ("2,NA,ana.,5", 'row 6: the annotator "ana." differs from "ana"'),
        ("#REF!,NA,ana,5", 'row 6: the snippet is "#REF!"'),
        ("2,NA,,5", "row 6: the annotator is empty"),
        ("2,NA,Ana,5", 'row 6: the annotator "Ana" differs from "ana" only in case'),
    ],
)
def test_a_bad_row_is_refused_by_its_number(row, message):
    with pytest.raises(InputError, match=f"r.csv, {message}"):
        read(f"{CLEAN}\n{row}")


def test_an_accent_is_the_same_however_it_is_encoded():
    assert {row[4] for row in read(f"{HEADER}1,s,Zo\u00eb,1\n2,s,Zoe\u0308,1")} == {"Zo\u00eb"}


def test_each_question_has_its_own_scale():
    text = "snippet,system,annotator,question,rating\n1,s,a,fit,-2\n1,s,a,fluent,7"
    scales = {"fit": Scale.parse("-2 to 2"), "fluent": Scale.parse("1-7")}
    assert [row[-1] for row in read(text, scales)] == [-2, 7]


def test_an_assumed_scale_that_is_not_used_to_its_ends_is_pointed_out():
    source = Source("r.csv", CLEAN.encode())
    assert "--scale" in build_report(source).notes[0]
    assert not build_report(source, Scale(1, 4)).notes


def test_a_file_with_no_ratings_is_refused():
    with pytest.raises(InputError, match="holds no ratings"):
        build_report(Source("r.csv", HEADER.encode()))


@pytest.mark.parametrize("cell", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u00a0234,5"])
def test_seconds_as_spreadsheets_write_them(cell):
    text = f'snippet,annotator,A,seconds\n1,ana,4,"{cell}"'
    assert list(read_ratings(Source("r.csv", text.encode())).table.seconds) == [1234.5]
