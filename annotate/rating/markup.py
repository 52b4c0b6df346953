"""Users' text as HTML: Markdown as a chat shows it, and anything else character for character."""

import functools
import html
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from django.utils.safestring import SafeString
lazy from markdown_it import MarkdownIt
lazy from markdown_it.rules_core import StateCore
lazy from markdown_it.rules_inline import StateInline
lazy from markdown_it.token import Token

# One dash or hash at the start of a line is not enough: "- 5 degrees", "# of cats".
_SIGNS_OF_MARKDOWN = re.compile(
    r"""^[ ]*(```|~~~|\#{2,6}[ ]|\#[ ].*\n\n|\|?[ ]*:?-{3,}:?[ ]*\|) | `[^`\n]+` | \]\(https?:
    | (?<![a-zA-Z0-9)\]])\*[^\s*][^*\n]*(?<!\s)\* | (?<!\w)_[^\W_][^_\n]*_(?!\w)""",
    re.MULTILINE | re.VERBOSE,
)
_LIST_ITEM = re.compile(r"^ *(?:[-*+]|\d{1,9}[.)]) ", re.MULTILINE)
_NOT_EMPHASIS = re.compile(r"__+|(?<=[a-zA-Z0-9)\]/])\*+(?=[a-zA-Z0-9(\[/])")  # __init__, 2*3*4
_RULES = ("fence", "blockquote", "hr", "list", "heading", "table", "backticks", "emphasis", "link")


def block(text: str, renders_markdown: bool, element_id: str = "") -> SafeString:
    text = text.rstrip().lstrip("\r\n")
    formatted = _formatted(text) if renders_markdown else None
    tag, inside = ("div", formatted) if formatted else ("p", html.escape(text))
    name = f' id="{element_id}"' if element_id else ""
    return SafeString(f'<{tag}{name} dir="{direction(text)}" class="text">{inside}</{tag}>')


def direction(text: str) -> str:
    """A browser goes by the first letter, which is wrong for Hebrew that starts with "iPhone"."""
    kinds = [] if text.isascii() else list(map(unicodedata.bidirectional, text))
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "auto"


def _formatted(text: str) -> str | None:
    if not _SIGNS_OF_MARKDOWN.search(text) and len(_LIST_ITEM.findall(text)) < 2:
        return None
    parser = _parser()
    tokens = parser.parse(text)
    # The parser drops what is nested too deeply, and a table's extra cells.
    if _letters("".join(token.content + token.info for token in tokens)) < _letters(text):
        return None
    return str(parser.renderer.render(tokens, parser.options, {})).strip()


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


@functools.cache
def _parser() -> MarkdownIt:
    """With no rule for HTML, images, entities or backslashes, so those stay as typed."""
    parser = MarkdownIt("zero").enable([*_RULES, "strikethrough"])
    parser.validateLink = lambda url: url.startswith(("http://", "https://"))  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.inline.ruler.before("emphasis", "not_emphasis", _keep_marks)
    parser.core.ruler.after("block", "adapt_blocks", _adapt_blocks)
    parser.add_render_rule("link_open", lambda *_: "<u>")
    parser.add_render_rule("link_close", _address_as_text)
    return parser


def _keep_marks(state: StateInline, silent: bool) -> bool:
    if not (marks := _NOT_EMPHASIS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += marks[0]
    state.pos = marks.end()
    return True


def _adapt_blocks(state: StateCore) -> None:
    lines = state.src.split("\n")
    for before, token in zip([None, *state.tokens], state.tokens, strict=False):
        token.hidden = False  # line breaks are kept inside paragraphs, so list items need one too
        token.attrs.pop("style", None)  # our content security policy forbids it
        if token.type.startswith("heading"):  # it must not become a heading of our page
            token.tag = "p"
            token.attrs = {"class": "heading"} if token.nesting == 1 else {}
        elif token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info  # a model that miscounts is shown miscounting
        elif before and before.type == "paragraph_open" and before.level == 0 and token.map:
            token.content = "\n".join(lines[slice(*token.map)])  # with its first line's indent


def _address_as_text(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    while tokens[index].type != "link_open":
        index -= 1
    return f"</u> ({html.escape(' '.join(map(str, tokens[index].attrs.values())))})"
