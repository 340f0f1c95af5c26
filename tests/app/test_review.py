import shutil

from playwright.sync_api import expect

import artfusion_hf
from artfusion_hf.app.review import launch_review
from artfusion_hf.collection.reviewing import review_queue

from ..helpers import MARKUP

expect.set_options(timeout=30_000)


def test_from_a_folder_through_review_to_a_retrained_model(paintings, trained, tiny_recipe, visit, tmp_path):
    scans = shutil.copytree(paintings, tmp_path / "scans")
    (scans / "Cubism/painter-1x0_work-0.jpg").rename(misfiled := scans / f"Baroque/{MARKUP}.jpg")
    artfusion_hf.build_index(scans, tmp_path / "index", trained)
    collection = artfusion_hf.Collection(tmp_path / "index")
    first, second, third, fourth = (collection.works.iloc[row] for row in review_queue(collection)[:4])
    assert second["file"] == str(misfiled)

    blocks = launch_review(collection, prevent_thread_lock=True, quiet=True)
    try:
        page = visit(blocks.local_url)
        for shown, key in ((first, "2"), (second, "u"), (first, "k"), (second, "Enter"), (third, "s"), (fourth, "/")):
            expect(page.locator("#about h3")).to_have_text(shown["file"])
            page.keyboard.press(key)
        page.keyboard.type("pop art")
        page.keyboard.press("Enter")
        expect(page.locator("#about")).to_contain_text("3 confirmed and saved")
        saved = artfusion_hf.Collection(tmp_path / "index").confirmed  # While the server could still be killed.
        page.get_by_role("button", name="Export").click()
        with page.expect_download() as download:
            page.locator("#table a").click()
        download.value.save_as(tmp_path / "catalogue.xlsx")
    finally:
        blocks.close()

    assert saved == {first["digest"]: first["label"], second["digest"]: "Cubism", fourth["digest"]: "Pop_Art"}
    assert artfusion_hf.train(tmp_path / "catalogue.xlsx", tmp_path / "model", tiny_recipe)["accuracy"] > 0.7
    assert artfusion_hf.pipeline(tmp_path / "model")(str(misfiled))[0]["label"] == "Cubism"
