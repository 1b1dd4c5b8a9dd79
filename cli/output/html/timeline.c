/* The timeline's data: lanes by process, items, bins, locks, marks and gauges. */
#include "base/alloc.h"
#include "cli/output/html/gather.h"
#include "cli/output/json/values.h"

#include <string.h>

/* A bin's share of its time is written in these parts. */
enum { SHARE_PARTS = 1000 };

/* NOT_MEASURED, NO_WAKER and TT_NO_UNIT become 0. */
static uint64_t or_none(uint64_t number)
{
    return number + 1;
}

static void pack_site(pack_t *pack, uint32_t site)
{
    pack_text(pack, site ? input_site(pack->input, site)->label : "");
}

static void pack_item(pack_t *pack, const item_t *item)
{
    pack_number(pack, item->lane);
    pack_times(pack, item->start, item->end);
    pack_number(pack, item->detail);
    if (item->kind == ITEM_UNIT) {
        pack_label(pack, item->label);
        pack_wide(pack, item->unit.vp);
        pack_wide(pack, or_none(item->unit.number));
        pack_number(pack, item->unit.work_ns);
        pack_number(pack, or_none(item->unit.off_cpu_ns));
        pack_number(pack, or_none(item->unit.ready_ns));
    } else if (item->kind == ITEM_SPAN) {
        pack_text(pack, input_name(pack->input, item->label));
        pack_site(pack, item->span.site);
        pack_wide(pack, item->span.vp);
        pack_wide(pack, item->span.arg);
        pack_number(pack, item->span.self_ns);
        pack_number(pack, or_none(item->span.blocked_ns));
    } else if (item->kind == ITEM_WAIT) {
        pack_label(pack, item->label);
        pack_wide(pack, item->wait.vp);
        pack_wide(pack, or_none(item->wait.waker));
        pack_number(pack, item->wait.lock);
    } else if (item->kind == ITEM_HOLD) {
        pack_label(pack, item->label);
        pack_number(pack, item->hold.lock);
    } else if (item->kind == ITEM_MESSAGE) {
        pack_number(pack, item->message.to_lane);
        pack_number(pack, item->message.bytes);
        pack_number(pack, item->message.tag);
    } else if (item->kind == ITEM_MARK) {
        pack_site(pack, item->label);
        pack_wide(pack, item->mark.arg);
        pack_number(pack, item->mark.tid);
    }
}

static void add_items(cJSON *timeline, const items_t *items, pack_t *pack)
{
    static const struct {
        const char *key, *columns;
    } tables[ITEM_KINDS] = {
        [ITEM_PHASE] = {"phases", ""},
        [ITEM_UNIT] = {"units", " name place vp_high vp number_high number work off_cpu ready"},
        [ITEM_SPAN] = {"spans", " name place vp_high vp arg_high arg self blocked"},
        [ITEM_WAIT] = {"waits", " name place vp_high vp waker_high waker lock"},
        [ITEM_HOLD] = {"holds", " name place lock"},
        [ITEM_MESSAGE] = {"messages", " to bytes tag"},
        [ITEM_MARK] = {"marks", " place arg_high arg tid"},
    };
    for (size_t kind = 0, at = 0; kind < ITEM_KINDS; kind++) {
        for (; at < items->kept.count && items->kept.items[at].kind == kind; at++)
            pack_item(pack, &items->kept.items[at]);
        char *const columns = xprintf("lane start end detail%s", tables[kind].columns);
        pack_table(pack, timeline, tables[kind].key, columns);
        free(columns);
        cJSON *const table = cJSON_GetObjectItemCaseSensitive(timeline, tables[kind].key);
        json_add_integer(table, "seen", items->seen[kind]);
        json_add_integer(table, "least_ns", items->least_weight[kind]);
    }
    cJSON *const close_ups = cJSON_AddArrayToObject(timeline, "close_ups");
    for (size_t i = 0; items->is_thinned && i < items->close_up_count; i++) {
        const close_up_t *const close_up = &items->close_ups[i];
        if (close_up->to <= max_u64(close_up->from, close_up->subject.start))
            continue;
        cJSON *const item = json_add_item(close_ups);
        json_add_integer(item, "from", close_up->from);
        json_add_integer(item, "to", close_up->to);
        cJSON_AddStringToObject(item, "kind", close_up->subject.kind == ITEM_SPAN ? "span" : "unit");
        json_add_integer(item, "lane", close_up->subject.lane);
        json_add_integer(item, "start", close_up->subject.start);
        json_add_integer(item, "end", close_up->subject.end);
    }
}

/* What rounding leaves over goes to the next bin, so that totals hold. */
static void add_series(cJSON *list, const bins_t *bins, uint32_t number, pack_t *pack)
{
    const series_t *const series = &bins->series.items[number];
    const double scale = number % SERIES_KINDS == SERIES_MARKS ? 1 : SHARE_PARTS / (double)(UINT64_C(1) << bins->shift);
    double rest = 0.5;
    for (size_t i = 0; i < series->ns.count; i++) {
        rest += (double)series->ns.items[i] * scale;
        const uint64_t parts = (uint64_t)rest;
        rest -= (double)parts;
        pack_number(pack, parts);
    }
    cJSON *const item = json_add_item(list);
    json_add_integer(item, "owner", number / SERIES_KINDS);
    json_add_integer(item, "kind", number % SERIES_KINDS);
    json_add_integer(item, "first", series->first);
    pack_table(pack, item, "bins", "parts");
}

static void add_bins(cJSON *timeline, const html_t *html, pack_t *pack)
{
    static const char *const others[SERIES_KINDS - PHASE_COUNT] = {"span", "mpi", "held", "wanted", "marks"};
    cJSON *const kinds = cJSON_AddArrayToObject(timeline, "series_kinds");
    for (size_t kind = 0; kind < SERIES_KINDS; kind++)
        cJSON_AddItemToArray(
            kinds, cJSON_CreateString(kind < PHASE_COUNT ? phase_names[kind].key : others[kind - PHASE_COUNT]));
    json_add_integer(timeline, "step_ns", html->items.is_thinned ? UINT64_C(1) << html->bins.shift : 0);
    cJSON *const list = cJSON_AddArrayToObject(timeline, "series");
    for (uint32_t number = 0; html->items.is_thinned && number < html->bins.series.count; number++)
        if (html->bins.series.items[number].ns.count)
            add_series(list, &html->bins, number, pack);
}

/* The kernel's run knows a rank only as a process. */
static int32_t rank_of_lane(const input_t *input, const lane_t *lane)
{
    for (size_t i = 0; lane->pid && i < input_run_count(input); i++) {
        const run_t *const run = input_run(input, i);
        if (run->rank >= 0 && run_number(run, "pid", 0) == lane->pid &&
            strcmp(run_text(run, "host", ""), run_text(lane->run, "host", "")) == 0)
            return run->rank;
    }
    return lane->pid ? -1 : lane->run->rank;
}

static void add_lane(cJSON *lanes, const input_t *input, const lane_t *lane, const char *label)
{
    const double pid = lane->pid ? lane->pid : run_number(lane->run, "pid", 0);
    const int32_t rank = rank_of_lane(input, lane);
    cJSON *const item = json_add_item(lanes);
    json_add_integer(item, "index", lane->index);
    cJSON_AddStringToObject(item, "label", label);
    json_add_integer(item, "tid", lane->tid);
    json_add_integer(item, "run", lane->run->index);
    cJSON_AddStringToObject(item, "program", lane->pid ? input_name(input, lane->program) : lane->run->name);
    json_add_if(item, "pid", pid > 0 && pid<UINT32_MAX, pid> 0 && pid < UINT32_MAX ? (uint64_t)pid : 0);
    json_add_if(item, "rank", rank >= 0, (uint64_t)rank);
}

static void add_lanes(cJSON *timeline, const summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    cJSON *const lanes = cJSON_AddArrayToObject(timeline, "lanes");
    bool has_row[MOST_LANES] = {0};
    for (size_t i = 0; i < summary->rows.count; i++) {
        const thread_row_t *const row = &summary->rows.items[i];
        if (row->lane.index < MOST_LANES) {
            add_lane(lanes, tally->input, &row->lane, row->label);
            has_row[row->lane.index] = true;
        }
    }
    /* Threads that only record spans have no row beside a scheduler's. */
    for (size_t index = 0; index < tally->threads.count && index < MOST_LANES; index++) {
        const lane_t *const lane = &tally->threads.items[index].lane;
        if (!lane->run || has_row[index])
            continue;
        char *const label = place_label(tally->input, lane->run, "thread", lane->tid);
        add_lane(lanes, tally->input, lane, label);
        free(label);
    }
    json_add_integer(timeline, "lanes_left_out", elapsed(MOST_LANES, tally->lane_count));
}

static void add_gauges(cJSON *timeline, const gauges_t *gauges, pack_t *pack)
{
    cJSON *const list = cJSON_AddArrayToObject(timeline, "gauges");
    for (const gauge_t *gauge = gauges->all; gauge < gauges->all + gauges->count; gauge++) {
        for (size_t i = 0; i < gauge->points.count; i++) {
            const gauge_point_t *const point = &gauge->points.items[i];
            pack_times(pack, point->start, point->end);
            pack_wide(pack, point->least);
            pack_wide(pack, point->most);
            pack_wide(pack, point->last);
        }
        cJSON *const item = json_add_item(list);
        cJSON_AddStringToObject(item, "name", input_name(pack->input, gauge->name));
        cJSON_AddStringToObject(item, "run", gauge->run->name);
        pack_table(pack, item, "points", "start end least_high least most_high most last_high last");
    }
    cJSON_AddBoolToObject(timeline, "has_more_gauges", gauges->has_more);
}

void add_timeline(cJSON *root, html_t *html, pack_t *pack)
{
    const summary_t *const summary = pack->summary;
    cJSON *const timeline = cJSON_AddObjectToObject(root, "timeline");
    add_lanes(timeline, summary);
    add_items(timeline, &html->items, pack);
    add_bins(timeline, html, pack);
    add_gauges(timeline, &html->gauges, pack);
    cJSON *const marks = cJSON_AddArrayToObject(timeline, "mark_names");
    for (size_t i = 0; i < html->drawn_marks.count; i++)
        cJSON_AddItemToArray(marks, cJSON_CreateString(input_name(html->input, html->drawn_marks.items[i])));
    cJSON *const locks = cJSON_AddArrayToObject(timeline, "lock_numbers"); /* of the report's rows */
    for (size_t i = 0; i < summary->locks.count && i < MOST_ROWS; i++)
        cJSON_AddItemToArray(locks, cJSON_CreateNumber(summary->locks.items[i].lock));
}
