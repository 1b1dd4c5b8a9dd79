"""On a minimal Debian with systemd, the docs' steps work as written, so the lists of dependencies are complete."""

import shlex
import shutil

import container
import harness
import installing
import pages

REPOSITORY = container.ROOT.parent.parent / "container-packages"
OFFLINE_APT = """
echo 'deb [trusted=yes] file:/repository ./' >/etc/apt/sources.list
echo 'APT::Get::Assume-Yes "true"; APT::Install-Recommends "false"; Dpkg::Options:: "--force-unsafe-io";' \
    >/etc/apt/apt.conf.d/test
apt-get update
"""
SHELL = 'export DEBIAN_FRONTEND=noninteractive PATH=$PATH:/given/bin; sudo() { "$@"; }'
REINSTALL = "apt reinstall /given/ticktrail.deb"


def steps(page):
    return [block.text if block.label == "sh" else pages.save(block.text, pages.file_name(block))
            for block, runs, _ in pages.code(harness.SOURCE / page)
            if runs and (block.label == "sh" or pages.file_name(block))]


class CleanSystem(installing.Case):
    def setUp(self):
        super().setUp()
        harness.need(REPOSITORY.is_dir(), "packages for the container (scripts/fetch/container-packages)")
        self.given = self.dir / "given"
        (self.given / "bin").mkdir(parents=True)

    def boot(self):
        machine = container.Container(self.dir / "rig", read_only={REPOSITORY: "/repository", self.given: "/given"})
        self.machine = machine.__enter__()
        self.addCleanup(machine.__exit__)
        machine.sh(OFFLINE_APT)

    def inside(self, *lines, **options):
        return self.machine.sh("bash -ec " + shlex.quote("\n".join([SHELL, *lines])), **options)

    def test_the_package_and_the_readme(self):
        shutil.copy(self.package(), self.given / "ticktrail.deb")
        # The examples are not installed. Inside, they find only the package's libraries.
        for program in (harness.BUILD / "bin").iterdir():
            if not program.name.startswith("ticktrail"):
                shutil.copy(program, self.given / "bin")
        self.boot()
        self.assertNotRegex(self.inside("ldconfig -p"), "liburing|libcjson|libdw")
        self.inside("apt install /given/ticktrail.deb", "useradd -m ada")
        self.assertNotRegex(self.inside("ldconfig -p"), "libmpi|libomp")
        self.assertNotIn("not found", self.inside("ldd /usr/bin/ticktrail* $(dpkg -L ticktrail | grep 'lib.*[.]so$')"))
        self.check_service(run=0)
        self.check_readme()
        self.check_upgrade()
        self.check_purge()

    def check_readme(self):
        self.inside("apt install gcc libc6-dev pkg-config")
        readme = [step for step in steps("README.md") if not pages.NOT_FOR_THIS_MACHINE.search(step)]
        self.assertIn("Findings", self.inside("cd ~ada", "trap 'kill $(jobs -p) || true' EXIT", *readme, user="ada"))
        self.inside("cd ~ada; grep -q work_end traces/overhead.0/events.csv; test -s report.html")
        self.inside("cd ~ada; ticktrail run --pthread -- pool; grep -q pthread.exit ticktrail-out/pool.0/events.csv",
                    user="ada")

    def check_service(self, run):
        self.inside("tasksort 100000", user="ada")
        folder = f"/var/lib/ticktrail/*/tasksort.{run}"
        harness.wait_for(lambda: "exited" in self.inside(f"cat {folder}/run.json", status=None), "the service's run")
        self.assertIn("task.spawn", self.inside(f"ticktrail report --json {folder}", user="ada"))

    def check_upgrade(self):
        collector = self.inside("systemctl show -P MainPID ticktraild")
        self.inside(REINSTALL)
        self.assertNotIn(self.inside("systemctl show -P MainPID ticktraild"), (collector, "0\n"))
        self.check_service(run=1)
        self.inside("systemctl disable --now ticktraild.socket ticktraild.service", REINSTALL)
        self.inside("systemctl is-active ticktraild.socket", status=3)

    def check_purge(self):
        self.inside("systemctl enable --now ticktraild.socket ticktraild.service", "apt purge ticktrail")
        self.inside("systemctl is-active ticktraild.socket ticktraild.service", status=3)
        self.assertEqual(self.inside("find /etc /usr -name '*ticktrail*'"), "")
        self.inside("test -s /var/lib/ticktrail/*/tasksort.0/events.csv")

    def test_building_from_source(self):
        installing.copy_source(self.given / "source")
        self.boot()
        get_dependencies, make_package = steps("docs/install.md")[:2]
        self.inside("cp -r /given/source /root; cd /root/source", "DEBFULLNAME=root DEBEMAIL=root@localhost",
                    get_dependencies, make_package, timeout=1500)
        self.inside("ticktrail run -- true", "ticktrail status", "test -s /usr/share/man/man3/tt_begin.3.gz")


harness.main()
