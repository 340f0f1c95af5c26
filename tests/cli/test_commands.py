import csv
import json
import shutil

import pytest

from ..helpers import COLOURS, picture, run_python, write_pictures


def lines(out):
    return list(map(json.loads, out.splitlines()))


def test_help_and_a_bare_import_stay_light():
    script = """
import atexit, sys, artfusion_hf, artfusion_hf.cli.main as cli
atexit.register(lambda: print({"torch", "transformers", "pandas", "numpy"} & set(sys.modules)))
cli.main(["--help"])
"""
    out = run_python("-c", script).stdout
    assert "predict" in out
    assert out.endswith("set()\n")


def test_jsonl_has_a_line_an_input_in_order(trained, tmp_path, artfusion, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pictures(tmp_path, ["art/b/a.jpg", "art/b.jpg", "art/a.png", "art/.hidden.jpg"])
    (tmp_path / "art/broken.jpg").write_text("<html>")
    picture(0, COLOURS["Cubism"]).save("z.jpg")
    status, out, errors = artfusion("predict", "z.jpg", "./art/", "gone.jpg", "--model", trained, "--format", "jsonl")
    records = lines(out)
    expected = ["z.jpg", "./art/a.png", "./art/b.jpg", "./art/b/a.jpg", "./art/broken.jpg", "gone.jpg"]
    assert [record["file"] for record in records] == expected
    assert ["error" in record for record in records] == [False] * 4 + [True] * 2
    assert records[0]["predictions"][0]["label"] == "Cubism"
    assert sum(item["score"] for item in records[0]["predictions"]) == pytest.approx(1)
    assert status == 1
    assert "Skipped ./art/broken.jpg: not an image" in errors
    assert "Skipped gone.jpg: no such file" in errors


def test_a_table_of_files_gives_a_csv_of_text(trained, tmp_path, artfusion):
    picture(0, COLOURS["Pop_Art"]).save(tmp_path / "=1+1.jpg")
    (tmp_path / "list.csv").write_text("Title;File\nA;gone.jpg\nB;=1+1.jpg")
    output = tmp_path / "new/labels.csv"
    status, out, _ = artfusion("predict", tmp_path / "list.csv", "--model", trained, "--top-k", 2, "--output", output)
    missing, found = csv.DictReader(output.read_text().splitlines())
    assert (status, out) == (1, "")
    assert missing == dict.fromkeys(found, "") | {"file": "gone.jpg", "error": "no such image"}
    assert (found["file"], found["label"], found["error"]) == ("'=1+1.jpg", "Pop_Art", "")


def test_a_file_name_cannot_command_the_terminal(trained, tmp_path, artfusion):
    write_pictures(tmp_path, ["\x1b[2J[red]\udce9.jpg"])
    status, out, _ = artfusion("predict", tmp_path, "--model", trained)
    assert (status, out.splitlines()[0]) == (0, rf"{tmp_path}/\x1b[2J[red]\udce9.jpg")


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_predictions_saved_among_the_images_are_not_taken_for_labels(name, trained, paintings, tmp_path, artfusion):
    data = shutil.copytree(paintings, tmp_path / "data")
    (data / "Cubism").rename(data / "Green")
    artfusion("predict", data, "--model", trained, "--output", data / name)
    assert "Green" in json.loads(artfusion("audit", data, "--format", "json")[1])["class_balance"]


@pytest.mark.parametrize("command", ["predict", "evaluate", "train"])
def test_results_are_overwritten_only_on_request(command, trained, paintings, tiny_recipe, tmp_path, artfusion):
    (tmp_path / "metrics.json").write_text("earlier")
    (tmp_path / "notes.txt").write_text("mine")
    output = tmp_path / "metrics.json" if command == "predict" else tmp_path
    how = ("--recipe", tiny_recipe, "--epochs", 1) if command == "train" else ("--model", trained)
    before = {path: path.stat().st_mtime_ns for path in paintings.rglob("*")}
    status, _, errors = artfusion(command, paintings, "--output", output, *how)
    assert (status, (tmp_path / "metrics.json").read_text()) == (2, "earlier")
    assert "--overwrite" in errors
    assert artfusion(command, paintings, "--output", output, *how, "--overwrite")[0] == 0
    assert (tmp_path / "metrics.json").read_text() != "earlier"
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert {path: path.stat().st_mtime_ns for path in paintings.rglob("*")} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict .", "Found no images"),
        ("predict a.jpg --model nothing", "not a folder, a built-in model (base, fast, text-image)"),
        ("predict a.jpg --model .", "Cannot open the model"),
        ("predict a.jpg --top-k 0", "--top-k"),
        ("train nothing --output out", "no file or folder nothing"),
        ("train {paintings} --output out --label period", "no column 'period' for --label"),
        ("audit .", "Found no images"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(arguments, message, paintings, tmp_path, artfusion, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, errors = artfusion(*arguments.format(paintings=paintings).split())
    assert (status, out) == (2, "")
    assert message in errors


def test_an_unclear_label_lists_the_columns(shared, tmp_path, artfusion):
    status, _, errors = artfusion("train", shared / "semart", "--output", tmp_path)
    assert status == 2
    assert "--label" in errors
    assert "TYPE, SCHOOL, TIMEFRAME" in errors


def test_audit_prints_its_findings(paintings, tmp_path, artfusion):
    data = shutil.copytree(paintings, tmp_path / "data")
    shutil.copy(data / "Cubism/painter-1x0_work-0.jpg", data / "Baroque/copy.jpg")
    (data / "Cubism/empty.jpg").touch()
    status, out, _ = artfusion("audit", data)
    assert status == 1
    assert "Cubism/empty.jpg: the file is empty" in out
    assert "conflicting labels: 1\n  Baroque/copy.jpg (Baroque), Cubism/painter-1x0_work-0.jpg (Cubism)" in out
