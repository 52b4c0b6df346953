import io
import json
import re

from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from annotate.assigning import planning, ranges
from annotate.exchange.exporting import exporting
from annotate.exchange.snippet_files import read_snippets
from annotate.exchange.snippet_import import import_snippets
from annotate.results.table import study_tables
from tests.support.rater import by_text, responses_in
from userfiles.source import Source


def source(records):
    return Source("snippets.jsonl", "".join(json.dumps(r) + "\n" for r in records).encode())


class Visitor(Client):
    """An annotator's browser with scripts off."""

    def __init__(self, link):
        super().__init__(enforce_csrf_checks=True)
        self.page = self.get("/" + link.split("/", 3)[3], follow=True)

    def start(self):
        while onward := re.search(r'href="([^"]+)"[^>]*>(Start|Continue)<', self.text):
            self.page = self.get(onward[1], follow=True)
        return self

    @property
    def text(self):
        return self.page.content.decode()

    @property
    def responses(self):
        return responses_in(self.text)

    @property
    def address(self):
        return self.page.request["PATH_INFO"]

    def form(self, judge=by_text):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.text))
        return hidden | {f"r{i}q1": judge(text) for i, text in enumerate(self.responses, 1)}

    def send(self, form):
        query = self.page.request["QUERY_STRING"]
        self.page = self.post(f"{self.address}?{query}", form, follow=True)
        return self

    def rate(self, pages=100, judge=by_text):
        while self.responses and pages:
            assert self.send(self.form(judge)).page.status_code == 200
            pages -= 1
        return self


def add_snippets(records, name="study"):
    return import_snippets(name, read_snippets(source(records)))[0]


def assign(study, *entries, set_name=None, replace=False):
    plans = planning.plan_sets(study, set_name, lambda size: ranges.parse_plan(entries, size))
    return planning.assign(study, plans, replace)


def export(study, folder):
    with exporting(study) as files:
        files.write(folder)
    return folder


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=output)
    return output.getvalue()


def url(name, study, *more):
    return reverse(name, args=[study.pk, *more])


def upload(name, text):
    file = io.BytesIO(text.encode())
    file.name = name
    return file


def arrive(terms, platform_id=""):
    return Visitor(f"{terms.link}?PROLIFIC_PID={platform_id}")


def take_part(terms, platform_id=""):
    visitor = arrive(terms, platform_id)
    return visitor.send(visitor.form()).start()


def ratings_table(study):
    return study_tables(study).ratings
