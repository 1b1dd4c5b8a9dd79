// Draws the timeline. The canvas is only as tall as its scrolling box, and draws the rows that are in sight.
import { drawCrossings } from "#arrows";
import { AXIS_HEIGHT, drawAxis, ticksOf } from "#axis";
import { firstWhere } from "#data";
import { byId } from "#dom";
import { drawItems, paintLayers, write } from "#paint";
import { periodOf, TABLES } from "#shelves";
import { state, watch } from "#state";
import { tell } from "#stories";
import { colour, darkness } from "#theme";
import { groups, layOut, layout, pathTrack } from "#tracks";

export const canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
const scroller = byId("lanes");
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
const backdrop = document.createElement("canvas");

/** The axis and the path, which do not scroll. */
export const HEAD = AXIS_HEIGHT + pathTrack.height + 2;

export const frame = {
    gutter: 0,
    width: 1,
    height: HEAD + 1,
    /** The row that the keys act on. @type {Track | undefined} */
    focused: undefined,
    /** @type {(() => void)[]} */
    afterDrawing: [],
};

let image = new ImageData(1, 1);
let isDue = false;
/** @type {Story["cause"]} */
let cause;

/** @param {number} x From the plot's left edge. */
export const timeAt = (x) => state.view.from + (x / frame.width) * (state.view.to - state.view.from);

/** @returns {Plot} */
export function currentPlot() {
    const { from, to } = state.view;
    const { width } = frame;
    return { pen, from, to, width, xOf: (ns) => ((ns - from) / (to - from)) * width };
}

/** Where a track is on the canvas. @param {Track} track */
export const topOf = (track) => (track === pathTrack ? AXIS_HEIGHT : HEAD + track.top - Math.round(scroller.scrollTop));

/** @param {number} y On the canvas. */
export const layoutY = (y) => y - HEAD + Math.round(scroller.scrollTop);

/** The place of the first track that reaches below `y` of the canvas. @param {number} y */
function placeAt(y) {
    const { tracks } = layout;
    const wanted = layoutY(y);
    return firstWhere(0, tracks.length, (at) => tracks[at].top + tracks[at].height + 1 > wanted);
}

/** @param {number} y On the canvas. */
export function trackAt(y) {
    if (y < HEAD) return y >= AXIS_HEIGHT && pathTrack.height ? pathTrack : undefined;
    return layout.tracks.at(placeAt(y));
}

/** @param {Track} track @param {Thing} thing */
export function shelves({ shelves }, { kind, index }) {
    const { start } = TABLES[kind];
    return shelves.some((shelf) => {
        if (shelf.kind !== kind) return false;
        const first = firstWhere(0, shelf.indexes.length, (at) => start[shelf.indexes[at]] >= start[index]);
        return shelf.indexes.slice(first, first + 16).includes(index);
    });
}

/** @param {Plot} plot @param {Track} track @param {number} top */
function drawTrack(plot, track, top) {
    const { gutter, width } = frame;
    const middle = top + Math.min(track.height, 34) / 2;
    if (track.style === "heading") {
        pen.fillStyle = colour("band");
        pen.fillRect(-gutter, top, gutter + width, track.height);
        pen.fillStyle = colour("ink");
        write(
            pen,
            `${groups[track.group ?? 0].isFolded ? "▸" : "▾"} ${track.label}`,
            4 - gutter,
            middle,
            gutter + width - 8,
        );
    } else {
        drawItems(track, plot, top);
        pen.fillStyle = colour(track.label.startsWith(" ") ? "faint" : "ink");
        // Threads of one name differ at the end.
        const [letters, { label }] = [Math.floor((gutter - 8) / 6), track];
        const short = label.length > letters ? `${label.slice(0, letters - 8)}…${label.slice(-7)}` : label;
        pen.fillText(short, 4 - gutter, middle, gutter - 8);
    }
    pen.strokeStyle = colour("ink");
    if (track === frame.focused && document.activeElement === canvas) {
        pen.fillStyle = colour("ink");
        pen.fillRect(-gutter, top, 2, track.height);
    }
    if (!state.selected || !shelves(track, state.selected)) return;
    const { from, to } = periodOf(state.selected);
    const [left, right] = [Math.max(0, plot.xOf(from)), Math.min(width, plot.xOf(to))];
    pen.lineWidth = 2;
    if (left <= right) pen.strokeRect(left, top, Math.max(1, right - left), track.height);
}

/** @param {Plot} plot @param {Track[]} tracks @param {number} from @param {number} to The rows of the canvas. */
function drawPart(plot, tracks, from, to) {
    const { gutter, width } = frame;
    const pixels = new Uint32Array(image.data.buffer, 0, width * (to - from)).fill(0);
    const tops = tracks.map(topOf);
    for (const [at, track] of tracks.entries()) paintLayers(track, plot, pixels, tops[at] - from);
    backdrop.getContext("2d")?.putImageData(image, 0, 0, 0, 0, width, to - from);
    pen.save();
    pen.beginPath();
    pen.rect(-gutter, from, gutter + width, to - from);
    pen.clip();
    pen.drawImage(backdrop, 0, 0, width, to - from, 0, from, width, to - from);
    for (const [at, track] of tracks.entries()) drawTrack(plot, track, tops[at]);
    pen.restore();
}

/** What lies outside the selected range is veiled. @param {Plot} plot */
function drawRange({ width, xOf }) {
    if (!state.range) return;
    const [left, right] = [state.range.from, state.range.to].map((ns) => Math.min(width, Math.max(0, xOf(ns))));
    pen.fillStyle = `${colour("paper")}a0`;
    pen.fillRect(0, AXIS_HEIGHT, left, frame.height);
    pen.fillRect(right, AXIS_HEIGHT, width - right, frame.height);
    pen.fillStyle = `${colour("work")}70`;
    pen.fillRect(left, 0, right - left, AXIS_HEIGHT);
}

export function draw() {
    isDue = false;
    const { gutter, width, height } = frame;
    const plot = currentPlot();
    pen.setTransform(canvas.width / (gutter + width), 0, 0, canvas.height / height, 0, 0);
    pen.translate(gutter, 0);
    pen.font = "11.5px system-ui, sans-serif";
    pen.textBaseline = "middle";
    pen.imageSmoothingEnabled = false;
    pen.fillStyle = colour("paper");
    pen.fillRect(-gutter, 0, gutter + width, height);
    pen.fillStyle = colour("line");
    for (const { x } of ticksOf(plot).ticks) pen.fillRect(x, AXIS_HEIGHT, 1, height);
    drawPart(plot, pathTrack.height ? [pathTrack] : [], 0, HEAD);
    drawPart(plot, layout.tracks.slice(placeAt(HEAD), placeAt(height) + 1), HEAD, height);
    pen.save();
    pen.beginPath();
    pen.rect(0, HEAD, width, height);
    pen.clip();
    pen.translate(0, -layoutY(0));
    drawCrossings(plot, layoutY(HEAD), layoutY(height), state.selected, cause);
    pen.restore();
    drawRange(plot);
    drawAxis(plot, gutter);
    for (const listener of frame.afterDrawing) listener();
}

export function redraw() {
    if (!isDue) requestAnimationFrame(() => isDue && draw());
    isDue = true;
}

function resize() {
    byId("lanes-height").style.height = `${HEAD + layout.height}px`;
    const whole = Math.max(120, scroller.clientWidth);
    frame.gutter = whole < 600 ? 88 : 150;
    frame.width = whole - frame.gutter;
    frame.height = Math.max(HEAD + 1, scroller.clientHeight);
    canvas.style.height = `${frame.height}px`;
    canvas.width = Math.round(whole * devicePixelRatio);
    canvas.height = Math.round(frame.height * devicePixelRatio);
    backdrop.width = frame.width;
    backdrop.height = frame.height;
    image = new ImageData(frame.width, frame.height);
    draw();
}

/** @param {number} group */
export function fold(group) {
    groups[group].isFolded = !groups[group].isFolded;
    layOut();
    resize();
}

/** Gives the track the keys, and scrolls to it. @param {Track} track */
export function focusOn(track) {
    frame.focused = track;
    if (track !== pathTrack && !layout.tracks.includes(track)) fold(track.group ?? 0);
    bringIntoSight(track);
}

/** @param {Track} track */
export function bringIntoSight(track) {
    const top = topOf(track);
    if (track !== pathTrack && (top < HEAD || top + track.height > frame.height))
        scroller.scrollTop += top - (HEAD + frame.height) / 2;
    redraw();
}

function followSelection() {
    const { selected } = state;
    cause = selected && tell(selected).cause;
    if (!selected) return;
    const row = groups.flatMap(({ rows }) => rows).find((track) => shelves(track, selected));
    if (frame.focused && shelves(frame.focused, selected)) {
        if (frame.focused === pathTrack && row && layout.tracks.includes(row)) bringIntoSight(row);
    } else if (row) focusOn(row);
}

export function showTimeline() {
    watch(["selected"], followSelection);
    watch(["view", "range", "selected", "query"], redraw);
    scroller.addEventListener("scroll", redraw);
    darkness.addEventListener("change", redraw);
    for (const type of ["focus", "blur"]) canvas.addEventListener(type, redraw);
    resize();
    new ResizeObserver(resize).observe(scroller);
}
