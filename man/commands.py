"""Reads what the programs say under --help, and sets it as a man page."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import roff


@dataclass
class Help:
    words: list[str]  # such as ticktrail, run
    usage: list[str] = field(default_factory=list)
    about: list[str] = field(default_factory=list)
    entries: list[tuple[str, list[str]]] = field(default_factory=list)  # options, or subcommands
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "-".join(self.words)


def split_entry(line: str) -> tuple[str, list[str]]:
    """Two spaces end the tag; one does when a long tag has filled its column."""
    tag, *text = re.split("  +", line.strip(), maxsplit=1)
    tight = re.fullmatch(r"(-\S+ (?:[A-Z]\S*|\S+\|\S+)) (.+)", tag) if not text else None
    return (tight[1], [tight[2]]) if tight else (tag, text)


def read(folder: Path, *words: str) -> Help:
    said = subprocess.run([str(folder / words[0]), *words[1:], "--help"], check=True, stdout=subprocess.PIPE,
                          encoding="utf-8").stdout
    found = Help(list(words))
    for line in said.splitlines():
        usage = re.match(r"(Usage:| +(or:)?) *(?=ticktrail)", line)
        if usage and not found.about:
            found.usage.append(line[usage.end():])
        elif re.match(r"  \S", line):
            found.entries.append(split_entry(line))
        elif line.startswith("   ") and found.entries and not found.notes:
            found.entries[-1][1].append(re.sub("  +", ": ", line.strip(), count=1))
        elif line or found.notes or not found.entries:
            (found.notes if found.entries else found.about).append(line)
    return found


def subcommands(main: Help) -> dict[str, str]:
    """Each one's summary."""
    return {tag: " ".join(text) for tag, text in main.entries if not tag.startswith("-")}


def paragraphs(lines: list[str]) -> list[str]:
    return [line for text in "\n".join(lines).split("\n\n") if text.strip()
            for line in roff.paragraph(roff.prose(text))]


def to_roff(command: Help, entries_title: str) -> list[str]:
    body = roff.heading("SYNOPSIS") + roff.verbatim(command.usage, 0)
    body += roff.heading("DESCRIPTION") + paragraphs(command.about) + roff.heading(entries_title)
    for tag, text in command.entries:
        body += roff.entry(roff.bold(tag), [roff.prose(line) for line in text])
    return body + paragraphs(command.notes)
