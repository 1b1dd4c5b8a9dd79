"""MPI's wait states, their causes, the efficiencies and the path across ranks, on traces with known answers."""

import harness
import made
from made import MS, Events, finding

ANY_SOURCE = 999999


class Job:
    """Times are in milliseconds. A call's site stands for the code before it too."""

    def __init__(self, size):
        self.ranks = [Events(rank=rank, annotations={"adapter.mpi": "made", "adapter.mpi.messages": "1"})
                      for rank in range(size)]
        self.collectives = [0] * size
        for rank in range(size):
            self.call(rank, 0, 0.001, "MPI_Init", "0x1")

    def call(self, rank, start, end, name, site, before=(), after=()):
        events = self.ranks[rank].add(round(start * MS), "begin", name=name, site=site, arg=0)
        for ms, inner in ((start, before), (end, after)):
            for type, unit, fields in inner:
                events.add(round(ms * MS), type, **{"vp": 1, "unit": unit, **fields})
        events.add(round(end * MS), "end", name=name, site=site, arg=0)
        return self

    def send(self, rank, start, end, to, site, tag=0, size=8):
        return self.call(rank, start, end, "MPI_Send", site, [("send", tag * 10**6 + to, {"arg": size})])

    def receive(self, rank, start, end, source, site, tag=0, asked=None):
        return self.call(rank, start, end, "MPI_Recv", site, [("post", tag * 10**6 + (asked or source), {})],
                         [("receive", tag * 10**6 + source, {"arg": 8})])

    def collective(self, rank, start, end, site, name="MPI_Barrier", part="all"):
        self.collectives[rank] += 1
        return self.call(rank, start, end, name, site,
                         [("collective", self.collectives[rank] - 1, {"name": part, "arg": len(self.ranks)})])

    def finalize(self, *starts):
        for rank, start in enumerate(starts):
            self.collective(rank, start, max(starts) + 0.001, "0xf", "MPI_Finalize")
        return self


def waits(report):
    return [(wait["kind"], wait["site"], round(wait["wait_ns"] / MS), wait["cause"]["rank"], wait["cause"].get("site"))
            for wait in report["mpi"]["waits"] if wait["wait_ns"] > MS / 2]


class Waits(made.Case):
    def job(self, job, ranks=None):
        folder = self.dir / f"job.{len(list(self.dir.glob('job.*')))}"
        for rank in ranks or range(len(job.ranks)):
            job.ranks[rank].write(folder / f"app.{rank}")
        return folder

    def analyse(self, job):
        report = self.report(self.job(job))
        self.assertEqual((report["contradictions"], report["mpi"]["unmatched"]), ([], 0))
        return report

    def test_a_late_sender_is_told_from_the_transfer(self):
        job = Job(2).send(0, 80, 81, 1, "0xa", size=4096).receive(1, 10, 85, 0, "0xb").finalize(81, 100)
        report = self.analyse(job)
        self.assertEqual(waits(report), [("late_sender", "0xb", 70, 0, "0xa")])
        self.assertHas(report["mpi"]["ranks"][1], mpi_ns=75 * MS, wait_ns=70 * MS)
        self.assertEqual(report["mpi"]["matrix"], [{"from": 0, "to": 1, "bytes": 4096, "messages": 1}])
        self.assertEqual(report["mpi"]["efficiency"],
                         {"parallel": 0.525, "load_balance": 0.6562, "serialisation": 0.8421, "transfer": 0.95})
        self.assertEqual([(site, round(ns / MS)) for site, ns in made.path_sites(report)], [("0xa", 80), ("0xf", 15)])
        self.assertEqual(made.kinds(report)[0], "late_sender")
        self.assertEqual([span["name"] for span in report["spans"]][-2:], ["MPI_Finalize", "MPI_Init"])
        for change, ms in (("0xa=2", 60), ("0xb=2", 100)):
            predicted = self.whatif(self.job(job), "--faster", change)["predicted_wall_ns"]
            self.assertAlmostEqual(predicted / MS, ms, delta=0.01)

    def test_a_late_receiver_holds_up_only_a_send_that_blocks(self):
        for asked in (None, ANY_SOURCE):
            job = Job(2).send(0, 5, 6, 1, "0xa").send(0, 10, 72, 1, "0xb")
            job.receive(1, 20, 21, 0, "0xc", asked=asked).receive(1, 70, 73, 0, "0xd", asked=asked).finalize(80, 80)
            rows = waits(self.analyse(job))
            self.assertEqual({(kind, site, rank) for kind, site, _, rank, _ in rows}, {("late_receiver", "0xb", 1)})
            self.assertEqual((sum(row[2] for row in rows), rows[0][4]), (60, "0xd"))

    def test_tags_keep_messages_apart_and_a_wait_for_several_ends_with_the_last(self):
        job = Job(3).send(0, 10, 11, 2, "0xa", tag=1).send(0, 30, 31, 2, "0xb", tag=2).send(1, 60, 61, 2, "0xc")
        job.receive(2, 1, 31, 0, "0xd", tag=2)
        job.call(2, 32, 33, "MPI_Irecv", "0x2", [("post", 10**6, {}), ("post", 1, {})])
        job.call(2, 40, 62, "MPI_Waitall", "0xe", after=[("receive", 1, {"arg": 8}), ("receive", 10**6, {"arg": 8})])
        report = self.analyse(job.finalize(70, 70, 70))
        totals = {}
        for _, site, ms, rank, _ in waits(report):
            totals[site, rank] = totals.get((site, rank), 0) + ms
        self.assertEqual(totals, {("0xd", 0): 29, ("0xe", 1): 20})

    def test_a_non_blocking_send_waits_where_it_is_completed(self):
        job = Job(2).call(0, 1, 2, "MPI_Isend", "0xa", [("send", 1, {"name": "start", "arg": 8})])
        job.call(0, 10, 52, "MPI_Wait", "0xb", after=[("complete", 1, {"name": "send"})])
        report = self.analyse(job.receive(1, 50, 51, 0, "0xc").finalize(60, 60))
        self.assertEqual(waits(report), [("late_receiver", "0xb", 40, 1, "0xc")])

    def test_a_delay_is_traced_through_a_chain_of_ranks(self):
        job = Job(4).send(0, 100, 100, 1, "0xa")
        for rank in (1, 2, 3):
            job.receive(rank, 0.002, 100 + rank / 100, rank - 1, "0xb")
            if rank < 3:
                job.send(rank, 100 + rank / 100, 100 + rank / 100, rank + 1, "0xc")
        self.assertEqual(waits(self.analyse(job.finalize(*[101] * 4))), [("late_sender", "0xb", 300, 0, "0xa")])

    def test_the_cause_is_what_the_late_rank_did_more_of_and_not_what_it_did_last(self):
        job = Job(2)
        for rank, ms in ((0, 50), (1, 20)):
            job.call(rank, ms, ms, "MPI_Comm_free", "0xa").collective(rank, ms + 40, 90.001, "0xb")
        self.assertEqual(waits(self.analyse(job.finalize(91, 91))), [("collective", "0xb", 30, 0, "0xa")])

    def test_ranks_that_are_late_by_turns_are_out_of_balance(self):
        job = Job(2)
        for step in range(10):
            for rank in (0, 1):
                job.collective(rank, 10 * step + (10 if step % 2 == rank else 0.002), 10 * step + 10.001, "0xa")
        report = self.analyse(job.finalize(100.001, 100.001))
        self.assertAlmostEqual(report["mpi"]["imbalance"], 1, places=2)
        self.assertAlmostEqual(report["mpi"]["efficiency"]["serialisation"], 0.5, places=2)
        self.assertIn("by turns", finding(report, "mpi_imbalance"))

    def test_a_broadcast_waits_for_its_root_alone(self):
        job = Job(3).collective(0, 30, 31, "0xa", "MPI_Bcast", "root").collective(1, 10, 60, "0xa", "MPI_Bcast", "leaf")
        report = self.analyse(job.collective(2, 55, 56, "0xa", "MPI_Bcast", "leaf").finalize(70, 70, 70))
        self.assertEqual(waits(report), [("collective", "0xa", 20, 0, "0xa")])

    def test_what_cannot_be_matched_is_counted_and_nothing_rests_on_it(self):
        def exchange():
            return Job(2).send(0, 80, 81, 1, "0xa").receive(1, 10, 85, 0, "0xb").finalize(90, 90)

        lossy = exchange()
        lossy.ranks[0].add(5 * MS, "lost", 1, name="ring", arg=4)
        for run, cause in ((self.job(exchange(), [1]), "A rank is missing"), (self.job(lossy), "first loss")):
            report = self.report(run)
            self.assertRegex(" ".join(report["notes"]), f"could not be matched: [1-9].*{cause}")
            self.assertEqual((waits(report), report["opportunities"]), ([], []))
            self.assertNotIn("transfer", report["mpi"].get("efficiency", {}))

    def test_the_next_wildcard_receive_is_not_taken_for_a_late_one(self):
        job = Job(2).receive(0, 1, 11.8, 1, "0xa", asked=ANY_SOURCE).send(1, 2, 12, 0, "0xb")
        job.receive(0, 11.9, 14, 1, "0xa", asked=ANY_SOURCE).send(1, 13, 14, 0, "0xb").finalize(15, 15)
        self.assertEqual({kind for kind, *_ in waits(self.analyse(job))}, {"late_sender"})

    def test_a_span_of_a_rank_can_be_made_faster(self):
        job = Job(2).send(0, 80, 81, 1, "0xa").receive(1, 10, 85, 0, "0xb").finalize(81, 100)
        job.ranks[0].span(MS, 79 * MS, "solve")
        self.assertEqual(round(self.whatif(self.job(job), "--faster", "solve=2")["predicted_wall_ns"] / MS), 61)

    def test_a_call_that_never_ends_is_not_computing(self):
        job = Job(2).call(1, 99, 100, "MPI_Comm_free", "0xb")
        job.ranks[0].add(10 * MS, "begin", name="MPI_Recv", arg=0).add(100 * MS, "mark", 1, name="end", arg=0)
        self.assertEqual(self.report(self.job(job))["mpi"]["ranks"][0]["mpi_ns"], 90 * MS)

    def test_a_rank_without_its_run_json_is_read_unmatched(self):
        folder = self.job(Job(2).send(0, 80, 81, 1, "0xa").finalize(90, 90))
        text = self.call("ticktrail", "report", "-", input=(folder / "app.0/events.csv").read_text()).stdout
        self.assertIn("not known without run.json", " ".join(text.split()))

    def test_two_programs_in_one_job_have_no_one_efficiency(self):
        report = self.report(self.job(Job(2).finalize(10, 10)), self.job(Job(2).finalize(90, 90)))
        self.assertHas(report["mpi"], efficiency=None, imbalance=None)
        self.assertIn("several MPI programs", " ".join(report["notes"]))

    def test_every_json_key_is_documented(self):
        report = self.analyse(Job(2).send(0, 80, 81, 1, "0xa").receive(1, 10, 85, 0, "0xb").finalize(81, 100))
        pages = "".join((harness.SOURCE / "docs" / page).read_text() for page in ("mpi.md", "analysis.md"))
        self.assertEqual([key for key in made.keys_of(report["mpi"]) if f"`{key}`" not in pages], [])


class TimeInMpi(made.Case):
    def test_two_threads_in_calls_count_once(self):
        events = Events().span(0, 600, "MPI_Recv").span(100, 200, "MPI_Send", core=1).span(500, 700, "MPI_Recv", core=1)
        self.assertHas(self.report(events, end=1000)["mpi"]["ranks"][0], mpi_ns=700, compute_ns=300)

    def test_a_series_of_polls_can_end_in_another_vp(self):
        events = Events().add(0, "work_start", vp=2, unit=0).add(10, "begin", vp=2, name="MPI_Test", arg=0)
        events.add(20, "work_end", vp=2, unit=0).add(20, "vp_exit", vp=2).add(20, "work_start", vp=1, unit=0)
        events.add(30, "value", vp=1, name="mpi.poll_ns", arg=5).add(30, "end", vp=1, name="MPI_Test", arg=1)
        report = self.report(events.span(30, 1000, "MPI_Wait", vp=1).add(1000, "work_end", vp=1, unit=0))
        self.assertEqual((report["unpaired"], report["mpi"]["ranks"][0]["mpi_ns"]), (0, 975))


harness.main()
