from argparse import ArgumentParser
from pathlib import Path

from annotate.exchange.column_roles import ROLES, Choices, describe_roles
from annotate.exchange.snippet_files import SnippetFile
from annotate.exchange.snippet_import import import_snippets
from annotate.management.base import SEVERAL, MisheardCommand, Options, add_column, add_plain


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("file", type=Path, help="JSON Lines, CSV or Excel")
        parser.add_argument("--set", help="put all into this set, whatever the file says")
        parser.add_argument("--systems", help="these alone are systems", **SEVERAL)
        parser.add_argument("--context", help="for annotators to read, like a persona", **SEVERAL)
        add_column(parser, ROLES)
        parser.add_argument(
            "--anyway", action="store_true", help="add rows or systems that look like earlier ones"
        )
        add_plain(parser)

    def run(self, options: Options) -> None:
        roles = {header: role for role, header in options["column"]}
        roles |= dict.fromkeys(options["context"], "context")
        file = SnippetFile(options["file"], Choices(roles, options["systems"], options["set"]))
        snippets = file.snippets()
        if file.roles:
            self.note(f"{file.source.name}: {len(file.table):,} rows. {describe_roles(file.roles)}")
        study, changes = import_snippets(
            options["study"], snippets, options["anyway"], options["plain"]
        )
        self.say(*changes, f"Systems: {', '.join(study.system_names())}")
