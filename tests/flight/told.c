/* Records what each line of its input says, "VERB NAME NUMBER", and then answers with a line. */
#include <ticktrail/trace.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 2, VPS = 8, DEPTH = 4 };

static uint64_t count;

/* VPs that nest spans, block, hold locks and end, at random and for very different lengths of time. */
static void *wander(void *seed_address)
{
    unsigned seed = (unsigned)(uintptr_t)seed_address;
    const tt_name_t names[] = {tt_name("outer"), tt_name("middle"), tt_name("inner"), tt_name("core")};
    struct {
        uint64_t id, unit;
        unsigned depth, is_blocked, holds;
    } vps[VPS] = {0};
    for (uint64_t step = 0; step < count; step++) {
        __typeof__(*vps) *const vp = &vps[__builtin_ctz((unsigned)rand_r(&seed) | 1u << 2 * (VPS - 1)) / 2];
        const int choice = rand_r(&seed) % 8;
        if (!vp->id)
            tt_event(TT_VP_CREATE, vp->id = tt_vp_new(), TT_NO_UNIT, 0, NULL, 0);
        if (vp->is_blocked)
            tt_event(TT_UNBLOCK, vp->id, vp->unit, 0, NULL, 0);
        tt_event(TT_WORK_START, vp->id, vp->unit, 0, NULL, 0);
        if (choice < 3 && vp->depth < DEPTH)
            tt_begin(names[vp->depth++], step);
        else if (choice < 6 && vp->depth)
            tt_end(names[--vp->depth], step);
        else if (choice == 6)
            tt_event((vp->holds ^= 1) ? TT_LOCK_ACQUIRE : TT_LOCK_RELEASE, vp->id, vp->unit, 0, NULL, vp->id);
        else
            tt_value(names[vp - vps > 3], step);
        tt_event(TT_WORK_END, vp->id, vp->unit++, 0, NULL, 0);
        if (choice == 7 && !vp->depth && !vp->holds) {
            tt_event(TT_VP_EXIT, vp->id, TT_NO_UNIT, 0, NULL, 0);
            memset(vp, 0, sizeof *vp);
        } else if ((vp->is_blocked = rand_r(&seed) % 2)) {
            tt_event(TT_BLOCK, vp->id, vp->unit - 1, 0, NULL, 1);
        }
        if (step % 256 == 0)
            usleep(1000);
    }
    return NULL;
}

static void wander_in_threads(void)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, wander, (void *)(i + (uintptr_t)getpid()));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void obey(const char *verb, const char *text)
{
    const tt_name_t name = tt_name(text);
    if (!strcmp(verb, "begin"))
        tt_begin(name, count);
    else if (!strcmp(verb, "end"))
        tt_end(name, count);
    else if (!strcmp(verb, "value"))
        tt_value(name, count);
    else if (!strcmp(verb, "snapshot"))
        tt_snapshot(text);
    else if (!strcmp(verb, "sleep"))
        usleep((useconds_t)count * 1000);
    else if (!strcmp(verb, "vanish"))
        _exit(0);
    else if (!strcmp(verb, "wander"))
        wander_in_threads();
    for (uint64_t i = 0; !strcmp(verb, "marks") && i < count; i++)
        tt_mark(name, i);
    for (uint64_t i = 0; !strcmp(verb, "leak") && i < count; i++)
        tt_begin(name, i);
    for (uint64_t i = 0; !strcmp(verb, "spans") && i < count; i++)
        tt_begin(name, i), tt_end(name, i);
}

int main(void)
{
    char line[1056], verb[16], text[1000], number[24];
    while (fgets(line, sizeof line, stdin) && sscanf(line, "%15s %999s %23s", verb, text, number) == 3) {
        count = strtoull(number, NULL, 10);
        obey(verb, text);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
