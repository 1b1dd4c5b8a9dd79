// Adds up the stacks of a period, for the flame graph and the hot lines.
import { report, texts, unpack, whole } from "#data";
import { links, ownTime } from "#steps";

/** @type {Table<"parent" | "name" | "kind">} */
const nodes = unpack(report.flame.nodes);
/** @type {Table<"mode" | "node" | "line">} */
const stacks = unpack(report.flame.stacks);
/** @type {Table<"start" | "end" | "stack" | "ns">} */
const entries = unpack(report.flame.entries);

export const FRAME = { own: 0, library: 1, note: 2 };
const PATH_MODE = 1;

/** The root comes first, and a parent before its children. The last is the path's work that no sample fell in. */
export const frames = [
    { name: "all", kind: FRAME.note, parent: -1 },
    ...Array.from(nodes.parent, (parent, at) => ({ name: texts[nodes.name[at]], kind: nodes.kind[at], parent })),
    { name: "(work with no sample)", kind: FRAME.note, parent: 0 },
];

/** @type {number[][]} */
export const children = frames.map(() => []);
for (let frame = 1; frame < frames.length; frame++) children[frames[frame].parent].push(frame);

/**
 * An entry is taken to be spread evenly over its time.
 * @param {Period} period @param {number} start @param {number} end
 */
function shareWithin({ from, to }, start, end) {
    if (end === start) return Number(start >= from && (start < to || to === whole.to));
    return Math.max(0, Math.min(to, end) - Math.max(from, start)) / (end - start);
}

/** @param {Period} period */
function pathTime(period) {
    let ns = 0;
    for (let link = 0; link < links.length; link++)
        ns += ownTime(link) * shareWithin(period, links.start[link], links.end[link]);
    return ns;
}

/** @param {number} mode @param {Period} period */
export function profileOf(mode, period) {
    const ofStack = new Float64Array(stacks.length);
    for (let at = 0; at < entries.length; at++) {
        const stack = entries.stack[at];
        if (stacks.mode[stack] === mode)
            ofStack[stack] += entries.ns[at] * shareWithin(period, entries.start[at], entries.end[at]);
    }
    const self = new Float64Array(frames.length);
    /** By the line's text. @type {Map<number, number>} */
    const lines = new Map();
    ofStack.forEach((ns, stack) => {
        self[stacks.node[stack]] += ns;
        if (ns && stacks.line[stack]) lines.set(stacks.line[stack], (lines.get(stacks.line[stack]) ?? 0) + ns);
    });
    if (mode === PATH_MODE && report.kernel !== "none" && !report.critical_path.weighted) {
        const rest = pathTime(period) - self.reduce((a, b) => a + b);
        self[frames.length - 1] = rest > 1000 ? rest : 0;
    }
    const total = self.slice();
    for (let frame = frames.length - 1; frame > 0; frame--) total[frames[frame].parent] += total[frame];
    return {
        self,
        total,
        lines: [...lines].map(([line, ns]) => ({ label: texts[line], ns })).sort((a, b) => b.ns - a.ns),
    };
}
