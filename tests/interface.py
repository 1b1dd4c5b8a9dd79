"""What programs and scripts can rely on in a build. Run as a script, it makes that the baseline."""

import re
import subprocess

import harness
import installing
import json_keys

import commands
import generate

BASELINE = harness.SOURCE / "tests/install/baseline"
LIBRARIES = ("libticktrail", "libticktrail-runtime")
INCLUDE = harness.SOURCE / "include"


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def abi(library):
    """Its symbols, their versions, and the public types that they reach."""
    return output("abidw", "--headers-dir", INCLUDE, "--drop-private-types", "--exported-interfaces-only",
                  "--drop-undefined-syms", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path",
                  "--no-elf-needed", "--no-show-locs", "--short-locs", "--no-parameter-names", "--type-id-style",
                  "hash", harness.BUILD / f"lib/{library}.so")


def macros():
    """Programs have the constants' values compiled in, and abidiff cannot see them."""
    headers = [f"-include{header}" for header in INCLUDE.glob("ticktrail/*.h")]
    defined = output(installing.cached("CMAKE_C_COMPILER"), "-I", INCLUDE, *headers, "-dM", "-E", "-xc", "/dev/null")
    for name, value in re.findall(r"^#define (TT_\w*[A-Z])\b(.*)", defined, re.M):
        yield f"macro {name}{value if re.fullmatch(r' [-()0-9A-Z_ul]+', value) else ''}"


def flags():
    programs = harness.BUILD / "bin"
    subcommands = commands.subcommands(commands.read(programs, "ticktrail"))
    for words in [["ticktraild"]] + [["ticktrail", name] for name in subcommands]:
        for tag, _ in commands.read(programs, *words).entries:
            yield from (f"flag {' '.join(words)} {flag}" for flag in re.findall(r"(?:^| )(--?[a-z][\w-]*)", tag))


def event_types():
    return re.findall(r'X\(TT_\w+, (\d+), "(\w+)"', (INCLUDE / "ticktrail/trace.h").read_text())


def columns():
    return re.findall(r'X\(TT_COLUMN_\w+, "(\w+)"', (harness.SOURCE / "shm/schema.h").read_text())


def names():
    return sorted({*macros(), *flags(), *(f"variable {name}" for name in generate.variables()),
                   *(f"event {name} {number}" for number, name in event_types()),
                   *(f"column {name} {at}" for at, name in enumerate(columns()))})


if __name__ == "__main__":
    for each in LIBRARIES:
        (BASELINE / f"{each}.abi").write_text(abi(each))
    (BASELINE / "names.txt").write_text("\n".join(names()) + "\n")
    (BASELINE / "keys.txt").write_text("\n".join(sorted(set(json_keys.keys()))) + "\n")
