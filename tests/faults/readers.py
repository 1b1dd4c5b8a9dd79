"""Live readers that are slow, stuck or gone."""

import json

import harness
import stage
from harness import wait_for
from stage import BLOCK, losses, marks

MIB = 1024  # in KiB


class Readers(stage.Case):
    def test_a_stuck_reader_is_bounded_harms_nobody_and_is_told(self):
        # Long lines fill its queue with few events, and CSV alone keeps the files small.
        self.daemon = self.collector("--format", "csv")
        stuck = self.request(request="tail", wall=True)[1]
        other = self.request(request="tail", arg="0-9")[1]
        puppet = self.puppet(env=BLOCK, executable=harness.program("puppet"), name="p" * 96)
        wait_for(lambda: self.tell(puppet, "mark=100000") and self.status()["missed_by_readers"], "its queue to fill")
        before = stage.memory_kib(self.daemon.pid)
        count = self.tell(puppet, "mark=200000")  # some 50 MiB of lines
        wait_for(lambda: self.taken() >= count, "the events")
        if not harness.SANITIZE:
            self.assertLess(stage.memory_kib(self.daemon.pid), before + 24 * MIB)
        self.assertEqual(marks(json.loads(other.readline()) for _ in range(10)), list(range(10)))
        self.dismiss(puppet)
        totals = harness.run_info(self.ended("p" * 96 + ".0"))["totals"]
        self.assertEqual((totals["written"], totals["lost"]), (count + self.stalls(), 0))

        told = []

        def stream():
            for event in map(json.loads, stuck):
                told.extend([event] if event["type"] in ("lost", "run_end") else [])
                yield event
                if event["type"] == "run_end":
                    return
        written, lost = harness.account(stream())
        self.assertEqual((written + lost, told[-1]["arg"], losses(told)), (totals["emitted"], lost, {"reader"}))

    def stalls(self):
        return next(self.out.glob("*/events.csv")).read_bytes().count(b"\nstall,")

    def test_a_slow_reader_within_its_queue_misses_nothing(self):
        self.collector()
        slow, quick = self.request(request="tail")[1], self.tail()
        self.call("puppet", "mark=30000", env=BLOCK)  # more than its socket holds
        events = self.lossless("puppet.0", 30000)
        self.assertTrue(self.streamed(quick) == events)
        late = []
        while not late or late[-1]["type"] != "run_end":
            late.append(json.loads(slow.readline()))
        self.assertTrue(marks(late) == marks(events))

    def test_readers_that_vanish_with_a_full_socket_leave_nothing_behind(self):
        collector = self.collector("--format", "none")
        idle = stage.descriptors(collector.pid)
        connections = [self.connect() for _ in range(3)]
        for connection in connections:
            connection.sendall(b'{"request":"tail"}\n')
        wait_for(lambda: self.status()["readers"] == 3, "the readers")
        self.call("puppet", "mark=100000", env=BLOCK)
        wait_for(lambda: self.status()["ended"], "the run's end")
        for connection in connections:
            connection.close()
        wait_for(lambda: stage.descriptors(collector.pid) <= idle and not self.status()["readers"], "them to go")

    def test_a_stuck_reader_does_not_keep_the_collector_from_stopping(self):
        collector = self.collector("--format", "none")
        self.request(request="tail")
        self.call("puppet", "mark=100000", env=BLOCK)
        self.stop(collector)


class ReadersOnPlainIo(Readers):
    io = "plain"


if __name__ == "__main__":
    harness.main()
