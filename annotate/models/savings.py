"""What saves people's time: looks that can end a study early, and a model's scores."""

from django.db import models

from annotate.models.material import Question, Response, SnippetSet


class Look(models.Model):
    set = models.ForeignKey(SnippetSet, models.CASCADE, related_name="looks", db_index=False)
    number = models.PositiveSmallIntegerField()
    record = models.JSONField()  # an `analysis.results.Look`
    dropped = models.JSONField()  # the ids of the systems that have lost, at this look or before

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(fields=["set", "number"], name="one_look_a_number"),)


class Judgement(models.Model):
    """A model-labelled score. It has a table of its own, so that it never passes for a rating."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="+", db_index=False)
    question = models.ForeignKey(Question, models.CASCADE, related_name="judgements")
    value = models.FloatField()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["response", "question"], name="one_judgement_a_question"
            ),
        )
