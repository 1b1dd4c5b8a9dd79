// The mouse and the fingers on the timeline.
import { AXIS_HEIGHT } from "#axis";
import { whole } from "#data";
import { hideTip, lookAt, showDetails, showTip } from "#details";
import { periodOf } from "#shelves";
import { change, show, showAll, state, zoom, zoomTo } from "#state";
import { canvas, fold, frame, timeAt } from "#timeline";

/** Where each pressed pointer is, and the time that it holds. @type {Map<number, {x: number, ns: number}>} */
const held = new Map();
const gesture = { x: 0, hasMoved: false, selects: false };

/** @param {MouseEvent} event @returns {[number, number]} */
function placeOf({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left - frame.gutter, clientY - top];
}

/** @param {PointerEvent} event */
function press(event) {
    if (event.button) return;
    const [x, y] = placeOf(event);
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, { x, ns: 0 });
    for (const pointer of held.values()) pointer.ns = timeAt(pointer.x);
    Object.assign(gesture, {
        x,
        hasMoved: held.size > 1,
        selects: held.size === 1 && (event.shiftKey || y < AXIS_HEIGHT),
    });
}

function drag() {
    const [first, second] = held.values();
    if (second) {
        const length = (Math.abs(second.ns - first.ns) * frame.width) / Math.max(1, Math.abs(second.x - first.x));
        show((first.ns + second.ns) / 2 - (((first.x + second.x) / 2) * length) / frame.width, length);
    } else if (gesture.selects) {
        const [from, to] = [first.ns, timeAt(first.x)]
            .map((ns) => Math.round(Math.min(whole.to, Math.max(whole.from, ns))))
            .sort((a, b) => a - b);
        change({ range: from < to ? { from, to } : undefined });
    } else {
        show(state.view.from + first.ns - timeAt(first.x), state.view.to - state.view.from);
    }
}

/** @param {PointerEvent} event */
function move(event) {
    const [x, y] = placeOf(event);
    const pointer = held.get(event.pointerId);
    if (pointer) {
        pointer.x = x;
        gesture.hasMoved ||= Math.abs(x - gesture.x) > (event.pointerType === "touch" ? 8 : 3);
        if (gesture.hasMoved) drag();
        return;
    }
    const { story } = lookAt(x, y, 2);
    if (story) showTip(story, event);
    else hideTip();
}

/** @param {PointerEvent} event */
function click(event) {
    const [x, y] = placeOf(event);
    const { track, thing, story } = lookAt(x, y, event.pointerType === "touch" ? 10 : 2);
    frame.focused = track;
    if (track?.style === "heading") return fold(track.group ?? 0);
    if (y < AXIS_HEIGHT) return change({ range: undefined });
    change({ selected: thing });
    if (!thing) showDetails(story);
}

/** @param {PointerEvent} event */
function release(event) {
    if (!held.delete(event.pointerId)) return;
    for (const pointer of held.values()) pointer.ns = timeAt(pointer.x);
    if (event.type === "pointerup" && !gesture.hasMoved) click(event);
}

/** The wheel alone is left to scroll. A touchpad's pinch comes with Ctrl. @param {WheelEvent} event */
function turn(event) {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const length = state.view.to - state.view.from;
    if (event.ctrlKey || event.metaKey)
        zoom(2 ** Math.max(-0.6, Math.min(0.6, (scale * event.deltaY) / 80)), timeAt(Math.max(0, placeOf(event)[0])));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
        show(state.view.from + (scale * (event.deltaX || event.deltaY) * length) / frame.width, length);
    else return;
    event.preventDefault();
}

export function listenToPointers() {
    canvas.addEventListener("pointerdown", press);
    canvas.addEventListener("pointermove", move);
    canvas.addEventListener("pointerup", release);
    canvas.addEventListener("pointercancel", release);
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("wheel", turn, { passive: false });
    canvas.addEventListener("dblclick", () => (state.selected ? zoomTo(periodOf(state.selected)) : showAll()));
    // Two fingers that move up or down would otherwise become a scroll, which ends the pinch.
    canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.preventDefault(), {
        passive: false,
    });
}
