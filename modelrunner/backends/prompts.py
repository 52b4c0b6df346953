"""How each kind of model is shown a history, and where its turn ends."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from modelrunner.dialogs.examples import Turn
from userfiles import InputError

BOS, EOS, PAD = "<bos>", "<eos>", "<pad>"
SPEAKER_TOKENS = {"user": "<user>", "system": "<system>"}
# What a chat model may refuse, and what is then done instead.
SYSTEM_ROLE, ASSISTANT_FIRST = "system role", "assistant first"
ADAPTATIONS = {
    SYSTEM_ROLE: "the system prompt was put before the first user turn",
    ASSISTANT_FIRST: "histories that began with the assistant got an empty user turn first",
}


@dataclass(frozen=True)
class Prompt:
    ids: list[int]
    types: list[int] | None = None
    is_shortened: bool = False


class Format:
    name: str
    end_tokens: set[int]
    adaptations: frozenset[str] = frozenset()

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        added = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self.control = re.compile("|".join(map(re.escape, added)) or "(?!)")

    @cached_property
    def loses_style(self) -> bool:
        """Whether the tokenizer can write neither capitals nor a sign without spaces around it."""
        again = self.tokenizer.decode(self.encode("Well-known"))
        return again.islower() and "well-known" not in again

    def prompt(self, history: list[Turn], system_prompt: str, limit: int) -> Prompt:
        """At most `limit` tokens, dropping the oldest text first."""
        raise NotImplementedError

    def text(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def defuse(self, text: str) -> str:
        """A literal '<eos>' in a dialog is text, not a control token."""
        return self.control.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)


class TransferTransfoFormat(Format):
    """<bos>, each turn behind its speaker's token, then <system>, the reply and <eos>."""

    name = "transfertransfo"

    def __init__(self, tokenizer: Any, history_tokens: int) -> None:
        super().__init__(tokenizer)
        self.history_tokens = history_tokens
        token_id = tokenizer.convert_tokens_to_ids
        self.bos, self.eos = token_id(BOS), token_id(EOS)
        self.speakers = {speaker: token_id(token) for speaker, token in SPEAKER_TOKENS.items()}
        self.end_tokens = {self.eos, *self.speakers.values()}

    def prompt(self, history: list[Turn], system_prompt: str, limit: int) -> Prompt:
        room = min(self.history_tokens, limit - 2)
        ids: list[int] = []
        types: list[int] = []
        for turn in reversed(history):
            speaker = self.speakers[turn.speaker]
            tokens = [speaker, *self.encode(self.defuse(turn.text))]
            ids, types = tokens + ids, [speaker] * len(tokens) + types
            if len(ids) >= room:
                break
        ids, types, system = ids[-room:], types[-room:], self.speakers["system"]
        return Prompt([self.bos, *ids, system], [types[0], *types, system])

    def reply(self, text: str, limit: int) -> list[int]:
        return [*self.encode(self.defuse(text))[: limit - 1], self.eos]


class ChatFormat(Format):
    name = "chat template"

    def __init__(self, tokenizer: Any, model: Any) -> None:
        super().__init__(tokenizer)
        self.end_tokens = _end_of_text(tokenizer, model)
        # Some models close a turn with a token that their settings do not list.
        closed = self._render([Turn("user", "a"), Turn("system", "\u2603")], "", False)
        if closing := self.control.search(closed.rpartition("\u2603")[2]):
            self.end_tokens.add(tokenizer.convert_tokens_to_ids(closing[0]))

    def prompt(self, history: list[Turn], system_prompt: str, limit: int) -> Prompt:
        # Many templates insist that the user speaks first.
        if history[0].speaker == "system":
            history = [Turn("user", ""), *history]
        if system_prompt and not self._takes_system_prompt:
            self.adaptations = frozenset({SYSTEM_ROLE})
        whole = history
        while len(ids := self.encode(self._render(history, system_prompt, True))) > limit:
            if len(history) > 2:
                history = history[2:]
            elif text := history[-1].text:
                history = [Turn("user", text[len(text) // 8 + 1 :])]
            else:
                raise InputError("the system prompt alone is longer than the model can read")
        return Prompt(ids, is_shortened=history is not whole)

    def text(self, tokens: list[int]) -> str:
        """With the marks around thinking, which some tokenizers count as special."""
        whole = self.tokenizer.decode([token for token in tokens if token not in self.end_tokens])
        return self.control.sub(lambda found: found[0] * found[0].endswith("think>"), whole).strip()

    @cached_property
    def _takes_system_prompt(self) -> bool:
        """Some templates refuse one, and some leave it out in silence."""
        try:
            return "\u2603" in self._render([Turn("user", "a")], "\u2603", True)
        except InputError:
            return False

    def _render(self, history: list[Turn], system_prompt: str, open_turn: bool) -> str:
        messages = chat_messages(history, system_prompt, self.adaptations)
        try:
            return self.tokenizer.apply_chat_template(
                [message | {"content": self.defuse(message["content"])} for message in messages],
                add_generation_prompt=open_turn,
                tokenize=False,
                enable_thinking=False,
            )
        except TemplateError as error:
            raise InputError(f"the model's chat template refuses the dialog: {error}") from error


class TranscriptFormat(Format):
    """For models that only continue text: a script with one turn a line."""

    name = "transcript"

    def __init__(self, tokenizer: Any, model: Any) -> None:
        super().__init__(tokenizer)
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        self.end_tokens = _end_of_text(tokenizer, model)
        self.end_tokens |= {token for token, piece in enumerate(pieces) if "\n" in piece}

    def prompt(self, history: list[Turn], system_prompt: str, limit: int) -> Prompt:
        lines = [
            f"{'A' if t.speaker == 'user' else 'B'}: {' '.join(t.text.split())}" for t in history
        ]
        bos = [] if self.tokenizer.bos_token_id is None else [self.tokenizer.bos_token_id]
        ids = self.encode(self.defuse("\n".join([*lines, "B:"])))
        return Prompt(bos + ids[-(limit - len(bos)) :], is_shortened=len(bos + ids) > limit)

    def text(self, tokens: list[int]) -> str:
        # GPT's tokenizer has no line break, so the next label is the only sign of a new turn.
        return re.split(r"\n|(?:^|\s)(?:[AB]:|[ab] :)", super().text(tokens))[0].strip()


class EncoderFormat(Format):
    """For encoder-decoder models. BlenderBot was trained on dialogs, and others on instructions."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        super().__init__(tokenizer)
        self.end_tokens = _end_of_text(tokenizer, model)
        self.kind = model.config.model_type
        self.name = "dialog" if self.kind.startswith("blenderbot") else "instruction"

    def prompt(self, history: list[Turn], system_prompt: str, limit: int) -> Prompt:
        whole = history
        while len(ids := self.tokenizer.encode(self._input(history, system_prompt))) > limit:
            if len(history) > 1:
                history = history[1:]
            elif text := history[-1].text:
                history = [Turn("user", text[len(text) // 8 + 1 :])]
            else:
                raise InputError("the system prompt alone is longer than the model can read")
        if self.kind == "blenderbot" and ids[-1:] != [self.tokenizer.eos_token_id]:
            ids = [*ids[1 - limit :], self.tokenizer.eos_token_id]
        return Prompt(ids or [self.tokenizer.eos_token_id], is_shortened=history is not whole)

    def _input(self, history: list[Turn], system_prompt: str) -> str:
        turns = [(t.speaker == "user", self.defuse(" ".join(t.text.split()))) for t in history]
        if self.kind == "blenderbot":  # as its chat template has it
            return "  ".join(" " * is_user + text for is_user, text in turns)
        if self.name == "dialog":
            return "\n".join(text for _, text in turns)
        lines = [f"{'A' if is_user else 'B'}: {text}" for is_user, text in turns]
        instruction = self.defuse(system_prompt) or "Write B's next turn in this conversation."
        return "\n".join([instruction, *lines, "B:"])


def chat_messages(
    history: list[Turn], system_prompt: str, refused: Collection[str] = ()
) -> list[dict[str, str]]:
    messages = [
        {"role": "user" if turn.speaker == "user" else "assistant", "content": turn.text}
        for turn in history
    ]
    needs_user = ASSISTANT_FIRST in refused or (SYSTEM_ROLE in refused and system_prompt)
    if needs_user and history[0].speaker != "user":
        messages.insert(0, {"role": "user", "content": ""})
    if system_prompt and SYSTEM_ROLE in refused:
        messages[0]["content"] = f"{system_prompt}\n\n{messages[0]['content']}"
    elif system_prompt:
        messages.insert(0, {"role": "system", "content": system_prompt})
    return messages


def _end_of_text(tokenizer: Any, model: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}


def format_for(model: Any, tokenizer: Any) -> Format:
    if tuned := getattr(model.config, "transfertransfo", None):
        return TransferTransfoFormat(tokenizer, tuned["history_tokens"])
    if model.config.is_encoder_decoder:
        return EncoderFormat(tokenizer, model)
    return (ChatFormat if tokenizer.chat_template else TranscriptFormat)(tokenizer, model)
