from tabulate import tabulate

from annotate.management.base import MisheardCommand, Options
from annotate.models import Study
from annotate.results.progress import study_total

_HEADERS = ("study", "status", "snippets", "annotators", "pages rated", "progress", "uncovered")


class Command(MisheardCommand):
    def run(self, options: Options) -> None:
        rows = []
        for study in Study.objects.order_by("pk"):
            total, size = study_total(study), sum(each.size for each in study.snippet_sets())
            rated = f"{total.done} of {total.needed}", f"{total.percent}%", total.uncovered
            rows.append([study.name, study.status, size, study.annotators.count(), *rated])
        table = tabulate(rows, _HEADERS, disable_numparse=True) if rows else ""
        self.say(table or "There are no studies yet. Create one with import_snippets.")
