#include "daemon/store/sink_private.h"

#include "base/minmax.h"
#include "daemon/io/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void sink_close_files(sink_t *sink)
{
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++)
        file_close(&sink->files[format]);
}

/* Goes back to the end of a closed part, or with NULL to before the first. */
static void forget_since(sink_t *sink, const checkpoint_t *ledger, uint32_t formats)
{
    sink_close_files(sink);
    sink_drop_batch(sink, true);
    filed_t *const filed = &sink->now->filed;
    *filed = ledger ? ledger->filed : (filed_t){0};
    filed->formats = formats;
    filed->part += ledger != NULL;
    filed_begin_part(filed);
    sink->removed = ledger ? sink->removed : (removed_t){0};
    for (uint32_t i = 0; i < ring_count(sink); i++)
        sink->now->cursors[i].filed = ledger ? min_u64(ledger->cursors[i].filed, sink->now->cursors[i].seq) : 0;
    checkpoint_copy(sink->source, sink->safe, sink->now);
}

void sink_start_over(sink_t *sink, uint32_t formats)
{
    if (sink->folder >= 0)
        close(sink->folder);
    sink->folder = -1;
    forget_since(sink, NULL, formats);
}

static void name_parts(const sink_t *sink, tt_format_t format, char *open_name, char *closed_name)
{
    part_name(PART_OPEN, format, open_name);
    part_name(sink->now->filed.part, format, closed_name);
}

static bool part_is_closed(const sink_t *sink, tt_format_t format)
{
    char open_name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
    name_parts(sink, format, open_name, closed_name);
    return faccessat(sink->folder, closed_name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool files_are_in_place(sink_t *sink)
{
    EACH_FORMAT(sink, format)
    {
        char name[PART_NAME_BYTES];
        part_name(PART_OPEN, format, name);
        file_t *const file = &sink->files[format];
        const uint64_t size = *filed_size(&sink->safe->filed, format);
        const bool is_expected = file->fd >= 0 || (size && !part_is_closed(sink, format));
        if (is_expected && !file_is_in_place(file, sink->folder, name, size))
            return false;
    }
    return true;
}

void sink_verify(sink_t *sink)
{
    const uint32_t formats = sink->now->filed.formats;
    if (sink->folder < 0)
        return;
    if (folder_is_removed(sink->folder)) {
        log_warning("the folder of %s was removed: making it again. Its events so far count as lost.", sink->now->name);
        sink_start_over(sink, formats);
    } else if (!files_are_in_place(sink)) {
        log_warning("an event file of %s was removed or replaced: starting new ones. What they held counts as lost, "
                    "and what is left of them is now called detached.*",
                    sink->now->name);
        checkpoint_t *const ledger = parts_detach_open(sink->folder, sink->now->filed.part);
        forget_since(sink, ledger, formats);
        free(ledger);
    } else {
        return;
    }
    sink_commit(sink);
    sink->store->disturbed++;
    sink->is_disturbed = sink->owes_files = true;
}

static int open_file(sink_t *sink, tt_format_t format)
{
    file_t *const file = &sink->files[format];
    const uint64_t size = *filed_size(&sink->now->filed, format);
    char name[PART_NAME_BYTES];
    part_name(PART_OPEN, format, name);
    int error = file->fd < 0 ? file_open(file, sink->folder, name, size) : 0;
    if (!error && format == TT_FORMAT_PARQUET)
        error = groups_continue(&sink->groups, sink->columns, file->fd, size);
    if (error)
        file_close(file);
    return error;
}

static bool is_half_rotated(const sink_t *sink)
{
    bool is_any_closed = false;
    EACH_FORMAT(sink, format)
    {
        is_any_closed |= sink->files[format].fd < 0 && part_is_closed(sink, format);
    }
    return is_any_closed;
}

/* Before any file is renamed, so that whoever finishes the rotation need only rename the rest. */
static int write_footer(sink_t *sink)
{
    file_t *const file = &sink->files[TT_FORMAT_PARQUET];
    if (!has_parquet(sink) || is_half_rotated(sink))
        return 0;
    int error = open_file(sink, TT_FORMAT_PARQUET);
    error = error ? error : groups_seal(&sink->groups, file->fd);
    file_close(file); /* opening it again takes the footer off */
    return error;
}

/* Also finishes a rotation that was interrupted. */
int sink_rotate(sink_t *sink)
{
    int error = parts_write_ledger(sink->folder, sink->now, ring_count(sink));
    error = error ? error : write_footer(sink);
    if (error)
        return error;
    sink->must_rotate = false;
    sink_close_files(sink);
    EACH_FORMAT(sink, format)
    {
        char open_name[PART_NAME_BYTES], closed_name[PART_NAME_BYTES];
        name_parts(sink, format, open_name, closed_name);
        if (!part_is_closed(sink, format) && renameat(sink->folder, open_name, sink->folder, closed_name) != 0 &&
            errno != ENOENT)
            return errno;
    }
    filed_t *const filed = &sink->now->filed;
    filed->part++;
    groups_roll_back(&sink->groups, true);
    filed_begin_part(filed);
    sink_commit(sink);
    return 0;
}

int sink_open_files(sink_t *sink)
{
    int error = is_half_rotated(sink) ? sink_rotate(sink) : 0;
    EACH_FORMAT(sink, format)
    {
        error = error ? error : open_file(sink, format);
    }
    return error;
}

void sink_close_part(sink_t *sink)
{
    if (sink_is_idle(sink))
        sink_verify(sink);
    const uint64_t *const size = sink->now->filed.size;
    sink->must_rotate = size[TT_FORMAT_CSV] + size[TT_FORMAT_JSONL] + sink->now->filed.parquet_size > FILE_BLOCK;
    if (sink->must_rotate && sink_is_idle(sink) && sink_rotate(sink) == 0)
        sink_open_files(sink); /* the next batch reports a failure of either */
}

static parts_t parts_of(const sink_t *sink)
{
    return (parts_t){sink->folder, sink->now->filed.formats, sink->columns, sink->program};
}

bool sink_has_closed_parts(const sink_t *sink)
{
    return sink->removed.parts < sink->safe->filed.part;
}

int sink_remove_parts(sink_t *sink, uint32_t last)
{
    const parts_t parts = parts_of(sink);
    return last < sink->safe->filed.part ? parts_remove(&parts, last, &sink->removed) : 0;
}

int sink_recall_removed(sink_t *sink)
{
    const parts_t parts = parts_of(sink);
    return parts_recall_removed(&parts, &sink->removed);
}
