"""An export with several rows of headings loads under its short names."""

import io
import json

import pandas as pd
import pytest

from dcluster.data.formats import parse, read_table
from dcluster.data.tables.layout import Layout
from dcluster.errors import InputError
from dcluster.preprocess import read_dataset

NAMES = ["ResponseId", "Progress", "Q1", "Q2"]
QUESTIONS = ["Response ID", "Progress", "Age", "Hours of sleep,\non weekdays"]
IMPORT_IDS = [json.dumps({"ImportId": name, "timeZone": "UTC"}) for name in NAMES]
ANSWERS = [[f"R_{i}", "100", str(20 + 3 * i), str(5 + i % 4)] for i in range(8)]
CHOICES = [["Agree", "Often"], ["Disagree", "Never"]] * 4


def as_csv(rows, **options):
    return pd.DataFrame(rows).to_csv(header=False, index=False, **options).encode()


def as_sheet(rows):
    pd.DataFrame(rows).to_excel(buffer := io.BytesIO(), header=False, index=False)
    return buffer.getvalue()


def cells(table):
    return [[*row.values()] for row in table.data.to_pylist()]


@pytest.mark.parametrize("writer", [as_csv, as_sheet, lambda rows: as_csv(rows, sep="\t")], ids=range(3))
@pytest.mark.parametrize("headings", [[QUESTIONS, IMPORT_IDS], [QUESTIONS], [IMPORT_IDS]], ids=range(3))
@pytest.mark.parametrize("n_rows", [1, 8])
def test_qualtrics(write, writer, headings, n_rows):
    table = read_table(str(write(writer([NAMES, *headings, *ANSWERS[:n_rows]]))))
    assert (table.names, cells(table)) == (NAMES, ANSWERS[:n_rows])


@pytest.mark.parametrize(
    ("headings", "names", "rows"),
    [
        ([["V1", "V2", "Q1", "Q2"], ["ResponseID", "Finished", "Age", "Sleep"]], 0, ANSWERS),
        ([NAMES, ["Who", "Share of it done", "How old are you?", "Hours of sleep"]], 0, ANSWERS),
        ([["Who", "Share of it done", "How old are you?", "Hours of sleep"], NAMES], 1, ANSWERS),
        (
            [["Respondent ID", "Done", "Age", "Sleep"], ["", "", "Open-Ended Response", "Response"]],
            0,
            ANSWERS,
        ),
        ([["Q1", "Q2"], ["Is it good?", "Do you come?"]], 0, CHOICES),
    ],
)
def test_other_exports(headings, names, rows):
    table = parse(as_csv([*headings, *rows]), "f")
    assert (table.names, cells(table)) == (headings[names], rows)


def test_statements_above_choices_are_skipped_or_kept_as_told():
    content = as_csv([["Q1", "Q2"], ["I like the shop", "I come on Sundays"], *CHOICES])
    with pytest.raises(InputError, match=r"line 2 .*--units.*--no-units"):
        parse(content, "f")
    assert cells(parse(content, "f", Layout(units=True))) == CHOICES
    assert len(parse(content, "f", Layout(units=False))) == len(CHOICES) + 1


def test_one_setting_skips_all_rows_of_unknown_headings(write):
    path = write(as_csv([NAMES, ["who", "done", "age", "sleep"], ["text", "int", "int", "real"], *ANSWERS]))
    with pytest.raises(InputError, match=r"line 2: .*--units"):
        read_dataset(path)
    assert cells(read_table(str(path), Layout(units=True))) == ANSWERS


def test_a_row_of_missing_values_below_units_is_kept():
    table = parse(b"tree,u,v\n,m,cm\nbox,NA,NA\noak,1,2\nelm,3,5\n", "f", Layout(units=True))
    assert table.column("tree").to_pylist() == ["box", "oak", "elm"]
