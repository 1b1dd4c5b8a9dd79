// The page's data: `report --json`, and what page.c adds to it.

type Times = Record<string, number>;

interface Packed {
    columns: string;
    count: number;
    cells: string;
}

/** In a long run, of `seen` items only those of `least_ns` or more are kept, but for the close-ups. */
interface PackedItems extends Packed {
    seen: number;
    least_ns: number;
}

type Table<Column extends string> = Record<Column, Float64Array> & { length: number };
type Items<Column extends string = never> = Table<"lane" | "start" | "end" | "detail" | Column>;
type ItemKind = "phase" | "unit" | "span" | "wait" | "hold" | "message" | "mark" | "step";

interface Place {
    label?: string;
    function?: string;
}

interface Measures {
    p50_ns?: number;
    p99_ns?: number;
    max_ns?: number;
    blocked_ns?: number;
    ipc?: number;
    counters?: Record<string, number>;
}

interface Code extends Place {
    program?: string;
    self_ns: number;
    total_ns?: number;
    cpu_share?: number;
    few_samples: boolean;
}

interface Histogram extends Measures {
    count: number;
    buckets: { from_ns: number; count: number }[];
}

interface Mark extends Place {
    name: string;
    count: number;
    first_ns: number;
    last_ns: number;
}

interface LaneFacts {
    index: number;
    label: string;
    tid: number;
    run: number;
    program: string;
    pid?: number;
    rank?: number;
}

interface CloseUp {
    from: number;
    to: number;
    kind: "span" | "unit";
    lane: number;
    start: number;
    end: number;
}

interface Mpi {
    share: number;
    imbalance?: number;
    efficiency?: Record<string, number>;
    ranks: { rank?: number; run: string; mpi_ns: number; wait_ns?: number; compute_ns: number; calls: number }[];
    waits?: (Place & {
        kind: string;
        call?: string;
        wait_ns: number;
        count: number;
        cause: Place & { call?: string; rank: number };
    })[];
    matrix?: { from: number; to: number; bytes: number; messages: number }[];
}

interface SpanPart {
    kind: string;
    text: string;
    ns?: number;
    normal_ns?: number;
    count?: number;
    normal_count?: number;
    parts?: SpanPart[];
}

interface SpanFacts {
    tid?: number;
    start_ns: number;
    duration_ns: number;
}

interface Explanation extends SpanFacts {
    name: string;
    normal?: SpanFacts;
    inner: SpanPart[];
    path: SpanPart[];
    notes: string[];
}

interface RunReport {
    title: string;
    most_rows: number;
    span?: Explanation;
    triggers?: { at_ns: number; text: string }[];
    page_window?: { from_ns?: number; to_ns?: number };
    runs: number;
    events: number;
    lost: number;
    units: number;
    steals?: number;
    cores: number;
    kernel: "none" | "user" | "full";
    sample_period_ns?: number;
    start_ns: number;
    wall_ns: number;
    time_ns: Times;
    overhead_per_request_ns?: number;
    idle_while_ready_ns?: number;
    tracing_estimate_ns?: number;
    parallelism?: { bound: number; achieved: number };
    findings: { text: string }[];
    notes: string[];
    doubts: string[];
    replayed_wall_ns?: number;
    opportunities: { text: string; flag: string; predicted_wall_ns: number }[];
    scaling?: { cores: number; predicted_wall_ns: number }[];
    useful_cores?: number;
    threads: { label: string; time_ns: Times }[];
    histograms: Record<string, Histogram>;
    functions: Code[];
    sites: (Place &
        Measures & { request?: string; count: number; work_ns: number; off_cpu_ns?: number; handler_ns?: number })[];
    spans: (Place & Measures & { name: string; count: number; total_ns: number; self_ns: number })[];
    critical_path: {
        total_ns?: number;
        time_ns?: Times;
        weighted?: boolean;
        functions: Code[];
        programs: { program?: string; work_ns: number; cpu_share: number }[];
        waits: (Place & { program?: string; call?: string; reason: string; wait_ns: number })[];
        sites: (Place & { request?: string; work_ns: number; wait_ns: number; time_ns: Times })[];
    };
    locks: { label: string; wait_ns: number; waits: number; held_ns?: number; holders: Place[]; waiters: Place[] }[];
    marks: Mark[];
    gauges: (Mark & { min: number; mean: number; max: number; last: number })[];
    mpi?: Mpi;
    matrix?: { ranks: number; block: number; cells: Packed };
    path: { links: Packed; kinds: { key: string; title: string }[] };
    flame: { step_ns: number; nodes: Packed; stacks: Packed; entries: Packed };
    timeline: Record<"phases" | "units" | "spans" | "waits" | "holds" | "messages" | "marks", PackedItems> & {
        lanes: LaneFacts[];
        lanes_left_out: number;
        close_ups: CloseUp[];
        step_ns: number;
        series_kinds: string[];
        series: { owner: number; kind: number; first: number; bins: Packed }[];
        gauges: { name: string; run: string; points: Packed }[];
        has_more_gauges: boolean;
        mark_names: string[];
        lock_numbers: number[];
    };
    variance: {
        workload: string;
        coverage: number;
        start_ns: number;
        column_ns: number;
        rows_left_out: number;
        rows: { label: string; percent: number[] }[];
        incidents: {
            label: string;
            start_ns: number;
            end_ns: number;
            lost_ns: number;
            performance: number;
            cause: string;
        }[];
    };
    texts: string[];
}

// What the modules share.

interface Period {
    from: number;
    to: number;
}

/** A row of one of the tables of items. */
interface Thing {
    kind: ItemKind;
    index: number;
}

/** Items of one kind that do not overlap, in order of time. */
interface Shelf {
    kind: ItemKind;
    indexes: number[];
}

/** How much time has been taken by each of `times`; between two of them it grows evenly. */
interface Series {
    times: Float64Array;
    sums: Float64Array;
}

/** One colour of a track. With `coarse`, `exact` holds only within the close-ups, and if null nowhere. */
interface Layer {
    key: string;
    exact?: Series | undefined | null;
    coarse?: Series | undefined;
}

interface Story {
    title: string;
    facts: [string, string][];
    /** Where it came from, such as a wait's waker. */
    cause?: { title: string; lane: number; at: number } | undefined;
}

/** The timeline's scale, in CSS pixels from the plot's left edge. */
interface Plot extends Period {
    pen: CanvasRenderingContext2D;
    width: number;
    xOf(ns: number): number;
}

interface Track {
    label: string;
    height: number;
    top: number;
    /** `heading` names a group; `lane` has outlines over its layers; `boxes` and `ticks` are filled. */
    style: "heading" | "lane" | "strip" | "boxes" | "ticks";
    layers: Layer[];
    /** The first that has something at a time gives the answer. */
    shelves: Shelf[];
    lane?: number;
    group?: number;
    draw?(plot: Plot, top: number): void;
    tell?(ns: number): Story;
}
