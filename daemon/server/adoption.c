#include "daemon/server/adoption.h"

#include "base/minmax.h"
#include "daemon/server/admission.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READERS_RETURN_NS (1500 * TT_NS_PER_MS)
#define SEGMENT_LINK "/memfd:ticktrail (deleted)"

static bool leads_to_segment(int folder, const char *name)
{
    char target[sizeof SEGMENT_LINK + 1] = "";
    return readlinkat(folder, name, target, sizeof target - 1) > 0 && !strcmp(target, SEGMENT_LINK);
}

/* The program can put anything at that number meanwhile, so it is pinned and checked again before it is opened. */
static int open_segment(int descriptors, const char *name)
{
    const int pinned = leads_to_segment(descriptors, name) ? openat(descriptors, name, O_PATH | O_CLOEXEC) : -1;
    if (pinned < 0)
        return -1;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", pinned);
    const int segment = leads_to_segment(AT_FDCWD, path) ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
    close(pinned);
    return segment;
}

static int find_segment(pid_t pid, uint64_t id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *const listing = opendir(path);
    int segment = -1;
    for (const struct dirent *entry; listing && segment < 0 && (entry = readdir(listing));) {
        segment = open_segment(dirfd(listing), entry->d_name);
        if (segment >= 0 && source_peek(segment).identity.id != id) {
            close(segment);
            segment = -1;
        }
    }
    if (listing)
        closedir(listing);
    return segment;
}

static found_t *held(const adoption_t *adoption, uint64_t id, uid_t uid)
{
    for (size_t i = 0; i < adoption->count; i++)
        if (adoption->items[i].id == id && adoption->items[i].peer.uid == uid)
            return &adoption->items[i];
    return NULL;
}

bool adoption_find(void *owner, const cJSON *document)
{
    server_t *const server = owner;
    found_t found = {
        .peer = {.pid = (pid_t)document_count(document, "pid"), .uid = (uid_t)document_count(document, "uid")},
        .id = strtoull(document_text(document, "id"), NULL, 16),
        .due_ns = tt_host_ns() + READERS_RETURN_NS};
    if (held(&server->adoption, found.id, found.peer.uid))
        return true;
    if (server->adoption.count >= server->options.runs.in_all ||
        origin_process_fate(&server->runs.origin, document) != PROCESS_ALIVE ||
        (found.segment = find_segment(found.peer.pid, found.id)) < 0)
        return false;
    VECTOR_PUSH(&server->adoption, found);
    return true;
}

void adoption_let_go(adoption_t *adoption, uint64_t id, uid_t uid)
{
    found_t *const found = held(adoption, id, uid);
    if (found) {
        close(found->segment);
        *found = adoption->items[--adoption->count];
    }
}

uint64_t adoption_step(server_t *server, uint64_t now_ns)
{
    adoption_t *const adoption = &server->adoption;
    uint64_t due_ns = UINT64_MAX;
    for (size_t i = 0; i < adoption->count;) {
        const found_t found = adoption->items[i];
        if (now_ns < found.due_ns) {
            due_ns = min_u64(due_ns, found.due_ns);
            i++;
            continue;
        }
        adoption->items[i] = adoption->items[--adoption->count];
        /* One that is refused learns why when it calls. */
        admit(server, found.segment, &found.peer, ADMIT_ADOPTED, &(uint64_t){0});
        due_ns = 0;
    }
    return due_ns;
}
