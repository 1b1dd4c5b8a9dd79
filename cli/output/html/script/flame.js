// The flame graph and the hot lines, of the selected range or else of the view.
import { report } from "#data";
import { hideTip, showTip } from "#details";
import { byId, element, prose } from "#dom";
import { duration, percent, periodText } from "#format";
import { children, FRAME, frames, profileOf } from "#profile";
import { isMatch } from "#search";
import { change, MODES, state, watch } from "#state";
import { summedWithin } from "#steps";
import { makeTable, numbers, words } from "#table";

const ROW_HEIGHT = 20;
const NARROWEST = 4;
const MOST_FRAMES = 1500;
const TITLES = ["CPU time", "the critical path", "off-CPU time"];

const box = byId("flame");
let profile = profileOf(-1, state.view);
/** The frame that fills the width. */
let focus = 0;
let waiting = 0;
let pixels = 1;

/** @type {Map<EventTarget | null, {frame: number, depth: number, left: number, width: number, node: HTMLElement}>} */
const drawn = new Map();

/** @param {number} frame */
function colourOf(frame) {
    const { name, kind } = frames[frame];
    if (frame && isMatch(name)) return "#f08ae6";
    if (kind === FRAME.note) return "#c9cfda";
    let hash = 0;
    for (let at = 0; at < name.length; at++) hash = (31 * hash + name.charCodeAt(at)) % 997;
    const hue = [28, 2, 200][state.mode] + (hash % 22);
    return kind === FRAME.own ? `hsl(${hue} 88% 68%)` : `hsl(${hue} 40% 76%)`;
}

/** @param {number} frame @returns {Story} */
const storyOf = (frame) => ({
    title: frames[frame].name,
    facts: [
        ["total", `${duration(profile.total[frame])}, ${percent(profile.total[frame] / profile.total[0])}`],
        ["self", duration(profile.self[frame])],
    ],
});

/** @param {number} frame @param {number} depth @param {number} left @param {number} width As shares of the box. */
function addFrame(frame, depth, left, width) {
    const node = element("button", "", width * pixels > 24 ? frames[frame].name : "");
    node.ariaLabel = frames[frame].name;
    node.tabIndex = frame === focus ? 0 : -1;
    node.style.cssText = `top:${depth * ROW_HEIGHT}px;left:${100 * left}%;width:${100 * width}%`;
    node.style.background = colourOf(frame);
    const place = { frame, depth, left, width, node };
    drawn.set(node, place);
    return place;
}

function drawFrames(takesFocus = box.contains(document.activeElement)) {
    const { total } = profile;
    const least = NARROWEST / pixels;
    focus = total[focus] > 0 ? focus : 0;
    drawn.clear();
    const above = [];
    for (let frame = focus; frame >= 0 && total[0] > 0; frame = frames[frame].parent) above.unshift(frame);
    const queue = above.map((frame, depth) => addFrame(frame, depth, 0, 1)).slice(-1);
    for (const { frame, depth, left } of queue) {
        let at = left;
        const wide = children[frame].filter((child) => total[child] / total[focus] >= least);
        for (const child of wide.sort((a, b) => total[b] - total[a]).slice(0, Math.max(0, MOST_FRAMES - drawn.size))) {
            queue.push(addFrame(child, depth + 1, at, total[child] / total[focus]));
            at += total[child] / total[focus];
        }
    }
    box.style.height = `${((queue.at(-1)?.depth ?? -1) + 1) * ROW_HEIGHT}px`;
    box.replaceChildren(...[...drawn.values()].map(({ node }) => node));
    if (takesFocus) queue[0]?.node.focus({ preventScroll: true });
}

/** Of the frames that match the search, without counting a stack twice. */
function matchingTime() {
    const isWithin = new Uint8Array(frames.length);
    let ns = 0;
    for (let frame = 1; state.query && frame < frames.length; frame++) {
        if (!profile.total[frame]) continue;
        isWithin[frame] = isWithin[frames[frame].parent] || Number(isMatch(frames[frame].name));
        ns += isWithin[frame] ? profile.self[frame] : 0;
    }
    return ns;
}

/** @param {Period} period */
function noteFor({ from, to }) {
    const isSampled = report.kernel !== "none";
    const step = Math.max(report.flame.step_ns, state.mode === 1 ? summedWithin : 0);
    if (!profile.total[0])
        return `None was recorded in this range.${isSampled ? "" : " `ticktrail profile` records call stacks."}`;
    const offCpu = isSampled
        ? "Time that threads were blocked or waited for a core, summed over them."
        : "Waits and time off the CPU, summed over all that waited.";
    const period = report.sample_period_ns ?? 0;
    return [
        state.query && `The search matches ${percent(matchingTime() / profile.total[0])}.`,
        state.mode === 2 && offCpu,
        state.mode < 2 &&
            !isSampled &&
            "Without samples, work goes by the line at which it ended; `ticktrail profile` gives call stacks.",
        state.mode < 2 &&
            isSampled &&
            profile.total[0] < 10 * period &&
            `This rests on few samples, of ${duration(period)} each.`,
        state.mode === 1 &&
            report.critical_path.weighted &&
            "Wakers are unknown, so samples are weighted by 1 / the threads running.",
        to - from < Math.min(20 * step, report.wall_ns) &&
            `Stacks are kept in steps of ${duration(step)}, so this range is approximate.`,
        "Click a frame to widen it.",
    ]
        .filter(Boolean)
        .join(" ");
}

export function showProfile() {
    clearTimeout(waiting);
    pixels = Math.max(1, box.clientWidth);
    const period = state.range ?? state.view;
    profile = profileOf(state.mode, period);
    const [total] = profile.total;
    for (const [mode, name] of MODES.entries())
        byId(`mode-${name}`).setAttribute("aria-pressed", String(mode === state.mode));
    byId("clear-range").hidden = !state.range;
    byId("flame-range").textContent =
        `${duration(total)} in the ${state.range ? "selected range" : "view"}, ${periodText(period)}`;
    byId("flame-note").replaceChildren(...prose(noteFor(period)));
    drawFrames();
    byId("lines-title").textContent = `Hot lines: ${TITLES[state.mode]}`;
    const table = makeTable("lines", profile.lines.slice(0, report.most_rows), [
        words("line", (row) => row.label),
        numbers("time", (row) => row.ns, duration),
        numbers("share", (row) => row.ns / total, percent),
    ]);
    byId("hot-lines").replaceChildren(
        profile.lines.length
            ? table.node
            : element("p", "hint", "No source lines here. They need a program that was built with -g."),
    );
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
    const from = drawn.get(event.target);
    if (!from || !event.key.startsWith("Arrow")) return;
    const all = [...drawn.values()];
    const row = all.filter(({ depth }) => depth === from.depth);
    const to = {
        ArrowUp: all.find(({ frame }) => frame === frames[from.frame].parent),
        ArrowDown: all.find(({ frame }) => frames[frame].parent === from.frame),
        ArrowLeft: row[row.indexOf(from) - 1],
        ArrowRight: row[row.indexOf(from) + 1],
    }[event.key];
    event.preventDefault();
    to?.node.focus();
}

export function startFlame() {
    addEventListener("resize", () => change({ view: state.view }));
    byId("profile").hidden = !report.flame.entries.count;
    // The timeline has a frame's time to itself while the user drags.
    watch(["view", "range", "query"], () => {
        clearTimeout(waiting);
        waiting = setTimeout(showProfile, 60);
    });
    watch(["mode"], () => {
        focus = 0;
        showProfile();
    });
    for (const [mode, name] of MODES.entries()) byId(`mode-${name}`).addEventListener("click", () => change({ mode }));
    byId("clear-range").addEventListener("click", () => change({ range: undefined }));
    box.addEventListener("click", ({ target }) => {
        focus = drawn.get(target)?.frame ?? focus;
        hideTip();
        drawFrames(true);
    });
    box.addEventListener("keydown", moveFocus);
    box.addEventListener("focusin", ({ target }) => {
        const { title, facts } = storyOf(drawn.get(target)?.frame ?? 0);
        byId("flame-note").textContent = `${title}: ${facts.map((fact) => fact.join(" ")).join("; ")}.`;
    });
    box.addEventListener("pointermove", (event) => {
        const place = drawn.get(event.target);
        if (place && event.pointerType !== "touch") showTip(storyOf(place.frame), event);
        else hideTip();
    });
    box.addEventListener("pointerleave", hideTip);
}
