#include "daemon/retention/recovery.h"

#include "base/alloc.h"
#include "daemon/io/lock.h"
#include "daemon/io/log.h"
#include "daemon/retention/recount.h"
#include "daemon/run/describe.h"
#include "daemon/run/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINES_PER_STEP 256
#define UNLOCKABLE_PATIENCE_S 600
#define REASON "its collector was lost, and so was the program; how many events came after these is not known"
#define REASON_OUT_OF_SIGHT "its collector was lost, and the next could not see whether the program lives"
#define REASON_WITHOUT_LEDGER "its collector was lost, and the ledger of its closed parts is missing"

#define EACH_FORMAT(recovery, format) EACH_FORMAT_IN((recovery)->parts.formats, format)
#define EACH_TEXT_FORMAT(recovery, format) EACH_TEXT_FORMAT_IN((recovery)->parts.formats, format)

struct recovery {
    cJSON *document;
    columns_t columns;
    label_t *program;
    parts_t parts;
    bool has_ledger, may_be_alive, gave_up;
    recount_t kept; /* up to the last line or row group that every format has whole */
    recount_t next; /* with the row group whose lines are being looked for */
    uint64_t lines_owed;
    bool keeps_end; /* run_end, since a row group cannot be cut */
    int parquet_fd;
    parquet_file_t parquet;
    size_t group;
    FILE *files[TT_FORMAT_COUNT];
    char line[EVENT_MOST_BYTES];
};

bool recovery_is_due(const cJSON *document)
{
    return !strcmp(document_text(document, "state"), run_outcome_names[RUN_RUNNING]);
}

static int rewrite(int folder, cJSON *document)
{
    char *const text = describe_print(document, true);
    const int error = folder_write(folder, "run.json", text);
    free(text);
    return error;
}

bool recovery_give_up_on(int folder, const cJSON *document)
{
    cJSON *const copy = cJSON_Duplicate(document, true), *const totals = cJSON_GetObjectItem(copy, "totals");
    cJSON_DeleteItemFromObject(copy, "resumable");
    if (cJSON_IsObject(totals))
        describe_unknown_rest(totals, false);
    return rewrite(folder, copy) == 0; /* or else the next survey tries again */
}

/* Where locks do not work, only a long silence shows that no collector is writing. */
static bool may_have_writer(int fd)
{
    const lock_state_t lock = lock_probe(fd);
    struct stat status;
    return lock == LOCK_IS_HELD || (lock == LOCK_IS_UNKNOWN &&
                                    (fstat(fd, &status) != 0 || time(NULL) - status.st_mtime < UNLOCKABLE_PATIENCE_S));
}

static void read_shape(recovery_t *recovery)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(recovery->document, "formats"))
    {
        uint32_t format = 0;
        if (cJSON_IsString(item) && tt_parse_formats(item->valuestring, &format))
            recovery->parts.formats |= format;
    }
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(recovery->document, "counters"))
    {
        if (recovery->columns.count < TT_MAX_COUNTERS)
            snprintf(recovery->columns.name[recovery->columns.count++], COUNTER_NAME_BYTES, "%s",
                     document_text(item, "name"));
    }
    const char *const program = document_text(recovery->document, "program");
    recovery->program = label_new("name", strlen(program) <= TT_MAX_NAME_LENGTH ? program : "program");
    recovery->parts.program = recovery->program;
    recovery->parts.columns = &recovery->columns;
}

/* Also finishes a rotation that was interrupted. */
static void count_closed_parts(recovery_t *recovery)
{
    const int folder = recovery->parts.folder;
    uint32_t closed = 0, part = 0;
    DIR *const listing = parts_list(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (part_classify(entry->d_name, &part) == FILE_OF_EVENTS && part != PART_OPEN && part >= closed)
            closed = part + 1;
    if (listing)
        closedir(listing);
    recovery->has_ledger = listing && (!closed || parts_read_ledger(folder, closed - 1, &recovery->kept.filed));
    filed_begin_part(&recovery->kept.filed);
    if (!closed || !recovery->parts.formats)
        return;
    /* The first format's file is renamed first, and made again only after the others. */
    const tt_format_t first = (tt_format_t)__builtin_ctz(recovery->parts.formats);
    char open_name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
    part_name(PART_OPEN, first, open_name);
    if (faccessat(folder, open_name, F_OK, 0) == 0)
        return;
    EACH_FORMAT(recovery, format)
    {
        part_name(PART_OPEN, format, open_name);
        part_name(closed - 1, format, closed_name);
        if (faccessat(folder, closed_name, F_OK, AT_SYMLINK_NOFOLLOW) != 0) /* NFS has no RENAME_NOREPLACE */
            renameat(folder, open_name, folder, closed_name);
    }
}

/* Its length, or 0 if it is not whole. After a power cut, zeros may stand where lines were. */
static size_t read_line(recovery_t *recovery, tt_format_t format)
{
    FILE *const file = recovery->files[format];
    const size_t length = file && fgets(recovery->line, sizeof recovery->line, file) ? strlen(recovery->line) : 0;
    return length && recovery->line[length - 1] == '\n' ? length : 0;
}

static uint64_t size_of(FILE *file)
{
    struct stat status;
    return file && fstat(fileno(file), &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* All files are made before any is written, so one that is missing beside a written one was deleted. */
static void forget_deleted_formats(recovery_t *recovery)
{
    uint32_t present = 0;
    bool is_written = false;
    EACH_FORMAT(recovery, format)
    {
        present |= recovery->files[format] ? 1u << format : 0;
        is_written |= size_of(recovery->files[format]) > 0;
    }
    recovery->parts.formats = is_written ? present : recovery->parts.formats;
}

static void find_groups(recovery_t *recovery)
{
    FILE *const file = recovery->files[TT_FORMAT_PARQUET];
    if (!file)
        return;
    recovery->parquet_fd = fileno(file);
    recovery->parquet =
        (parquet_file_t){.read = parquet_read_descriptor, .source = &recovery->parquet_fd, .size = size_of(file)};
    parquet_file_walk(&recovery->parquet, NULL);
}

/* False if a file cannot be read, or a dead collector's write is still under way. */
static bool open_files(recovery_t *recovery)
{
    EACH_FORMAT(recovery, format)
    {
        char name[PART_NAME_BYTES];
        part_name(PART_OPEN, format, name);
        const int fd = openat(recovery->parts.folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0)
            return false;
        if (may_have_writer(fd) || !(recovery->files[format] = fdopen(fd, "r"))) {
            close(fd);
            return false;
        }
    }
    forget_deleted_formats(recovery);
    find_groups(recovery);
    recovery->kept.filed.size[TT_FORMAT_CSV] = read_line(recovery, TT_FORMAT_CSV);
    if (!recovery->kept.filed.size[TT_FORMAT_CSV] && recovery->files[TT_FORMAT_CSV])
        fseek(recovery->files[TT_FORMAT_CSV], 0, SEEK_END);
    return true;
}

recovery_t *recovery_begin(int folder, const cJSON *document, bool may_be_alive)
{
    if (lock_probe(folder) == LOCK_IS_HELD)
        return NULL;
    recovery_t *const recovery = xcalloc(1, sizeof *recovery);
    recovery->parts.folder = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    recovery->document = cJSON_Duplicate(document, true);
    recovery->may_be_alive = may_be_alive;
    read_shape(recovery);
    count_closed_parts(recovery);
    if (recovery->parts.formats && open_files(recovery))
        return recovery;
    recovery_free(recovery);
    return NULL;
}

void recovery_free(recovery_t *recovery)
{
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++)
        if (recovery->files[format])
            fclose(recovery->files[format]);
    if (recovery->parts.folder >= 0)
        close(recovery->parts.folder);
    parquet_file_free(&recovery->parquet);
    cJSON_Delete(recovery->document);
    free(recovery->program);
    free(recovery);
}

const char *recovery_run_id(const recovery_t *recovery)
{
    return document_text(recovery->document, "id");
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

/* False at the end of what can be kept. A run_end line is noted, and written again. */
static bool count_line(recovery_t *recovery, tt_format_t format)
{
    const char *const line = recovery->line, *const type_text = field(line, format, TT_COLUMN_TYPE);
    const uint32_t type = tt_type_from_text(type_text, word_length(type_text));
    const bool is_own = type == TT_LOST || type == TT_RUN_END;
    const char *const name = is_own ? field(line, format, TT_COLUMN_NAME) : "";
    recount_event(&recovery->kept, type, type ? strtoull(field(line, format, TT_COLUMN_TS), NULL, 10) : 0, name,
                  word_length(name), is_own ? strtoull(field(line, format, TT_COLUMN_ARG), NULL, 10) : 0);
    return type && type != TT_RUN_END;
}

static bool take_line(recovery_t *recovery)
{
    size_t lengths[TT_FORMAT_COUNT] = {0};
    tt_format_t last = 0;
    EACH_TEXT_FORMAT(recovery, format)
    {
        if (!(lengths[last = format] = read_line(recovery, format)))
            return false;
    }
    if (!count_line(recovery, last))
        return false;
    EACH_TEXT_FORMAT(recovery, format)
    {
        recovery->kept.filed.size[format] += lengths[format];
    }
    return true;
}

static bool take_lines(recovery_t *recovery)
{
    int lines = 0;
    while (lines < LINES_PER_STEP && take_line(recovery))
        lines++;
    return lines == LINES_PER_STEP;
}

/* Reads a row group, or some of the lines that the other formats must have for it to be kept. */
static bool take_rows(recovery_t *recovery)
{
    const parquet_file_t *const parquet = &recovery->parquet;
    if (!recovery->lines_owed) {
        recovery->next = recovery->kept;
        if (recovery->keeps_end || recovery->group == parquet->groups.count ||
            !recount_group(&recovery->next, &recovery->parquet, recovery->group))
            return false;
        const parquet_group_t *const group = &parquet->groups.items[recovery->group++];
        recovery->next.filed.parquet_size = group->frame_end;
        recovery->lines_owed = recovery->parts.formats == 1u << TT_FORMAT_PARQUET ? 0 : group->rows;
    }
    for (int lines = 0; lines < LINES_PER_STEP && recovery->lines_owed; lines++, recovery->lines_owed--) {
        EACH_TEXT_FORMAT(recovery, format)
        {
            const size_t length = read_line(recovery, format);
            if (!length)
                return false;
            recovery->next.filed.size[format] += length;
        }
    }
    if (!recovery->lines_owed)
        recovery->kept = recovery->next;
    recovery->keeps_end = recovery->kept.filed.state != RUN_RUNNING;
    return true;
}

/* Without the ledger the lost total is not known, so there is no run_end. */
static int end_files(const recovery_t *recovery, filed_t *kept)
{
    const label_t *const state = &run_outcome_labels[kept->state];
    const event_t events[] = {{.type = TT_RUN_START, .core = EVENT_NO_CORE, .name = recovery->program},
                              {.type = TT_RUN_END,
                               .core = EVENT_NO_CORE,
                               .ts = recovery->kept.last_ts,
                               .name = state,
                               .arg = filed_lost(kept)}};
    const size_t first = kept->began ? 1 : 0, count = recovery->has_ledger && !recovery->keeps_end ? 2 - first : 0;
    int error = 0;
    EACH_FORMAT(recovery, format)
    {
        char name[PART_NAME_BYTES];
        part_name(PART_OPEN, format, name);
        kept->bytes += *filed_size(kept, format);
        if (!error)
            error = parts_append(&recovery->parts, name, format, *filed_size(kept, format), events + first, count,
                                 &kept->bytes);
    }
    return error;
}

static int end_document(recovery_t *recovery, const filed_t *kept)
{
    cJSON *const document = recovery->document;
    cJSON_DeleteItemFromObject(document, "state");
    cJSON_DeleteItemFromObject(document, "totals");
    cJSON_AddStringToObject(document, "state", run_outcome_names[kept->state]);
    const char *const reason = recovery->may_be_alive ? REASON_OUT_OF_SIGHT : REASON;
    if (kept->state == RUN_INCOMPLETE)
        cJSON_AddStringToObject(document, "reason", recovery->has_ledger ? reason : REASON_WITHOUT_LEDGER);
    if (kept->state == RUN_INCOMPLETE && recovery->may_be_alive)
        cJSON_AddTrueToObject(document, "resumable");
    cJSON *const totals = recovery->has_ledger ? describe_totals(document, kept, recovery->kept.last_ts) : NULL;
    if (totals && kept->state == RUN_INCOMPLETE)
        describe_unknown_rest(totals, false);
    return rewrite(recovery->parts.folder, cJSON_Duplicate(document, true));
}

static int end_run(recovery_t *recovery)
{
    EACH_FORMAT(recovery, format)
    {
        if (recovery->files[format] && ferror(recovery->files[format]))
            return EIO;
    }
    if (recovery->parquet.error)
        return recovery->parquet.error;
    removed_t removed = {0};
    int error = parts_recall_removed(&recovery->parts, &removed);
    filed_t kept = parts_kept(recovery->kept.filed, &removed);
    kept.state = kept.state == RUN_RUNNING ? RUN_INCOMPLETE : kept.state;
    error = error ? error : end_files(recovery, &kept);
    error = error ? error : end_document(recovery, &kept);
    recovery->gave_up = !error && kept.state == RUN_INCOMPLETE && !recovery->may_be_alive;
    return error;
}

bool recovery_gave_up(const recovery_t *recovery)
{
    return recovery->gave_up;
}

bool recovery_step(recovery_t *recovery)
{
    if (recovery->parts.formats >> TT_FORMAT_PARQUET & 1 ? take_rows(recovery) : take_lines(recovery))
        return true;
    const int error = end_run(recovery);
    const char *const name = document_text(recovery->document, "run");
    if (error)
        log_warning("cannot close %s, which an earlier collector left open: %s", name, strerror(error));
    else
        log_note("%s cannot be resumed: closed as %s", name, document_text(recovery->document, "state"));
    return false;
}
