from argparse import ArgumentParser
from pathlib import Path

from annotate.hosting import links
from annotate.management.base import MisheardCommand, Options
lazy from annotate.launching.launch import Launch
lazy from annotate.launching.outcome import links_of


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="STUDY.toml")
        parser.add_argument("--dry-run", action="store_true", help="state the cost and stop")

    def run(self, options: Options) -> None:
        launch = Launch.of(options["file"])
        self.say(launch.cost())
        if not options["dry_run"]:
            self.say(*links_of(launch.run()), "Links work while this runs: misheard serve")
            self.note(links.reach_note())
