import io
from collections import Counter

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from annotate.assigning.coverage import coverage
from annotate.assigning.ordering import balanced_orders
from annotate.assigning.planning import hand_over
from annotate.assigning.ranges import format_ranges, parse_ranges, plan_overlap, plan_repeats
from annotate.models import Assignment, Rating, Response
from tests.annotate.helpers import Visitor, add_snippets, assign
from tests.support.installation import snippet_records
from userfiles import InputError


def imbalance(orders, systems):
    uses = Counter(place for order in orders for place in enumerate(order))
    counts = [uses[position, system] for position in range(len(systems)) for system in systems]
    return max(counts) - min(counts)


@given(st.sets(st.integers(1, 50), min_size=1))
def test_ranges_read_back(numbers):
    assert parse_ranges(format_ranges(numbers), 50) == numbers


@given(st.text("0123456789-–,; al.to²", max_size=12))
def test_any_text_gives_snippets_that_exist_or_a_message(text):
    try:
        numbers = parse_ranges(text, 50)
    except InputError:
        return
    assert numbers
    assert numbers <= set(range(1, 51))


def test_ranges_as_people_type_them():
    assert parse_ranges("1 – 3; 5, 9-", 10) == {1, 2, 3, 5, 9, 10}
    for bad in ("0-3", "5-2", "1-11", "", "1-2-3"):
        with pytest.raises(InputError):
            parse_ranges(bad, 10)


def test_a_thousands_separator_is_not_read_as_two_ranges():
    with pytest.raises(InputError, match="thousands"):
        parse_ranges("1-1,200", 2_000)
    assert parse_ranges("1-2,100-101", 2_000) == {1, 2, 100, 101}


def test_the_default_plan_is_the_papers():
    assert plan_overlap(["a", "b"], 100) == {"a": {*range(1, 61)}, "b": {*range(41, 101)}}


@given(st.integers(1, 60), st.integers(1, 5), st.integers(0, 4))
def test_a_plan_for_k_ratings_gives_exactly_k_in_even_shares(size, ratings, spare):
    plan = plan_repeats([f"p{i}" for i in range(ratings + spare)], size, ratings)
    counts = Counter(number for numbers in plan.values() for number in numbers)
    assert counts == dict.fromkeys(range(1, size + 1), ratings)
    assert max(map(len, plan.values())) - min(map(len, plan.values())) <= 1


@given(st.integers(1, 6), st.lists(st.integers(1, 15), min_size=1, max_size=4))
def test_orders_stay_balanced_as_snippets_are_added(size, additions):
    systems, orders = tuple(range(size)), []
    for count in additions:
        orders += balanced_orders(systems, count, orders, [], "seed")
        assert imbalance(orders, systems) <= 1


def test_orders_follow_no_short_cycle_and_differ_each_time():
    first, second = (balanced_orders((1, 2, 3, 4), 60, [], [], "seed") for _ in range(2))
    assert first != second
    assert len(set(first)) > 8


def test_an_annotators_orders_are_balanced_in_each_set_and_over_all(db):
    study = add_snippets(snippet_records(7, "a") + snippet_records(7, "b"))
    assign(study, "ana=1-2")
    assign(study, "Ana=1-7")
    system_of = dict(Response.objects.values_list("pk", "system"))
    for names in (["a"], ["b"], ["a", "b"]):
        pages = Assignment.objects.filter(snippet__set__name__in=names)
        orders = [[system_of[pk] for pk in page.order] for page in pages]
        assert len(orders) == 7 * len(names)
        assert imbalance(orders, set(system_of.values())) <= 1


def test_the_command_prints_links_overlap_and_gaps(study):
    output = io.StringIO()
    call_command("assign", "study", "--set", "main", "ana=1-5", "ben=4-6,9", stdout=output)
    for line in ("overlap: 4-5 (2)", "uncovered: 7-8, 10 (3)", study.annotators.first().link):
        assert line in output.getvalue()


def test_a_range_outside_one_set_assigns_nothing(study):
    add_snippets(snippet_records(3, "small"))
    with pytest.raises(InputError, match="small: the range 1-5 is outside"):
        assign(study, "ana=1-5")
    assert not study.annotators.exists()


def test_replacing_and_handing_over_keep_what_was_rated(study):
    ana, _ = assign(study, "ana=1-6", "ben=7-8")
    Visitor(ana.link).start().rate(2)
    assign(study, "ana=5-7", replace=True)
    assert hand_over(ana, "BEN")[1:] == (2, 1)
    assert [str(band) for band in coverage(study)[0].people] == ["ana: 1-2, 7 (3)", "ben: 5-8 (4)"]
    assert Rating.objects.count() == 8
