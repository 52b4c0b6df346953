import pytest

from tests.support.chromium import chromium


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """Each page has a browser profile of its own. A script error or a CSP breach fails the test."""
    contexts, problems = [], []

    def open_page(url, **options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Content Security" in said.text and problems.append(said))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
