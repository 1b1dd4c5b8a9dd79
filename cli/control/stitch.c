/* The lines are the collector's own, so their keys come in a known order and a full parse is not needed. */
#include "cli/control/stitch.h"

#include "cli/util/alloc.h"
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
        if (strncmp(run->name, quote + 1, length) == 0 && !run->name[length])
            return run;
    }
    VECTOR_PUSH(&stitch->runs, (stitched_run_t){.name = xstrndup(quote + 1, length)});
    return VECTOR_LAST(&stitch->runs);
}

static void forget(stitch_t *stitch, stitched_run_t *run)
{
    free(run->name);
    free(run->held_start);
    VECTOR_FREE(&run->next_seq);
    *run = stitch->runs.items[--stitch->runs.count];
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
        run->lost = run->next_seq.count = 0;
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
        put(out, line.start, lost.start);
        fprintf(out, "%" PRIu64, run->lost);
        put(out, lost.end, line.end);
    } else if (wanted) {
        put(out, line.start, line.end);
    }
    if (type == TT_RUN_END)
        forget(stitch, run);
}

static void take_lost(stitched_run_t *run, uint64_t *next, number_t seq, line_t line, FILE *out)
{
    number_t count;
    if (!read_number(find(line, ",\"arg\":"), line, ",\"arg\":", &count) || seq.value + count.value <= *next)
        return;
    const uint64_t first = seq.value > *next ? seq.value : *next;
    *next = seq.value + count.value;
    run->lost += *next - first;
    put(out, line.start, seq.start);
    fprintf(out, "%" PRIu64 "%.*s%" PRIu64, first, (int)(count.start - seq.end), seq.end, *next - first);
    put(out, count.end, line.end);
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
    number_t core, seq;
    if (!read_number(type_end, line, "\",\"core\":", &core) || !read_number(core.end, line, ",\"seq\":", &seq) ||
        core.value >= TT_MAX_RINGS)
        return unwritten;
    uint64_t *const next = VECTOR_AT(&run->next_seq, core.value);
    const bool is_lost = starts_with(type, line, "lost\"");
    if (!is_lost && seq.value >= *next) {
        *next = seq.value + 1;
        return unwritten;
    }
    put(out, unwritten, line.start);
    if (is_lost)
        take_lost(run, next, seq, line, out);
    return line.end;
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
    while (stitch->runs.count)
        forget(stitch, stitch->runs.items);
    VECTOR_FREE(&stitch->runs);
}
