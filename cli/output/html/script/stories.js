// What there is to say about an item, for its tooltip and for the details panel.
import * as data from "#data";
import { bytes, count, duration, instant, percent } from "#format";
import { isExactAt } from "#series";
import { periodOf, TABLES } from "#shelves";
import { hops, isSummed, links, linksOf, ownTime, pathKeys, runs, steps } from "#steps";
import { titleOf } from "#theme";

const { holds, laneName, lockName, marks, messages, spans, texts, timeline, units, WAITER, waits, wide } = data;

/** @typedef {[string, string | false][]} Facts Those that are empty or false are left out. */
/** @typedef {{title: string, facts: Facts, cause?: Story["cause"]}} Draft */

/** @param {number} ns 0 if it was not measured, and otherwise 1 too high. */
const measured = (ns) => ns > 0 && duration(ns - 1);

/** @param {Table<"vp_high" | "vp">} table @param {number} index */
const vpOf = (table, index) => wide(table.vp_high[index], table.vp[index]);

/** @param {Items} table @param {number} index @returns {Facts} */
const whereAndWhen = ({ lane, start, end }, index) => [
    ["thread", laneName(lane[index])],
    ["start", instant(start[index])],
    ["length", duration(end[index] - start[index])],
];

/** @param {number} detail @returns {Facts} */
const caveats = (detail) => [
    ["cut", (detail & data.IS_CUT) > 0 && "by the window: these figures are of the part within it"],
    ["unfinished", (detail & data.IS_UNFINISHED) > 0 && "still running when the recording ended"],
];

/**
 * A VP's last row that starts by `ns`, in the process of `lane`; or -1.
 * @param {Items<"vp_high" | "vp">} table @param {bigint} vp @param {number} lane @param {number} ns
 */
function latestOf(table, vp, lane, ns) {
    const [high, low, process] = [Number(vp >> 32n), Number(BigInt.asUintN(32, vp)), data.processOf(lane)];
    let best = -1;
    let checked = -1;
    for (let index = table.vp.indexOf(low); index >= 0; index = table.vp.indexOf(low, index + 1)) {
        if (table.vp_high[index] !== high || table.start[index] > ns || table.start[index] < table.start[best])
            continue;
        if (table.lane[index] !== checked && data.processOf(table.lane[index]) !== process) continue;
        best = index;
        checked = table.lane[index];
    }
    return best;
}

/** @param {number} wait @returns {{name: string, lane?: number | undefined}} */
function wakerOf(wait) {
    const waker = wide(waits.waker_high[wait], waits.waker[wait]) - 1n;
    const waiter = waits.detail[wait];
    if (waker < 0n) {
        const copy = [...data.copies].findLast(([, own]) => own === wait);
        if (copy) return wakerOf(copy[0]);
        const isBlind = waiter === WAITER.kernel && data.report.kernel === "user";
        return {
            name: isBlind ? "unknown: wakers need privileges" : "no waker was recorded",
        };
    }
    if (waiter === WAITER.kernel) return { name: laneName(Number(waker)), lane: Number(waker) };
    if (waiter === WAITER.rank)
        return { name: `rank ${waker}`, lane: timeline.lanes.find(({ rank }) => rank === Number(waker))?.index };
    const unit = latestOf(units, waker, waits.lane[wait], waits.end[wait]);
    const isSure = unit >= 0 && (waiter === WAITER.ownThread || !data.isThinned || units.end[unit] >= waits.end[wait]);
    if (!isSure) return { name: `VP ${waker}` };
    const lane = units.lane[unit];
    return { name: waiter === WAITER.task ? `VP ${waker} on ${laneName(lane)}` : laneName(lane), lane };
}

/** @param {number} wait @returns {Story["cause"]} */
function causeOf(wait) {
    const { lane } = wakerOf(wait);
    return lane === undefined ? undefined : { title: "Go to the waker", lane, at: waits.end[wait] };
}

/** @param {number} index @returns {Draft} */
function tellUnit(index) {
    const vp = vpOf(units, index);
    const number = wide(units.number_high[index], units.number[index]) - 1n;
    const last = vp ? latestOf(waits, vp, units.lane[index], units.start[index]) : -1;
    const wait = last >= 0 && waits.end[last] + units.ready[index] - 1 === units.start[index] ? last : -1;
    const name = texts[units.name[index]];
    return {
        title: name ? `Unit, until ${name}` : "Unit",
        facts: [
            ["ends at", texts[units.place[index]]],
            ...whereAndWhen(units, index),
            ["work", duration(units.work[index])],
            ["off-CPU", measured(units.off_cpu[index])],
            ["VP", vp > 0n && (number >= 0n ? `${vp}, unit ${number}` : `${vp}`)],
            ["blocked before", wait >= 0 && duration(waits.end[wait] - waits.start[wait])],
            ["woken by", wait >= 0 && wakerOf(wait).name],
            ["ready before", measured(units.ready[index])],
            ...caveats(units.detail[index]),
        ],
        cause: wait >= 0 ? causeOf(wait) : undefined,
    };
}

/** @param {number} index @returns {Draft} */
function tellWait(index) {
    const call = texts[waits.name[index]];
    const { from_ns, to_ns } = data.report.page_window ?? {};
    const isCut = waits.start[index] === from_ns || waits.end[index] === to_ns;
    return {
        title: call && call !== "blocked" ? `Wait in ${call}` : "Wait",
        facts: [
            ["at", texts[waits.place[index]]],
            ...whereAndWhen(waits, index),
            ["ended by", waits.end[index] !== to_ns && wakerOf(index).name],
            ["lock", lockName(waits.lock[index])],
            ["VP", waits.detail[index] === WAITER.task && `${vpOf(waits, index)}, which ran here last`],
            ...caveats(isCut ? data.IS_CUT : 0),
        ],
        cause: causeOf(index),
    };
}

/** @param {number} index @returns {Draft} */
function tellSpan(index) {
    const isCall = (spans.detail[index] & data.IS_MPI) > 0;
    const arg = wide(spans.arg_high[index], spans.arg[index]);
    return {
        title: `${isCall ? "Call" : "Span"} ${texts[spans.name[index]]}`,
        facts: [
            [isCall ? "at" : "begun at", texts[spans.place[index]]],
            ...whereAndWhen(spans, index),
            ["self", !isCall && duration(spans.self[index])],
            ["blocked", measured(spans.blocked[index])],
            ["arg", arg > 0n && count(arg)],
            ["VP", vpOf(spans, index) > 0n && `${vpOf(spans, index)}`],
            ["contents", !isExactAt(spans.start[index]) && "not all are on this page"],
            ...caveats(spans.detail[index] & data.IS_CUT),
        ],
    };
}

/** @param {number} index @returns {Draft} */
function tellStep(index) {
    const own = linksOf(index);
    /** @type {Map<string, number>} */
    const parts = new Map();
    for (const link of own) {
        const title = titleOf(pathKeys[links.detail[link]]);
        parts.set(title, (parts.get(title) ?? 0) + ownTime(link));
    }
    const total = steps.end[index] - steps.start[index];
    const title = `Critical path, step ${count(index + 1)} of ${count(steps.length)}`;
    /** @type {Facts} */
    const times = [
        ["start", instant(steps.start[index])],
        ["length", duration(total)],
        ["of the path", percent(total / (data.report.critical_path.total_ns ?? total))],
    ];
    if (parts.size > 1 || isSummed(index)) for (const [kind, ns] of parts) times.push([kind, duration(ns)]);
    if (isSummed(index)) return { title: `${title}: many pieces, summed`, facts: times };
    const isWork = runs(own[0]);
    return {
        title: `${title}: ${parts.has("work") ? "work" : [...parts.keys()][0]}`,
        facts: [
            [isWork ? "until" : "at", `${texts[steps.name[index]]} ${texts[steps.place[index]]}`.trim()],
            [isWork ? "thread" : "drawn on", laneName(steps.lane[index])],
            ["comes from", hops.includes(index) && laneName(steps.lane[index - 1])],
            ...times,
        ],
    };
}

/** @type {Record<ItemKind, (index: number) => Draft>} */
const TELLERS = {
    unit: tellUnit,
    wait: tellWait,
    span: tellSpan,
    step: tellStep,
    phase: (index) => ({
        title: `Thread state: ${titleOf(timeline.series_kinds[data.phases.detail[index]])}`,
        facts: whereAndWhen(data.phases, index),
    }),
    hold: (index) => ({
        title: `Hold of ${lockName(holds.lock[index])}`,
        facts: [["at", texts[holds.place[index]]], ...whereAndWhen(holds, index)],
    }),
    message: (index) => ({
        title: `Message of ${bytes(messages.bytes[index])}`,
        facts: [
            ["from", laneName(messages.lane[index])],
            ["to", laneName(messages.to[index])],
            ["sent", instant(messages.start[index])],
            ["received after", duration(messages.end[index] - messages.start[index])],
            ["bytes", count(messages.bytes[index])],
            ["tag", `${messages.tag[index]}`],
        ],
        cause: { title: "Go to the sender", lane: messages.lane[index], at: messages.start[index] },
    }),
    mark: (index) => ({
        title: `Mark ${timeline.mark_names[marks.lane[index]]}`,
        facts: [
            ["at", texts[marks.place[index]]],
            ["thread", marks.tid[index] > 0 && `${marks.tid[index]}`],
            ["time", instant(marks.start[index])],
            ["arg", count(wide(marks.arg_high[index], marks.arg[index]))],
        ],
    }),
};

/** @param {Thing} thing @returns {Story} */
export function tell({ kind, index }) {
    const { title, facts, cause } = TELLERS[kind](index);
    return { title, cause, facts: facts.flatMap(([name, value]) => (value ? [[name, value]] : [])) };
}

/** What is written on an item that has room for it. @param {Thing} thing */
export function captionOf(thing) {
    const { kind, index } = thing;
    const { name, place, lane } = TABLES[kind];
    const [call, line] = name && place ? [texts[name[index]], texts[place[index]]] : ["", ""];
    if (kind === "span") return `${call} ${duration(periodOf(thing).to - periodOf(thing).from)}`;
    if (kind === "hold") return `${line} ${laneName(lane[index])}`;
    return kind === "wait" ? `${call.replace(/^pthread\./, "")} ${line}`.trim() : line || call;
}
