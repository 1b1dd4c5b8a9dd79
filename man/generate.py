"""Writes the manual from --help, the public headers and docs/, so that it cannot disagree with them.

Usage: generate.py PROGRAMS_FOLDER VERSION OUTPUT_FOLDER
"""

import re
import shutil
import sys
from pathlib import Path

import calls
import commands
import markdown
import roff

SOURCE = Path(__file__).resolve().parent.parent
EXIT_STATUS = "0 on success, 1 for a failure and 2 for a wrong call, unless the description says otherwise."


def variables() -> list[str]:
    """Those that the code reads, but for the private ones, which end in an underscore."""
    code = [path.read_text() for folder in ("shm", "runtime", "kernel", "daemon", "analysis", "cli")
            for path in (SOURCE / folder).rglob("*.[ch]")]
    return sorted(set(re.findall(r'"((?:TICKTRAIL|VERTEX)_[A-Z_]*[A-Z])"', "".join(code))))


class Manual:
    def __init__(self, version: str, output: Path) -> None:
        self.version, self.output = version, output
        self.topics = {f"ticktrail-{path.stem}": path.read_text() for path in sorted(SOURCE.glob("docs/*.md"))}

    def write(self, names: list[str], section: int, summary: str, body: list[str]) -> None:
        folder = self.output / f"man{section}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{names[0]}.{section}").write_text(roff.page(names, section, summary, self.version, body))
        for other in names[1:]:
            (folder / f"{other}.{section}").write_text(f".so man{section}/{names[0]}.{section}\n")

    def topics_about(self, *words: str) -> list[tuple[str, int]]:
        """The pages that say most about the words."""
        pattern = re.compile(rf"\b({'|'.join(words)})\b")
        counts = {name: len(pattern.findall(text)) for name, text in self.topics.items()}
        return [(name, 7) for name in sorted(counts, key=lambda name: -counts[name])[:3] if counts[name]]

    def write_topics(self) -> None:
        for name, text in self.topics.items():
            title, *blocks = markdown.parse(text)
            body = [] if blocks and blocks[0].kind == "heading" else roff.heading("DESCRIPTION")
            body += [line for block in blocks for line in markdown.to_roff(block)]
            self.write([name], 7, title.text.replace("`", ""), body + roff.see_also([("ticktrail", 1)]))

    def write_variables(self) -> None:
        tables = [markdown.rows(block) for text in self.topics.values() for block in markdown.parse(text)
                  if block.kind == "table"]
        body = roff.heading("ENVIRONMENT")
        for name in variables():
            said = [markdown.cells_to_roff(titles, row) for titles, *rows in tables for row in rows
                    if f"`{name}`" in row[0]]
            pages = ", ".join(roff.reference(*page) for page in self.topics_about(name))
            body += roff.entry(roff.bold(name), [*(said[0] if said else []), f"See {pages}." if pages else ""])
        self.write(["ticktrail-variables"], 7, "the environment variables that ticktrail reads",
                   body + roff.see_also([("ticktrail", 1)]))

    def write_command(self, command: commands.Help, summary: str, title: str, related: list[tuple[str, int]]) -> None:
        body = commands.to_roff(command, title) + roff.heading("EXIT STATUS") + [EXIT_STATUS]
        self.write([command.name], 1, summary, body + roff.see_also(related + [("ticktrail-variables", 7)]))

    def write_commands(self, programs: Path) -> None:
        main, collector = commands.read(programs, "ticktrail"), commands.read(programs, "ticktraild")
        summaries = commands.subcommands(main)
        everything = [(f"ticktrail-{name}", 1) for name in summaries] + [("ticktraild", 1)]
        self.write_command(main, "show where a parallel program's time goes", "COMMANDS",
                           everything + [(name, 7) for name in self.topics])
        self.write_command(collector, "collect events from traced programs", "OPTIONS",
                           [("ticktrail", 1)] + self.topics_about("ticktraild"))
        for name, summary in summaries.items():
            self.write_command(commands.read(programs, "ticktrail", name), summary, "OPTIONS",
                               [("ticktrail", 1)] + self.topics_about(f"ticktrail {name}"))

    def write_calls(self) -> None:
        for header in sorted(SOURCE.glob("include/ticktrail/*.h")):
            for group in calls.read(header):
                names = [call.name for call in group.calls]
                related = [page for call in group.calls for page in calls.namesake(group, call)]
                related += self.topics_about(*names, re.escape(header.name)) + [("ticktrail", 1)]
                self.write(names, 3, calls.summary(group), calls.to_roff(group) + roff.see_also(related))


def main() -> None:
    programs, version, output = sys.argv[1:]
    for section in Path(output).glob("man[1-9]"):
        shutil.rmtree(section)
    manual = Manual(version, Path(output))
    manual.write_topics()
    manual.write_variables()
    manual.write_commands(Path(programs))
    manual.write_calls()


if __name__ == "__main__":
    main()
