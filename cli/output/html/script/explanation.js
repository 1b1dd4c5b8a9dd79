// A slow span beside a normal one, as `report --span` explains it, and what triggered a snapshot.
import { lanes, report, spans, texts } from "#data";
import { button, byId, element, prose } from "#dom";
import { count, duration, instant, percent } from "#format";
import { goTo, zoomTo } from "#state";

const MOST_PARTS = 12;

/** @param {SpanPart} part @param {number | undefined} ns @param {number | undefined} times */
function amount({ kind }, ns, times) {
    if (kind === "mark") return times ? `${count(times)} ×` : "";
    return ns ? duration(ns) : "";
}

/** @param {Explanation} span @param {SpanPart[]} parts @param {number} depth @returns {HTMLElement[]} */
function rowsOf(span, parts, depth) {
    const shown = parts
        .filter(({ kind, ns = 0, normal_ns = 0 }) => {
            const compares = !depth && normal_ns > (span.normal?.duration_ns ?? 0) / 10;
            return kind === "mark" || kind === "span" || compares || ns > span.duration_ns / 100;
        })
        .slice(0, MOST_PARTS);
    /** @param {string} text @param {string[]} cells */
    const row = (text, cells) => {
        const words = element("td", "text", element("span", "", ...prose(text)));
        words.style.paddingLeft = `${8 + 14 * depth}px`;
        return element("tr", "", ...cells.map((cell) => element("td", "", cell)), words);
    };
    const rows = shown.flatMap((part) => [
        row(part.text, [
            amount(part, part.ns, part.count),
            part.ns ? percent(part.ns / span.duration_ns) : "",
            part.kind === "function" ? "" : amount(part, part.normal_ns, part.normal_count),
        ]),
        ...rowsOf(span, part.parts ?? [], depth + 1),
    ]);
    return shown.length < MOST_PARTS || parts.length === shown.length
        ? rows
        : [...rows, row(`and ${count(parts.length - shown.length)} more`, ["", "", ""])];
}

/** @param {Explanation} span @param {"inner" | "path"} key @param {string} title */
function tableOf(span, key, title) {
    if (span[key].every(({ kind }) => kind === "unknown")) return "";
    const headings = [
        ...["this one", "share", "normal"].map((each) => element("th", "", each)),
        element("th", "text", title),
    ];
    const table = element(
        "table",
        "",
        element("thead", "", element("tr", "", ...headings)),
        element("tbody", "", ...rowsOf(span, span[key], 0)),
    );
    table.id = `span-${key}`;
    return element("div", "scroll", table);
}

/** A long run's page may lack the span itself. @param {string} title @param {string} name @param {SpanFacts} facts */
function leadTo(title, name, { start_ns, duration_ns, tid }) {
    const to = start_ns + duration_ns;
    const fits = (/** @type {number} */ at) => spans.end[at] === to && texts[spans.name[at]] === name;
    const indexes = Array.from(spans.end.keys()).filter(fits);
    const index = indexes.find((at) => lanes.get(spans.lane[at])?.tid === tid) ?? indexes.at(0);
    return button(title, () => {
        zoomTo({ from: start_ns, to });
        if (index !== undefined) goTo({ kind: "span", index });
        byId("timeline").focus();
    });
}

export function showExplanation() {
    const { span, triggers = [] } = report;
    byId("window").append(
        ...triggers.map(({ at_ns, text }) => element("div", "", `Triggered at ${instant(at_ns)}: ${text}`)),
    );
    byId("window").hidden &&= !triggers.length;
    if (!span) return;
    byId("explanation").hidden = false;
    byId("explanation").append(
        element(
            "div",
            "bar",
            element("h2", "", `A slow span: ${span.name}, ${duration(span.duration_ns)}`),
            leadTo("Show it", span.name, span),
            span.normal
                ? leadTo(`Show a normal one, of ${duration(span.normal.duration_ns)}`, span.name, span.normal)
                : "",
        ),
        ...span.notes.map((note) => element("p", "hint", ...prose(note))),
        element(
            "div",
            "columns",
            tableOf(span, "inner", "the spans and marks within it"),
            tableOf(span, "path", "its critical path"),
        ),
    );
}
