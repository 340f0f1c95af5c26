import csv
import io
import json
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artfusion_hf import UserError, audit, load_corpus
from artfusion_hf.data.tables import read_table

from ..helpers import catalogue, write_pictures

ROWS = [
    ["file_name", "style", "artist"],
    ["art/café.jpg", "Cubism", "Léger, Fernand"],
    ["art/b.jpg", "Cubism", "Gris"],
    ["art/c.jpg", "Naïve", "Rousseau"],
]
EXPECTED = [("Cubism", "Léger, Fernand"), ("Cubism", "Gris"), ("Naïve", "Rousseau")]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


VARIANTS = {
    "clean": as_csv().encode(),
    "semicolons": as_csv(delimiter=";").encode(),
    "tabs in UTF-16": as_csv(delimiter="\t").encode("utf-16"),
    "Windows": as_csv(lineterminator="\r\n").encode("cp1252"),
    "old Mac line ends": as_csv(lineterminator="\r").encode(),
    "byte-order mark": as_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "title": ("Paintings, spring; style\n\n" + as_csv()).encode(),
    "separator line": ("sep=;\n" + as_csv(delimiter=";")).encode(),
    "empty rows": as_csv([ROWS[0], [], ["", "", ""], *ROWS[1:], []]).encode(),
    "stray spaces": as_csv([[f" {cell} " for cell in row] for row in ROWS]).encode(),
    "letter case": as_csv().replace("file_name,", "File Name,").replace("b.jpg", "B.JPG").encode(),
    "backslashes": as_csv().replace("/", "\\").encode(),
    "decomposed accents": unicodedata.normalize("NFD", as_csv()).encode(),
    "no folders": as_csv().replace("art/", "").encode(),
    "another machine's paths": as_csv().replace("art/", "D:\\scans\\art\\").encode(),
    "class spelling": as_csv().replace("Cubism,Gris", "cubism ,Gris").encode(),
    "hard spaces and full stops": as_csv().replace(", F", ",\xa0F").replace("Cubism,Gris", "Cubism.,Gris").encode(),
    "empty columns": as_csv([["", *row, ""] for row in ROWS]).encode(),
}


@pytest.fixture
def folder(tmp_path):
    return write_pictures(tmp_path, [row[0] for row in ROWS[1:]])


def styles_and_artists(source):
    return sorted(catalogue(load_corpus(source), "style", "artist").values())


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_reads_as_the_clean_one_does(variant, folder):
    (folder / "metadata.csv").write_bytes(VARIANTS[variant])
    assert styles_and_artists(folder) == styles_and_artists(folder / "metadata.csv") == sorted(EXPECTED)


def test_json_lines_and_spreadsheets(folder):
    (folder / "a.jsonl").write_text("\n\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]))
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet()
    for row in (["Our collection"], [], *ROWS):
        sheet.append(row)
    book.save(folder / "a.xlsx")
    assert styles_and_artists(folder / "a.jsonl") == styles_and_artists(folder / "a.xlsx") == sorted(EXPECTED)
    with pytest.raises(UserError, match=r"a\.jsonl, a\.xlsx\. Pass one"):
        load_corpus(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("style,artist\nCubism,Gris", "--image-column: style, artist"),
        ("file,path,style\nart/b.jpg,art/c.jpg,Cubism", "file, path could be meant. Choose one with --image-column"),
        ("file,style,style\nart/b.jpg,A,B", "more than one column"),
        ("file,artist\nart/b.jpg,Gris, Juan", "row 2 has more cells"),
        ('file,title\nart/b.jpg,"Guitar\nart/c.jpg,Lion', "not closed"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(text, message, folder):
    (folder / "metadata.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        load_corpus(folder)


def test_rows_without_images_and_images_without_rows_are_named(folder):
    (folder / "metadata.csv").write_text("file,style\nart/b.jpg,A\nelsewhere/c.jpg,A\n,B")
    findings = audit(folder)
    assert [item["file"] for item in findings["broken"]] == ["elsewhere/c.jpg", "metadata.csv, entry 3"]
    assert findings["unlisted"] == ["art/c.jpg", "art/café.jpg"]


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    (write_pictures(tmp_path, ["x/a.jpg", "y/a.jpg"]) / "metadata.csv").write_text("file,style\na.jpg,A")
    with pytest.raises(UserError, match=r"x/a\.jpg or y/a\.jpg"):
        load_corpus(tmp_path)


def test_missing_values_are_never_a_class(folder):
    (folder / "metadata.csv").write_text("file,style,artist\nb.jpg,,Unknown Artist\nc.jpg,N/A,Gris\ncafé.jpg,A,?")
    rows = catalogue(load_corpus(folder), "style", "artist")
    assert rows == {"b.jpg": (None, None), "c.jpg": (None, "Gris"), "café.jpg": ("A", None)}


cells = st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(as_csv([["file", "title"], *rows], delimiter=separator), encoding="utf-8")
    assert read_table(path).to_numpy().tolist() == list(map(list, rows))
