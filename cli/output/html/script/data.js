// The page's data, unpacked.
import { byId } from "#dom";

/** @type {RunReport} */
export const report = JSON.parse(byId("data").textContent ?? "");
export const { texts, timeline } = report;

/** @type {Period} */
export const whole = { from: report.start_ns, to: report.start_ns + Math.max(report.wall_ns, 1) };
export const isThinned = timeline.step_ns > 0;

export const IS_CUT = 1;
export const IS_UNFINISHED = 2;
export const IS_MPI = 4;
export const WAITER = { task: 0, ownThread: 1, kernel: 2, rank: 3 };

/**
 * Undoes pack.c.
 * @template {string} Column
 * @param {Packed} packed
 * @returns {Table<Column>}
 */
export function unpack({ columns, count, cells }) {
    const names = columns.split(" ");
    const length = count / names.length;
    const arrays = names.map(() => new Float64Array(length));
    for (let row = 0, at = 0; row < length; row++) {
        for (const array of arrays) {
            let value = 0;
            let scale = 1;
            let code = cells.charCodeAt(at++);
            for (; code >= 95; code = cells.charCodeAt(at++), scale *= 32) value += (code - 95) * scale;
            array[row] = value + (code - 48) * scale;
        }
    }
    const table = Object.fromEntries(names.map((name, index) => [name, arrays[index]]));
    const { start, end } = table;
    for (let row = 0, at = 0; start && row < length; row++) {
        at += start[row] % 2 ? -(start[row] + 1) / 2 : start[row] / 2;
        start[row] = at;
        end[row] += at;
    }
    return /** @type {Table<Column>} */ ({ ...table, length });
}

/** @param {number} high @param {number} low */
export const wide = (high, low) => (BigInt(high) << 32n) + BigInt(low);

/** @type {Items} */
export const phases = unpack(timeline.phases);
/** `number`, `off_cpu` and `ready` are 0 if unknown, and otherwise 1 too high.
 * @type {Items<"name" | "place" | "vp_high" | "vp" | "number_high" | "number" | "work" | "off_cpu" | "ready">} */
export const units = unpack(timeline.units);
/** Likewise `blocked`. @type {Items<"name" | "place" | "vp_high" | "vp" | "arg_high" | "arg" | "self" | "blocked">} */
export const spans = unpack(timeline.spans);
/** Likewise `waker`. @type {Items<"name" | "place" | "vp_high" | "vp" | "waker_high" | "waker" | "lock">} */
export const waits = unpack(timeline.waits);
/** @type {Items<"name" | "place" | "lock">} */
export const holds = unpack(timeline.holds);
/** @type {Items<"to" | "bytes" | "tag">} */
export const messages = unpack(timeline.messages);
/** `lane` is a place in `mark_names`. @type {Items<"place" | "arg_high" | "arg" | "tid">} */
export const marks = unpack(timeline.marks);

/**
 * The kernel also sees the waits that an adapter has recorded. These are its copies, each with the adapter's own.
 * @type {Map<number, number>}
 */
export const copies = new Map();
for (let index = 0, own = -1; index < waits.length; index++) {
    const waiter = waits.detail[index];
    if (waiter === WAITER.ownThread || waiter === WAITER.rank) own = index;
    else if (waiter === WAITER.kernel && waits.lane[own] === waits.lane[index] && waits.start[index] < waits.end[own])
        copies.set(index, own);
}

/** @type {Map<number, LaneFacts>} */
export const lanes = new Map(timeline.lanes.map((lane) => [lane.index, lane]));

/** @param {number} lane */
export const laneName = (lane) => lanes.get(lane)?.label ?? "a thread that is not drawn";

/** Equal for the lanes of one process. @param {number} lane */
export const processOf = (lane) => `${lanes.get(lane)?.run} ${lanes.get(lane)?.pid}`;

/** @param {number} lock */
export const lockName = (lock) =>
    report.locks[timeline.lock_numbers.indexOf(lock)]?.label.replace(/^`(.*)`$/, "$1") ?? "";

/**
 * The rows of a table, by a key; those with a negative key are left out.
 * @param {number} length @param {(index: number) => number} keyOf
 */
export function groupRows(length, keyOf) {
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (let index = 0; index < length; index++) {
        const key = keyOf(index);
        const group = groups.get(key);
        if (group) group.push(index);
        else if (key >= 0) groups.set(key, [index]);
    }
    return groups;
}

/**
 * The first number below `to` for which `holds` is true, as it is for all after it; or `to`.
 * @param {number} from @param {number} to @param {(at: number) => boolean} holds
 */
export function firstWhere(from, to, holds) {
    let [low, high] = [from, to];
    while (low < high) {
        const middle = (low + high) >> 1;
        if (holds(middle)) high = middle;
        else low = middle + 1;
    }
    return low;
}
