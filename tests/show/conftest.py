import itertools

import pytest

from profrepair.model import Profile
from profrepair.show.page.document import document
from tests.browser import chromium, tab
from tests.show.support import content_of, shown


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def shared_tab(browser):
    """A new tab takes longer than most tests."""
    with tab(browser, color_scheme="dark", has_touch=True) as page_and_troubles:
        yield page_and_troubles


@pytest.fixture
def opened(shared_tab, tmp_path):
    """Opens the page of a model, or that of `show` with these arguments. The console must hold no error at the end."""
    (page, troubles), numbers = shared_tab, itertools.count()

    def open_page(*arguments, view=None, width=1280):
        file = tmp_path / f"page{next(numbers)}.html"
        if isinstance(arguments[0], Profile):
            file.write_bytes(document(content_of(arguments[0])).content)
        else:
            shown(*arguments, "--html", file)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        if view:
            page.click(f"#tabs >> text={view}")
        return page

    troubles.clear()
    yield open_page
    assert troubles == []
