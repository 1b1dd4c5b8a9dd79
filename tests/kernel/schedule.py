"""Forks, switches, wake-ups and the reasons for blocks tell the truth. recorded.Run checks each thread's states."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import harness
import recorded

WAITS = ["futex", "read", "ppoll", "recvfrom"]


class Schedule(recorded.Case):
    def test_a_tree_from_its_first_instruction(self):
        long_name = shutil.copy(shutil.which("true"), self.dir / "a-name-longer-than-a-comm")
        before = time.time_ns()
        run = self.record("sh", "-c", f"{long_name} | cat; (sleep 0.05; true) &")
        after = time.time_ns()
        self.assertEqual(run.info["program"], "kernel")
        self.assertEqual(run.annotations["kernel"], self.level)
        self.assertEqual(int(run.annotations["kernel.cpus"]), len(os.sched_getaffinity(0)))
        self.assertNotIn("kernel.attached", run.annotations)
        self.assertEqual([(event["type"], event["tid"]) for event in run.events[1:4]],
                         [("thread_name", run.root), ("switch_in", run.root), ("exec", run.root)])
        self.assertCountEqual([event["name"] for event in run.of("exec")], ["sh", long_name.name, "cat", "sleep"])
        children = [event["arg"] for event in run.of("fork", name="process")]
        self.assertEqual(len(children), 4)
        self.assertCountEqual([(event["tid"], event["arg"]) for event in run.of("exit")],
                              [(pid, pid) for pid in [run.root, *children]])
        start = int(run.info["start"]["unix_ns"])
        self.assertTrue(before < start < start + run.events[-1]["ts"] < after)
        self.assertGreater(run.of("exit")[-1]["ts"] - run.of("exec", name="sleep")[0]["ts"], 50e6)
        self.assertEqual((run.lost, run.stderr), (0, ""))

    def test_a_thread_that_execs(self):
        run = self.scene("thread_execs")
        thread = run.of("fork")[0]["arg"]
        life = [(event["type"], event["tid"]) for event in run.events if event["type"] in ("fork", "exec", "exit")]
        self.assertEqual(life, [("exec", run.root), ("fork", run.root), ("exit", run.root), ("fork", thread),
                                ("exit", thread), ("exec", run.root), ("exit", run.root)])

    def woken_waits(self, run):
        """The main thread's blocks that the waker ended."""
        blocks = run.blocks(run.root)
        return [[block for block in blocks if block["ts"] <= wakeup["ts"]][-1]
                for wakeup in run.of("wakeup", tid=run.tid("waker"), arg=run.root)]

    def check_waits(self, run):
        waits = self.woken_waits(run)
        names = iter(wait["name"] for wait in waits)
        self.assertTrue(all(name in names for name in WAITS), waits)
        for wait in waits:
            self.assertIn("waits", run.stack(wait))
            self.assertEqual(run.stack(wait)[-1], "_start")
        self.assertIn("nap", run.stack([block for block in run.blocks(run.root) if "sleep" in block["name"]][-1]))

    def test_waits_have_their_call_their_stack_and_their_waker(self):
        self.need_root()
        self.check_waits(self.scene("waits", 0))
        self.check_waits(self.record(harness.program("kernel_scenes_static"), "waits", 0))

    def test_wakers_inside_a_pid_namespace(self):
        self.need_root()
        prefix = ("unshare", "--pid", "--fork", "--mount-proc")
        if self.call(*prefix, "true", status=None).returncode:
            self.skipTest("needs pid namespaces")
        run = self.scene("waits", 0, prefix=prefix)
        self.assertLess(run.root, 10)
        self.check_waits(run)

    def test_an_interrupt_is_not_credited_to_a_bystander(self):
        self.need_root()

        def wakers():
            """Empty if each interrupt happened to land on a process outside the job."""
            run = self.scene("bystander", 5)
            sleeper = run.tid("sleeper")
            sleeps = [block["ts"] for block in run.blocks(sleeper) if block["name"] == "clock_nanosleep"]
            ends = [next(event for event in run.events if event["ts"] >= ts and sleeper ==
                         {"wakeup": event.get("arg"), "switch_in": event.get("tid")}.get(event["type"]))
                    for ts in sleeps]
            return {(end.get("name"), end.get("tid")) for end in ends if end["type"] == "wakeup"}
        self.assertEqual(harness.wait_for(wakers, "an interrupt in the bystander"), {("interrupt", None)})

    def test_a_storm_is_bounded_and_rare_waits_keep_their_stacks(self):
        self.need_root()

        def storm():
            recorder = self.start("record_kernel", recorded.SCENES, "storm", stdin=subprocess.PIPE,
                                  stdout=subprocess.DEVNULL)
            lines = self.out / f"kernel.{self.count}/events.csv"
            harness.wait_for(lambda: lines.exists() and b",calm," in lines.read_bytes(), "the storm's end")
            recorder.stdin.close()
            self.assertEqual(recorder.wait(60), 0)
            run = self.collected()
            return (not run.lost or len(run.of("switch_out", name="clock_nanosleep")) == 5) and run
        run = harness.wait_for(storm, "a recording that lost none of the sleeps")
        blocks = [event for event in run.of("switch_out") if event["name"] != "preempted"]
        stacks = [block for block in blocks if "site" in block]
        self.assertLess(len(stacks), 2000 + 5000 * run.events[-1]["ts"] / 1e9)
        self.assertGreater(len(blocks) + run.lost, 10000)
        sleeps = run.of("switch_out", name="clock_nanosleep")
        self.assertEqual(len(sleeps), 5)
        if os.uname().machine == "x86_64":
            self.assertTrue(all("nap" in run.stack(sleep) for sleep in sleeps))

    def test_a_window(self):
        run = self.record("-f", 200, "-t", 600, recorded.SCENES, "spin", 650)
        lines = [event for event in run.events if "core" in event and event["type"] != "host_steal"]
        self.assertEqual((lines[0]["type"], lines[0]["name"]), ("thread_name", "kernel_scenes"))
        self.assertFalse(run.of("exit"))
        self.assertTrue(run.stacks_in("burn"))
        self.assertLessEqual(run.events[-1]["ts"] - lines[0]["ts"], 401e6)

    def test_a_wait_that_began_before_we_attached_has_its_call_and_its_stack(self):
        self.share()
        target = self.talk(recorded.SCENES, "on_request")
        harness.wait_for(lambda: ") S " in Path(f"/proc/{target.pid}/stat").read_text(), "the wait")
        recorder = self.talk("record_kernel", "-u", recorded.NOBODY, "-p", target.pid)
        recorder.stdin.close()
        self.assertEqual(recorder.wait(60), 0)
        run = self.collected()
        self.assertEqual([(block["name"], "main" in run.stack(block)) for block in run.blocks(target.pid)],
                         [("read", True)])

    def test_attaching_while_threads_start(self):
        target = self.talk(recorded.SCENES, "server")
        recorder = self.talk("record_kernel", "-p", target.pid)
        target.stdin.write("\n")
        self.assertEqual(target.stdout.readline(), "done\n")
        recorder.stdin.close()
        self.assertEqual(recorder.wait(60), 0)
        run = self.collected()
        self.assertEqual((run.annotations["kernel.attached"], run.root, run.lost), ("1", target.pid, 0))
        idlers = {event["tid"] for event in run.of("thread_name", name="idler", arg=target.pid)}
        self.assertEqual(len(idlers), 50)
        self.assertLessEqual(idlers, {event["tid"] for event in run.of("exit")})
        self.assertTrue(run.of("exec", name="true"))
        self.assertTrue(run.of("fork", name="thread"))
        self.assertIn("outer", {stack[2] for stack in run.stacks_in("burn")})
        target.stdin.close()
        self.assertEqual(target.wait(60), 0)


if __name__ == "__main__":
    harness.main()
