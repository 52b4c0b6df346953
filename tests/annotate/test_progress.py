"""What the admin is told about coverage and progress."""

import random

import pytest
from django.core.management import CommandError

from annotate import urls
from annotate.assigning import planning, ranges
from annotate.assigning.coverage import coverage
from annotate.crowd import recruiting
from annotate.exchange.rebuilding import import_study
from annotate.results.progress import Tally, study_total
from tests.annotate.helpers import Visitor, assign, command, export, take_part, url


def rate(annotator, pages=100):
    return Visitor(annotator.link).start().rate(pages)


def test_progress_counts_snippets_that_nobody_has(study):
    rate(*assign(study, "ana=1-2"))
    assert study_total(study) == Tally(needed=10, done=2, unassigned=8, uncovered=8)
    assert command("studies").splitlines()[-1].split()[-5:] == ["2", "of", "10", "20%", "8"]
    assert Tally(200, 199).percent == 99


@pytest.mark.parametrize("leave", ["revoke_link", "set_excluded"])
def test_someone_who_leaves_is_missed_until_they_are_replaced(study, leave, tmp_path):
    ana, ben = assign(study, "ana=1-10", "ben=1-10")
    rate(ana)
    getattr(ben, leave)(*["careless"] * (leave == "set_excluded"))
    assert study_total(study) == Tally(needed=20, done=10, unassigned=10)
    assert study_total(import_study(export(study, tmp_path), "copy")) == study_total(study)
    rate(*assign(study, "cat=1-10"))
    assert study_total(study) == Tally(needed=20, done=20)


def test_a_crowd_needs_its_target(study):
    terms = recruiting.recruit(study, batch=2)
    take_part(terms).rate()
    take_part(terms)
    assert study_total(study) == Tally(needed=30, done=2, unassigned=26, uncovered=6)


def test_the_preview_of_a_plan_is_what_saving_it_gives(study):
    chance = random.Random(0)
    for _ in range(40):
        first = chance.randint(1, 10)
        entries = [
            f"{name}={first}-{chance.randint(first, 10)}" for name in chance.sample("abc", 2)
        ]
        plans = planning.plan_sets(study, None, lambda n, e=entries: ranges.parse_plan(e, n))
        replace = chance.random() < 0.5
        previewed = coverage(study, plans, replace)
        person = planning.assign(study, plans, replace)[0]
        assert coverage(study) == previewed
        match chance.randrange(6):
            case 0:
                person.revoke_link()
            case 1 | 2:
                person.set_excluded("" if person.excluded_because else "careless")
            case 3:
                rate(person, 1)
            case 4 if (visitor := rate(person, 0)).responses:
                visitor.send(visitor.form(lambda _: "") | {"comment": "broken", "skip": 1})


def test_only_someone_with_no_ratings_can_be_removed(study):
    rate(assign(study, "ana=1-2", "typo=1-10")[0], 1)
    command("assign", "study", "--remove", "typo")
    assert [each.name for each in study.annotators.all()] == ["ana"]
    with pytest.raises(CommandError, match="exclude them instead"):
        command("assign", "study", "--remove", "ana")


def test_opening_any_address_leads_to_a_page(study, admin):
    [ana] = assign(study, "ana=1")
    recruiting.recruit(study)
    more = {"change-annotator": [ana.pk], "download": ["study.json"]}
    names = [each.name for each in urls.study_pages]
    for address in ["/admin/sign-out/", *(url(n, study, *more.get(n, [])) for n in names)]:
        assert admin.get(address, follow=True).status_code == 200, address
    assert Visitor(ana.link).get(f"/rate/{ana.pk}/more/", follow=True).status_code == 200
