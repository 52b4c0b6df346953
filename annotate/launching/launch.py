"""Running a study file. Each step does only what has not been done.

A study keeps the file of its last whole run, and only what differs from that is applied, so that
changes made in the browser stay. `run_state` has what that file cannot tell: the sizes and people
that were shared out, and a digest of each of the crowd's terms.
"""

import math
from collections import Counter
from dataclasses import fields
from pathlib import Path

from annotate.crowd import recruiting
from annotate.db.transactions import writing
from annotate.exchange.snippet_import import import_snippets
from annotate.launching.material import Material
from annotate.launching.questions import differ_from, questions_in
from annotate.launching.schema import Table, parse, without_keys
from annotate.launching.sharing import Sharing
from annotate.models import Question, Recruitment, Study
from annotate.models.material import DEFAULT_QUESTION_NAME
from annotate.rating.sessions import sign
from annotate.results import rule
from modelrunner.options import Runtime, require
from userfiles import InputError
from userfiles.source import Source, name_field

WORDS_A_SECOND = 4
SECONDS_AN_ANSWER = 2


class Launch:
    """All that can be checked is checked when it is made, before anything is generated."""

    def __init__(self, text: str, folder: Path) -> None:
        self.file, self.public_text = parse(text), without_keys(text)
        self.name = name_field(self.file["name"], "the study's name")
        self.study = Study.objects.filter(name=self.name).first()
        self.earlier = parse(self.study.run_file) if self.study and self.study.run_file else {}
        self.questions = questions_in(self.file["questions"])
        self.material = Material(self.file, folder, self.study)
        self.sharing = Sharing(self.file["assign"]) if "assign" in self.file else None
        self.terms = dict(self.file.get("recruit", {}))
        if consent := self.terms.get("consent"):
            self.terms["consent"] = Source.of(folder / consent).text().strip()
        self._check()
        self.sketches = self.material.sketches()
        has_pairs = self.study or any(each.responses > 1 for each in self.sketches)
        compares = any(each.kind == "preference" for each in self.questions)
        require(bool(has_pairs) or not compares, "a preference needs two systems")
        self.pages = self._pages()

    @classmethod
    def of(cls, path: Path) -> Launch:
        source = Source.of(path)
        try:
            return cls(source.text(), path.parent)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from error

    def cost(self) -> str:
        sketches, requests = self.sketches, self.material.requests()
        if not sketches:
            return "The study has all its snippets, so there is nothing to generate."
        answers = max(len(self.questions), 1) * SECONDS_AN_ANSWER
        seconds = sum(s.words / WORDS_A_SECOND + s.responses * answers for s in sketches) / len(
            sketches
        )
        minutes = math.ceil(self.pages * seconds / 60)
        time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes} minutes"
        return (
            f"{len(sketches):,} snippets with {sum(s.responses for s in sketches):,} responses, "
            f"from {requests:,} requests to models.\n"
            f"{self.pages:,} pages to rate: about {time} of people's time, at {seconds:.0f} s a "
            f"page ({WORDS_A_SECOND} words a second, and {SECONDS_AN_ANSWER} s an answer)."
        )

    def run(self) -> Study:
        study, state = self.study, self._state()
        if study:
            self._keep(study, state)
        if snippets := self.material.snippets():
            plain = self.file["generate"].get("plain", False)
            study, _ = import_snippets(self.name, snippets, plain=plain, set_up=self._begin)
        assert study
        self.material.clean_up()
        if self.study and study.run_file != self.public_text:
            with rule.designing(study):
                self._set_up(study)
        if self.sharing:
            self.sharing.assign(study, state["sizes"], state["people"])
            sizes = {
                each.name: each.size for each in study.snippet_sets(self.file["assign"].get("set"))
            }
            people = sorted({*state["people"], *self.sharing.people})
            self._keep(study, state := state | {"sizes": state["sizes"] | sizes, "people": people})
        if "recruit" in self.file:
            digests = self._digests(study)
            changed = {k: v for k, v in self.terms.items() if state["terms"].get(k) != digests[k]}
            recruiting.recruit(study, **changed)
            state |= {"terms": digests}
        study.run_file = self.public_text
        self._keep(study, state)
        return study

    def _state(self) -> Table:
        study = self.study
        state: Table = {"sizes": {}, "people": [], "terms": {}}
        if study and not study.run_state and self.earlier:  # it was rebuilt from an export
            people = Sharing(self.earlier["assign"]).people if "assign" in self.earlier else []
            sizes = {each.name: each.size for each in study.snippet_sets() if people}
            return state | {"sizes": sizes, "people": people}
        return state | (study.run_state if study else {})

    def _keep(self, study: Study, state: Table) -> None:
        with writing():
            Study.objects.filter(pk=study.pk).update(run_state=state, run_file=study.run_file)

    def _digests(self, study: Study) -> dict[str, str]:
        return {name: sign(study, repr(value)) for name, value in self.terms.items()}

    def _has_changed(self, key: str) -> bool:
        return (self.file.get(key) or None) != (self.earlier.get(key) or None)

    def _rule(self) -> tuple[str, float | None, str, int]:
        given = self.file["rule"]
        until, size = given.get("until", "").replace("off", ""), given.get("responses_per_page", 0)
        return until, given.get("difference"), given.get("question", ""), size

    def _check(self) -> None:
        study, given = self.study, self.file["rule"]
        if study and self.file.get("dialogs"):
            require(bool(self.earlier), f'there already is a study "{study}"; choose another name')
            require(
                _recipe(parse(self.public_text)) == _recipe(self.earlier),
                f'"{study}" was generated with other systems or settings, and responses cannot '
                "change; give the study another name, or delete it",
            )
        if study and self.questions and self._has_changed("questions"):
            is_locked = differ_from(study, self.questions) and study.has_ratings()
            require(not is_locked, "the questions are locked, because there are ratings")
        if "recruit" in self.file and not Recruitment.objects.filter(study=study).exists():
            recruiting.check_terms(Recruitment(**self.terms), may_have_one_check=False)
        require(
            "until" in given or not given.keys() & {"difference", "question"}, '"until" is missing'
        )
        stored = list(study.questions.all()) if study else [Question(name=DEFAULT_QUESTION_NAME)]
        draft = Study(**dict(zip(rule.RULE, self._rule(), strict=True)))
        rule.check_rule(draft, self.questions or stored)

    def _begin(self, study: Study) -> None:
        """For a new study, before it can be seen."""
        study.add_default_question()
        study.run_file, study.run_state = self.public_text, self._state()
        study.save(update_fields=["run_file", "run_state"])
        self._set_up(study)

    def _set_up(self, study: Study) -> None:
        if self._has_changed("instructions") and "instructions" in self.file:
            study.instructions = self.file["instructions"]
        if self.file.get("markdown") not in (None, self.earlier.get("markdown")):
            study.renders_markdown = self.file["markdown"]
        study.save(update_fields=["instructions", "renders_markdown"])
        has_rule = bool(self.file["rule"] or self.earlier.get("rule"))
        has_new_questions = bool(self.questions) and self._has_changed("questions")
        if has_new_questions and differ_from(study, self.questions):
            with rule.changing_questions(study):
                study.until = "" if has_rule else study.until  # the file's follows
                study.questions.all().delete()
                for question in self.questions:
                    question.study = study
                    question.save()
                study.suit_instructions()
        elif has_new_questions:
            rule.set_directions(study, [q.name for q in self.questions if q.lower_is_better])
        if has_rule and (has_new_questions or self._has_changed("rule")):
            rule.store_rule(study, *self._rule())

    def _pages(self) -> int:
        pages = len(self.sketches)
        if self.sharing and not self.study:
            pages = self.sharing.pages(Counter(each.set for each in self.sketches))
        if "recruit" in self.file:
            return max(pages, len(self.sketches) * Recruitment(**self.terms).ratings_per_snippet)
        return pages


def _recipe(file: Table) -> dict[str, Table]:
    """What decides the responses."""
    free = {"snippets", *(each.name for each in fields(Runtime))}
    tables = {"": file["generate"], **file["systems"]}
    return {
        name: {k: v for k, v in table.items() if k not in free} for name, table in tables.items()
    }
