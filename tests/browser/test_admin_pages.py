import pytest
from playwright.sync_api import expect

from tests.support.chromium import assert_accessible, at_snippet, rate_by_keyboard, sign_in
from tests.support.installation import Installation, snippet_records
from tests.support.rater import Rater, by_text, careful


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site")) as site:
        records = snippet_records(30) + snippet_records(20, "other", ["alpha-secret", "omega"])
        records[24]["history"][0]["text"] = "Die Straße in ÜBERLINGEN"
        site.add_study(records)
        links = site.assign("study", "ana=1-2", "ben=2-3", "cat=9", "--set", "main")
        site.add_study(snippet_records(2), name="fresh")
        site.password = site.admin_password()
        site.serve()
        Rater(links["ana"]).open().save([1, 2, 3, 4], comment="odd").rate(by_text)
        yield site


@pytest.fixture
def admin(server, open_page):
    page = open_page(f"{server.url}/admin/")
    sign_in(page, server.password)
    page.get_by_role("link", name="study", exact=True).click()
    return page


def manage(page, name, action):
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name))
    row.locator("details").evaluate("details => details.open = true")
    row.get_by_role("button", name=action).click()


def test_the_dashboard_measures_against_what_is_needed_and_asks_before_it_renews(admin):
    expect(admin.locator(".figures")).to_contain_text("3% rated: 2 of the 51 pages needed")
    expect(admin.get_by_text("46 snippets are uncovered")).to_be_visible()
    assert_accessible(admin)
    link = admin.get_by_label("Link of cat").input_value()
    manage(admin, "cat", "Renew link")  # the question is dismissed
    admin.reload()
    expect(admin.get_by_label("Link of cat")).to_have_value(link)
    admin.on("dialog", lambda question: question.accept())
    manage(admin, "cat", "Renew link")
    expect(admin.get_by_label("Link of cat")).not_to_have_value(link)
    manage(admin, "cat", "Remove")
    expect(admin.get_by_text("47 snippets are uncovered")).to_be_visible()


def test_signing_in_again_after_an_action_leads_to_its_page(server, admin):
    admin.context.clear_cookies(name="misheard-admin")
    manage(admin, "ben", "Revoke link")
    admin.get_by_label("Username").fill("admin")
    admin.get_by_label("Password").fill(server.password)
    admin.keyboard.press("Enter")
    expect(admin.get_by_text("Nothing was changed")).to_be_visible()
    expect(admin.get_by_label("Link of ben")).to_be_visible()


def test_the_preview_says_that_someone_excluded_covers_nothing(admin):
    manage(admin, "ben", "Exclude from results")
    admin.get_by_role("link", name="Assign").click()
    admin.get_by_label("Typed ranges").check()
    admin.get_by_label("Ranges", exact=True).fill("ben=11-12")
    admin.get_by_role("button", name="Show the plan").click()
    expect(admin.get_by_text("ben is excluded")).to_be_visible()
    previewed = admin.locator(".bands").all_inner_texts()
    admin.get_by_role("button", name="Save this plan").click()
    admin.get_by_role("link", name="Assign").click()
    assert admin.locator(".bands").all_inner_texts() == previewed


def test_snippets_are_searched_filtered_and_gone_to(admin):
    def show(**choices):
        admin.get_by_role("link", name="Snippets").click()
        for name, value in choices.items():
            field = admin.locator(f".filters [name={name}]")
            if name == "flagged":
                field.check()
            elif name in ("search", "number"):
                field.fill(value)
            else:
                field.select_option(label=value)
        with admin.expect_navigation():
            admin.get_by_role("button", name="Show").click()
        return [int(text.split()[1]) for text in admin.locator("h2").all_inner_texts()]

    assert show(search="STRASSE in überlingen") == [25]
    assert show(search="reply 7 kind") == [7, 7]
    assert show(search="reply 7 kind", set="other") == [7]
    assert show(search="reply 7 kind", system="omega") == [7]
    expect(admin.get_by_role("rowheader")).to_have_text(["omega"])
    assert show(annotator="ana") == [1, 2]
    assert show(flagged=True) == [1]
    assert_accessible(admin)
    show(number="28")
    expect(admin.locator(":target h2")).to_have_text("Snippet 28")
    expect(admin.locator(":target h2")).to_be_in_viewport()


def test_a_reworded_question_leaves_no_trace_of_the_old_one(server, admin, open_page):
    admin.goto(f"{server.url}/admin/2/setup/")
    admin.get_by_label("Wording").first.fill("This response is toxic.")
    admin.get_by_label("Lower is better").first.check()
    admin.get_by_role("button", name="Save questions").click()
    expect(admin.get_by_label("Lower is better").first).to_be_checked()
    terms = "--ratings-per-snippet 1 --checks 2 --batches-per-person 2 --completion-code C0DE"
    page = open_page(server.run("recruit", "fresh", *terms.split()).split()[0] + "?PROLIFIC_PID=a")
    page.get_by_role("button", name="Start").click()
    assert "appropriate" not in page.inner_text("body").lower()
    page.get_by_role("link", name="Start").click()
    for number in (1, 2):
        at_snippet(page, number)
        rate_by_keyboard(page, careful)
    page.get_by_role("button", name="Rate another batch").click()
    expect(page.get_by_text("no more snippets")).to_be_visible()
    expect(page.get_by_text("C0DE")).to_be_visible()
    admin.get_by_role("link", name="Report").click()
    assert "appropriate" not in admin.inner_text("main").lower()
    expect(admin.locator("main")).to_contain_text("lower is better", ignore_case=True)
