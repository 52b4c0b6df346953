"""A simulated crowd, 30 at a time, against a real server.

A fifth drop out, and a tenth click at random. The rest are careful, but slip on 1 check in 20.
"""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.installation import Installation, snippet_records
from tests.support.rater import Rater, by_text, careful

TERMS = "--ratings-per-snippet 3 --batch 20 --checks 6 --allowed-failures 1"
TERMS += " --completion-code PASSED --failed-code FAILED"
AN_HOUR_PASSES = """
from annotate.models import Batch
from django.utils import timezone
Batch.objects.update(expires_at=timezone.now())
"""


def take_part(link: str, number: int) -> tuple[str, str]:
    generator = random.Random(number)
    kind = ["random", "dropout", "dropout", *["careful"] * 7][number % 10]

    def judge(text: str) -> int:
        if kind == "random":
            return generator.randint(1, 5)
        if text.startswith("Reply"):
            return by_text(text)
        return careful(text) % 5 + 1 if generator.random() < 0.05 else careful(text)

    rater = Rater(f"{link}?PROLIFIC_PID=id{number}").open()
    if not rater.responses:
        return kind, "turned away"
    rater.rate(judge, generator.randrange(15) if kind == "dropout" else 1_000)
    if rater.responses:
        return kind, "left"
    return kind, "excluded" if "FAILED" in rater.request(rater.address).text else "accepted"


def crowd_run(
    site: Installation, snippets: int, *options: object
) -> tuple[Counter[tuple[str, str]], Counter[int]]:
    """What became of each kind of participant, and how many snippets got how many ratings."""
    site.add_study(snippet_records(snippets))
    link = site.run("recruit", "study", *TERMS.split(), *options).splitlines()[0]
    site.serve()
    outcomes: Counter[tuple[str, str]] = Counter()
    have_claims_expired = False
    for _ in range(30):
        numbers = range(outcomes.total(), outcomes.total() + max(snippets // 10, 30))
        with ThreadPoolExecutor(30) as pool:
            wave = list(pool.map(lambda number: take_part(link, number), numbers))
        outcomes.update(wave)
        turned_away = [outcome == "turned away" for _, outcome in wave]
        if all(turned_away) and have_claims_expired:
            break
        if have_claims_expired := any(turned_away):
            site.run("shell", "-c", AN_HOUR_PASSES)
    accepted = Counter(row["snippet"] for row in site.ratings() if not row["excluded"])
    return outcomes, Counter(accepted[str(number + 1)] // 4 for number in range(snippets))
