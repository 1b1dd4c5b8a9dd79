// Draws one track.
import { IS_CUT, IS_MPI, spans } from "#data";
import { matchesOn } from "#search";
import { sharesOf } from "#series";
import { TABLES, visitShelf } from "#shelves";
import { captionOf } from "#stories";
import { colour } from "#theme";

const LETTER_WIDTH = 6.2;

/** As a pixel of ImageData. @param {string} key */
function pixelOf(key) {
    const rgb = Number.parseInt(colour(key).slice(1), 16);
    return new Uint32Array(Uint8Array.of(rgb >> 16, rgb >> 8, rgb, 255).buffer)[0];
}

/**
 * Stacks each column's layers by their shares of its time. A rectangle for each would take far longer than a frame.
 * @param {Track} track @param {Plot} plot @param {Uint32Array} pixels @param {number} top
 */
export function paintLayers({ layers, height }, plot, pixels, top) {
    const { width } = plot;
    const shares = new Float32Array(width);
    const stacked = new Float32Array(width);
    const [firstRow, lastRow] = [Math.max(0, top), Math.min(pixels.length / width, top + height)];
    for (const layer of layers) {
        const pixel = pixelOf(layer.key);
        sharesOf(layer, plot, shares);
        for (let x = 0; x < width; x++) {
            if (!(shares[x] > 0)) continue;
            const below = stacked[x];
            stacked[x] = layer.key === "marks" ? 1 : Math.min(1, below + shares[x]);
            const end = Math.min(lastRow, top + height - Math.round(below * height));
            for (let y = Math.max(firstRow, top + height - Math.round(stacked[x] * height)); y < end; y++)
                pixels[y * width + x] = pixel;
        }
    }
}

/**
 * Shortens the text to fit, or leaves it out.
 * @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y @param {number} room
 */
export function write(pen, text, x, y, room) {
    const letters = Math.floor(room / LETTER_WIDTH);
    if (letters >= 4 || text.length <= letters)
        pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y, room);
}

/** @param {Shelf} shelf @param {number} index */
function fillOf({ kind, indexes }, index) {
    if (kind !== "span") return colour(kind === "mark" ? "mark" : "work");
    return colour(spans.detail[index < 0 ? indexes[0] : index] & IS_MPI ? "mpi" : "span");
}

/** Boxes, outlines and captions, over the layers. @param {Track} track @param {Plot} plot @param {number} top */
export function drawItems(track, plot, top) {
    const { pen, width } = plot;
    const { style, height } = track;
    const isFilled = style === "boxes" || style === "ticks";
    /** Where an earlier shelf has its captions. */
    const written = new Uint8Array(width);
    for (const shelf of style === "strip" ? [] : track.shelves) {
        const { kind } = shelf;
        if (kind === "phase") continue;
        visitShelf(shelf, plot, (index, left, right) => {
            if (isFilled) {
                pen.fillStyle = fillOf(shelf, index);
                pen.fillRect(left, top, right - left, height);
            }
            if (index < 0 || right - left < 5) return;
            pen.fillStyle = colour("paper");
            if (left > 0) pen.fillRect(Math.round(left), top, 1, height);
            if (right < width && !isFilled) pen.fillRect(Math.round(right), top, 1, height);
            pen.fillStyle = colour(kind === "wait" ? "faint" : "ink");
            if (right - left < 50) return;
            const taken = written.indexOf(1, Math.ceil(left) + 1);
            const room = Math.min(right, taken < 0 ? right : taken) - left - 8;
            const isCut = (kind === "unit" || kind === "span") && TABLES[kind].detail[index] & IS_CUT;
            const caption = `${isCut ? "(cut) " : ""}${captionOf({ kind, index })}`;
            write(pen, caption, left + 4, top + height / 2, room);
            if (room > 0) written.fill(1, left, left + Math.min(room, caption.length * LETTER_WIDTH));
        });
    }
    pen.fillStyle = colour("match");
    for (const shelf of track.shelves)
        visitShelf(matchesOn(shelf), plot, (_, left, right) => pen.fillRect(left, top, right - left, 3));
    track.draw?.(plot, top);
}
