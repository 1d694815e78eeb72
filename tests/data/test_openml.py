"""The real `openml` package against a server on loopback that speaks OpenML's protocol."""

import hashlib

import pytest

from dcluster.data import DatasetSpec
from dcluster.data.sources import openml_source
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset

ARFF = b"""@relation toy
@attribute key numeric
@attribute junk numeric
@attribute x numeric
@attribute year {58,60}
@attribute kind {a,b}
@data
1,9,0,58,a
{0 2, 2 255, 3 60, 4 b}
3,7,10,58,b
"""
DESCRIPTION = """<oml:data_set_description xmlns:oml="http://openml.org/openml">
  <oml:id>7</oml:id><oml:name>toy</oml:name><oml:version>1</oml:version>
  <oml:description>Generated.</oml:description><oml:format>ARFF</oml:format>
  <oml:upload_date>2020-01-01T00:00:00</oml:upload_date><oml:licence>Public</oml:licence>
  <oml:url>{url}/toy.arff</oml:url><oml:parquet_url>{url}/toy/toy.pq</oml:parquet_url>
  <oml:default_target_attribute>kind</oml:default_target_attribute>
  <oml:row_id_attribute>key</oml:row_id_attribute><oml:ignore_attribute>junk</oml:ignore_attribute>
  <oml:status>active</oml:status><oml:md5_checksum>{md5}</oml:md5_checksum>
</oml:data_set_description>"""
API = "/api/v1/xml/data/7"


@pytest.fixture
def openml(server, monkeypatch):
    monkeypatch.setenv("DCLUSTER_OPENML_SERVER", f"{server.url}/api/v1/xml")
    server.pages[API] = DESCRIPTION.format(url=server.url, md5=hashlib.md5(ARFF).hexdigest()).encode()
    server.pages["/toy.arff"] = ARFF
    return server


def test_a_dataset_is_fetched_once_and_the_users_own_setup_is_left_alone(openml, tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    dataset = load_dataset(DatasetSpec(openml=7, numeric=["year"]))
    assert (dataset.name, dataset.source, dataset.feature_names) == ("openml-7", "openml:7", ("x", "year"))
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[0, 58], [255, 60], [10, 58]], [0, 1, 1])

    as_in_a_shipped_job = DatasetSpec(target="class", sources=[{"openml": 7, "drop": ["junk", "year"]}])
    assert load_dataset(as_in_a_shipped_job).class_names == ("a", "b")
    with pytest.raises(InputError, match="no column 'kinf'"):
        load_dataset(DatasetSpec(openml=7, target="kinf"))
    assert openml.requests == [API, "/toy.arff"]
    assert not (tmp_path / "home").exists()


def test_an_unknown_dataset(openml):
    with pytest.raises(InputError, match=r"dataset 8 from OpenML: .*404"):
        load_dataset(DatasetSpec(openml=8))


def test_a_silent_server(openml, monkeypatch):
    monkeypatch.setattr(openml_source, "SILENCE_SECONDS", 0.3)
    openml.pages[API] = lambda handler: handler.stay_silent()
    with pytest.raises(InputError, match=r"did not answer in 0\.3 s"):
        load_dataset(DatasetSpec(openml=7))
    assert openml.requests == [API]


def test_half_a_dataset_is_never_loaded(openml):
    openml.pages["/toy.arff"] = ARFF.removesuffix(b"3,7,10,58,b\n")  # still valid ARFF
    with pytest.raises(InputError, match="damaged"):
        load_dataset(DatasetSpec(openml=7))
    openml.pages["/toy.arff"] = ARFF
    assert len(load_dataset(DatasetSpec(openml=7)).X) == 3
