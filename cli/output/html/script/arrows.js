// What crosses lanes: the critical path's hops, MPI's messages, and the selection's cause.
import { firstWhere, groupRows, messages } from "#data";
import { TABLES } from "#shelves";
import { hops, steps } from "#steps";
import { colour } from "#theme";
import { layout } from "#tracks";

const HOP_SPACING = 4;
const MOST_MESSAGES = 300;

/** @typedef {{index: number, x0: number, y0: number, x1: number, y1: number}} Arrow */

/** The messages of the last drawing, with `y` as in the layout. @type {Arrow[]} */
let drawnMessages = [];

/** Whether the last drawing left arrows out for want of room. */
export const crowding = { hops: false, messages: false };

/** Each sender's messages, with the latest time of receipt so far. */
const senders = [...groupRows(messages.length, (index) => messages.lane[index])].map(([lane, indexes]) => {
    const reach = Float64Array.from(indexes, (index) => messages.end[index]);
    for (let at = 1; at < reach.length; at++) reach[at] = Math.max(reach[at], reach[at - 1]);
    return { lane, indexes, reach };
});

/** @param {Plot} plot @param {Arrow[]} arrows @param {string} key @param {number} thickness */
function drawArrows({ pen, width }, arrows, key, thickness) {
    pen.strokeStyle = pen.fillStyle = colour(key);
    pen.lineWidth = thickness;
    for (const { x0, y0, x1, y1 } of arrows) {
        // Far outside the view, a canvas loses its precision.
        const slope = x1 > x0 ? (y1 - y0) / (x1 - x0) : 0;
        const [left, right] = [Math.max(x0, -20), Math.min(x1, width + 20)];
        if (left > right) continue;
        const angle = Math.atan2(y1 - y0, x1 - x0);
        pen.beginPath();
        pen.moveTo(left, y0 + (left - x0) * slope);
        pen.lineTo(right, y1 - (x1 - right) * slope);
        pen.stroke();
        pen.beginPath();
        pen.moveTo(x1, y1);
        for (const turn of [-0.45, 0.45]) pen.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
        pen.fill();
    }
}

/**
 * Fainter as they get denser, so that they do not hide the lanes.
 * @param {Arrow[]} arrows @param {number} width @param {number} opaque So many to a pixel are still opaque.
 */
function opacityOf(arrows, width, opaque) {
    const left = Math.max(0, Math.min(...arrows.map(({ x0 }) => x0)));
    const right = Math.min(width, Math.max(...arrows.map(({ x1 }) => x1)));
    return arrows.length < 12 ? 1 : Math.min(1, Math.max(0.12, (opaque * (right - left)) / arrows.length));
}

/** @param {Plot} plot */
export function hopsIn({ from, to, width, xOf }) {
    const arrows = [];
    const firstFrom = (/** @type {number} */ ns) => firstWhere(0, hops.length, (at) => steps.start[hops[at]] >= ns);
    crowding.hops = false;
    for (let at = firstFrom(from); at < hops.length && steps.start[hops[at]] <= to; ) {
        const index = hops[at];
        const [before, after] = [index - 1, index].map((step) => layout.lanes.get(steps.lane[step])?.path);
        const x = xOf(steps.start[index]);
        if (before !== undefined && after !== undefined && before !== after)
            arrows.push({ index, x0: x, y0: before, x1: x, y1: after });
        const next = Math.max(at + 1, firstFrom(steps.start[index] + (HOP_SPACING * (to - from)) / width));
        // A path that leaves and comes back within a pixel or two needs each arrow, or it would seem broken.
        const isFew = next - at <= 8 && arrows.length < width / HOP_SPACING;
        crowding.hops ||= !isFew && next > at + 1;
        at = isFew ? at + 1 : next;
    }
    return arrows;
}

/** An even sample, where there are too many. @param {Plot} plot @param {number} top @param {number} bottom */
function messagesIn({ from, to, xOf }, top, bottom) {
    const inView = senders.map(({ indexes, reach }) => [
        firstWhere(0, indexes.length, (at) => reach[at] >= from),
        firstWhere(0, indexes.length, (at) => messages.start[indexes[at]] > to),
    ]);
    const total = inView.reduce((sum, [first, end]) => sum + Math.max(0, end - first), 0);
    const stride = Math.max(1, total / MOST_MESSAGES);
    crowding.messages = stride > 1;
    /** @type {Arrow[]} */
    const arrows = [];
    let carried = 0;
    senders.forEach(({ lane, indexes }, sender) => {
        const [first, end] = inView[sender];
        let at = first + carried;
        for (; at < end; at += stride) {
            const index = indexes[Math.floor(at)];
            const [y0, y1] = [lane, messages.to[index]].map((each) => layout.lanes.get(each)?.middle);
            if (
                y0 !== undefined &&
                y1 !== undefined &&
                messages.end[index] >= from &&
                Math.max(y0, y1) > top &&
                Math.min(y0, y1) < bottom
            )
                arrows.push({ index, x0: xOf(messages.start[index]), y0, x1: xOf(messages.end[index]), y1 });
        }
        carried = at - Math.max(first, end);
    });
    return arrows;
}

/**
 * @param {Plot} plot @param {number} top @param {number} bottom The part of the layout that is in sight.
 * @param {Thing | undefined} selected @param {Story["cause"]} cause Its own.
 */
export function drawCrossings(plot, top, bottom, selected, cause) {
    drawnMessages = messagesIn(plot, top, bottom);
    plot.pen.globalAlpha = opacityOf(drawnMessages, plot.width, 0.05);
    drawArrows(plot, drawnMessages, "message", 1);
    const arrows = hopsIn(plot);
    plot.pen.globalAlpha = opacityOf(arrows, plot.width, 0.12);
    drawArrows(plot, arrows, "path_work", 1);
    plot.pen.globalAlpha = 1;
    if (!selected || !cause) return;
    const { kind, index } = selected;
    const lane = kind === "message" ? messages.to[index] : TABLES[kind].lane[index];
    const [y0, y1] = [cause.lane, lane].map((each) => layout.lanes.get(each)?.middle);
    const x1 = plot.xOf(TABLES[kind][kind === "unit" ? "start" : "end"][index]);
    if (y0 !== undefined && y1 !== undefined)
        drawArrows(plot, [{ index, x0: plot.xOf(cause.at), y0, x1, y1 }], "ink", 2);
}

/** @param {number} x @param {number} y As in the layout. @returns {Thing | undefined} */
export function messageNear(x, y) {
    let [best, least] = [-1, crowding.messages ? 0 : 2.5];
    for (const { index, x0, y0, x1, y1 } of drawnMessages) {
        const [across, down] = [x1 - x0, y1 - y0];
        const along = Math.min(1, Math.max(0, ((x - x0) * across + (y - y0) * down) / (across ** 2 + down ** 2 || 1)));
        const distance = Math.hypot(x0 + along * across - x, y0 + along * down - y);
        if (distance < least) [best, least] = [index, distance];
    }
    return best < 0 ? undefined : { kind: "message", index: best };
}
