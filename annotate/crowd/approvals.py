"""Whom to pay. Platform ids are shown here and nowhere else."""

import pandas as pd

from annotate.crowd.batches import decision, standings
from annotate.models import Study
from userfiles.tables import csv_text

COLUMNS = ["platform_id", "annotator", "decision", "batches_done", "rated", "failed_checks"]


def approvals_csv(study: Study) -> str:
    by_person = standings(annotator__study=study)
    rows = []
    for person in study.annotators.participants():
        taken = by_person[person.pk]
        totals = [sum(getattr(b, part) for b in taken) for part in ("is_done", "rated", "failed")]
        verdict = decision(study.recruitment, person, taken)
        rows.append([person.platform_id, person.name, verdict, *totals])
    return csv_text(pd.DataFrame(rows, columns=COLUMNS))
