"""A whole study in a real browser, against a real server."""

import io
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from modelrunner.dialogs.reading import SAMPLE
from tests.support.chromium import assert_accessible, at_snippet, rate_by_keyboard, sign_in
from tests.support.installation import snippet_records, write_lines
from tests.support.rater import Rater, careful


def test_from_generated_snippets_through_the_admins_pages_to_kappa(site, open_page):
    model = "distilbert/distilgpt2"
    systems = ["--model", f"heard={model}", "--control", f"written={model}", "--reference"]
    site.run("generate", SAMPLE, *systems, "--snippets", 10, "--max-tokens", 8, "--out", "s.jsonl")
    site.serve()
    admin = open_page(f"{site.url}/admin/")
    assert_accessible(admin)
    sign_in(admin, re.search(r"password: (\S+)", site.log.read_text())[1])
    assert_accessible(admin)
    admin.get_by_label("Study name").fill("study")
    admin.get_by_label("Snippets file").set_input_files(site.folder / "s.jsonl")
    admin.get_by_role("button", name="Preview").click()
    expect(admin.get_by_text("10 new snippets")).to_be_visible()
    assert_accessible(admin)
    admin.get_by_role("button", name="Create the study").click()
    admin.get_by_role("link", name="Preview the study").click()
    rate_by_keyboard(admin, lambda _: 3)
    at_snippet(admin, 2)
    admin.get_by_role("link", name="Leave the preview").click()
    assert_accessible(admin)
    admin.get_by_role("link", name="Assign").click()
    admin.get_by_role("button", name="Show the plan").click()
    expect(admin.locator(".bands")).to_contain_text("5-6 (2)")
    assert_accessible(admin)
    admin.get_by_role("button", name="Save this plan").click()

    for shift in (1, 2):
        page = open_page(admin.get_by_label(f"Link of annotator-{shift}").input_value())
        assert_accessible(page)
        page.get_by_role("link", name="Start").press("Enter")
        for number in range(1, 7):
            at_snippet(page, number)
            is_offline = number == 3
            page.context.set_offline(is_offline)
            rate_by_keyboard(page, lambda text, s=shift: len(text) * s % 5 + 1)
            if is_offline:
                expect(page.locator("#status")).to_contain_text("Not saved yet")
                assert_accessible(page)
                page.context.set_offline(False)
        expect(page.get_by_role("heading", name="All done")).to_be_visible()

    admin.reload()
    expect(admin.get_by_text("Kappa, bucketed")).to_be_visible()
    for name in ("Dashboard", "Crowd", "Snippets", "Report"):
        admin.get_by_role("link", name=name, exact=True).click()
        admin.wait_for_load_state()
        assert_accessible(admin)
    with admin.expect_download() as download:
        admin.get_by_role("link", name="ratings.csv").click()
    downloaded, folder = download.value.path().read_bytes(), site.export()
    assert downloaded == (folder / "ratings.csv").read_bytes()
    table = pd.read_csv(io.BytesIO(downloaded))
    given = table[table["same_as"].isna()]
    both = given.pivot(index=["snippet", "system"], columns="annotator", values="rating").dropna()
    buckets = aggregate_raters(both.replace({2: 1, 4: 5}).to_numpy())[0]
    agreement = json.loads((folder / "report.json").read_text())["results"][0]["agreement"]
    assert (len(table), agreement["units"]) == (36, len(both))
    assert agreement["fleiss_kappa_bucketed"]["value"] == pytest.approx(fleiss_kappa(buckets))


def test_a_participant_goes_from_the_public_link_to_the_completion_code(site, open_page):
    site.add_study(snippet_records(6))
    (site.folder / "consent.txt").write_text("Your ratings will be published.")
    terms = "--batch 2 --checks 2 --completion-code C0DE --consent consent.txt"
    link = site.run("recruit", "study", *terms.split()).splitlines()[0]
    site.serve()
    page = open_page(f"{link}?PROLIFIC_PID=5f00aa&STUDY_ID=1&SESSION_ID=2")
    assert_accessible(page)
    page.get_by_label("I have read this").check()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Start").click()
    for number in (1, 2):
        at_snippet(page, number)
        rate_by_keyboard(page, lambda text: 4 if text.startswith("Reply") else careful(text))
    expect(page.get_by_role("link", name="Return to Prolific")).to_have_attribute(
        "href", "https://app.prolific.com/submissions/complete?cc=C0DE"
    )
    assert_accessible(page)
    assert [row["rating"] for row in site.ratings()] == ["4"] * 8


def test_quickstart_serves_a_study_of_the_users_dialogs_and_keeps_its_ratings(site):
    turns = [{"role": str(i % 2), "content": f"I have {i} cats at home."} for i in range(4)]
    arguments = ("--dialogs", write_lines(site.folder / "mine.jsonl", [{"messages": turns}]))
    site.serve(*arguments, command="quickstart")
    link = re.search(r"ana: (\S+)", site.log.read_text())[1]
    assert len(Rater(link).open().rate(lambda _: 3, pages=1).responses) in (2, 3, 4)
    assert "Warning" not in site.log.read_text()
    site.kill()
    site.serve(*arguments, command="quickstart")
    assert site.log.read_text().count(link) == 2
    assert site.log.read_text().count("password: ") == 1
    assert "1 saved" in Rater(link).open().text
