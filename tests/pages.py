"""README.md and docs/, as the tests read them.

A page's `sh` blocks run in order in one shell, in an empty folder with stand-ins ./app and ./server. A block whose
first line is a comment with a file's name is saved under it. A `c` block with main() is built, as ./a.out unless it
has a name, and must print what the next paragraph says that "It prints"; any other must compile. Two comments help:

    <!-- not run: REASON -->       the next block is only checked for its syntax and its flags
    <!-- before: COMMANDS -->      set-up that a reader need not see
"""

import re
import shlex

import harness
import installing  # noqa: F401 (it puts man/ on the path)

import markdown

PAGES = [*harness.SOURCE.glob("README.md"), *sorted(harness.SOURCE.glob("docs/*.md"))]

# These change the machine, use the network, or build and test the project. The container's test runs the README's.
NOT_FOR_THIS_MACHINE = re.compile(r"\b(sudo|systemctl|journalctl|loginctl|sysctl|apt|apt-get|curl|ssh|docker|podman|"
                                  r"prometheus|mpirun|srun|cmake|ctest|git)\b|scripts/|--listen|/(run|var|tmp)/")


def blocks(page):
    return markdown.parse(page.read_text())


def code(page):
    """Each block of code or set-up, with whether it is meant to run and the text after it."""
    found = blocks(page)
    for before, block, after in zip([found[0], *found], found, [*found[1:], found[0]]):
        if block.kind == "code" and block.label:
            yield block, not before.text.startswith("not run:"), after.text
        elif block.kind == "comment" and block.text.startswith("before:"):
            yield markdown.Block("code", block.line, "sh", [block.text.removeprefix("before:")]), True, ""


def file_name(block):
    named = re.fullmatch(r"(?:/\*|#|//) ([\w-]+\.\w+)(?: \*/)?", block.lines[0])
    return named and named[1]


def save(text, name):
    """The shell command that writes that file."""
    return f"printf '%s\\n' {shlex.quote(text)} >{name}"
