"""Running a study file. Each step does only what has not been done."""

import math
import sys
from collections import Counter
from dataclasses import fields
from pathlib import Path

from django.core.exceptions import ValidationError

from analysis.scale import AGREEMENT_LABELS
from annotate.assigning import planning, ranges
from annotate.crowd import attention, recruiting
from annotate.db.staging import changing
from annotate.db.transactions import turn, writing
from annotate.exchange.snippet_import import import_snippets
from annotate.kinds import KINDS
from annotate.launching.material import Material
from annotate.launching.schema import Table, parse, without_keys
from annotate.models import Assignment, Question, Recruitment, Study
from annotate.models.material import DEFAULT_QUESTION_NAME, DEFAULT_WORDING
from annotate.results import rule
from modelrunner.options import Runtime, require
from userfiles import InputError
from userfiles.source import Source, name_field, spelling_key

WORDS_A_SECOND = 4
SECONDS_AN_ANSWER = 2
_LOCKED = (
    "name",
    "kind",
    "text",
    "low",
    "high",
    "labels",
    "is_required",
)  # of a question that has ratings


class Launch:
    """All that can be checked is checked when it is made, before anything is generated."""

    def __init__(self, text: str, folder: Path) -> None:
        self.file, self.public_text = parse(text), without_keys(text)
        self.name = name_field(self.file["name"], "the study's name")
        self.study = Study.objects.filter(name=self.name).first()
        self.earlier = parse(self.study.run_file) if self.study and self.study.run_file else {}
        self.questions = _questions(self.file["questions"])
        self.material = Material(self.file, folder, self.study)
        self._check_against_the_study()
        self.terms = dict(self.file.get("recruit", {}))
        if consent := self.terms.get("consent"):
            self.terms["consent"] = Source.of(folder / consent).text().strip()
        if "recruit" in self.file and not self._recruitment():
            recruiting.check_terms(Recruitment(**self.terms), may_have_one_check=False)
        self._check_rule()
        self.sketches = self.material.sketches()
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
        study, is_new = self.study, self.study is None
        if snippets := self.material.snippets():
            plain = self.file["generate"].get("plain", False)
            study, _ = import_snippets(self.name, snippets, plain=plain, set_up=self._set_up)
        assert study
        self.material.clean_up()
        if not is_new and study.run_file != self.public_text:
            with changing(study), turn(study, "crowd"), writing():
                study.annotators.lock()
                self._set_up(study)
        if self.file["rule"] and (
            self._has_changed("rule")
            or not (study.until or study.responses_per_page or study.annotators.exists())
        ):
            rule.set_rule(study, **self.file["rule"])
        if "assign" in self.file:
            self._assign(study)
        if "recruit" in self.file:
            self._recruit(study)
        return study

    def _has_changed(self, key: str) -> bool:
        """Since the last run. The rest is left as it is, with changes made in the browser."""
        return self.file.get(key) != self.earlier.get(key)

    def _check_against_the_study(self) -> None:
        if self.study and self.file.get("dialogs"):
            require(
                bool(self.earlier), f'there already is a study "{self.name}"; choose another name'
            )
            require(
                _recipe(parse(self.public_text)) == _recipe(self.earlier),
                f'"{self.name}" was generated with other systems or settings, and responses cannot '
                "change; give the study another name, or delete it",
            )
        if self.study and self.questions and self._has_changed("questions"):
            self._are_questions_new(self.study)

    def _check_rule(self) -> None:
        given = self.file["rule"]
        require(
            "until" in given or not given.keys() & {"difference", "question"}, '"until" is missing'
        )
        draft = Study(
            until=given.get("until", "").replace("off", ""),
            difference=given.get("difference"),
            deciding_question=given.get("question", ""),
            responses_per_page=given.get("responses_per_page", 0),
        )
        stored = (
            list(self.study.questions.all())
            if self.study
            else [Question(name=DEFAULT_QUESTION_NAME)]
        )
        rule.check_rule(draft, self.questions or stored)

    def _are_questions_new(self, study: Study) -> bool:
        stored, given = (
            [[getattr(question, name) for name in _LOCKED] for question in questions]
            for questions in (study.questions.all(), self.questions)
        )
        if stored != given and study.has_ratings():
            raise InputError("the questions are locked, because there are ratings")
        return stored != given

    def _set_up(self, study: Study) -> None:
        if self._has_changed("instructions") and "instructions" in self.file:
            study.instructions = self.file["instructions"]
        if self._has_changed("markdown") and "markdown" in self.file:
            study.renders_markdown = self.file["markdown"]
        study.run_file = self.public_text
        study.save(update_fields=["instructions", "renders_markdown", "run_file"])
        if self.questions and self._has_changed("questions"):
            if self._are_questions_new(study):
                study.questions.all().delete()
                for question in self.questions:
                    question.study = study
                    question.save()
                attention.check_expected_answers(study)
                study.suit_instructions()
            for each in self.questions:
                study.questions.filter(name=each.name).update(lower_is_better=each.lower_is_better)
        elif not study.questions.exists():
            study.add_default_question()

    def _plan(self, size: int, most_overlap: int = sys.maxsize) -> ranges.Plan:
        options = self.file["assign"]
        people = options.get("annotators", [])
        require(bool(people), '[assign] needs annotators, as in annotators = ["ana", "ben"]')
        if "ratings_per_snippet" in options:
            require("overlap" not in options, '[assign] takes "overlap" or "ratings_per_snippet"')
            return ranges.plan_repeats(people, size, options["ratings_per_snippet"])
        if "overlap" not in options and any("=" in each for each in people):
            return ranges.parse_plan(people, size)
        overlap = options.get("overlap")
        return ranges.plan_overlap(people, size, overlap and min(overlap, most_overlap))

    def _pages(self) -> int:
        sizes = Counter(each.set for each in self.sketches)
        pages = len(self.sketches) * ("assign" not in self.file)
        if "assign" in self.file and not self.study:
            only = self.file["assign"].get("set", "").casefold()
            chosen = [size for name, size in sizes.items() if only in ("", name.casefold())]
            require(
                bool(chosen), f'[assign] names the set "{only}", but there are: {", ".join(sizes)}'
            )
            pages = sum(len(numbers) for size in chosen for numbers in self._plan(size).values())
        if "recruit" in self.file:
            return max(pages, len(self.sketches) * Recruitment(**self.terms).ratings_per_snippet)
        return pages or len(self.sketches)

    def _assign(self, study: Study) -> None:
        """Snippets that nobody was ever given, and all their share to people who are new."""
        people = {spelling_key(each.name): each for each in study.annotators.all()}
        earlier = self.earlier.get("assign", {}).get("annotators", [])
        listed_before = {spelling_key(each.partition("=")[0].strip()) for each in earlier}
        has_people = study.annotators.outside_the_crowd().exists()
        given = set(Assignment.objects.of(study).values_list("snippet__set", "snippet__number"))
        is_typed = any("=" in each for each in self.file["assign"].get("annotators", []))
        scatter = bool(study.until) and not is_typed
        plans = planning.plan_sets(study, self.file["assign"].get("set"), self._plan, scatter)
        for snippet_set, plan in plans.items():
            new = [n for n in range(1, snippet_set.size + 1) if (snippet_set.pk, n) not in given]
            shares = self._shares_of(new, plan)
            for name in list(plan):
                person, key = people.get(spelling_key(name)), spelling_key(name)
                if person and person.has_link and not person.excluded_because:
                    plan[name] = shares[key]
                elif person or (has_people and key in listed_before):  # they were sent away
                    plan[name] = set()
                if not plan[name]:
                    del plan[name]
        if any(plans.values()):
            planning.assign(study, plans)

    def _shares_of(self, new: list[int], whole: ranges.Plan) -> ranges.Plan:
        """Added snippets are shared out among themselves, unless ranges are typed."""
        if not new or any("=" in each for each in self.file["assign"]["annotators"]):
            return {spelling_key(name): numbers & set(new) for name, numbers in whole.items()}
        plan = self._plan(len(new), most_overlap=len(new))
        return {spelling_key(name): {new[n - 1] for n in own} for name, own in plan.items()}

    def _recruitment(self) -> Recruitment | None:
        return Recruitment.objects.filter(study__name=self.name, study__is_hidden=False).first()

    def _recruit(self, study: Study) -> None:
        earlier = self.earlier.get("recruit", {}) if self._recruitment() else {}
        given = self.file["recruit"]
        recruiting.recruit(
            study, **{k: v for k, v in self.terms.items() if earlier.get(k) != given[k]}
        )


def _recipe(file: Table) -> dict[str, Table]:
    """What decides the responses."""
    free = {"snippets", *(each.name for each in fields(Runtime))}
    tables = {"": file["generate"], **file["systems"]}
    return {
        name: {k: v for k, v in table.items() if k not in free} for name, table in tables.items()
    }


def _questions(tables: list[Table]) -> list[Question]:
    require(len(tables) <= Question.MAX_PER_STUDY, f"at most {Question.MAX_PER_STUDY} questions")
    questions = []
    for table in tables:
        kind = KINDS.get(table.get("kind", "scale").lower())
        if kind is None:
            raise InputError(f"[[questions]] kind must be one of: {', '.join(KINDS)}")
        require("text" in table, "[[questions]] needs a text")
        is_default = table["text"] == DEFAULT_WORDING
        ends = table.get("low", 1), table.get("high", 5)
        is_statement = kind.name == "scale" and ends == (1, 5) and table["text"].endswith(".")
        scale = kind.scale(*ends, table.get("labels", AGREEMENT_LABELS if is_statement else ()))
        usual_name = DEFAULT_QUESTION_NAME if is_default else kind.name.replace("scale", "rating")
        question = Question(
            name=name_field(
                table.get("name", usual_name),
                "a question's name",
            ),
            text=table["text"],
            low=scale.low,
            high=scale.high,
            labels=list(scale.labels),
            kind=kind.name,
            is_required=table.get("required", False),
            lower_is_better=table.get("lower_is_better", False),
        )
        try:
            question.clean_fields(exclude=["study", "labels"])
        except ValidationError as error:
            name, messages = next(iter(error.message_dict.items()))
            raise InputError(f"[[questions]] {name}: {messages[0]}") from error
        questions.append(question)
    names = {spelling_key(each.name) for each in questions}
    require(len(names) == len(questions), "each question needs a name of its own")
    return questions
