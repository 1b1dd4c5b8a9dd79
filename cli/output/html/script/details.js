// What is under the pointer, the tooltip, and the details panel.
import { messageNear } from "#arrows";
import { firstWhere, groupRows, isThinned, timeline, WAITER, waits } from "#data";
import { button, byId, element, factNodes } from "#dom";
import { count, duration, percent } from "#format";
import { isExactAt, sharesOf } from "#series";
import { periodOf, thingAt, thingBeyond } from "#shelves";
import { change, goTo, state, watch, zoomTo } from "#state";
import { tell } from "#stories";
import { titleOf } from "#theme";
import { focusOn, frame, HEAD, layoutY, timeAt, trackAt } from "#timeline";
import { groups } from "#tracks";

const LONGEST_SEARCH = 2000;
const taskWaits = groupRows(waits.length, (index) => (waits.detail[index] === WAITER.task ? waits.lane[index] : -1));

/**
 * The wait of the last VP that blocked on a worker, which is why that may be idle.
 * @param {number} lane @param {number} ns
 */
function taskWaitAt(lane, ns) {
    const indexes = taskWaits.get(lane) ?? [];
    const end = firstWhere(0, indexes.length, (at) => waits.start[indexes[at]] > ns);
    return indexes.slice(Math.max(0, end - LONGEST_SEARCH), end).findLast((index) => waits.end[index] > ns);
}

/** @param {Track} track @param {number} ns @param {number} slack @returns {Thing | undefined} */
export function thingOn(track, ns, slack) {
    for (const reach of [0, slack]) {
        for (const shelf of track.shelves) {
            const thing = thingAt(shelf, ns, reach);
            if (!thing) continue;
            const isIdle = thing.kind === "phase" && tell(thing).title.endsWith(titleOf("idle"));
            const wait = isIdle ? taskWaitAt(track.lane ?? -1, ns) : undefined;
            return wait === undefined ? thing : { kind: "wait", index: wait };
        }
    }
    return undefined;
}

/** @param {Track} track @param {Period} pixel */
function sharesText({ layers }, pixel) {
    return layers
        .map((layer) => ({ key: layer.key, share: sharesOf(layer, pixel, new Float32Array(1))[0] }))
        .filter(({ key, share }) => share >= 0.005 || (key === "marks" && share > 0))
        .map(({ key, share }) => {
            if (key === "marks")
                return `about ${count(Math.round(share * Math.max(timeline.step_ns, pixel.to - pixel.from)))} marks`;
            return key === "wanted" ? `${share.toFixed(1)} waiting` : `${titleOf(key)} ${percent(Math.min(1, share))}`;
        })
        .join(", ");
}

/**
 * @param {number} x From the plot's left edge. @param {number} y @param {number} slack In pixels.
 * @returns {{track?: Track, thing?: Thing | undefined, story?: Story | undefined}}
 */
export function lookAt(x, y, slack) {
    const track = trackAt(y);
    if (!track) return {};
    const message = x >= 0 && y >= HEAD ? messageNear(x, layoutY(y)) : undefined;
    if (message) return { thing: message, story: tell(message) };
    if (x < 0 || track.style === "heading")
        return { track, story: track.label && x < 0 ? { title: track.label.trim(), facts: [] } : undefined };
    const ns = timeAt(x);
    if (track.tell) return { track, story: track.tell(ns) };
    const pixel = { from: timeAt(x - 0.5), to: timeAt(x + 0.5) };
    const thing = thingOn(track, ns, slack * (pixel.to - pixel.from));
    const { from, to } = thing ? periodOf(thing) : pixel;
    const isPlain = to - from > 4 * (pixel.to - pixel.from);
    const shares = isPlain ? "" : sharesText(track, pixel);
    if (!thing && !shares) return { track };
    const story = thing ? tell(thing) : { title: track.label.trim() || "Shares of time", facts: [] };
    const isBinned = !isExactAt(ns) && track.layers.some(({ coarse }) => coarse);
    if (shares)
        story.facts.push([
            isBinned ? `in these ${duration(Math.max(timeline.step_ns, pixel.to - pixel.from))}` : "at the pointer",
            shares,
        ]);
    return { track, thing, story };
}

export function hideTip() {
    byId("tip").hidden = true;
}

/** @param {Story} story @param {{clientX: number, clientY: number}} pointer */
export function showTip({ title, facts }, { clientX, clientY }) {
    const tip = byId("tip");
    tip.replaceChildren(element("h3", "", title), element("dl", "", ...factNodes(facts)));
    tip.hidden = false;
    /** @type {(at: number, size: number, room: number) => string} */
    const place = (at, size, room) => `${Math.max(4, at + 16 + size < room ? at + 14 : at - size - 10)}px`;
    tip.style.left = place(clientX, tip.offsetWidth, document.documentElement.clientWidth);
    tip.style.top = place(clientY, tip.offsetHeight, document.documentElement.clientHeight);
}

/** @param {NonNullable<Story["cause"]>} cause */
function goToCause({ lane, at }) {
    const track = groups.flatMap(({ rows }) => rows).find((row) => row.lane === lane);
    if (!track) return;
    const work = track.shelves.filter(({ kind }) => kind !== "wait");
    const units = work.filter(({ kind }) => kind === "unit");
    const thing = isThinned ? thingOn(track, at - 0.5, 0) : thingBeyond(units.length ? units : work, at, -1);
    focusOn(track);
    if (thing) goTo(thing);
}

/** @param {Story | undefined} story @param {HTMLElement[]} [actions] */
export function showDetails(story, actions = []) {
    const hadFocus = byId("details").contains(document.activeElement);
    byId("details").replaceChildren(
        ...(story
            ? [
                  element("div", "bar", element("h3", "", story.title), ...actions),
                  element("dl", "", ...factNodes(story.facts)),
              ]
            : [
                  element(
                      "p",
                      "hint",
                      "Click or tap anything on the timeline for its details. Pinch, or scroll with Ctrl, to zoom.",
                  ),
              ]),
    );
    if (hadFocus) byId("timeline").focus();
}

function showSelected() {
    const { selected } = state;
    if (!selected) return showDetails(undefined);
    const story = tell(selected);
    const period = periodOf(selected);
    const { cause } = story;
    showDetails(story, [
        button("Zoom to it", () => zoomTo(period)),
        ...(period.to > period.from ? [button("Select its time", () => change({ range: period }))] : []),
        ...(cause ? [button(cause.title, () => goToCause(cause))] : []),
    ]);
}

export function startDetails() {
    watch(["selected"], showSelected);
    frame.afterDrawing.push(hideTip);
    addEventListener("scroll", hideTip, true);
}
