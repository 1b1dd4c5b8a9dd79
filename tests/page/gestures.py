"""The page of runs with known answers, under the mouse, the fingers and the keys."""

import harness
from viewing import HOSTILE, Case, browser, made, ns

MS = made.MS


def two_programs():
    """`app` prepares, waits for its child `tool`, and finishes."""
    kernel = made.Kernel().program(0, 10).work(0, 20, 10, "main;prepare").fork(20, 10, 11, "process")
    kernel.block(20, 10, "wait4", "main;collect").program(25, 11, HOSTILE).work(25, 65, 11, "main;convert").exit(65, 11)
    return kernel.work(65, 100, 10, "main;finish").exit(100, 10)


class Timeline(Case):
    def test_lanes_and_an_unbroken_path(self):
        self.open(made.two_cores().span(300, 400, HOSTILE, core=1, vp=2))
        self.assertEqual([self.drawn(50, "core 0"), self.drawn(500, "core 0"), self.drawn(500, "core 1"),
                          self.drawn(305, "core 1", 2), self.drawn(925, "core 0")],
                         ["work", "idle", "work", "span", "unknown"])
        self.assertEqual([self.drawn(at, "path") for at in (50, 105, 130, 500, 830, 870)],
                         ["path_work", "path_scheduler", "path_ready", "path_work", "path_ready", "path_work"])
        self.assertEqual(self.js("""return [...Array(895).keys()]
            .filter((at) => !keyAt(at + 2, ["path"])?.startsWith("path"))"""), [])
        self.assertEqual([self.drawn(130, "core 1", 1), self.drawn(500, "core 0", 1)], ["path_ready", "paper"])
        self.assertEqual(self.js("""return (await import("#arrows")).hopsIn(line.currentPlot())
            .map(({x0, y0, y1}) => [Math.round(line.timeAt(x0)), y1 > y0])"""), [[110, True], [810, False]])
        self.assertEqual(self.hover(350, "core 1", 2)["title"], f"Span {HOSTILE}")
        self.assertIn("unknown", self.text("#legend"))

    def test_steps_along_the_path_add_up_to_it(self):
        report = self.open(made.two_cores())
        self.browser.drag(self.point(5, "path"))
        steps = [self.details()]
        while self.click("#step-on") or self.details() != steps[-1]:
            steps.append(self.details())
        self.assertEqual([(step["title"].split(": ")[1], step.get("comes from"), ns(step["length"])) for step in steps],
                         [("waiting for a core", None, 10), ("work", None, 90), ("in the scheduler", None, 10),
                          ("waiting for a core", "core 0", 40), ("work", None, 650), ("in the scheduler", None, 10),
                          ("waiting for a core", "core 1", 40), ("work", None, 50)])
        self.assertEqual(sum(ns(step["length"]) for step in steps), report["critical_path"]["total_ns"])
        self.assertIn("10.0% waiting for a core", self.text("#path-split"))
        self.assertHas(next(row for row in self.table("path") if row["site"] == "0xb"),
                       **{"waiting for a core": "40 ns", "work": ""})

    def test_waits_units_and_locks(self):
        self.open(made.turns_at_a_lock((30, 2), (1, 5), 2))
        self.assertHas(self.hover(20 * MS, 102), title="Wait in pthread.mutex_lock", at="0xa2", start="5 ms",
                       length="26.0 ms", lock="the lock at 0xa1", **{"ended by": "core 1"})
        self.assertHas(self.hover(20 * MS, "at 0xa1"), title="Hold of the lock at 0xa1", thread="core 1",
                       length="30.0 ms")
        self.browser.drag(self.point(20 * MS, 102))
        self.click("#details button", "Go to the waker")
        self.assertHas(self.details(), title="Unit, until pthread.mutex_lock", thread="core 1", work="32.0 ms")

    def test_a_window_is_announced_with_what_it_cuts(self):
        self.open(made.two_cores(), "--from", "300ns", "--to", "880ns")
        self.assertRegex(self.text("#window"), "from 300 ns to 880 ns. Its critical path is the window's own")
        self.assertHas(self.hover(500, "core 1"), length="500 ns",
                       cut="by the window: these figures are of the part within it")
        self.open(made.two_cores())
        self.assertHas(self.hover(500, "core 1"), length="650 ns", cut=None)
        self.assertTrue(self.js("return $('#window').hidden"))

    def test_marks_gauges_and_search(self):
        events = made.two_cores().add(400, "mark", name=HOSTILE, arg=2**64 - 1)
        for at, value in ((100, 3), (500, 2**60 + 1)):
            events.add(at, "value", name="queue", arg=value)
        self.open(events.span(160, 200, "parse", core=1, vp=2).span(300, 420, "reparse", core=1, vp=2))
        self.assertHas(self.hover(400, "Marks", 1), title=f"Mark {HOSTILE}", arg=f"{2**64 - 1:,}", time="400 ns")
        self.assertEqual([self.hover(at, "queue")["value"] for at in (50, 300, 700)],
                         ["not yet set", "3", f"{2**60 + 1:,}"])
        self.browser.press("/", *"PARSE")
        self.assertEqual(self.text("#matches"), "2 spans, 160 ns")
        self.browser.press("Enter")
        self.assertHas(self.details(), title="Span reparse", length="120 ns")
        self.browser.press("Enter")
        self.assertHas(self.details(), title="Span parse", start="160 ns")
        self.js("$('#query').select()")
        self.browser.press(*"0xc")
        self.assertEqual([row["where the work ends"] for row in self.table("sites")], ["0xc"])

    def test_a_slow_span_is_explained_beside_a_normal_one(self):
        events = made.Events()
        for index in range(21):
            start, slow = index * 100 * MS, (31 if index == 7 else 2) * MS
            events.add(start, "begin", name="request", arg=index).span(start, start + MS, "parse")
            events.span(start + MS, start + MS + slow, HOSTILE).add(start + MS + slow, "end", name="request", arg=0)
        self.open(events, "--span", "request")
        self.assertEqual([list(row.values()) for row in self.table("span-inner")],
                         [["31.0 ms", "96.9%", "2.00 ms", f'"{HOSTILE}"'], ["1.00 ms", "3.1%", "1.00 ms", '"parse"']])
        self.click("#explanation button", "Show it")
        self.assertHas(self.details(), title="Span request", arg="7", length="32.0 ms")
        self.click("#explanation button", "normal")
        self.assertHas(self.details(), title="Span request", length="3.00 ms")

    def test_tables_sort_and_histograms_share_an_axis(self):
        self.open(made.two_cores())
        for column, order in ((4, "cabd"), (4, "dbac"), (1, "abcd")):
            self.click(f"#sites th:nth-child({column}) button")
            self.assertEqual("".join(row["where the work ends"][-1] for row in self.table("sites")), order)
        ticks, bars = self.js("""return [
            all("#histograms .tick").map((tick) => [tick.textContent, +tick.getAttribute("x")]),
            all("#histograms rect").map((bar) => +bar.getAttribute("x"))]""")
        ticks = dict(ticks)
        self.assertEqual(list(ticks), ["1 ns", "10 ns", "100 ns", "1 µs", "10 µs"])
        lengths = [round(10 ** ((x - ticks["1 ns"]) / (ticks["10 ns"] - ticks["1 ns"]))) for x in bars]
        self.assertEqual(lengths, [32, 64, 512, 8, 32, 4, 2])

    def test_the_heat_map_shows_a_slow_window(self):
        events, at = made.Events(), 0
        while at < 3000 * MS:
            length = 3 * MS if 1000 * MS <= at < 1400 * MS else MS
            events.add(at, "begin", name="step", arg=7).add(at + length, "end", name="step", arg=7)
            at += length + 1000
        self.open(events)
        steady, slow = (int(self.js(f"return colourAt({at * MS}, ['core 0', 0])")[3:5], 16) for at in (500, 1200))
        self.assertTrue(steady > 200 and slow < 100, (steady, slow))
        self.assertRegex(self.hover(1200 * MS, "core 0")["speed"], r"^3\d% of the fastest")
        self.assertIn("no repeated work", self.text("#legend"))

    def test_the_mouse(self):
        self.open(made.two_cores(), height=500)
        x, y = self.point(600, "core 1")
        self.browser.mouse("Moved", self.point(928, "core 1"))
        self.assertTrue(self.js("""const box = $("#tip").getBoundingClientRect();
                                   return box.width > 0 && box.right <= innerWidth && box.bottom <= innerHeight"""))
        for _ in range(3):
            self.browser.mouse("Wheel", (x, y), deltaX=0, deltaY=-40, modifiers=browser.CTRL)
        self.until("Math.round(state.view.to - state.view.from) === 329")
        self.assertIsNone(self.tip())
        self.assertAlmostEqual(self.point(600, "core 1")[0], x, delta=3)

        start, end = self.view()
        self.browser.drag((x, y), (x + 50, 2), (x + 100, 2))
        self.assertAlmostEqual(self.view()[0], start - 100 * (end - start) / self.js("return line.frame.width"),
                               delta=0.01)
        view, top = self.view(), self.js("return scrollY")
        self.browser.mouse("Wheel", (x, y), deltaX=0, deltaY=60)
        self.until(f"scrollY === {top + 60}")
        self.assertEqual(self.view(), view)

        self.browser.drag(self.point(600, "core 1"))
        self.until("location.hash.includes('selected')")
        self.browser.load("Page.reload")
        self.assertEqual(self.view(), [round(edge) for edge in view])
        self.assertHas(self.details(), length="650 ns")
        self.browser.open(self.page.as_uri() + "#view=5-x&range=9-2&selected=constructor-1&flame=no")
        self.assertEqual((self.view(), self.details()), ([0, 930], None))

    def test_the_keys_alone(self):
        self.open(made.two_cores())
        for _ in range(12):
            if not self.js("return document.activeElement === line.canvas"):
                self.browser.press("Tab")
        self.browser.press(*["ArrowDown"] * 5)
        self.assertHas(self.details(), title="Unit, until thread.exit", thread="core 1")
        self.browser.press("f", "r")
        self.assertEqual(self.js("return [state.range, state.view.to - state.view.from]"),
                         [{"from": 150, "to": 800}, 845])
        self.browser.press("ArrowUp", "ArrowUp", "ArrowRight")
        self.assertHas(self.details(), start="850 ns", **{"woken by": "VP 2 on core 1", "blocked before": "600 ns"})
        self.browser.press("[")
        self.assertRegex(self.details()["title"], "^Critical path, step 8 of 8")
        self.browser.press("ArrowDown", "Enter", "Escape", "0")
        self.assertEqual((self.js("return layout.tracks.length"), self.details(), self.view()), (1, None, [0, 930]))

    def test_a_phone_in_the_dark(self):
        self.open(made.two_cores().span(300, 400, "a_name_" * 30, core=1, vp=2),
                  width=390, height=800, touch=True, dark=True)
        self.assertEqual(self.js("return [innerWidth, document.documentElement.scrollWidth]"), [390, 390])
        self.assertGreater(self.js("return $('#spans td').offsetWidth"), 150)
        self.assertLess(int(self.js("return colourAt(500, ['core 0', 1])")[1:3], 16), 50)
        self.assertEqual(self.js("return getComputedStyle(document.body).color"), "rgb(228, 232, 239)")
        x, y = self.point(500, "core 1")
        self.browser.touch([(x, y)])
        self.until("state.selected")
        self.assertHas(self.details(), length="650 ns")
        for zoomed in (930, 310):
            labels = self.js("""const plot = line.currentPlot(), {ticks} = (await import("#axis")).ticksOf(plot);
                return ticks.map(({left, length}) => left >= 0 && left + length <= plot.width)""")
            self.assertTrue(len(labels) >= 3 and all(labels), labels)
            self.assertAlmostEqual(self.view()[1] - self.view()[0], zoomed, delta=2)
            self.browser.touch(*([(x - apart, y), (x + apart, y)] for apart in (20, 30, 45, 60)))

    def test_the_flame_graph_follows_the_range_and_lanes_go_by_process(self):
        self.open(two_programs())
        headings = self.js("return layout.tracks.filter((row) => row.style === 'heading').map((row) => row.label)")
        self.assertEqual(headings,
                         ["app · pid 10 · 1 thread", f"{HOSTILE} · pid 11 · 1 thread"])
        self.assertHas(self.hover(40 * MS, 10), title="Wait in wait4", length="45.0 ms",
                       **{"ended by": f"{HOSTILE} 11"})

        def assert_frames(mode, expected):
            frames = self.flame(mode)
            self.assertEqual({name: round(frames.get(name, 0) / MS) for name in expected}, expected)

        assert_frames("cpu", {"all": 95, HOSTILE: 40, "[prepare]": 20, "[convert]": 40, "[finish]": 35})
        assert_frames("path", {"all": 100, "[convert]": 40})
        self.browser.drag(self.point(10 * MS, 10), self.point(50 * MS, 10), modifiers=browser.SHIFT)
        self.until("$('#flame-range').textContent.includes('selected range')")
        assert_frames("cpu", {"[prepare]": 10, "[convert]": 25, "[finish]": 0})
        assert_frames("off", {"[collect]": 30, "(blocked in wait4)": 30, "[convert]": 0})
        self.click("#clear-range")
        self.look_around(80 * MS, 90 * MS)
        self.until("$('#flame-range').textContent.includes('75 ms to 95 ms')")
        assert_frames("cpu", {"all": 20, "[finish]": 20})
        self.click("#zoom-all")
        self.until("$('#flame-range').textContent.startsWith('95.0 ms')")
        self.click("#flame button", "[convert]")
        self.assertEqual(self.js("return all('#flame button').map((frame) => frame.textContent)"),
                         ["all", HOSTILE, "[main]", "[convert]"])
        self.browser.press("ArrowUp")
        self.assertEqual(self.text("#flame-note"), "[main]: total 40.0 ms, 42.1%; self 0 ns.")

    def test_without_wakers_the_paths_flame_graph_is_weighted(self):
        kernel = made.Kernel("user").program(0, 10).work(0, 10, 10, "main;both").fork(0, 10, 11)
        kernel.work(0, 50, 11, "main;other").block(10, 10, "blocked").work(40, 60, 10, "main;both")
        path = self.open(kernel.exit(50, 11).exit(60, 10))["critical_path"]
        self.assertTrue(path["weighted"], path)
        frames = self.flame("path")
        self.assertEqual({name: round(frames[f"[{name}]"] / MS) for name in ("both", "other")},
                         made.functions(path["functions"]))
        self.assertIn("samples are weighted", self.text("#flame-note"))
        self.assertEqual(self.hover(20 * MS, 10)["ended by"], "unknown: wakers need privileges")


harness.main()
