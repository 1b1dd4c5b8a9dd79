"""A run with too much for one page keeps its totals, and exact detail around its slowest spans."""

import harness
from viewing import Case, made

SLOW, REQUESTS = 61234, 130000


def requests():
    """Each has three parts and a mark. One is slow, and its parts are as short as any."""
    events, at = made.Events(), 0
    for number in range(REQUESTS):
        length = 9000 if number == SLOW else 100 + number % 50
        events.add(at, "begin", name="request", arg=number).add(at + 1, "mark", name="tick", arg=number)
        for part in range(3):
            events.span(at + 10 + 20 * part, at + 20 + 20 * part, f"part {part}")
        events.add(at + 90, "value", name="load", arg=1000 if number == 777 else number % 7)
        events.add(at + length, "end", name="request", arg=0)
        at += length + 10
    return events.add(at // 3, "mark", name="rare", arg=1)


class Long(Case):
    def test_totals_and_the_path_survive(self):
        with open(self.dir / "events.csv", "w") as events:
            self.call(harness.BUILD / "bench/report/events", "locks", 1500000, stdout=events)
        report = self.open(self.dir / "events.csv")
        self.assertIn("drawn in steps of", self.text("#close-ups"))
        self.assertIn("summed in steps of", self.text("#view"))
        totals, path = self.js("""const {sharesOf} = await import("#series"), totals = {};
            const shares = (layer, parts) => [...sharesOf(layer, data.whole, new Float32Array(parts))];
            for (const {layers} of [pathTrack, ...layout.tracks.filter((track) => track.style === "lane")])
                for (const layer of layers)
                    totals[layer.key] = (totals[layer.key] ?? 0) + shares(layer, 1)[0] * data.report.wall_ns;
            return [totals, pathTrack.layers.map((layer) => shares(layer, 100))]""")
        for key in ("work", "handler", "guard"):
            self.assert_time(totals[key], report["time_ns"][key])
        for key, time in report["critical_path"]["time_ns"].items():
            self.assert_time(totals[f"path_{key}"], time)
        self.assertEqual({round(sum(shares), 3) for shares in list(zip(*path))[1:-1]}, {1})
        self.assert_time(self.flame("cpu")["all"], report["time_ns"]["work"])

        self.click("#close-ups button")
        start, end = self.view()
        rows = self.units(self.run_folder, "--from", f"{int(start)}ns", "--to", f"{int(end)}ns")
        self.assertGreater(len(rows), 10)
        kept = self.js("return [...data.units.start]")
        self.assertEqual({row["start_ns"] for row in rows} - set(kept), set())
        self.assertLess(len(kept), report["units"] / 2)
        self.assert_time(self.details()["work"], report["histograms"]["unit"]["max_ns"])

    def test_the_slowest_span_keeps_its_shortest_parts(self):
        self.open(requests())
        self.assertLess(self.js("return data.spans.length"), REQUESTS)
        self.assertRegex(self.hover(self.view()[1] / 3, "rare")["title"], "Mark rare")
        self.assertRegex(self.hover(777 * 134.5, "load")["value"], "^0 to 1,000$")
        self.click("#close-ups button")
        self.assertHas(self.details(), title="Span request", length="9.00 µs", arg=f"{SLOW:,}", contents=None)
        start = self.js("return data.spans.start[state.selected.index]")
        self.look_around(start, start + 100)
        for part in range(3):
            self.assertHas(self.hover(start + 15 + 20 * part, 100, 1), title=f"Span part {part}", length="10 ns")
        self.assertEqual(self.hover(start + 1, "tick")["arg"], f"{SLOW:,}")


harness.main()
