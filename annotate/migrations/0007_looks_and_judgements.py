from django.db import migrations, models

from annotate.models.material import new_token


def key() -> tuple[str, models.BigAutoField]:
    return "id", models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )


class Migration(migrations.Migration):
    dependencies = [("annotate", "0006_kinds_of_question")]

    operations = [
        migrations.AddField("study", "until", models.CharField(blank=True, max_length=10)),
        migrations.AddField("study", "difference", models.FloatField(null=True)),
        migrations.AddField(
            "study", "deciding_question", models.CharField(blank=True, max_length=200)
        ),
        migrations.AddField("study", "goes_on", models.BooleanField(default=False)),
        migrations.AddField(
            "study", "responses_per_page", models.PositiveSmallIntegerField(default=0)
        ),
        migrations.AddField("study", "run_state", models.JSONField(default=dict)),
        migrations.AddField("study", "seed", models.CharField(default=new_token, max_length=64)),
        migrations.AddField("study", "judge", models.CharField(blank=True, max_length=200)),
        migrations.AddField(
            "snippetset", "next_look", models.PositiveIntegerField(default=0, null=True)
        ),
        migrations.AddField("snippetset", "is_stopped", models.BooleanField(default=False)),
        migrations.CreateModel(
            "Look",
            [
                key(),
                (
                    "set",
                    models.ForeignKey(
                        "annotate.snippetset", models.CASCADE, related_name="looks", db_index=False
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("record", models.JSONField()),
                ("dropped", models.JSONField()),
            ],
            {
                "ordering": ("number",),
                "constraints": [
                    models.UniqueConstraint(fields=["set", "number"], name="one_look_a_number")
                ],
            },
        ),
        migrations.CreateModel(
            "Judgement",
            [
                key(),
                (
                    "response",
                    models.ForeignKey(
                        "annotate.response", models.CASCADE, related_name="+", db_index=False
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        "annotate.question", models.CASCADE, related_name="judgements"
                    ),
                ),
                ("value", models.FloatField()),
            ],
            {
                "constraints": [
                    models.UniqueConstraint(
                        fields=["response", "question"], name="one_judgement_a_question"
                    )
                ]
            },
        ),
    ]
