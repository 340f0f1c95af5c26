import shutil
from dataclasses import replace

import numpy as np
import pytest

from artfusion_hf.errors import UserError
from artfusion_hf.models.heads import Head
from artfusion_hf.studies.damage import SIDE, Damage
from artfusion_hf.studies.definition import Study, Variant
from artfusion_hf.studies.protocols import arrange, overlap, scored_rows
from artfusion_hf.training.examples import Examples

from ..helpers import COLOURS, make_class_folders, picture


def examples_for(corpus, variant):
    return Examples.choose(arrange(corpus, variant), [Head("label", list(COLOURS), False, slice(0, 3))])


def test_only_augmenting_before_the_split_puts_a_painting_on_both_sides(corpus):
    before, seen, sizes = corpus.rows.copy(), {}, {}
    for name, variant in Study.load("leakage").variants.items():
        examples = examples_for(corpus, variant)
        scored = scored_rows(examples, variant, "test", None)
        seen[name], sizes[name] = overlap(examples, scored), (examples.part("train").size, scored.size)
    assert seen["artist-disjoint"] == {"artist_seen": 0, "painting_seen": 0}
    assert seen["image-level"] == seen["split-then-augment"]
    assert seen["image-level"]["artist_seen"] > 0.3 and seen["image-level"]["painting_seen"] == 0
    assert seen["augment-then-split"]["painting_seen"] > 0.9
    assert sizes["split-then-augment"] == (6 * sizes["image-level"][0], sizes["image-level"][1])
    assert corpus.rows.equals(before)


def test_one_copied_painting_does_not_make_its_artists_other_works_seen(corpus):
    examples = examples_for(corpus, Variant(protocol="artist"))
    rows = examples.rows.copy()
    learnt, copy = (rows.index[rows["split"] == split][0] for split in ("train", "test"))
    rows.loc[copy, "copy_group"] = rows.loc[learnt, "copy_group"]
    examples = examples_for(replace(corpus, rows=rows), Variant())
    scored = examples.part("test")

    assert overlap(examples, scored) == {"artist_seen": 1 / scored.size, "painting_seen": 1 / scored.size}


def test_the_artist_protocol_mends_a_leaky_split_and_needs_artists(corpus):
    leaky, variant = arrange(corpus, Variant(protocol="image")), Variant(protocol="artist")
    assert leaky.leaks().any() and not arrange(leaky, variant).leaks().any()
    with pytest.raises(UserError, match="no artists"):
        arrange(replace(corpus, artist=None), variant)


def test_damage_changes_the_pictures_of_the_same_rows(corpus):
    clean, blurred = (
        scored_rows(examples_for(corpus, variant), variant, "test", 4)
        for variant in (Variant(), Variant(damage={"blur": 2}))
    )
    assert clean.size == 4 and list(clean.rows["file"]) == list(blurred.rows["file"])
    assert not set(clean.rows["digest"]) & set(blurred.rows["digest"])


@pytest.mark.parametrize(
    ("kind", "mild", "severe"),
    [
        ("jpeg", 80, 5),
        ("resolution", 100, 4),
        ("blur", 1, 20),
        ("colour_cast", 0.05, 0.4),
        ("frame", 0.01, 0.3),
        ("perspective", 0.02, 0.3),
    ],
)
def test_more_damage_moves_a_picture_further(kind, mild, severe):
    original = picture(0, size=(SIDE, SIDE))

    def distance(amount):
        return np.abs(np.asarray(Damage(**{kind: amount})(original).resize(original.size), float) - original).mean()

    assert 0 < distance(mild) < distance(severe)


def test_another_collection_is_scored_only_on_what_is_new(corpus, tmp_path):
    other = tmp_path / "other"
    for file in make_class_folders(other, per_class=2, first_seed=500).rglob("*.jpg"):
        file.rename(file.with_name(f"ottilie-newcomer{file.parent.name[0]}_{file.stem[-1]}.jpg"))
    met = corpus.rows[corpus.rows["split"] == "train"].iloc[0]
    shutil.copy(met["image"], other / "Baroque" / "some-stranger_copy.jpg")
    picture(900).save(other / "Baroque" / f"{met['artist']}_late-work.jpg")
    (other / "Dada").mkdir()
    picture(901).save(other / "Dada" / "third-person_urinal.jpg")
    variant = Variant(test_on=str(other))
    examples = examples_for(corpus, variant)
    scored = scored_rows(examples, variant, "test", None)
    assert scored.size == 6 and scored.rows["file"].str.contains("newcomer").all()
    assert scored.truth.sum(axis=0).tolist() == [2, 2, 2]
    assert overlap(examples, scored) == {"artist_seen": 0, "painting_seen": 0}
