#include "daemon/keep/cap.h"

#include "daemon/keep/origin.h"
#include "daemon/log.h"
#include "daemon/runs.h"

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
#define DOCUMENTS_BYTES (5 * FILE_BLOCK)

/* An ended run, or one file of an open run's closed part. */
typedef struct {
    uint64_t written_ns, bytes;
    uint32_t part;  /* PART_OPEN: the whole run */
    uint64_t inode; /* of an open run's segment */
    bool is_spared;
    char run_id[RUN_ID_BYTES];
    char *path;
} piece_t;

cap_removed_t cap_removed;
static piece_t *pieces;
static size_t piece_count, piece_room, next_piece;
static uint64_t measured, written_before;    /* by the last survey, and sink_totals.bytes when it began */
static uint64_t measuring, written_at_start; /* the same of the one under way */
static uint64_t written_meanwhile;           /* during the last survey, which may have measured it */

uint64_t cap_used(void)
{
    return measured + sink_totals.bytes - written_before;
}

static bool exceeds(uint64_t bytes, uint64_t tenths)
{
    return options.max_disk && bytes > options.max_disk / 10 * tenths;
}

/* A doubt is a reason for another survey, but not for removing anything. */
static bool surely_exceeds(uint64_t tenths)
{
    return exceeds(cap_used() - written_meanwhile, tenths);
}

bool cap_is_near(void)
{
    return exceeds(cap_used(), BEGIN_AT_TENTHS);
}

bool cap_is_filling(void)
{
    return sink_totals.bytes != written_before;
}

void cap_count_documents(void)
{
    measured += DOCUMENTS_BYTES;
}

void cap_begin_survey(void)
{
    measuring = 0;
    written_at_start = sink_totals.bytes;
}

static void add_piece(piece_t piece, const char *path, const char *run_id)
{
    if (piece_count == piece_room) {
        piece_room = piece_room * 2 + 64;
        piece_t *const grown = allocate(piece_room * sizeof *grown);
        if (pieces)
            memcpy(grown, pieces, piece_count * sizeof *grown);
        free(pieces);
        pieces = grown;
    }
    snprintf(piece.run_id, sizeof piece.run_id, "%s", run_id);
    piece.path = memcpy(allocate(strlen(path) + 1), path, strlen(path));
    pieces[piece_count++] = piece;
}

static void forget_pieces(void)
{
    while (piece_count)
        free(pieces[--piece_count].path);
    free(pieces);
    pieces = NULL;
    piece_room = next_piece = 0;
}

void cap_measure(int folder, const char *path, const char *run_id, const run_t *writer, bool is_over)
{
    piece_t whole = {.bytes = FILE_BLOCK, .part = PART_OPEN};
    DIR *const listing = parts_list(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        piece_t file = {.inode = writer ? writer->source.inode : 0};
        struct stat status;
        const file_kind_t kind = part_classify(entry->d_name, &file.part);
        if (kind == FILE_OF_STRANGER || fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        file.bytes = ((uint64_t)status.st_size + FILE_BLOCK - 1) / FILE_BLOCK * FILE_BLOCK;
        file.written_ns = (uint64_t)status.st_mtim.tv_sec * TT_NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
        whole.bytes += file.bytes;
        whole.written_ns = file.written_ns > whole.written_ns ? file.written_ns : whole.written_ns;
        if (writer && kind != FILE_OF_RUN && file.part != PART_OPEN)
            add_piece(file, path, run_id);
    }
    if (listing)
        closedir(listing);
    measuring += whole.bytes;
    if (!writer && is_over)
        add_piece(whole, path, run_id);
}

void cap_spare(const char *run_id)
{
    for (size_t i = next_piece; i < piece_count; i++)
        pieces[i].is_spared |= !strcmp(pieces[i].run_id, run_id);
}

static int by_age(const void *left, const void *right)
{
    const piece_t *const a = left, *const b = right;
    return a->written_ns != b->written_ns ? (a->written_ns > b->written_ns ? 1 : -1)
                                          : (a->part > b->part) - (a->part < b->part);
}

void cap_end_survey(void)
{
    measured = measuring;
    written_before = written_at_start;
    written_meanwhile = sink_totals.bytes - written_at_start;
    if (!surely_exceeds(BEGIN_AT_TENTHS))
        forget_pieces();
    else if (pieces)
        qsort(pieces, piece_count, sizeof *pieces, by_age);
}

static void count_freed(piece_t *piece)
{
    measured -= piece->bytes < measured ? piece->bytes : measured;
    cap_removed.bytes += piece->bytes;
    piece->bytes = 0;
}

/* run.json goes last, so that a kill leaves a folder that is still known to be ours. Other people's files stay. */
static bool empty_folder(int folder, const char *run_id)
{
    cJSON *const document = folder_read_json(folder, "run.json");
    const bool is_same_run = !strcmp(document_text(document, "id"), run_id);
    cJSON_Delete(document);
    DIR *const listing = is_same_run ? parts_list(folder) : NULL;
    if (!listing)
        return false;
    bool emptied = true;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (part_classify(entry->d_name, &(uint32_t){0}) != FILE_OF_STRANGER && strcmp(entry->d_name, "run.json") != 0)
            emptied &= unlinkat(folder, entry->d_name, 0) == 0;
    closedir(listing);
    return emptied && unlinkat(folder, "run.json", 0) == 0;
}

static void remove_run(int output, piece_t *piece)
{
    const int folder = openat(output, piece->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    if (folder < 0)
        return;
    if (empty_folder(folder, piece->run_id)) {
        unlinkat(output, piece->path, AT_REMOVEDIR);
        log_note("removed %s, to stay under --max-disk", piece->path);
        cap_removed.runs++;
        count_freed(piece);
    }
    close(folder);
}

static void remove_parts(run_t *run, const piece_t *last)
{
    const uint32_t before = run->sink.removed.parts;
    if (last->part < before || run->at->filed.state != RUN_RUNNING) /* its last line has the total lost */
        return;
    const int error = sink_remove_parts(&run->sink, last->part);
    if (error)
        log_warning("cannot replace part %u of %s: %s", last->part, last->path, strerror(error));
    if (!before && run->sink.removed.parts)
        log_note("removing the oldest parts of %s from now on, to stay under --max-disk", last->path);
    cap_removed.parts += run->sink.removed.parts - before;
    run->documents_are_stale = true;
    for (piece_t *piece = pieces; piece < pieces + piece_count; piece++)
        if (piece->part >= before && piece->part < run->sink.removed.parts && !strcmp(piece->path, last->path))
            count_freed(piece);
}

bool cap_step(int output)
{
    if (next_piece < piece_count && surely_exceeds(END_AT_TENTHS)) {
        piece_t *const piece = &pieces[next_piece++];
        run_t *const run = piece->part == PART_OPEN ? NULL : runs_find(piece->inode);
        const bool is_newest_and_fits = next_piece == piece_count && !surely_exceeds(ALL_TENTHS);
        if (piece->part == PART_OPEN && !piece->is_spared && !is_newest_and_fits)
            remove_run(output, piece);
        else if (run)
            remove_parts(run, piece);
        return true;
    }
    forget_pieces();
    /* All that is left is in open parts, which the next survey can remove once they are closed. */
    for (run_t *run = runs_first(); run && surely_exceeds(BEGIN_AT_TENTHS); run = run->next)
        if (run->phase == PHASE_FLOWING)
            sink_close_part(&run->sink);
    return false;
}
