// Loads a Chrome trace with the DevTools parser, and prints its tracks and arrows as JSON.
// Usage: node devtools.mjs NODE_MODULES TRACE
import fs from 'node:fs';
import {pathToFileURL} from 'node:url';

/** @typedef {{name: string, cat: string, ph: string, ts: number, dur?: number, tid: number}} TraceEvent */

const [modules, file] = process.argv.slice(2);
const engine = await import(pathToFileURL(`${modules}/@paulirish/trace_engine/models/trace/trace.js`).href);
const model = engine.TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(fs.readFileSync(file, 'utf8')).traceEvents);
const {data} = model.parsedTrace();

const tracks = [];
for (const [pid, {threads}] of data.Renderer.processes) {
    for (const thread of threads.values()) {
        // The tree has only the slices that nest properly.
        const slices = [];
        const visit = (/** @type {{entry: TraceEvent, depth: number, children: any[]}} */ node) => {
            const {name, cat, ph, ts, dur} = node.entry;
            slices.push({name, cat, ph, ts, dur, depth: node.depth});
            node.children.forEach(visit);
        };
        thread.tree?.roots.forEach(visit);
        tracks.push({process: data.Meta.processNames.get(pid)?.args.name, thread: thread.name, slices});
    }
}
const arrows = data.Flows.flows.map((/** @type {TraceEvent[]} */ flow) => flow.map(({tid, ts}) => ({tid, ts})));
console.log(JSON.stringify({tracks, arrows}));
