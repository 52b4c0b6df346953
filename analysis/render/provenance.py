"""Where the responses came from, in sentences for the methods."""

from collections import Counter
from contextlib import suppress
from typing import Any

from analysis.render.blocks import count

_HEARD = {
    "gold": "as written",
    "no-punc": "without punctuation",
    "wer-sim": "with simulated recognition errors",
    "real": "as transcribed by a speech recogniser",
    "real-b": "as transcribed by a second speech recogniser",
}
_FOREIGN = (KeyError, TypeError, AttributeError)  # from a record that another program wrote


def on_generation(records: list[dict[str, Any]]) -> str:
    cut: Counter[str] = Counter()
    runs = []
    for record in records:
        with suppress(*_FOREIGN):
            runs.append(_on_run(record))
            for name, system in record["systems"].items():
                cut[f"{name} is {_source(system)}"] += system.get("cut", 0)
    systems = [
        f"{system}, with {count(n, 'response')} at the token limit" if n else system
        for system, n in cut.items()
    ]
    return " ".join([f"{'; '.join(systems)}."] * bool(systems) + [*dict.fromkeys(runs)])


def _source(system: dict[str, Any]) -> str:
    """A report is published, so it names no folder and no host."""
    source, revision = system["source"], system.get("revision") or ""
    if revision.startswith("sha256:"):
        return f"a local checkpoint ({revision})"
    if source.startswith("openai:"):
        return f"{revision or 'a model'} behind an endpoint"
    return f"{source} (revision {revision[:8]})" if revision else source


def _on_run(record: dict[str, Any]) -> str:
    turns, sampling, distortion = (record[k] for k in ("history_turns", "sampling", "distortion"))
    fed = {0: "the whole history", 1: "the last turn"}.get(turns, f"the last {turns} turns")
    role = f' spoke for the role "{record["target_role"]}" and' if record.get("target_role") else ""
    rate = f" (WER {distortion['wer']})" if distortion["wer"] is not None else ""
    controls = [name for name, s in record["systems"].items() if s.get("fed") == "written"]
    return (
        f"Models{role} were fed {fed}, with user turns {_HEARD[distortion['setting']]}{rate}"
        + (f"; as a control, {' and '.join(controls)} got the written text" if controls else "")
        + f". Responses of up to {sampling['max_tokens']} tokens were sampled at temperature "
        f"{sampling['temperature']}, top-p {sampling['top_p']} and top-k {sampling['top_k']} "
        f"(seed {record['seed']})"
        + (", with unfinished last sentences removed" if record["whole_sentences"] else "")
        + ("." if record["verbatim"] else ", and all were given the same spacing and case.")
    )
