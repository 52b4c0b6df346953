import csv

from playwright.sync_api import expect

from tests.support.chromium import assert_accessible, at_snippet, sign_in
from tests.support.installation import snippet_records

# What is typed on the Set-up page: the wording, the first letters of the kind, a name, and labels.
QUESTIONS = [
    ("Which is better?", "Which", "better", []),
    ("What is it?", "One", "act", ["Answer", "Question"]),
    ("What went wrong?", "Any", "faults", ["Misheard", "Rude", "Long"]),
    ("Why?", "A w", "why", []),
]


def tab_to(page, target):
    for _ in range(150):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def enter_on(page, target):
    tab_to(page, target)
    page.keyboard.press("Enter")
    page.wait_for_load_state()


def test_a_study_with_all_five_kinds_goes_from_set_up_to_export_by_keyboard(site, open_page):
    link = site.add_study(snippet_records(2, systems=["alpha", "beta"]), "ana=1-2")["ana"]
    password = site.admin_password()
    site.serve()
    admin = open_page(f"{site.url}/admin/")
    sign_in(admin, password)
    admin.goto(f"{site.url}/admin/1/setup/")
    for number, (wording, kind, name, labels) in enumerate(QUESTIONS, 2):
        enter_on(admin, admin.get_by_text("Add a question"))
        admin.keyboard.press("Tab")
        for text in (wording, kind, name):
            admin.keyboard.type(text)
            admin.keyboard.press("Tab")
        admin.keyboard.type("\n".join(labels))
        enter_on(admin, admin.get_by_role("button", name="Save questions"))
        expect(admin.locator("div.entry")).to_have_count(number)
    assert_accessible(admin)

    page = open_page(link)
    enter_on(page, page.get_by_role("link", name="Start"))
    for number in (1, 2):
        at_snippet(page, number)
        page.wait_for_timeout(220)
        page.keyboard.type("42" + "132" + "2\n" + "4 of 5, fine?\n")
        if number == 1:
            page.reload()  # the draft has every kind
            assert_accessible(page)
        page.keyboard.type("11" + "\n\n")
        page.keyboard.type("3\n")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()

    admin.goto(f"{site.url}/admin/1/report/")
    assert_accessible(admin)

    def downloaded(name):
        with admin.expect_download() as download:
            enter_on(admin, admin.get_by_role("link", name=name))
        return list(csv.DictReader(download.value.path().read_text().splitlines()))

    assert [row["winner"] for row in downloaded("votes.csv")] == ["right"] * 2
    answers = {(r["position"], r["question"], r["answer"]) for r in downloaded("answers.csv")}
    assert answers == {
        *[
            ("1", "act", "Question"),
            ("1", "faults", "Misheard; Long"),
            ("1", "why", "4 of 5, fine?"),
        ],
        *[("2", "act", "Answer"), ("2", "faults", ""), ("2", "why", "")],
    }
