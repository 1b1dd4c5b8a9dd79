"""The HTML page, in Chromium. A script appended to a copy of it acts as the user, and leaves what it saw in the DOM."""

import json
import os
import re
import shutil
import urllib.parse

import harness
import made

HELPERS = """
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
const canvas = byId("timeline");
const pointAt = (ns, track) => ({clientX: canvas.getBoundingClientRect().left + MARGIN + xOf(ns),
                                 clientY: canvas.getBoundingClientRect().top + track.top + track.height / 2});
const pixel = (id, ns, y) => "#" + [...byId(id).getContext("2d").getImageData(MARGIN + xOf(ns), y, 1, 1).data]
    .slice(0, 3).map((part) => part.toString(16).padStart(2, "0")).join("");
const shown = (ns, track) => Object.keys(CATEGORIES).find(
    (key) => CATEGORIES[key][1] === pixel("timeline", ns, track.top + track.height / 2)) ?? null;
const cells = (id, index) => [...byId(id).tBodies[0].rows].map((row) => row.cells[index].textContent);
const sortBy = (id, title) => [...byId(id).querySelectorAll("button")].find((b) => b.textContent === title).click();
"""


class Page(made.Case):
    def look(self, run, script):
        browser = shutil.which("chromium") or shutil.which("chromium-browser")
        harness.need(browser, "chromium")
        page = self.dir / "page.html"
        self.report(run, "--html", page)
        text = page.read_text()
        self.assertNotRegex(text, r"\b(src|href)=|url\(|https?:")
        page.write_text(f"""{text}<script>{HELPERS} let seen;
            try {{ seen = (() => {{ {script} }})(); }} catch (error) {{ errors.push(String(error)); }}
            document.body.dataset.seen = encodeURIComponent(JSON.stringify({{seen, errors}}));</script>""")
        dom = self.call(browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                        "--disable-background-networking", "--disable-component-update", "--window-size=1200,900",
                        *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={self.dir / 'profile'}",
                        "--dump-dom", page.as_uri(), env={"HOME": str(self.dir), "TMPDIR": str(self.dir)}).stdout
        result = json.loads(urllib.parse.unquote(re.search(r'data-seen="([^"]*)"', dom)[1]))
        self.assertEqual(result["errors"], [])
        return result["seen"]

    def test_timeline_zoom_and_tables(self):
        name = "</script><!--<img onerror=\"document.title='broken'\">"
        seen = self.look(made.two_cores().span(300, 400, name, core=1, vp=2), """
            const [core0, path0, core1, path1, spans1] = tracks, seen = {labels: tracks.map((track) => track.label)};
            seen.drawn = [shown(50, core0), shown(500, core0), shown(500, core1), shown(350, spans1)];
            seen.path = [shown(50, path0), shown(160, path0), shown(500, path1), shown(870, path0)];
            canvas.dispatchEvent(new PointerEvent("pointermove", pointAt(500, core1)));
            seen.tip = byId("tip").textContent;
            for (let i = 0; i < 3; i++)
                canvas.dispatchEvent(new WheelEvent("wheel", {...pointAt(808, core1), deltaY: -240}));
            seen.zoomed = [Math.round(view.to - view.from), shown(803.5, core1), shown(808, core1)];
            const before = view.from;
            canvas.dispatchEvent(new PointerEvent("pointerdown", pointAt(780, core1)));
            canvas.dispatchEvent(new PointerEvent("pointermove", pointAt(800, core1)));
            seen.dragged = Math.round(view.from - before);
            byId("zoom-all").click();
            seen.all = [view.from, view.to];
            seen.sorted = [cells("sites", 0)];
            for (const title of ["work", "work", "where the work ends"])
                sortBy("sites", title), seen.sorted.push(cells("sites", 0));
            return {...seen, span: cells("spans", 0), images: document.images.length};""")
        self.assertEqual(seen, {
            "labels": ["core 0", "", "core 1", "", ""], "drawn": ["work", "idle", "work", "span"],
            "path": ["path", None, "path", "path"], "tip": "work 100.0%\n0xc: 650 ns",
            "zoomed": [116, "guard", "handler"], "dragged": -20, "all": [0, 930],
            "sorted": [["0xc", "0xa", "0xb", "0xd"], ["0xc", "0xa", "0xb", "0xd"], ["0xd", "0xb", "0xa", "0xc"],
                       ["0xa", "0xb", "0xc", "0xd"]], "span": [name], "images": 0})

    def test_the_heat_map_shows_a_slow_window(self):
        events, at, ms = made.Events(), 0, 10**6
        while at < 3000 * ms:
            length = 3 * ms if 1000 * ms <= at < 1400 * ms else ms
            events.add(at, "begin", name="step", arg=7).add(at + length, "end", name="step", arg=7)
            at += length + 1000
        seen = self.look(events, """return {red: [500e6, 1200e6].map((ns) => pixel("heat", ns, 5)),
                                            speed: cells("incidents", 3), span: shown(1200e6, tracks[0])};""")
        steady, slow = (int(colour[3:5], 16) for colour in seen["red"])
        self.assertGreater(steady, 200)
        self.assertLess(slow, 100)
        self.assertRegex(" ".join(seen["speed"]), r"^3\d\.\d%$")

    def test_a_long_run_is_drawn_in_steps_that_keep_its_totals(self):
        with open(self.dir / "events.csv", "w") as events:
            self.call(harness.BUILD / "bench/report/events", "locks", 1000000, stdout=events)
        seen = self.look(self.dir / "events.csv", """
            const sum = (key) => tracks.flatMap((track) => track.stretches).filter((s) => s.category === key)
                .reduce((total, s) => total + (s.end - s.start) * s.density, 0);
            return {step: report.timeline.step_ns, hint: byId("view").textContent,
                    ratios: [sum("work") / report.time_ns.work, sum("handler") / report.time_ns.handler,
                             sum("path") / report.critical_path.time_ns.work]};""")
        self.assertGreater(seen["step"], 1)
        self.assertIn("drawn in steps of", seen["hint"])
        for ratio in seen["ratios"]:
            self.assertAlmostEqual(ratio, 1, delta=0.05)


harness.main()
