"""The MPI adapter's events: who sent what to whom, and who took part in which collective."""

from collections import Counter, defaultdict

import adapted
import harness
import mpi_libraries

TYPES = ("send", "post", "receive", "collective", "complete")
TAGS = {2**31: "any", 2**31 + 1: "edge"}


def calls(run):
    """(name, arg at its end, its events) of each call."""
    found, opened, start = [], {}, int(harness.run_info(run)["start"]["unix_ns"])
    events = harness.json_events(run)
    assert harness.account(events)[1] == 0, "events were lost"
    for event in sorted(events, key=lambda event: event["ts"]):
        if event["type"] == "begin":
            opened[event["tid"]] = []
        elif event["type"] == "end":
            found.append((event["name"][4:], event["arg"], opened.pop(event["tid"])))
        elif event["type"] in TYPES:
            assert "site" not in event and 0 < event["vp"] < 2**53, event
            opened[event["tid"]].append({**event, "ts": start + event["ts"]})
    return found


def is_message(event):
    return event["type"] in ("send", "post", "receive") or event.get("name") == "send"


def told(calls):
    """As in "Send: send 7@1 80": tag@peer and bytes. A collective is its part, and a letter and number for its turn."""
    letters, lines = {1: "world"}, []
    for name, _, events in calls:
        words = []
        for event in events:
            words += [event["type"], event.get("name")]
            if is_message(event):
                tag, peer = divmod(event["unit"], 10**6)
                words += [f"{TAGS.get(tag, tag)}@{'any' if peer == 999999 else peer}", event.get("arg")]
            else:
                letter = letters.setdefault(event["vp"], chr(ord("A") + len(letters) - 1))
                words.append(letter if letter == "world" else f"{letter}{event['unit']}")
        lines.append(" ".join([name + ":" * bool(words), *(str(word) for word in words if word)]))
    return lines


class Messages(mpi_libraries.Case):
    def run_scenarios(self, *names, ranks=2):
        """For each scenario, each rank's calls."""
        program = adapted.compiled(mpi_libraries.tool("mpicc"), "plain_messages.c")
        runs = self.trace(self.mpirun, "-np", ranks, program, *names, flags=["--mpi"]).runs
        self.assertEqual(len(runs), ranks)
        scenarios = defaultdict(list)
        for run in sorted(runs, key=lambda run: harness.run_info(run)["rank"]):
            self.assertEqual(harness.run_info(run)["annotations"]["adapter.mpi.messages"], "1")
            every = calls(run)
            marks = [i for i, call in enumerate(every) if call[0] == "Comm_set_info"]
            for name, first, last in zip(names, marks, marks[1:]):
                scenarios[name].append(every[first + 1:last])
            self.assertEqual(told(every[-1:]), ["Finalize: collective all world"])
        for name in set(names) - {"mishaps"}:
            self.check_agreement(scenarios[name])
        return scenarios

    def check_agreement(self, ranks):
        """Each message arrives after it left, each collective has all its members, and all that starts completes."""
        sent, received, turns, pending = defaultdict(list), defaultdict(list), defaultdict(list), Counter()
        for rank, rank_calls in enumerate(ranks):
            for call, event in ((call, event) for call, _, events in rank_calls for event in events):
                kind, name, (tag, peer) = event["type"], event.get("name", ""), divmod(event["unit"], 10**6)
                if kind == "send":
                    sent[event["vp"], rank, peer, tag].append(event)
                elif kind == "receive" and name != "probe":
                    received[event["vp"], peer, rank, tag].append(event)
                elif kind == "collective":
                    turns[event["vp"], event["unit"]].append((call, event["arg"]))
                pending[rank, event["vp"], event["unit"]] += name.endswith("start") - (kind == "complete")
                pending[rank] += (kind == "post") - (kind == "receive" and not name)
        self.assertEqual(*({key: [event["arg"] for event in events] for key, events in side.items()}
                           for side in (sent, received)))
        self.assertEqual([pair for key in sent for pair in zip(sent[key], received[key])
                          if pair[0]["ts"] > pair[1]["ts"]], [])
        self.assertEqual([turn for turn in turns.values() if turn != turn[:1] * turn[0][1]], [])
        self.assertEqual({key: count for key, count in pending.items() if count}, {})

    def test_point_to_point(self):
        self.maxDiff = None
        ran = self.run_scenarios("blocking", "requests", "crowd", "persistent", "mishaps")
        self.assertEqual(told(ran["blocking"][0]), [
            "Recv: post any@any receive 1@1 10", "Probe: receive probe 2@1 20", "Recv: post 2@1 receive 2@1 20",
            "Mprobe: post any@1 receive 3@1 30", "Mrecv", "Improbe: post 4@any receive 4@1 40", "Mrecv",
            "Sendrecv: post 5@1 receive 5@1 5"])
        self.assertEqual(told(ran["blocking"][1])[3:], ["Send: send 4@0 40", "Sendrecv: send 5@0 5"])

        ways = [verb + which for verb in ("Wait", "Test") for which in ("", "all", "any", "some")]
        self.assertEqual(told(ran["requests"][0]), [line for tag, way in enumerate(ways) for line in (
            "Irecv: post any@any", f"{way}: receive {tag}@1 {tag + 1}")])
        self.assertEqual(told(ran["requests"][1]), [line for tag, way in enumerate(ways) for line in (
            f"Issend: send start {tag}@0 {tag + 1}", f"{way}: complete send {tag}@0")])
        self.assertEqual(sum(event["type"] == "receive" for event in ran["crowd"][0][-1][2]), 200)

        self.assertEqual(told(ran["persistent"][0]), [
            "Startall: post 6@any send start 6@1 3", "Waitall: receive 6@1 3 complete send 6@1", "Waitall",
            "Start: post 6@any", "Start: send start 6@1 3", "Wait: receive 6@1 3", "Request_free",
            "Request_free: complete send 6@1"])

        *refused, long, _, long_again = told(ran["mishaps"][0])
        self.assertEqual(refused, [
            "Irecv: post 8@any", "Wait: receive cancelled 8@any", "Irecv: post 9@1",
            "Request_free: receive cancelled 9@1", "Send", "Recv: post 7@1 receive cancelled 7@1", "Waitany"])
        self.assertRegex(long, "^Recv: post 1@1 receive 1@1")
        self.assertRegex(long_again, "^Wait: receive 2@1")

    def test_collectives_neighbors_windows_and_files(self):
        self.maxDiff = None
        ran = self.run_scenarios("collectives", "neighbors", "windows", "files")
        for rank, parts in enumerate([("leaf", "root", "all", "giver"), ("root", "leaf", "giver", "all")]):
            self.assertEqual(told(ran["collectives"][rank]), [
                "Comm_dup: collective all world", "Barrier: collective all A0", f"Bcast: collective {parts[0]} A1",
                f"Scatter: collective {parts[1]} A2", f"Gather: collective {parts[2]} A3",
                f"Ireduce: collective {parts[3]}.start A4", f"Wait: complete {parts[3]} A4", "Comm_free"])
        self.assertEqual(told(ran["neighbors"][0])[3:], [
            "Neighbor_alltoallv: send neighbor edge@1 4 receive neighbor edge@1 3",
            "Ineighbor_allgather: send neighbor edge@1 5", "Wait: receive neighbor edge@1 5",
            "Neighbor_alltoall: receive neighbor edge@1 6"])
        self.assertEqual([arg for _, arg, _ in ran["neighbors"][1][3:]], [3, 5, 0, 6])
        for rank, between in enumerate([("Win_start", "Put", "Win_complete"), ("Win_post", "Win_wait")]):
            self.assertEqual(told(ran["windows"][rank]), [
                "Win_allocate: collective all world", "Win_fence: collective all A0", "Win_fence: collective all A1",
                *between, "Win_free: collective all A2"])
        self.assertEqual(told(ran["files"][0]), [
            "File_open: collective all world", "File_write_at_all: collective all A0", "File_iread_at", "Wait",
            "File_close: collective all A1"])
        self.assertEqual([arg for _, arg, _ in ran["files"][0]], [0, 2, 2, 0, 0])

    def test_members_agree_on_communicators_and_name_peers_by_their_rank_in_the_world(self):
        ranks = self.run_scenarios("families", ranks=4)["families"]
        members, parts = defaultdict(list), defaultdict(list)
        for rank, rank_calls in enumerate(ranks):
            for _, _, (event,) in (call for call in rank_calls if call[0] == "Bcast"):
                members[event["vp"]].append(rank)
                parts[event["vp"]].append(event["name"])
        self.assertEqual(sorted(members.values()),
                         sorted([[0], [1], [2], [3], *[[0, 2]] * 3, *[[1, 3]] * 4, *[[0, 1, 2, 3]] * 3]))
        self.assertEqual(list(parts.values()).count(["giver", "leaf", "root", "leaf"]), 2)

    def test_threads_get_their_own_requests_back(self):
        ranks = self.run_scenarios("threads", "reuse", ranks=1)["threads"]
        units = defaultdict(Counter)
        for event in (event for _, _, events in ranks[0] for event in events):
            units[event["tid"]][event["unit"] // 10**6] += 1
        self.assertCountEqual(units.values(), [{tag: 4 * 2000} for tag in range(4)])

    if mpi_libraries.LIBRARY.adapter != "mpi":
        def test_the_calls_of_mpi_4(self):
            self.maxDiff = None
            ran = self.run_scenarios("mpi4", "large")
            self.assertEqual(told(ran["mpi4"][0]), [
                "Bcast_init: collective all world", "Start: collective root.start A0", "Wait: complete root A0",
                "Start: collective root.start A1", "Wait: complete root A1", "Request_free",
                "Isendrecv: send start 4@1 post 4@1", "Wait: receive 4@1 complete send 4@1"])
            if mpi_libraries.LIBRARY.adapter == "mpi4c":
                self.assertEqual(told(ran["large"][0]), ["Sendrecv_c: send 4@1 3 post 4@1 receive 4@1 3",
                                                         "Alltoallv_c: collective all world"])
                self.assertEqual([arg for _, arg, _ in ran["large"][0]], [6, 4])


harness.main()
