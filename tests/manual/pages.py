"""The README and the pages of docs/, taken apart into examples, links and quoted code."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


class Example(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def commands(self):
        """Each command of a shell example, as its words. One in the background ends with `&`."""
        lines = re.split(r"\n|&&", self.text.replace("\\\n", " "))
        commands = [shlex.split(line, comments=True) for line in lines]
        return [[words[0].removeprefix(".venv/bin/"), *words[1:]] for words in commands if words]


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.relative_to(ROOT).as_posix()
        self.text = path.read_text(encoding="utf-8")
        blocks = MarkdownIt().enable("table").parse(self.text)
        spans = [span for block in blocks for span in block.children or ()]
        self.examples = [
            Example(self.name, block.map[0] + 1, block.info or "sh", block.content)
            for block in blocks
            if block.type == "fence"
        ]
        self.displays = [block.content for block in blocks if block.type == "code_block"]
        self.quoted = [span.content for span in spans if span.type == "code_inline"]
        self.links = [
            span.attrs.get("href") or span.attrs["src"]
            for span in spans
            if span.type in ("link_open", "image")
        ]
        self.anchors = {
            re.sub(r"[^\w -]", "", blocks[place + 1].content.lower()).replace(" ", "-")
            for place, block in enumerate(blocks)
            if block.type == "heading_open"
        }

    def targets(self):
        """The file and the anchor of each link that stays in the repository."""
        for link in self.links:
            if "://" not in link:
                name, _, anchor = link.partition("#")
                yield (self.path.parent / name).resolve() if name else self.path, anchor


_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = {page.name: page for page in map(Page, _PATHS)}
EXAMPLES = [example for page in PAGES.values() for example in page.examples]
