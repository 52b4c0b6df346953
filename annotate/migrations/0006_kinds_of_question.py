from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotate", "0005_dialogs_and_conditions")]

    operations = [
        migrations.AddField("question", "kind", models.CharField(default="scale", max_length=20)),
        migrations.AddField("question", "is_required", models.BooleanField(default=False)),
        migrations.AddField(
            "practice",
            "other",
            models.TextField(blank=True, verbose_name="the response on the right"),
        ),
        migrations.AddField("ratingchange", "earlier_text", models.TextField(blank=True)),
        migrations.RemoveConstraint("rating", "one_rating_a_question"),
        migrations.AddField("rating", "against", models.BigIntegerField(default=0)),
        migrations.AddField("rating", "text", models.TextField(blank=True)),
        migrations.AddConstraint(
            "rating",
            models.UniqueConstraint(
                fields=["assignment", "response", "question", "against"],
                name="one_rating_a_question",
            ),
        ),
    ]
