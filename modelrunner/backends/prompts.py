"""How each kind of model is shown a history, and where its turn ends."""

import re
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from modelrunner.dialogs.examples import Turn
from userfiles import InputError

BOS, EOS, PAD = "<bos>", "<eos>", "<pad>"
SPEAKER_TOKENS = {"user": "<user>", "system": "<system>"}


@dataclass(frozen=True)
class Prompt:
    ids: list[int]
    types: list[int] | None = None


class Format:
    name: str
    end_tokens: set[int]

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        added = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self.control = re.compile("|".join(map(re.escape, added)) or "(?!)")

    @property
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
        while len(ids := self.encode(self._render(history, system_prompt, True))) > limit:
            if len(history) > 2:
                history = history[2:]
            elif text := history[-1].text:
                history = [Turn("user", text[len(text) // 8 + 1 :])]
            else:
                raise InputError("the system prompt alone is longer than the model can read")
        return Prompt(ids)

    def _render(self, history: list[Turn], system_prompt: str, open_turn: bool) -> str:
        messages = chat_messages(history, system_prompt)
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
        return Prompt(bos + ids[-(limit - len(bos)) :])

    def text(self, tokens: list[int]) -> str:
        # GPT's tokenizer has no line break, so the next label is the only sign of a new turn.
        return re.split(r"\n|(?:^|\s)(?:[AB]:|[ab] :)", super().text(tokens))[0].strip()


def chat_messages(history: list[Turn], system_prompt: str) -> list[dict[str, str]]:
    opening = [{"role": "system", "content": system_prompt}] if system_prompt else []
    return opening + [
        {"role": "user" if turn.speaker == "user" else "assistant", "content": turn.text}
        for turn in history
    ]


def _end_of_text(tokenizer: Any, model: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}
