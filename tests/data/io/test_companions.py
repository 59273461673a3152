"""Labels, candidates, item files, and MovieLens by name."""

import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets import movielens
from robustrec.data.loading import load, read_candidates, read_columns, read_labels, read_profiles

FRAME = pd.DataFrame({"user": ["007", "7", "NA"], "item": [1, 2, 3], "rating": [1, 3, 5]})
RATINGS = load(FRAME).ratings  # users in the order 7, NA, 007


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "side.txt").write_bytes(text.encode("cp1252"))
        return tmp_path / "side.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "007\t1\n7\t0\ngone\t1",
        "Is Fake;User ID\nTRUE;007\nfalse;7\n;NA\nyes;gone",
        "who,bad\n007,1.0\n7,0\ngone,0",
    ],
)
def test_labels(text, file):
    labels, notes = read_labels(file(text), RATINGS)
    assert list(labels) == [0, -1, 1]
    assert "1 account with no ratings" in " ".join(notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,fake\n7,0\n007,2", "line 3: the label '2'"),
        ("7,0\nNA,0\n7,1", "line 3: '7' is labelled both"),
        ("x,0\ny,1", "labels no account"),
        ("", "labels no account"),
        ("7\n007", "cannot find"),
    ],
)
def test_bad_labels(text, message, file):
    with pytest.raises(InputError, match=message):
        read_labels(file(text), RATINGS)


def test_candidates(file):
    for source in (
        file("item,user\n2,007\n\n2,007\n9,NA"),
        pd.DataFrame({"user": ["007", "NA"], "item": [2, 9]}),
    ):
        assert read_candidates(source, RATINGS).to_numpy().tolist() == [["007", "2"], ["NA", "9"]]
    with pytest.raises(InputError, match="Put the user first"):
        read_candidates(file("2,007\n1,NA"), RATINGS)


def test_what_other_programs_wrote(file):
    assert read_profiles(file("944\t38\t55")).to_numpy().tolist() == [["944", "38", 55]]
    lists = read_columns(file("score,item,user\n0.5,b,u\n0.7,a,u"), ["user", "item"], ["rank", "score"])
    assert lists.to_dict("list") == {"user": ["u", "u"], "item": ["b", "a"], "score": [0.5, 0.7]}
    assert read_columns(file("user,item\n"), ["user", "item"]).empty
    with pytest.raises(InputError, match="line 3: the score 'nan'"):
        read_columns(file("user,item,score\nu,a,1\nu,b,nan"), ["user", "item", "score"])


@pytest.mark.parametrize(
    "text",
    [
        "1|Léon, II|01-Jan-1995||http://x|1|0\n2|Up|01-Jan-1995||http://y|1|1\n9|Z||||0|0",
        "1::Léon, II::Crime\n2::Up::Crime|Drama\n9::Z::Drama",
        'movieId,title,genres\n1,"Léon, II",Crime\n2,Up,Crime|Drama\n3,,(no genres listed)',
        "Category;Product name;id\ncrime;Léon, II;1\nDrama, Crime;Up;2",
        "sku\tname\tCrime\tDrama\n1\tLéon, II\t1\t0\n2\tUp\t1\t1\n9\tZ\t0\t0",
    ],
)
def test_item_files(text, file):
    dataset = load(FRAME, ReadOptions(items=(path := file(text))))
    assert list(dataset.ratings.item_info.titles) == ["Léon, II", "Up", ""]
    assert dataset.ratings.item_info.genres.tolist() == [[True, False], [True, True], [False, False]]
    assert dataset.paths == (path,)


def test_an_item_file_for_other_data_is_refused(file):
    with pytest.raises(InputError, match="names no item"):
        load(FRAME, ReadOptions(items=file("item,title\n8,Up")))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A small archive that a loopback server gives for two of the names."""
    with zipfile.ZipFile(archive := tmp_path / "ml-1m.zip", "w") as members:
        members.writestr("ml-1m/ratings.dat", "1::1::5::978300760\n2::2::1::978300761\n")
        members.writestr("ml-1m/movies.dat", "1::Up::Comedy\n2::Heat::Crime\n")
        members.writestr("ml-1m/users.dat", "1::F::1::10::48067\n")
    (tmp_path / "ml-10m.zip").write_text("<html>Please log in</html>")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(movielens, "URL", f"http://127.0.0.1:{server.server_port}/{{name}}.zip")
        monkeypatch.setitem(movielens.DIGESTS, "ml-1m", hashlib.sha256(archive.read_bytes()).hexdigest())
        monkeypatch.setenv("ROBUSTREC_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield archive
        server.shutdown()


def test_a_named_dataset_is_downloaded_once_and_has_titles(served):
    first = load("ml-1m")
    served.unlink()
    assert load("ML-1M").summary.digest == first.summary.digest
    assert list(first.ratings.item_info.titles) == ["Up", "Heat"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ml-1m", "does not have the known SHA-256"),
        ("ml-10m", "no zip archive"),
        ("ml-20m", r"could not be downloaded.*save it as .*cache.ml-20m\.zip"),
        ("ml-100", "Did you mean 'ml-100k'"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(name, message, served, tmp_path):
    served.write_bytes(served.read_bytes() + b"!")
    with pytest.raises(InputError, match=message):
        load(name)
    assert not list(tmp_path.glob("cache/*"))
