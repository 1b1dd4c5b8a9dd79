"""The docs name the event types, columns, variables, commands and flags that exist, and their links lead somewhere."""

import re

import harness
import interface
import pages

import commands
import generate
import markdown

TEXTS = {page: page.read_text() for page in pages.PAGES}
EVERYTHING = "\n".join(TEXTS.values())


def first_column(page, title):
    """The names in the first column of the table whose first heading is `title`."""
    tables = [markdown.rows(block) for block in pages.blocks(harness.SOURCE / page) if block.kind == "table"]
    (rows,) = [rows for titles, *rows in tables if titles[0] == title]
    return [name for row in rows for name in re.findall(r"`(\w+)`", row[0])]


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", block.text).lower().replace(" ", "-")
            for block in pages.blocks(page) if block.kind == "heading"}


def shown_commands(page):
    """Each `ticktrail ...` in code, up to where the shell or the traced command takes over."""
    pieces = [block.text.replace("\\\n", " ") for block, _, _ in pages.code(page) if block.label == "sh"]
    pieces += [" ".join(span.split()) for block in pages.blocks(page) if block.kind != "code"
               for span in re.findall(r"`([^`]+)`", block.text)]
    for piece in pieces:
        piece = re.sub(r"'[^'\n]*'|(?:^| )#.*", "''", piece, flags=re.M)
        yield from re.findall(r"(?m)(?:^|[|;&(] *|(?:sudo|exec|mpirun|=\S+) )(ticktraild|ticktrail [a-z]+)\b(?![.-])"
                              r"(.*?)(?= -- |[|;&)]|$)", piece)


class Docs(harness.Case):
    def test_event_types(self):
        self.assertCountEqual(first_column("docs/formats.md", "`type`"), [name for _, name in interface.event_types()])

    def test_columns(self):
        self.assertEqual(first_column("docs/formats.md", "Column"), interface.columns())

    def test_variables(self):
        documented = set(re.findall(r"\b(?:-D)?((?:TICKTRAIL|VERTEX)_[A-Z_]*[A-Z])\b", EVERYTHING))
        self.assertEqual(set(generate.variables()) - documented, set(), "the code reads these")
        others = [path for pattern in ("include/**/*.h", "CMakeLists.txt", "[rs]*/**/CMakeLists.txt")
                  for path in harness.SOURCE.glob(pattern)]
        macros_and_options = set(re.findall(r"TICKTRAIL_\w+", "".join(path.read_text() for path in others)))
        self.assertEqual(documented - set(generate.variables()) - macros_and_options, set(), "nothing reads these")

    def test_calls_and_constants(self):
        declared = "".join(path.read_text() for path in harness.SOURCE.glob("include/ticktrail/*.h"))
        named = set(re.findall(r"\b(?:tt|TT)_\w*[a-zA-Z]\b(?!\*)", EVERYTHING)) - {"TT_SOURCE"}
        self.assertEqual(named - set(re.findall(r"\w+", declared)), set())

    def test_commands_and_flags(self):
        real = {flag.removeprefix("flag ") for flag in interface.flags()}
        names = commands.subcommands(commands.read(harness.BUILD / "bin", "ticktrail"))
        known = {"ticktraild", "ticktrail help", *(f"ticktrail {name}" for name in names)}
        shown, wrong = set(), []
        for page in pages.PAGES:
            for command, rest in shown_commands(page):
                shown.add(command)
                used = {f"{command} {flag}" for flag in re.findall(r" (--[a-z][\w-]*)", rest)
                        if flag not in ("--help", "--version")}
                wrong += [f"{page.name}: {each}" for each in (used - real) | ({command} - known)]
        self.assertEqual(wrong, [])
        self.assertEqual(known - shown - {"ticktrail help"}, set(), "no page shows these")

    def test_links(self):
        broken, reached = [], set()
        for page in pages.PAGES:
            text = "\n".join(block.text for block in pages.blocks(page) if block.kind != "code")
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
                target = (page.parent / path).resolve() if path else page
                reached |= {target} - {page}
                if not target.exists() or anchor and anchor not in anchors(target):
                    broken.append(f"{page.name}: {path}#{anchor}")
            for path in re.findall(r"`((?:analysis|base|bench|cli|daemon|examples|kernel|runtime|scripts|shm|tests)"
                                   r"/[\w./-]*)[` ]", text):
                if not (harness.SOURCE / path).exists():
                    broken.append(f"{page.name}: {path}")
        self.assertEqual(broken, [])
        self.assertEqual(set(pages.PAGES[1:]) - reached, set(), "no page links to these")


harness.main()
