// A table that sorts, and that the search filters.
import { report } from "#data";
import { button, element } from "#dom";
import { count } from "#format";
import { isMatch } from "#search";
import { state } from "#state";

const FIRST_ROWS = 25;

/**
 * @template Row
 * @typedef {{title: string, value: (row: Row) => string | number | undefined, show?: (value: number) => string}} Column
 */

/** @template Row @param {string} title @param {(row: Row) => string | undefined} value @returns {Column<Row>} */
export const words = (title, value) => ({ title, value });

/**
 * @template Row @param {string} title @param {(row: Row) => number | undefined} value
 * @param {(value: number) => string} show @returns {Column<Row>}
 */
export const numbers = (title, value, show) => ({ title, value, show });

/** @template Row @param {Column<Row>} column @param {Row} row */
function cellOf({ value, show }, row) {
    const known = value(row);
    if (known === undefined) return element("td", "");
    return show ? element("td", "", show(Number(known))) : element("td", "text", element("span", "", String(known)));
}

/**
 * Columns that no row has a value for are left out.
 * @template Row @param {string} id @param {Row[]} given @param {Column<Row>[]} all
 */
export function makeTable(id, given, all) {
    const rows = [...given];
    const columns = all.filter(({ value }) => rows.some((row) => value(row) !== undefined));
    const body = element("tbody", "");
    const foot = element("p", "hint");
    let most = FIRST_ROWS;

    function fill() {
        const matches = state.query.trim()
            ? rows.filter((row) => columns.some(({ value, show }) => !show && isMatch(String(value(row) ?? ""))))
            : [];
        const shown = matches.length ? matches : rows;
        body.replaceChildren(
            ...shown.slice(0, most).map((row) => element("tr", "", ...columns.map((each) => cellOf(each, row)))),
        );
        const more = button(`Show all ${count(shown.length)}`, () => {
            most = Infinity;
            fill();
        });
        foot.replaceChildren(
            matches.length ? `The search matches ${count(matches.length)} of ${count(rows.length)} rows. ` : "",
            rows.length >= report.most_rows ? `The page has only the first ${count(rows.length)} rows. ` : "",
            shown.length > most ? more : "",
        );
    }

    const headings = columns.map(({ title, value, show }) => {
        const heading = element("th", show ? "" : "text");
        const sort = () => {
            const order = heading.getAttribute("aria-sort");
            const sign = (order ? order === "ascending" : show) ? -1 : 1;
            rows.sort(
                (a, b) =>
                    sign *
                    (show
                        ? Number(value(a) ?? -1) - Number(value(b) ?? -1)
                        : String(value(a) ?? "").localeCompare(String(value(b) ?? ""))),
            );
            for (const other of headings) other.removeAttribute("aria-sort");
            heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
            fill();
        };
        heading.append(button(title, sort));
        return heading;
    });
    const table = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
    table.id = id;
    fill();
    return { node: element("div", "", element("div", "scroll", table), foot), fill };
}
