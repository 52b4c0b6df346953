"""The last thing a person entered is what is stored, or they are told."""

import random
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from tests.support.chromium import assert_accessible, at_snippet, rate_by_keyboard
from tests.support.installation import Installation, snippet_records
from tests.support.rater import Rater

# In one step, so that no answer from the server can turn the page halfway through.
ENTER = """([address, point]) => {
    const isReady = document.readyState === "complete" && !document.querySelector("dialog[open]");
    if (location.href !== address || !isReady) return false;
    for (const input of document.querySelectorAll(`.scale [value="${point}"]`)) input.click();
    document.querySelector("#save").click();
    return true;
}"""
CHOOSE_AND_SEE_IF_EMPTY = """() => {
    document.querySelector("[data-choice=replace]")?.click();
    return document.body.dataset.queue === "empty";
}"""


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site")) as site:
        links = site.add_study(snippet_records(2), *(f"person{n}=1-2" for n in range(12)))
        site.serve()
        yield iter(links.values())


@pytest.fixture
def page(links, open_page):
    link = next(links)
    page = open_page(link)
    page.get_by_role("link", name="Start").click()
    at_snippet(page, 1)
    page.link, page.first = link, page.url
    return page


def tab_of(page, address=None):
    tab = page.context.new_page()
    tab.goto(address or page.first)
    return tab


def enter(tab, value):
    tab.locator(".scale input").first.focus()
    rate_by_keyboard(tab, lambda _: value)


def elsewhere(page):
    """The first snippet, on another device."""
    return Rater(page.link).open().request("/" + page.first.split("/", 3)[3])


def stored(page):
    return {each[-1] for each in elsewhere(page).text.split('" required checked')[:-1]}


def cut_off(tab):
    tab.route("**", lambda route: route.abort() if route.request.post_data else route.continue_())


def test_a_change_made_offline_in_a_closed_tab_is_sent_before_all_is_done(page):
    elsewhere(page).save([1] * 4).save([1] * 4)
    page.reload()
    cut_off(page.context)
    enter(page, 5)
    expect(page.locator("#status")).to_contain_text("Not saved yet")
    page.close()
    later = tab_of(page, page.link)
    expect(later.get_by_role("heading", name="Not everything is saved")).to_be_visible()
    expect(later.get_by_role("heading", name="All done")).to_be_hidden()
    assert_accessible(later)
    page.context.unroute("**")
    expect(later.get_by_role("heading", name="All done")).to_be_visible()
    assert stored(page) == {"5"}


def test_a_retry_does_not_undo_a_later_save_from_another_tab(page):
    other = tab_of(page)
    cut_off(page)
    enter(page, 2)
    expect(page.locator("#status")).to_contain_text("Not saved yet")
    enter(other, 4)
    at_snippet(other, 2)
    page.unroute("**")
    at_snippet(page, 2)
    assert stored(page) == {"4"}


def test_an_old_draft_is_set_aside(page):
    page.keyboard.type("2222")
    elsewhere(page).save([4] * 4)
    page.reload()
    expect(page.locator("#status")).to_contain_text("draft was set aside")
    expect(page.locator(".scale [value='4']:checked")).to_have_count(4)


@pytest.mark.parametrize("has_script", [True, False])
@pytest.mark.parametrize(("choice", "kept"), [("Keep what is saved", "4"), ("Save the other", "2")])
def test_the_author_of_an_outdated_save_sees_both_and_chooses(
    page, open_page, has_script, choice, kept
):
    tab = open_page(page.link, java_script_enabled=has_script)
    tab.goto(page.first)
    elsewhere(page).save([4] * 4)
    for point in tab.get_by_label("2 Disagree").all():
        point.check()
    tab.get_by_role("button", name="Save and continue").click()
    expect(tab.locator(".differs").first.locator("td + td")).to_have_text(["4", "2"])
    assert stored(page) == {"4"}
    if has_script:
        assert_accessible(tab)
    tab.get_by_text(choice).click()
    expect(tab.locator(".differs")).to_have_count(0)
    if kept == "2":
        at_snippet(tab, 2)
    assert stored(page) == {kept}


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_saves_drops_and_reloads_ends_with_the_last_entry(page, seed):
    """Whenever the author is asked, they choose what they entered last."""
    chance, network, last = random.Random(seed), "up", None

    def carry(route):
        if not route.request.post_data or network == "up":
            return route.continue_()
        if network == "loses answers":
            route.fetch()
        route.abort()

    def despite_page_loads(action, *arguments):
        for _ in range(5):  # a tab moves on by itself when its save is through
            with suppress(Error):
                return action(*arguments)
        raise AssertionError("the page keeps loading")

    page.context.route("**", carry)
    tabs = [page, tab_of(page)]
    for _ in range(14):
        network, tab = chance.choice(["up", "down", "loses answers"]), chance.choice(tabs)
        page.wait_for_timeout(60)
        if chance.random() < 0.3 or tab.url != page.first:
            despite_page_loads(tab.goto, page.first)
        point = chance.choice([point for point in "12345" if point != last])
        if chance.random() < 0.8 and despite_page_loads(tab.evaluate, ENTER, [page.first, point]):
            last = point
    network = "up"
    tabs.pop().close()
    despite_page_loads(page.goto, page.link)
    for _ in range(400):
        if despite_page_loads(page.evaluate, CHOOSE_AND_SEE_IF_EMPTY):
            break
        page.wait_for_timeout(50)
    assert stored(page) == {last}
