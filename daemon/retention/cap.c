#include "daemon/retention/cap.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/minmax.h"
#include "daemon/io/lock.h"
#include "daemon/io/log.h"
#include "shm/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Removal begins before the cap is reached, since writing goes on meanwhile. */
#define BEGIN_AT_TENTHS 8
#define END_AT_TENTHS 7
#define ALL_TENTHS 10
#define WARN_AFTER_NS TT_NS_PER_S

static uint64_t ever_written(const cap_t *cap)
{
    return cap->runs->store.written_bytes + cap->runs->store.overhead_bytes;
}

uint64_t cap_used(const cap_t *cap)
{
    return cap->measured + ever_written(cap) - cap->written_before;
}

static bool exceeds(const cap_t *cap, uint64_t bytes, uint64_t tenths)
{
    return cap->runs->options->max_disk && bytes > cap->runs->options->max_disk / 10 * tenths;
}

/* A doubt is a reason for another survey, but not for removing anything. */
static bool surely_exceeds(const cap_t *cap, uint64_t tenths)
{
    return exceeds(cap, cap_used(cap) - cap->written_meanwhile, tenths);
}

bool cap_is_near(const cap_t *cap)
{
    return exceeds(cap, cap_used(cap), BEGIN_AT_TENTHS);
}

bool cap_is_filling(const cap_t *cap)
{
    return ever_written(cap) != cap->written_before;
}

static bool is_writing(const run_t *run)
{
    return run->phase == PHASE_FLOWING || run->phase == PHASE_DRAINING;
}

/* So that a survey can remove them. */
static void close_parts(const cap_t *cap)
{
    for (run_t *run = cap->runs->first; run; run = run->next)
        if (is_writing(run))
            sink_close_part(&run->sink);
}

/* The lines that are on their way to the disk. */
static uint64_t pending_bytes(const cap_t *cap)
{
    uint64_t bytes = 0;
    for (const run_t *run = cap->runs->first; run; run = run->next)
        bytes += elapsed(run->sink.safe->filed.bytes, run->at->filed.bytes);
    return bytes;
}

bool cap_share_room(cap_t *cap)
{
    runs_t *const runs = cap->runs;
    if (!runs->options->max_disk)
        return false;
    const uint64_t room = elapsed(cap_used(cap) + pending_bytes(cap), max_u64(runs->options->max_disk, cap->ceiling));
    const bool may_go_on = room && !runs->allowance;
    uint64_t count = 1;
    for (run_t *run = runs->first; run; run = run->next, count++)
        if (may_go_on)
            run_wake(run);
        else if (!room && is_writing(run))
            sink_flush(&run->sink, 0, true);
    runs->allowance = room ? max_u64(room / count, FILE_BLOCK) : 0;
    return may_go_on;
}

bool cap_awaits_survey(const cap_t *cap)
{
    return !cap->runs->allowance && !pending_bytes(cap);
}

void cap_grant_room(cap_t *cap)
{
    const uint64_t unseen = ever_written(cap) - cap->written_at_start; /* or the ceiling would rise with each survey */
    cap->ceiling = elapsed(unseen, cap_used(cap)) + pending_bytes(cap) + cap->runs->options->max_disk / ALL_TENTHS;
}

void cap_begin_survey(cap_t *cap)
{
    if (!cap->runs->allowance)
        close_parts(cap);
    cap->measuring = cap->pinned_so_far = 0;
    cap->written_at_start = ever_written(cap);
}

static void add_piece(cap_t *cap, piece_t piece, const char *path, const char *run_id)
{
    snprintf(piece.run_id, sizeof piece.run_id, "%s", run_id);
    piece.path = xstrdup(path);
    VECTOR_PUSH(&cap->pieces, piece);
}

static void forget_pieces(cap_t *cap)
{
    for (size_t i = 0; i < cap->pieces.count; i++)
        free(cap->pieces.items[i].path);
    VECTOR_FREE(&cap->pieces);
    cap->next_piece = 0;
}

/* `ticktrail compress` locks its temporary file before it writes to it. */
static bool remove_if_abandoned(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    const bool is_free = lock_probe(fd) == LOCK_IS_FREE;
    close(fd);
    return is_free && unlinkat(folder, name, 0) == 0;
}

void cap_measure(cap_t *cap, int folder, const char *path, const cJSON *document, const run_t *writer, bool is_over)
{
    const char *const run_id = document_text(document, "id");
    const bool is_pinned = pin_is_set(folder);
    piece_t whole = {.bytes = FILE_BLOCK, .part = PART_OPEN, .is_snapshot = origin_is_snapshot(document)};
    DIR *const listing = parts_list(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        piece_t file = {.inode = writer ? writer->source.inode : 0};
        struct stat status;
        const file_kind_t kind = part_classify(entry->d_name, &file.part);
        if (kind == FILE_OF_STRANGER || fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (kind == FILE_OF_PACKING && status.st_size > 0 && remove_if_abandoned(folder, entry->d_name))
            continue;
        file.bytes = file_blocks_of((uint64_t)status.st_size);
        file.written_ns = (uint64_t)status.st_mtim.tv_sec * TT_NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
        whole.bytes += file.bytes;
        whole.written_ns = max_u64(file.written_ns, whole.written_ns);
        if (writer && !is_pinned && kind != FILE_OF_RUN && file.part != PART_OPEN)
            add_piece(cap, file, path, run_id);
    }
    if (listing)
        closedir(listing);
    cap->measuring += whole.bytes;
    cap->pinned_so_far += is_pinned ? whole.bytes : 0;
    if (!writer && is_over && !is_pinned)
        add_piece(cap, whole, path, run_id);
}

void cap_spare(cap_t *cap, const char *run_id)
{
    for (size_t i = cap->next_piece; i < cap->pieces.count; i++)
        cap->pieces.items[i].is_spared |= !strcmp(cap->pieces.items[i].run_id, run_id);
}

/* Snapshots last, and otherwise the oldest first. */
static int by_worth(const void *left, const void *right)
{
    const piece_t *const a = left, *const b = right;
    if (a->is_snapshot != b->is_snapshot)
        return a->is_snapshot ? 1 : -1;
    return a->written_ns != b->written_ns ? (a->written_ns > b->written_ns ? 1 : -1)
                                          : (a->part > b->part) - (a->part < b->part);
}

void cap_end_survey(cap_t *cap)
{
    cap->measured = cap->measuring;
    cap->pinned = cap->pinned_so_far;
    cap->written_before = cap->written_at_start;
    cap->written_meanwhile = ever_written(cap) - cap->written_at_start;
    if (!surely_exceeds(cap, BEGIN_AT_TENTHS))
        forget_pieces(cap);
    else
        VECTOR_SORT(&cap->pieces, by_worth);
}

static void count_freed(cap_t *cap, piece_t *piece)
{
    cap->measured -= min_u64(piece->bytes, cap->measured);
    cap->removed.bytes += piece->bytes;
    piece->bytes = 0;
}

static bool holds_run(int folder, const char *run_id)
{
    cJSON *const document = folder_read_json(folder, "run.json");
    const bool is_same_run = !strcmp(document_text(document, "id"), run_id);
    cJSON_Delete(document);
    return is_same_run;
}

static void remove_run(cap_t *cap, int output, piece_t *piece)
{
    const int folder = openat(output, piece->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    if (folder < 0)
        return;
    if (holds_run(folder, piece->run_id) && !pin_is_set(folder) && parts_empty_folder(folder)) {
        unlinkat(output, piece->path, AT_REMOVEDIR);
        log_note("removed %s, to stay under --max-disk", piece->path);
        cap->removed.runs++;
        count_freed(cap, piece);
    }
    close(folder);
}

static void remove_parts(cap_t *cap, run_t *run, const piece_t *last)
{
    const uint32_t before = run->sink.removed.parts;
    if (last->part < before || pin_is_set(run->sink.folder))
        return;
    if (run->at->filed.state != RUN_RUNNING) /* its last line has the total lost */
        return;
    const int error = sink_remove_parts(&run->sink, last->part);
    if (error)
        log_warning("cannot replace part %u of %s: %s", last->part, last->path, strerror(error));
    if (!before && run->sink.removed.parts)
        log_note("removing the oldest parts of %s from now on, to stay under --max-disk", last->path);
    cap->removed.parts += run->sink.removed.parts - before;
    run->documents_are_stale = true;
    for (piece_t *piece = cap->pieces.items; piece < cap->pieces.items + cap->pieces.count; piece++)
        if (piece->part >= before && piece->part < run->sink.removed.parts && !strcmp(piece->path, last->path))
            count_freed(cap, piece);
}

static void warn_if_stuck(cap_t *cap)
{
    const uint64_t now_ns = tt_host_ns();
    cap->over_since_ns = !surely_exceeds(cap, ALL_TENTHS) ? 0 : cap->over_since_ns ? cap->over_since_ns : now_ns;
    const bool is_stuck = cap->over_since_ns && now_ns - cap->over_since_ns >= WARN_AFTER_NS;
    if (is_stuck && !cap->has_warned)
        log_warning("the output takes %s, which is over --max-disk: the rest is pinned or still being written",
                    format_bytes(cap_used(cap)).text);
    cap->has_warned = is_stuck;
}

bool cap_step(cap_t *cap, int output)
{
    if (cap->next_piece < cap->pieces.count && surely_exceeds(cap, END_AT_TENTHS)) {
        piece_t *const piece = &cap->pieces.items[cap->next_piece++];
        run_t *const run = piece->part == PART_OPEN ? NULL : runs_find(cap->runs, piece->inode);
        const bool is_newest_and_fits = cap->next_piece == cap->pieces.count && !surely_exceeds(cap, ALL_TENTHS);
        if (piece->part == PART_OPEN && !piece->is_spared && !is_newest_and_fits)
            remove_run(cap, output, piece);
        else if (run)
            remove_parts(cap, run, piece);
        return true;
    }
    forget_pieces(cap);
    warn_if_stuck(cap);
    if (surely_exceeds(cap, BEGIN_AT_TENTHS)) /* all that is left is in open parts */
        close_parts(cap);
    return false;
}
