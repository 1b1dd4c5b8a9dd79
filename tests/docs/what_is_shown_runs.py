"""The commands and the code in the docs work, against an installed ticktrail. pages.py has the conventions."""

import contextlib
import json
import os
import re
import shlex
import signal

import harness
import installing
import pages
from pages import save

TESTED_ELSEWHERE = ("tutorial.md",)
FLAGS = "-g -Wall -Werror $(pkg-config --cflags ticktrail)"
LIBRARIES = "$(pkg-config --libs ticktrail-runtime) -Wl,-rpath,$(pkg-config --variable=libdir ticktrail)"
HEADERS = "".join(f"#include <{name}>\n" for name in (
    "inttypes.h", "stdio.h", "ticktrail/channel.h", "ticktrail/task.h", "ticktrail/thread.h", "ticktrail/trace.h"))


def fragment(block):
    """It is either declarations or statements, and may call functions of the reader's own."""
    check = f"cc {FLAGS} -Wno-unused -Wno-implicit-function-declaration -fsyntax-only"
    return [save(HEADERS + block.text, "outer.c"), save(f"{HEADERS}void f(void) {{\n{block.text}\n}}", "inner.c"),
            f"{check} outer.c || {check} inner.c", "! grep -ho 'tt_[a-z_]*(' outer.c | tr -d '(' | "
            "while read -r call; do grep -qrw $call $(pkg-config --variable=includedir ticktrail) || echo $call; done"
            " | grep . || false"]


def commands(block, after):
    name = pages.file_name(block)
    if block.label == "sh":
        return [] if pages.NOT_FOR_THIS_MACHINE.search(block.text) else [block.text]
    if block.label == "c" and "main(" in block.text:
        program = name.removesuffix(".c") if name else "a.out"
        printed = re.match(r"It prints `(.*?)`", after)
        return [save(block.text, name or "a.c"), f"cc {FLAGS} -o {program} {name or 'a.c'} {LIBRARIES}",
                f"printed=$(./{program})", f'test "$printed" = {shlex.quote(printed[1])}' if printed else ""]
    if block.label == "c":
        return fragment(block)
    if name == "CMakeLists.txt":
        return [save(block.text, name), "cmake -S . -B built", "cmake --build built"]
    return [save(block.text, name)] if name else []


class Pages(installing.Case):
    def run_page(self, page):
        script = [line for block, runs, after in pages.code(page) if runs for command in commands(block, after)
                  for line in (f"echo '== {page.name}:{block.line}'", command)]
        if not script:
            return
        self.env.update(PATH=f"{harness.BUILD}/bin:{self.env['PATH']}", HOME=str(self.dir), TT_SOURCE=harness.SOURCE,
                        XDG_RUNTIME_DIR=str(self.dir), OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                        OMPI_MCA_rmaps_base_oversubscribe="1")
        self.install(self.dir / "prefix")
        self.use(self.dir / "prefix")
        self.sh(f"cc {FLAGS} -o app $TT_SOURCE/tests/install/consumer/job.c {LIBRARIES}; cp app server")
        self.collector()
        with open(self.dir / "said", "w") as said:
            shell = self.start("bash", "-ec", "\n".join(script), stdout=said, stderr=said)
        try:
            status = shell.wait(300)
        finally:
            # What the page left in the background.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output = (self.dir / "said").read_text(errors="replace")
        last = output[output.rindex("== " + page.name):][:3000]
        missing = re.search(r"(\S+): command not found", output)
        harness.need(not missing, missing and missing[1])
        self.assertEqual(status, 0, last)
        self.assertNotRegex(output, r"(?m)^Try: ticktrail|^jq: error")

    def test_every_block_parses(self):
        for page in pages.PAGES:
            for block, _, _ in pages.code(page):
                with self.subTest(f"{page.name}:{block.line}"):
                    if block.label == "sh":
                        self.call("bash", "-nc", block.text)
                    elif block.label == "json":
                        json.loads(f"[{re.sub(r'(?m)(?<=})$(?=.[{])', ',', block.text, flags=re.S)}]")


for each in pages.PAGES:
    if each.name not in TESTED_ELSEWHERE:
        setattr(Pages, f"test_{each.stem}", lambda self, page=each: self.run_page(page))

harness.main()
