"""Checks the sites of runtime_scenes against its source, with binutils as the judge."""

import re
import shutil
import subprocess
from pathlib import Path

from harness import need, program

SCENES = "runtime_scenes"
LINES = (Path(__file__).parent / "scenes.c").read_text().splitlines()


def _look_up(site, back):
    need(shutil.which("addr2line"), "addr2line")
    module, offset = site.split("+")
    assert module == SCENES, site
    return subprocess.run(["addr2line", "-fe", program(SCENES), hex(int(offset, 16) - back)], check=True, text=True,
                          stdout=subprocess.PIPE).stdout.splitlines()


def label(site):
    """The `site:` comment on the line of the call that returns there."""
    line = LINES[int(re.search(r"scenes\.c:(\d+)", _look_up(site, 1)[1])[1]) - 1]
    found = re.search(r"site: (\S+)", line)
    return found[1] if found else line


def function(site):
    return _look_up(site, 0)[0]
