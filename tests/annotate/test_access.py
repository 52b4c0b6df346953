import logging
import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import get_resolver, reverse

from annotate.crowd import recruiting
from annotate.hosting.accounts import set_up_admin
from annotate.hosting.logs import WithoutLinks
from annotate.models.material import new_token
from tests.annotate.helpers import Visitor, add_snippets, assign
from tests.support.installation import snippet_records

PUBLIC = {"welcome", "sign-in", "join", "crowd"}  # the last two hold their own secret
ANNOTATORS = {"home", "instructions", "practice", "overview", "another-batch", "page"}


def every_url(values):
    for name, [(_, parameters)], *_ in (
        (name, *entry)
        for name, entry in get_resolver().reverse_dict.items()
        if isinstance(name, str)
    ):
        yield name, reverse(name, kwargs={parameter: values[parameter] for parameter in parameters})


def count_patterns(patterns):
    return sum(
        count_patterns(p.url_patterns) if hasattr(p, "url_patterns") else 1 for p in patterns
    )


def test_every_url_lets_in_only_those_it_is_for(study, admin_user):
    ana, ben = assign(study, "ana=1-2", "ben=1-2")
    [stranger] = assign(add_snippets(snippet_records(1), "other"), "ana=1")
    study.practice.create(history="Hi", response="Yo", passing_low=1, passing_high=2, feedback="-")
    recruiting.recruit(study)
    clients = {
        "stranger": Client(),
        "annotator": Visitor(ana.link),
        "colleague": Visitor(ben.link),
        "another study's annotator": Visitor(stranger.link),
        "account that is not staff": Client(),
        "admin": Client(),
    }
    backend = "django.contrib.auth.backends.ModelBackend"
    clients["account that is not staff"].force_login(User.objects.create(username="x"), backend)
    values = {
        "study_id": study.pk,
        "annotator_id": ana.pk,
        "assignment_id": ana.assignments.first().pk,
    }
    urls = dict(every_url(values | {"number": 1, "name": "ratings.csv", "token": new_token()}))
    assert len(urls) == count_patterns(get_resolver().url_patterns)
    for who, client in clients.items():
        client.handler.enforce_csrf_checks = False  # so that only access rules refuse
        for name, url in urls.items():
            for method in (client.get, client.post):
                clients["admin"].force_login(admin_user, backend)
                response = method(url)
                assert "default-src 'none'" in response["Content-Security-Policy"]
                is_refused = response.status_code == 403 or "sign-in/?" in response.get(
                    "Location", ""
                )
                owner = "annotator" if name in ANNOTATORS else "admin"
                assert is_refused == (name not in PUBLIC and who != owner), (who, name)
                assert who == "admin" or b"secret" not in response.content


def test_a_link_is_swapped_for_a_session_that_ends_with_it(study):
    [ana] = assign(study, "ana=1")
    link, token = ana.link, ana.token
    visitor = Visitor(link).start()
    assert token not in visitor.address + visitor.text + str(visitor.cookies)
    ana.renew_link()
    assert visitor.get(visitor.address).status_code == 403
    assert Visitor(link).page.status_code == 404
    renewed = Visitor(ana.link).start()
    ana.revoke_link()
    assert renewed.get(renewed.address).status_code == 403


def test_links_and_platform_ids_stay_out_of_logs():
    record = logging.makeLogRecord({"msg": "Error: /x/join/abc/ and /crowd/def/?PROLIFIC_PID=ghi"})
    assert not re.search("abc|def|ghi", WithoutLinks().format(record))


def test_guessing_locks_out_the_guesser_alone(db, settings):
    settings.PUBLIC_ORIGIN = "http://testserver"
    password = set_up_admin("boss")

    def sign_in(attempt, address):
        form = {"username": "boss", "password": attempt}
        return Client().post(reverse("sign-in"), form, HTTP_X_FORWARDED_FOR=address).status_code

    guesses = [sign_in("guess", f"192.0.2.{n}, 198.51.100.1") for n in range(6)]
    assert guesses == [200] * 4 + [429] * 2
    assert sign_in(password, "198.51.100.1") == 429
    assert sign_in(password, "198.51.100.2") == 302


@pytest.mark.parametrize(("size", "status"), [(2**19, 200), (2**21, 413)])
def test_strangers_cannot_send_large_bodies(db, client, size, status):
    assert client.post(reverse("sign-in"), {"username": "x" * size}).status_code == status
