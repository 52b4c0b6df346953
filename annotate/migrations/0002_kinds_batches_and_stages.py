"""Gives each field one meaning: kinds of annotator, revoked links, batches and staged rows."""

from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.db.models import F, Min, Q, Sum

from annotate.models.material import new_token


def fill_in(apps: Any, editor: Any) -> None:
    studies, annotators, assignments, batches = (
        apps.get_model("annotate", name).objects.using(editor.connection.alias)
        for name in ("Study", "Annotator", "Assignment", "Batch")
    )
    if editor.connection.vendor == "postgresql":  # it alters no table that has checks pending
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    studies.exclude(importing_until=None).update(has_staged_rows=True)
    annotators.filter(is_participant=True).update(kind="participant")
    for person in annotators.filter(token=None).select_related("study"):
        _explain_missing_token(person, assignments.filter(annotator=person))
    # A batch was the assignments of one person that expired together.
    groups = assignments.exclude(expires_at=None).values("annotator_id", "expires_at")
    for group in groups.annotate(first=Min("pk"), failed=Sum("failed_checks")).order_by("first"):
        members = {name: group[name] for name in ("annotator_id", "expires_at")}
        batch = batches.create(**members, failed_checks=group["failed"])
        assignments.filter(**members).update(batch=batch)


def _explain_missing_token(person: Any, assignments: Any) -> None:
    """It meant revoked, imported, or left behind by an import that was killed."""
    study = person.study
    visible = assignments.filter(stage__lte=F("annotator__study__last_stage"))
    came_with_a_killed_import = (
        study.importing_until
        and timedelta(0) < study.importing_until - person.joined_at < timedelta(minutes=10)
        and assignments.exists()
        and not visible.exists()
    )
    if person.is_participant:
        person.is_revoked = True
    elif came_with_a_killed_import:
        person.kind, person.stage = "imported", study.last_stage + 1
    elif visible.exists() and not visible.filter(stage=0).exists():
        person.kind = "imported"
    else:
        person.is_revoked = True
    person.token = new_token()
    person.save()


class Migration(migrations.Migration):
    dependencies = [("annotate", "0001_initial")]

    operations = [
        migrations.RemoveIndex("assignment", "page_by_annotator"),
        migrations.RemoveIndex("rating", "rating_by_response"),
        migrations.RenameField("study", "last_import", "last_stage"),
        migrations.RenameField("assignment", "import_number", "stage"),
        migrations.RenameField("rating", "import_number", "stage"),
        migrations.AddField("study", "is_hidden", models.BooleanField(default=False)),
        migrations.AddField("study", "has_staged_rows", models.BooleanField(default=False)),
        migrations.AddField("annotator", "stage", models.PositiveIntegerField(default=0)),
        migrations.AddField("annotator", "is_revoked", models.BooleanField(default=False)),
        migrations.AddField(
            "annotator",
            "kind",
            models.CharField(
                max_length=20,
                default="named",
                choices=[
                    ("named", "Named"),
                    ("participant", "Participant"),
                    ("imported", "Imported"),
                ],
            ),
        ),
        migrations.CreateModel(
            "Batch",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                ("failed_checks", models.PositiveSmallIntegerField(default=0)),
                (
                    "annotator",
                    models.ForeignKey("annotate.annotator", models.CASCADE, related_name="batches"),
                ),
            ],
            {"ordering": ("id",)},
        ),
        migrations.AddField(
            "assignment",
            "batch",
            models.ForeignKey(
                "annotate.batch",
                models.CASCADE,
                null=True,
                related_name="assignments",
                db_index=False,
            ),
        ),
        migrations.AddIndex(
            "assignment",
            models.Index(
                fields=["annotator", "saved_at", "id", "seconds", "stage"],
                name="assignment_by_annotator",
            ),
        ),
        migrations.RunPython(fill_in),
        migrations.RemoveField("study", "importing_until"),
        migrations.RemoveField("annotator", "is_participant"),
        migrations.RemoveField("assignment", "expires_at"),
        migrations.RemoveField("assignment", "failed_checks"),
        migrations.AlterField("study", "name", models.CharField(max_length=200)),
        migrations.AlterField(
            "annotator", "token", models.CharField(max_length=64, unique=True, default=new_token)
        ),
        migrations.AddConstraint(
            "study",
            models.UniqueConstraint(
                fields=("name",), condition=Q(is_hidden=False), name="one_study_a_name"
            ),
        ),
        migrations.AddIndex(
            "assignment",
            models.Index(
                fields=["batch"], condition=Q(batch__isnull=False), name="assignment_by_batch"
            ),
        ),
        migrations.AddIndex(
            "rating",
            models.Index(
                fields=["response", "question", "value", "assignment", "stage"],
                name="rating_by_response",
            ),
        ),
    ]
