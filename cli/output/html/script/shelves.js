// Finds items by time.
import { firstWhere, holds, marks, messages, phases, spans, units, waits } from "#data";
import { steps } from "#steps";

/** @type {Record<ItemKind, Items & Partial<Table<"name" | "place">>>} */
export const TABLES = {
    phase: phases,
    unit: units,
    span: spans,
    wait: waits,
    hold: holds,
    message: messages,
    mark: marks,
    step: steps,
};

/** @param {Thing} thing @returns {Period} */
export const periodOf = ({ kind, index }) => ({ from: TABLES[kind].start[index], to: TABLES[kind].end[index] });

/**
 * Puts each item on the first shelf that has room, so inner ones come below outer ones.
 * @param {ItemKind} kind @param {number[]} indexes In order of their starts. @param {number} most
 */
export function shelve(kind, indexes, most) {
    const { start, end } = TABLES[kind];
    /** @type {Shelf[]} */
    const shelves = [];
    /** @type {number[]} */
    const ends = [];
    let leftOut = 0;
    for (const index of indexes) {
        let row = 0;
        while (row < ends.length && ends[row] > start[index]) row++;
        if (row === most) {
            leftOut++;
            continue;
        }
        ends[row] = end[index];
        shelves[row] ??= { kind, indexes: [] };
        shelves[row].indexes.push(index);
    }
    return { shelves, leftOut };
}

/** The place on the shelf of the first item that ends at `ns` or later. @param {Shelf} shelf @param {number} ns */
function placeAt({ kind, indexes }, ns, from = 0) {
    const { end } = TABLES[kind];
    return firstWhere(from, indexes.length, (at) => end[indexes[at]] >= ns);
}

/**
 * The item at that time, or else the nearest within `slack`.
 * @param {Shelf} shelf @param {number} ns @param {number} slack @returns {Thing | undefined}
 */
export function thingAt(shelf, ns, slack) {
    const { start, end } = TABLES[shelf.kind];
    const at = placeAt(shelf, ns);
    const after = at < shelf.indexes.length ? start[shelf.indexes[at]] - ns : Infinity;
    const before = at ? ns - end[shelf.indexes[at - 1]] : Infinity;
    if (Math.min(after, before) > slack) return undefined;
    return { kind: shelf.kind, index: shelf.indexes[after <= before ? at : at - 1] };
}

/**
 * The item on any of the shelves that starts next after `ns`, or last before it.
 * @param {Shelf[]} shelves @param {number} ns @param {1 | -1} direction
 */
export function thingBeyond(shelves, ns, direction) {
    /** @type {Thing | undefined} */
    let best;
    for (const { kind, indexes } of shelves) {
        const { start } = TABLES[kind];
        const at = firstWhere(0, indexes.length, (i) =>
            direction > 0 ? start[indexes[i]] > ns : start[indexes[i]] >= ns,
        );
        const index = indexes[direction > 0 ? at : at - 1];
        if (index !== undefined && (!best || direction * (start[index] - periodOf(best).from) < 0))
            best = { kind, index };
    }
    return best;
}

/**
 * Visits what is in view, in time that follows the pixels: narrow neighbours come as one, with an index of -1.
 * @param {Shelf} shelf @param {Plot} plot @param {(index: number, left: number, right: number) => void} visit
 */
export function visitShelf(shelf, plot, visit) {
    const { start, end } = TABLES[shelf.kind];
    const pixel = (plot.to - plot.from) / plot.width;
    let crowdLeft = 0;
    let crowdRight = 0;
    for (let at = placeAt(shelf, plot.from); at < shelf.indexes.length && start[shelf.indexes[at]] <= plot.to; ) {
        const index = shelf.indexes[at++];
        const left = Math.max(0, plot.xOf(start[index]));
        const right = Math.min(plot.width, plot.xOf(end[index]));
        if (right - left >= 2) {
            visit(index, left, right);
            continue;
        }
        if (left >= crowdRight + 1 || !crowdRight) {
            if (crowdRight) visit(-1, crowdLeft, crowdRight);
            crowdLeft = Math.floor(left);
        }
        crowdRight = Math.floor(right) + 1;
        at = placeAt(shelf, plot.from + crowdRight * pixel, at);
    }
    if (crowdRight) visit(-1, crowdLeft, crowdRight);
}
