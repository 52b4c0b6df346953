"""Rows that stay out of sight until the change that wrote them is whole. See db/staging.py."""

from typing import ClassVar

from django.db import models
from django.db.models import F


class Staged(models.Model):
    PATH_TO_STUDY: ClassVar[str]

    stage = models.PositiveIntegerField(default=0)  # 0 if it was written in one transaction

    class Meta:
        abstract = True


class Visible[M: Staged](models.Manager[M]):
    """The default manager, so that no query can forget the rule. `stored` has every row."""

    def get_queryset(self) -> models.QuerySet[M]:
        last_stage = F(f"{self.model.PATH_TO_STUDY}__last_stage")
        return super().get_queryset().filter(stage__lte=last_stage)
