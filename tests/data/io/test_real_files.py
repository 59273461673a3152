"""Public datasets, against their known counts."""

import pytest

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load, read_labels
from robustrec.data.scale import Scale
from tests.support import real_file


@pytest.mark.parametrize(
    ("name", "options", "counts", "scale"),
    [
        ("ml-100k/u.data", {}, (100_000, 943, 1682), Scale(1, 5)),
        ("ml-1m/ratings.dat.gz", {}, (1_000_209, 6040, 3706), Scale(1, 5)),
        ("ml-latest-small/ratings.csv", {}, (100_836, 610, 9724), Scale(0.5, 5, 0.5)),
        ("ciaodvd/movie-ratings.txt", {"columns": "1,2,5"}, (72_665 - 320, 17_615, 16_121), Scale(1, 5)),
        ("epinions/ratings.txt.gz", {"columns": "1,2,4"}, (922_267 - 9826, 22_164, 296_277), Scale(1, 5)),
        ("amazon-music/ratings.csv", {}, (64_706, 5541, 3568), Scale(1, 5)),
        ("amazon-spam/profiles.txt", {}, (51_346 - 248, 4902, 16_885), Scale(1, 5)),
        ("jester/jester-1.csv.gz", {}, (1_810_455, 24_983, 100), Scale(-10, 10, 0)),
        ("book-crossing/BX-Book-Ratings.csv", {"scale": "0:10"}, (39_268, 4287, 29_248), Scale(0, 10)),
        ("book-crossing/BX-Book-Ratings.csv", {"missing": 0}, (15_111, 3149, 12_580), Scale(1, 10)),
        ("formats/amazon-item-first.csv", {}, (546, 535, 22), Scale(1, 5)),
        ("formats/amazon-saved-by-excel.csv", {}, (100, 100, 20), Scale(1, 5)),
        ("formats/amazon-reviews.jsonl", {}, (5269 - 1177, 991, 85), Scale(1, 5)),
        ("formats/ml-latest-small-2016.zip", {}, (100_004, 671, 9066), Scale(0.5, 5, 0.5)),
    ],
)
def test_counts_and_scale(name, options, counts, scale):
    ratings = load(real_file(name), ReadOptions(**options)).ratings
    assert (len(ratings), ratings.n_users, ratings.n_items) == counts
    assert ratings.scale == scale


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("beauty/sequences.txt.gz", {}, (198_502, 22_363, 12_101)),
        ("gowalla/train.txt.gz", {}, (810_128, 29_858, 40_981)),
        ("lastfm/user_artists.dat", {"columns": "count=3"}, (92_834, 1892, 17_632)),
        ("online-retail", {"columns": "count=Quantity"}, (397_924, 4339, 3665)),
        ("formats/yoochoose.tsv.gz", {}, (70_278, 17_794, 2933)),
        ("formats/diginetica-views.csv", {"columns": "user=session_id"}, (12_391, 2986, 7139)),
    ],
)
def test_event_logs(name, options, counts):
    summary = load(real_file(f"events/{name}"), ReadOptions(**options)).summary
    assert (summary.events, summary.users, summary.items) == counts


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("ciaodvd/movie-ratings.txt", "--columns 1,2,5"),
        ("book-crossing/BX-Book-Ratings.csv", "--missing 0"),
        ("events/lastfm/user_artists.dat", "--columns user=1,item=2,count=3"),
        ("events/formats/taobao.csv.gz", "--columns user=1,item=2,event=4"),
    ],
)
def test_an_ambiguous_file_offers_the_right_option(name, option):
    with pytest.raises(InputError, match=option):
        load(real_file(name))


def test_a_movielens_folder_brings_its_titles():
    ratings = load(real_file("ml-100k")).ratings
    assert ratings.item_info.titles[ratings.item_ids.find(["543"])[0]] == "Misérables, Les (1995)"
    assert ratings.item_info.genres[0].nonzero()[0].tolist() == [3, 4, 5]


def test_spam_labels():
    ratings = load(real_file("amazon-spam/profiles.txt")).ratings
    labels, notes = read_labels(real_file("amazon-spam/labels.txt"), ratings)
    assert (labels == 1).sum() == 1907
    assert "153 accounts with no ratings" in " ".join(notes)
