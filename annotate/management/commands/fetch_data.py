from argparse import ArgumentParser
from pathlib import Path

from django.conf import settings

from annotate.management.base import MisheardCommand, Options
from modelrunner.dialogs import topical_chat


class Command(MisheardCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--out", type=Path, default=settings.HOME / "topical-chat", help="default: %(default)s"
        )
        parser.add_argument(
            "--synthetic", action="store_true", help="also the published WER-SIM training files"
        )
        parser.add_argument("--url", default=topical_chat.URL, help="a mirror of the repository")

    def run(self, options: Options) -> None:
        extra = topical_chat.SYNTHETIC_TRAINING_FILES if options["synthetic"] else {}
        topical_chat.fetch(options["out"], topical_chat.FILES | extra, options["url"])
        self.say(f"Topical-Chat (CDLA-Sharing 1.0) is in {options['out']}")
