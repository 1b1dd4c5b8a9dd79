// The timeline's buttons and keys.
import { showDetails, thingOn } from "#details";
import { byId } from "#dom";
import { periodOf, thingBeyond } from "#shelves";
import { change, goTo, show, showAll, state, zoom, zoomTo } from "#state";
import { steps } from "#steps";
import { canvas, focusOn, fold, frame, shelves } from "#timeline";
import { layout, pathTrack } from "#tracks";

/** Up and down keep to one time, whatever they select there. @type {{ns: number, thing: Thing | undefined}} */
let column = { ns: -1, thing: undefined };

/** The time that the keys start from: within the selection if that is in view. */
function here() {
    const { view, selected } = state;
    const { from, to } = selected ? periodOf(selected) : view;
    const [left, right] = [Math.max(from, view.from), Math.min(to, view.to)];
    return left <= right ? (left + right) / 2 : (view.from + view.to) / 2;
}

/** Passes over steps that are too narrow to see, but never by more than a few pixels. @param {1 | -1} direction */
function stepAlongPath(direction) {
    const { view, selected } = state;
    const pixel = (view.to - view.from) / frame.width;
    const start = selected ? here() : direction > 0 ? view.from : view.to;
    const first = selected?.kind === "step" ? selected.index + direction : thingOn(pathTrack, start, Infinity)?.index;
    if (first === undefined || first < 0 || first >= steps.length) return;
    let index = first;
    const isNarrow = () =>
        steps.end[index] - steps.start[index] < pixel && Math.abs(steps.start[index] - steps.start[first]) < 8 * pixel;
    while (isNarrow() && steps.start[index + direction] !== undefined) index += direction;
    frame.focused = pathTrack;
    goTo({ kind: "step", index });
}

/** @param {Track} track @param {number} ns */
function select(track, ns) {
    const thing = thingOn(track, ns, (state.view.to - state.view.from) / 2);
    if (thing) return goTo(thing);
    change({ selected: undefined });
    showDetails(track.tell?.(ns) ?? { title: track.label.trim() || "Nothing in view on this row", facts: [] });
}

/** @param {1 | -1} direction */
function changeRow(direction) {
    const rows = [...(pathTrack.height ? [pathTrack] : []), ...layout.tracks];
    const row = rows[frame.focused ? rows.indexOf(frame.focused) + direction : 0];
    if (!row) return;
    const isKept = column.thing === state.selected && column.ns >= state.view.from && column.ns <= state.view.to;
    const ns = isKept ? column.ns : here();
    focusOn(row);
    select(row, ns);
    column = { ns, thing: state.selected };
}

/** @param {1 | -1} direction */
function pan(direction) {
    const length = state.view.to - state.view.from;
    show(state.view.from + (direction * length) / 5, length);
}

/** @param {1 | -1} direction */
function moveAlongRow(direction) {
    const { selected } = state;
    const row = frame.focused;
    if (!row?.shelves.length) {
        pan(direction);
        if (row?.tell) select(row, here());
        return;
    }
    if (!selected) return select(row, here());
    const hasUnits = row.shelves.some(({ kind }) => kind === "unit");
    const ns = shelves(row, selected) ? periodOf(selected).from : here();
    const next = thingBeyond(
        row.shelves.filter(({ kind }) => kind !== "phase" || !hasUnits),
        ns,
        direction,
    );
    if (next) goTo(next);
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
    "[": () => stepAlongPath(-1),
    "]": () => stepAlongPath(1),
    arrowup: () => changeRow(-1),
    arrowdown: () => changeRow(1),
    arrowleft: () => moveAlongRow(-1),
    arrowright: () => moveAlongRow(1),
    a: () => pan(-1),
    d: () => pan(1),
    w: () => zoom(0.5, here()),
    "+": () => zoom(0.5, here()),
    "=": () => zoom(0.5, here()),
    s: () => zoom(2, here()),
    "-": () => zoom(2, here()),
    0: showAll,
    f: () => state.selected && zoomTo(periodOf(state.selected)),
    r: () =>
        change({
            range: state.selected && state.selected.kind !== "mark" ? periodOf(state.selected) : { ...state.view },
        }),
    enter: () => frame.focused?.style === "heading" && fold(frame.focused.group ?? 0),
    escape: () => change({ selected: undefined, range: undefined }),
};

export function listenToKeys() {
    canvas.addEventListener("keydown", (event) => {
        const action = KEYS[event.key.toLowerCase()];
        // Some layouts type a bracket with AltGr, which can come as Ctrl and Alt.
        if (!action || ((event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(event.key))) return;
        event.preventDefault();
        action();
    });
    for (const [id, key] of Object.entries({
        "step-back": "[",
        "step-on": "]",
        "zoom-in": "w",
        "zoom-out": "s",
        "zoom-all": "0",
    }))
        byId(id).addEventListener("click", KEYS[key]);
    byId("stepper").hidden = !steps.length;
}
