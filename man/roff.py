"""The little of man(7) that the pages use."""

import re

SPECIAL = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "^": r"\(ha", "~": r"\(ti"}
INLINE = re.compile(r"`([^`]+)`|\*\*(.+?)\*\*|!?\[([^\]]*)\]\(([^)]+)\)|(?<![\w*])\*([A-Za-z][\w -]*\w)\*\B")


def literal(text: str) -> str:
    """Text that prints as it is, even at the start of a line."""
    escaped = "".join(SPECIAL.get(c, c if c.isascii() else f"\\[u{ord(c):04X}]") for c in text)
    return r"\&" + escaped if escaped.startswith(".") else escaped


def bold(text: str) -> str:
    return rf"\fB{literal(text)}\fR"


def reference(name: str, section: int) -> str:
    return f"{bold(name)}({section})"


def link(text: str, target: str) -> str:
    page = re.fullmatch(r"(?:docs/)?([a-z0-9-]+)\.md(#.*)?", target)
    if page:
        manual = reference(f"ticktrail-{page[1]}", 7)
        return manual if text.strip("`").endswith(".md") else f"{prose(text)} (in {manual})"
    return prose(text) + (f" <{literal(target)}>" if "://" in target else "")


def prose(text: str) -> str:
    """One line from Markdown's running text."""
    text = " ".join(text.split())
    done, at = "", 0
    for found in INLINE.finditer(text):
        code, strong, label, target, emphasis = found.groups()
        done += literal(text[at:found.start()])
        if emphasis:
            done += rf"\fI{literal(emphasis)}\fR"
        else:
            done += link(label, target) if target else bold(code or strong.replace("`", ""))
        at = found.end()
    return done + literal(text[at:])


def heading(text: str, macro: str = "SH") -> list[str]:
    return [f'.{macro} "{literal(text.replace("`", ""))}"']


def paragraph(line: str) -> list[str]:
    return [".PP", line]


def entry(tag: str, lines: list[str]) -> list[str]:
    """A tag, and beside it each of the lines on a line of its own."""
    return [".TP", tag, *[part for line in lines if line for part in (".br", line)][1:]]


def verbatim(lines: list[str], indent: int = 4) -> list[str]:
    return [".PP", f".RS {indent}", ".EX", *map(literal, lines), ".EE", ".RE"]


def see_also(pages: list[tuple[str, int]]) -> list[str]:
    return heading("SEE ALSO") + [", ".join(reference(*page) for page in pages)]


def page(names: list[str], section: int, summary: str, version: str, body: list[str]) -> str:
    top = [f'.TH "{names[0].upper()}" {section} "" "ticktrail {version}" "ticktrail manual"',
           ".nr HY 0", ".nh", ".ad l",  # a name is never hyphenated
           *heading("NAME"), f"{literal(', '.join(names))} \\- {literal(summary)}"]
    return "\n".join(top + body) + "\n"
