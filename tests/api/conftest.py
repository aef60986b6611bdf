import pytest


@pytest.fixture(scope="module")
def tab(browser):
    """One window of a phone's width for a whole module, since each costs about a second."""
    with browser.new_context(viewport={"width": 390, "height": 600}) as context:
        yield context.new_page()
