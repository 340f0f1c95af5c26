"""Measures trust and search on the test part of wikiart27, on snapshots, and on 100,000 made-up vectors."""

import argparse
import io
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import ImageEnhance

from artfusion_hf.collection.indexing import build_index
from artfusion_hf.collection.search import Collection
from artfusion_hf.collection.store import Reading, Store
from artfusion_hf.evaluation.scores import Scorer
from artfusion_hf.models.image_reading import read_image


def damaged_copy(path: str, random: np.random.Generator) -> bytes:
    """Loses 5 to 15% from each side and a quarter of its light, and is saved at JPEG quality 40."""
    picture, content = read_image(path), io.BytesIO()
    left, top, right, bottom = random.uniform(0.05, 0.15, 4) * (picture.size * 2)
    picture = picture.crop((left, top, picture.width - right, picture.height - bottom))
    ImageEnhance.Brightness(picture).enhance(0.75).save(content, "JPEG", quality=40)
    return content.getvalue()


def describe_trust(collection: Collection) -> str:
    works = collection.works
    overall, _ = Scorer(collection.scores, works["label"].map(collection.classes.index).to_numpy(int))(
        np.ones(len(works))
    )
    sets = [found["plausible"] for found in works["verdicts"]]
    covered = pd.Series(map(list.__contains__, sets, works["label"]))
    by_style = covered.groupby(works["label"]).mean()
    return (
        f"Accuracy {overall['accuracy']:.2%}, macro-F1 {overall['macro_f1']:.1%}, "
        f"top-3 {overall['top3_accuracy']:.1%}, calibration error {overall['ece']:.4f}\n"
        f"plausible covers {covered.mean():.1%}, and {by_style.mean():.1%} over styles (the least: "
        f"{by_style.idxmin()}, {by_style.min():.0%}), with {np.mean(list(map(len, sets))):.2f} labels"
    )


def precision_at_10(vectors: np.ndarray, works: pd.DataFrame) -> float:
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    labels, artists = (pd.factorize(works[column])[0] for column in ("label", "artist"))
    nearest = np.argsort(np.where(artists[:, None] == artists, np.inf, -units @ units.T), axis=1)[:, :10]
    return (labels[nearest] == labels[:, None]).mean()


def time_search(like: Collection, count: int) -> str:
    random, work = np.random.default_rng(0), like.store.listed()[0]
    (sketch,) = like.store.sketches([work.digest])
    with TemporaryDirectory() as folder:
        store = Store(folder, create=True)
        store.set_model(like.settings)
        store.replace_works(work._replace(path=str(row), digest=str(row)) for row in range(count))
        vectors = random.standard_normal((count, like.vectors.shape[1]), np.float32) / like.vectors.shape[1] ** 0.5
        store.add_readings({str(row): Reading(vectors[row], like.scores[0], {}, sketch) for row in range(count)})
        started = time.perf_counter()
        collection = Collection(folder)
        marks = [time.perf_counter()]
    for vector in vectors[:50]:
        collection.nearest(vector, 10)
        marks.append(time.perf_counter())
    return f"opens in {marks[0] - started:.1f} s; a search takes {1000 * np.median(np.diff(marks)):.0f} ms (median)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with wikiart27 and photos")
    parser.add_argument("--output", type=Path, required=True, help="keeps the indexes")
    parser.add_argument("--model", default="base")
    parser.add_argument("--split", default="test")
    parser.add_argument("--copies", type=int, default=200)
    parser.add_argument("--vectors", type=int, default=100_000)
    arguments = parser.parse_args()
    corpus, output = arguments.data.resolve() / "wikiart27", arguments.output
    output.mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(corpus / "metadata.csv").query("split == @arguments.split")
    rows.assign(file_name=f"{corpus}/" + rows["file_name"]).to_csv(output / "paintings.csv", index=False)
    for name, source in {"photos": arguments.data / "photos", "paintings": output / "paintings.csv"}.items():
        build_index(source, output / name, arguments.model)
        collection = Collection(output / name)
        passed = [found.get("is_artwork", True) for found in collection.works["verdicts"]]
        print(f"{name}: {sum(passed)} of {len(passed)} are not turned away by is_artwork", flush=True)

    print(describe_trust(collection))
    vectors, random = collection.vectors.astype(np.float32), np.random.default_rng(0)
    raw = vectors[:, : -len(collection.classes)]
    ours, theirs = (precision_at_10(values, collection.works) for values in (vectors, raw))
    print(f"Precision at 10 by style, among other artists: {ours:.3f}; the backbones' own vectors: {theirs:.3f}")
    originals = random.permutation(collection.works["path"].to_numpy())[: arguments.copies]
    found = sum(collection.similar(damaged_copy(path, random), top_k=1)[0]["path"] == path for path in originals)
    print(f"{found} of {len(originals)} damaged copies find their original first", flush=True)
    if arguments.vectors:
        print(f"An index of {arguments.vectors:,} works {time_search(collection, arguments.vectors)}")


if __name__ == "__main__":
    main()
