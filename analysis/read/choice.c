#include "analysis/read/choice.h"

#include "analysis/read/runs.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"
#include "base/parse.h"

enum { MOST_NAMED = 8 };

/* On the wall clock: a snapshot's end, or a whole run's start. */
static uint64_t moment_of(const offer_t *offer)
{
    uint64_t start = 0;
    tt_parse_count(run_text(&(run_t){.info = offer->info}, "start.unix_ns", ""), &start);
    return start + snapshot_window(snapshot_in(offer->info)).to;
}

static const char *job_of(const offer_t *offer)
{
    return run_job(&(run_t){.info = offer->info});
}

static bool belong_together(const offer_t *a, const offer_t *b)
{
    if (!snapshot_in(a->info) || !snapshot_in(b->info))
        return !snapshot_in(a->info) && !snapshot_in(b->info);
    return a == b || (*job_of(a) && strcmp(job_of(a), job_of(b)) == 0);
}

/* The last few, without the kernel's runs if there are others. To be freed. */
static char *list_names(const offer_t *offers, size_t count, bool left_out)
{
    VECTOR(const char *) names = {0};
    for (int takes_kernel = 0; takes_kernel < 2 && !names.count; takes_kernel++)
        for (size_t i = 0; i < count; i++)
            if (offers[i].is_left_out == left_out && (takes_kernel || !info_is_kernel(offers[i].info)))
                VECTOR_PUSH(&names, offers[i].name);
    const size_t first = elapsed(MOST_NAMED, names.count);
    char *text = first ? xprintf("%zu earlier ones", first) : xstrdup("");
    for (size_t i = first; i < names.count; i++) {
        char *const longer = xprintf("%s%s%s", text, i ? ", " : "", names.items[i]);
        free(text);
        text = longer;
    }
    VECTOR_FREE(&names);
    return text;
}

void choose_among_snapshots(offer_t *offers, size_t count, catalog_t *catalog)
{
    const offer_t *latest = offers;
    for (size_t i = 1; i < count; i++)
        latest = moment_of(&offers[i]) >= moment_of(latest) ? &offers[i] : latest;
    bool leaves_any = false;
    for (size_t i = 0; i < count; i++)
        leaves_any |= offers[i].is_left_out = !belong_together(&offers[i], latest);
    if (!leaves_any)
        return;
    char *const kept = list_names(offers, count, false), *const others = list_names(offers, count, true);
    if (snapshot_in(latest->info))
        catalog_note(catalog, "a snapshot is read by itself, and this is the latest: %s. Name another to read it: %s",
                     kept, others);
    else
        catalog_note(catalog, "a snapshot is read by itself, so these are left out. Name one to read it: %s", others);
    free(kept);
    free(others);
}
