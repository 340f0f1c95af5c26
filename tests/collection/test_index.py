import csv
import json
import shutil
import sqlite3

import numpy as np
import openpyxl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

import artfusion_hf
from artfusion_hf import Collection, UserError, build_index
from artfusion_hf.collection import reviewing
from artfusion_hf.collection.copies import copy_likeness, sketches
from artfusion_hf.collection.embedding import Embedder
from artfusion_hf.collection.store import Store

from ..helpers import COLOURS, picture, tiny_model


@pytest.fixture
def scans(paintings, tmp_path):
    return shutil.copytree(paintings, tmp_path / "scans")


@pytest.fixture(scope="module")
def index(paintings, trained, tmp_path_factory):
    """Tests must not change it."""
    folder = tmp_path_factory.mktemp("index")
    build_index(paintings, folder, trained)
    return folder


def test_a_dimmed_copy_finds_its_original_then_its_style(index, paintings, tmp_path, artfusion):
    original = paintings / "Cubism/painter-1x2_work-4.jpg"
    ImageEnhance.Brightness(Image.open(original)).enhance(0.995).resize((192, 144)).save(tmp_path / "copy.png")
    command = ("similar", tmp_path / "copy.png", "--index", index, "--format", "jsonl", "--sheet", tmp_path / "a.png")
    status, out, _ = artfusion(*command)
    matches = list(map(json.loads, out.splitlines()))

    assert (status, matches[0]["file"], matches[0]["artist"]) == (0, str(original), "painter-1x2")
    assert [match["label"] for match in matches] == ["Cubism"] * 10
    assert [match["score"] for match in matches] == sorted((match["score"] for match in matches), reverse=True)
    assert Image.open(tmp_path / "a.png").width > 1000
    assert artfusion(*command)[0] == 2


def test_influence_and_the_map(index, tmp_path, artfusion):
    picture(999, COLOURS["Baroque"]).save(tmp_path / "new.png")
    found = Collection(index).influence(tmp_path / "new.png", top_k=3)
    out = artfusion("influence", tmp_path / "new.png", "--index", index)[1]

    assert found["mix"][0]["label"] == "Baroque"
    assert [artist["artist"][:9] for artist in found["artists"]] == ["painter-0"] * 3
    assert {(work["label"], work["label_source"]) for work in found["evidence"]} == {("Baroque", "catalogue")}
    assert "This is resemblance" in out
    assert artfusion("map", "--index", index, "--output", tmp_path / "map.png")[0] == 0
    assert len(Image.open(tmp_path / "map.png").convert("RGB").getcolors(2**24)) > 500


def test_an_update_embeds_only_what_is_new_or_changed(scans, trained, tmp_path):
    assert build_index(scans, tmp_path / "index", trained).embedded == 60
    (scans / "Cubism/painter-1x0_work-0.jpg").unlink()
    (scans / "Cubism/painter-1x0_work-1.jpg").rename(scans / "Cubism/moved.jpg")
    picture(700).save(scans / "Baroque/painter-0x0_work-0.jpg")
    picture(701).save(scans / "Baroque/added.jpg")
    (scans / "Baroque/broken.jpg").write_text("<html>")
    picture(702).save(tmp_path / "loose.jpg")

    update = build_index(scans, tmp_path / "index")
    assert (update.works, update.embedded, update.removed, len(update.skipped)) == (60, 2, 2, 1)
    assert build_index(tmp_path / "loose.jpg", tmp_path / "index").works == 61
    changed = scans / "Baroque/painter-0x0_work-0.jpg"
    best = Collection(tmp_path / "index").similar(changed)[0]
    assert (best["file"], best["score"]) == (str(changed), pytest.approx(1, abs=0.005))


def test_an_interrupted_run_keeps_what_it_had_read(paintings, trained, tmp_path, monkeypatch):
    def interrupted(self, sources, read=Embedder.read):
        yield from read(self, list(sources)[:21])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Embedder, "read", interrupted)
        build_index(paintings, tmp_path, trained)

    assert len(Collection(tmp_path).works) == 21
    assert build_index(paintings, tmp_path).embedded == 39


@pytest.fixture
def outdated(trained, tmp_path):
    """An index that an earlier release made with other weights under the name `fast`, and its one decision."""
    (scans := tmp_path / "few").mkdir()
    for seed in range(3):
        picture(seed).save(scans / f"{seed}.png")
    build_index(scans, index := tmp_path / "index", trained)
    Store(index).set_model({"model": "fast"})
    reviewing.decide(collection := Collection(index), collection.works["digest"][0], "Mine")
    return scans, index


@pytest.mark.parametrize("by_indexing", [False, True])
def test_an_index_follows_its_built_in_model_to_new_weights(outdated, by_indexing):
    scans, index = outdated
    if by_indexing:
        assert build_index(scans, index).embedded == 3
    best = Collection(index).similar(scans / "0.png")[0]

    assert (best["file"], best["label"]) == (str(scans / "0.png"), "Mine")
    assert best["score"] == pytest.approx(1, abs=0.005)
    assert len(Collection(index).classes) == 27
    assert build_index(scans, index).embedded == 0


def test_an_outdated_index_whose_files_are_away_keeps_its_vectors(outdated):
    scans, index = outdated
    vectors = Collection(index).vectors
    (scans / "2.png").unlink()

    with pytest.raises(UserError, match=r"2\.png has gone"):
        Collection(index).similar(scans / "0.png")
    np.testing.assert_array_equal(Collection(index).vectors, vectors)


def test_an_index_refuses_another_model_but_knows_a_copy(index, paintings, trained, tmp_path):
    index, image = shutil.copytree(index, tmp_path / "index"), picture(0)
    tiny_model().save_pretrained(tmp_path / "other")
    artfusion_hf.export(trained, tmp_path / "copy")
    reviewing.decide(collection := Collection(index), collection.works["digest"][0], "Mine")

    assert build_index(paintings, index, tmp_path / "copy").embedded == 0
    with pytest.raises(UserError, match="different model"):
        build_index(paintings, index, tmp_path / "other")
    with pytest.raises(UserError, match="different model"):
        Collection(index, tmp_path / "other").similar(image)
    with pytest.raises(UserError, match="SigLIP"):
        Collection(index).similar(text="a harbour")
    assert build_index(paintings, index, tmp_path / "other", overwrite=True).embedded == 60
    assert Collection(index).label_of(0) == ("Mine", "confirmed")
    with sqlite3.connect(index / "index.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="Upgrade"):
        Collection(index)


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_the_export_keeps_the_catalogue_and_tells_who_gave_each_label(suffix, scans, trained, tmp_path):
    files = ["Baroque/painter-0x0_work-0.jpg", "Cubism/painter-1x0_work-0.jpg", "Cubism/painter-1x0_work-1.jpg"]
    rows = [f"{files[0]},007,Baroque,=1+1", f"{files[1]},008,Pop Art,Café", f"{files[2]},009,,"]
    (scans / "list.csv").write_text("\n".join(["file,Inventory,label,Title", *rows]), encoding="utf-8")
    build_index(scans / "list.csv", tmp_path / "index", trained)
    collection, output = Collection(tmp_path / "index"), tmp_path / f"out{suffix}"
    assert reviewing.review_queue(collection, "mislabelled") == [1]
    assert reviewing.review_queue(collection)[:2] == [2, 1]

    reviewing.decide(collection, collection.works["digest"][1], " cubism")
    reviewing.export_catalogue(Collection(tmp_path / "index"), output)

    if suffix == ".csv":
        header, *cells = csv.reader(output.read_text("utf-8-sig").splitlines())
    else:
        sheet = openpyxl.load_workbook(output).active
        header, *cells = ([cell.value or "" for cell in row] for row in sheet)
        assert all(cell.data_type != "f" for row in sheet for cell in row)
    table = dict(zip(header, map(list, zip(*cells, strict=True)), strict=True))
    assert table["label"] == ["Baroque", "Cubism", ""]
    assert table["label_source"] == ["catalogue", "confirmed", "model"]
    assert table["model_label"] == ["Baroque", "Cubism", "Cubism"]
    assert (table["Inventory"], table["catalogue_label"][1]) == (["007", "008", "009"], "Pop Art")
    assert table["Title"][:2] == ["'" * (suffix == ".csv") + "=1+1", "Café"]
    assert artfusion_hf.audit(output)["unlabelled"] == [str(scans / files[2])]
    with pytest.raises(UserError, match="was indexed"):
        reviewing.export_catalogue(collection, scans / "list.csv", overwrite=True)


@given(st.integers(0, 10_000), st.lists(st.floats(0, 0.2), min_size=4, max_size=4))
def test_a_dimmed_crop_is_a_copy_of_its_original_alone(seed, trims):
    original, other = (picture(seed + offset, size=(200, 200)) for offset in (0, 1))
    box = np.array([0, 0, 200, 200]) + np.array([200, 200, -200, -200]) * trims
    copy = ImageEnhance.Brightness(original.resize((200, 200), box=tuple(box))).enhance(0.7)
    query, *candidates = sketches(torch.tensor(np.array([copy, original, other])))
    of_original, of_other = copy_likeness(query, np.array(candidates))

    assert of_original > 0.9 > 0.3 > of_other
