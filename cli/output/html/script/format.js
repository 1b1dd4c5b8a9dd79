// Numbers as text.

/** @param {number} ns @returns {[number, string]} */
export function unitFor(ns) {
    if (ns >= 999.5e6) return [1e9, "s"];
    if (ns >= 999.5e3) return [1e6, "ms"];
    return ns >= 999.5 ? [1e3, "µs"] : [1, "ns"];
}

/** To three digits. @param {number} ns */
export function duration(ns) {
    const [size, unit] = unitFor(ns);
    const value = ns / size;
    return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

/** To the nanosecond. @param {number} ns */
export function instant(ns) {
    const [size, unit] = unitFor(ns);
    const digits = (ns / size).toFixed(Math.round(Math.log10(size)));
    return `${size === 1 ? digits : digits.replace(/\.?0+$/, "")} ${unit}`;
}

/** @param {number | bigint} value */
export const count = (value) => value.toLocaleString("en-US");

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} value */
export function bytes(value) {
    const power = Math.min(4, Math.floor(Math.log10(Math.max(1, value) / 0.9995) / 3));
    return power ? `${Number((value / 1000 ** power).toPrecision(3))} ${"kMGT"[power - 1]}B` : `${value} B`;
}

/** With as many digits as its length calls for. @param {Period} period */
export function periodText({ from, to }) {
    const step = 10 ** Math.max(0, Math.floor(Math.log10(to - from)) - 2);
    return [from, to].map((ns) => instant(Math.round(ns / step) * step)).join(" to ");
}
