// What the user has chosen. It is kept in the address, so a reload or a link brings it back.
import { whole } from "#data";
import { periodOf, TABLES } from "#shelves";

export const MODES = ["cpu", "path", "off"];
const SHORTEST_VIEW = 20;

export const state = {
    view: { ...whole },
    /** For the flame graph, which otherwise follows the view. @type {Period | undefined} */
    range: undefined,
    /** @type {Thing | undefined} */
    selected: undefined,
    mode: 0,
    query: "",
};

/** @typedef {keyof typeof state} Part */

/** @type {[Part[], () => void][]} */
const watchers = [];
let saving = 0;

/** @param {Part[]} parts @param {() => void} watcher */
export function watch(parts, watcher) {
    watchers.push([parts, watcher]);
}

function save() {
    const { view, range, selected, mode, query } = state;
    const text = (/** @type {Period} */ { from, to }) => `${Math.round(from)}-${Math.round(to)}`;
    const parts = new URLSearchParams();
    if (text(view) !== text(whole)) parts.set("view", text(view));
    if (range) parts.set("range", text(range));
    if (selected) parts.set("selected", `${selected.kind}-${selected.index}`);
    if (mode) parts.set("flame", MODES[mode]);
    if (query) parts.set("search", query);
    if (location.hash.slice(1) !== String(parts)) history.replaceState(null, "", `#${parts}`);
}

/** @param {Partial<typeof state>} changes */
export function change(changes) {
    Object.assign(state, changes);
    for (const [parts, watcher] of watchers) if (parts.some((part) => part in changes)) watcher();
    // Browsers refuse many changes of address in a short time.
    clearTimeout(saving);
    saving = setTimeout(save, 100);
}

/** @param {number} from @param {number} length */
export function show(from, length) {
    const kept = Math.min(whole.to - whole.from, Math.max(length, SHORTEST_VIEW));
    const start = Math.min(Math.max(from, whole.from), whole.to - kept);
    change({ view: { from: start, to: start + kept } });
}

export const showAll = () => show(whole.from, Infinity);

/** @param {number} factor @param {number} [about] The time that stays in place. */
export function zoom(factor, about = (state.view.from + state.view.to) / 2) {
    const { from, to } = state.view;
    const length = Math.max(SHORTEST_VIEW, (to - from) * factor);
    show(about - ((about - from) * length) / (to - from), length);
}

/** @param {Period} period */
export function zoomTo({ from, to }) {
    const length = to > from ? 1.3 * (to - from) : (state.view.to - state.view.from) / 10;
    show((from + to - length) / 2, length);
}

/** Selects it, and moves the view if it lies outside. @param {Thing} thing */
export function goTo(thing) {
    const { from, to } = periodOf(thing);
    const length = state.view.to - state.view.from;
    if (to <= state.view.from) show(Math.max(from, to - length / 2) - length / 4, length);
    else if (from >= state.view.to) show(from - length / 4, length);
    change({ selected: thing });
}

/** Anything in the address that does not fit this page is ignored. */
export function restore() {
    const parts = new URLSearchParams(location.hash.slice(1));
    const period = (/** @type {string} */ name) => {
        const [from, to] = (parts.get(name) ?? "").split("-").map(Number);
        return from < to && from < whole.to && to > whole.from && Number.isFinite(to) ? { from, to } : undefined;
    };
    const [name, number] = (parts.get("selected") ?? "").split("-");
    const kind = /** @type {ItemKind} */ (name);
    const exists = Object.hasOwn(TABLES, kind) && /^\d+$/.test(number) && Number(number) < TABLES[kind].length;
    const view = period("view") ?? whole;
    show(view.from, view.to - view.from);
    change({
        range: period("range"),
        selected: exists ? { kind, index: Number(number) } : undefined,
        mode: Math.max(0, MODES.indexOf(parts.get("flame") ?? "")),
        query: parts.get("search") ?? "",
    });
}
