// The tracks that draw themselves: gauges, and the variance heat map.
import { firstWhere, report, timeline, unpack, whole, wide } from "#data";
import { count, duration, instant } from "#format";
import { colour, heatColour } from "#theme";

const GAUGE_HEIGHT = 34;
const HEAT_HEIGHT = 13;

/** @returns {Track[]} */
export const gaugeTracks = () =>
    timeline.gauges.map(({ name, run, points: packed }) => {
        /** @type {Table<"start" | "end" | "least_high" | "least" | "most_high" | "most" | "last_high" | "last">} */
        const points = unpack(packed);
        /** @param {"least" | "most" | "last"} column @param {number} at */
        const exact = (column, at) => wide(points[`${column}_high`][at], points[column][at]);
        const [least, most, last] = /** @type {const} */ (["least", "most", "last"]).map((column) =>
            points[column].map((_, at) => Number(exact(column, at))),
        );
        const peak = most.indexOf(Math.max(...most));
        const pointAt = (/** @type {number} */ ns) => firstWhere(0, points.length, (at) => points.start[at] > ns) - 1;
        return {
            label: report.runs > 1 ? `${name} in ${run}` : name,
            style: "strip",
            height: GAUGE_HEIGHT,
            top: 0,
            layers: [],
            shelves: [],
            draw({ pen, from, to, width, xOf }, top) {
                const yOf = (/** @type {number} */ value) =>
                    top + (GAUGE_HEIGHT - 1) * (1 - value / Math.max(1, most[peak]));
                const [lows, highs] = [new Float64Array(width).fill(Infinity), new Float64Array(width).fill(-1)];
                /** @param {number} start @param {number} end @param {number} low @param {number} high */
                const cover = (start, end, low, high) => {
                    for (let x = Math.max(0, Math.floor(xOf(start))); x <= Math.min(width - 1, xOf(end)); x++) {
                        lows[x] = Math.min(lows[x], low);
                        highs[x] = Math.max(highs[x], high);
                    }
                };
                for (let at = Math.max(0, pointAt(from)); at < points.length && points.start[at] <= to; at++) {
                    cover(points.start[at], points.end[at], least[at], most[at]);
                    cover(points.end[at], points.start[at + 1] ?? whole.to, last[at], last[at]);
                }
                pen.fillStyle = colour("gauge");
                for (let left = 0, x = 1; x <= width; x++) {
                    if (lows[x] === lows[left] && highs[x] === highs[left]) continue;
                    if (highs[left] >= 0)
                        pen.fillRect(left, yOf(highs[left]), x - left, yOf(lows[left]) - yOf(highs[left]) + 1);
                    left = x;
                }
                pen.fillStyle = colour("faint");
                pen.fillText(`0 to ${count(exact("most", peak))}`, 4, top + 7);
            },
            tell(ns) {
                const at = pointAt(ns);
                const title = `Gauge ${name}`;
                if (at < 0) return { title, facts: [["value", "not yet set"]] };
                const isAmong = ns < points.end[at];
                const value = isAmong
                    ? `${count(exact("least", at))} to ${count(exact("most", at))}`
                    : count(exact("last", at));
                const when = isAmong
                    ? `within ${duration(points.end[at] - points.start[at])}`
                    : instant(points.end[at]);
                return {
                    title,
                    facts: [
                        ["value", value],
                        ["set", when],
                    ],
                };
            },
        };
    });

/** @returns {Track[]} */
export function heatTracks() {
    const { rows, start_ns, column_ns, workload } = report.variance;
    return (workload === "none" ? [] : [...rows])
        .sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }))
        .map(({ label, percent }) => ({
            label,
            style: "strip",
            height: HEAT_HEIGHT,
            top: 0,
            layers: [],
            shelves: [],
            draw({ pen, width, xOf }, top) {
                const edge = (/** @type {number} */ column) =>
                    Math.min(width, Math.max(0, Math.round(xOf(start_ns + column * column_ns))));
                for (let first = 0, column = 1; column <= percent.length; column++) {
                    if (percent[column] === percent[first]) continue;
                    if (percent[first] >= 0 && edge(column) > edge(first)) {
                        pen.fillStyle = heatColour(percent[first]);
                        pen.fillRect(edge(first), top, edge(column) - edge(first), HEAT_HEIGHT);
                    }
                    first = column;
                }
            },
            tell(ns) {
                const speed = percent[Math.floor((ns - start_ns) / column_ns)];
                const text = speed >= 0 ? `${speed}% of the fastest run of the same work` : "no repeated work here";
                return { title: `Variance on ${label}`, facts: [["speed", text]] };
            },
        }));
}
