"""The document as HTML: a self-contained page, or a part for another page to hold."""

import base64
from pathlib import Path

import jinja2

from analysis.render.blocks import Block

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
)
_templates.filters["base64"] = lambda svg: base64.b64encode(svg).decode()
_templates.filters["kind"] = lambda block: type(block).__name__


def article(blocks: list[Block]) -> str:
    return _templates.get_template("article.html").render(blocks=blocks)


def page(blocks: list[Block]) -> str:
    return _templates.get_template("page.html").render(blocks=blocks)


def fragment(blocks: list[Block]) -> str:
    """With its own styles, for a notebook."""
    return (
        f"<style>{_templates.get_template('static/report.css').render()}</style>{article(blocks)}"
    )
