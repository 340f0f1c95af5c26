import csv

from playwright.sync_api import expect

from ..helpers import COLOURS, MARKUP, encoded, picture

expect.set_options(timeout=30_000)


def upload(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def painting(label, name="painting.jpg"):
    return upload(name, encoded(picture(0, COLOURS[label])))


def file_input(page):
    return page.get_by_role("tabpanel").filter(visible=True).locator("input[type=file]").first


def choose(page, field, option):
    page.get_by_role("combobox", name=field, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_a_painting_gets_labels_and_each_control_changes_its_explanation(page):
    file_input(page).set_input_files(painting("Pop_Art"))
    overlay = page.locator("#overlay img")

    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page.locator("#trust")).to_contain_text(f"Plausible: {MARKUP}")
    expect(page.locator("#fusion img")).to_be_visible()
    for change in (
        lambda: page.get_by_label("number input for Layer").fill("1"),
        lambda: page.get_by_label("number input for Head").fill("2"),
        lambda: choose(page, "Why", "Cubism"),
        lambda: choose(page, "and not", "Baroque"),
        lambda: choose(page, "Method", "Spectral-residual saliency"),
        lambda: page.get_by_label("number input for Opacity").fill("0.1"),
    ):
        before = overlay.get_attribute("src")
        change()
        expect(overlay).not_to_have_attribute("src", before)


def test_a_broken_or_oversized_file_gets_a_clear_message(page):
    file_input(page).set_input_files(upload("huge.jpg", bytes(200_000)))
    expect(page.get_by_text("exceed the maximum allowed size")).to_be_visible()

    file_input(page).set_input_files(upload(f"{MARKUP}.jpg", b"<html>"))
    expect(page.get_by_text("not an image, or not in a supported format")).to_be_visible()


def test_the_text_tab_shows_each_branch(page):
    page.get_by_role("tab", name="Image and text").click()
    page.get_by_label("Title").fill("no 3")
    page.get_by_label("Description").fill("soup comic advert")
    page.get_by_role("button", name="Classify").click()

    expect(page.locator("#text-label").get_by_role("heading", name="Pop_Art")).to_be_visible()
    expect(page.locator("#branches")).to_contain_text("100%")


def test_many_files_give_a_csv_of_text(page):
    page.get_by_role("tab", name="Many files").click()
    files = [painting("Cubism", "=1+1.jpg"), painting("Pop_Art", f"{MARKUP}.jpg"), upload("bad.jpg", b"<html>")]
    file_input(page).set_input_files(files)
    expect(page.locator("#many")).to_contain_text("bad")
    page.get_by_role("button", name="Label them").click()
    expect(page.locator("#table")).to_contain_text(MARKUP)
    with page.expect_download() as download:
        page.locator("#csv a").click()

    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in rows] == ["Cubism", MARKUP, ""]
    assert "1.jpg" in rows[0]["file"] and not rows[0]["file"].startswith("=")
    assert "not an image" in rows[2]["error"]
