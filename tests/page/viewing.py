"""Opens a report's page in Chromium, finds places on its timeline, and reads what it shows."""

import shutil
import sys
import tempfile
from pathlib import Path

import harness

sys.path += [str(harness.SOURCE / folder) for folder in ("tests/report", "bench/page")]
import browser  # noqa: E402
import made  # noqa: E402

HOSTILE = "</script><!--<img src=x onerror=\"document.title='broken'\">&amp;`${x}`"
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
PRELUDE = """
const [{state, show}, line, {layout, pathTrack}, theme, data] =
    await Promise.all(["#state", "#timeline", "#tracks", "#theme", "#data"].map((name) => import(name)));
const $ = (selector) => document.querySelector(selector), all = (selector) => [...document.querySelectorAll(selector)];
const storyIn = (node) => node.hidden || !node.querySelector("h3") ? null : Object.fromEntries([
    ["title", node.querySelector("h3").textContent],
    ...[...node.querySelectorAll("dt")].map((term) => [term.textContent, term.nextSibling.textContent])]);
/* A row by its label, or by its thread's id, and then so many further down. */
const trackOf = ([name, below]) => name === "path" ? pathTrack : layout.tracks[below + layout.tracks.findIndex(
    (track) => typeof name === "number" ? data.lanes.get(track.lane)?.tid === name : track.label === name)];
const onCanvas = (ns, row) => [line.frame.gutter + line.currentPlot().xOf(ns),
                               line.topOf(trackOf(row)) + trackOf(row).height - 3];
const colourAt = (ns, row) => "#" + [...line.canvas.getContext("2d").getImageData(...onCanvas(ns, row), 1, 1).data]
    .slice(0, 3).map((part) => part.toString(16).padStart(2, "0")).join("");
const keyAt = (ns, row) => theme.KEYS.find((key) => theme.colour(key) === colourAt(ns, row)) ?? null;
"""


def ns(text):
    number, unit = text.split(",")[0].split()[:2]
    return float(number) * UNITS[unit]


class Case(made.Case):
    browser = None

    @classmethod
    def tab(cls):
        harness.need(browser.PROGRAM, "chromium")
        if not cls.browser:
            folder = tempfile.mkdtemp(prefix="tt-")
            cls.addClassCleanup(shutil.rmtree, folder, ignore_errors=True)
            cls.browser = browser.Browser(Path(folder))
            cls.addClassCleanup(cls.browser.close)
        return cls.browser

    def open(self, run, *flags, **screen):
        """Returns `report --json` of a call without the page."""
        self.tab().errors.clear()
        self.browser.requests.clear()
        self.run_folder = self.folder(run) if isinstance(run, made.Events) else run
        self.page = self.dir / "page.html"
        self.report(self.run_folder, "--html", self.page, *flags)
        self.browser.open(self.page.as_uri(), **screen)
        self.addCleanup(self.assert_harmless)
        self.assertEqual(self.js("return document.body.dataset.ready"), "true", self.browser.errors)
        return self.report(self.run_folder, *flags)

    def assert_harmless(self):
        self.assertEqual(self.js("return [document.images.length, document.title === 'broken']"), [0, False])
        self.assertEqual(self.browser.errors, [])
        self.assertEqual({each.split("#")[0] for each in self.browser.requests}, {self.page.as_uri()})

    def js(self, body):
        return self.browser.run(PRELUDE + body)

    def until(self, condition):
        harness.wait_for(lambda: self.js(f"return {condition}"), condition)

    def text(self, selector):
        return self.js(f"return $({selector!r}).textContent")

    def view(self):
        return self.js("return [state.view.from, state.view.to]")

    def look_around(self, start, end):
        self.js(f"show({start - (end - start) / 2}, {2 * (end - start)})")

    def point(self, time, row, below=0):
        self.js(f"""line.bringIntoSight(trackOf([{row!r}, {below}]));
                    $("#lanes").scrollIntoView({{block: "nearest"}})""")
        return self.js(f"""const [x, y] = onCanvas({time}, [{row!r}, {below}]);
                           const box = line.canvas.getBoundingClientRect();
                           return [box.left + x, box.top + y]""")

    def drawn(self, time, row, below=0):
        return self.js(f"return keyAt({time}, [{row!r}, {below}])")

    def tip(self):
        return self.js("return storyIn($('#tip'))")

    def details(self):
        return self.js("return storyIn($('#details'))")

    def hover(self, time, row, below=0):
        self.browser.mouse("Moved", self.point(time, row, below))
        return self.tip()

    def middle_of(self, selector, text=""):
        """A flame graph that is still due would move what is below it, and a scroll hides the tooltip."""
        node = f"all({selector!r}).find((each) => each.textContent.includes({text!r}))"
        self.js(f"""(await import("#flame")).showProfile(); {node}.scrollIntoView({{block: "nearest"}})""")
        return self.js(f"""const box = {node}.getBoundingClientRect();
                           return [box.left + box.width / 2, box.top + box.height / 2]""")

    def click(self, selector, text=""):
        self.browser.drag(self.middle_of(selector, text))

    def table(self, name):
        rows = self.js(f"""const titles = all("#{name} th").map((cell) => cell.textContent);
            return all("#{name} tbody tr").map((row) =>
                [...row.cells].map((cell, at) => [titles[at], cell.textContent]))""")
        return [dict(row) for row in rows]

    def flame(self, mode):
        """Each drawn frame's total, by its name."""
        self.click(f"#mode-{mode}")
        total, frames = self.js("""return [$("#flame-range").textContent,
            all("#flame button").map((frame) => [frame.textContent, parseFloat(frame.style.width) / 100])]""")
        return {name: ns(total) * sum(share for other, share in frames if other == name) for name, _ in frames}

    def assert_time(self, shown, expected):
        """To the three digits that are shown."""
        self.assertAlmostEqual(ns(shown) if isinstance(shown, str) else shown, expected, delta=0.0051 * expected + 0.5)
