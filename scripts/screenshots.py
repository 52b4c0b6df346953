"""Remake the README's pictures from the quickstart's snippets, with simulated ratings.

python -m scripts.screenshots ~/.misheard/quickstart.jsonl
"""

import random
import sys
import tempfile
from pathlib import Path

from annotate.exchange.snippet_files import read_snippets
from tests.support.chromium import at_snippet, chromium
from tests.support.installation import ROOT, Installation
from tests.support.rater import Rater

IMAGES = ROOT / "docs" / "images"
STUDY = "Quickstart, with simulated ratings"
QUALITY = {"original": 4.4, "SmolLM2-written": 3.4, "SmolLM2": 3.0, "DistilGPT2": 2.2}


def main(file: Path) -> None:
    snippets, generator = read_snippets(file), random.Random(0)
    quality = {
        text: generator.gauss(QUALITY[system], 0.8)
        for snippet in snippets
        for system, text in snippet.responses.items()
    }
    shown = next(n for n, snippet in enumerate(snippets, 1) if n > 3 and len(snippet.history) > 8)

    def judge(text: str) -> int:
        return min(max(round(generator.gauss(quality.get(text, 1), 0.6)), 1), 5)

    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as site,
        chromium() as browser,
    ):
        site.run("import_snippets", STUDY, file)
        links = site.assign(STUDY, "ana=1-60", "ben=41-100")
        site.serve()
        rater = Rater(links["ana"]).open()
        for _ in range(shown - 1):
            rater.save([judge(text) for text in rater.responses], seconds=20)
        page = browser.new_page(viewport={"width": 1280, "height": 640})
        page.goto(links["ana"])
        at_snippet(page, shown)
        page.keyboard.type("".join(str(judge(text)) for text in rater.responses[:2]))
        page.screenshot(path=IMAGES / "rating.png")
        for link in links.values():
            Rater(link).open().rate(judge)
        page.set_viewport_size({"width": 1000, "height": 940})
        page.goto((site.export(STUDY) / "report.html").as_uri())
        page.screenshot(path=IMAGES / "report.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
