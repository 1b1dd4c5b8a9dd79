// The scaling curve, the histograms and MPI's matrix.
import { report, unpack } from "#data";
import { hideTip, showTip } from "#details";
import { addSection, byId, element, shape } from "#dom";
import { bytes, count, counted, duration, instant } from "#format";

/** @param {string} label @param {number} width @param {number} height @param {Node[]} parts */
const chart = (label, width, height, parts) =>
    shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, ...parts);

/** @param {number} x @param {number} y @param {string} words */
const text = (x, y, words, anchor = "middle", className = "") =>
    shape("text", { x, y, "text-anchor": anchor, class: className }, words);

/** @param {SVGElement} node @param {Story} story */
function withTip(node, story) {
    for (const type of ["pointermove", "click"])
        node.addEventListener(type, (event) => showTip(story, /** @type {MouseEvent} */ (event)));
    node.addEventListener("mouseleave", hideTip);
    return node;
}

export function showScaling() {
    const { scaling, useful_cores, cores } = report;
    if (!scaling || !useful_cores) return;
    const isEnough = useful_cores < scaling[scaling.length - 1].cores;
    const verdict = isEnough ? `More than ${useful_cores} would gain under 5%.` : "More would still help.";
    const longest = Math.max(1, ...scaling.map((point) => point.predicted_wall_ns));
    const points = scaling.map((point, at) => ({
        ...point,
        x: 26 + 44 * at,
        y: 92 - (72 * point.predicted_wall_ns) / longest,
    }));
    const parts = [
        shape("line", { x1: 4, x2: 312, y1: 92, y2: 92, class: "grid" }),
        shape("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" "), class: "curve" }),
        ...points.flatMap(({ x, y, cores, predicted_wall_ns }) => [
            shape("circle", { cx: x, cy: y, r: 3, class: "mark" }),
            shape(
                "text",
                { x, y: y - 8, "text-anchor": "middle", class: "ink", "font-size": 10 },
                duration(predicted_wall_ns),
            ),
            text(x, 106, String(cores)),
        ]),
    ];
    byId("scaling").hidden = false;
    byId("scaling").append(
        chart("Predicted wall time by the number of cores", 316, 110, parts),
        element("p", "hint", `Wall time by cores. This run had ${count(cores)}. ${verdict}`),
    );
}

/** All on one logarithmic axis, with a bar for each doubling. */
export function showHistograms() {
    const all = Object.entries(report.histograms);
    if (!all.length) return;
    const octaveOf = (/** @type {number} */ ns) => Math.log2(Math.max(1, ns));
    const octaves = all.flatMap(([, { buckets }]) => buckets.map(({ from_ns }) => octaveOf(from_ns)));
    const first = Math.floor(Math.min(...octaves) * Math.log10(2));
    const last = Math.ceil((Math.max(...octaves) + 1) * Math.log10(2));
    const [width, row] = [Math.min(600, document.documentElement.clientWidth - 40), 62];
    const xOf = (/** @type {number} */ octave) =>
        22 + ((width - 44) * (octave * Math.log10(2) - first)) / (last - first);
    const parts = [];
    const stride = Math.ceil(((last - first) * 46) / (width - 44));
    for (let power = first; power <= last; power++) {
        const x = xOf(octaveOf(10 ** power));
        for (let at = 1; at <= all.length; at++)
            parts.push(shape("line", { x1: x, x2: x, y1: at * row - 42, y2: at * row, class: "grid" }));
        if ((power - first) % stride === 0)
            parts.push(text(x, all.length * row + 13, instant(10 ** power), "middle", "tick"));
    }
    for (const [at, [key, histogram]] of all.entries()) {
        const name = key.replace("_", " ");
        const most = Math.max(...histogram.buckets.map((bucket) => bucket.count));
        const quantiles = `p50 ${duration(histogram.p50_ns ?? 0)}, p99 ${duration(histogram.p99_ns ?? 0)}`;
        parts.push(text(0, at * row + 15, `${name}: ${count(histogram.count)}; ${quantiles}`, "start", "ink"));
        for (const bucket of histogram.buckets.filter((each) => each.count)) {
            const height = Math.max(1.5, (40 * bucket.count) / most);
            const x = xOf(octaveOf(bucket.from_ns));
            const bar = shape("rect", {
                x,
                y: (at + 1) * row - height,
                width: xOf(1) - xOf(0) - 1,
                height,
                class: "mark",
            });
            const range = `${duration(bucket.from_ns)} to ${duration(Math.max(2, 2 * bucket.from_ns))}`;
            parts.push(
                withTip(bar, {
                    title: name,
                    facts: [
                        ["length", range],
                        ["count", count(bucket.count)],
                    ],
                }),
            );
        }
    }
    addSection("Durations", chart("Histograms on one logarithmic scale", width, all.length * row + 18, parts)).id =
        "histograms";
}

export function showMatrix() {
    if (!report.matrix) return;
    const { ranks, block } = report.matrix;
    /** @type {Table<"bytes" | "messages">} */
    const cells = unpack(report.matrix.cells);
    const side = Math.ceil(ranks / block);
    const size = Math.min(56, 300 / side);
    const most = Math.max(1, ...cells.bytes);
    const nameOf = (/** @type {number} */ at) =>
        block > 1 ? `ranks ${at * block} to ${Math.min(ranks, (at + 1) * block) - 1}` : `rank ${at}`;
    /** @type {SVGElement[]} */
    const parts = [
        shape("rect", { x: 36, y: 18, width: side * size, height: side * size, fill: "none", class: "grid" }),
    ];
    for (let at = 0; at < side; at += Math.ceil(30 / size))
        parts.push(
            text(36 + (at + 0.5) * size, 12, `${at * block}`),
            text(31, 22 + (at + 0.5) * size, `${at * block}`, "end"),
        );
    cells.messages.forEach((messages, at) => {
        if (!messages) return;
        const [from, to] = [Math.floor(at / side), at % side];
        const opacity = 0.15 + (0.85 * cells.bytes[at]) / most;
        const cell = shape("rect", {
            x: 36 + to * size,
            y: 18 + from * size,
            width: size,
            height: size,
            opacity,
            class: "mark",
        });
        const sent = `${bytes(cells.bytes[at])} in ${counted(messages, "message")}`;
        parts.push(withTip(cell, { title: `From ${nameOf(from)} to ${nameOf(to)}`, facts: [["sent", sent]] }));
    });
    const picture = chart("Bytes sent from each rank to each other", 344, 22 + side * size, parts);
    picture.style.maxWidth = "400px";
    const legend = `Rows send, and columns receive. The strongest colour is ${bytes(most)}; blank is no message.`;
    addSection("MPI communication matrix", picture, element("p", "hint", legend)).id = "matrix";
}
