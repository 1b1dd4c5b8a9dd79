// The sortable tables.
// @ts-check
"use strict";

/** @typedef {{title: string, value: (row: Row) => any, show?: (value: any, row: Row) => string | Node}} Column */

/**
 * Columns that no row has a value for are left out.
 * @param {string} id @param {string} title @param {Row[] | undefined} rows @param {Column[]} all @param {string}
 *     [className]
 */
function showTable(id, title, rows, all, className = "") {
    if (!rows?.length) return;
    const columns = all.filter((column) => rows.some((row) => column.value(row) !== undefined));
    const body = element("tbody", "");
    const fill = () => body.replaceChildren(...rows.map(
        (row) => element(
            "tr", "",
            ...columns.map(
                ({value, show}) => element(
                    "td", show ? "" : "text",
                    value(row) === undefined ? "" :
                        show                 ? show(value(row), row) :
                                               value(row))))));
    const headings =
        columns.map((column) => element("th", column.show ? "" : "text", element("button", "", column.title)));
    headings.forEach((heading, index) => heading.addEventListener("click", () => {
        const {value, show} = columns[index], order = heading.getAttribute("aria-sort");
        const sign = (order ? order === "ascending" : show) ? -1 : 1;
        rows.sort(
            (a, b) =>
                sign * (show ? (value(a) ?? -1) - (value(b) ?? -1) : (value(a) ?? "").localeCompare(value(b) ?? "")));
        for (const other of headings) other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
        fill();
    }));
    fill();
    const table = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
    table.id = id;
    byId("tables").append(element("section", className, element("h2", "", title), element("div", "scroll", table)));
}

/** @param {string} title @param {string} key @param {Column["show"]} [show] Absent for text. @returns {Column} */
const column = (title, key, show) => ({title, value: (row) => row[key], show});

/** @param {Row[]} rows @returns {Column[]} */
function measureColumns(rows) {
    const counters = [...new Set(rows.flatMap((row) => Object.keys(row.counters ?? {})))];
    return [
        column("p50", "p50_ns", duration), column("p99", "p99_ns", duration), column("max", "max_ns", duration),
        column("blocked", "blocked_ns", duration), column("IPC", "ipc", (ipc) => ipc.toFixed(2)),
        ...counters.map((name) => ({title: name, value: (/** @type {Row} */ row) => row.counters?.[name], show: count}))
    ];
}

/** @param {number} _ @param {Row} histogram */
function histogramBars(_, histogram) {
    const most = Math.max(...histogram.buckets.map((/** @type {Row} */ bucket) => bucket.count));
    return element("span", "bars", ...histogram.buckets.map((/** @type {Row} */ bucket) => {
        const bar = element("i", "");
        bar.style.height = `${Math.ceil((20 * bucket.count) / most)}px`;
        bar.title = `${count(bucket.count)} from ${duration(bucket.from_ns)}`;
        return bar;
    }));
}

function showTables() {
    /** @param {Row} row @returns {number} */
    const total = (row) => Object.values(row.time_ns).reduce((a, b) => a + b, 0);
    const path = report.critical_path;
    showTable("opportunities", "What would help", report.opportunities, [
        column("change", "text"), column("wall time", "predicted_wall_ns", duration), column("whatif", "flag")
    ]);
    showTable("functions", "Functions on the critical path", path.functions, [
        column("function", "label"), column("program", "program"), column("self", "self_ns", duration),
        column("total", "total_ns", duration), column("of all CPU time", "cpu_share", percent)
    ]);
    showTable("waits", "Waits on the critical path", path.waits, [
        column("where", "label"), column("program", "program"), column("reason", "reason"),
        column("waited", "wait_ns", duration)
    ]);
    showTable("locks", "Locks", report.locks, [
        column("lock", "label"), {title: "held longest at", value: (row) => row.holders[0]?.label},
        column("waited", "wait_ns", duration), column("waits", "waits", count), column("held", "held_ns", duration)
    ]);
    showTable("path", `Critical path: ${duration(path.total_ns ?? 0)}`, path.sites, [
        column("site", "label"), column("work", "work_ns", duration), column("waits", "wait_ns", duration),
        {title: "share", value: (row) => (row.work_ns + row.wait_ns) / path.total_ns, show: percent}
    ]);
    showTable("threads", "Time", "work" in report.time_ns ? report.threads : [], [
        column("where", "label"),
        ...Object.keys(report.time_ns).map((key) => ({
                                               title: key.replace("_cpu", " CPU"),
                                               show: percent,
                                               value: (/** @type {Row} */ row) => row.time_ns[key] / total(row)
                                           }))
    ]);
    showTable("ranks", "MPI ranks", report.mpi?.ranks, [
        column("rank", "rank", count), column("run", "run"), column("in MPI", "mpi_ns", duration),
        column("calls", "calls", count), column("computing", "compute_ns", duration)
    ]);
    showTable(
        "sites", "Sites", report.sites,
        [
            column("where the work ends", "label"), column("call", "request"), column("count", "count", count),
            column("work", "work_ns", duration), column("off CPU", "off_cpu_ns", duration),
            column("handler", "handler_ns", duration), ...measureColumns(report.sites)
        ],
        "wide");
    showTable(
        "spans", "Spans", report.spans,
        [
            column("name", "name"), column("begun at", "label"), column("count", "count", count),
            column("total", "total_ns", duration), column("self", "self_ns", duration), ...measureColumns(report.spans)
        ],
        "wide");
    showTable("marks", "Marks", report.marks, [
        column("name", "name"), column("at", "label"), column("count", "count", count),
        column("first", "first_ns", duration), column("last", "last_ns", duration)
    ]);
    showTable("gauges", "Gauges", report.gauges, [
        column("name", "name"), ...["count", "min", "mean", "max", "last"].map((key) => column(key, key, count))
    ]);
    showTable(
        "durations", "Durations",
        Object.entries(report.histograms).map(([key, row]) => ({...row, name: key.replace("_", " ")})), [
            column("of", "name"), column("count", "count", count), ...measureColumns([]),
            column("histogram, doubling", "count", histogramBars)
        ]);
    showTable("incidents", "Variance incidents", report.variance.incidents, [
        column("where", "label"), column("from", "start_ns", duration), column("to", "end_ns", duration),
        column("speed", "performance", percent), column("lost", "lost_ns", duration), column("cause", "cause")
    ]);
}

showTables();
