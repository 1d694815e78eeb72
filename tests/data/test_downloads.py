import hashlib
import logging
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcluster.data import DatasetSpec, redact
from dcluster.data.files import download
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset, read_dataset

CSV = b"x,y\n1,2\n3,4\n5,7\n"


def cached(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_file_is_fetched_once_and_again_if_its_copy_is_damaged(server):
    server.pages["/my%20set.csv"] = CSV
    url = f"{server.url}/my%20set.csv"
    assert [read_dataset(url).name for _ in range(2)] == ["my set"] * 2
    download.download(url).write_bytes(CSV[:-4])
    assert len(server.requests) == 1
    assert len(read_dataset(url).X) == 3
    assert len(server.requests) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no XDG_CACHE_HOME")
def test_the_cache_is_in_the_usual_place_unless_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("DCLUSTER_CACHE_DIR", "")
    assert download.cache_dir() == tmp_path / "dcluster"
    monkeypatch.setenv("DCLUSTER_CACHE_DIR", str(tmp_path / "mine"))
    assert download.cache_dir() == tmp_path / "mine"


def test_racing_downloads_all_get_the_whole_file(server):
    server.pages["/a.csv"] = CSV
    with ThreadPoolExecutor(6) as pool:
        assert {len(dataset.X) for dataset in pool.map(read_dataset, [f"{server.url}/a.csv"] * 6)} == {3}


def test_the_checksum_is_checked(server, tmp_path):
    server.pages["/a.csv"] = CSV
    with pytest.raises(InputError, match="damaged or has changed"):
        load_dataset(DatasetSpec(url=f"{server.url}/a.csv", sha256="0" * 64))
    assert cached(tmp_path) == []
    spec = DatasetSpec(url=f"{server.url}/a.csv", sha256=hashlib.sha256(CSV).hexdigest().upper())
    assert len(load_dataset(spec).X) == 3


def test_a_page_that_is_no_table_does_not_stay_in_the_cache(server):
    server.pages["/a.csv"] = b"<html>Down for maintenance</html>"
    with pytest.raises(InputError, match="web page"):
        read_dataset(f"{server.url}/a.csv")
    server.pages["/a.csv"] = CSV
    assert len(read_dataset(f"{server.url}/a.csv").X) == 3


def trickle(handler):
    handler.answer(b"", length=10**6)
    try:
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b"1")
    except ConnectionError:
        pass


@pytest.mark.parametrize(
    ("page", "limit", "message"),
    [
        (None, None, "answered 404"),
        (lambda handler: handler.answer(CSV[:-4], length=len(CSV)), None, "cut off"),
        (lambda handler: handler.stay_silent(), "SILENCE_SECONDS", "silent for 0.2 s"),
        (trickle, "DEADLINE_SECONDS", "not complete after 0.2 s"),
        (lambda handler: None, None, "cannot be reached"),
    ],
)
def test_a_failure_leaves_no_copy_and_shows_no_secret(server, tmp_path, monkeypatch, page, limit, message):
    if limit:
        monkeypatch.setattr(download, limit, 0.2)
    server.pages["/a.csv"] = page
    url = server.url.replace("://", "://me:hunter2@") + "/a.csv?token=hunter3"
    with pytest.raises(InputError, match=message) as caught:
        read_dataset(url)
    assert "hunter" not in "".join(traceback.format_exception(caught.value))
    assert cached(tmp_path) == []


def test_secrets_reach_the_server_and_nothing_else(server, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    server.pages["/a.csv"] = CSV
    dataset = read_dataset(server.url.replace("://", "://me:hunter2@") + "/a.csv?token=hunter3/x.y")
    assert server.requests == ["/a.csv?token=hunter3/x.y"]
    assert dataset.name == "a"
    assert "hunter" not in f"{dataset} {caplog.text} {cached(tmp_path)}"


def test_keys_in_an_s3_url_are_refused_unseen():
    with pytest.raises(InputError, match=r"s3://\*\*\*@bucket/a.csv: .* AWS_ACCESS_KEY_ID"):
        read_dataset("s3://key:se/cret@bucket/a.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://me:p@ss@host/a.csv", "https://***@host/a.csv"),
        ("https://me:p?ss@host/a.csv", "https://***@host/a.csv"),
        ("https://token@host/a.csv?sig=1&e=me@x", "https://***@host/a.csv?***"),
        ("https://me:it's@host/a b?e=me@x&sig=1", "https://***@host/a b?***"),
        ("s3://key:/se/cret@bucket/a", "s3://***@bucket/a"),
        ('url = "https://host/a?secret"\nname = "a@b?"', 'url = "https://host/a?***"\nname = "a@b?"'),
        ("abfs://box/a?sig=1", "abfs://box/a?***"),
        ("http://host:80/a@b", "http://host:80/a@b"),
        ("s3://bucket/part?.csv", "s3://bucket/part?.csv"),
        ("/home/me@x/a?b=c", "/home/me@x/a?b=c"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == redact(expected) == expected
