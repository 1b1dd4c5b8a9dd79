// The timeline and the heat map, which share one view of time.
// @ts-check
"use strict";

/** @typedef {{start: number, end: number, category: string, density: number, label: string}} Stretch */
/** @typedef {{label: string, top: number, height: number, stretches: Stretch[], isPath: boolean}} Track */

/** @type {Record<string, [string, string]>} Each category's title and colour, in the order in which they stack. */
const CATEGORIES = {
    work: ["work", "#3b82c4"],
    off_cpu: ["off CPU", "#a9cbe8"],
    handler: ["handler", "#f0a030"],
    guard: ["guard wait", "#8e5bb5"],
    assigner: ["assigner", "#3aa876"],
    loop: ["loop", "#8a6d4e"],
    spinning: ["spinning", "#e8c547"],
    between: ["between units", "#d9c9a8"],
    stall: ["tracing stall", "#20242c"],
    idle: ["idle", "#dfe3e9"],
    span: ["span", "#5cb8b2"],
    mpi: ["MPI", "#e58ab8"],
    path: ["critical path", "#d92d20"],
};
const MARGIN = 130, AXIS = 20, HEAT_ROW = 16;

/** @param {string} colour @param {string} text */
function legendKey(colour, text) {
    const swatch = element("i", "");
    swatch.style.background = colour;
    return element("span", "key", swatch, text);
}

/** Undoes encode_stretch() of page.c. @param {string} text @returns {Stretch[]} */
function decodeTrack(text) {
    const {origin_ns, step_ns, categories, labels} = report.timeline;
    let position = 0, at = 0;
    const next = () => {
        for (let value = 0, scale = 1;; scale *= 32) {
            const code = text.charCodeAt(position++);
            if (!(code >= 95)) return value + (code - 48) * scale;
            value += (code - 95) * scale;
        }
    };
    const stretches = [];
    while (position < text.length) {
        const move = next(), start = at + (move % 2 ? -(move + 1) / 2 : move / 2);
        at = start + next();
        stretches.push({
            start: origin_ns + start * step_ns,
            end: origin_ns + at * step_ns,
            category: categories[next()],
            density: 1 - next() / 250,
            label: labels[next() - 1] ?? ""
        });
    }
    return stretches;
}

/** @returns {Track[]} */
function layOutTracks() {
    const lanes = report.timeline.lanes, tall = lanes.length <= 4 ? 46 : lanes.length <= 16 ? 26 : 14;
    const tracks = [];
    let top = AXIS;
    for (const lane of lanes) {
        let label = lane.label;
        for (const key of ["phases", "path", "spans"]) {
            if (!lane[key]) continue;
            const height = key === "path" ? 6 : key === "spans" && lane.phases ? 14 : tall;
            tracks.push({label, top, height, stretches: decodeTrack(lane[key]), isPath: key === "path"});
            top += height + 1;
            label = "";
        }
        top += 6;
    }
    return tracks;
}

const tracks = layOutTracks();
const whole = {
    from: report.start_ns,
    to: report.start_ns + Math.max(report.wall_ns, 1)
};
let view = {...whole};

const plotWidth = () => Math.max(1, Math.floor(byId("timeline").clientWidth - MARGIN));

/** @param {number} ns */
const xOf = (ns) => ((ns - view.from) / (view.to - view.from)) * plotWidth();

/** @param {number} x From the plot's left edge. */
const timeAt = (x) => view.from + (x / plotWidth()) * (view.to - view.from);

/** Clears a canvas, and puts its origin at the plot's left edge. @param {string} id @param {number} height */
function prepare(id, height) {
    const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(MARGIN, 0);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    return pen;
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} y */
function drawLabel(pen, text, y) {
    pen.fillStyle = "#1d2430";
    pen.fillText(text, -MARGIN, y, MARGIN - 8);
}

/** @param {CanvasRenderingContext2D} pen @param {number} height */
function drawAxis(pen, height) {
    const rough = ((view.to - view.from) * 120) / plotWidth(), power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2));
    const [size, unit] = view.to >= 1e9 ? [1e9, "s"] : view.to >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
    const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    for (let tick = 0; tick < 100; tick++) {
        const ns = (Math.ceil(view.from / step) + tick) * step;
        if (ns >= view.to) break;
        pen.fillStyle = "#e2e6ec";
        pen.fillRect(Math.round(xOf(ns)), 0, 1, height);
        pen.fillStyle = "#667085";
        pen.fillText(`${(ns / size).toFixed(digits)} ${unit}`, xOf(ns) + 4, AXIS / 2);
    }
}

/** How much of each pixel's time each category takes. @param {Track} track @returns {Record<string, Float32Array>} */
function sharesByPixel(track) {
    const width = plotWidth(), scale = width / (view.to - view.from);
    /** @type {Record<string, Float32Array>} */
    const shares = {};
    for (const stretch of track.stretches) {
        if (stretch.end <= view.from || stretch.start >= view.to) continue;
        const left = Math.max(0, (stretch.start - view.from) * scale),
              right = Math.min(width, (stretch.end - view.from) * scale);
        const pixels = (shares[stretch.category] ??= new Float32Array(width));
        for (let x = Math.floor(left); x < right; x++)
            pixels[x] += (Math.min(right, x + 1) - Math.max(left, x)) * stretch.density;
    }
    return shares;
}

/** @param {CanvasRenderingContext2D} pen @param {Track} track */
function drawTrack(pen, track) {
    const shares = sharesByPixel(track), stacked = new Float32Array(plotWidth());
    for (const [category, [, colour]] of Object.entries(CATEGORIES)) {
        pen.fillStyle = colour;
        shares[category]?.forEach((share, x) => {
            const part = Math.min(share, 1 - stacked[x]);
            stacked[x] += part;
            if (part <= 0) return;
            pen.globalAlpha = track.isPath ? Math.sqrt(part) : 1;
            if (track.isPath)
                pen.fillRect(x, track.top, 1, track.height);
            else
                pen.fillRect(x, track.top + track.height * (1 - stacked[x]), 1, track.height * part);
        });
    }
    pen.globalAlpha = 1;
    drawLabel(pen, track.label, track.top + track.height / 2);
    if (track.isPath || report.timeline.step_ns > 1) return;
    const wide = ((view.to - view.from) * 40) / plotWidth();
    for (const {start, end, label, category} of track.stretches) {
        if (!label || Math.min(end, view.to) - Math.max(start, view.from) < wide) continue;
        const left = Math.max(0, xOf(start));
        pen.fillStyle = "#fff";
        if (left > 0) pen.fillRect(left, track.top, 1, track.height);
        pen.fillStyle = category === "work" ? "#fff" : "#1d2430";
        if (pen.measureText(label).width + 8 < xOf(end) - left)
            pen.fillText(label, left + 4, track.top + track.height / 2);
    }
}

/** @param {number} performance In percent of the fastest. */
function heatColour(performance) {
    const slow = Math.min(1, Math.max(0, (100 - performance) / 70));
    return `hsl(${50 - 50 * slow} ${70 + 15 * slow}% ${90 - 55 * slow}%)`;
}

function drawHeat() {
    const {rows, start_ns, column_ns} = report.variance;
    const pen = prepare("heat", rows.length * (HEAT_ROW + 1));
    rows.forEach((/** @type {Row} */ row, /** @type {number} */ index) => {
        const top = index * (HEAT_ROW + 1);
        row.percent.forEach((/** @type {number} */ performance, /** @type {number} */ column) => {
            const left = Math.max(0, Math.round(xOf(start_ns + column * column_ns)));
            const right = Math.min(plotWidth(), Math.round(xOf(start_ns + (column + 1) * column_ns)));
            pen.fillStyle = heatColour(performance);
            if (performance >= 0 && right > left) pen.fillRect(left, top, right - left, HEAT_ROW);
        });
        drawLabel(pen, row.label, top + HEAT_ROW / 2);
    });
}

function draw() {
    const last = tracks[tracks.length - 1], height = last ? last.top + last.height + 6 : AXIS;
    const pen = prepare("timeline", height);
    drawAxis(pen, height);
    for (const track of tracks) drawTrack(pen, track);
    drawHeat();
    const {step_ns, lanes_left_out} = report.timeline;
    byId("view").textContent =
        `Showing ${duration(view.to - view.from)}: --from ${Math.floor(view.from)}ns --to ${Math.ceil(view.to)}ns.` +
        (step_ns > 1 ?
             ` The run is drawn in steps of ${duration(step_ns)}; a report with these options has more detail.` :
             "") +
        (lanes_left_out ? ` ${count(lanes_left_out)} later threads are not drawn.` : "");
}

/** @param {number} from @param {number} length */
function show(from, length) {
    const kept = Math.min(whole.to - whole.from, Math.max(length, 50));
    const start = Math.min(Math.max(from, whole.from), whole.to - kept);
    view = {from: start, to: start + kept};
    draw();
}

/** @param {number} factor @param {number} [about] The time that stays in place. */
function zoom(factor, about = (view.from + view.to) / 2) {
    if (factor > 1 || view.to - view.from > 50)
        show(about - (about - view.from) * factor, (view.to - view.from) * factor);
}

/** @param {number} x @param {number} y */
function describeTimeline(x, y) {
    const track = tracks.find(({top, height}) => y >= top && y <= top + height);
    if (!track) return "";
    const from = timeAt(x), to = timeAt(x + 1), shares = sharesByPixel(track);
    const lines = Object.keys(CATEGORIES)
                      .filter((key) => shares[key]?.[x] >= 0.005)
                      .map((key) => `${CATEGORIES[key][0]} ${percent(Math.min(1, shares[key][x]))}`);
    const here = track.stretches.filter(({start, end, label}) => label && start < to && end > from);
    const longest = here.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a), here[0]);
    if (longest)
        lines.push(
            report.timeline.step_ns > 1 ? longest.label : `${longest.label}: ${duration(longest.end - longest.start)}`);
    return lines.join("\n") || "nothing recorded";
}

/** @param {number} x @param {number} y */
function describeHeat(x, y) {
    const {rows, start_ns, column_ns} = report.variance;
    const performance = rows[Math.floor(y / (HEAT_ROW + 1))]?.percent[Math.floor((timeAt(x) - start_ns) / column_ns)];
    return performance >= 0 ? `${performance}% of the fastest speed of the same work` : "no repeated work here";
}

/** @param {HTMLElement} canvas @param {(x: number, y: number) => string} describe */
function listen(canvas, describe) {
    const tip = byId("tip");
    /** @param {MouseEvent} event */
    const xIn = (event) => Math.floor(event.clientX - canvas.getBoundingClientRect().left - MARGIN);
    /** @type {number | null} The time under the pointer while it drags. */
    let held = null;
    canvas.addEventListener("wheel", (event) => {
        if (xIn(event) < 0) return;
        event.preventDefault();
        zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 240)), timeAt(xIn(event)));
    }, {passive: false});
    canvas.addEventListener("dblclick", () => show(whole.from, Infinity));
    canvas.addEventListener("pointerdown", (event) => {
        held = timeAt(xIn(event));
    });
    canvas.addEventListener("pointerup", () => {
        held = null;
    });
    canvas.addEventListener("pointerleave", () => {
        held = null;
        tip.hidden = true;
    });
    canvas.addEventListener("pointermove", (event) => {
        const x = xIn(event);
        if (held !== null) show(view.from + held - timeAt(x), view.to - view.from);
        tip.textContent =
            held === null && x >= 0 ? describe(x, event.clientY - canvas.getBoundingClientRect().top) : "";
        tip.hidden = !tip.textContent;
        tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
        tip.style.top = `${event.clientY + 14}px`;
    });
}

function showTimeline() {
    report.variance.rows.sort(
        (/** @type {Row} */ a, /** @type {Row} */ b) => a.label.localeCompare(b.label, "en", {numeric: true}));
    const used = new Set(tracks.flatMap((track) => [...new Set(track.stretches.map((stretch) => stretch.category))]));
    for (const [key, [title, colour]] of Object.entries(CATEGORIES))
        if (used.has(key)) byId("legend").append(legendKey(colour, title), " ");
    const {rows, workload, coverage} = report.variance;
    if (rows.length && workload !== "none")
        byId("heat-legend")
            .append(
                ...[100, 75, 50, 30].map((value) => legendKey(heatColour(value), `${value}%`)),
                `of the fastest speed of the same work. Workload: ${workload}; coverage: ${percent(coverage)}.`);
    else
        byId("heat-legend")
            .append("No repeated work of a known size: this needs an instruction count, a span's arg, or CPU time.");
    listen(byId("timeline"), describeTimeline);
    listen(byId("heat"), describeHeat);
    byId("zoom-in").onclick = () => zoom(0.5);
    byId("zoom-out").onclick = () => zoom(2);
    byId("zoom-all").onclick = () => show(whole.from, Infinity);
    byId("timeline").onkeydown = ({key}) => {
        const length = view.to - view.from;
        if (key === "+" || key === "-") zoom(key === "+" ? 0.5 : 2);
        if (key === "ArrowLeft" || key === "ArrowRight")
            show(view.from + (key === "ArrowLeft" ? -length : length) / 4, length);
    };
    addEventListener("resize", draw);
    draw();
}

showTimeline();
