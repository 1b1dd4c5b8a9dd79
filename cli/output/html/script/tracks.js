// The timeline's rows, in groups: each process, then locks, marks, gauges and variance.
import { gaugeTracks, heatTracks } from "#curves";
import {
    copies,
    groupRows,
    holds,
    IS_MPI,
    isThinned,
    marks,
    phases,
    report,
    spans,
    timeline,
    units,
    WAITER,
    waits,
} from "#data";
import { counted } from "#format";
import { coarseSeries, seriesOf } from "#series";
import { shelve } from "#shelves";
import { isSummed, links, ownTime, pathKeys, runs, steps } from "#steps";
import { KEYS } from "#theme";

const MOST_SPAN_ROWS = 12;
const MOST_UNIT_ROWS = 4;
const MOST_LOCKS = 8;

/** What there was no row for. */
export const leftOut = { spans: 0, units: 0 };

/** @param {string} label @param {Track["style"]} style @param {number} height @param {Partial<Track>} rest */
const track = (label, style, height, rest) => ({ label, style, height, top: 0, layers: [], shelves: [], ...rest });

/** @param {Items} table */
const byLane = (table) => groupRows(table.length, (index) => table.lane[index]);

/** @param {Items} table @param {number[]} indexes */
function byDetail(table, indexes) {
    const groups = groupRows(indexes.length, (at) => table.detail[indexes[at]]);
    return (/** @type {number} */ detail) => groups.get(detail)?.map((at) => indexes[at]);
}

/** @param {Layer[]} layers */
const inUse = (layers) =>
    layers.filter(({ exact, coarse }) => exact || coarse).sort((a, b) => KEYS.indexOf(a.key) - KEYS.indexOf(b.key));

/** @param {number[]} indexes Of links. */
function pathLayers(indexes) {
    const ofKind = byDetail(links, indexes);
    const density = (/** @type {number} */ link) => ownTime(link) / (links.end[link] - links.start[link]);
    return inUse(pathKeys.map((key, kind) => ({ key, exact: seriesOf(links, ofKind(kind), density) })));
}

const [phasesOf, unitsOf, spansOf] = [phases, units, spans].map(byLane);
const waitsOf = groupRows(waits.length, (index) => (copies.has(index) ? -1 : waits.lane[index]));
const linksOf = groupRows(links.length, (link) => (links.others[link] && !runs(link) ? -1 : links.lane[link]));
const stepsOf = groupRows(steps.length, (step) => (isSummed(step) ? -1 : steps.lane[step]));
const LANE_HEIGHT = timeline.lanes.length <= 4 ? 34 : timeline.lanes.length <= 16 ? 24 : 17;
const PHASE_KEYS = timeline.series_kinds.slice(0, timeline.series_kinds.indexOf("span"));

/** @param {LaneFacts} facts @returns {Track[]} */
function laneTracks({ index: lane, label, rank, program }) {
    const ownPhases = phasesOf.get(lane) ?? [];
    const ofPhase = byDetail(phases, ownPhases);
    const ofWaiter = byDetail(waits, waitsOf.get(lane) ?? []);
    const layers = inUse(
        PHASE_KEYS.map((key, phase) => ({
            key,
            exact: seriesOf(phases, ofPhase(phase)),
            coarse: coarseSeries(key, lane),
        })),
    );
    const ownUnits = shelve("unit", unitsOf.get(lane) ?? [], MOST_UNIT_ROWS);
    const ownSpans = shelve("span", spansOf.get(lane) ?? [], MOST_SPAN_ROWS);
    leftOut.units += ownUnits.leftOut;
    leftOut.spans += ownSpans.leftOut;

    /** @type {Track[]} */
    const rows = [];
    if (ownUnits.shelves.length || layers.some(({ key }) => key !== "unknown")) {
        /** @type {Shelf[]} */
        const shelves = [
            ...[WAITER.ownThread, WAITER.rank, WAITER.kernel].flatMap(
                (each) => shelve("wait", ofWaiter(each) ?? [], 1).shelves,
            ),
            ...ownUnits.shelves.slice(0, 1),
            { kind: "phase", indexes: ownPhases },
        ];
        rows.push(track("", "lane", LANE_HEIGHT, { lane, layers, shelves }));
    }
    const ownLinks = linksOf.get(lane);
    /** @type {Shelf} */
    const ownSteps = { kind: "step", indexes: stepsOf.get(lane) ?? [] };
    if (ownLinks) rows.push(track("", "strip", 7, { lane, layers: pathLayers(ownLinks), shelves: [ownSteps] }));
    for (const shelf of [...ownUnits.shelves.slice(1), ...ownSpans.shelves])
        rows.push(track("", "boxes", 16, { lane, shelves: [shelf] }));
    const inner = inUse(["span", "mpi"].map((key) => ({ key, exact: null, coarse: coarseSeries(key, lane) })));
    if (inner.length) rows.push(track(rows.length ? "  all inner spans" : "", "strip", 14, { lane, layers: inner }));
    const prefix = [`rank ${rank} `, `${program} thread `, `${program} core `].find((each) => label.startsWith(each));
    if (rows.length)
        rows[0].label = prefix ? label.slice((prefix.startsWith("rank") ? prefix : `${program} `).length) : label;
    return rows;
}

/** @returns {[string, Track[]][]} */
function processGroups() {
    /** @type {Map<string, LaneFacts[]>} */
    const processes = new Map();
    for (const lane of timeline.lanes) {
        const key = `${lane.run} ${lane.pid}`;
        if (!processes.get(key)?.push(lane)) processes.set(key, [lane]);
    }
    return [...processes.values()]
        .sort((a, b) => (a[0].rank ?? 1e9) - (b[0].rank ?? 1e9))
        .map((threads) => {
            threads.sort((a, b) => Number(b.tid === b.pid) - Number(a.tid === a.pid));
            const { program, pid, rank } = threads[0];
            const parts = [
                rank !== undefined && `rank ${rank}`,
                program,
                pid && `pid ${pid}`,
                counted(threads.length, "thread"),
            ];
            return [parts.filter(Boolean).join(" · "), threads.flatMap(laneTracks)];
        });
}

function lockTracks() {
    const holdsOf = groupRows(holds.length, (index) => holds.lock[index]);
    const waitsFor = groupRows(waits.length, (index) => waits.lock[index] || -1);
    /** @param {Items} table @param {number[] | undefined} indexes */
    const sorted = (table, indexes) => indexes?.sort((a, b) => table.start[a] - table.start[b]);
    return timeline.lock_numbers.slice(0, MOST_LOCKS).flatMap((lock, row) => {
        const [held, wanted] = [sorted(holds, holdsOf.get(lock)), sorted(waits, waitsFor.get(lock))];
        const rows = [
            track("", "lane", 17, {
                layers: inUse([{ key: "held", exact: seriesOf(holds, held), coarse: coarseSeries("held", lock) }]),
                shelves: shelve("hold", held ?? [], 4).shelves,
            }),
            track("  waited for", "strip", 13, {
                layers: inUse([
                    { key: "wanted", exact: seriesOf(waits, wanted), coarse: coarseSeries("wanted", lock) },
                ]),
                shelves: shelve("wait", wanted ?? [], 64).shelves,
            }),
        ].filter(({ layers }) => layers.length);
        if (rows.length) rows[0].label = report.locks[row].label.replace(/`|^the lock /g, "");
        return rows;
    });
}

function markTracks() {
    const marksOf = byLane(marks);
    return timeline.mark_names.map((name, number) =>
        track(name, "ticks", 15, {
            layers: inUse([{ key: "marks", coarse: coarseSeries("marks", number) }]),
            shelves: [{ kind: "mark", indexes: marksOf.get(number) ?? [] }],
        }),
    );
}

/** It stays at the top, under the axis. @type {Track} */
export const pathTrack = track("critical path", "strip", steps.length ? 18 : 0, {
    layers: pathLayers(Array.from(links.start.keys())),
    shelves: [{ kind: "step", indexes: Array.from(steps.start.keys()) }],
});

/** @type {[string, Track[]][]} */
const titled = [
    ...processGroups(),
    [report.locks.length > MOST_LOCKS ? `The ${MOST_LOCKS} locks with the longest waits` : "Locks", lockTracks()],
    ["Marks", markTracks()],
    ["Gauges", gaugeTracks()],
    ["Variance: the speed of repeated work", heatTracks()],
];

export const groups = titled
    .filter(([, rows]) => rows.length)
    .map(([title, rows], group) => ({
        heading: track(title, "heading", 20, { group }),
        rows: rows.map((row) => Object.assign(row, { group })),
        isFolded: false,
    }));

/** The colours that the timeline has, for its legend. */
export const usedKeys = new Set([
    ...[pathTrack, ...groups.flatMap(({ rows }) => rows)].flatMap(({ layers }) => layers.map(({ key }) => key)),
    ...[...new Set(spans.detail)].map((detail) => (detail & IS_MPI ? "mpi" : "span")),
    ...(timeline.messages.count ? ["message"] : []),
    ...(isThinned && timeline.close_ups.length ? ["close_up"] : []),
]);

/** The tracks that are not folded away, with their places. */
export const layout = {
    /** @type {Track[]} */
    tracks: [],
    height: 0,
    /** Each lane's first row, and its part of the path. @type {Map<number, {middle: number, path: number}>} */
    lanes: new Map(),
};

export function layOut() {
    layout.tracks = [];
    layout.lanes.clear();
    let top = 0;
    for (const { heading, rows, isFolded } of groups) {
        for (const row of [heading, ...rows]) {
            const isShown = row === heading || !isFolded;
            if (isShown) {
                row.top = top + (row.label && !row.label.startsWith(" ") ? 4 : 0);
                top = row.top + row.height + 1;
                layout.tracks.push(row);
            }
            if (row.lane === undefined) continue;
            const middle = isShown ? row.top + row.height / 2 : heading.top + heading.height / 2;
            const place = layout.lanes.get(row.lane) ?? { middle, path: middle };
            layout.lanes.set(row.lane, row.shelves[0]?.kind === "step" ? { ...place, path: middle } : place);
        }
    }
    layout.height = top + 4;
}

layOut();
