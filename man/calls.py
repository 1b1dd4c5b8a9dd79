"""Reads the public headers, and sets each paragraph of declarations as a man page."""

import re
from dataclasses import dataclass
from pathlib import Path

import roff

COMMENT = r"/\*(?P<comment>(?:(?!\*/).)*)\*/"
# A name that ends in an underscore is private.
DECLARATION = re.compile(rf"^(?:{COMMENT}\n)?(?:TT_INLINE_ )?(?!typedef|static)"
                         r"(?P<prototype>(?:__attribute__\S+ )?\w[\w *]*\b(?P<name>tt_\w*[a-z0-9])\([^;{]*\))"
                         r"(?:; *(?:/\*(?P<beside>[^\n]*)\*/)?|\n\{)", re.M | re.S)
STRUCT = re.compile(rf"^(?:{COMMENT}\n)?typedef struct \w+ \{{[^}}]*\}} (?P<name>\w+);", re.M | re.S)
SECTION = re.compile(r"/\* -+ (.*?) -+ \*/")


@dataclass
class Call:
    name: str
    prototype: str
    comment: str


@dataclass
class Group:
    header: Path
    section: str  # the header's heading above it, if any
    calls: list[Call]


def uncomment(text: str) -> str:
    return re.sub(r"^ \*", "", text, flags=re.M).strip()


def read(header: Path) -> list[Group]:
    groups, section, seen = [], "", set()
    for text in header.read_text().split("\n\n"):
        title = SECTION.match(text)
        section = title[1] if title else section
        calls = [Call(found["name"], found["prototype"], uncomment(found["comment"] or found["beside"] or ""))
                 for found in DECLARATION.finditer(text) if found["name"] not in seen]
        seen |= {call.name for call in calls}
        if calls:
            groups.append(Group(header, section, calls))
    return groups


def introduction(header: Path) -> list[str]:
    """The paragraphs of the header's first comment."""
    return uncomment(header.read_text().split("*/")[0][2:]).split("\n\n")


def namesake(group: Group, call: Call) -> list[tuple[str, int]]:
    if group.header.stem != "thread":
        return []
    others = {"tt_yield": ("sched_yield", 2), "tt_nanosleep": ("nanosleep", 2)}
    return [others.get(call.name, (re.sub("^tt_(thread_)?", "pthread_", call.name), 3))]


def summary(group: Group) -> str:
    """The first clause of the first comment."""
    like = namesake(group, group.calls[0])
    if like:
        return f"{like[0][0]}{' and the like' if group.calls[1:] else ''}, for virtual processors"
    text = " ".join((group.calls[0].comment if len(group.calls) < 4 else "").replace("`", "").split())
    clause = re.split(r"[.:;](?: |$)", text or group.section or introduction(group.header)[0])[0]
    return clause[0].lower() + clause[1:]


def open_structs(group: Group) -> list[str]:
    """The definitions of the structs that the calls take, but for those whose fields are private."""
    wanted = set(re.findall(r"tt_\w+_t\b", " ".join(call.prototype for call in group.calls)))
    found = [struct for header in sorted(group.header.parent.glob("*.h"))
             for struct in STRUCT.finditer(header.read_text()) if struct["name"] in wanted]
    return [line for struct in found if re.search(r"[a-z0-9]\)?[;(]", struct[0].split("{")[1].split("}")[0])
            for line in roff.verbatim(struct[0].splitlines(), 0)]


def to_roff(group: Group) -> list[str]:
    library = "ticktrail" if group.header.stem == "trace" else "ticktrail-runtime"
    synopsis = [f"#include <ticktrail/{group.header.name}>", ""]
    synopsis += [line for call in group.calls for line in f"{call.prototype};".splitlines()]
    body = roff.heading("SYNOPSIS") + roff.verbatim(synopsis, 0)
    body += roff.paragraph(roff.prose(f"Build with `pkg-config --cflags --libs {library}`."))
    body += roff.heading("DESCRIPTION") + (roff.paragraph(roff.prose(group.section + ".")) if group.section else [])
    described = [call for call in group.calls if call.comment]
    for call in described:
        text = roff.prose(call.comment)
        is_for_all = described == group.calls[:1]
        body += roff.paragraph(text) if is_for_all else roff.entry(roff.bold(call.name) + "()", [text])
    body += (roff.heading("NOTES") if described else [])
    body += [line for text in introduction(group.header) for line in roff.paragraph(roff.prose(text))]
    structs = open_structs(group)
    return body + (roff.heading("TYPES") + structs if structs else [])
