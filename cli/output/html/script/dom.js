// Makes elements. Names from a recording only ever become text nodes.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {...(string | Node)} children */
export function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(string | Node)} children */
export function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    made.append(...children);
    return made;
}

/** @param {string} text @param {() => void} action */
export function button(text, action) {
    const made = element("button", "", text);
    made.addEventListener("click", action);
    return made;
}

/** @param {[string, string][]} facts */
export const factNodes = (facts) =>
    facts.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value)));

/** @param {string} colour @param {string} text */
export function legendKey(colour, text) {
    const swatch = element("i", "");
    swatch.style.background = colour;
    return element("span", "key", swatch, text);
}

/** Appends a section to the page's end. @param {string} title @param {...Node} children */
export function addSection(title, ...children) {
    const section = element("section", "", element("h2", "", title), ...children);
    byId("tables").append(section);
    return section;
}

/** Text in which backquotes mark names. @param {string} text */
export const prose = (text) =>
    text.split(/`([\w .+:-]+)`/).map((part, at) => (at % 2 ? element("code", "", part) : part));
