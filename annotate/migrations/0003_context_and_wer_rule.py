from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotate", "0002_kinds_batches_and_stages")]

    operations = [
        migrations.AddField("snippet", "context", models.JSONField(null=True)),
        # The rates that studies already hold were counted by the paper's rule.
        migrations.AddField("study", "has_plain_wer", models.BooleanField(default=True)),
        migrations.AlterField("study", "has_plain_wer", models.BooleanField(default=False)),
    ]
