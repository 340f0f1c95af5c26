import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from artfusion_hf import audit, load_corpus
from artfusion_hf.data.artists import artists_from_names
from artfusion_hf.data.splits import SHARES, assign_splits, related_groups

from ..helpers import catalogue, picture, write_pictures

works = st.lists(st.tuples(st.integers(0, 4), st.none() | st.integers(0, 15), st.integers(0, 80)), min_size=1)


@given(works, st.integers(0, 99))
def test_relatives_stay_together_and_every_class_is_learnt(works, seed):
    rows = pd.DataFrame(works, columns=["label", "artist", "copy"])
    rows["split"] = assign_splits(rows["label"], related_groups(rows["artist"], rows["copy"]), SHARES, seed)
    for column in ("artist", "copy"):
        assert (rows.groupby(column)["split"].nunique() == 1).all()
    assert set(rows["label"][rows["split"] == "train"]) == set(rows["label"])


@given(st.lists(st.integers(7, 200), min_size=1, max_size=6))
def test_each_class_is_split_70_15_15(sizes):
    labels = pd.Series(np.repeat(range(len(sizes)), sizes))
    counts = pd.crosstab(labels, np.array(assign_splits(labels, np.arange(len(labels)), SHARES, 0)))
    for split, share in SHARES.items():
        assert np.abs(counts[split] - share * np.array(sizes)).max() <= 1


def splits_of_artists(corpus):
    return pd.DataFrame(catalogue(corpus, "artist", "split").values()).groupby(0)[1].nunique()


def test_artists_are_kept_apart_unless_the_split_is_by_image(paintings):
    assert splits_of_artists(load_corpus(paintings)).max() == 1
    assert splits_of_artists(load_corpus(paintings, split_by="image")).max() == 2
    assert audit(paintings, split_by="image")["leaks"]["num_images"] > 0


def test_an_artist_who_is_the_label_is_in_every_split(tmp_path):
    artists = ["claude-monet", "frans-hals", "juan-gris"]
    write_pictures(tmp_path, [f"{artist.title()}/{artist}_{index}.jpg" for artist in artists for index in range(7)])
    for label in ("label", "artist"):
        assert splits_of_artists(load_corpus(tmp_path, label)).min() == 3


def test_the_seed_alone_decides_the_split(paintings, tmp_path):
    first = catalogue(load_corpus(paintings), "split")
    shutil.copytree(paintings, tmp_path / "copy")
    (tmp_path / "copy/list.csv").write_text("\n".join(["file", *sorted(first, reverse=True)]))
    assert catalogue(load_corpus(tmp_path / "copy"), "split") == first
    assert catalogue(load_corpus(paintings, seed=1), "split") != first


def test_validation_comes_out_of_train_and_never_out_of_test(paintings, tmp_path):
    shutil.copytree(paintings, tmp_path / "train")
    write_pictures(tmp_path, ["test/Cubism/new-painter_a.jpg"], first_seed=500)
    corpus = load_corpus(tmp_path)
    assert list(corpus["test"]["file"]) == ["test/Cubism/new-painter_a.jpg"]
    assert len(corpus["validation"]) >= 6
    assert splits_of_artists(corpus).max() == 1


@pytest.mark.parametrize("names", [["IMG_1.jpg", "DSC_2.jpg", "scan_3.jpg"], ["a.jpg", "b-c.jpg", "d-e_f.jpg"]])
def test_ordinary_file_names_give_no_artists(names):
    assert artists_from_names(pd.Series(names)) is None


def test_copies_are_found_and_kept_on_one_side(tmp_path):
    write_pictures(tmp_path, [f"{'AB'[index % 2]}/{index}.jpg" for index in range(40)])
    shutil.copy(tmp_path / "A/0.jpg", tmp_path / "B/same.jpg")
    picture(1).resize((300, 225)).save(tmp_path / "B/larger.png")
    ImageEnhance.Brightness(picture(3)).enhance(1.15).save(tmp_path / "B/brighter.jpg", quality=40)
    picture(5).crop((1, 1, 95, 71)).save(tmp_path / "B/trimmed.jpg")
    for colour in ("navy", "blue"):  # Monochromes are alike, but are not copies.
        Image.new("RGB", (50, 50), colour).save(tmp_path / f"A/{colour}.png")
    findings = audit(tmp_path)
    groups = [(group["files"], group["identical"]) for group in findings["duplicates"]]
    assert groups == [
        (["A/0.jpg", "B/same.jpg"], True),
        (["B/1.jpg", "B/larger.png"], False),
        (["B/3.jpg", "B/brighter.jpg"], False),
        (["B/5.jpg", "B/trimmed.jpg"], False),
    ]
    assert findings["conflicting_labels"] == [{"files": ["A/0.jpg", "B/same.jpg"], "labels": ["A", "B"]}]
    for seed in range(5):
        splits = catalogue(load_corpus(tmp_path, seed=seed), "split")
        assert all(splits[first] == splits[second] for (first, second), _ in groups)


def test_leaks_in_given_splits_are_listed(tmp_path):
    files = ["train/A/ann-lee_1.jpg", "train/B/bo-yu_1.jpg", "val/A/cy-oz_1.jpg", "test/A/ann-lee_2.jpg"]
    write_pictures(tmp_path, [*files, "test/A/ed-wu_1.jpg"])
    shutil.copy(tmp_path / files[1], tmp_path / "test/A/di-po_1.jpg")
    findings = audit(tmp_path)
    assert findings["leaks"] == {
        "num_images": 2,
        "artists": [{"artist": "ann-lee", "splits": ["test", "train"]}],
        "duplicates": [{"files": ["test/A/di-po_1.jpg", files[1]], "splits": ["test", "train"]}],
    }
    assert findings["class_balance"]["A"] == {"train": 1, "validation": 1, "test": 3, "artists": 4}
