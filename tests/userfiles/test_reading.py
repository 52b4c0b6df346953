import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from userfiles import InputError
from userfiles.records import read_records
from userfiles.source import MAX_FILE_BYTES, Source
from userfiles.tables import csv_text, read_table
from userfiles.times import read_times
from userfiles.writing import replacing

_CELL = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=8)
_TRICKY = st.sampled_from(["=1+1", "'=1", "''@x", "'a", "-", "NA", "0.10", 'a;"b",\tc\r\nd'])
CELLS = (_CELL | _TRICKY).map(str.strip)


def table(text, encoding="utf-8"):
    return read_table(Source("t.csv", text.encode(encoding)), ["name", "text"])


@given(st.lists(st.tuples(CELLS.filter(bool), CELLS), max_size=5))
def test_our_own_csv_reads_back_unchanged(rows):
    text = csv_text(pd.DataFrame(rows, columns=["name", "text"], dtype=object))
    assert [tuple(row) for row in table(text).to_numpy()] == rows
    cells = pd.read_csv(io.StringIO(text), dtype=str, na_filter=False).to_numpy().flat
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Results, final"], ["sep=;", ""], ['"My" study', "", ""]]),
    index=st.booleans(),
    trailing=st.booleans(),
)
def test_a_table_as_people_save_it(separator, encoding, newline, title, index, trailing):
    rows = [[" Name", "TEXT "], ["Zoë", "café"], ["", ""], ["NA", "0.10"]]
    lines = [
        separator.join([str(i or "")] * index + row + [""] * trailing) for i, row in enumerate(rows)
    ]
    if (encoding, newline) == ("cp1252", "\r"):  # only Excel for the Mac ends its lines so
        encoding = "mac-roman"
    read = table(newline.join([*title, *lines, "", ""]), encoding)
    assert read.to_numpy().tolist() == [["Zoë", "café"], ["NA", "0.10"]]
    assert list(read.index) == [len(title) + 2, len(title) + 4]


def test_a_sentence_is_not_taken_for_the_header():
    assert table("name;text\nart, name, text, and more;b").to_numpy().tolist() == [
        ["art, name, text, and more", "b"]
    ]


def test_stray_quotation_marks_between_tabs_are_text():
    rows = [['"Jaws" is great', '"open'], ["b", 'shut"']]
    text = "name\ttext\n" + "\n".join(map("\t".join, rows))
    assert table(text).to_numpy().tolist() == rows


def test_excel_is_read_from_the_sheet_that_has_the_columns():
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["A title"], [], ["Name", "Text"], ["a", 4], [None, None], ["b", "x\ny"]]:
        sheet.append(row)
    book.save(data)
    read = read_table(Source("t.xlsx", data.getvalue()), ["name", "text"])
    assert read.to_dict("index") == {
        4: {"Name": "a", "Text": "4"},
        6: {"Name": "b", "Text": "x\ny"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("name,words\na,b", "missing: text"),
        ("title\nname,text\na,b\nc,4,0", "row 4: more cells"),
        ("title\nname,text\na,b\nc,d,e,f,g", "row 4: more cells"),
        ('name,text\na,b\nc,"d\ne,f', "row 3: a quotation mark"),
        ("name,text,text\na,b,c", "two columns"),
        ("name,text" + ",x" * 2000, "limit"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        table(text)


@given(st.sampled_from([b"", b"name,text\n", b"PK\x03\x04", b'{"a": ']), st.binary(max_size=60))
def test_any_bytes_are_read_or_refused_by_name(start, rest):
    source = Source("file", start + rest)
    for read in (lambda: read_table(source, ["name", "text"]), lambda: list(read_records(source))):
        try:
            read()
            message = "file was read"
        except InputError as error:
            message = str(error)
        assert message.startswith("file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ['{"a": "é\u2028"}\r\n\r\n{"a": 2}', json.dumps([{"a": "é\u2028"}, {"a": 2}], indent=2)]
)
def test_json_by_the_line_or_as_an_array(text, encoding):
    read = [record for _, record in read_records(Source("f", text.encode(encoding)))]
    assert read == [{"a": "é\u2028"}, {"a": 2}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": 1}\n\n{"a": }', "line 3: broken JSON"),
        (b'{"a": 1, "a": 2}', "appears twice"),
        (b'{"a": 1}\n3', "line 2: expected a JSON object"),
        (b'{"a": ' + b"[" * 40 + b"]" * 40 + b"}", "nested deeper"),
        (b'{"a": ' + b"[" * 100_000, "nested deeper"),
        (b'{}\n{"a": "\xe9"}', "line 2: not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_json_is_refused_with_its_line(data, message):
    with pytest.raises(InputError, match=message):
        list(read_records(Source("f", data)))


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 512 MB"):
        Source.of(tmp_path / "huge")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")

    def write_half():
        with replacing(tmp_path / "out") as file:
            file.write(b"half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


ACCENTS = [
    "Très bien",
    "it’s “fine”",
    "„Gruß“ aus Köln",
    "«\u00a0café\u00a0»",
    "¿Cuándo?",
    "5 € à 20°C",
]


@pytest.mark.parametrize("text", ACCENTS)
@pytest.mark.parametrize("filler", [0, 5_000])
def test_one_stray_byte_garbles_nothing_and_whole_files_are_read(text, filler):
    whole = "name,text\n" + "plain,words\n" * filler + f"a,{text}\n"
    for encoding in ("utf-8", "utf-16", "cp1252"):
        assert table(whole, encoding).iloc[-1, 1] == text
    with pytest.raises(InputError, match=f"line {filler + 2}: .*save it as UTF-8"):
        read_table(Source("t.csv", whole.encode() + b"b,it\x92s\n"), ["name", "text"])


def workbook(*rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    return Source("t.xlsx", data.getvalue())


def test_excels_escapes_are_undone_and_a_formula_without_a_value_is_refused():
    read = read_table(workbook(["name", "text"], ["a", "  x_x000D_\ny"]), ["text"], keep_text=True)
    assert read.iloc[0, 1] == "  x\ny"
    with pytest.raises(InputError, match="cell B2: a formula"):
        read_table(workbook(["name", "text"], ["a", "=1+1"]), ["text"])


@pytest.mark.parametrize(
    "cells",
    [
        ["2027-03-04T17:05:00Z"],
        ["2027-03-04 18:05:00+01:00"],
        ["Thu Mar 04 09:05:00 PST 2027"],
        ["04.03.2027 17:05"],
        ["4 March 2027 5:05 pm"],
        ["2027/03/04 17:05"],
        ["04/03/2027 17:05", "13/03/2027"],
        ["3/4/27 5:05 PM", "3/13/27", ""],
        ["46450.7118056"],
        ["1804179900"],
        ["1804179900000"],
    ],
)
def test_times_as_people_and_programs_write_them(cells):
    assert read_times(pd.Series(cells), "f")[0] == pd.Timestamp("2027-03-04 17:05", tz="UTC")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["", "03/04/2027"], "row 1: .* either of two days"),
        (["13/04/2027", "04/13/2027"], "row 1: .* has the month first"),
        (["17:05"], "not a whole date"),
        (["12.5"], "not a whole date"),
        (["4 March 2027 5:05 IST"], "known zone"),
        (["2027-02-30"], "not a whole date"),
    ],
)
def test_a_time_that_is_unclear_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_times(pd.Series(cells), "f")


@pytest.mark.parametrize(
    ("number", "pattern", "shown"),
    [
        (0.5, "0%", "50%"),
        (1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "$1,234.50"),
        (-3, "#,##0.00\\ [$€-407]", "-3.00 €"),
        (501, "00000", "00501"),
        (2.25, "General", "2.25"),
    ],
)
def test_a_number_among_texts_is_read_as_the_spreadsheet_shows_it(number, pattern, shown):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["text"])
    book.active.cell(2, 1, number).number_format = pattern
    book.save(data)
    table = read_table(Source("t.xlsx", data.getvalue()), ["text"], keep_text=True)
    assert table["text"].tolist() == [shown]
