from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotate.crowd import recruiting
from annotate.hosting import links
from annotate.management.base import MisheardCommand, Options
from annotate.management.stopping_options import add_rule, apply_rule
from annotate.models import Recruitment, Study
from annotate.views.admin.forms import RecruitmentForm
from userfiles.source import Source, clean_text

_TERMS = [name for name in RecruitmentForm.Meta.fields if name not in ("consent", "is_open")]


class Command(MisheardCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        for name in _TERMS:
            field: Any = Recruitment._meta.get_field(name)
            default = f" (default: {field.default})" if field.has_default() else ""
            kind = str if name.endswith("code") else int
            parser.add_argument(
                f"--{name.replace('_', '-')}", type=kind, help=field.help_text + default
            )
        parser.add_argument(
            "--consent", type=Path, metavar="FILE", help="text that participants must agree to"
        )
        switch = parser.add_mutually_exclusive_group()
        switch.add_argument("--stop", action="store_true", help="accept no new participants")
        switch.add_argument("--resume", action="store_true", help="accept them again")
        add_rule(parser)

    def run(self, options: Options) -> None:
        terms = {name: options[name] for name in _TERMS if options[name] is not None}
        if options["consent"]:
            terms["consent"] = clean_text(Source.of(options["consent"]).text()).strip()
        if options["stop"] or options["resume"]:
            terms["is_open"] = options["resume"]
        study = Study.named(options["study"])
        apply_rule(study, options)
        recruitment = recruiting.recruit(study, **terms)
        if recruitment.is_open:
            self.say(recruitment.link, recruiting.forecast(recruitment))
            self.note(links.reach_note())
            if recruitment.checks and recruitment.completion_code and not recruitment.failed_code:
                self.note("Without --failed-code, those who fail the checks get the same code.")
        else:
            self.say("The link accepts nobody new until --resume. Those who started can finish.")
