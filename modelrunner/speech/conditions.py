"""The forms in which a model can be fed the user's turns. `--conditions` names them."""

from typing import NamedTuple


class Condition(NamedTuple):
    description: str  # completes "user turns ..." in a report's methods
    # Where its transcript is kept, if it has one: in Topical-Chat files, and in any other.
    keys: tuple[str, str] | None = None
    is_recognised: bool = False  # by a real recogniser
    drops_punctuation: bool = False


CONDITIONS = {
    "gold": Condition("as written"),
    "no-punc": Condition("without punctuation", drops_punctuation=True),
    "wer-sim": Condition(
        "with simulated recognition errors", ("message_sim_asr", "message_sim_asr")
    ),
    "real": Condition(
        "as transcribed by a speech recogniser", ("message_asr_A", "transcript"), is_recognised=True
    ),
    "real-b": Condition(
        "as transcribed by a second speech recogniser",
        ("message_asr_B", "transcript_b"),
        is_recognised=True,
    ),
}
TRANSCRIPT_KEYS = {name: each.keys for name, each in CONDITIONS.items() if each.keys}
WRITTEN = "written"  # what results call "gold", which is the paper's word
RECOGNISED = [name for name, each in CONDITIONS.items() if each.is_recognised]
