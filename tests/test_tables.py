from pathlib import Path

import pytest

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.tables import read_rows, write_rows
from tests.support import write

REQUIRED = ["file", "outer_phoneme"]


def read(text):
    return read_rows(write("table.csv", text), REQUIRED)


def refusal(text):
    with pytest.raises(UserError) as error:
        [row.number("snr") for row in read(text)]
    return str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "file,outer_phoneme,snr\n007,NA,-6.2\nb c,S,0\n",
        "file\touter_phoneme\tsnr\r007\tNA\t-6.2\rb c\tS\t0",
        "\ufeffFile;Outer Phoneme;SNR\r\n007;NA;-6,2\r\nb c;S;0\r\n",
        'sep=,\n"file","outer-phoneme","snr"\n"007","NA","-6,2"\n"b c", "S",0\n',
        "My files; all,,\n,,\nfile,outer_phoneme,snr,,\n\n007 , NA,−6.2,,\n,,\nb c,S,0\n",
        ",snr,file,outer_phoneme\n0,-6.2,007,NA\n,snr,file,outer_phoneme\n1,0,b c,S\n",
    ],
)
def test_spreadsheet_forms_read_alike(text):
    rows = [(row["file"], row["outer_phoneme"], row.number("snr")) for row in read(text)]
    assert rows == [("007", "NA", -6.2), ("b c", "S", 0)]


def test_rows_know_their_lines_and_lack_optional_columns():
    rows = read('title\nfile,outer_phoneme,note\na,s,"two\nlines"\n\nb,S\n')
    assert [row.where for row in rows] == ["table.csv:3", "table.csv:6"]
    assert [(row["note"], row["absent"]) for row in rows] == [("two\nlines", ""), ("", "")]


def test_a_row_that_starts_like_the_header_is_data():
    rows = read_rows(write("table.csv", "word,note\nword\n"), ["word"])
    assert [row["word"] for row in rows] == ["word"]


def test_all_faulty_rows_are_listed():
    message = refusal("file,outer_phoneme,File\na,s,a,extra\nb,,b\n")
    for expected in (":1: two columns are named 'file'", ":2: 4 cells", ":3: no outer_phoneme"):
        assert expected in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "The closest row has: nothing"),
        ("A title\nfile;phoneme\na;s\n", "The closest row has: file, phoneme"),
        ("file,outer_phoneme\n", "no rows"),
        ('file,outer_phoneme\na,"s\nb,S\n', ":2: a quote is not closed"),
        ('file,outer_phoneme\na,"s', ":2: a quote is not closed"),
        ("file,outer_phoneme\nä,s\n".encode("latin-1"), ":2: not UTF-8"),
        ("file\touter_phoneme\tsnr\na\ts\t1,234\n", "Write 1.234 or 1234"),
        ("file,outer_phoneme,snr\na,s,NaN\n", ":2: snr: expected a number"),
    ],
)
def test_refusals_name_the_cause(text, expected):
    assert expected in refusal(text)


def test_what_is_written_reads_back():
    cells = [["a\tb", '"a:'], ["null", "{"]]
    write_rows(Path("out.tsv"), REQUIRED, cells)
    assert [list(row.cells.values()) for row in read_rows(Path("out.tsv"), REQUIRED)] == cells
