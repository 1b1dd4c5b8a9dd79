// The top of the page.
import { report } from "#data";
import { byId, element, factNodes, prose } from "#dom";
import { count, duration, instant, percent } from "#format";

function showFigures() {
    const { parallelism, mpi } = report;
    /** @type {[string, number | undefined, (value: number) => string][]} */
    const figures = [
        ["wall time", report.wall_ns, duration],
        ["parallelism", parallelism?.achieved, (value) => `${value.toFixed(2)} of ≤ ${parallelism?.bound.toFixed(2)}`],
        ["events", report.events, count],
        ["lost", report.lost, count],
        ["units", report.units || undefined, count],
        ["steals", report.steals, count],
        ["overhead per request", report.overhead_per_request_ns, duration],
        ["idle with work ready", report.idle_while_ready_ns, duration],
        ["time in MPI", mpi?.share, percent],
        ["parallel efficiency", mpi?.efficiency?.parallel, percent],
        ["load balance", mpi?.efficiency?.load_balance, percent],
        ["serialisation", mpi?.efficiency?.serialisation, percent],
        ["transfer", mpi?.efficiency?.transfer, percent],
        ["tracing, estimated", report.tracing_estimate_ns || undefined, duration],
    ];
    byId("figures").append(
        ...factNodes(figures.flatMap(([name, value, show]) => (value === undefined ? [] : [[name, show(value)]]))),
    );
}

function showWindow() {
    if (!report.page_window) return;
    const { from_ns, to_ns } = report.page_window;
    byId("window").hidden = false;
    const [from, to] = [from_ns ? instant(from_ns) : "its start", to_ns === undefined ? "its end" : instant(to_ns)];
    byId("window").textContent =
        `This page covers a window of the run, from ${from} to ${to}. ` +
        "Its critical path is the window's own, and may differ from that of the whole run. " +
        "Units, spans and waits that cross an edge are cut there, and their details say so.";
}

function showChanges() {
    const before = report.replayed_wall_ns ?? report.wall_ns;
    const items = report.opportunities.map(({ text, flag, predicted_wall_ns: ns }) => {
        const gain = Math.max(0, 1 - ns / before);
        const bar = element("div", "gain");
        bar.style.width = `${100 * gain}%`;
        const outcome = element("b", "", `${duration(before)} → ${duration(ns)}`);
        return element(
            "li",
            "",
            ...prose(text),
            ": ",
            outcome,
            bar,
            element("code", "hint", `ticktrail whatif ${flag}`),
        );
    });
    const none = !report.scaling
        ? `No prediction: ${report.doubts.join("; ")}.`
        : "No change that was tried would gain much.";
    byId("changes").append(items.length ? element("ol", "", ...items) : element("p", "hint", ...prose(none)));
    if (report.scaling && report.doubts.length)
        byId("changes").append(
            element("p", "hint", ...prose(`These times are for cores of its own:  ${report.doubts.join("; ")}.`)),
        );
    byId("changes").hidden = !items.length && !report.doubts.length && !report.scaling;
}

export function showSummary() {
    document.title = `${report.title}: ticktrail report`;
    byId("title").textContent = report.title;
    showFigures();
    showWindow();
    byId("findings").append(...report.findings.map(({ text }) => element("li", "", ...prose(text))));
    byId("notes").append(...report.notes.map((note) => element("li", "", ...prose(note))));
    showChanges();
}
