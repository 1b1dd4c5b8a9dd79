/* The lines are the collector's own, so their keys come in a known order and a full parse is not needed. */
#include "cli/control/stitch.h"

#include "base/alloc.h"
#include "shm/segment.h"

#include <inttypes.h>
#include <string.h>

#define TYPE_KEY "{\"type\":\""
#define RUN_KEY ",\"run\":\""
#define LINE_END "\"}\n"

typedef struct {
    const char *start, *end; /* with its newline */
} line_t;

/* Where a number stands in a line. */
typedef struct {
    const char *start, *end;
    uint64_t value;
} number_t;

static bool starts_with(const char *at, line_t line, const char *text)
{
    return (size_t)(line.end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

static bool read_number(const char *at, line_t line, const char *key, number_t *number)
{
    if (!at || !starts_with(at, line, key))
        return false;
    *number = (number_t){at + strlen(key), at + strlen(key), 0};
    for (; *number->end >= '0' && *number->end <= '9'; number->end++)
        number->value = number->value * 10 + (uint64_t)(*number->end - '0');
    return true;
}

static const char *find(line_t line, const char *text)
{
    return memmem(line.start, (size_t)(line.end - line.start), text, strlen(text));
}

static void put(FILE *out, const char *start, const char *end)
{
    fwrite(start, 1, (size_t)(end - start), out);
}

/* Writes the line up to the end of `number`, with another value for it. Returns where the rest starts. */
static const char *put_instead(FILE *out, const char *start, number_t number, uint64_t value)
{
    put(out, start, number.start);
    fprintf(out, "%" PRIu64, value);
    return number.end;
}

static stitched_run_t *run_of(stitch_t *stitch, line_t line)
{
    if ((size_t)(line.end - line.start) < strlen(TYPE_KEY RUN_KEY LINE_END))
        return NULL;
    const char *const end = line.end - strlen(LINE_END);
    const char *const quote = memrchr(line.start, '"', (size_t)(end - line.start));
    if (*end != '"' || !quote || quote + 1 - line.start < (ptrdiff_t)strlen(RUN_KEY) ||
        !starts_with(quote + 1 - strlen(RUN_KEY), line, RUN_KEY))
        return NULL;
    const size_t length = (size_t)(end - quote - 1);
    for (size_t tried = 0; tried < stitch->runs.count; tried++, stitch->latest++) {
        stitch->latest = stitch->latest < stitch->runs.count ? stitch->latest : 0;
        stitched_run_t *const run = &stitch->runs.items[stitch->latest];
        if (strncmp(run->name, quote + 1, length) == 0 && strlen(run->name) == length)
            return run;
    }
    VECTOR_PUSH(&stitch->runs, (stitched_run_t){.name = xstrndup(quote + 1, length)});
    return VECTOR_LAST(&stitch->runs);
}

static void free_run(stitched_run_t *run)
{
    free(run->name);
    free(run->held_start);
    VECTOR_FREE(&run->cores);
}

static void take_info(stitched_run_t *run, line_t line, FILE *out)
{
    static const char key[] = "\"id\":\"";
    const char *const at = find(line, key);
    char id[sizeof run->id] = "";
    if (at && (size_t)(line.end - at) > strlen(key) + sizeof id)
        memcpy(id, at + strlen(key), sizeof id - 1);
    if (strcmp(id, run->id) != 0) {
        memcpy(run->id, id, sizeof id);
        run->lost = run->cores.count = 0;
        if (run->held_start)
            fputs(run->held_start, out);
    }
    free(run->held_start);
    run->held_start = NULL;
}

static void take_run_line(stitch_t *stitch, stitched_run_t *run, uint32_t type, line_t line, FILE *out)
{
    const bool wanted = stitch->run_lines >> type & 1;
    number_t lost;
    if (type == TT_RUN_INFO)
        take_info(run, line, out);
    if (wanted && type == TT_RUN_START && *run->id) {
        free(run->held_start);
        run->held_start = xstrndup(line.start, (size_t)(line.end - line.start));
    } else if (wanted && type == TT_RUN_END && read_number(find(line, ",\"arg\":"), line, ",\"arg\":", &lost)) {
        put(out, put_instead(out, line.start, lost, run->lost), line.end);
    } else if (wanted) {
        put(out, line.start, line.end);
    }
    if (type == TT_RUN_END) {
        free_run(run);
        *run = stitch->runs.items[--stitch->runs.count];
    }
}

/* For a line that belongs to a core. Takes and returns `unwritten`, as take_line() does. */
static const char *take_event(stitched_run_t *run, number_t index, const char *unwritten, line_t line, FILE *out)
{
    stitched_core_t *const core = VECTOR_AT(&run->cores, index.value);
    const bool is_lost = starts_with(line.start, line, TYPE_KEY "lost\"");
    number_t seq = {0}, ts, count = {.value = 1};
    const bool has_seq = read_number(index.end, line, ",\"seq\":", &seq);
    if (!read_number(has_seq ? seq.end : index.end, line, ",\"ts\":", &ts) ||
        (is_lost && !(has_seq && read_number(find(line, ",\"arg\":"), line, ",\"arg\":", &count))))
        return unwritten;
    if (has_seq && seq.value + count.value <= core->next_seq) {
        put(out, unwritten, line.start);
        return line.end;
    }
    const uint64_t known = has_seq && seq.value < core->next_seq ? core->next_seq - seq.value : 0;
    if (known)
        unwritten = put_instead(out, unwritten, seq, core->next_seq);
    /* Two collectors' readings of the clock differ by a little. */
    if (ts.value < core->last_ts)
        unwritten = put_instead(out, unwritten, ts, core->last_ts);
    else
        core->last_ts = ts.value;
    if (known)
        unwritten = put_instead(out, unwritten, count, count.value - known);
    if (has_seq)
        core->next_seq = seq.value + count.value;
    if (is_lost)
        run->lost += count.value - known;
    return unwritten;
}

/* `unwritten` starts the lines before this one that pass as they are. Returns the same for the next line. */
static const char *take_line(stitch_t *stitch, const char *unwritten, line_t line, FILE *out)
{
    stitched_run_t *const run = run_of(stitch, line);
    const char *const type = line.start + strlen(TYPE_KEY);
    const char *const type_end = run ? memchr(type, '"', (size_t)(line.end - type)) : NULL;
    if (!type_end)
        return unwritten;
    if (starts_with(type, line, "run_")) {
        put(out, unwritten, line.start);
        take_run_line(stitch, run, tt_type_from_text(type, (size_t)(type_end - type)), line, out);
        return line.end;
    }
    number_t core;
    const bool has_core = read_number(type_end, line, "\",\"core\":", &core) && core.value < TT_MAX_RINGS;
    return has_core ? take_event(run, core, unwritten, line, out) : unwritten;
}

size_t stitch_lines(stitch_t *stitch, const char *bytes, size_t length, FILE *out)
{
    const char *unwritten = bytes, *start = bytes;
    for (const char *newline; (newline = memchr(start, '\n', (size_t)(bytes + length - start))); start = newline + 1)
        unwritten = take_line(stitch, unwritten, (line_t){start, newline + 1}, out);
    put(out, unwritten, start);
    return (size_t)(start - bytes);
}

void stitch_free(stitch_t *stitch)
{
    for (size_t i = 0; i < stitch->runs.count; i++)
        free_run(&stitch->runs.items[i]);
    VECTOR_FREE(&stitch->runs);
}
