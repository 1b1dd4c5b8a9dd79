// Colours, which follow the system's light or dark theme, and what they stand for.
import { report, WAITER, waits } from "#data";

export const darkness = matchMedia("(prefers-color-scheme: dark)");

const hasWorkers = report.time_ns.assigner !== undefined || waits.detail.includes(WAITER.task);
const hasKernel = report.kernel !== "none";

function idleTitle() {
    if (hasWorkers) return hasKernel ? "idle or blocked" : "idle";
    return report.mpi && !hasKernel ? "in MPI or blocked" : "blocked";
}

/** Title, light and dark. A track's layers stack in this order. @type {Record<string, [string, string, string]>} */
const COLOURS = {
    work: ["work", "#6fa8dc", "#3274b3"],
    off_cpu: [hasKernel ? "waiting for a core" : "off-CPU", "#c6def3", "#2b4a6b"],
    handler: ["handler", "#f0b050", "#b57a22"],
    guard: ["guard wait", "#a77fc9", "#7d55a3"],
    assigner: ["assigner", "#55bd8e", "#2c8a5f"],
    loop: ["loop", "#a88c6d", "#82684b"],
    spinning: ["spinning", "#ecd264", "#8c7a20"],
    between: ["between units", "#dfd2b6", "#5a523f"],
    stall: ["tracing stall", "#20242c", "#d8dce4"],
    idle: [idleTitle(), "#e6e9ee", "#2b2e35"],
    unknown: ["unknown", "#d9c6cf", "#4b3943"],
    span: ["span", "#7fcdc6", "#24756f"],
    mpi: ["MPI call", "#eba6c9", "#93406b"],
    message: ["message", "#6b3fa0", "#c5a3f0"],
    held: ["lock held", "#dba05b", "#94621f"],
    wanted: ["lock waited for", "#b5508c", "#d478b0"],
    mark: ["mark", "#1d2430", "#e4e8ef"],
    marks: ["marks in that step", "#c9ced8", "#4a5262"],
    gauge: ["gauge", "#2c8a5f", "#55bd8e"],
    path_work: ["work", "#d92d20", "#f0554a"],
    path_off_cpu: ["off-CPU", "#f4a9a0", "#96473f"],
    path_scheduler: ["in the scheduler", "#7a4b1e", "#c9a070"],
    path_ready: ["waiting for a core", "#f79009", "#f7a63b"],
    path_blocked: ["blocked", "#6941c6", "#9b7cf0"],
    path_spinning: ["spinning", "#c9b000", "#e0cc3c"],
    path_unknown: ["unknown", "#7c8598", "#8a93a6"],
    close_up: ["exact detail", "#12a150", "#3ccb7a"],
    match: ["search match", "#e600c8", "#ff6be9"],
    paper: ["", "#ffffff", "#191d25"],
    band: ["", "#f0f2f6", "#222833"],
    line: ["", "#dde2e9", "#323946"],
    faint: ["", "#5b6579", "#9aa5b8"],
    ink: ["", "#1d2430", "#e4e8ef"],
};

export const KEYS = Object.keys(COLOURS);

let isDark = darkness.matches;
darkness.addEventListener("change", () => {
    isDark = darkness.matches;
});

/** @param {string} key */
export const colour = (key) => COLOURS[key][isDark ? 2 : 1];

/** @param {string} key */
export const titleOf = (key) => COLOURS[key][0];

/** @param {number} speed In percent of the fastest. */
export function heatColour(speed) {
    const slow = Math.min(1, Math.max(0, (100 - speed) / 70));
    const [saturation, lightness] = isDark ? [30 + 55 * slow, 24 + 30 * slow] : [70 + 15 * slow, 88 - 53 * slow];
    return `hsl(${50 - 50 * slow} ${saturation}% ${lightness}%)`;
}
