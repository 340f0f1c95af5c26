import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import artfusion_hf
from artfusion_hf import ArtFusionNetImageProcessor
from artfusion_hf.errors import UserError
from artfusion_hf.inference import reading
from artfusion_hf.inference.predictor import Predictor
from artfusion_hf.inference.resuming import keep_finished
from artfusion_hf.models.image_sources import ImageReadError

from ..helpers import COLOURS, encoded, picture, write_pictures


def test_the_pipeline_gives_a_list_the_answers_of_its_items(trained):
    classify = artfusion_hf.pipeline(trained, top_k=1)
    pictures = [picture(seed, colour) for seed in range(3) for colour in COLOURS.values()]
    expected = [pytest.approx(classify(item)[0], abs=0.01) for item in pictures]
    assert [answer for (answer,) in classify(pictures)] == expected
    assert next(classify(item for item in itertools.cycle(pictures))) == expected[:1]
    with pytest.raises(ImageReadError, match="no such file"):
        classify([*pictures, "gone.jpg"])


def test_an_ensemble_with_views_decodes_an_image_once(trained, monkeypatch):
    square, decoded = ArtFusionNetImageProcessor.square, []
    monkeypatch.setattr(ArtFusionNetImageProcessor, "square", lambda *given: decoded.append(1) or square(*given))
    assert len(list(Predictor([trained, trained], tta=True).stream([encoded(picture(0))] * 3))) == len(decoded) == 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_decode_for_a_gpu_as_threads_do(monkeypatch):
    sources = [*map(encoded, map(picture, range(20))), b"", None]
    monkeypatch.setattr(reading, "MIN_FOR_PROCESSES", 8)
    monkeypatch.setattr(reading, "_stack", lambda arrays, pinned: np.stack(arrays))
    readers = [ArtFusionNetImageProcessor(32).square]
    threads, processes = (
        [
            str(row)
            for batch in reading.read_batches(readers, sources, 5, for_cuda)
            for row in batch.each(np.ndarray.tolist)
        ]
        for for_cuda in (False, True)
    )
    assert threads == processes
    assert processes[-2:] == ["the file is empty", "no such image"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_stopped_run_resumes_where_it_was(suffix, trained, tmp_path, artfusion, monkeypatch):
    monkeypatch.chdir(write_pictures(tmp_path, ["=a.jpg", "c\n\udce9.jpg", "d.jpg", "e.jpg"]))
    output = tmp_path / f"labels.{suffix}"
    command = ("predict", "=a.jpg", "b.jpg", "c\n\udce9.jpg", "d.jpg", "e.jpg", "--model", trained, "--output", output)
    assert artfusion(*command, "--resume")[0] == 1
    whole = output.read_bytes()
    kept = whole[: whole.index(b"d.jpg")]
    output.write_bytes(kept + b"d.j")
    (tmp_path / "=a.jpg").unlink()

    status, _, errors = artfusion(*command, "--resume")

    assert (status, output.read_bytes().count(b"\n")) == (1, whole.count(b"\n"))
    assert output.read_bytes().startswith(kept + b"d.jpg")
    assert ("after 3 of 5" in errors, "Skipped b.jpg" in errors, "=a.jpg" in errors) == (True, True, False)
    finished = output.read_bytes()
    assert artfusion("predict", *command[2:], "--resume")[0] == 2
    assert output.read_bytes() == finished


@given(st.integers(0, 60))
def test_a_table_cut_anywhere_keeps_its_whole_rows(tmp_path_factory, length):
    header, rows = "file,label,score,error\n", ["a,x,1,\n", '"b\nb",,,bad\n', "c,y,1,\n"]
    output = tmp_path_factory.getbasetemp() / "cut.csv"
    output.write_text((header + "".join(rows))[:length])
    count = sum(len(header + "".join(rows[:end])) <= length for end in (1, 2, 3))
    assert keep_finished(output, ["a", "b\nb", "c"], header.strip().split(",")).count == count
    assert output.read_text() == (header + "".join(rows[:count]) if count else "")


@pytest.mark.parametrize("content", ["my notes", "file,label,score,other\n", '{"file": "a"}\n[]\n'])
@pytest.mark.parametrize("columns", [[], ["file", "label", "score", "error"]])
def test_a_file_of_another_kind_is_left_alone(content, columns, tmp_path):
    (tmp_path / "out").write_text(content)
    with pytest.raises(UserError, match="Cannot resume"):
        keep_finished(tmp_path / "out", ["a", "b"], columns)
    assert (tmp_path / "out").read_text() == content
