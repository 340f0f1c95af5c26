import os
import shutil

import pytest

from artfusion_hf.app.demo import build_demo
from artfusion_hf.app.serving import serve

from ..helpers import MARKUP


@pytest.fixture(scope="package")
def address(trained, trained_with_text, tmp_path_factory):
    """The demo of a model whose class Pop_Art is called `MARKUP`."""
    model = shutil.copytree(trained, tmp_path_factory.mktemp("demo") / "model")
    (model / "config.json").write_text((model / "config.json").read_text().replace("Pop_Art", MARKUP))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("gradio")))
        demo = build_demo(model, trained_with_text)
        yield serve(demo, prevent_thread_lock=True, quiet=True, max_file_size=100_000)
        demo.close()


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it asks any other server for anything, or if a user's markup runs."""
    page, outside = browser.new_page(viewport={"width": 1280, "height": 1400}), []

    def go_to(address):
        page.route(
            lambda url: not url.startswith(address), lambda route: (outside.append(route.request.url), route.abort())
        )
        page.goto(address)
        return page

    yield go_to
    assert outside == []
    assert page.evaluate("window.ran") is None
    page.close()


@pytest.fixture
def page(visit, address):
    return visit(address)
