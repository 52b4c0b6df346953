"""Keeping what was worked out from a study, until the study changes."""

import hashlib
from collections.abc import Callable

import msgspec
from django.core.cache import cache
from django.db.models import Count, Max

from annotate.db.rows import read_rows
from annotate.db.snapshots import COPIED
from annotate.models import Assignment, Judgement, Rating, RatingChange, Study

KEPT_SECONDS = 3_600


def remembered[T](study: Study, what: str, work_out: Callable[[], T]) -> T:
    """In this process's memory, so that nothing of an erased participant stays on disk."""
    key, before = f"{study.pk}-{hashlib.sha256(what.encode()).hexdigest()}", _digest(study)
    digest, value = cache.get(key, (None, None))
    if digest != before:
        value = work_out()
        if _digest(study) == before:
            cache.set(key, (before, value), KEPT_SECONDS)
    return value


def _digest(study: Study) -> str:
    """Ratings are not read: a save renews its page's version, and an import the study's stage."""
    digest = hashlib.sha256()
    for model, path in COPIED.items():
        rows, found = model._base_manager.filter(**{path: study.pk}), list[object]()
        if model is Judgement:
            found += rows.aggregate(Count("pk"), Max("pk")).values()
        elif model is Assignment:
            found += read_rows(rows, "annotator", "version", "planned")
        elif model not in (Rating, RatingChange):
            found += rows.order_by("pk").values_list()
        digest.update(msgspec.json.encode(found))
    return digest.hexdigest()
