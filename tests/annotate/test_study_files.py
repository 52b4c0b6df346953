"""`run`, and studies whose systems are models under conditions."""

import json
import shutil

import pytest
from django.core.management import CommandError

from analysis.report import build_report
from annotate.assigning.planning import hand_over
from annotate.crowd import recruiting
from annotate.exchange.rebuilding import import_study
from annotate.launching.schema import parse, without_keys
from annotate.models import Assignment, Rating, Study
from annotate.results.browsing import Selection, entries
from annotate.results.reporting import study_report
from modelrunner.dialogs.reading import SAMPLE
from tests.annotate.helpers import (
    Visitor,
    add_snippets,
    assign,
    command,
    export,
    ratings_table,
    take_part,
    url,
)
from tests.support.endpoint import completion, endpoint
from tests.support.installation import snippet_records
from tests.support.rater import careful

FILE = """
name = "assistant"
dialogs = ["calls.jsonl"]
snippets = 20
conditions = ["written", "real"]

[systems.echo]
model = "openai:any@URL"  # its key is hush

[systems.deaf]
model = "openai:any@URL"
system_prompt = "Say hello."
max-tokens = 5

[assign]
annotators = ["ana", "ben"]
"""


def answer(body):
    return completion("Hello." if len(body["messages"]) > 1 else body["messages"][-1]["content"])


@pytest.fixture
def server():
    with endpoint(answer) as server:
        yield server


@pytest.fixture
def run(db, server, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "calls.jsonl")

    def run(text=FILE, *options):
        address = server.url.replace("//", "//me:hush@")
        (tmp_path / "s.toml").write_text(text.replace("URL", address))
        return command("run", tmp_path / "s.toml", *options)

    return run


def rate(study, pages=100):
    """What was really written gets 5, other echoes get 2, and the greeting 3."""
    written = {each.history[-1]["text"] for each in study.snippets()}
    for person in study.annotators.all():
        Visitor(person.link).start().rate(
            pages, lambda text: 3 if text == "Hello." else 5 if text in written else 2
        )


def test_from_a_file_to_the_model_that_loses_least(run, server, tmp_path, admin):
    estimate = run(FILE, "--dry-run")
    assert not Study.objects.exists()
    assert "ana: http" in run()
    assert f"20 snippets with 80 responses, from {len(server.requests)} requests" in estimate
    assert "24 pages" in estimate
    assert {each["max_tokens"] for each in server.requests} == {5, 40}
    study = Study.objects.get()
    rate(study)
    misheard = [s for s in study.snippets() if s.history[-1] != s.inputs["real"][-1]]
    pages = Assignment.objects.all()
    assert Rating.objects.count() == sum(2 + (page.snippet in misheard) for page in pages)
    report = study_report(study)
    [result] = report.results
    losses = {each.model: each.loss.value for each in result.robustness}
    assert losses == {"deaf": 0, "echo": pytest.approx(3 * len(misheard) / 20)}
    assert result.robustness_comparisons[0].more_robust == "deaf"
    assert (result.dialogs, result.ratings) == (12, Rating.objects.count())
    assert result.agreement.units == Rating.objects.count() - 40 - len(misheard)
    folder = export(study, tmp_path / "out")
    from_file = build_report(folder / "ratings.csv").results[0]
    assert (from_file.robustness, from_file.agreement) == (result.robustness, result.agreement)
    assert "[systems.deaf]" in (folder / "study.toml").read_text()
    assert not [each.name for each in folder.iterdir() if b"hush" in each.read_bytes()]
    assert "figure-1-mishearing.pdf" in (folder / "report.tex").read_text()
    again = export(import_study(folder, "copy"), tmp_path / "again")
    for name in ("ratings.csv", "snippets.jsonl", "study.toml"):
        assert (again / name).read_text() == (folder / name).read_text()
    selection = Selection(study, study.questions.get(), sort="loss")
    [costliest] = entries(selection, selection.ids()[:1])[0].mishearings
    assert (costliest.system.model, costliest.loss) == ("echo", 3)
    assert "lost 3 points" in admin.get(url("snippets", study), {"sort": "loss"}).text


def test_running_again_undoes_nothing_and_adds_only_what_is_new(run, server):
    run()
    study, asked = Study.objects.get(), len(server.requests)
    rate(study, 1)
    ben = study.annotators.get(name="ben")
    hand_over(ben, "cat")
    ben.revoke_link()
    before = list(Assignment.objects.values_list())
    assert "ben: no link" in run()
    assert (len(server.requests), list(Assignment.objects.values_list())) == (asked, before)
    run(FILE.replace("= 20", "= 30"))
    assert (study.snippets().count(), len(server.requests) - asked <= 40) == (30, True)
    assert Assignment.objects.filter(snippet__number__gt=20).count() == 6
    for change, problem in [
        (FILE.replace("Say hello", "Wave"), "other systems or settings"),
        (FILE + '[[questions]]\ntext = "Is it kind?"', "locked"),
    ]:
        with pytest.raises(CommandError, match=problem):
            run(change)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("snippets", "snipets", 'The nearest is "snippets"'),
        ("system_prompt", "sytem_prompt", r'systems.deaf.*nearest is "system_prompt"'),
        ("max-tokens = 5", "seed = 1", r"goes under \[generate\]"),
        ("max-tokens = 5", 'api_key = "x"', "never from the file"),
        ("= 20", '= "many"', "snippets: Expected `int`"),
        ('"real"', '"raal"', "not a condition"),
        ('"ben"]', '"ben"]\noverlap = 99', "overlap must be"),
        ('[assign]\nannotators = ["ana", "ben"]', "[recruit]\nbatch = 0", "batch"),
        ("]\nsnippets", "\nsnippets", "line"),
    ],
)
def test_a_slip_is_refused_before_anything_is_generated(run, server, old, new, problem):
    with pytest.raises(CommandError, match=problem):
        run(FILE.replace(old, new))
    assert not server.requests


def test_a_table_of_responses_goes_to_a_crowd(run, tmp_path):
    (tmp_path / "r.csv").write_text("prompt,conversation_id,A,B\nHi?,x,Yes.,No.\nSo?,x,Well.,Hm.")
    text = 'name = "t"\nsnippet_files = "r.csv"\n[recruit]\ncompletion_code = "C0DE"\n'
    text += '[[questions]]\ntext = "How rude is it?"\nhigh = 3\nlower_is_better = true'
    assert run(text).count("/crowd/") == run(text).count("/crowd/") == 1
    study = Study.objects.get()
    assert "C0DE" in take_part(study.recruitment).rate(judge=lambda _: 3).text
    assert "C0DE" not in study.run_file
    assert "appropriate" not in study.instructions
    assert set(study.snippets().values_list("dialog", flat=True)) == {"x"}
    assert study.questions.get().scale.lower_is_better


def methods(name="study"):
    return json.loads(command("report", name, "--format", "json"))["methods"]


def test_the_methods_describe_only_what_was_rated(run, tmp_path):
    run()
    study = add_snippets(snippet_records(8), "assistant")
    [cat] = assign(study, "cat=1-8", set_name="main")
    visitor = Visitor(cat.link).start().rate(1)
    assert not [word for word in ("echo", "balanced", "Agreement") if word in methods("assistant")]
    visitor.rate()
    assert "balanced" in methods("assistant")
    assert "This response is appropriate" in methods("assistant")
    (tmp_path / "r.csv").write_text("set,snippet,system,annotator,rating\ncalls,1,deaf (real),x,3")
    command("import_ratings", "assistant", tmp_path / "r.csv")
    said = methods("assistant")
    assert ("deaf is served-1" in said, "were not restyled" in said) == (True, True)
    assert not [word for word in ("echo", "appropriate", "Agree)", "saw the") if word in said]


def test_the_methods_give_a_crowds_batches_as_they_were(study):
    terms = recruiting.recruit(study, batch=4, checks=2)
    take_part(terms).rate(judge=careful)
    recruiting.recruit(study, batch=9, ratings_per_snippet=7)
    said = methods()
    assert ("batches of 4 snippets" in said, "applied to nobody" in said) == (True, True)
    assert not [word for word in ("replaced", "unfinished") if word in said]


TABLE = 'name = "t"\nsnippet_files = "r.csv"\n'


@pytest.fixture
def table(tmp_path):
    rows = (f"Prompt {n}?,Reply {n} kind 0,Reply {n} kind 1" for n in range(40))
    (tmp_path / "r.csv").write_text("\n".join(["prompt,A,B", *rows]))


def test_the_rule_follows_the_file_until_it_locks_and_a_refusal_is_repeated(run, table):
    def text(question, rule='until = "best"'):
        asked = f'[[questions]]\ntext = "Well?"\n{question}'
        return f'{TABLE}{asked}\n[assign]\nannotators = "ana"\n{rule}'

    for question, rule, stored in [
        ('name = "q"', 'until = "best"\nquestion = "q"', ("best", 0.3)),
        ('kind = "choice"\nlabels = ["a", "b"]', "", ("", None)),
        ('kind = "preference"', 'until = "ranking"', ("ranking", 0.1)),
        ("high = 9", 'until = "best"', ("best", 0.6)),
    ]:
        run(text(question, rule))
        assert Study.objects.values_list("until", "difference").get() == stored
    Visitor(Study.objects.get().annotators.get().link).start().rate(1)
    for change in [text("high = 9\nlower_is_better = true"), text("high = 9", "")] * 2:
        with pytest.raises(CommandError, match="lock"):
            run(change)


def test_another_run_brings_back_no_code_and_no_work(run, table):
    text = TABLE + '[assign]\nannotators = ["ana", "ben"]\n[recruit]\ncompletion_code = "OLD"'
    run(text)
    command("recruit", "t", "--completion-code", "NEW")
    command("assign", "t", "--remove", "ben")
    run(text)
    assert (Assignment.objects.count(), Study.objects.get().recruitment.completion_code) == (
        24,
        "NEW",
    )


@pytest.mark.parametrize("quotes", ['"', "'", '"""\n', "'''"])
def test_no_way_of_quoting_lets_a_secret_through(quotes):
    source, code = (
        quotes + text + quotes.strip() for text in ("openai:m@http://a:hu/sh@h/v1?key=hush", "hush")
    )
    text = (
        f'name = "a"\ndialogs = "d"\n[systems.m]\nmodel = {source}\n[recruit]\nfailed-code = {code}'
    )
    assert "hu" not in without_keys(text)
    assert parse(without_keys(text))["systems"]["m"]["model"] == "openai:m@http://h/v1"


def test_a_subset_of_the_systems_does_not_shrink_the_loss(run):
    run(FILE.replace("= 20", "= 120") + "responses_per_page = 2")
    Study.objects.update(seed="seed")
    study = Study.objects.get()
    rate(study)
    misheard = sum(s.history[-1] != s.inputs["real"][-1] for s in study.snippets()) / 120
    assert set(ratings_table(study)["same_as"]) == {""}
    assert study_report(study).results[0].robustness[1].loss.value == pytest.approx(
        3 * misheard, abs=0.3
    )
