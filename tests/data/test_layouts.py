import json
import sqlite3
import unicodedata
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, Features, Image
from scipy.io import savemat

from artfusion_hf import UserError, audit, load_corpus
from artfusion_hf.data import archives

from ..helpers import catalogue, encoded, picture, write_pictures


def zip_folder(folder, archive, prefix=""):
    with zipfile.ZipFile(archive, "w") as zipped:
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            zipped.write(file, prefix + str(file.relative_to(folder)))
    return archive


def wikiart_parquet(path, count=12, first_seed=0):
    features = Features(
        image=Image(), artist=ClassLabel(names=["Unknown Artist", "monet", "goya"]), style=ClassLabel(names=["Z", "A"])
    )
    images = [{"bytes": encoded(picture(first_seed + index)), "path": None} for index in range(count)]
    columns = {"image": images, "artist": ([1, 2] + [0] * count)[:count], "style": [i % 2 for i in range(count)]}
    Dataset.from_dict(columns, features).to_parquet(path)
    return path


def test_class_folders_give_class_labels_and_images(paintings):
    corpus = load_corpus(paintings)
    assert {split: len(part) for split, part in corpus.items()} == {"train": 42, "validation": 10, "test": 8}
    assert corpus["test"].features["label"] == ClassLabel(names=["Baroque", "Cubism", "Pop_Art"])
    assert corpus["test"][0]["image"].size == (96, 72)
    assert all(file.startswith(label) for file, label in catalogue(corpus, "label").items())


def test_a_corpus_decodes_its_images_as_the_model_does(tmp_path):
    grey = picture(0).convert("L")
    (tmp_path / "a.png").write_bytes(encoded(grey.convert("I").point(lambda v: v * 257).convert("I;16"), "PNG"))
    (tmp_path / "b.png").write_bytes(encoded(grey, "PNG", exif=b"Exif\0\0nonsense"))
    part = load_corpus(tmp_path)["train"].shuffle(seed=0).map(lambda file: {"name": file}, input_columns="file")
    assert [row["image"].tobytes() for row in part] == [grey.convert("RGB").tobytes()] * 2


def test_archives_inside_archives_are_not_followed_for_ever(paintings, tmp_path):
    inner = zip_folder(paintings, tmp_path / "0.zip")
    for depth in (1, 2):
        with zipfile.ZipFile(outer := tmp_path / f"{depth}.zip", "w") as zipped:
            zipped.write(inner, inner.name)
        inner = outer
    assert audit(tmp_path / "1.zip")["num_images"] == 60
    with pytest.raises(UserError, match="Found no images"):
        audit(tmp_path / "2.zip")


def test_names_invent_no_splits_and_junk_is_ignored(tmp_path):
    real = ["Old/the-train.jpg", "Old/test.JPG", "Old/deeper/contest.jpeg", "train/val_1.jpg", "train/no_suffix"]
    write_pictures(tmp_path, [*real, "Old/._test.JPG", "__MACOSX/Old/a.jpg", "Old/.DS_Store", "Old/Thumbs.db"])
    (tmp_path / "Old/notes.txt").write_text("notes")
    (tmp_path / "Old/loop").symlink_to(tmp_path)
    assert catalogue(load_corpus(tmp_path), "label") == {file: file.split("/")[0] for file in real}
    assert audit(tmp_path)["split_method"].startswith("70/15/15")


@pytest.mark.parametrize("pattern", ["{split}/{label}/1.jpg", "images/{split}/{label}/1.jpg", "{label}/{split}/1.jpg"])
def test_split_folders_are_respected(pattern, tmp_path):
    splits = {"Train": "train", "valid": "validation", "test": "test"}
    expected = {pattern.format(split=s, label=label): (label, splits[s]) for s in splits for label in "AB"}
    (write_pictures(tmp_path, expected) / "README.md").touch()
    assert catalogue(load_corpus(tmp_path), "label", "split") == expected


def test_a_zip_reads_as_its_folder_does(paintings, tmp_path):
    archive = zip_folder(paintings, tmp_path / "all.ZIP", prefix="wrapper/")
    assert catalogue(load_corpus(archive), "label", "split") == catalogue(load_corpus(paintings), "label", "split")
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize("entry", ["../escaped.jpg", "/escaped.jpg", "a\\..\\..\\escaped.jpg", "C:/escaped.jpg"])
def test_archive_entries_stay_inside(entry, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        zipped.writestr(entry, b"x")
    with pytest.raises(UserError, match="points outside"):
        load_corpus(tmp_path / "a.zip")


def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("a.jpg", bytes(10**6))
    with pytest.raises(UserError, match="The limit"):
        load_corpus(tmp_path / "a.zip")


def test_a_damaged_archive_entry_is_named_and_the_rest_is_read(paintings, tmp_path):
    archive = zip_folder(paintings, tmp_path / "a.zip")
    victim = next(paintings.glob("Cubism/*")).read_bytes()
    archive.write_bytes(archive.read_bytes().replace(victim, victim[:-40] + bytes(40)))
    findings = audit(archive)
    assert (findings["num_images"], len(findings["broken"])) == (59, 1)
    assert audit(zip_folder(paintings, archive))["num_images"] == 60


def test_parquet_keeps_its_class_order_and_unknown_artists_are_missing(tmp_path):
    corpus = load_corpus(wikiart_parquet(tmp_path / "train-00000-of-00001.parquet", 40))
    assert corpus["train"].features["style"].names == ["Z", "A"]
    assert corpus["train"].features["artist"].names == ["monet", "goya"]
    assert [len(part) for part in corpus.values()] == [28, 6, 6]
    assert list(catalogue(corpus, "artist").values()).count(None) == 38


def test_class_names_can_come_from_the_dataset_card(tmp_path):
    images = [encoded(picture(seed)) for seed in range(2)]
    pd.DataFrame({"image": images, "style": [1, 0]}).to_parquet(tmp_path / "data.parquet")
    features = [{"name": "style", "dtype": {"class_label": {"names": {"0": "Baroque", "1": "Cubism"}}}}]
    (tmp_path / "README.md").write_text(f"---\n{json.dumps({'dataset_info': {'features': features}})}\n---\n")
    assert list(catalogue(load_corpus(tmp_path), "style").values()) == ["Cubism", "Baroque"]


def test_datasets_objects_are_sources_too(paintings):
    corpus = load_corpus(paintings)
    assert catalogue(load_corpus(corpus), "label", "split") == catalogue(corpus, "label", "split")
    stream = corpus["train"].remove_columns("split").to_iterable_dataset()
    assert sum(map(len, load_corpus(stream, max_rows=20).values())) == 20


def test_artgan_lists(tmp_path):
    files = ["Cubism/juan-gris_a,b.jpg", "Cubism/pablo-picasso_café.jpg", "Baroque/frans-hals_c.jpg"]
    write_pictures(tmp_path, files)
    lists = {
        "Style/style_class.txt": "0 Baroque\r\n1 Cubism\r\n",
        "Style/style_train.csv": f"{files[0]},1\r\nCubism/pablo-picasso_cafÃ©.jpg,1\r\nCubism/gone-away_x.jpg,1\r\n",
        "Style/style_val.csv": f"{files[2]},0\r\n",
        "Artist/artist_class.txt": "0 Juan_Gris\r\n1 Frans_Hals\r\n",
        "Artist/artist_train.csv": f"{files[2]},,1\r\n",
        "Artist/artist_val.csv": f"{files[0]},,0\r\n",
    }
    for name, text in lists.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    assert list(catalogue(load_corpus(tmp_path), "style", "artist", "split").values()) == [
        ("Cubism", "juan-gris", "train"),
        ("Cubism", "pablo-picasso", "train"),
        ("Baroque", "frans-hals", "validation"),
    ]
    assert audit(tmp_path)["broken"] == [{"file": "Cubism/gone-away_x.jpg", "reason": "no such image"}]
    by_artist = catalogue(load_corpus(tmp_path, "artist"), "artist", "split")
    assert by_artist == {files[2]: ("Frans_Hals", "train"), files[0]: ("Juan_Gris", "validation")}


def test_artbench(tmp_path):
    write_pictures(tmp_path, ["train/baroque/a.jpg", "train/ukiyo_e/a.jpg", "test/baroque/b.jpg"])
    rows = [("a", "hals", "baroque", "train"), ("a", "eisen", "ukiyo_e", "train"), ("b", "reni", "baroque", "test")]
    lines = [
        f"{name}.jpg,{artist},https://example.org/{name}.jpg,True,9,9,{label},{split},0"
        for name, artist, label, split in rows
    ]
    header = "name,artist,url,is_public_domain,length,width,label,split,cifar_index"
    (tmp_path / "ArtBench-10.csv").write_text("\n".join([header, *lines]))
    corpus = load_corpus(tmp_path).cast_column("image", Image(decode=False))
    paths = [image["path"] for part in corpus.values() for image in part["image"]]
    assert paths == [f"{tmp_path}/{split}/{label}/{name}.jpg" for name, _, label, split in rows]


def test_json_lines_beside_split_folders(tmp_path):
    (tmp_path / "jsonl").mkdir()
    everything = []
    for number, split in enumerate(["train", "validation", "test"]):
        write_pictures(tmp_path, [f"images/{split}/{index:05}.jpg" for index in (1, 2)], 2 * number)
        lines = [json.dumps({"image_id": index, "label": 2 + 8 * (index - 1), "split": split}) for index in (1, 2)]
        (tmp_path / f"jsonl/{split}.jsonl").write_text("\n".join(lines))
        everything += lines
    (tmp_path / "jsonl/combined.jsonl").write_text("\n".join(everything))
    corpus = load_corpus(tmp_path).cast_column("image", Image(decode=False))
    assert corpus["test"].features["label"].names == ["2", "10"]
    for split, part in corpus.items():
        assert [image["path"] for image in part["image"]] == [f"{tmp_path}/images/{split}/0000{i}.jpg" for i in (1, 2)]


def test_painting91(tmp_path):
    names = ["ÉDOUARD_MANET_1.jpg", "ÉDOUARD_MANET_2.jpg", "GOYA_1.jpg"]
    write_pictures(tmp_path / "Images", ["\udcc9DOUARD_MANET_1.jpg", names[1], "GOYA_1.JPG"])
    for folder, suffix, count in (("Labels", "", 3), ("Labels_Style", "_style", 2)):
        (tmp_path / folder).mkdir()
        arrays = {
            "image_names": np.array(names[-count:], dtype=object)[:, None],
            "labels": np.eye(3)[[0, 0, 2][-count:]],
            "trainset": np.array([[1], [0], [1]][-count:]),
        }
        for name, array in arrays.items():
            savemat(tmp_path / folder / f"{name}{suffix}.mat", {name + suffix: array})
    assert catalogue(load_corpus(tmp_path), "style", "split") == {
        names[1]: ("style_1", "test"),
        names[2]: ("style_3", "train"),
    }
    by_artist = catalogue(load_corpus(tmp_path, "artist"), "artist")
    assert by_artist == dict(zip(names, ["ÉDOUARD_MANET", "ÉDOUARD_MANET", "GOYA"], strict=True))


def test_bam(tmp_path):
    write_pictures(tmp_path, ["images/1.jpg", "images/second.jpg", "images/3.jpg"])
    with closing(sqlite3.connect(tmp_path / "bam.sqlite")) as database:
        database.executescript("""
            CREATE TABLE modules (mid, src); CREATE TABLE crowd_labels (mid, attribute, label);
            INSERT INTO modules VALUES (1, 'https://example.org/first.jpg'), (2, 'https://example.org/second.jpg'),
                (3, 'https://example.org/third.jpg'), (4, 'https://example.org/not-fetched.jpg');
            INSERT INTO crowd_labels VALUES (1, 'media_oilpaint', 'positive'), (1, 'media_comic', 'negative'),
                (2, 'media_comic', 'positive'), (2, 'content_dog', 'positive'), (4, 'media_comic', 'positive'),
                (3, 'media_comic', 'positive'), (3, 'media_pen_ink', 'positive');
        """)
    expected = {"images/1.jpg": ("oilpaint", None), "images/second.jpg": ("comic", "dog"), "images/3.jpg": (None, None)}
    assert catalogue(load_corpus(tmp_path, "media"), "media", "content") == expected
    assert catalogue(load_corpus(tmp_path / "bam.sqlite", "media"), "media", "content") == expected


def test_wikiart27(shared):
    corpus = load_corpus(shared / "wikiart27")
    assert [len(part) for part in corpus.values()] == [6816, 1414, 1522]
    assert corpus["train"].features["style"].num_classes == 27
    assert not set(corpus["train"]["artist"]) & set(corpus["test"]["artist"])


def test_semart(shared):
    corpus = load_corpus(shared / "semart", "school")
    assert [len(part) for part in corpus.values()] == [1262, 268, 270]
    assert "DÜRER, Albrecht" in corpus["train"].features["AUTHOR"].names
    assert corpus["train"].features["TYPE"].num_classes == 10


def test_best_artworks(shared):
    corpus = load_corpus(shared / "best_artworks")
    rows, styles = catalogue(corpus, "label", "style", "split"), corpus["train"].features["style"].feature
    assert len(rows) == 1494
    assert len({artist for artist, _, split in rows.values() if split == "test"}) == 50
    by_artist = {artist: styles.int2str(numbers) for artist, numbers, _ in rows.values()}
    assert by_artist["Albrecht_Durer"] == ["Northern Renaissance"]
    assert by_artist["Henri_Matisse"] == ["Impressionism", "Post-Impressionism"]
    assert all(style for _, style, _ in rows.values())


def test_decomposed_accents_in_folder_names_are_one_class(tmp_path):
    write_pictures(tmp_path, [f"{unicodedata.normalize(form, 'Naïve')}/{form}.jpg" for form in ("NFC", "NFD")])
    assert set(catalogue(load_corpus(tmp_path), "label").values()) == {"Naïve"}
