"""Every page, on 10,000 snippets, 100 annotators and 120,000 ratings."""

import statistics
import tempfile
import time

from benchmarks.measure import header, row
from benchmarks.studies import snippets, write_ratings
from tests.support.installation import Installation
from tests.support.rater import Rater, signed_in

ADMIN_PAGES = ["", "setup/", "assign/", "crowd/", "crowd/checks/", "preview/", "delete/"]
ADMIN_PAGES += [
    f"snippets/?sort={sort}" for sort in ("number", "wer", "disagreement", "gap", "loss")
]
ADMIN_PAGES += ["snippets/?search=football", "report/", "agreement/"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        site.add_study(snippets(10_000))
        site.run("import_ratings", "study", write_ratings(site.folder / "r.csv", 10_000, 100, 300))
        link = site.assign("study", "ana=all")["ana"]
        public = site.run("recruit", "study", "--ratings-per-snippet", 5).split()[0]
        password = site.admin_password()
        site.serve()
        admin, ana, visitor = signed_in(site, password), Rater(link).open(), Rater(public)
        visits = [(admin, "/admin/"), *((admin, f"/admin/1/{page}") for page in ADMIN_PAGES)]
        home = ana.address.rsplit("/", 2)[0]
        visits += [(ana, ana.address), (ana, f"{home}/list/?page=50"), (visitor, visitor.entrance)]
        header("page", "median of 7", "first")
        for client, address in visits:
            times = []
            for _ in range(7):
                start = time.perf_counter()
                client.request(address)
                times.append(time.perf_counter() - start)
            shown = (f"{each * 1000:.0f} ms" for each in (statistics.median(times), times[0]))
            row(address[:40], *shown)
