"""Reads the Markdown that docs/ is written in, and sets it as a man page."""

import re
import textwrap
from dataclasses import dataclass, field

import roff

ITEM = re.compile(r" *([-*]|\d+\.) +")


@dataclass
class Block:
    kind: str  # heading, code, comment, table, item or text
    line: int
    label: str = ""  # a heading's hashes, an item's bullet or a code block's language
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def end_of(lines: list[str], start: int, pattern: str) -> int:
    """The first line from `start` on that matches."""
    return next((at for at in range(start, len(lines)) if re.search(pattern, lines[at])), len(lines))


def read_block(lines: list[str], at: int) -> tuple[Block, int]:
    line = lines[at]
    if line.lstrip().startswith("```"):
        end = end_of(lines, at + 1, r"^ *```")
        code = textwrap.dedent("\n".join(lines[at + 1:end])).splitlines()
        return Block("code", at + 1, line.strip("` "), code), end + 1
    if line.lstrip().startswith("<!--"):
        end = end_of(lines, at, "-->") + 1
        return Block("comment", at + 1, "", "\n".join(lines[at:end]).strip()[4:-3].strip().splitlines()), end
    if line.startswith("#"):
        hashes, _, title = line.partition(" ")
        return Block("heading", at + 1, hashes, [title]), at + 1
    if line.startswith("|"):
        end = end_of(lines, at, r"^(?!\|)")
        return Block("table", at + 1, "", lines[at:end]), end
    if line.startswith("    ") and not ITEM.match(line):
        end = end_of(lines, at, "^(?!    )")
        return Block("code", at + 1, "", [each[4:] for each in lines[at:end]]), end
    item = ITEM.match(line)
    end = end_of(lines, at + 1, r"^ *($|```|<!--|[-*] )" + (r"|^\d+\. " if item else ""))
    if item:
        return Block("item", at + 1, item[1], [line[item.end():], *lines[at + 1:end]]), end
    return Block("text", at + 1, "", lines[at:end]), end


def parse(text: str) -> list[Block]:
    lines, blocks, at = text.splitlines(), [], 0
    while at < len(lines):
        if lines[at].strip():
            block, at = read_block(lines, at)
            blocks.append(block)
        else:
            at += 1
    return blocks


def rows(table: Block) -> list[list[str]]:
    """The heading first."""
    return [[cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]]
            for line in table.lines if not re.fullmatch(r"[-|: ]+", line)]


def cells_to_roff(titles: list[str], row: list[str]) -> list[str]:
    """All but a row's first cell, labelled where there are several."""
    return [roff.prose(f"{title}: {cell}" if len(titles) > 2 and title else cell)
            for title, cell in zip(titles[1:], row[1:]) if cell]


def table_to_roff(table: Block) -> list[str]:
    """As a list, since these tables are too wide for a terminal."""
    titles, *body = rows(table)
    legend = " / ".join(title.replace("`", "") for title in titles[:1 if len(titles) > 2 else 2] if title)
    done = roff.paragraph(rf"\fI{roff.literal(legend)}\fR") if legend else []
    for row in body:
        done += roff.entry(roff.prose(row[0]) or r"\&", cells_to_roff(titles, row))
    return done


def to_roff(block: Block) -> list[str]:
    if block.kind == "heading":
        return roff.heading(block.text.upper()) if block.label == "##" else roff.heading(block.text, "SS")
    if block.kind == "code":
        return roff.verbatim(block.lines)
    if block.kind == "table":
        return table_to_roff(block)
    if block.kind == "item":
        return [f".IP {block.label} 4" if block.label[0].isdigit() else r".IP \(bu 2", roff.prose(block.text)]
    return roff.paragraph(roff.prose(block.text)) if block.kind == "text" else []
