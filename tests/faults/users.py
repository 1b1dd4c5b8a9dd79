"""Several users on one collector, hostile program names, and set-uid programs."""

import json
import os
import shutil
from pathlib import Path

import harness
import stage
from harness import wait_for

ADA, BOB, OPERATOR, GROUP = 61001, 61002, 61003, 61004


def being(uid):
    return {"user": uid, "group": uid, "extra_groups": [GROUP] if uid == OPERATOR else []}


class Users(stage.Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.dir.chmod(0o755)
        # The build folder may be closed to other users.
        self.app = shutil.copy(harness.program("puppet-static"), self.dir / "app")
        self.cli = shutil.copy(harness.program("ticktrail"), self.dir / "cli")
        (self.dir / "group").write_text(f"root:x:0:\nticktrail:x:{GROUP}:\n")
        self.mount("--bind", self.dir / "group", "/etc/group")

    def can_read(self, uid, path):
        return self.call("cat", path, status=None, **being(uid)).returncode == 0

    def owners_seen_by(self, uid, key):
        status = json.loads(self.call(self.cli, "status", "--json", **being(uid)).stdout)
        return sorted(run["uid"] for run in status[key])

    def tail_as(self, uid):
        with open(self.dir / f"tail.{uid}", "wb") as output:
            self.start(self.cli, "tail", stdout=output, **being(uid))
        return self.dir / f"tail.{uid}"

    def each_sees_only_their_own(self, flags, names):
        self.collector(*flags)
        streams = {uid: self.tail_as(uid) for uid in (ADA, OPERATOR)}
        wait_for(lambda: self.status()["readers"] == 2, "the readers")
        bob = self.puppet("mark=20", name=self.app, **being(BOB))
        self.filed(names[BOB], 20)
        ada = self.puppet("mark=10", name=self.app, **being(ADA))
        self.filed(names[ADA], 10)
        self.assertEqual([self.owners_seen_by(uid, "runs") for uid in (ADA, OPERATOR, 0)],
                         [[ADA], [ADA, BOB], [ADA, BOB]])
        for run in (names[BOB], bob.pid):
            self.call(self.cli, "set", "--run", run, "--detail", "off", status=1, **being(ADA))
        self.dismiss(bob)
        self.lossless(names[BOB], 20)
        self.dismiss(ada)
        self.lossless(names[ADA], 10)
        self.assertEqual(self.owners_seen_by(ADA, "ended"), [ADA])
        for uid, count in ((ADA, 10), (OPERATOR, 30)):
            self.assertEqual(len(stage.marks(self.streamed(streams[uid]))), count)
        for file in ("events.csv", "events.jsonl", "run.json"):
            path = self.out / names[BOB] / file
            self.assertEqual([self.can_read(uid, path) for uid in (ADA, BOB, OPERATOR)], [False, True, True])
        self.call("ln", "-s", self.dir, self.out / names[BOB] / "link", status=1, **being(BOB))

    def test_in_folders_of_their_own(self):
        self.each_sees_only_their_own(["--per-user"], {ADA: f"{ADA}/app.0", BOB: f"{BOB}/app.0"})

    def test_in_one_folder(self):
        self.each_sees_only_their_own([], {ADA: "app.1", BOB: "app.0"})

    def test_one_user_cannot_use_up_the_limits(self):
        self.collector("--per-user", "--max-runs-per-user", "1", "--max-readers-per-user", "1",
                       "--max-mapped-per-user", "4G")
        self.puppet("mark=1", name=self.app, **being(ADA))
        self.tail_as(ADA)
        wait_for(lambda: self.status()["readers"], "the reader")
        self.assertIn("--max-readers-per-user", self.call(self.cli, "tail", status=1, **being(ADA)).stderr)
        for refused, uid, size, words in ((2, ADA, "1M", "--max-runs-per-user"), (3, BOB, "4G", "--max-mapped")):
            puppet = self.puppet("mark=1", name=self.app, env={"TICKTRAIL_RING_SIZE": size}, **being(uid))
            wait_for(lambda: self.status()["refused"] == refused, "the refusal")
            self.assertIn(words, self.dismiss(puppet))
        self.call(self.app, "mark=10", **being(BOB))
        self.lossless(f"{BOB}/app.0", 10)

    def test_a_set_uid_program_ignores_our_variables(self):
        harness.need(not os.statvfs(self.dir).f_flag & os.ST_NOSUID, "a temporary folder that allows set-uid")
        # It will call the system's socket, so this test has a /run of its own, with its own collector there.
        self.mount("-t", "tmpfs", "tmpfs", "/run")
        chosen, self.socket = self.socket, Path("/run/ticktrail/socket")
        self.env["TICKTRAIL_SOCKET"] = str(self.socket)
        self.collector("--per-user")
        os.chown(self.app, BOB, ADA)
        os.chmod(self.app, 0o4750)
        wishes = {"TICKTRAIL_SOCKET": str(chosen), "XDG_RUNTIME_DIR": str(self.dir), "TICKTRAIL_DETAIL": "off",
                  "TICKTRAIL_ON_FULL": "block", "TICKTRAIL_RING_SIZE": "nonsense", "TICKTRAIL_COUNTERS": "page-faults"}
        self.assertEqual(self.call(self.app, "mark=10", env=wishes, **being(ADA)).stderr, "")
        events = self.lossless(f"{BOB}/app.0", 10)
        self.assertEqual(harness.run_info(self.out / f"{BOB}/app.0")["on_full"], "drop")
        self.assertNotIn("page-faults", events[1])


class Names(stage.Case):
    def test_a_program_s_name_cannot_steer_a_path(self):
        self.collector()
        (self.dir / "elsewhere").mkdir()
        (self.out / "link.0").symlink_to(self.dir / "elsewhere")
        names = ("..", ".", "../../x/..", "/", "-rf", ".hidden", "a\nb", 'q"$(x)\\', "\udcff\udcfe", "é" * 1500, "link")
        for name in names:
            self.call("bash", "-c", 'exec -a "$1" "$0" mark=10', harness.program("puppet"), name)
        wait_for(lambda: len(self.status()["ended"]) == len(names), "the runs")
        folders = [path for path in self.out.iterdir() if not path.is_symlink() and (path / "run.json").exists()]
        self.assertEqual(len(folders), len(names))
        for folder in folders:
            self.assertRegex(folder.name, r"\A\w[\w.+@-]*\.\d+\Z")
            self.lossless(folder.name, 10)
        self.assertEqual(list((self.dir / "elsewhere").iterdir()), [])


if __name__ == "__main__":
    harness.main()
