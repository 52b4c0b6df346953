"""Remake the README's pictures from its own study file, with simulated ratings.

python -m scripts.screenshots
"""

import json
import random
import re
import shutil
import tempfile

from modelrunner.speech.wer import word_error_rate
from tests.support.chromium import at_snippet, chromium
from tests.support.installation import ROOT, Installation
from tests.support.rater import Rater

IMAGES = ROOT / "docs" / "images"
QUALITY = {"SmolLM2": (3.7, 2.4), "Flan-T5": (2.9, 0.5)}  # when written, and its fall with WER


def main() -> None:
    text, generator = (
        re.search(r"```toml(.*?)```", (ROOT / "README.md").read_text(), re.S)[1],
        random.Random(0),
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as site,
        chromium() as browser,
    ):
        (site.folder / "modelrunner").symlink_to(ROOT / "modelrunner")
        (site.folder / "study.toml").write_text(text)
        links = re.findall(r"^\w+: (http\S+)", site.run("run", "study.toml"), re.M)
        lines = (site.export("pilot") / "snippets.jsonl").read_text().splitlines()
        snippets, quality = [json.loads(line) for line in lines], {}
        for snippet in snippets:
            for system, cell in snippet["systems"].items():
                written, fall = QUALITY[cell["model"]]
                fed = snippet["inputs"].get(cell["condition"], snippet["history"])
                rate = word_error_rate(snippet["history"][-1]["text"], fed[-1]["text"]) or 0
                quality[snippet["responses"][system]] = generator.gauss(written - fall * rate, 0.7)

        def judge(text: str) -> int:
            return min(max(round(generator.gauss(quality.get(text, 3), 0.6)), 1), 5)

        site.serve()
        rater = Rater(links[0]).open()
        shown = next(n for n, each in enumerate(snippets, 1) if n > 3 and len(each["history"]) > 6)
        for _ in range(shown - 1):
            rater.save([judge(text) for text in rater.responses], seconds=20)
        page = browser.new_page(viewport={"width": 1280, "height": 760})
        page.goto(links[0])
        at_snippet(page, shown)
        page.keyboard.type("".join(str(judge(text)) for text in rater.responses[:2]))
        page.screenshot(path=IMAGES / "rating.png")
        for link in links:
            Rater(link).open().rate(judge)
        shutil.copy(site.export("pilot") / "figure-1-mishearing.png", IMAGES / "mishearing.png")


if __name__ == "__main__":
    main()
