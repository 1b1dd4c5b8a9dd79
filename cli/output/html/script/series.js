// Running sums of time, which give any pixel's share without visiting what lies in it.
import { firstWhere, timeline, unpack } from "#data";

/**
 * @param {Items} table @param {number[] | undefined} indexes In order of their starts; they may overlap.
 * @param {(index: number) => number} [densityOf] The share of its time that is its own.
 * @returns {Series | undefined}
 */
export function seriesOf({ start, end }, indexes, densityOf = () => 1) {
    if (!indexes) return undefined;
    const isSorted = indexes.every((index, at) => !at || end[indexes[at - 1]] <= end[index]);
    const byEnd = isSorted ? indexes : [...indexes].sort((a, b) => end[a] - end[b]);
    const times = new Float64Array(2 * indexes.length);
    const sums = new Float64Array(2 * indexes.length);
    for (let at = 0, opened = 0, closed = 0, slope = 0; at < times.length; at++) {
        const opens = opened < indexes.length && start[indexes[opened]] <= end[byEnd[closed]];
        times[at] = opens ? start[indexes[opened]] : end[byEnd[closed]];
        sums[at] = at ? sums[at - 1] + slope * (times[at] - times[at - 1]) : 0;
        slope += opens ? densityOf(indexes[opened++]) : -densityOf(byEnd[closed++]);
        if (opened === closed) slope = 0;
    }
    return { times, sums };
}

/** @type {Map<string, Series>} */
const binned = new Map();
for (const { owner, kind, first, bins } of timeline.series) {
    const key = timeline.series_kinds[kind];
    /** @type {Table<"parts">} */
    const { parts } = unpack(bins);
    const times = new Float64Array(parts.length + 1).map((_, at) => (first + at) * timeline.step_ns);
    const sums = new Float64Array(parts.length + 1);
    const scale = key === "marks" ? 1 : timeline.step_ns / 1000;
    for (let at = 0; at < parts.length; at++) sums[at + 1] = sums[at] + parts[at] * scale;
    binned.set(`${key} ${owner}`, { times, sums });
}

/** A long run's bins, for a lane, a lock or a name of marks. @param {string} key @param {number} owner */
export const coarseSeries = (key, owner) => binned.get(`${key} ${owner}`);

/**
 * @param {Layer["exact"]} series @param {number} from @param {number} pixel Its length in time.
 * @param {Float32Array} shares Filled from `left` to below `right`. @param {number} left @param {number} right
 */
function fillShares(series, from, pixel, shares, left, right) {
    if (!series) {
        shares.fill(0, left, right);
        return;
    }
    const { times, sums } = series;
    let next = firstWhere(0, times.length, (at) => times[at] > from + left * pixel);
    for (let x = left, before = 0; x <= right; x++) {
        const ns = from + x * pixel;
        for (let leap = 1; next < times.length && times[next] <= ns; ) {
            const fits = next + leap <= times.length && times[next + leap - 1] <= ns;
            next += fits ? leap : 0;
            leap = fits ? 2 * leap : Math.max(1, leap >> 2);
        }
        let sum = next ? sums[next - 1] : 0;
        if (next && next < times.length)
            sum += ((sums[next] - sum) * (ns - times[next - 1])) / (times[next] - times[next - 1]);
        if (x > left) shares[x - 1] = (sum - before) / pixel;
        before = sum;
    }
}

/**
 * Fills `shares` with the layer's share of each of so many equal parts of the period.
 * @param {Layer} layer @param {Period} period @param {Float32Array} shares
 */
export function sharesOf({ exact, coarse }, { from, to }, shares) {
    const pixel = (to - from) / shares.length;
    fillShares(coarse ?? exact, from, pixel, shares, 0, shares.length);
    for (const closeUp of coarse && exact !== null ? timeline.close_ups : []) {
        const left = Math.max(0, Math.ceil((closeUp.from - from) / pixel));
        const right = Math.min(shares.length, Math.floor((closeUp.to - from) / pixel));
        if (left < right) fillShares(exact, from, pixel, shares, left, right);
    }
    return shares;
}

/** Whether every item at that time is on the page. @param {number} ns */
export const isExactAt = (ns) => !timeline.step_ns || timeline.close_ups.some(({ from, to }) => ns >= from && ns <= to);
