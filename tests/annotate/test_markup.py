import html
import random
import re

import pytest

from annotate.rating.markup import block


def visible(text, renders=True):
    return html.unescape(re.sub(r"<[^>]+>", "", block(text, renders)))


PLAIN = [
    *("2*3*4", "$5 and $6", "<b>", "&amp; &lt;", "(a+b)*(c+d)*(e)", "2**3 and 4**5", "2 * 3 * 4"),
    *("__init__ and snake_case_name", r"C:\new\_x \*", "f(*args, **kwargs)", "a/*/b/*/c"),
    *("a[0](x)", "*.py and *.txt", "[1]: https://example.org", "<https://example.org>"),
]


@pytest.mark.parametrize("text", [*PLAIN, "- 5 degrees", "# of cats", "> 5", "  a\n\n      b"])
def test_text_that_is_not_markdown_loses_no_character(text):
    assert visible(text) == text


@pytest.mark.parametrize("text", PLAIN)
def test_nor_does_it_beside_markdown(text):
    assert visible(f"**So:**\n\n{text}") == f"So:\n{text}"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a **b** `c*d*`", "<strong>b</strong> <code>c*d*</code>"),
        ("```python\nif a:\n    b\n```", ">if a:\n    b\n</code></pre>"),
        ("**x**\n\n    a\n        b", "<p>    a\n        b</p>"),
        ("- a\n- b", "<ul>\n<li>\n<p>a</p>"),
        ("1. a\n1. b\n7. c", '<li value="7">'),
        ("## Title", '<p class="heading">Title</p>'),
        ("a | b\n--- | --:\n1 | 2", "<td>2</td>"),
        ("a | b\n--- | ---\n1 | 2 | lost", "1 | 2 | lost"),
        ("[a](https://example.org/?a&b)", "<u>a</u> (https://example.org/?a&amp;b)"),
        ("这是**重点**内容", "<strong>重点</strong>"),
    ],
)
def test_markdown_is_formatted_unless_it_is_turned_off(text, shown):
    assert shown in block(text, True)
    assert visible(text, renders=False) == text


def test_no_text_gives_a_link_an_image_or_a_script_or_loses_a_word():
    pieces = [*'*_`#>-|[]()!<\\&"\n\n  ', "```", "1. ", "](https://x)", "<img src=x>", "---", "**"]
    allowed = "div|p|strong|em|s|u|code|pre|ul|ol|li|blockquote|hr|table|thead|tbody|tr|th|td"
    chance = random.Random(0)
    for _ in range(2_000):
        text = "".join(chance.choices([*pieces, "word", "word "], k=chance.randrange(30)))
        shown = block(text, True)
        for tag in re.findall(r"<[^>]*>", shown):
            assert re.fullmatch(rf'</?({allowed})( (dir|class|value|start)="[^"]*")*( /)?>', tag)
        assert shown.count("word") == text.count("word") or "```" in text, text
