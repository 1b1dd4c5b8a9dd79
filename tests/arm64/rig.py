"""An emulated arm64 machine with a PMU: builds the project for it, runs commands in it and brings their files back."""

import base64
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import harness

RIG = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ticktrail/arm64-rig"
BUILD = harness.BUILD / "arm64"
TOOLS = ("qemu-system-aarch64", "aarch64-linux-gnu-gcc", "ninja", "cpio")
JOB_SECONDS = 300
BOOT_SECONDS = 1200

# With -icount an instruction takes one nanosecond and counts are exact, but only on one core.
EXACT = ("-cpu", "max,pauth-impdef=on", "-icount", "shift=0,sleep=off", "-smp", "1")
KNOWN_TO_PAPI = ("-cpu", "cortex-a57", "-icount", "shift=0,sleep=off", "-smp", "1")
TWO_CORES = ("-cpu", "cortex-a57", "-smp", "2")

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir -p /dev/shm /tmp /out; chmod 1777 /dev/shm /tmp /out
echo 1 >/proc/sys/kernel/printk
export PATH={build}/bin:{build}/tests/bin:/bin TICKTRAIL_SOCKET=/tmp/no-collector TT_BUILD={build}
{jobs}
echo FILES-BEGIN; tar -C /out -cz . | base64; echo FILES-END
poweroff -f
"""

JOB = """echo job {name}; mkdir -m 777 /out/{name}; cd /out/{name}
echo {paranoid} >/proc/sys/kernel/perf_event_paranoid; echo {user_access} >/proc/sys/kernel/perf_user_access
timeout -s KILL {seconds} {command} >stdout 2>stderr </dev/null; echo $? >status
"""


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    output = result.stdout.decode(errors="replace")
    assert result.returncode == 0, f"{command} failed:\n{output[-6000:]}"
    return output


def build(areas):
    """Builds the programs, and the tests of those areas."""
    for tool in TOOLS:
        harness.need(shutil.which(tool), f"{tool} (the `full` group of scripts/packages.txt)")
    harness.need((RIG / "Image").exists(), "the arm64 rig (run scripts/fetch/arm64-rig)")
    host_only = ("CC", "CFLAGS", "LDFLAGS", "PKG_CONFIG_PATH")
    environment = {key: value for key, value in os.environ.items() if key not in host_only}
    run("cmake", "-S", harness.SOURCE, "-B", BUILD, "-G", "Ninja", "-DTICKTRAIL_STRICT=ON",
        f"-DCMAKE_SYSROOT={RIG}/root", f"-DCMAKE_TOOLCHAIN_FILE={Path(__file__).resolve().parent}/toolchain.cmake",
        env=environment)
    run("ninja", "-C", BUILD, "ticktrail-cli", "ticktraild", "overhead",
        *(f"tests/{area}/all" for area in areas), env=environment)


def compiled_tests(areas):
    """The tests of those areas that need no interpreter, as {name: command}."""
    tests = json.loads(run("ctest", "--test-dir", BUILD, "--show-only=json-v1"))["tests"]
    return {test["name"]: test["command"] for test in tests
            if test["name"].split("/")[0] in areas and test.get("command", [""])[0].startswith(str(BUILD))}


def job(*command, env=None, paranoid=2, user_access=1, user="root"):
    """One command for boot(). It starts in an empty folder, which comes back."""
    line = shlex.join(["env", *(f"{key}={value}" for key, value in (env or {}).items()), *map(str, command)])
    return {"command": line if user == "root" else f"su {user} -c {shlex.quote('PATH=$TT_PATH ' + line)}",
            "paranoid": paranoid, "user_access": user_access}


def write_initramfs(folder, jobs):
    root = folder / "root"
    for libraries in ("lib", "usr/lib"):
        shutil.copytree(RIG / "root" / libraries, root / libraries, symlinks=True,
                        ignore=shutil.ignore_patterns("*.a", "*.o", "gconv", "gcc"))
    for programs in ("bin", "lib", "tests/bin"):
        shutil.copytree(BUILD / programs, root / (BUILD / programs).relative_to("/"), symlinks=True,
                        ignore=shutil.ignore_patterns("*.a"))
    for name in ("bin", "dev", "etc", "proc", "sys"):
        (root / name).mkdir(exist_ok=True)
    shutil.copy(next((RIG / "root").glob("**/bin/busybox")), root / "bin")
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
    script = "export TT_PATH=$PATH\n" + "".join(JOB.format(name=index, seconds=JOB_SECONDS, **details)
                                                for index, details in enumerate(jobs))
    (root / "init").write_text(INIT.format(build=shlex.quote(str(BUILD)), jobs=script))
    (root / "init").chmod(0o755)
    run("chmod", "-R", "a+rX", root)
    run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 -O ../initrd.cpio", cwd=root)
    shutil.rmtree(root)
    return folder / "initrd.cpio"


def boot(folder, machine, jobs):
    """Runs {name: job()} in order. Returns {name: result}, with `status`, `stdout`, `stderr` and `dir`."""
    initrd = write_initramfs(folder, jobs.values())
    # On one thread the cores take turns, so none spins while a busy host has set the other aside.
    console = run("qemu-system-aarch64", "-accel", "tcg,thread=single", "-M", "virt", *machine, "-m", "1024",
                  "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot",
                  "-kernel", RIG / "Image", "-initrd", initrd,
                  "-append", "console=ttyAMA0 quiet panic=-1 mitigations=off nokaslr init_on_alloc=0",
                  stdin=subprocess.DEVNULL, timeout=BOOT_SECONDS)
    initrd.unlink()
    files = re.search("FILES-BEGIN(.*)FILES-END", console, re.DOTALL)
    assert files, f"the machine did not finish:\n{console[-6000:]}"
    run("tar", "-xzC", folder, "--no-same-owner", input=base64.b64decode(files[1]))
    results = {}
    for index, name in enumerate(jobs):
        home = folder / str(index)
        results[name] = SimpleNamespace(dir=home, status=int((home / "status").read_text()),
                                        stdout=(home / "stdout").read_text(errors="replace"),
                                        stderr=(home / "stderr").read_text(errors="replace"))
    return results
