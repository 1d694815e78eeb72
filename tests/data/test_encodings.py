"""Text keeps its letters, whatever the file's encoding and the user's locale."""

import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcluster.data.formats import parse
from dcluster.data.tables.layout import Layout

WORDS = {
    "cp1252": ["Größe", "café", "São Paulo", "España", "Tromsø", "Preis in €", "m²", "°C", "été", "€", "£"],
    "utf-8": ["£", "™", "★★★", "Größe", "Москва", "東京", "€", "😀", "<meta charset=cp1251>é"],
}


@pytest.mark.parametrize(("encoding", "word"), [(key, word) for key in WORDS for word in WORDS[key]])
def test_letters_are_read_as_written(encoding, word):
    named = parse((f"{word},x\n" + "1.5,2\n" * 900).encode(encoding), "f")
    assert named.names == [word, "x"]
    assert len(named.notes) == (encoding != "utf-8")
    assert all(
        "Windows-1252" in note and word.split()[-1 if "€" in word else 0] in note and "--encoding" in note
        for note in named.notes
    )
    listed = parse(("name,x,y\n" + f"{word},1.5,2.25\n" * 20).encode(encoding), "f")
    assert set(listed.column("name").to_pylist()) == {word}


@pytest.mark.parametrize("words", ["Å Ö", "Æ Ø Å", "é è ê", "CÔTE ÎLE", "ä ö ü"])
def test_short_categories_keep_their_letters(words):
    cells = words.split() * 10
    table = parse(("name,x\n" + "".join(f"{cell},1.5\n" for cell in cells)).encode("cp1252"), "f")
    assert table.column("name").to_pylist() == cells


@pytest.mark.parametrize("encoding", WORDS)
def test_one_word_far_down_is_enough(encoding):
    word = WORDS[encoding][0]
    table = parse(("name,x\n" + "oak,1.5\n" * 50_000 + f"{word},2\n").encode(encoding), "f")
    assert table.column("name")[-1].as_py() == word


@given(st.text(st.characters(min_codepoint=0xA1, categories=["L", "S", "P"]), min_size=1, max_size=6))
def test_unicode_is_never_misread(word):
    word = unicodedata.normalize("NFC", word)
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        table = parse(f"{word},x\n1,2\n".encode(encoding), "f", Layout(header=True))
        assert (table.names, len(table)) == ([word, "x"], 1)


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "<meta charset=cp1252>"])
def test_utf8_may_start_like_another_format(name):
    assert parse(f"{name},Größe\n1.5,2\n".encode(), "f").names == [name, "Größe"]


def test_a_cyrillic_table_is_read():
    cities = ["Тверь", "Омск", "Киров"] * 30
    table = parse(("город;доход\n" + "".join(f"{city};1250\n" for city in cities)).encode("cp1251"), "f")
    assert table.column("город").to_pylist() == cities


def test_the_note_shows_a_wrong_guess():
    (note,) = parse("city,x\nŁódź,1\nGdańsk,2\n".encode("cp1250"), "f").notes
    assert "with '£ódŸ', 'Gdañsk';" in note
    assert "--encoding 'cp1250'" in note


def test_a_named_encoding_is_used():
    table = parse("Łódź,x\n1,2\n".encode("cp1250"), "f", Layout(encoding="cp1250"))
    assert (table.names, table.notes) == (["Łódź", "x"], ())


@pytest.mark.slow
def test_names_with_accents_work_in_an_ascii_locale(write):
    data = write("x,Zoë\n" + "".join(f"{i + i // 8 * 50},{i // 8}\n" for i in range(16)), "Noël.csv")
    labels = write("Chloë\n" + "0\n" * 8 + "1\n" * 8, "labels.csv")
    done = subprocess.run(
        [sys.executable, "-m", "dcluster", "score", data, "--target", "Zoë", "--labels", labels],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert "Chloë" in done.stdout
