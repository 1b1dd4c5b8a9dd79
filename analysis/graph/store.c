#include "analysis/graph/store.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_BYTES = 1 << 20 };

void store_free(store_t *store)
{
    if (store->steps)
        munmap(store->steps, store->bytes);
    if (store->file)
        fclose(store->file);
    VECTOR_FREE(&store->tasks);
    VECTOR_FREE(&store->numbers);
    *store = (store_t){0};
}

/* Not tmpfile(), which takes no notice of TMPDIR. */
static FILE *spill(const store_t *store)
{
    char *const path = xprintf("%s/ticktrail-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    const int fd = mkostemp(path, O_CLOEXEC);
    FILE *const file = fd >= 0 && remove(path) == 0 ? fdopen(fd, "r+") : NULL;
    free(path);
    if (file && (fwrite(store->steps, 1, store->bytes, file) != store->bytes || fflush(file) != 0)) {
        fclose(file);
        return NULL;
    }
    return file;
}

static void *grown_in_file(store_t *store, size_t bytes)
{
    if (!store->file)
        store->file = spill(store);
    /* Allocated now, since a full disk would later be a SIGBUS. */
    if (!store->file || posix_fallocate(fileno(store->file), 0, (off_t)bytes) != 0)
        return MAP_FAILED;
    munmap(store->steps, store->bytes);
    store->steps = NULL;
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(store->file), 0);
}

static const char *make_room(store_t *store)
{
    if (store->count + 1 >= (store->most_steps ? store->most_steps : UINT32_MAX))
        return "the graph is too large";
    if (((size_t)store->count + 2) * sizeof(step_t) <= store->bytes)
        return NULL;
    const bool spills = store->bytes >= STORE_MEMORY_BYTES;
    const size_t bytes = !store->bytes ? FIRST_BYTES : store->bytes + (spills ? STORE_MEMORY_BYTES : store->bytes);
    void *const steps = spills         ? grown_in_file(store, bytes)
                        : store->steps ? mremap(store->steps, store->bytes, bytes, MREMAP_MAYMOVE)
                                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (steps == MAP_FAILED)
        return spills ? "the graph does not fit in a temporary file; set TMPDIR to a folder with room"
                      : "the graph does not fit in memory";
    store->steps = steps;
    store->bytes = bytes;
    return NULL;
}

static void label_pending(store_t *store, const stored_task_t *task, uint32_t label)
{
    for (uint32_t at = task->pending; at; at = store->steps[at].next)
        if (store->steps[at].label == LABEL_PENDING)
            store->steps[at].label = label;
}

static void append(store_t *store, uint32_t number, const step_t *step)
{
    stored_task_t *const task = &store->tasks.items[number];
    const uint32_t at = ++store->count;
    step_t *const kept = &store->steps[at];
    *kept = *step;
    kept->task = number;
    kept->next = 0;
    if (step->type == STEP_EDGE) {
        kept->cause = store->tasks.items[*VECTOR_AT(&store->numbers, step->cause)].last;
        store->steps[kept->cause].is_cause = true;
    }
    store->scheduler_ns += step->type == STEP_SEGMENT && step->kind == SEGMENT_SCHEDULER ? step->ns : 0;
    store->segments += step->type == STEP_SEGMENT;
    store->has_samples |= step->type == STEP_SAMPLE;
    task->uses_workers |= step->takes_worker;
    *(task->last ? &store->steps[task->last].next : &task->first) = at;
    task->last = at;
    if (step->label == LABEL_PENDING && !task->pending)
        task->pending = at;
}

void store_take(store_t *store, const step_t *step)
{
    if (store->problem || (step->type == STEP_SEGMENT && !step->ns && !step->takes_worker))
        return;
    uint32_t *const number = VECTOR_AT(&store->numbers, step->task);
    if (!*number) {
        *number = store->tasks.count ? (uint32_t)store->tasks.count : 1;
        *VECTOR_AT(&store->tasks, *number) = (stored_task_t){0};
    }
    if (step->type == STEP_BYSTANDER) {
        store->tasks.items[*number].is_bystander = true;
        return;
    }
    if (step->type == STEP_LABEL || step->type == STEP_FORGET) {
        stored_task_t *const task = &store->tasks.items[*number];
        label_pending(store, task, step->label);
        task->pending = 0;
        *number = step->type == STEP_FORGET ? 0 : *number;
        return;
    }
    const char *const problem = make_room(store);
    if (!problem) {
        append(store, *number, step);
        return;
    }
    store_free(store);
    store->problem = problem;
}
