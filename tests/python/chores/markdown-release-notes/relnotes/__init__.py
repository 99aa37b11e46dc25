"""Turn a Markdown changelog into plain-text release notes."""

from .changelog import parse
from .render import render

__all__ = ["parse", "render"]
