// The critical path: its links, the steps that they form, and where it changes lanes.
import { report, unpack } from "#data";

/** `others` is the time within a link that is not its own, once a long path has been summed.
 * @type {Items<"name" | "place" | "others">} */
export const links = unpack(report.path.links);
export const pathKeys = report.path.kinds.map(({ key }) => `path_${key}`);

/** The longest time within which the path's order is not known; 0 if it is all exact. */
export const summedWithin = links.others.reduce(
    (most, others, link) => (others ? Math.max(most, links.end[link] - links.start[link]) : most),
    0,
);

/** @param {number} link */
export const runs = (link) =>
    pathKeys[links.detail[link]] === "path_work" || pathKeys[links.detail[link]] === "path_off_cpu";

/** @param {number} link */
export const ownTime = (link) => links.end[link] - links.start[link] - links.others[link];

/** A wait has no lane. It is drawn where the path goes on, and the scheduler's time where the path came from. */
function placeWaits() {
    let lane = 0;
    for (let link = 0; link < links.length; link++) {
        if (runs(link)) lane = links.lane[link];
        else links.lane[link] = lane;
    }
    for (let link = links.length; link-- > 0; ) {
        if (runs(link)) lane = links.lane[link];
        else if (pathKeys[links.detail[link]] !== "path_scheduler") links.lane[link] = lane;
        else if (pathKeys[links.detail[link - 1]] === "path_ready") links.lane[link] = lane;
    }
}

/** @param {number} link */
function continuesStep(link) {
    const same = (/** @type {Float64Array} */ column) => column[link] === column[link - 1];
    if (links.others[link] || links.others[link - 1]) return same(links.start);
    if (!link || !same(links.lane) || !same(links.name) || !same(links.place)) return false;
    return same(links.detail) || (runs(link) && runs(link - 1));
}

placeWaits();

/** Each step's first link. */
export const firstLinks = Array.from(links.start.keys()).filter((link) => !continuesStep(link));

/** @param {number} step */
export function linksOf(step) {
    const first = firstLinks[step];
    return Array.from({ length: (firstLinks[step + 1] ?? links.length) - first }, (_, index) => first + index);
}

/** @param {Float64Array} column */
const ofSteps = (column) => Float64Array.from(firstLinks, (link) => column[link]);

/** Links that were summed together are one step. @type {Items<"name" | "place">} */
export const steps = {
    length: firstLinks.length,
    lane: ofSteps(links.lane),
    start: ofSteps(links.start),
    end: Float64Array.from(firstLinks, (_, step) => links.end[(firstLinks[step + 1] ?? links.length) - 1]),
    detail: ofSteps(links.detail),
    name: ofSteps(links.name),
    place: ofSteps(links.place),
};

/** @param {number} step */
export const isSummed = (step) => links.others[firstLinks[step]] > 0;

/** The steps that begin on another lane than the one before, where that is known. */
export const hops = Array.from(firstLinks.keys()).filter(
    (step) => step > 0 && steps.lane[step] !== steps.lane[step - 1] && !isSummed(step) && !isSummed(step - 1),
);
