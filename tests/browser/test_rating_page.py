import itertools

import pytest
from playwright.sync_api import expect

from modelrunner.dialogs.reading import SAMPLE, read_dialogs
from tests.support.chromium import assert_accessible, at_snippet, rate_by_keyboard
from tests.support.installation import Installation, snippet_records

TEXTS = [message.text for message in read_dialogs(SAMPLE).messages]
NAMES = [f"person{number}" for number in range(14)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    records = snippet_records(4)
    records[0]["history"] = TEXTS[:20]
    records[0]["responses"] = {name: " ".join(TEXTS[i : i + 3]) for i, name in enumerate("abcd")}
    with Installation(tmp_path_factory.mktemp("site")) as site:
        site.links = iter(site.add_study(records, *(f"{name}=1-4" for name in NAMES)).values())
        site.serve()
        yield site


@pytest.fixture
def start(server, open_page):
    def start(**options):
        link = next(server.links)
        page = open_page(link, **options)
        page.link = link
        page.get_by_role("link", name="Start").click()
        at_snippet(page, 1)
        return page

    return start


def chosen(page):
    return "".join(box.get_attribute("value") for box in page.locator(".scale :checked").all())


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_all_that_matters_fits_a_laptop_screen_and_loads_in_under_50_kb(start):
    page = start()
    for part in [".last", "#save", *(f".response >> nth={i}" for i in range(4))]:
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollHeight") <= 768
    sizes = page.evaluate("performance.getEntries().map(entry => entry.decodedBodySize ?? 0)")
    assert 10_000 < sum(sizes) < 50_000


def test_a_phone_needs_no_sideways_scrolling(start):
    page = start(viewport={"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator(".last")).to_be_in_viewport(ratio=1)


def test_five_keys_and_one_request_a_snippet_and_arrows_correct(start):
    page, requests = start(), []
    press(page, "1 2 3 4 ArrowUp ArrowUp ArrowRight")
    assert chosen(page) == "1244"
    page.on("request", lambda request: requests.append(request.method))
    press(page, "Enter")
    at_snippet(page, 2)
    rate_by_keyboard(page, lambda _: 3)  # a request that trails the first save has come by now
    at_snippet(page, 3)
    assert requests == ["POST", "POST"]
    for number, values in [(2, "3333"), (1, "1244")]:
        page.get_by_role("link", name="Back").click()
        at_snippet(page, number)
        assert chosen(page) == values


def with_scale(server, open_page, name, low, high, **options):
    link = server.add_study(snippet_records(2), "ana=1-2", name=name)["ana"]
    change = f"Question.objects.filter(study__name='{name}').update"
    server.run("shell", "-c", f"{change}(low={low}, high={high}, labels=[])")
    page = open_page(link, **options)
    page.get_by_role("link", name="Start").click()
    at_snippet(page, 1)
    return page


def typed(page):
    return [box.input_value() for box in page.get_by_role("spinbutton").all()]


def test_on_a_wide_scale_numbers_are_typed_and_nothing_is_preset(server, open_page):
    page = with_scale(server, open_page, "wide", -1, 10)
    assert typed(page) == [""] * 4
    assert_accessible(page)
    page.wait_for_timeout(220)
    for number in ["1", "0", "10", "-1"]:
        page.keyboard.type(number + "\n")
    at_snippet(page, 2)
    page.wait_for_timeout(220)
    page.keyboard.type("11\n")
    assert typed(page) == ["11", "", "", ""]
    page.keyboard.type("7\n")
    page.reload()
    assert typed(page) == ["7", "", "", ""]
    assert sorted(int(row["rating"]) for row in server.ratings("wide")) == [-1, 0, 1, 10]


def test_on_a_phone_a_tap_on_the_slider_rates(server, open_page):
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
    page = with_scale(server, open_page, "hundred", 0, 100, **phone)
    first, second = page.locator("[type=range]").all()[:2]
    first.tap()
    second.tap(position={"x": 2, "y": 16})
    assert typed(page) == ["50", "0", "", ""]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_typing_after_a_click_on_flag_goes_into_the_comment(start):
    page = start()
    page.get_by_text("Flag a problem").click()
    page.keyboard.type("reply 2 is cut")
    assert (chosen(page), page.get_by_label("What is wrong").input_value()) == (
        "",
        "reply 2 is cut",
    )
    press(page, "Enter 4")
    assert chosen(page) == "4"


def test_a_snippet_that_cannot_be_rated_is_flagged_and_skipped(server, start):
    page = start()
    press(page, "f")
    page.get_by_role("button", name="Send flag and skip").click()
    expect(page.locator("#status")).to_have_text("Say what is wrong first.")
    page.keyboard.type("not English")
    press(page, "Tab Enter")
    at_snippet(page, 2)
    page.goto(page.link)
    at_snippet(page, 2)
    assert "not English" in (server.export() / "flags.csv").read_text()


def test_code_keeps_its_indents_and_markdown_loads_nothing(server, open_page):
    [record] = snippet_records(1)
    code = "for a in b:\n    c\nd"
    record["history"][-1]["text"] = "Use **bold**"
    record["responses"] = {
        "fenced": f"```\n{code}\n```",
        "bare": code,
        "rest": "- ![a](https://example.org/a.png)\n- <i>2*3*4</i>",
    }
    page = open_page(server.add_study([record], "ana=1", name="marks")["ana"])
    page.get_by_role("link", name="Start").click()
    texts = page.locator(".response > .text")
    assert [text.strip() for text in texts.all_inner_texts()].count(code) == 2
    expect(texts.locator("li").last).to_have_text("<i>2*3*4</i>")
    expect(page.locator(".last .text strong")).to_have_text("bold")
    assert texts.locator("a, img, i").count() == 0
    assert_accessible(page)


def test_a_held_or_doubled_key_goes_no_further(start):
    page = start()
    for _ in range(5):
        page.keyboard.down("5")
    page.keyboard.up("5")
    assert chosen(page) == "5"
    press(page, "5 5 5 5 5")
    for _ in range(30):
        page.keyboard.down("Enter")
    at_snippet(page, 2)
    page.keyboard.up("Enter")
    press(page, "Enter")
    assert chosen(page) == ""
    at_snippet(page, 2)


def test_help_is_at_hand_and_turns_shortcuts_off(start):
    page = start()
    press(page, "?")
    page.get_by_label("Use these shortcuts").uncheck()
    press(page, "Escape")
    page.reload()
    press(page, "3")
    assert chosen(page) == ""


def test_a_reload_keeps_ratings_and_comment(start):
    page = start()
    press(page, "2 3")
    page.get_by_text("Flag a problem").click()
    page.get_by_label("What is wrong").press_sequentially("turn 4?")
    page.reload()
    assert (chosen(page), page.get_by_label("What is wrong").input_value()) == ("23", "turn 4?")


def test_an_expired_session_loses_nothing(start):
    page = start()
    page.context.clear_cookies()
    rate_by_keyboard(page, lambda _: 2)
    expect(page.locator("#status")).to_contain_text("session has ended")
    page.context.new_page().goto(page.link)
    at_snippet(page, 2)


def test_a_server_restart_loses_nothing(server, start):
    page = start()
    server.kill()
    rate_by_keyboard(page, lambda _: 2)
    expect(page.locator("#status")).to_contain_text("Not saved yet")
    server.serve()
    at_snippet(page, 2)


def test_a_tab_left_behind_saves_onto_its_own_snippet(start):
    page = start()
    first, other = page.url, page.context.new_page()
    other.goto(first)
    for number, value in [(2, 1), (3, 2)]:
        rate_by_keyboard(page, lambda _, value=value: value)
        at_snippet(page, number)
    rate_by_keyboard(other, lambda _: 5)
    other.get_by_role("button", name="Save the other instead").click()
    at_snippet(other, 3)
    assert chosen(other) == ""
    other.goto(first)
    assert chosen(other) == "5555"


def test_time_with_the_tab_hidden_is_left_out(start):
    page = start()
    page.clock.install()
    page.reload()
    for is_hidden, milliseconds in [(False, 5_000), (True, 600_000), (False, 3_000)]:
        page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            is_hidden,
        )
        page.clock.fast_forward(milliseconds)
    with page.expect_request(lambda request: request.method == "POST") as sent:
        rate_by_keyboard(page, lambda _: 2)
    assert 8 <= float(sent.value.post_data_json["seconds"]) < 60


def test_rating_works_without_javascript(start):
    page = start(java_script_enabled=False)
    for response, label in zip(page.locator(".response").all(), itertools.repeat("2 Disagree")):
        response.get_by_label(label).check()
    page.get_by_role("button", name="Save and continue").click()
    at_snippet(page, 2)
