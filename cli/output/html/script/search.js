// Search, by any part of a name or of a source line.
import { copies, isThinned, texts, timeline } from "#data";
import { byId } from "#dom";
import { count, counted, duration } from "#format";
import { periodOf, TABLES } from "#shelves";
import { change, goTo, state, watch, zoomTo } from "#state";

/** @type {ItemKind[]} */
const KINDS = ["span", "unit", "wait", "hold", "mark"];
const input = /** @type {HTMLInputElement} */ (byId("query"));

let needle = "";
/** By the text's number. @type {boolean[]} */
let matchingTexts = [];
/** @type {boolean[]} */
let matchingMarks = [];
/** @type {Map<Shelf, Shelf>} */
const filtered = new Map();
/** Longest first; made when first asked for. @type {Thing[] | undefined} */
let found;
let position = -1;

/** @param {string} text */
export const isMatch = (text) => needle !== "" && text.toLowerCase().includes(needle);

/** @param {ItemKind} kind @param {number[]} indexes */
function matchesAmong(kind, indexes) {
    const { name, place, lane } = TABLES[kind];
    if (!needle || !KINDS.includes(kind)) return [];
    return indexes.filter(
        (index) =>
            ((name ? matchingTexts[name[index]] : matchingMarks[lane[index]]) ||
                (place && matchingTexts[place[index]])) &&
            !(kind === "wait" && copies.has(index)),
    );
}

/** @param {Shelf} shelf */
export function matchesOn(shelf) {
    const known = filtered.get(shelf) ?? { kind: shelf.kind, indexes: matchesAmong(shelf.kind, shelf.indexes) };
    filtered.set(shelf, known);
    return known;
}

/** @param {ItemKind} kind */
const allMatches = (kind) => (needle ? matchesAmong(kind, Array.from(TABLES[kind].start.keys())) : []);

/** @param {Thing} thing */
const lengthOf = ({ kind, index }) => TABLES[kind].end[index] - TABLES[kind].start[index];

let totals = "";

function search() {
    needle = state.query.trim().toLowerCase();
    if (input.value !== state.query) input.value = state.query;
    matchingTexts = texts.map(isMatch);
    matchingMarks = timeline.mark_names.map(isMatch);
    filtered.clear();
    [found, position] = [undefined, -1];
    const parts = KINDS.flatMap((kind) => {
        const indexes = allMatches(kind);
        const ns = indexes.reduce((sum, index) => sum + lengthOf({ kind, index }), 0);
        return indexes.length ? [counted(indexes.length, kind) + (ns ? `, ${duration(ns)}` : "")] : [];
    });
    totals = `${parts.join("; ") || "Nothing on the timeline"}${isThinned ? ", of what this page keeps" : ""}`;
    byId("matches").textContent = needle ? totals : "";
}

function goToNext() {
    found ??= KINDS.flatMap((kind) => allMatches(kind).map((index) => ({ kind, index }))).sort(
        (a, b) => lengthOf(b) - lengthOf(a),
    );
    if (!found.length) return;
    position = (position + 1) % found.length;
    const thing = found[position];
    if (lengthOf(thing) && lengthOf(thing) < (state.view.to - state.view.from) / 100) zoomTo(periodOf(thing));
    goTo(thing);
    byId("matches").textContent = `${count(position + 1)} of ${totals}`;
}

/** Before anything else watches the query. */
export function startSearch() {
    watch(["query"], search);
    input.addEventListener("input", () => change({ query: input.value }));
    byId("search").addEventListener("submit", (event) => {
        event.preventDefault();
        goToNext();
    });
    addEventListener("keydown", (event) => {
        if (event.key !== "/" || event.target === input) return;
        event.preventDefault();
        input.select();
    });
}
