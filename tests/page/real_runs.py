"""What the page shows of real programs is what `units` and `report --json` say."""

import shutil
import sys

import harness
from viewing import Case, ns

sys.path.append(str(harness.SOURCE / "tests/adapters"))
import adapted  # noqa: E402

# A file's name cannot have a slash.
PROGRAM = "<img src=x onerror=\"document.title='broken'\"><!--"
NO_WAKER = "no waker was recorded"


def longest(rows, key="duration_ns", **wanted):
    found = [row for row in rows if row.get(key) and all(row.get(name) == value for name, value in wanted.items())]
    return sorted(found, key=lambda row: -row[key])[:4]


class Real(Case):
    def renamed(self, program):
        return shutil.copy(harness.program(program), self.dir / PROGRAM)

    def find(self, row, title):
        """Selects the row's item by a click, on whichever of its thread's rows it is."""
        self.look_around(row["start_ns"], row["end_ns"])
        for below in range(6):
            self.browser.drag(self.point((row["start_ns"] + row["end_ns"]) / 2, row["tid"], below))
            shown = self.details()
            if shown and shown["title"] == title and round(ns(shown["start"])) == row["start_ns"]:
                self.assert_time(shown["length"], row["end_ns"] - row["start_ns"])
                return shown
        self.fail(f"{title} is not on the timeline: {row}")

    def assert_units(self, report, rows):
        self.assertEqual(self.js("return [data.units.length, data.spans.length]"),
                         [report["units"], sum(row["kind"] == "span" for row in rows)])
        for unit in longest(rows, kind="unit"):
            shown = self.find(unit, f"Unit, until {unit['name']}" if "name" in unit else "Unit")
            self.assert_time(shown["work"], unit["work_ns"])
            self.assert_time(shown["off-CPU"], unit["off_cpu_ns"])
            self.assertIn(f":{unit['line']})" if "line" in unit else "", shown.get("ends at", ""))
        self.click("#zoom-all")

    def assert_report(self, report):
        path = report["critical_path"]
        self.assertEqual(self.js("return all('#findings li').map((item) => item.textContent.replaceAll('`', ''))"),
                         [finding["text"].replace("`", "") for finding in report["findings"]])
        self.assertEqual(self.js("return all('#changes code.hint').map((item) => item.textContent)"),
                         [f"ticktrail whatif {each['flag']}" for each in report["opportunities"]])
        curve = self.js("return all('#scaling .ink').map((label) => label.textContent)")
        self.assertEqual(len(curve), len(report.get("scaling", [])))
        for shown, point in zip(curve, report.get("scaling", [])):
            self.assert_time(shown, point["predicted_wall_ns"])
        for shown, site in zip(self.table("path"), path["sites"]):
            self.assertEqual(shown.pop("site"), site["label"])
            self.assert_time(shown.pop("work", "") or 0, site["work_ns"])
            self.assert_time(sum(ns(time) for title, time in shown.items() if time and title not in ("call", "share")),
                             site["wait_ns"])
        gaps, total = self.js("""const {steps} = await import("#steps");
            return [steps.start.filter((start, at) => at && start !== steps.end[at - 1]).length,
                    steps.end.at(-1) - steps.start[0]]""")
        self.assertEqual((gaps, total), (0, path["total_ns"]))
        if not path.get("weighted"):
            self.assert_time(self.flame("path")["all"], path["total_ns"])

    def test_the_runtime(self):
        report = self.open(self.trace(self.renamed("tasksort")).run)
        rows = self.units(self.run_folder)
        self.assert_report(report)
        self.assert_time(self.flame("cpu")["all"], report["time_ns"]["work"])
        self.assert_units(report, rows)
        for span in longest(rows, kind="span"):
            self.assertEqual(self.find(span, f"Span {span['name']}")["arg"], f"{span['arg']:,}")

    def test_pthreads(self):
        report = self.open(self.trace(self.renamed("report-shapes"), "lock", flags=["--pthread"]).run)
        rows = self.units(self.run_folder)
        self.assert_report(report)
        self.assert_units(report, rows)
        lock = report["locks"][0]
        self.assertHas(self.table("locks")[0], lock="table_lock", waits=str(lock["waits"]))
        wakers = {(event["vp"], event["ts"]): event.get("arg") for event in harness.json_events(self.run_folder)
                  if event["type"] == "unblock"}
        labels = {row["vp"]: thread["label"] for row in rows for thread in report["threads"]
                  if "vp" in row and thread["tid"] == row["tid"]}
        waits = longest(rows, "blocked_ns")
        self.assertEqual(len(waits), 4)
        for after in waits:
            before = next(row for row in rows if (row.get("vp"), row.get("unit")) == (after["vp"], after["unit"] - 1))
            end = after["start_ns"] - after["ready_ns"]
            shown = self.find({**after, "start_ns": end - after["blocked_ns"], "end_ns": end},
                              f"Wait in {before['name']}")
            self.assertIn(f"(shapes.c:{before['line']})", shown["at"])
            self.assertEqual(shown["ended by"], labels.get(wakers[after["vp"], end], NO_WAKER))

    def test_the_kernel(self):
        result = self.trace(self.renamed("report-shapes"), "lock", flags=["--kernel"], status=None)
        harness.need(result.returncode == 0 and result.runs, "the kernel's events")
        report = self.open(self.out)
        self.assert_report(report)
        for mode, functions in (("cpu", report["functions"]), ("path", report["critical_path"]["functions"])):
            frames = self.flame(mode)
            for name in ("planted", "holder"):
                # The path's flame graph also has the waits within a function.
                waited = self.js(f"""const {{FRAME, frames, profileOf}} = await import("#profile");
                    const isWithin = (at) => at > 0 && (frames[at].name === {name!r} || isWithin(frames[at].parent));
                    return profileOf(state.mode, data.whole).self.reduce(
                        (sum, ns, at) => sum + (frames[at].kind === FRAME.note && isWithin(at) ? ns : 0), 0)""")
                total = next(row for row in functions if row["function"] == name)["total_ns"]
                self.assertAlmostEqual(frames[name], total + waited, delta=frames["all"] / 100)
        hottest = report["critical_path"]["lines"][0]
        self.assert_time(next(row for row in self.table("lines") if row["line"] == hottest["label"])["time"],
                         hottest["self_ns"])
        self.assert_time(self.flame("off")["all"], report["time_ns"]["idle"] + report["time_ns"]["off_cpu"])
        self.assertEqual({thread["label"] for thread in report["threads"]},
                         set(self.js("""return layout.tracks.filter((track) => track.lane >= 0 && track.label)
                                            .map((track) => track.label)""")))
        if report["kernel"] == "full":
            self.browser.press("/", *"victim", "Enter")
            self.assertIn(self.details()["ended by"], [thread["label"] for thread in report["threads"]])

    def test_mpi(self):
        adapted.Case.use_mpi(self)
        program = self.renamed(adapted.compiled("mpicc", "plain_messages.c"))
        self.trace("mpirun", "-np", 2, program, "blocking", flags=["--mpi"])
        report = self.open(self.out)
        self.assert_report(report)
        rows = self.units(self.out)
        for call in longest(rows, kind="span"):
            self.find(call, f"Call {call['name']}")
        matrix = report["mpi"]["matrix"]
        self.assertEqual(self.js("return [data.messages.length, data.messages.bytes.reduce((a, b) => a + b)]"),
                         [sum(pair[key] for pair in matrix) for key in ("messages", "bytes")])
        self.browser.mouse("Moved", self.middle_of("#matrix rect.mark:last-child"))
        pair = max(matrix, key=lambda pair: (pair["from"], pair["to"]))
        self.assertHas(self.tip(), title=f"From rank {pair['from']} to rank {pair['to']}",
                       sent=f"{pair['bytes']} B in {pair['messages']} messages")
        for shown, rank in zip(self.table("ranks"), report["mpi"]["ranks"]):
            self.assertEqual(shown["run"], rank["run"])
            self.assert_time(shown["in MPI"], rank["mpi_ns"])

        sent, received = self.js("return [data.messages.start[0], data.messages.end[0]]")
        self.look_around(sent, received)
        x = self.point((sent + received) / 2, "path")[0]
        ends = self.js("""return [data.messages.lane[0], data.messages.to[0]].map((lane) =>
            line.canvas.getBoundingClientRect().top + layout.lanes.get(lane).middle - line.layoutY(0))""")
        self.browser.mouse("Moved", (x, sum(ends) / 2))
        self.assertRegex(self.tip()["title"], r"^Message of \d+ B$")


harness.main()
