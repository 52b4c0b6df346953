"""Whom to pay. Platform ids are shown here and nowhere else."""

import pandas as pd
from django.db.models import Count, Sum

from annotate.models import Recruitment, Study
from datafiles.tables import csv_text


def approvals_csv(study: Study) -> str:
    recruitment = Recruitment.objects.filter(study=study).first()
    participants = study.annotators.filter(is_participant=True).annotate(
        assigned=Count("assignments"),
        rated=Count("assignments__saved_at"),
        failed=Sum("assignments__failed_checks", default=0),
    )
    rows = []
    for each in participants.order_by("pk"):
        if recruitment and each.excluded_because and each.failed > recruitment.allowed_failures:
            decision = "failed checks"
        else:
            decision = "approve" if each.rated == each.assigned else "unfinished"
        rows.append([each.platform_id, each.name, decision, each.rated, each.assigned, each.failed])
    columns = ["platform_id", "annotator", "decision", "rated", "assigned", "failed_checks"]
    return csv_text(pd.DataFrame(rows, columns=columns))
