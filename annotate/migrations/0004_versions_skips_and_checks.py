from typing import Any

from django.db import migrations, models


def keep_running_studies_as_they_are(apps: Any, schema_editor: Any) -> None:
    """Later annotators must see the same pages, and meet the same checks, as earlier ones."""

    def rows(model: str) -> Any:
        return apps.get_model("annotate", model).objects.using(schema_editor.connection.alias)

    raters = rows("Annotator").filter(assignments__saved_at__isnull=False).values("study")
    rows("Study").filter(pk__in=raters).update(renders_markdown=False)
    started = rows("Annotator").filter(kind="participant").values("study")
    rows("Recruitment").filter(study__in=started).update(has_instructed_checks=False)


class Migration(migrations.Migration):
    dependencies = [("annotate", "0003_context_and_wer_rule")]

    operations = [
        migrations.AddField(
            "assignment", "version", models.CharField(blank=True, default="", max_length=40)
        ),
        migrations.AddField("assignment", "planned", models.PositiveIntegerField(default=0)),
        migrations.AddIndex(
            "assignment",
            models.Index(
                fields=["annotator"],
                condition=models.Q(saved_at__isnull=True) & ~models.Q(comment=""),
                name="assignment_skipped",
            ),
        ),
        migrations.AddField("batch", "submission", models.CharField(blank=True, max_length=100)),
        migrations.AddField("question", "lower_is_better", models.BooleanField(default=False)),
        migrations.AddField(
            "recruitment", "has_instructed_checks", models.BooleanField(default=True)
        ),
        migrations.AddField(
            "study",
            "renders_markdown",
            models.BooleanField(default=True, verbose_name="show Markdown as formatting"),
        ),
        migrations.RunPython(keep_running_studies_as_they_are),
    ]
