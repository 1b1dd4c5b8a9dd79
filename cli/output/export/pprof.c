/* pprof's profile.proto, in gzip. Its locations have names and lines and no address, so pprof needs no binary. */
#include "base/alloc.h"
#include "base/format.h"
#include "base/map.h"
#include "cli/output/export/protobuf.h"
#include "cli/output/export/stacks.h"

#include <libdeflate.h>
#include <string.h>

/* The fields of each message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_TAG };
enum { TAG_KEY = 1, TAG_TEXT };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { GZIP_LEVEL = 6 };

typedef struct {
    proto_t out, tables; /* the second: mappings, functions and locations, which are met within other messages */
    intern_t strings;
    map_t mappings, functions, locations; /* each to its id */
} pprof_t;

static uint32_t string_id(pprof_t *pprof, const char *text)
{
    return text ? intern(&pprof->strings, text, strlen(text)) : 0;
}

static uint32_t mapping_id(pprof_t *pprof, const char *module)
{
    const uint32_t file = string_id(pprof, module);
    uint32_t *const id = map_get(&pprof->mappings, file, 0);
    if (*id)
        return *id;
    *id = (uint32_t)pprof->mappings.count;
    const size_t mapping = proto_open(&pprof->tables, PROFILE_MAPPING);
    proto_number(&pprof->tables, MAPPING_ID, *id);
    proto_number(&pprof->tables, MAPPING_FILE, file);
    for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        proto_number(&pprof->tables, field, true);
    proto_close(&pprof->tables, mapping);
    return *id;
}

/* With no system name, pprof leaves the name as it is. */
static uint32_t function_id(pprof_t *pprof, const stack_frame_t *frame)
{
    const site_t *const site = frame->site;
    const uint32_t name = string_id(pprof, site && site->function ? site->function : frame->name);
    const uint32_t file = string_id(pprof, site ? site->file : NULL);
    uint32_t *const id = map_get(&pprof->functions, name, file);
    if (*id)
        return *id;
    *id = (uint32_t)pprof->functions.count;
    const size_t function = proto_open(&pprof->tables, PROFILE_FUNCTION);
    proto_number(&pprof->tables, FUNCTION_ID, *id);
    proto_number(&pprof->tables, FUNCTION_NAME, name);
    proto_number(&pprof->tables, FUNCTION_FILE, file);
    proto_close(&pprof->tables, function);
    return *id;
}

/* Of the frames that share one address. */
static uint32_t location_id(pprof_t *pprof, const stack_frame_t *frames, size_t count)
{
    uint32_t *const id = map_get(&pprof->locations, (uintptr_t)frames->site, (uintptr_t)frames->name);
    if (*id)
        return *id;
    *id = (uint32_t)pprof->locations.count;
    proto_t own = {0};
    const size_t location = proto_open(&own, PROFILE_LOCATION);
    proto_number(&own, LOCATION_ID, *id);
    proto_number(&own, LOCATION_MAPPING, mapping_id(pprof, frames->site ? frames->site->module : NULL));
    for (size_t i = 0; i < count; i++) {
        const size_t line = proto_open(&own, LOCATION_LINE);
        proto_number(&own, LINE_FUNCTION, function_id(pprof, &frames[i]));
        proto_number(&own, LINE_NUMBER, frames[i].site ? frames[i].site->line : 0);
        proto_close(&own, line);
    }
    proto_close(&own, location);
    proto_append(&pprof->tables, own.items, own.count);
    VECTOR_FREE(&own);
    return *id;
}

/* A value's type and a sample's tag are both two strings. */
static void put_pair(pprof_t *pprof, uint32_t field, const char *first, const char *second)
{
    _Static_assert(+TYPE_NAME == +TAG_KEY && +TYPE_UNIT == +TAG_TEXT, "they have the same fields");
    const size_t pair = proto_open(&pprof->out, field);
    proto_number(&pprof->out, TYPE_NAME, string_id(pprof, first));
    proto_number(&pprof->out, TYPE_UNIT, string_id(pprof, second));
    proto_close(&pprof->out, pair);
}

static void put_sample(pprof_t *pprof, const stack_frame_t *frames, const timed_stack_t *stack)
{
    const size_t sample = proto_open(&pprof->out, PROFILE_SAMPLE);
    for (size_t first = stack->first, last = first; last < stack->end; last++) {
        if (frames[last].site && frames[last].site->is_inlined && last + 1 < stack->end)
            continue;
        proto_number(&pprof->out, SAMPLE_LOCATION, location_id(pprof, &frames[first], last + 1 - first));
        first = last + 1;
    }
    proto_number(&pprof->out, SAMPLE_VALUE, stack->ns);
    if (stack->program) {
        put_pair(pprof, SAMPLE_TAG, "program", stack->program);
        put_pair(pprof, SAMPLE_TAG, "activity", stack->spins ? "spinning" : "work");
    }
    proto_close(&pprof->out, sample);
}

/* pprof names a profile for its first mapping. */
static void put_heading(pprof_t *pprof, const stack_list_t *list)
{
    static const char *const types[] = {
        [STACKS_UNITS] = "work", [STACKS_SPANS] = "spans", [STACKS_SAMPLES] = "cpu", [STACKS_PATH] = "critical_path"};
    const model_totals_t *const totals = list->totals;
    put_pair(pprof, PROFILE_SAMPLE_TYPE, types[list->kind], "nanoseconds");
    put_pair(pprof, PROFILE_PERIOD_TYPE, types[list->kind], "nanoseconds");
    proto_number(&pprof->out, PROFILE_PERIOD, list->kind >= STACKS_SAMPLES ? totals->period_ns : 1);
    proto_number(&pprof->out, PROFILE_DURATION, totals->end - totals->start);
    if (totals->lost) {
        char *const comment = xprintf("%s events were lost while recording", format_count(totals->lost).text);
        proto_number(&pprof->out, PROFILE_COMMENT, string_id(pprof, comment));
        free(comment);
    }
    for (size_t i = 0; i < list->frames.count && !pprof->mappings.count; i++)
        if (list->frames.items[i].site && list->frames.items[i].site->is_own)
            mapping_id(pprof, list->frames.items[i].site->module);
}

static void write_gzip(const proto_t *proto, FILE *out)
{
    struct libdeflate_compressor *const compressor = xchecked(libdeflate_alloc_compressor(GZIP_LEVEL));
    const size_t room = libdeflate_gzip_compress_bound(compressor, proto->count);
    uint8_t *const packed = xcalloc(room, 1);
    fwrite(packed, 1, libdeflate_gzip_compress(compressor, proto->items, proto->count, packed, room), out);
    free(packed);
    libdeflate_free_compressor(compressor);
}

static void write_profile(const export_t *export, const stack_list_t *list)
{
    pprof_t pprof = {.mappings = MAP_OF(uint32_t), MAP_OF(uint32_t), MAP_OF(uint32_t)};
    put_heading(&pprof, list);
    for (size_t i = 0; i < list->stacks.count; i++)
        put_sample(&pprof, list->frames.items, &list->stacks.items[i]);
    proto_append(&pprof.out, pprof.tables.items, pprof.tables.count);
    for (uint32_t id = 0; id <= pprof.strings.texts.count; id++)
        proto_text(&pprof.out, PROFILE_STRING, intern_text(&pprof.strings, id));
    write_gzip(&pprof.out, export->out);
    VECTOR_FREE(&pprof.out);
    VECTOR_FREE(&pprof.tables);
    intern_free(&pprof.strings);
    map_free(&pprof.mappings);
    map_free(&pprof.functions);
    map_free(&pprof.locations);
}

const format_t pprof_format = {
    "pprof",          "profile", "pb.gz", stacks_start, .finish = stacks_finish, .write_stacks = write_profile,
    .is_binary = true};
