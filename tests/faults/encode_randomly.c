/* encode_randomly SEED: writes random events to events.csv, .jsonl and .parquet, and each one's raw name, in hex, to
 * `names`. Checks each JSON line against the event, with cJSON's parser and printf's digits. */
#include "daemon/store/whole.h"
#include "tests/check.h"
#include "tests/faults/chance.h"

#include <cjson/cJSON.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define CHUNKS 40

static encoder_t *encoder;

/* Of every width, and often at its edge. */
static uint64_t any_number(void)
{
    uint64_t power = 1;
    for (uint64_t digits = below(20); digits; digits--)
        power *= 10;
    const uint64_t choices[] = {0, power - 1, power, power + 1, below(power), any_bits() >> below(64), UINT64_MAX};
    return choices[below(sizeof choices / sizeof choices[0])];
}

static label_t *any_label(const char *key, FILE *raw)
{
    static const char *const pieces[] = {"a",
                                         ",",
                                         "\"",
                                         "'",
                                         "=",
                                         "+",
                                         "-",
                                         "@",
                                         "\\",
                                         " ",
                                         "\r\n",
                                         "é",
                                         "€",
                                         "😀",
                                         "\xc2\x85",
                                         "\xc0\xaf",
                                         "\xed\xa0\x80",
                                         "\xf4\x90\x80\x80"};
    char bytes[TT_MAX_NAME_LENGTH + 4];
    const bool is_longest = below(100) == 0;
    const size_t length = is_longest ? TT_MAX_NAME_LENGTH : below(4) ? below(8) : below(100);
    for (char *end = bytes; end < bytes + length;) {
        if (is_longest || below(4) == 0)
            *end++ = (char)below(is_longest ? ' ' : 256);
        else
            end = stpcpy(end, pieces[below(sizeof pieces / sizeof pieces[0])]);
    }
    for (size_t i = 0; raw && i <= length; i++)
        i < length ? fprintf(raw, "%02x", (unsigned char)bytes[i]) : fputc('\n', raw);
    char *const text = text_printable(bytes, length);
    label_t *const label = length ? label_new(key, text) : NULL;
    free(text);
    return label;
}

/* Half the time close to the one before, since the encoder remembers digits from line to line. */
static event_t any_event(const event_t *before, FILE *names)
{
    event_t event = {.measured = (uint8_t)below(16),
                     .core = (uint16_t)(below(9) ? below(below(2) ? 12 : TT_MAX_RINGS) : EVENT_NO_CORE),
                     .tid = below(2) ? before->tid : (uint32_t)any_number(),
                     .seq = below(2) ? before->seq + 1 : any_number(),
                     .ts = below(2) ? before->ts + below(3) : any_number(),
                     .vp = any_number(),
                     .unit = any_number(),
                     .arg = any_number(),
                     .name = any_label("name", names),
                     .site = any_label("site", NULL)};
    while (!tt_types[event.type].text)
        event.type = (uint8_t)below(TT_TYPE_LIMIT);
    for (size_t i = 0; i < TT_MAX_COUNTERS; i++)
        event.counters[i] = any_number();
    return event;
}

/* Both take the key out of the object. cJSON rounds large integers, so their digits are looked for in the line. */
static void check_number(cJSON *object, const char *line, const char *key, bool is_present, uint64_t value)
{
    char text[128];
    const int length = snprintf(text, sizeof text, ",\"%s\":%" PRIu64, key, value);
    const cJSON *const item = cJSON_GetObjectItemCaseSensitive(object, key);
    const char *const found = strstr(line, text);
    CHECK(is_present ? item && item->valuedouble == (double)value && found && strchr(",}", found[length]) : !item);
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}

static void check_text(cJSON *object, const char *key, const char *expected)
{
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    CHECK(expected ? text && strcmp(text, expected) == 0 : !text);
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}

static void check_line(const columns_t *columns, const event_t *event, const char *start, const char *end)
{
    char *const line = strndup(start, (size_t)(end - start));
    cJSON *const object = cJSON_ParseWithOpts(line, NULL, true);
    CHECK(object && strchr(line, '\n') == line + (end - start) - 1);
    const bool has_core = event->core != EVENT_NO_CORE;
    check_text(object, "type", tt_types[event->type].text);
    check_text(object, "name", event->name ? event->name->plain : NULL);
    check_text(object, "site", event->site ? event->site->plain : NULL);
    check_number(object, line, "core", has_core, event->core);
    check_number(object, line, "seq", has_core && tt_type_is(event->type, TT_TRAIT_SEQ), event->seq);
    check_number(object, line, "ts", true, event->ts);
    check_number(object, line, "tid", event->tid, event->tid);
    check_number(object, line, "vp", event->vp, event->vp);
    check_number(object, line, "unit", (event->vp || event->type == TT_FRAME) && event->unit != TT_NO_UNIT,
                 event->unit);
    check_number(object, line, "arg", event->arg || tt_types[event->type].has_arg, event->arg);
    for (uint32_t i = 0; i < columns->count; i++)
        check_number(object, line, columns->name[i], event->measured >> i & 1, event->counters[i]);
    CHECK(!object->child);
    cJSON_Delete(object);
    free(line);
}

/* Into just the room that event.h promises, so that ASan sees any more. A format alone must give the same bytes. */
static void encode_chunk(const columns_t *columns, const event_t *events, FILE *const *files)
{
    size_t room = 0;
    for (const event_t *event = events; event < events + EVENT_CHUNK; event++) {
        const size_t name = event->name ? event->name->json_length : 0,
                     site = event->site ? event->site->json_length : 0;
        CHECK(name <= EVENT_LABEL_BYTES && site <= EVENT_LABEL_BYTES);
        room += EVENT_FIXED_BYTES + name + site;
    }
    const output_t start = {{malloc(room), malloc(room)}};
    output_t end = start;
    const char *lines[EVENT_CHUNK + 1];
    encode_events(encoder, columns, events, EVENT_CHUNK, &end, lines);
    for (size_t i = 0; i < EVENT_CHUNK; i++)
        check_line(columns, &events[i], lines[i], lines[i + 1]);
    for (tt_format_t format = 0; format < TT_TEXT_FORMATS; format++) {
        const size_t length = (size_t)(end.at[format] - start.at[format]);
        char *const text = malloc(room);
        output_t alone = {0};
        alone.at[format] = text;
        encode_events(encoder, columns, events, EVENT_CHUNK, &alone, NULL);
        CHECK(alone.at[format] == text + length && memcmp(text, start.at[format], length) == 0);
        CHECK(fwrite(text, 1, length, files[format]) == length);
        free(text);
        free(start.at[format]);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const long seed = strtol(argv[1], NULL, 10);
    srand48(seed);
    encoder = encoder_new();
    columns_t columns = {.count = (uint32_t)(seed % (TT_MAX_COUNTERS + 1))};
    for (uint32_t i = 0; i < columns.count; i++)
        memset(columns.name[i], 'a' + (int)i, below(2) ? COUNTER_NAME_BYTES - 1 : 1 + below(40));
    FILE *const files[] = {fopen("events.csv", "w"), fopen("events.jsonl", "w")}, *const names = fopen("names", "w");
    CHECK(files[0] && files[1] && names);
    char heading[EVENT_FIXED_BYTES];
    fwrite(heading, 1, (size_t)(encode_csv_heading(&columns, heading) - heading), files[TT_FORMAT_CSV]);
    whole_file_t *const table = whole_file_new(creat("events.parquet", 0644), TT_FORMAT_PARQUET, &columns);
    event_t events[EVENT_CHUNK] = {0};
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        for (size_t i = 0; i < EVENT_CHUNK; i++)
            events[i] = any_event(&events[i ? i - 1 : 0], names);
        encode_chunk(&columns, events, files);
        whole_file_add(table, events, EVENT_CHUNK);
        for (size_t i = 0; i < EVENT_CHUNK; i++) {
            free((void *)events[i].name);
            free((void *)events[i].site);
        }
    }
    return whole_file_close(table, &(uint64_t){0}) || fclose(files[0]) || fclose(files[1]) || fclose(names);
}
