#include "daemon/store/parts.h"

#include "base/alloc.h"
#include "daemon/io/log.h"
#include "daemon/store/groups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LEDGER_PREFIX ".ledger."
#define REMOVED_LEDGER ".removed"
#define DETACHED_PREFIX "detached."
#define SCRATCH_NAME ".stand-in"

void part_name(uint32_t part, tt_format_t format, char name[PART_NAME_BYTES])
{
    if (part == PART_OPEN)
        snprintf(name, PART_NAME_BYTES, "events.%s", tt_format_names[format]);
    else
        snprintf(name, PART_NAME_BYTES, "events.%u.%s", part, tt_format_names[format]);
}

static void ledger_name(uint32_t part, char name[PART_NAME_BYTES])
{
    snprintf(name, PART_NAME_BYTES, LEDGER_PREFIX "%u", part);
}

file_kind_t part_classify(const char *name, uint32_t *part)
{
    static const char *const documents[] = {"run.json", "schema.sql", ".new", REMOVED_LEDGER, SCRATCH_NAME};
    for (size_t i = 0; i < sizeof documents / sizeof documents[0]; i++)
        if (!strcmp(name, documents[i]))
            return FILE_OF_RUN;
    if (!strncmp(name, DETACHED_PREFIX, strlen(DETACHED_PREFIX)))
        return FILE_OF_RUN;
    const char *const digits = strpbrk(name, "0123456789");
    char ours[PART_NAME_BYTES];
    *part = digits ? (uint32_t)strtoul(digits, NULL, 10) : PART_OPEN;
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++) {
        part_name(*part, format, ours);
        const size_t length = strlen(ours);
        if (!strncmp(name, ours, length) && (!name[length] || !strcmp(name + length, ".zst")))
            return FILE_OF_EVENTS;
        if (*name == '.' && !strncmp(name + 1, ours, length) &&
            !strcmp(name + 1 + length, format == TT_FORMAT_PARQUET ? ".tmp" : ".zst.tmp"))
            return FILE_OF_PACKING;
    }
    ledger_name(*part, ours);
    return strcmp(name, ours) ? FILE_OF_STRANGER : FILE_OF_LEDGER;
}

DIR *parts_list(int folder)
{
    const int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *const listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (!listing && fd >= 0)
        close(fd);
    return listing;
}

bool parts_empty_folder(int folder)
{
    DIR *const listing = parts_list(folder);
    if (!listing)
        return false;
    bool emptied = true;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (part_classify(entry->d_name, &(uint32_t){0}) != FILE_OF_STRANGER && strcmp(entry->d_name, "run.json") != 0)
            emptied &= unlinkat(folder, entry->d_name, 0) == 0;
    closedir(listing);
    return emptied && (unlinkat(folder, "run.json", 0) == 0 || errno == ENOENT);
}

static int write_at(int folder, const char *name, uint64_t offset, const void *bytes, size_t length)
{
    const int fd = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644);
    if (fd < 0)
        return errno;
    errno = ENOSPC; /* for a short write */
    const bool whole = ftruncate(fd, (off_t)offset) == 0 && pwrite(fd, bytes, length, (off_t)offset) == (ssize_t)length;
    const int error = whole ? 0 : errno;
    if (error && ftruncate(fd, (off_t)offset) != 0)
        log_warning("cannot cut half a line off %s: %s", name, strerror(errno));
    close(fd);
    return error;
}

int parts_write_ledger(int folder, const checkpoint_t *at, uint32_t ring_count)
{
    char name[PART_NAME_BYTES];
    ledger_name(at->filed.part, name);
    return write_at(folder, name, 0, at, TT_CHECKPOINT_BYTES(ring_count));
}

/* To free, or NULL. Rings that the run does not have read as unused. */
static checkpoint_t *read_ledger(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    checkpoint_t *const ledger = xcalloc(1, TT_CHECKPOINT_BYTES(TT_MAX_RINGS));
    const ssize_t length = read(fd, ledger, TT_CHECKPOINT_BYTES(TT_MAX_RINGS));
    close(fd);
    if (length >= (ssize_t)TT_CHECKPOINT_BYTES(1) && ledger->filed.began && ledger->filed.state == RUN_RUNNING)
        return ledger;
    free(ledger);
    return NULL;
}

/* To free, or NULL. */
static checkpoint_t *ledger_of(int folder, uint32_t part)
{
    char name[PART_NAME_BYTES];
    ledger_name(part, name);
    checkpoint_t *ledger = read_ledger(folder, name);
    ledger = ledger ? ledger : read_ledger(folder, REMOVED_LEDGER);
    if (ledger && ledger->filed.part == part)
        return ledger;
    free(ledger);
    return NULL;
}

bool parts_read_ledger(int folder, uint32_t part, filed_t *filed)
{
    checkpoint_t *const ledger = ledger_of(folder, part);
    if (!ledger)
        return false;
    *filed = ledger->filed;
    free(ledger);
    return true;
}

static void detach(int folder, const char *name)
{
    const char *const extension = name + strlen("events") + strspn(name + strlen("events"), ".0123456789") - 1;
    char detached[2 * PART_NAME_BYTES];
    unsigned number = 0;
    do
        snprintf(detached, sizeof detached, DETACHED_PREFIX "%u%s", number++, extension);
    while (faccessat(folder, detached, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    renameat(folder, name, folder, detached);
}

checkpoint_t *parts_detach_open(int folder, uint32_t open_part)
{
    DIR *const listing = parts_list(folder);
    if (!listing)
        return NULL;
    uint32_t part = 0;
    bool has_last_closed = false;
    for (const struct dirent *entry; open_part && (entry = readdir(listing));)
        has_last_closed |= part_classify(entry->d_name, &part) == FILE_OF_EVENTS && part == open_part - 1;
    checkpoint_t *const ledger = has_last_closed ? ledger_of(folder, open_part - 1) : NULL;
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const file_kind_t kind = part_classify(entry->d_name, &part);
        if (kind == FILE_OF_EVENTS && (part >= open_part || !ledger))
            detach(folder, entry->d_name);
        else if (!ledger && (kind == FILE_OF_LEDGER || !strcmp(entry->d_name, REMOVED_LEDGER)))
            unlinkat(folder, entry->d_name, 0);
    }
    closedir(listing);
    return ledger;
}

static int append_group(const parts_t *parts, const char *name, uint64_t size, const event_t *events, size_t count,
                        uint64_t *bytes)
{
    groups_t groups = {0};
    const int fd = size ? openat(parts->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    int error = size && fd < 0 ? errno : groups_continue(&groups, parts->columns, fd, size);
    if (fd >= 0)
        close(fd);
    if (!error) {
        groups_add(&groups, events, count);
        groups_encode(&groups, true);
        error = write_at(parts->folder, name, size, groups.flying.items, groups.flying.count);
    }
    *bytes += groups.flying.count;
    groups_free(&groups);
    return error;
}

int parts_append(const parts_t *parts, const char *name, tt_format_t format, uint64_t size, const event_t *events,
                 size_t count, uint64_t *bytes)
{
    if (format == TT_FORMAT_PARQUET)
        return append_group(parts, name, size, events, count, bytes);
    char *const text = xcalloc(1, EVENT_MOST_BYTES + (count + 1) * 2 * EVENT_FIXED_BYTES);
    output_t output = {0};
    output.at[format] = format == TT_FORMAT_CSV && size == 0 ? encode_csv_heading(parts->columns, text) : text;
    encoder_t *const encoder = encoder_new();
    encode_events(encoder, parts->columns, events, count, &output, NULL);
    free(encoder);
    const size_t length = (size_t)(output.at[format] - text);
    const int error = write_at(parts->folder, name, size, text, length);
    free(text);
    *bytes += length;
    return error;
}

static bool is_superseded(const char *name, uint32_t last)
{
    uint32_t part = 0;
    const file_kind_t kind = part_classify(name, &part);
    return kind != FILE_OF_STRANGER && kind != FILE_OF_RUN && part <= last;
}

static int write_stand_in(const parts_t *parts, const checkpoint_t *ledger)
{
    event_t *const events = xcalloc((TT_MAX_RINGS + 1), sizeof *events);
    size_t count = 0;
    events[count++] = (event_t){.type = TT_RUN_START, .core = EVENT_NO_CORE, .name = parts->program};
    for (uint32_t i = 0; i < TT_MAX_RINGS; i++)
        if (ledger->cursors[i].filed)
            events[count++] = event_lost(LOST_RETENTION, i, 0, ledger->cursors[i].filed, ledger->cursors[i].last_ts);
    events_sort_by_time(events + 1, count - 1);
    int error = 0;
    for (tt_format_t format = 0; !error && format < TT_FORMAT_COUNT; format++) {
        if (!(parts->formats >> format & 1))
            continue;
        char name[PART_NAME_BYTES];
        part_name(ledger->filed.part, format, name);
        error = parts_append(parts, SCRATCH_NAME, format, 0, events, count, &(uint64_t){0});
        if (!error && renameat(parts->folder, SCRATCH_NAME, parts->folder, name) != 0)
            error = errno;
    }
    free(events);
    return error;
}

int parts_recall_removed(const parts_t *parts, removed_t *removed)
{
    checkpoint_t *const ledger = read_ledger(parts->folder, REMOVED_LEDGER);
    if (!ledger)
        return 0;
    *removed = (removed_t){ledger->filed.part + 1, ledger->filed};
    /* First, so that this works on a full disk. */
    DIR *const listing = parts_list(parts->folder);
    int error = listing ? 0 : errno;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_superseded(entry->d_name, ledger->filed.part))
            unlinkat(parts->folder, entry->d_name, 0);
    if (listing) {
        closedir(listing);
        error = write_stand_in(parts, ledger);
    }
    free(ledger);
    return error;
}

int parts_remove(const parts_t *parts, uint32_t last, removed_t *removed)
{
    char name[PART_NAME_BYTES];
    ledger_name(last, name);
    if (renameat(parts->folder, name, parts->folder, REMOVED_LEDGER) != 0)
        return errno;
    return parts_recall_removed(parts, removed);
}

filed_t parts_kept(filed_t filed, const removed_t *removed)
{
    filed.written -= removed->filed.written;
    filed.bytes -= removed->filed.bytes;
    for (lost_place_t place = 0; place < LOST_READER; place++)
        filed.lost[place] -= removed->filed.lost[place];
    filed.lost[LOST_RETENTION] += removed->filed.written + filed_lost(&removed->filed);
    return filed;
}
