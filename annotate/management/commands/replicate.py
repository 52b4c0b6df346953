from argparse import ArgumentParser
from pathlib import Path

from django.conf import settings

from annotate.management.base import MisheardCommand, Options
lazy from annotate.launching.outcome import links_of
lazy from annotate.launching.shipped import replication_study
lazy from modelrunner.paper.recipe import read_recipe
lazy from modelrunner.paper.replication import Replication


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("recipe", help="laptop, paper, or a TOML file")
        parser.add_argument(
            "--data", type=Path, default=settings.HOME / "topical-chat", help="default: %(default)s"
        )
        parser.add_argument(
            "--out", type=Path, metavar="DIR", help="default: replications/STUDY in the data folder"
        )
        parser.add_argument("--study", help="default: the recipe's name")
        parser.add_argument("--dry-run", action="store_true", help="state the cost and stop")

    def run(self, options: Options) -> None:
        name = options["study"] or Path(options["recipe"]).stem
        out = options["out"] or settings.HOME / "replications" / Path(name).name
        replication = Replication(read_recipe(options["recipe"]), options["data"], out)
        self.say(
            replication.cost(), f"Results go to {out}. If it is stopped, run it again to go on."
        )
        if options["dry_run"]:
            return
        self.say(replication.run())
        study = replication_study(name, replication.snippets_file)
        self.say(*links_of(study), "Links work while this runs: misheard serve")
