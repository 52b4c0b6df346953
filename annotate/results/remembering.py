"""Keeping what was worked out from a study, until the study changes."""

import hashlib
from collections.abc import Callable

from django.core.cache import cache
from django.db.models import Count, Max, Model, QuerySet

from annotate.db.rows import id_runs, ids_of, select
from annotate.db.snapshots import COPIED
from annotate.models import Judgement, Rating, RatingChange, Study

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
    for model in COPIED:
        if model is Judgement:
            digest.update(repr(_rows(model, study).aggregate(Count("pk"), Max("pk"))).encode())
        elif model not in (Rating, RatingChange):
            for run in id_runs(ids_of(_rows(model, study))):  # short reads hold up no save
                rows = _rows(model, study).filter(pk__range=(run[0], run[-1])).order_by("pk")
                sql, values = rows.query.sql_with_params()
                digest.update(repr(select(sql, *values)).encode())
    return digest.hexdigest()


def _rows(model: type[Model], study: Study) -> QuerySet:
    return model._base_manager.filter(**{COPIED[model]: study.pk})
