"""Against a local server that refuses and answers as the large services do."""

import threading
from dataclasses import replace

import pytest

from modelrunner.backends.protocol import Reply
from modelrunner.backends.registry import register
from modelrunner.dialogs.reading import SAMPLE
from modelrunner.generation import Generation, System, generate
from modelrunner.options import Distortion, Runtime
from modelrunner.provenance import describe
from tests.support.endpoint import completion, echo, endpoint, refusal
from userfiles import InputError

PLAN = Generation(snippets=8, history_turns=0, system_prompt="Be brief.")


@pytest.fixture
def ask(tmp_path):
    def ask(server, plan=PLAN, query="", **runtime):
        system = System("m", f"openai:any@{server.url}{query}")
        made = generate(
            [SAMPLE], [system, System("true", None)], tmp_path / "out", plan, Runtime(**runtime)
        )
        return [each["responses"].get("m") for each in made], made[0]["generation"]

    return ask


def reasoning_model(body):
    if "top_k" in body:
        return refusal("Unknown parameter: 'top_k'.", param="top_k")
    if "max_tokens" in body:
        said = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        return refusal(f"Unsupported parameter: {said}")
    for name in {"temperature", "top_p"} & body.keys():
        return refusal(f"Unsupported value: '{name}' does not support that.", param=name)
    return echo(body)


def one_of_two(body):
    if {"temperature", "top_p"} <= body.keys():
        return refusal("`temperature` and `top_p` cannot both be specified for this model.")
    return echo(body)


def no_seed(body):
    said = 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'
    return (400, [{"error": {"message": said}}]) if "seed" in body else echo(body)


@pytest.mark.parametrize(
    ("service", "sent"),
    [
        (reasoning_model, {"max_completion_tokens", "seed"}),
        (one_of_two, {"max_tokens", "seed", "temperature", "top_k"}),
        (no_seed, {"max_tokens", "temperature", "top_p", "top_k"}),
    ],
)
def test_what_is_refused_is_left_out_and_the_record_says_what_was_sent(ask, service, sent):
    with endpoint(service) as server:
        responses, record = ask(server)
    assert all(responses)
    assert record["systems"]["m"]["sent"].keys() == sent
    assert len(server.requests) <= 8 + 4
    assert ("top-p" in describe([record])) == ("top_p" in sent)


def test_a_strict_template_gets_the_user_first_and_the_prompt_in_their_turn(ask):
    def strict(body):
        roles = [each["role"] for each in body["messages"]]
        if "system" in roles:
            return refusal("System role not supported")
        return echo(body) if roles[0] == "user" else refusal("Conversation roles must alternate")

    with endpoint(strict) as server:
        assert "before the first user turn" in describe([ask(server)[1]])
        assert server.requests[-1]["messages"][0]["content"].startswith("Be brief.\n\n")
        assert "empty user turn" in describe([ask(server, replace(PLAN, system_prompt=""))[1]])


def test_every_kind_of_answer_is_shown_or_counted(ask, caplog):
    answers = [
        completion("<think>\nHm.\n</think>\n\nOne."),
        completion([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Two."}]),
        completion("Use </think> to close it."),
        completion(None, refusal="I cannot help."),
        completion("<think>Hm, and", "length"),
        completion(None, "length", reasoning="Hm"),
        completion(None, "content_filter"),
        refusal("The response was filtered", code="content_filter", param="prompt"),
    ]
    with endpoint(lambda _: answers.pop(0)) as server:
        responses, record = ask(server, concurrency=1)
    assert responses == ["One.", "Two.", "Use </think> to close it.", "I cannot help.", *[None] * 4]
    system = record["systems"]["m"]
    assert (system["refused"], system["empty"], sum(system["missing"].values())) == (1, 0, 4)
    assert "m: left out of 2 snippets: all its tokens went on thinking" in caplog.text


def test_a_model_that_only_thinks_is_an_error(ask):
    refused = pytest.raises(InputError, match="raise --max-tokens")
    with endpoint(lambda _: completion("", "length")) as server, refused:
        ask(server)


def test_a_history_that_is_too_long_loses_its_start(ask):
    def small(body):
        is_long = len(body["messages"]) > 4
        return (
            refusal("This model's maximum context length is 50 tokens") if is_long else echo(body)
        )

    with endpoint(small) as server:
        responses, record = ask(server)
    assert all(responses)
    assert record["systems"]["m"]["shortened"] > 0


def test_a_failure_loses_no_response_that_has_arrived(ask):
    def failing(body):
        return refusal("Out of credit", 402) if len(server.requests) == 6 else echo(body)

    with endpoint(failing) as server:
        with pytest.raises(InputError, match="5 responses so far are kept"):
            ask(server, concurrency=1)
        assert all(ask(server)[0])
    assert len(server.requests) == 9


def test_requests_go_out_together_and_a_query_stays_a_query(ask, tmp_path):
    everyone = threading.Barrier(7, timeout=20)

    def patient(body):
        if len(server.requests) > 1:
            everyone.wait()
        return echo(body)

    with endpoint(patient) as server:
        ask(server, query="?api-version=1&api-key=hush", concurrency=7)
    assert server.requests[0]["path"] == "/v1/chat/completions?api-version=1&api-key=hush"
    assert "hush" not in (tmp_path / "out").read_text()


def test_an_added_back_end_is_opened_once_and_asked_each_distinct_request_once(tmp_path):
    opened, asked = [], []

    class Parrot:
        def __init__(self, source, runtime):
            opened.append(source)

        def respond(self, requests, sampling):
            asked.extend(requests)
            return enumerate(Reply(each.system_prompt + each.history[-1].text) for each in requests)

        def details(self):
            return {}

    register("parrot", Parrot)
    systems = [System(name, "parrot:grey", own={"system_prompt": name}) for name in "ab"]
    conditions = [Distortion.parse(name) for name in ("written", "real", "wer-sim:0.3")]
    made = generate([SAMPLE], systems, tmp_path / "out", Generation(conditions=conditions))
    assert opened == ["grey"]
    assert len(asked) == sum(len(set(each["responses"].values())) for each in made) < 600
    for each in made:
        assert each["responses"]["b (written)"] == "b" + each["history"][-1]["text"]
        assert each["responses"]["a (real)"] == "a" + each["inputs"]["real"][-1]["text"]
    assert made[0]["systems"]["b (wer-sim:0.3)"] == {"model": "b", "condition": "wer-sim:0.3"}
