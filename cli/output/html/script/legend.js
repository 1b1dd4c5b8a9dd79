// What the timeline's colours mean, and what it leaves out.
import { crowding } from "#arrows";
import { isThinned, report, timeline } from "#data";
import { button, byId, element, legendKey } from "#dom";
import { count, counted, duration, percent } from "#format";
import { TABLES } from "#shelves";
import { goTo, state, zoomTo } from "#state";
import { summedWithin } from "#steps";
import { captionOf } from "#stories";
import { colour, darkness, heatColour, KEYS, titleOf } from "#theme";
import { frame } from "#timeline";
import { leftOut, usedKeys } from "#tracks";

function showColours() {
    /** @param {boolean} ofPath */
    const keys = (ofPath) =>
        KEYS.filter((key) => usedKeys.has(key) && key.startsWith("path_") === ofPath).map((key) =>
            legendKey(colour(key), titleOf(key)),
        );
    const { rows, workload, coverage } = report.variance;
    const heat = [
        ...[100, 75, 50, 30].map((speed) => legendKey(heatColour(speed), `${speed}%`)),
        legendKey(colour("paper"), "no repeated work"),
        `of the fastest run of the same work. Workload: ${workload}; coverage: ${percent(coverage)}.`,
    ];
    /** @type {[string, (string | Node)[]][]} */
    const lines = [
        ["Lanes", [...keys(false), legendKey(colour("paper"), "no thread, or nothing recorded")]],
        ["Critical path", keys(true)],
        ["Variance", rows.length && workload !== "none" ? heat : []],
    ];
    byId("legend").replaceChildren(
        ...lines
            .filter(([, parts]) => parts.length)
            .map(([title, parts]) => element("div", "", element("b", "key", title), ...parts)),
    );
}

function showCloseUps() {
    if (!isThinned) return;
    const kept = /** @type {const} */ (["units", "spans", "waits", "messages"])
        .filter((key) => timeline[key].seen)
        .map((key) =>
            timeline[key].least_ns ? `${key} of ${duration(timeline[key].least_ns)} or more` : `all ${key}`,
        );
    const buttons = [...timeline.close_ups]
        .sort((a, b) => b.end - b.start - (a.end - a.start))
        .map(({ kind, lane, start, end }) => {
            const table = TABLES[kind];
            const index = table.start.findIndex(
                (ns, at) => ns === start && table.end[at] === end && table.lane[at] === lane,
            );
            const caption = captionOf({ kind, index });
            return button(kind === "span" ? caption : `${caption || "unit"} ${duration(end - start)}`, () => {
                zoomTo({ from: start, to: end });
                goTo({ kind, index });
            });
        });
    byId("close-ups").hidden = false;
    byId("close-ups").append(
        `This long run is drawn in steps of ${duration(timeline.step_ns)}.`,
        kept.length ? ` It has ${kept.join(", ")}.` : "",
        buttons.length ? " All is exact where the axis is green, around the slowest:" : "",
        ...buttons,
    );
}

function showView() {
    const { from, to } = state.view;
    const text = [
        `Showing ${duration(to - from)}: --from ${Math.floor(from)}ns --to ${Math.ceil(to)}ns.`,
        isThinned && "A page made with those options has more detail.",
        report.kernel === "none" &&
            usedKeys.has("off_cpu") &&
            "Off-CPU time is drawn last between two readings of CPU time, since only its amount is known.",
        summedWithin &&
            `The critical path has too many pieces, so it is summed in steps of up to ${duration(summedWithin)}.`,
        (crowding.hops || crowding.messages) && "Zoom in to see every arrow.",
        timeline.lanes_left_out && `Not drawn: ${counted(timeline.lanes_left_out, "later thread")}.`,
        leftOut.spans && `Not drawn: ${counted(leftOut.spans, "span")} that overlapped too many others.`,
        leftOut.units && `Not drawn: ${counted(leftOut.units, "deeply nested unit")}.`,
        timeline.has_more_gauges && `Only the first ${timeline.gauges.length} gauges are drawn.`,
        report.marks.length > timeline.mark_names.length &&
            `Only the first ${timeline.mark_names.length} names of marks are drawn.`,
        report.variance.rows_left_out && `The heat map lacks ${count(report.variance.rows_left_out)} more cores.`,
    ]
        .filter(Boolean)
        .join(" ");
    if (byId("view").textContent !== text) byId("view").textContent = text;
}

export function showLegend() {
    showColours();
    showCloseUps();
    darkness.addEventListener("change", showColours);
    frame.afterDrawing.push(showView);
}
