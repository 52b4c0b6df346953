import itertools
from typing import Any

from django.db import migrations, models


def dialog_in(source_id: str, set_name: str, history: list[Any]) -> str:
    dialog, _, turns = source_id.rpartition(":")
    return dialog if turns == str(len(history)) and dialog != set_name else ""


def find_dialogs_in_ids(apps: Any, schema_editor: Any) -> None:
    snippets = apps.get_model("annotate", "Snippet").objects.using(schema_editor.connection.alias)
    ids = list(snippets.filter(source_id__contains=":").values_list("pk", flat=True))
    for some in itertools.batched(ids, 900):
        rows = snippets.filter(pk__in=some).values_list("pk", "source_id", "set__name", "history")
        found = [(dialog_in(*rest), pk) for pk, *rest in rows]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE annotate_snippet SET dialog = %s WHERE id = %s", found)


class Migration(migrations.Migration):
    dependencies = [("annotate", "0004_versions_skips_and_checks")]

    operations = [
        migrations.AddField("snippet", "dialog", models.TextField(blank=True)),
        migrations.AddField("snippet", "inputs", models.JSONField(null=True)),
        migrations.AddField("snippet", "rates", models.JSONField(null=True)),
        migrations.AddField("system", "model", models.CharField(blank=True, max_length=200)),
        migrations.AddField("system", "condition", models.CharField(blank=True, max_length=200)),
        migrations.AddField(
            "response",
            "same_as",
            models.ForeignKey(
                "annotate.system", models.CASCADE, null=True, related_name="+", db_index=False
            ),
        ),
        migrations.AddField("study", "run_file", models.TextField(blank=True)),
        migrations.RunPython(find_dialogs_in_ids),
    ]
