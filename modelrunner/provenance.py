"""What a report's methods say of how the responses were generated."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec

from modelrunner.backends.registry import backend_for
from modelrunner.record import DistortionRecord, Record, SystemRecord, read_record
from modelrunner.speech.conditions import CONDITIONS

_UNKNOWN = "Some responses were made by another program, whose record is in snippets.jsonl."


def describe(stored: Iterable[dict[str, Any]], rated: Collection[str] | None = None) -> str:
    """Only the `rated` systems, if those are given."""
    runs = []
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for record in map(read_record, stored):
        if record is None:
            runs.append(_UNKNOWN)
            continue
        systems = {n: s for n, s in record.systems.items() if rated is None or n in rated}
        for name, system in systems.items():
            model = backend_for(system.source).public_name(system.source, system.revision or "")
            counts[f"{_model_name(name, system, record)} is {model}"].update(_mishaps(system))
        if any(system.fed for system in systems.values()):
            runs += _on_run(msgspec.structs.replace(record, systems=systems))
    models = [
        ", with ".join([model, _counted(mishaps)]) if mishaps.total() else model
        for model, mishaps in counts.items()
    ]
    return " ".join([f"{'; '.join(models)}."] * bool(models) + [*dict.fromkeys(runs)])


def _model_name(name: str, system: SystemRecord, record: Record) -> str:
    return system.model if system.model and record.conditions else name


def _mishaps(system: SystemRecord) -> dict[str, int]:
    return {
        "at the token limit": system.cut,
        "refused": system.refused,
        "to a shortened history": system.shortened,
        **{f"left out ({reason})": count for reason, count in system.missing.items()},
    }


def _counted(mishaps: Counter[str]) -> str:
    return " and ".join(f"{n:,} response{'s' * (n > 1)} {what}" for what, n in mishaps.items() if n)


def _on_run(record: Record) -> Iterator[str]:
    role = f' spoke for the role "{record.target_role}" and' if record.target_role else ""
    used = {system.condition for system in record.systems.values()}
    forms = [f'{_heard(d)} ("{name}")' for name, d in record.conditions.items() if name in used]
    controls = [name for name, system in record.systems.items() if system.fed == "written"]
    heard = ", or ".join(forms) or _heard(record.distortion)
    if controls and not forms:
        heard += f"; as a control, {' and '.join(controls)} got the written text"
    yield f"Models{role} were fed {_turns(record.history_turns)}, with user turns {heard}."
    samplers: dict[str, dict[str, None]] = defaultdict(dict)
    for name, system in record.systems.items():
        if system.fed:
            samplers[_on_sampling(record, system)][_model_name(name, system, record)] = None
    for text, names in samplers.items():
        yield f"Responses{f' of {", ".join(names)}' * (len(samplers) > 1)} {text}."
    for name, system in record.systems.items():
        model = _model_name(name, system, record)
        if prompt := system.own.get("system_prompt", record.system_prompt):
            if system.format in (None, "chat template", "instruction") and system.fed:
                is_own = "system_prompt" in system.own
                yield f'The system prompt{f" of {model}" * is_own} was "{prompt}".'
        if "history_turns" in system.own:
            yield f"{model} was fed {_turns(system.own['history_turns'])} instead."
        yield from (f"For {model}, {adaptation}." for adaptation in system.adaptations)
    yield _on_style(record)


def _turns(count: int) -> str:
    return {0: "the whole history", 1: "the last turn"}.get(count, f"the last {count} turns")


def _heard(distortion: DistortionRecord) -> str:
    rate = f" at WER {distortion.wer}" if distortion.wer is not None else ""
    return CONDITIONS[distortion.setting].description + rate


def _on_sampling(record: Record, system: SystemRecord) -> str:
    asked = msgspec.structs.asdict(record.sampling) | {"seed": record.seed} | system.own
    used = {name: asked[name] for name in ("temperature", "top_p", "top_k", "seed")}
    if system.sent is not None:
        used = {name: value for name, value in used.items() if name in system.sent}
    settings = ", ".join(f"{name.replace('_', '-')} {value}" for name, value in used.items())
    if len(used) < 4:
        settings += f"{' and otherwise ' * bool(used)}the service's defaults"
    is_trimmed = system.own.get("whole_sentences", record.whole_sentences)
    trimmed = ", and unfinished last sentences were removed" * is_trimmed
    return f"were sampled with {settings}, up to {asked['max_tokens']} tokens{trimmed}"


def _on_style(record: Record) -> str:
    if record.has_one_style:
        return "All responses were restyled to the same spacing and case."
    systems = record.systems.items()
    if names := dict.fromkeys(_model_name(n, s, record) for n, s in systems if s.restyled):
        return (
            f"Case and spacing, lost in tokenizing, were restored for {', '.join(names)}; other "
            "responses were not restyled."
        )
    return "Responses were not restyled."
