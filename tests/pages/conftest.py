"""A real browser."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Captions are placed once the pictures have their size, which is a frame later.
SETTLED = """async () => {
  await Promise.all([...labelScripts.values()].map(script => script.promise));
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  await Promise.all([...document.images].map(image => image.decode()));
}"""


@pytest.fixture(scope="module")
def tab():
    """One for many tests, since each new one starts a process."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True), []
        page.set_default_timeout(20_000)
        page.settle = lambda: page.evaluate(SETTLED)
        for event in ("pageerror", "requestfailed", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        yield page, problems


@pytest.fixture
def page(tab):
    """It fails the test on any error, and `settle` waits until a report shows what its controls ask for."""
    page, problems = tab
    problems.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(media="screen", color_scheme="light")
    yield page
    assert [str(problem) for problem in problems if "ABORTED" not in str(getattr(problem, "failure", ""))] == []


@pytest.fixture
def open_page(page):
    def open_page(folder):
        page.goto((folder / "index.html").as_uri())
        page.settle()
        return page

    return open_page
