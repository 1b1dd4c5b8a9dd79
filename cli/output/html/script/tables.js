// The report's tables.
import { showHistograms, showMatrix } from "#charts";
import { report } from "#data";
import { addSection, element, legendKey } from "#dom";
import { bytes, count, duration, percent } from "#format";
import { watch } from "#state";
import { makeTable, numbers, words } from "#table";
import { colour, darkness, titleOf } from "#theme";

/** @type {Record<string, string>} */
const REASONS = {
    no_core: "waiting for a core",
    io: "I/O",
    outside: "outside the job",
    mpi: "within MPI",
    off_cpu: "off-CPU",
};

/**
 * @template Row @param {string} id @param {string} title @param {Row[] | undefined} rows
 * @param {import("#table").Column<Row>[]} columns
 */
function showTable(id, title, rows, columns) {
    if (!rows?.length) return undefined;
    const { node, fill } = makeTable(id, rows, columns);
    watch(["query"], fill);
    const section = addSection(title, node);
    section.classList.toggle("wide", node.querySelectorAll("th").length > 6);
    return section;
}

/** @template {Measures} Row @param {Row[]} rows @returns {import("#table").Column<Row>[]} */
function measures(rows) {
    const counters = [...new Set(rows.flatMap((row) => Object.keys(row.counters ?? {})))];
    return [
        numbers("p50", (row) => row.p50_ns, duration),
        numbers("p99", (row) => row.p99_ns, duration),
        numbers("max", (row) => row.max_ns, duration),
        numbers("blocked", (row) => row.blocked_ns, duration),
        numbers(
            "IPC",
            (row) => row.ipc,
            (ipc) => ipc.toFixed(2),
        ),
        ...counters.map((name) => numbers(name, (/** @type {Row} */ row) => row.counters?.[name], count)),
    ];
}

/** @param {Code} row */
const functionOf = (row) => `${row.function ?? row.label}${row.few_samples ? " (few samples)" : ""}`;

function showPath() {
    const { total_ns: total, time_ns: times, sites, functions, programs, waits } = report.critical_path;
    if (!total || !times) return;
    const title = `Critical path: ${duration(total)}`;
    const section =
        showTable("path", title, sites, [
            words("site", (row) => row.label),
            words("call", (row) => row.request),
            ...report.path.kinds.map(({ key, title }) =>
                numbers(title, (/** @type {typeof sites[0]} */ row) => row.time_ns[key], duration),
            ),
            numbers("share", (row) => (row.work_ns + row.wait_ns) / total, percent),
        ]) ?? addSection(title);
    const split = element("div", "");
    split.id = "path-split";
    const fill = () => {
        const parts = report.path.kinds.filter(({ key }) => times[key] / total >= 0.0005);
        const bars = parts.map(({ key }) => {
            const bar = element("div", "");
            bar.style.cssText = `flex:${times[key] / total};background:${colour(`path_${key}`)}`;
            return bar;
        });
        const keys = parts.map(({ key, title }) =>
            legendKey(colour(`path_${key}`), `${percent(times[key] / total)} ${title}`),
        );
        split.replaceChildren(element("div", "split", ...bars), element("p", "", ...keys));
    };
    fill();
    darkness.addEventListener("change", fill);
    section.firstChild?.after(split);
    section.classList.add("wide");
    showTable("path-functions", "Functions on the critical path", functions, [
        words("function", functionOf),
        words("program", (row) => (programs.length > 1 ? row.program : undefined)),
        numbers("self", (row) => row.self_ns, duration),
        numbers("total", (row) => row.total_ns, duration),
        numbers("of all CPU time", (row) => row.cpu_share, percent),
    ]);
    showTable("waits", "Waits on the critical path", waits, [
        words("where", (row) => row.label ?? row.program),
        words("call", (row) => row.call),
        words("reason", (row) => REASONS[row.reason] ?? row.reason),
        numbers("waited", (row) => row.wait_ns, duration),
        numbers("share", (row) => row.wait_ns / total, percent),
    ]);
    showTable("programs", "Programs on the critical path", programs.length > 1 ? programs : [], [
        words("program", (row) => row.program),
        numbers("work", (row) => row.work_ns, duration),
        numbers("of all CPU time", (row) => row.cpu_share, percent),
    ]);
}

/** @param {Mpi} mpi */
function showMpi({ ranks, waits, matrix }) {
    showTable("mpi-waits", "MPI wait states", waits, [
        words("kind", (row) => row.kind.replace("_", " ")),
        words("call", (row) => row.call),
        words("at", (row) => row.label),
        numbers("waited", (row) => row.wait_ns, duration),
        numbers("count", (row) => row.count, count),
        numbers("for rank", (row) => row.cause.rank, String),
        words("which was in", ({ cause }) =>
            cause.call ? `the code before ${cause.call} ${cause.label ?? ""}` : cause.label,
        ),
    ]);
    showTable("ranks", "MPI ranks", ranks, [
        numbers("rank", (row) => row.rank, String),
        words("run", (row) => row.run),
        numbers("computing", (row) => row.compute_ns, duration),
        numbers("in MPI", (row) => row.mpi_ns, duration),
        numbers("for other ranks", (row) => row.wait_ns, duration),
        numbers("calls", (row) => row.calls, count),
    ]);
    showMatrix();
    showTable("traffic", "MPI messages", matrix, [
        numbers("from rank", (row) => row.from, String),
        numbers("to rank", (row) => row.to, String),
        numbers("messages", (row) => row.messages, count),
        numbers("sent", (row) => row.bytes, bytes),
    ]);
}

/** JSON's numbers are rounded past 2^53. @param {number} value */
const gaugeValue = (value) => (value > Number.MAX_SAFE_INTEGER ? value.toExponential(6) : count(value));

export function showTables() {
    showPath();
    if (report.mpi) showMpi(report.mpi);
    showTable("locks", "Locks", report.locks, [
        words("lock", (row) => row.label.replace(/^`(.*)`$/, "$1")),
        numbers("waited", (row) => row.wait_ns, duration),
        numbers("waits", (row) => row.waits, count),
        numbers("held", (row) => row.held_ns, duration),
        words("held longest at", (row) => row.holders[0]?.label),
        words("wanted longest at", (row) => row.waiters[0]?.label),
    ]);
    showTable("functions", "Functions, by all CPU time", report.functions, [
        words("function", functionOf),
        words("program", (row) => row.program),
        numbers("self", (row) => row.self_ns, duration),
        numbers("total", (row) => row.total_ns, duration),
    ]);
    /** @param {string} key @returns {(row: RunReport["threads"][0]) => number} */
    const shareOf = (key) => (row) => row.time_ns[key] / (Object.values(row.time_ns).reduce((a, b) => a + b, 0) || 1);
    showTable("threads", "Time", "work" in report.time_ns ? report.threads : [], [
        words("where", (row) => row.label),
        ...Object.keys(report.time_ns).map((key) => numbers(titleOf(key), shareOf(key), percent)),
    ]);
    showTable("sites", "Sites", report.sites, [
        words("where the work ends", (row) => row.label),
        words("call", (row) => row.request),
        numbers("count", (row) => row.count, count),
        numbers("work", (row) => row.work_ns, duration),
        numbers("off-CPU", (row) => row.off_cpu_ns, duration),
        numbers("handler", (row) => row.handler_ns, duration),
        ...measures(report.sites),
    ]);
    showTable("spans", "Spans", report.spans, [
        words("name", (row) => row.name),
        words("begun at", (row) => row.label),
        numbers("count", (row) => row.count, count),
        numbers("total", (row) => row.total_ns, duration),
        numbers("self", (row) => row.self_ns, duration),
        ...measures(report.spans),
    ]);
    showTable("marks", "Marks", report.marks, [
        words("name", (row) => row.name),
        words("at", (row) => row.label),
        numbers("count", (row) => row.count, count),
        numbers("first", (row) => row.first_ns, duration),
        numbers("last", (row) => row.last_ns, duration),
    ]);
    showTable("gauges", "Gauges", report.gauges, [
        words("name", (row) => row.name),
        .../** @type {const} */ (["count", "min", "mean", "max", "last"]).map((key) =>
            numbers(key, (/** @type {RunReport["gauges"][0]} */ row) => row[key], gaugeValue),
        ),
    ]);
    showHistograms();
    showTable("incidents", "Variance incidents", report.variance.incidents, [
        words("where", (row) => row.label),
        numbers("from", (row) => row.start_ns, duration),
        numbers("to", (row) => row.end_ns, duration),
        numbers("speed", (row) => row.performance, percent),
        numbers("lost", (row) => row.lost_ns, duration),
        words("cause", (row) => row.cause),
    ]);
}
