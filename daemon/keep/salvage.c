#include "daemon/keep/salvage.h"

#include "daemon/describe.h"
#include "daemon/keep/origin.h"
#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINES_PER_STEP 256
#define REASON "its collector was lost, and so was the program; how many events came after these is not known"
#define REASON_OUT_OF_SIGHT "its collector was lost, and the next could not see whether the program lives"
#define REASON_WITHOUT_LEDGER "its collector was lost, and the ledger of its closed parts is missing"

#define EACH_FORMAT(salvage, format)                                                                                   \
    for (tt_format_t format = 0; (format) < TT_FORMAT_COUNT; (format)++)                                               \
        if ((salvage)->parts.formats >> (format)&1)

struct salvage {
    cJSON *document;
    columns_t columns;
    label_t *program;
    parts_t parts;
    bool has_ledger, may_be_alive;
    filed_t filed; /* up to the last line that every format has whole */
    uint64_t last_ts;
    FILE *files[TT_FORMAT_COUNT];
    char line[EVENT_MOST_BYTES];
};

static bool is_locked(int fd)
{
    if (flock(fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

static void read_shape(salvage_t *salvage)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(salvage->document, "formats"))
    {
        uint32_t format = 0;
        if (cJSON_IsString(item) && tt_parse_formats(item->valuestring, &format))
            salvage->parts.formats |= format;
    }
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(salvage->document, "counters"))
    {
        if (salvage->columns.count < TT_MAX_COUNTERS)
            snprintf(salvage->columns.name[salvage->columns.count++], COUNTER_NAME_BYTES, "%s",
                     document_text(item, "name"));
    }
    const char *const program = document_text(salvage->document, "program");
    salvage->program = label_new("name", strlen(program) <= TT_MAX_NAME_LENGTH ? program : "program");
    salvage->parts.program = salvage->program;
    salvage->parts.columns = &salvage->columns;
}

/* Also finishes a rotation that was interrupted. */
static void count_closed_parts(salvage_t *salvage)
{
    const int folder = salvage->parts.folder;
    uint32_t closed = 0, part = 0;
    DIR *const listing = parts_list(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (part_classify(entry->d_name, &part) == FILE_OF_EVENTS && part != PART_OPEN && part >= closed)
            closed = part + 1;
    if (listing)
        closedir(listing);
    salvage->has_ledger = listing && (!closed || parts_read_ledger(folder, closed - 1, &salvage->filed));
    memset(salvage->filed.size, 0, sizeof salvage->filed.size);
    char open_name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
    part_name(PART_OPEN, TT_FORMAT_CSV, open_name);
    /* The CSV file is renamed first, and made again only after the other. */
    if (closed && salvage->parts.formats >> TT_FORMAT_CSV & 1 && faccessat(folder, open_name, F_OK, 0) != 0) {
        part_name(PART_OPEN, TT_FORMAT_JSONL, open_name);
        part_name(closed - 1, TT_FORMAT_JSONL, closed_name);
        renameat2(folder, open_name, folder, closed_name, RENAME_NOREPLACE);
    }
}

/* Its length, or 0 if it is not whole. After a power cut, zeros may stand where lines were. */
static size_t read_line(salvage_t *salvage, tt_format_t format)
{
    FILE *const file = salvage->files[format];
    const size_t length = file && fgets(salvage->line, sizeof salvage->line, file) ? strlen(salvage->line) : 0;
    return length && salvage->line[length - 1] == '\n' ? length : 0;
}

/* Both files are made before either is written, so one that is missing beside a written one was deleted. */
static void forget_deleted_format(salvage_t *salvage)
{
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++) {
        FILE *const file = salvage->files[format], *const other = salvage->files[TT_FORMAT_COUNT - 1 - format];
        struct stat status;
        if (file && !other && fstat(fileno(file), &status) == 0 && status.st_size > 0)
            salvage->parts.formats = 1u << format;
    }
}

/* False if a file cannot be read, or a dead collector's write is still under way. */
static bool open_files(salvage_t *salvage)
{
    EACH_FORMAT(salvage, format)
    {
        char name[PART_NAME_BYTES];
        part_name(PART_OPEN, format, name);
        const int fd = openat(salvage->parts.folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0)
            return false;
        if (is_locked(fd) || !(salvage->files[format] = fdopen(fd, "r"))) {
            close(fd);
            return false;
        }
    }
    forget_deleted_format(salvage);
    salvage->filed.size[TT_FORMAT_CSV] = read_line(salvage, TT_FORMAT_CSV);
    if (!salvage->filed.size[TT_FORMAT_CSV] && salvage->files[TT_FORMAT_CSV])
        fseek(salvage->files[TT_FORMAT_CSV], 0, SEEK_END);
    return true;
}

salvage_t *salvage_begin(int folder, const cJSON *document, bool may_be_alive)
{
    if (is_locked(folder))
        return NULL;
    salvage_t *const salvage = allocate(sizeof *salvage);
    salvage->parts.folder = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    salvage->document = cJSON_Duplicate(document, true);
    salvage->may_be_alive = may_be_alive;
    read_shape(salvage);
    count_closed_parts(salvage);
    if (salvage->parts.formats && open_files(salvage))
        return salvage;
    salvage_free(salvage);
    return NULL;
}

void salvage_free(salvage_t *salvage)
{
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++)
        if (salvage->files[format])
            fclose(salvage->files[format]);
    if (salvage->parts.folder >= 0)
        close(salvage->parts.folder);
    cJSON_Delete(salvage->document);
    free(salvage->program);
    free(salvage);
}

const char *salvage_run_id(const salvage_t *salvage)
{
    return document_text(salvage->document, "id");
}

/* Where a field's value starts. Good for the fields before `name`, and for all in the collector's own lines. */
static const char *field(const char *line, tt_format_t format, tt_column_t column)
{
    if (format == TT_FORMAT_CSV) {
        for (tt_column_t passed = 0; passed < column && *line; line++)
            passed += *line == ',';
        return line;
    }
    const char *const key = strstr(line, tt_columns[column].heading), *const colon = key ? strchr(key, ':') : NULL;
    return colon ? colon + 1 + (colon[1] == '"') : "";
}

static size_t word_length(const char *text)
{
    return strcspn(text, ",\"\n");
}

static uint32_t word_index(const char *text, const char *const *words, uint32_t count, uint32_t otherwise)
{
    for (uint32_t i = 0; i < count; i++)
        if (word_length(text) == strlen(words[i]) && !strncmp(text, words[i], strlen(words[i])))
            return i;
    return otherwise;
}

/* False at the end of what can be kept. A run_end line is noted, and written again. */
static bool count_line(salvage_t *salvage, tt_format_t format)
{
    const char *const line = salvage->line, *const type_text = field(line, format, TT_COLUMN_TYPE);
    const uint32_t type = tt_type_from_text(type_text, word_length(type_text));
    const uint64_t ts = type ? strtoull(field(line, format, TT_COLUMN_TS), NULL, 10) : 0;
    filed_t *const filed = &salvage->filed;
    salvage->last_ts = ts > salvage->last_ts ? ts : salvage->last_ts;
    filed->began |= type == TT_RUN_START;
    filed->written += tt_type_is(type, TT_TRAIT_RECORDED);
    if (type == TT_LOST)
        filed->lost[word_index(field(line, format, TT_COLUMN_NAME), lost_place_names, LOST_READER, LOST_RING)] +=
            strtoull(field(line, format, TT_COLUMN_ARG), NULL, 10);
    if (type == TT_RUN_END)
        filed->state = word_index(field(line, format, TT_COLUMN_NAME), run_state_names, RUN_STATES, RUN_INCOMPLETE);
    return type && type != TT_RUN_END;
}

static bool take_line(salvage_t *salvage)
{
    size_t lengths[TT_FORMAT_COUNT] = {0};
    tt_format_t last = 0;
    EACH_FORMAT(salvage, format)
    {
        if (!(lengths[last = format] = read_line(salvage, format)))
            return false;
    }
    if (!count_line(salvage, last))
        return false;
    EACH_FORMAT(salvage, format)
    {
        salvage->filed.size[format] += lengths[format];
    }
    return true;
}

/* Without the ledger the lost total is not known, so there is no run_end. */
static int end_files(const salvage_t *salvage, filed_t *kept)
{
    label_t *const state = label_new("name", run_state_names[kept->state]);
    const event_t events[] = {
        {.type = TT_RUN_START, .core = EVENT_NO_CORE, .name = salvage->program},
        {.type = TT_RUN_END, .core = EVENT_NO_CORE, .ts = salvage->last_ts, .name = state, .arg = filed_lost(kept)}};
    const size_t first = kept->began ? 1 : 0, count = salvage->has_ledger ? 2 - first : 0;
    int error = 0;
    EACH_FORMAT(salvage, format)
    {
        char name[PART_NAME_BYTES];
        part_name(PART_OPEN, format, name);
        kept->bytes += kept->size[format];
        if (!error)
            error =
                parts_append(&salvage->parts, name, format, kept->size[format], events + first, count, &kept->bytes);
    }
    free(state);
    return error;
}

static int end_document(salvage_t *salvage, const filed_t *kept)
{
    cJSON *const document = salvage->document;
    cJSON_DeleteItemFromObject(document, "state");
    cJSON_DeleteItemFromObject(document, "totals");
    cJSON_AddStringToObject(document, "state", run_state_names[kept->state]);
    const char *const reason = salvage->may_be_alive ? REASON_OUT_OF_SIGHT : REASON;
    if (kept->state == RUN_INCOMPLETE)
        cJSON_AddStringToObject(document, "reason", salvage->has_ledger ? reason : REASON_WITHOUT_LEDGER);
    if (kept->state == RUN_INCOMPLETE && salvage->may_be_alive)
        cJSON_AddTrueToObject(document, "resumable");
    if (salvage->has_ledger)
        describe_totals(document, kept, salvage->last_ts);
    char *const text = describe_print(cJSON_Duplicate(document, true), true);
    const int error = folder_write(salvage->parts.folder, "run.json", text);
    free(text);
    return error;
}

static int end_run(salvage_t *salvage)
{
    EACH_FORMAT(salvage, format)
    {
        if (salvage->files[format] && ferror(salvage->files[format]))
            return EIO;
    }
    removed_t removed = {0};
    int error = parts_recall_removed(&salvage->parts, &removed);
    filed_t kept = parts_kept(salvage->filed, &removed);
    kept.state = kept.state == RUN_RUNNING ? RUN_INCOMPLETE : kept.state;
    error = error ? error : end_files(salvage, &kept);
    return error ? error : end_document(salvage, &kept);
}

bool salvage_step(salvage_t *salvage)
{
    int lines = 0;
    while (lines < LINES_PER_STEP && take_line(salvage))
        lines++;
    if (lines == LINES_PER_STEP)
        return true;
    const int error = end_run(salvage);
    const char *const name = document_text(salvage->document, "run");
    if (error)
        log_warning("cannot close %s, which an earlier collector left open: %s", name, strerror(error));
    else
        log_note("%s cannot be resumed: closed as %s", name, document_text(salvage->document, "state"));
    return false;
}
