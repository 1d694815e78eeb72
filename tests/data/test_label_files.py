"""Files of labels and constraints: how they find their rows, how they are read, and what a label means."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import dcluster
from dcluster.algorithms.multiobjective.members import stack_labelings
from dcluster.data import DataRows, DatasetSpec, as_labels, read_constraints, read_labelings
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset, read_dataset
from dcluster.preprocess.datasets.chunked_labelings import read_large_labelings

K = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]
MIXED = [7, 2, 11, 0, 5, 9, 3, 1, 10, 6, 8, 4]
NAMES = [f"p{i}" for i in range(12)]
POINTS = pd.DataFrame({"x": np.add(K, 0.25), "y": np.arange(12) / 8})


def excel(frame):
    frame.to_excel(buffer := io.BytesIO())
    return buffer.getvalue()


def r_table(frame, quote='"'):
    """As R's write.table: the header has no field for the row names."""
    lines = [" ".join([f"{quote}{name}{quote}", *map(str, row)]) for name, *row in frame.itertuples()]
    return "\n".join([" ".join(f"{quote}{name}{quote}" for name in frame), *lines, ""])


WRITERS = {
    "to_csv": lambda frame: frame.to_csv(),
    "to_csv twice": lambda frame: pd.read_csv(io.StringIO(frame.to_csv()), dtype=str).to_csv(),
    "to_parquet": lambda frame: frame.to_parquet(),
    "a named index": lambda frame: frame.rename_axis("key").to_parquet(),
    "to_excel": excel,
    "write.csv": lambda frame: frame.rename(index=str).to_csv(quoting=2),
    "write.table": r_table,
}


def labels(path, dataset, match_by=None):
    return read_labelings(path, replace(dataset.rows(), match_by=match_by)).to_dict("list")


def shuffled(ids, name="part"):
    return pd.DataFrame({"k": K, name: ids}).iloc[MIXED]


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("names", [NAMES, [*range(1, 13)]])
def test_row_names_are_no_feature_and_match_the_rows(write, writer, names):
    dataset = read_dataset(write(writer(POINTS.set_axis(names))))
    assert dataset.feature_names == ("x", "y")
    assert labels(write(writer(pd.DataFrame({"k": K}, names).iloc[MIXED]), "k"), dataset) == {"k": K}


@pytest.mark.parametrize("id_column", ["part", None])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NAMES, NAMES),
        ([f"{i:03}" for i in range(12)], [f"{i:03}" for i in range(12)]),
        ([f"{i:03}" for i in range(12)], range(12)),
        (range(50, 62), np.arange(50.0, 62)),
        (np.arange(50.0, 62), range(50, 62)),
        (range(99_995, 100_007), [*range(99_995, 100_000), "1e+05", *range(100_001, 100_007)]),
        (["7", "07", "007", *NAMES[3:]], ["7", "07", "007", *NAMES[3:]]),
        (["=a", *NAMES[1:]], ["'=a", *NAMES[1:]]),
    ],
)
def test_ids_in_any_column_and_spelling(write, ours, theirs, id_column):
    data = POINTS.assign(part=ours)[["part", "x", "y"]].to_csv(index=False)
    dataset = read_dataset(write(data), id=id_column, drop=[] if id_column else ["part"])
    assert labels(write(shuffled(theirs).to_csv(index=False), "k.csv"), dataset) == {"k": K}


def test_row_names_without_quotes(write):
    dataset = read_dataset(write(r_table(POINTS.set_axis(NAMES), "")))
    assert labels(write(r_table(pd.DataFrame({"k": K}, NAMES).iloc[MIXED], ""), "k"), dataset) == {"k": K}


def test_the_column_of_the_same_name_counts_before_row_names(write):
    dataset = read_dataset(write(POINTS.assign(part_id=MIXED).to_csv()))
    assert labels(write(shuffled(MIXED, "part_id").to_csv(index=False), "k.csv"), dataset) == {"k": K}


@pytest.mark.parametrize(
    "index", [range(12), range(1, 13), range(0, 24, 2), [*range(6)] * 2, [*range(1, 7)] * 2]
)
@pytest.mark.parametrize("ids", [None, NAMES])
def test_row_names_that_only_count_leave_the_order(write, index, ids):
    path = write(pd.DataFrame({"k": K}, index).to_csv())
    assert read_labelings(path, DataRows(12, ids)).to_dict("list") == {"k": K}


def test_counting_row_names_beside_numbered_ids(write):
    path = write(pd.DataFrame({"k": K}).to_csv())
    assert read_labelings(path, DataRows(12, np.arange(1, 13))).k.tolist() == K
    for data in (POINTS.set_axis(MIXED).to_csv(), POINTS.assign(part_id=MIXED).to_csv(index=False)):
        dataset = read_dataset(write(data, "shuffled.csv"))
        with pytest.raises(InputError, match=r"row names may be row numbers, or the data's .*--match-by"):
            labels(path, dataset)
        assert labels(path, dataset, "order") == labels(path, dataset, "number") == {"k": K}
        assert labels(path, dataset, "id") == {"k": [K[row] for row in MIXED]}


def blobs(seed, n_rows=200):
    X, y = make_blobs(n_rows, centers=3, cluster_std=1.5, random_state=seed)
    return pd.DataFrame(X, columns=["x", "y"]).assign(k=y)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "write.table"])
@pytest.mark.parametrize(("seed", "by"), [(0, None), (1, None), (2, "x"), (3, "y")])
def test_shuffled_row_names_are_refused_until_a_flag_says_whether_they_hold(write, writer, seed, by):
    frame = blobs(seed).set_axis(np.arange(200) + (writer == "write.table"))
    mixed = frame.sort_values(by) if by else frame.sample(frac=1, random_state=seed)
    path = write(WRITERS[writer](mixed[["k"]]), "k")
    for data, how in ((frame, "number"), (mixed, "order")):
        dataset = read_dataset(write(data[["x", "y"]].to_csv(index=False)))
        with pytest.raises(InputError, match=r"--match-by 'number'.*--match-by order"):
            labels(path, dataset)
        assert labels(path, dataset, how) == {"k": data.k.tolist()}


@pytest.mark.parametrize("ids", [MIXED, range(1, 13), NAMES])
@pytest.mark.parametrize("lines", [range(12), MIXED])
@pytest.mark.parametrize("extra", [{"certainty": 1.0}, {"cluster_name": list("aaaabbbbcccc")}])
def test_the_row_numbers_that_select_writes_hold_beside_any_ids_and_in_any_order(write, ids, lines, extra):
    written = pd.DataFrame({"row": range(12), "cluster": K} | extra).iloc[list(lines)]
    path = write(written.to_csv(index=False), "k.csv")
    for column in ("id", None):
        dataset = read_dataset(write(POINTS.assign(id=ids).to_csv(index=False)), id=column)
        assert labels(path, dataset) == {"cluster": K}


@pytest.mark.parametrize(("name", "given"), [("id", None), ("member_id", None), ("member_id", "member_id")])
def test_a_column_id_from_0_is_refused_where_it_could_be_the_ids_or_the_row_numbers(write, name, given):
    data = write(POINTS.assign(**{name: MIXED}).to_csv(index=False))
    path = write(pd.DataFrame({"id": range(12), "cluster": K}).to_csv(index=False), "k.csv")
    dataset, by_id = read_dataset(data, id=given), {"cluster": [K[row] for row in MIXED]}
    with pytest.raises(InputError, match=rf"'id' may be row numbers, or the data's values of '{name}'"):
        labels(path, dataset)
    assert (labels(path, dataset, "number"), labels(path, dataset, "id")) == ({"cluster": K}, by_id)
    assert name != "id" or labels(path, read_dataset(data, id="id")) == by_id


@pytest.mark.parametrize("ids", [range(1, 13), NAMES])
def test_a_column_id_from_0_that_cannot_be_the_ids_numbers_the_rows(write, ids):
    path = write(pd.DataFrame({"id": range(12), "cluster": K}).to_csv(index=False), "k.csv")
    assert labels(path, read_dataset(write(POINTS.assign(id=ids).to_csv(index=False)))) == {"cluster": K}


@pytest.mark.parametrize("how", ["id", "number"])
def test_a_file_without_the_names_to_match_by_is_refused(write, how):
    with pytest.raises(InputError, match=f"no column with the {how} of each row"):
        labels(
            write(pd.DataFrame({"k": K}).to_csv(index=False), "k.csv"),
            read_dataset(write(POINTS.to_csv())),
            how,
        )


@pytest.mark.parametrize("ids", [range(500, 512), range(1, 13)])
@pytest.mark.parametrize(("ours", "theirs"), [("part_id", "part"), ("part_id", "piece"), ("part", "part")])
def test_whole_numbers_are_ids_under_any_name(write, ids, ours, theirs):
    dataset = read_dataset(write(POINTS.assign(**{ours: ids}).to_csv(index=False)))
    assert labels(write(shuffled(ids, theirs).to_csv(index=False), "k.csv"), dataset) == {"k": K}


def test_names_match_names_beside_an_id_column_that_is_called_alike(write):
    dataset = read_dataset(write(POINTS.assign(part_id=MIXED, part=NAMES).to_csv(index=False)), id="part_id")
    assert labels(write(shuffled(NAMES).to_csv(index=False), "k.csv"), dataset) == {"k": K}


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
@pytest.mark.parametrize("step", ["D", "h", "250ms"])
def test_moments_match_between_formats(write, zone, step):
    moments = pd.date_range("2021-03-01", periods=12, freq=step, tz=zone)
    for ours, theirs in (("to_csv", "to_parquet"), ("to_parquet", "to_csv")):
        dataset = read_dataset(write(WRITERS[ours](POINTS.set_axis(moments))))
        path = write(WRITERS[theirs](pd.DataFrame({"k": K}, moments).iloc[MIXED]), "k")
        assert labels(path, dataset) == {"k": K}


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
@pytest.mark.parametrize("names", [None, ["site", "visit"]])
def test_the_levels_of_an_index_name_the_rows_together(write, writer, names):
    index = pd.MultiIndex.from_product([list("abc"), range(4)], names=names)
    dataset = read_dataset(write(WRITERS[writer](POINTS.set_axis(index))))
    assert names or dataset.feature_names == ("x", "y")
    path = write(WRITERS[writer](pd.DataFrame({"k": K}, index).iloc[MIXED]), "k")
    assert labels(path, dataset) == {"k": K}


@pytest.mark.parametrize(("ids", "name"), [(NAMES, "part"), (NAMES, "other"), (range(50, 62), "part")])
def test_a_few_ids_that_match_are_enough_to_refuse(write, ids, name):
    dataset = read_dataset(write(POINTS.assign(part=ids).to_csv(index=False)), drop=["part"])
    path = write(shuffled([*ids[:3], *range(103, 112)], name).to_csv(index=False), "k.csv")
    with pytest.raises(InputError, match="line 2: no row has the id '107'"):
        labels(path, dataset)


@pytest.mark.parametrize(
    "call",
    [
        lambda k: dcluster.score(POINTS, k, ["silhouette"]),
        lambda k: dcluster.score(POINTS, {"k": k}, ["silhouette"]),
        lambda k: dcluster.score(POINTS, k.to_frame(), ["silhouette"]),
        lambda k: dcluster.rvalue(POINTS, k, k=2),
        lambda k: stack_labelings([pd.Series(K), k]),
    ],
    ids=range(5),
)
@pytest.mark.filterwarnings("error")
def test_a_series_in_another_order_is_refused(call):
    call(pd.Series(K))
    with pytest.raises(InputError, match="index in another order"):
        call(pd.Series(K).iloc[MIXED])


@pytest.mark.parametrize("name", ["part", "", "other"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ids: ["p7", "P2", *ids[2:]], "line 3: no row has the id 'P2'. One has 'p2'"),
        (lambda ids: ["p7", "p7", *ids[2:]], "line 3: the id 'p7' was used before"),
        (lambda ids: [*ids, "q"], "line 14: no row has the id 'q'"),
        (lambda ids: ids[1:], "11 rows of labels, but the data has 12. It lacks the id 'p7'"),
    ],
)
def test_ids_that_match_in_part_are_refused(write, name, change, message):
    text = f"{name},k\n" + "".join(f"{each},1\n" for each in change([NAMES[i] for i in MIXED]))
    with pytest.raises(InputError, match=message):
        read_labelings(write(text), DataRows(12, NAMES, "part"))


def test_row_names_that_agree_do_not_hide_a_wrong_id(write):
    dataset = read_dataset(write(POINTS.assign(part=NAMES).to_csv()), id="part")
    path = write(shuffled(["q", *NAMES[1:]], "key").reset_index(drop=True).to_csv(), "k.csv")
    with pytest.raises(InputError, match="line 5: no row has the id 'q'"):
        labels(path, dataset)


def test_ids_alone_are_no_clustering(write):
    with pytest.raises(InputError, match="no column of labels"):
        read_labelings(write("\n".join(["part", *NAMES])), DataRows(12, NAMES, "part"))


def test_many_small_clusters_are_no_ids(write):
    path = write(pd.DataFrame({"k": K, "fine": [0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 9]}).to_csv(index=False))
    assert [*read_labelings(path, DataRows(12, np.arange(12)))] == ["k", "fine"]


def test_constraints_find_rows_as_labels_do(write):
    dataset = read_dataset(write(POINTS.set_axis(NAMES).to_csv()))
    assert read_constraints(write("p3,p10,ML\n", "c"), dataset.rows()).must_link.tolist() == [[3, 10]]
    with pytest.raises(InputError, match="line 2: no row has the id 'P4'"):
        read_constraints(write("p3,p10,ML\np3,P4,CL\n", "c"), dataset.rows())


@pytest.mark.parametrize(
    ("data", "column"),
    [
        (r_table(POINTS.set_axis(range(1, 13))), "column1"),
        (POINTS.assign(id=range(1, 13)).to_csv(index=False), "id"),
        (POINTS.assign(customer=range(1, 13)).to_csv(index=False), "customer"),
    ],
)
def test_whole_numbers_in_pairs_are_what_they_alone_can_be_and_else_refused(write, data, column):
    def pair(a, b, **settings):
        rows = read_dataset(write(data), **settings).rows()
        return read_constraints(write(f"a,b,link\n{a},{b},ML\n", "c"), rows).must_link.tolist()

    assert (pair(0, 2), pair(1, 12)) == ([[0, 2]], [[0, 11]])
    with pytest.raises(InputError, match=rf"row numbers from 0 or by values of '{column}'.*--match-by.*--id"):
        pair(1, 2)
    assert pair(1, 2, match_by="number") == pair(1, 2, id=column, match_by="number") == [[1, 2]]
    assert pair(1, 2, match_by="id") == pair(1, 2, id=column) == [[0, 1]]


@pytest.mark.parametrize("separator", [":", ","])
@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_companions_are_written_as_the_data_is_or_plainly(write, separator, encoding):
    ids = [f"ж{i}" for i in range(12)]
    data = write(("a:b\nc:d\n" + POINTS.assign(part=ids).to_csv(index=False, sep=":")).encode("cp1251"))
    path = write(shuffled(ids).to_csv(index=False, sep=separator).encode(encoding), "k.csv")
    settings = {"id": "part", "encoding": "cp1251", "separator": ":", "skip_rows": 2}
    dataset = load_dataset(DatasetSpec(path=data, labels=path, **settings))
    assert dataset.y.tolist() == K
    pairs = write("a,b,link\nж1,ж9,CL\n".replace(",", separator).encode(encoding), "c.csv")
    assert read_constraints(pairs, dataset.rows()).cannot_link.tolist() == [[1, 9]]


def test_the_sheet_holds_for_a_companion_with_several(write, tmp_path):
    for name, frame in (("data", POINTS), ("k", pd.DataFrame({"k": K}))):
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx") as book:
            frame[::-1].to_excel(book, sheet_name="May", index=False)
            frame.to_excel(book, sheet_name="June", index=False)
    dataset = read_dataset(tmp_path / "data.xlsx", sheet="June")
    assert labels(tmp_path / "k.xlsx", dataset) == {"k": K}
    assert labels(write(excel(pd.DataFrame({"k": K})), "one.xlsx"), dataset) == {"k": K}


@pytest.mark.slow
def test_large_labels_stay_in_chunks_only_in_the_order_of_the_data(write, monkeypatch):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "1")
    rows = read_dataset(write(POINTS.assign(part=NAMES).to_parquet(), "data.parquet"), id="part").rows()
    found, _ = read_large_labelings(str(write(shuffled(NAMES).sort_index().to_parquet(), "a.parquet")), rows)
    assert {name: each.compute().tolist() for name, each in found.items()} == {"k": K}
    path = str(write(shuffled(NAMES).to_parquet(), "b.parquet"))
    assert read_large_labelings(path, rows) is None
    assert read_labelings(path, rows).to_dict("list") == {"k": K}


@pytest.mark.parametrize(
    ("cells", "codes", "note"),
    [
        ("1.1 1.10 1.2", [0, 1, 2], ""),
        ("01 1 2", [0, 1, 2], ""),
        ("1 1.0 2 -1.000e+00", [0, 0, 1, -1], ""),
        ("east East west", [0, 0, 1], "took 'east' in 'k' for 'East'"),
        ("a A b", [1, 0, 2], ""),
        ("1 2 2b", [0, 1, 2], ""),
        ("EU NA APAC", [1, 2, 0], ""),
        ("K Na Ca", [1, 2, 0], ""),
        ("0 NA 1", [0, -1, 1], ""),
        ("0 -2 1 -3", [0, -1, 1, -1], "'-3' and '-2' in 'k' for noise"),
        ("5 -2 7", [1, 0, 2], ""),
        ("0 1 999", [0, 1, -1], "'999' in 'k' for noise"),
        ("1 2 Outlier", [0, 1, -1], "'Outlier' in 'k' for noise"),
        ("a b Outlier", [1, 2, 0], ""),
    ],
)
def test_a_label_is_a_name_in_a_file_and_in_a_target(write, cells, codes, note):
    column = cells.split() * 3
    frame = read_labelings(write("\n".join(["k", *column]), "k.csv"), DataRows(len(column)))
    dataset = read_dataset(write("x,k\n" + "".join(f"{i}.5,{c}\n" for i, c in enumerate(column))), target="k")
    assert frame.k.tolist() == dataset.y.tolist() == codes * 3
    for notes in (frame.attrs["notes"], dataset.treatment):
        assert pd.Series(["; ".join(notes)]).str.contains(note).all()


@pytest.mark.parametrize("name", ["group {}", "Type {} B", "#{}", "2020-0{}", "{}/9"])
@pytest.mark.parametrize("header", ["", "k\n", "my group\n"])
def test_a_lone_column_of_names_is_not_cut(write, name, header):
    path = write(header + "".join(name.format(k + 1) + "\n" for k in K))
    assert read_labelings(path, DataRows(12)).to_numpy().T.tolist() == [K]


def test_noise_codes_in_python_and_turned_off(write):
    with pytest.warns(UserWarning, match="for noise"):
        assert as_labels([0, -3, 1, -1]).tolist() == [0, -1, 1, -1]
    assert read_labelings(write("k\n0\n-2\n1\n"), DataRows(3), noise=[]).k.tolist() == [1, 0, 2]
