"""Seeded random programs on a simulated machine, whose work, longest chain and best wall time are known."""

import random

import harness
import made
from made import MS, Kernel


def program(rng):
    """Each thread's steps. It forks only later threads and waits only for earlier posts, so none can deadlock."""
    threads, posts = {10: []}, []
    for _ in range(rng.randint(10, 80)):
        tid, kind = rng.choice(list(threads)), rng.choice(("fork", "post", "post", "wait", "wait", "work"))
        threads[tid].append(("work", rng.randint(1, 12)))
        if kind == "fork" and len(threads) < 8:
            threads[tid].insert(1, ("fork", 10 + len(threads)))  # a later fork is taken to follow joins
            threads[10 + len(threads)] = [("work", 1)]
        elif kind == "post":
            posts.append(object())
            threads[tid].append(("post", posts[-1]))
        elif kind == "wait" and posts:
            threads[tid].append(("wait", posts.pop(rng.randrange(len(posts)))))
    for tid in list(threads)[1:]:
        threads[tid].append(("post", tid))
        threads[10].append(("wait", tid))
    return threads


def simulate(threads, cores, rng):
    """Gives random runnable threads the cores for a millisecond at a time. Returns the events, the wall time, and the
    longest chain along the waits that blocked, which are all that the kernel sees."""
    events, now, posted, sleepers = Kernel(cpus=cores).program(0, 10), 0, set(), {}
    steps, depth, runnable, running = {tid: list(each) for tid, each in threads.items()}, {10: 0}, {10}, set()

    def go_on(tid):
        while steps[tid] and steps[tid][0][0] != "work":
            kind, what = steps[tid].pop(0)
            if kind == "fork":
                events.fork(now, tid, what)
                depth[what] = depth[tid]
                runnable.add(what)
            elif kind == "post":
                posted.add(what)
                if what in sleepers:
                    events.wake(now, tid, sleepers[what])
                    depth[sleepers[what]] = max(depth[sleepers[what]], depth[tid])
                    runnable.add(sleepers[what])
            elif what not in posted:
                sleepers[what] = tid
                events.block(now, tid, "futex")
                break
        else:
            if steps[tid]:
                return
            events.exit(now, tid)
        runnable.discard(tid)
        running.discard(tid)

    while runnable:
        chosen = set(rng.sample(sorted(runnable), min(cores, len(runnable))))
        for tid in sorted(running - chosen):
            events.preempt(now, tid)
        for tid in sorted(chosen - running):
            events.at(now, "switch_in", tid)
        running = chosen
        if all(steps[tid] and steps[tid][0][0] == "work" for tid in running):
            for tid in sorted(running):
                events.at(now + 0.5, "sample", tid, **events.stack(f"f{tid}"))
                depth[tid] += 1
                left = steps[tid].pop(0)[1] - 1
                steps[tid][:0] = [("work", left)] * (left > 0)
            now += 1
        for tid in sorted(running):
            go_on(tid)
    for row in events.rows:
        row["core"] = row["tid"] or 0
    return events, now, max(depth.values())


class RandomGraphs(made.Case):
    def test_the_figures_are_those_of_the_graph(self):
        for seed in range(60):
            rng = random.Random(seed)
            threads, cores = program(rng), (1, 2, 3, 8)[seed % 4]
            work = sum(ms for steps in threads.values() for kind, ms in steps if kind == "work")
            events, wall, longest = simulate(threads, cores, rng)
            ideal = simulate(threads, 8, rng)[1]
            with self.subTest(seed=seed):
                report = self.report(events)
                path, parallelism = report["critical_path"], report["parallelism"]
                self.assertHas(report, wall_ns=wall * MS, contradictions=[])
                self.assertEqual(report["time_ns"]["work"], work * MS)
                self.assertEqual(sum(path["time_ns"].values()), wall * MS)
                self.assertTrue(longest * MS <= parallelism["longest_chain_ns"] <= ideal * MS, (longest, ideal))
                self.assertLessEqual(path["time_ns"]["work"], ideal * MS)
                self.assertEqual(sum(row["self_ns"] for row in path["functions"]), path["time_ns"]["work"])
                self.assertLessEqual(parallelism["achieved"], parallelism["bound"])
                if cores in (1, 8):
                    self.assertAlmostEqual(report["replayed_wall_ns"], wall * MS, delta=1000)
                if cores == 8:
                    self.assertEqual(path["time_ns"], {"work": ideal * MS})


harness.main()
