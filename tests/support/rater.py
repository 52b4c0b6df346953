"""A simulated annotator, who talks to a running server as the rating page's script does."""

import html
import http.client
import re
import time
from urllib.parse import urlencode, urlsplit


class Refused(Exception):
    pass


FAILURES = (Refused, OSError, http.client.HTTPException)


def responses_in(page):
    found = re.findall(r'<(p|div) id="response-\d+"[^>]*>(.*?)</\1>', page, re.S)
    return [html.unescape(re.sub("<[^>]+>", "", text)) for _, text in found]


class Rater:
    """Built on http.client, so that a load test measures the server and not its clients."""

    def __init__(self, link):
        url = urlsplit(link)
        self.entrance = f"{url.path}?{url.query}" if url.query else url.path
        self.connection = http.client.HTTPConnection(url.netloc, timeout=60)
        self.cookies = {}
        self.text = self.address = ""

    def request(self, path, form=None, headers=()):
        headers = {"Cookie": "; ".join(map("=".join, self.cookies.items())), **dict(headers)}
        if form is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        body = None if form is None else urlencode(form).encode()
        try:
            self.connection.request("GET" if form is None else "POST", path, body, headers)
            response = self.connection.getresponse()
            text = response.read().decode()
        except FAILURES:
            self.connection.close()
            raise
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.update([cookie.split(";")[0].split("=", 1)])
        if response.status >= 400:
            raise Refused(response.status, text)
        if "Location" in response.headers:
            return self.request(response.headers["Location"])
        self.text, self.address = text, response.headers.get("X-Address", path)
        return self

    def open(self):
        """From the link to the first unrated snippet, agreeing to whatever is asked."""
        self.request(self.entrance)
        if 'name="visit"' in self.text:
            self.request(self.entrance, self.hidden_fields() | {"consent": "on"})
        if start := re.search(r'href="([^"]+)">Start<', self.text):
            self.request(start[1])
        return self

    @property
    def responses(self):
        return responses_in(self.text)

    def hidden_fields(self):
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.text))

    def save(self, ratings, **fields):
        answers = {f"r{position}q1": rating for position, rating in enumerate(ratings, 1)}
        return self.request(
            self.address, self.hidden_fields() | answers | fields, {"X-Misheard": "1"}
        )

    def save_persistently(self, ratings, seconds=60):
        """Retry until it is acknowledged. Returns how many attempts failed."""
        deadline, failures = time.monotonic() + seconds, 0
        while True:
            try:
                self.save(ratings)
                return failures
            except FAILURES:
                if time.monotonic() > deadline:
                    raise
                failures += 1
                time.sleep(0.05)

    def rate(self, judge, pages=1_000):
        for _ in range(pages):
            if not self.responses:
                break
            self.save([judge(response) for response in self.responses])
        return self


def by_text(response):
    """A rating that can be checked later, for the responses of `snippet_records`."""
    _, number, _, kind = response.split()
    return (int(number) + int(kind)) % 5 + 1


def careful(text):
    """Follows a check's instruction, and gives an unrelated turn the lowest point."""
    if asked := re.search(r"attention check.* rating (-?\d+)", text):
        return int(asked[1])
    return by_text(text) if text.startswith("Reply") else 1


def signed_in(site, password):
    admin = Rater(site.url).request("/admin/")
    return admin.request(
        admin.address, admin.hidden_fields() | {"username": "admin", "password": password}
    )
