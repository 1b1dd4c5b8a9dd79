"""Today's collector reads a program of the first release, and names a version that it cannot read."""

import harness

FIELDS = ("type", "seq", "vp", "unit", "name", "site", "arg", "page-faults")


class Versions(harness.Case):
    def check_is_read(self, version):
        self.collector()
        program = self.start("segment_v1", self.socket, version, 1)
        harness.wait_for(lambda: (self.out / "old.0/run.json").exists() or program.poll() is not None, "the run")
        self.call("ticktrail", "set", "--run", "old.0", "--detail", "spans")
        self.assertEqual(program.wait(60), 0)
        run = self.ended("old.0")

        events = harness.json_events(run)
        self.assertEqual(events, harness.csv_events(run))
        self.assertEqual(harness.account(events), (202, 5))
        self.assertEqual([tuple(map(event.get, FIELDS)) for event in events if "seq" in event], [
            ("work_start", 0, 7, 0, None, None, None, 10),
            ("work_end", 1, 7, 0, "old.request", "libold.so+0x1a2b;0xdead", None, 25),
            ("lost", 2, None, None, "ring", None, 5, None),
            *(("mark", 7 + i, None, None, "lap", "called" if i % 2 else "libold.so+0x1a2b", i, None)
              for i in range(200))])
        self.assertEqual({event["tid"] for event in events if event["type"] == "mark"}, {4242})

        info = harness.run_info(run)
        expected = {"command": ["old", "--flag"], "pid": program.pid, "on_full": "block", "sites": "call-path",
                    "state": "exited", "annotations": {"key": "value"}}
        self.assertEqual({key: info[key] for key in expected}, expected)
        self.assertEqual([(each["path"], each["build_id"]) for each in info["modules"]], [("/opt/libold.so", "abcd")])
        self.assertEqual((info["clock"]["source"], info["counters"][0]["method"]), ("monotonic", "read"))

    def test_version_1(self):
        self.check_is_read(1)

    def test_a_later_version_that_only_adds(self):
        self.check_is_read(1000)

    def test_a_later_version_that_does_not(self):
        self.collector()
        self.assertIn("version 1000", self.call("segment_v1", self.socket, 1000, 1000, status=3).stdout)
        self.assertIn("version 1000", self.log())
        self.assertEqual(self.runs(), [])


harness.main()
