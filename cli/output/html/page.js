// The data, what the other scripts share, and the top of the page.
// @ts-check
"use strict";

/** @typedef {Record<string, any>} Row A record of `report --json`. */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Row} */
const report = JSON.parse(byId("data").textContent || "");

/** @param {number} ns */
function duration(ns) {
    const [size, unit] = ns >= 999.5e6 ? [1e9, "s"] :
        ns >= 999.5e3                  ? [1e6, "ms"] :
        ns >= 999.5                    ? [1e3, "µs"] :
                                         [1, "ns"];
    const value = ns / size;
    return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

/** @param {number} value */
const count = (value) => value.toLocaleString("en-US");

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {string} tag @param {string} className @param {...(string | Node)} children */
function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
}

function showHeader() {
    document.title = `${report.title}: ticktrail report`;
    byId("title").textContent = report.title;
    /** @type {[string, number | undefined, (value: number) => string][]} */
    const figures = [
        ["wall time", report.wall_ns, duration],
        ["events", report.events, count],
        ["lost", report.lost, count],
        ["units", report.units || undefined, count],
        ["steals", report.steals, count],
        [
            "parallelism", report.parallelism?.achieved,
            (v) => `${v.toFixed(2)} of ≤ ${report.parallelism.bound.toFixed(2)}`
        ],
        ["overhead per request", report.overhead_per_request_ns, duration],
        ["idle with work ready", report.idle_while_ready_ns, duration],
        ["time in MPI", report.mpi?.share, percent],
        ["imbalance", report.mpi?.imbalance, percent],
        ["tracing, estimated", report.tracing_estimate_ns, duration],
    ];
    for (const [name, value, show] of figures)
        if (value !== undefined)
            byId("figures").append(element("div", "", element("dt", "", name), element("dd", "", show(value))));
    for (const finding of report.findings) byId("findings").append(element("li", "", finding.text));
    for (const note of report.notes) byId("notes").append(element("li", "", note));
}

showHeader();
