"""Hosts' clocks are aligned from MPI's messages. The jobs are made up, so their true times are known."""

import collections
import json
import math
import random
import re

import harness
from made import MS, Run, as_jsonl

US = 1000
LATENCY = 4 * US


def skewed(offset, ppm=0):
    return lambda time: time + offset + time * ppm // 10**6


TRUE = skewed(0)


class Job:
    """Plays calls in an order in which each message is sent before it is received. Rank R is on host R // per_host."""

    def __init__(self, hosts, per_host=1):
        self.ranks, self.per_host, self.random = range(hosts * per_host), per_host, random.Random(1)
        self.now, self.events, self.under_way, self.collectives = [0 for _ in self.ranks], [], {}, 0
        for rank in self.ranks:
            self.now[rank] = self.start(rank) + US
            self.call(rank, "MPI_Init", 100 * MS + self.random.randrange(200 * US))

    @staticmethod
    def start(rank):
        return (3 - rank) % 4 * MS

    def add(self, rank, kind, **fields):
        self.events.append((rank, kind, self.now[rank], fields))
        self.now[rank] += 100

    def call(self, rank, name, until=0, before=None, after=None, size=8):
        self.add(rank, "begin", name=name, arg=size)
        if before:
            self.add(rank, **before)
        self.now[rank] = max(self.now[rank], until)
        if after:
            self.add(rank, **after)
        self.add(rank, "end", name=name, arg=size)

    def compute(self, rank, ns):
        self.now[rank] += ns + self.random.randrange(5 * US)

    def delay(self):
        return LATENCY + int(self.random.expovariate(1 / US))

    def send(self, rank, to):
        self.under_way.setdefault((rank, to), []).append(self.now[rank] + 100 + self.delay())
        self.call(rank, "MPI_Send", before={"kind": "send", "vp": 1, "unit": 7_000_000 + to, "arg": 8})

    def receive(self, rank, source):
        message = {"vp": 1, "unit": 7_000_000 + source}
        self.call(rank, "MPI_Recv", self.under_way[source, rank].pop(0), {"kind": "post", "arg": 0, **message},
                  {"kind": "receive", "arg": 8, **message})

    def message(self, source, to):
        self.send(source, to)
        self.receive(to, source)

    def collective(self, name, binds=True, size=8):
        last = max(self.now) + 100 if binds else 0
        entry = {"kind": "collective", "vp": 1, "unit": self.collectives, "arg": len(self.ranks), "name": "all"}
        started = name.startswith("MPI_I")
        for rank in self.ranks:
            if started:
                self.call(rank, name, before={**entry, "name": "all.start"})
                self.call(rank, "MPI_Wait", last + self.delay(), after={**entry, "kind": "complete", "arg": 0})
            else:
                self.call(rank, name, last + self.delay(), entry, size=size)
        self.collectives += 1

    def work(self, step, ns=5 * MS):
        """Ranks take turns to be late."""
        for rank in self.ranks:
            self.compute(rank, ns + (2 * MS if rank == step % len(self.ranks) else 0))

    def halos(self, steps, ns=5 * MS, reduces=True):
        for step in range(steps):
            self.work(step, ns)
            for move in (self.send, self.receive):
                for rank in self.ranks:
                    for side in (1, -1):
                        move(rank, (rank + side) % len(self.ranks))
            if reduces:
                self.work(step + 1, MS)
                self.collective("MPI_Allreduce")
        return self

    def runs(self, clocks):
        """With `truths`: the true times of each run's events."""
        runs, self.truths = [], {}
        for rank in self.ranks:
            host = rank // self.per_host
            notes = {"adapter.mpi": "made up", "adapter.mpi.messages": "1", "ranks": str(len(self.ranks))}
            runs.append(Run(f"app.{rank}", start=clocks[host](self.start(rank)), host=f"node{host}", rank=rank,
                            boot_id=f"boot{host}", annotations=notes))
        for rank, kind, time, fields in self.events:
            clock = clocks[rank // self.per_host]
            runs[rank].add(kind, clock(time) - clock(self.start(rank)), **fields)
            self.truths.setdefault(rank, []).extend([] if kind == "lost" else [time])
        return runs


class Clocks(harness.Case):
    def save(self, runs):
        folder = self.dir / f"job{len(list(self.dir.iterdir()))}"
        for run in runs:
            run.save(folder)
        return folder

    def read(self, *paths, **options):
        result = self.call("read_events", *paths, **options)
        self.notes = result.stderr
        self.events = [json.loads(line) for line in result.stdout.splitlines()]
        return self.events

    def errors(self, job):
        """Of each event's time, against the first event's on rank 0."""
        times = {rank: [event["ts"] for event in self.events if event["reader"]["rank"] == rank and "seq" in event and
                        event["type"] != "lost"] for rank in job.ranks[:8]}
        origin = times[0][0] - job.truths[0][0]
        self.assertEqual([len(times[rank]) for rank in times], [len(job.truths[rank]) for rank in times])
        return [time - origin - truth for rank in times for time, truth in zip(times[rank], job.truths[rank])
                if truth >= 100 * MS]

    def early(self, job):
        """How many messages and collectives end, in the order read, before what they wait for."""
        sent, entered, inside, count = {}, {}, {}, 0
        for event in self.events:
            rank, kind, unit = event["reader"]["rank"], event["type"], event.get("unit", 0)
            if kind in ("send", "receive"):
                channel = (rank, unit % 10**6) if kind == "send" else (unit % 10**6, rank)
                sent[channel] = sent.get(channel, 0) + (1 if kind == "send" else -1)
                count += kind == "receive" and sent[channel] < 0
            elif kind == "collective":
                entered[unit], inside[rank] = entered.get(unit, 0) + 1, unit
            elif kind == "complete" or (kind == "end" and event["name"] in ("MPI_Allreduce", "MPI_Finalize")):
                count += entered[inside[rank]] < len(job.ranks)
        return count

    def check_order(self, job):
        times = [event["ts"] for event in self.events]
        self.assertEqual((times[0], self.early(job)), (0, 0), self.notes)
        self.assertTrue(times == sorted(times))

    def check(self, job, clocks, within=LATENCY):
        """The note's own margin must hold too."""
        self.read(self.save(job.runs(clocks)))
        self.check_order(job)
        claim = re.fullmatch(r".*aligned from the messages, to within about ([\d.]+) (us|ms): .*\n", self.notes)
        self.assertTrue(claim, self.notes)
        error = max(map(abs, self.errors(job)))
        self.assertLess(error, min(within, float(claim[1]) * (US if claim[2] == "us" else MS)), self.notes)

    def test_an_offset_and_a_drift_are_removed(self):
        job = Job(2, 2).halos(60)
        self.check(job, [TRUE, skewed(50 * MS, 100)], within=US)
        self.assertRegex(self.notes, r"node1 was 50.0 ms ahead of node0, and drifted by (9[7-9]|10[0-2])\.\d ppm\n")
        self.check(job, [TRUE, skewed(-50 * MS, -100)], within=US)
        self.assertIn("node1 was 50.0 ms behind node0", self.notes)

    def test_the_wait_states_are_those_of_the_job_on_one_clock(self):
        def waits(runs):
            report = json.loads(self.call("ticktrail", "report", "--json", self.save(runs)).stdout)
            self.assertEqual((report["mpi"]["unmatched"], report["contradictions"]), (0, []))
            sums = collections.Counter()
            for wait in report["mpi"]["waits"]:
                sums[wait["kind"], wait["call"], wait["cause"]["rank"]] += wait["wait_ns"]
            return sums, report

        job = Job(2, 2).halos(40)
        runs = job.runs([TRUE, TRUE])
        for run in runs:
            run.info["boot_id"] = "one"
        (truth, one), (found, two) = waits(runs), waits(job.runs([TRUE, skewed(50 * MS, 100)]))
        self.assertEqual({(kind, rank) for (kind, _, rank), ns in truth.items() if ns > 10 * MS},
                         {(kind, rank) for kind in ("late_sender", "collective") for rank in job.ranks})
        for key in {*truth, *found}:
            self.assertAlmostEqual(found[key], truth[key], delta=40 * LATENCY, msg=key)
        for name, value in one["mpi"]["efficiency"].items():
            self.assertAlmostEqual(two["mpi"]["efficiency"][name], value, delta=0.001, msg=name)
        self.assertAlmostEqual(two["wall_ns"], one["wall_ns"], delta=5 * LATENCY)
        self.assertRegex(" ".join(two["notes"]), "aligned from the messages")

    def test_clocks_that_are_hours_or_years_apart(self):
        self.check(Job(3).halos(30), [TRUE, skewed(-7200 * 10**9, 30), skewed(10**17, -30)])

    def test_a_drift_that_changes_is_followed(self):
        def wandering(period):
            return lambda time: time + 50 * MS + int(200 * US * math.sin(time / period))

        def slewed(time):
            return time - 3 * MS + max(0, time - 4000 * MS) * 300 // 10**6

        self.check(Job(4).halos(400, 20 * MS), [TRUE, wandering(10**9), slewed, wandering(-2 * 10**9)], 2 * LATENCY)
        self.assertRegex(self.notes, r"drifted by up to 3\d\d\.\d ppm")

    def test_messages_alone_or_collectives_alone_serve(self):
        clocks = [TRUE, skewed(50 * MS, 80), skewed(-9 * MS, -40), skewed(MS, 200), skewed(0, -90)]
        self.check(Job(5).halos(60, reduces=False), clocks)
        for name in ("MPI_Allreduce", "MPI_Iallreduce"):
            job = Job(5)
            for step in range(60):
                job.work(step)
                job.collective(name)
            self.check(job, clocks)

    def test_a_host_that_is_always_late_stays_so(self):
        for late in (0, 2):
            job = Job(3)
            for _ in range(60):
                for rank in job.ranks:
                    job.compute(rank, (7 if rank == late else 5) * MS)
                job.collective("MPI_Allreduce")
            self.check(job, [TRUE, skewed(-MS, 30), skewed(50 * MS, 100)], within=2 * LATENCY)

    def test_many_hosts(self):
        choose = random.Random(2).randrange
        clocks = [TRUE] + [skewed(choose(-99, 99) * MS, choose(-99, 99)) for _ in range(69)]
        self.check(Job(70).halos(8, 50 * MS), clocks, within=10 * LATENCY)

    def test_a_ring_that_turns_one_way(self):
        for ends_together in (False, True):
            job = Job(6)
            for step in range(240):
                job.compute(step % 6, MS)
                job.message(step % 6, (step + 1) % 6)
            if ends_together:
                job.collective("MPI_Finalize", size=0)
            self.check(job, [TRUE] + [skewed(host * 50 * MS, 40 * host - 130) for host in range(1, 6)], 7 * LATENCY)

    def test_a_few_messages_between_many_hosts(self):
        for seed in range(12):
            job, choose = Job(8), random.Random(seed)
            for _ in range(24):
                source, to = choose.sample(job.ranks, 2)
                job.compute(source, choose.randrange(20 * MS))
                job.message(source, to)
            job.collective("MPI_Finalize", size=0)
            self.read(self.save(job.runs([skewed(choose.randrange(99 * MS), choose.randrange(200)) for _ in range(8)])))
            self.check_order(job)
            self.assertNotIn("contradict", self.notes)

    def test_collectives_that_need_not_wait_are_not_believed(self):
        job = Job(2).halos(20)
        for step, (name, size) in enumerate((("MPI_Scan", 8), ("MPI_Alltoallv", 8), ("MPI_Allgather", 0))):
            job.work(step)
            job.collective(name, binds=False, size=size)
        self.check(job.halos(20), [TRUE, skewed(50 * MS, 100)])

    def test_other_runs_of_a_host_move_with_it(self):
        job, clock = Job(2).halos(30), skewed(50 * MS, 100)
        kernel = Run("kernel.0", start=clock(0), host="node1", annotations={"kernel": "1"})
        kernel.add("mark", clock(300 * MS) - clock(0), name="m")
        events = self.read(self.save(job.runs([TRUE, clock]) + [kernel]))
        mark = next(event for event in events if event["type"] == "mark")
        self.assertAlmostEqual(mark["ts"], 300 * MS, delta=15 * US)

    def test_files_that_are_named_one_by_one(self):
        job, paths = Job(2).halos(30), []
        folder = self.save(job.runs([TRUE, skewed(50 * MS, 100)]))
        for rank in job.ranks:
            run = folder / f"app.{rank}"
            paths += [(run / "events.csv").rename(folder / f"{rank}.csv"), run / "run.json"]
        self.read(*paths)
        self.check_order(job)
        self.assertLess(max(map(abs, self.errors(job))), LATENCY)

    def test_clocks_that_agree_or_are_one_are_left_alone(self):
        job = Job(2).halos(10)
        self.read(self.save(job.runs([TRUE, TRUE])))
        self.assertEqual(set(self.errors(job)), {0})
        self.assertRegex(self.notes, r"\A.*agree with the messages, to within about \d\.\d\d us.*\n\Z")
        runs = job.runs([TRUE, skewed(50 * MS)])
        runs[1].info["boot_id"] = "boot0"
        self.read(self.save(runs))
        self.assertEqual((set(self.errors(job)), self.notes), ({0, 50 * MS}, ""))

    def test_traffic_one_way_moves_a_clock_no_more_than_it_must(self):
        job = Job(2)
        for _ in range(50):
            job.compute(0, 5 * MS)
            job.message(0, 1)
        self.read(self.save(job.runs([TRUE, skewed(50 * MS)])))
        self.assertEqual(set(self.errors(job)), {0, 50 * MS})
        self.assertRegex(self.notes, r"\A.*node1 could not be measured, since no chain of messages.*\n\Z")
        self.read(self.save(job.runs([TRUE, skewed(-50 * MS)])))
        self.check_order(job)
        self.assertAlmostEqual(min(self.errors(job)), -LATENCY, delta=US)
        self.assertRegex(self.notes, r"\A.*moved as if node1 was 50.0 ms behind.*\n.*could not be measured.*\n\Z")
        job.collective("MPI_Finalize", size=0)
        self.read(self.save(job.runs([TRUE, skewed(50 * MS, 100)])))
        self.check_order(job)
        self.assertLess(max(map(abs, self.errors(job))), 2 * LATENCY)
        self.assertIn("for most of the job its messages went one way only", self.notes)

    def test_a_host_without_messages_is_named(self):
        job = Job(3)
        for step in range(40):
            job.compute(step % 2, MS)
            job.message(step % 2, 1 - step % 2)
        self.read(self.save(job.runs([TRUE, skewed(50 * MS), skewed(-7 * MS)])))
        self.check_order(job)
        self.assertEqual(min(self.errors(job)), -7 * MS)
        self.assertRegex(self.notes, r"\A.*were aligned.*\n.*node2 could not be measured, since no message.*\n\Z")

    def test_bounds_that_contradict_each_other_are_owned_up_to(self):
        job = Job(2).halos(20)
        job.compute(0, 3 * MS)
        job.collective("MPI_Barrier", binds=False)
        job.now = [max(job.now)] * 2
        job.halos(20)
        events = self.read(self.save(job.runs([TRUE, skewed(50 * MS)])))
        self.assertRegex(self.notes, r"\A.*could not be aligned, since the messages seem to contradict each other: "
                                     r"on node1, one is still [\d.]+ ms earlier.*\n\Z")
        self.assertTrue(all(a["ts"] <= b["ts"] for a, b in zip(events, events[1:])))

    def test_sends_after_a_loss_are_not_matched(self):
        job = Job(2).halos(40)
        index = [at for at, event in enumerate(job.events) if event[:2] == (1, "send")][20]
        job.events[index] = (1, "lost", job.events[index][2], {"arg": 1})
        self.read(self.save(job.runs([TRUE, skewed(50 * MS, 100)])))
        self.assertLess(max(map(abs, self.errors(job))), LATENCY)
        self.assertRegex(self.notes, r"\A.*were aligned.*\n.*some messages were not compared.*\n\Z")

    def test_two_jobs_or_a_stream_are_not_aligned(self):
        job = Job(2).halos(3)
        runs, again = job.runs([TRUE, skewed(50 * MS)]), job.runs([TRUE, TRUE])[1]
        self.read("-", input=as_jsonl(runs[0].live() + runs[1].live()))
        self.assertRegex(self.notes, "line up only as well as those hosts' clocks did. A stream")
        self.read(self.save(runs), self.save([again]))
        self.assertRegex(self.notes, "could not be aligned, since a rank occurs twice")

    def test_a_bad_line_is_reported_once(self):
        folder = self.save(Job(2).halos(3).runs([TRUE, skewed(50 * MS)]))
        with open(folder / "app.1/events.csv", "a") as events:
            events.write("send,0,x,1,,,,,,\n")
        self.read(folder, status=1)
        self.assertRegex(self.notes, r"\A.*app.1/events.csv, line \d+: .*\n\Z")


if __name__ == "__main__":
    harness.main()
