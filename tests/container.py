"""Real systemd: a throw-away overlay of the Debian system that scripts/fetch/container makes, under systemd-nspawn.

    with Container(self.dir / "rig", read_only={some_folder: "/mnt"}) as machine:
        machine.sh("systemctl is-system-running")

It has no network. Before it boots, the files under the `files` folder are laid over its own.
"""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from harness import need, wait_for

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ticktrail"
ROOT = CACHE / "container/root"

# In a mount namespace of its own, so that nothing stays mounted. The root's own systemd-nspawn matches its systemd.
BOOT = """
set -e
work=$1 root=$2
shift 2
for group in $(cat "$work/cgroups"); do echo $$ >"$group/cgroup.procs"; done
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=$root,upperdir=$work/upper,workdir=$work/scratch" "$work/root"
[ ! -d "$work/files" ] || tar -C "$work/files" -c . | tar -C "$work/root" -x --keep-directory-symlink --no-overwrite-dir
LD_LIBRARY_PATH=$(echo "$root"/usr/lib/*-linux-gnu/systemd) SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 \
exec "$root/usr/bin/systemd-nspawn" --quiet --directory "$work/root" --machine "ticktrail-$$" --register=no \
    --keep-unit --private-network --link-journal=no --resolv-conf=off --timezone=off --console=pipe "$@" --boot
"""


def own_cgroups():
    """This process's folders in the hierarchies that systemd manages."""
    paths = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    top = Path("/sys/fs/cgroup")
    mounts = {"": top} if (top / "cgroup.controllers").exists() else {"": top / "unified",
                                                                      "name=systemd": top / "systemd"}
    return [mount / paths[name].lstrip("/") for name, mount in mounts.items() if name in paths and mount.is_dir()]


class Container:
    def __init__(self, work, files=None, read_only=None, writable=None):
        """`work` is a new folder for it. `read_only` and `writable` map folders of the host to paths inside."""
        need(os.geteuid() == 0, "root, to boot a container")
        need(ROOT.is_dir(), "the container (scripts/fetch/container)")
        self.work = Path(work)
        self.files = files
        self.binds = [f"--bind-ro={host}:{inside}" for host, inside in (read_only or {}).items()]
        self.binds += [f"--bind={host}:{inside}" for host, inside in (writable or {}).items()]
        self.cgroups = [group / f"ticktrail-{os.getpid()}-{id(self)}" for group in own_cgroups()]
        self.nspawn = self.init = None

    def __enter__(self):
        try:
            self._boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _boot(self):
        for folder in [self.work / "upper", self.work / "scratch", self.work / "root", *self.cgroups]:
            folder.mkdir(parents=True)
        (self.work / "upper").chmod(0o755)
        (self.work / "cgroups").write_text("\n".join(map(str, self.cgroups)))
        if self.files:
            (self.work / "files").symlink_to(Path(self.files).resolve())
        with open(self.work / "console", "wb") as console:
            self.nspawn = subprocess.Popen(["unshare", "--mount", "sh", "-c", BOOT, "sh", self.work, ROOT, *self.binds],
                                           stdin=subprocess.DEVNULL, stdout=console, stderr=console)
        self.init = wait_for(self._find_init, "the container's systemd")
        wait_for(lambda: self.sh("systemctl is-system-running", status=None).strip() in ("running", "degraded"),
                 "the container to boot", timeout=180)

    def _find_init(self):
        assert self.nspawn.poll() is None, (self.work / "console").read_text(errors="replace")
        for child in subprocess.run(["pgrep", "-x", "-P", str(self.nspawn.pid), "systemd"],
                                    capture_output=True).stdout.split():
            return int(child)

    def __exit__(self, *_):
        if self.nspawn and self.nspawn.poll() is None:
            if self.init:
                os.kill(self.init, signal.SIGKILL)
            else:
                self.nspawn.terminate()
            self.nspawn.wait(60)
        wait_for(self._remove_cgroups, "the container's cgroups to empty")

    def _remove_cgroups(self):
        for group in self.cgroups:
            for folder, _, _ in os.walk(group, topdown=False):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
        return not any(group.exists() for group in self.cgroups)

    def path(self, inside):
        """Where the host finds one of its files."""
        return Path(f"/proc/{self.init}/root") / str(inside).lstrip("/")

    def command(self, script, user="root"):
        """The arguments that run a shell script inside."""
        return ["nsenter", "--target", str(self.init), "--all", "--root", "--wd", "/usr/bin/env", "-i",
                "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "setpriv", "--reuid", user, "--regid", user, "--init-groups",
                "sh", "-ec", script]

    def sh(self, script, user="root", status=0, timeout=180):
        """Runs a script inside, checks its exit status unless that is None, and returns both of its outputs."""
        result = subprocess.run(self.command(script, user), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, encoding="utf-8", errors="replace", timeout=timeout)
        assert status in (None, result.returncode), f"{script}\nended with {result.returncode}:\n{result.stdout}"
        return result.stdout
