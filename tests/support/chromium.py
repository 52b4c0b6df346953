"""Driving the pages in the machine's own Chromium."""

import os
import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    path = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


def assert_accessible(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"rules": {"target-size": {"enabled": True}}})
        assert found.violations_count == 0, found.generate_report()


def sign_in(page, password):
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("h1")).to_have_text("Studies")


def at_snippet(page, number):
    expect(page.locator("h1")).to_contain_text(f"Snippet {number} of")
    page.wait_for_load_state()


def rate_by_keyboard(page, judge):
    page.wait_for_timeout(220)  # keys that follow Enter at once are ignored
    for text in page.locator(".response > .text").all_inner_texts():
        page.keyboard.press(str(judge(text)))
    page.keyboard.press("Enter")
