#include "analysis/read/names_file.h"

#include "analysis/read/catalog.h"
#include "analysis/read/folder.h"
#include "base/alloc.h"

#include <zstd.h>

enum { LARGEST_TEXT = 128 << 20, LONGEST_TEXT = 8192 };

static const char damaged[] = "it is damaged";

typedef struct {
    uint32_t ours, depth;
} read_frame_t;

typedef struct {
    modules_t *modules;
    uint32_t layout;
    bool is_trial; /* the first of two passes, which only checks */
    text_t line;   /* what is left of it */
    bool is_bad;
    VECTOR(uint32_t) texts;
    VECTOR(read_frame_t) frames;
    uint32_t module; /* 0: its addresses are not wanted */
    uint64_t address;
} parser_t;

static text_t take_until(text_t *text, char end)
{
    const char *const stop = memchr(text->start, end, text->length);
    const text_t taken = {text->start, stop ? (size_t)(stop - text->start) : text->length};
    const size_t step = taken.length + (stop != NULL);
    *text = (text_t){text->start + step, text->length - step};
    return taken;
}

/* 0 if it is not a number up to `most`. */
static uint64_t take_number(parser_t *parser, uint64_t most)
{
    const text_t cell = take_until(&parser->line, '\t');
    unsigned __int128 number = 0;
    size_t at = 0;
    for (; at < cell.length && is_digit(cell.start[at]) && number <= most; at++)
        number = number * 10 + (unsigned)(cell.start[at] - '0');
    parser->is_bad |= at == 0 || at < cell.length || number > most;
    return parser->is_bad ? 0 : (uint64_t)number;
}

static uint32_t take_text(parser_t *parser)
{
    return parser->texts.items[take_number(parser, parser->texts.count - 1)];
}

static read_frame_t take_frame(parser_t *parser)
{
    return parser->frames.items[take_number(parser, parser->frames.count - 1)];
}

static bool take_match(parser_t *parser, const char *expected)
{
    char *const printable = text_printable(text_of(expected));
    const bool matches = text_is_word(take_until(&parser->line, '\t'), printable);
    free(printable);
    return matches;
}

static void read_text(parser_t *parser)
{
    parser->is_bad |= parser->line.length == 0 || parser->line.length > LONGEST_TEXT;
    VECTOR_PUSH(&parser->texts, parser->is_trial ? 1 : intern_printable(&parser->modules->texts, parser->line));
}

static void read_frame(parser_t *parser)
{
    source_frame_t frame = {.function = take_text(parser)};
    frame.file = take_text(parser);
    frame.line = (uint32_t)take_number(parser, UINT32_MAX);
    frame.flags = (uint32_t)take_number(parser, UINT32_MAX) & FRAME_FLAGS;
    const read_frame_t caller = take_frame(parser);
    frame.caller = caller.ours;
    parser->is_bad |= !frame.function || caller.depth >= DEEPEST_INLINING;
    VECTOR_PUSH(&parser->frames,
                (read_frame_t){parser->is_trial ? 0 : modules_add_frame(parser->modules, frame), caller.depth + 1});
}

static void read_module(parser_t *parser)
{
    const lack_t lack = (lack_t)take_number(parser, LACK_COUNT - 1);
    const text_t build_id = take_until(&parser->line, '\t');
    const uint32_t module = layout_module(parser->modules, parser->layout, take_until(&parser->line, '\t'));
    const bool is_wanted = module && !parser->is_trial &&
                           text_is_word(build_id, parser->modules->all.items[module].recorded.build_id) &&
                           module_accepts_stored(parser->modules, module, lack);
    parser->module = is_wanted ? module : 0;
    parser->address = 0;
}

static void read_address(parser_t *parser)
{
    parser->address += take_number(parser, UINT64_MAX);
    meanings_t meanings = {.known = (1u << MEANING_COUNT) - 1};
    for (meaning_t meaning = 0; meaning < MEANING_COUNT; meaning++)
        meanings.frames[meaning] = take_frame(parser).ours;
    if (parser->module)
        module_learn(parser->modules, parser->module, parser->address, meanings);
}

/* Other kinds of line, and further cells, are left for later releases. */
static bool read_lines(parser_t parser, text_t text)
{
    static const struct {
        const char *kind;
        void (*read)(parser_t *);
    } kinds[] = {{"text", read_text}, {"frame", read_frame}, {"module", read_module}, {"address", read_address}};
    VECTOR_PUSH(&parser.texts, 0);
    VECTOR_PUSH(&parser.frames, (read_frame_t){0});
    while (text.length && !parser.is_bad) {
        parser.line = take_until(&text, '\n');
        const text_t kind = take_until(&parser.line, '\t');
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (text_is_word(kind, kinds[i].kind))
                kinds[i].read(&parser);
    }
    VECTOR_FREE(&parser.texts);
    VECTOR_FREE(&parser.frames);
    return !parser.is_bad;
}

const char *names_file_parse(modules_t *modules, text_t text, const run_t *run, uint32_t layout)
{
    parser_t heading = {.line = take_until(&text, '\n')};
    if (!take_match(&heading, "symbols"))
        return damaged;
    if (!take_match(&heading, "1"))
        return "a newer ticktrail wrote it";
    if (!take_match(&heading, run_text(run, "id", "")))
        return "it belongs to another run";
    if (!read_lines((parser_t){.modules = modules, .layout = layout, .is_trial = true}, text))
        return damaged;
    read_lines((parser_t){.modules = modules, .layout = layout}, text);
    return NULL;
}

const char *names_file_load(modules_t *modules, const char *folder, const run_t *run, uint32_t layout)
{
    char *const path = xprintf("%s/" NAMES_FILE, folder);
    const char *problem;
    size_t size;
    char *const packed = read_whole_file(path, &size, &problem);
    free(path);
    if (!packed)
        return problem;
    const unsigned long long length = ZSTD_getFrameContentSize(packed, size);
    char *const text = length <= LARGEST_TEXT ? xcalloc(length + 1, 1) : NULL;
    problem = text && ZSTD_decompress(text, length, packed, size) == length
                  ? names_file_parse(modules, (text_t){text, length}, run, layout)
                  : damaged;
    free(text);
    free(packed);
    return problem;
}
