// The time axis.
import { timeline } from "#data";
import { instant, unitFor } from "#format";
import { colour } from "#theme";

export const AXIS_HEIGHT = 24;

/** Deep in a zoom, the labels count from `base`, which keeps them short. @param {Plot} plot */
export function ticksOf({ pen, from, to, width, xOf }) {
    const rough = ((to - from) * Math.min(100, Math.max(52, width / 6))) / width;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(
        1,
        power * ([1, 2, 2.5, 5].find((each) => each * power >= rough && (each !== 2.5 || power > 1)) ?? 10),
    );
    const round = 10 ** Math.ceil(Math.log10(10 * step));
    const base = to / step > 500 ? Math.floor(from / round) * round : 0;
    const [size, unit] = unitFor(to - base);
    const ticks = [];
    for (let ns = Math.ceil(from / step) * step; ns <= to; ns += step) {
        const text = `${base ? "+" : ""}${Number(((ns - base) / size).toFixed(9))} ${unit}`;
        const length = pen.measureText(text).width;
        const x = Math.min(width - 1, Math.round(xOf(ns)));
        ticks.push({ x, text, length, left: Math.min(width - length, Math.max(0, x - length / 2)) });
    }
    return { base, ticks };
}

/** @param {Plot} plot @param {number} gutter */
export function drawAxis(plot, gutter) {
    const { pen, width, xOf } = plot;
    const { base, ticks } = ticksOf(plot);
    pen.fillStyle = colour("faint");
    if (base) pen.fillText(instant(base), -gutter, 10, gutter - 6);
    let taken = -Infinity;
    for (const { x, text, left, length } of ticks) {
        pen.fillRect(x, AXIS_HEIGHT - 6, 1, 5);
        if (left < taken + 4) continue;
        pen.fillText(text, left, 10);
        taken = left + length;
    }
    pen.fillStyle = colour("close_up");
    for (const { from, to } of timeline.close_ups) {
        const left = Math.max(0, xOf(from));
        const right = Math.min(width, xOf(to));
        if (right >= left) pen.fillRect(left, AXIS_HEIGHT - 5, Math.max(3, right - left), 4);
    }
}
