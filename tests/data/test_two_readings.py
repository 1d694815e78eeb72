"""A cell or a first row that can be read in two ways is settled by the rest of the file, or refused."""

import io

import numpy as np
import pandas as pd
import pytest

from dcluster.data.formats import parse
from dcluster.errors import InputError
from dcluster.preprocess import read_dataset

SMALL = "3.5,2.25,7.5\n4.5,1.75,6.25\n2.5,3.5,8.5\n5.25,2.5,6.5\n3.75,1.5,7.75\n4.25,3.25,9.5\n"
LARGE = "1500,2900,1100\n2800,1200,2500\n1100,2300,2950\n2400,1700,1300\n1950,2650,2100\n2950,1050,1800\n"
RATINGS = "1,3,2\n4,1,5\n0,2,2\n3,0,4\n2,5,0\n5,4,1\n"


def sheet(rows):
    pd.DataFrame(rows).to_excel(buffer := io.BytesIO(), header=False, index=False)
    return buffer.getvalue()


def rows_of(text):
    return np.loadtxt(io.StringIO(text), delimiter=",").tolist()


@pytest.mark.parametrize(
    ("content", "with_comma", "with_point"),
    [
        ("x;n\n647;1\n1.547;3\n", [647, 1547], [647, 1.547]),
        ("x;n\n45.000;1\n52.300;3\n", [45_000, 52_300], [45, 52.3]),
        ("x,n\n647,1\n1.547,3\n", [647, 1547], [647, 1.547]),
        ("x\tn\n2\t1\n1.450\t3\n", [2, 1450], [2, 1.45]),
        ("x\n647\n1.547\n", [647, 1547], [647, 1.547]),
        ("x\n647\n1,547\n", [647, 1.547], [647, 1547]),
        (
            "x,n\n647,1.5\n1.547,2\n2.112,2\n3.918,2\n1.201,2\n4.004,2\n",
            [647, 1547, 2112, 3918, 1201, 4004],
            [647, 1.547, 2.112, 3.918, 1.201, 4.004],
        ),
        ("1,234\n2,500\n", [1.234, 2.5], [1234, 2500]),
        (sheet([["x", "n"], ["1.450", 1.5], ["2.300", 3.5]]), [1450, 2300], [1.45, 2.3]),
        (sheet([["x", "n"], ["1,450", 1], [2.125, 3]]), [1.45, 2.125], [1450, 2.125]),
    ],
    ids=range(10),
)
def test_a_mark_that_may_be_between_thousands_is_read_as_told(write, content, with_comma, with_point):
    path = write(content)
    with pytest.raises(InputError, match="--decimal"):
        read_dataset(path)
    assert read_dataset(path, decimal=",").X[:, 0].tolist() == with_comma
    assert read_dataset(path, decimal=".").X[:, 0].tolist() == with_point


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;n\n647;1\n1.547;3\n1.200.000;4\n", [647, 1547, 1_200_000]),
        ("x;n\n647;1,75\n1.547;3\n", [647, 1547]),
        ("x;n\n647;1.75\n1.547;3\n", [647, 1.547]),
        ("x;n\n6.470e+02;1,75\n1.547e+03;3\n", [647, 1547]),
        ("x;n\n0.647;1\n1.547;3\n", [0.647, 1.547]),
        ("x,n\n3,1\n1.547,3\n4.125,4\n", [3, 1.547, 4.125]),
        ("x n\n1.450 1\n8.200 3\n", [1.45, 8.2]),
        ("x;n\n1,2;1,75\n1,3;3\n", [1.2, 1.3]),
        ("x;n\n1,75;52.52\n3;48.1\n", [1.75, 3]),
        ("x\n1,5\n2\n3,75\n", [1.5, 2, 3.75]),
        ("12,30\n14,7\n11,25\n", [12, 14, 11]),
        (sheet([["x"], [647], [1.547], [1.45]]), [647, 1.547, 1.45]),
        (sheet([["x"], [1.547], ["2,5"]]), [1.547, 2.5]),
    ],
    ids=range(13),
)
def test_the_rest_of_the_file_settles_a_mark(write, content, expected):
    assert read_dataset(write(content)).X[:, 0].tolist() == expected


def test_typed_cells_keep_their_value_under_a_decimal_comma(write):
    path = write(sheet([["x", "y"], [1.547, "1.450"], [2.5, "650"]]))
    assert read_dataset(path, decimal=",").X.tolist() == [[1.547, 1450], [2.5, 650]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("other", [[4, 7, 9], [4.5, 7.25, 9]])
@pytest.mark.parametrize("answers", [["1,2", "1,3", "2,3,4"], ["1,2", "3", "2,3"], ["3,1", "2,4", "1,2"]])
def test_lists_of_answers_are_never_taken_for_decimals(write, separator, other, answers):
    path = write(pd.DataFrame({"x": other, "q": answers}).to_csv(index=False, sep=separator))
    with pytest.raises(InputError, match="--nominal"):
        read_dataset(path)
    dataset = read_dataset(path, nominal="q")
    assert dataset.feature_names == ("x", *(f"q={answer}" for answer in sorted(answers)))


def test_a_comma_beside_decimal_points_is_a_decimal_mark_only_if_told(write):
    path = write('x,y\n1.5,"120,80"\n2.25,"135,90"\n')
    with pytest.raises(InputError, match=r"'120,80' .*--decimal ','.*--nominal 'y'"):
        read_dataset(path)
    assert read_dataset(path, decimal=",").X.tolist() == [[1.5, 120.8], [2.25, 135.9]]


def test_lines_of_one_number_or_two_are_read_as_told(write):
    path = write("1,5\n2,7\n4,1\n")
    with pytest.raises(InputError, match=r"line 1: '1,5' .*--decimal ','.*--separator ','"):
        read_dataset(path)
    assert read_dataset(path, decimal=",").X.tolist() == [[1.5], [2.7], [4.1]]
    assert read_dataset(path, separator=",").X.tolist() == [[1, 5], [2, 7], [4, 1]]


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("2019,2020,2021", SMALL),
        ("400.5,401.0,401.5", SMALL),
        ("1,2,3", SMALL),
        ("1,2,3", LARGE),
        ("0,1,2", SMALL),
        ("0,1,2", LARGE),
        ("total,2019,2020", LARGE),
    ],
)
def test_numbers_that_are_plainly_names_are_a_header(write, header, body):
    dataset = read_dataset(write(f"{header}\n{body}"))
    assert (dataset.feature_names, dataset.X.tolist()) == (tuple(header.split(",")), rows_of(body))


@pytest.mark.parametrize(
    ("first", "body"),
    [("2019,2020,2021", LARGE), ("1990,2000,2015", LARGE), ("731,105,412", SMALL), ("0,1,2", RATINGS)],
)
@pytest.mark.parametrize("as_sheet", [False, True])
def test_numbers_that_may_be_names_are_read_as_told(write, first, body, as_sheet):
    text = f"{first}\n{body}"
    path = write(sheet(rows_of(text)) if as_sheet else text)
    with pytest.raises(InputError, match=r"1 may be column names or data.*--no-header"):
        read_dataset(path)
    assert read_dataset(path, header=True).X.tolist() == rows_of(body)
    assert read_dataset(path, header=False).X.tolist() == rows_of(text)


@pytest.mark.parametrize(
    "text",
    [
        "3.25,lost,7.25\n" + SMALL,
        "1.5,rare\n1.25,a\n2.5,a\n1.75,b\n2.25,a\n1.5,b\n",
        "ham\tsee you at noon\nspam\twin a prize\nham\tcall me\n",
        "my parcel is very late\nthe box was wet\nhello\nplease send me another one\n",
    ],
)
def test_words_that_may_be_data_are_not_taken_for_names(text):
    with pytest.raises(InputError, match="line 1 may be column names or data"):
        parse(text.encode(), "f")


def test_years_below_a_title_and_beside_row_names():
    table = parse(b"Harvest,,\n,2019,2020\noak,3.5,2\nelm,4.5,7\n", "f")
    assert (table.names, table.row_names) == (["column1", "2019", "2020"], "column1")


WRITERS = {
    "pandas": lambda frame: frame.to_csv(),
    "pandas without an index": lambda frame: frame.to_csv(index=False),
    "pandas without names": lambda frame: frame.set_axis(range(frame.shape[1]), axis=1).to_csv(),
    "R and Excel": lambda frame: frame.to_csv(index=False, float_format="%.15g"),
    "NumPy": lambda frame: frame.to_csv(index=False, header=False, sep=" ", float_format="%.18e"),
    "three decimals": lambda frame: (frame * 1.0).to_csv(index=False, header=False, float_format="%.3f"),
}


def random_frame(rng):
    kinds = [
        lambda: rng.uniform(1, 9, 40).round(3),
        lambda: rng.normal(5, 1, 40).round(1),
        lambda: rng.integers(1, 6, 40),
        lambda: rng.integers(300, 9000, 40),
    ]
    return pd.DataFrame({f"x{i}": kinds[rng.integers(4)]() for i in range(rng.integers(1, 5))})


@pytest.mark.parametrize("writer", WRITERS)
def test_what_programs_write_needs_no_setting(write, writer):
    rng = np.random.default_rng(0)
    for frame in (random_frame(rng) for _ in range(25)):
        assert read_dataset(write(WRITERS[writer](frame))).X.tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize("separator", ";\t")
def test_a_table_with_decimal_commas_is_read_rightly_or_refused(write, separator):
    rng, swap = np.random.default_rng(1), str.maketrans(",.", ".,")
    for frame in (random_frame(rng) for _ in range(25)):
        path = write(frame.map(lambda x: f"{x:,}".translate(swap)).to_csv(index=False, sep=separator))
        try:
            X = read_dataset(path).X
        except InputError as error:
            assert "--decimal" in str(error)  # noqa: PT017
            X = read_dataset(path, decimal=",").X
        assert X.tolist() == frame.to_numpy().tolist()
