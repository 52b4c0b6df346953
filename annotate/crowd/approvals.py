"""Whom to pay. Platform ids are shown here and nowhere else."""

import pandas as pd

from annotate.crowd.batches import by_submission, decision, standings
from annotate.models import Study
from userfiles.tables import csv_text

COLUMNS = [
    *("platform_id", "annotator", "decision", "batches_done", "rated", "failed_checks"),
    *("skipped", "submission_id"),
]


def approvals_csv(study: Study) -> str:
    """A line for each submission."""
    by_person = standings(annotator__study=study)
    rows = []
    for person in study.annotators.participants():
        for taken in by_submission(by_person[person.pk]) or [[]]:
            parts = ("is_done", "rated", "failed", "skipped")
            totals = [sum(getattr(batch, part) for batch in taken) for part in parts]
            verdict = decision(study.recruitment, person, taken)
            submission = taken[0].submission if taken else ""
            rows.append([person.platform_id, person.name, verdict, *totals, submission])
    return csv_text(pd.DataFrame(rows, columns=COLUMNS))
