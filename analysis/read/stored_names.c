#include "analysis/read/stored_names.h"

#include "analysis/read/names_file.h"
#include "analysis/read/plan.h"
#include "analysis/read/resolve.h"

typedef struct {
    job_t job;
    VECTOR(uint32_t) last_user; /* by site: a run's index + 1 */
    module_addresses_t addresses;
} store_t;

static void add_site(store_t *store, const run_t *run, uint32_t site)
{
    uint32_t *const user = VECTOR_AT(&store->last_user, site);
    if (*user == run->index + 1)
        return;
    *user = run->index + 1;
    const sites_t *const sites = &store->job.sites;
    const site_entry_t *const entry = &sites->entries.items[site];
    for (recorded_frame_t frame = {.next = intern_text(&sites->texts, entry->text)}; frame.next;) {
        frame = sites_frame(sites, entry->layout, frame.next);
        if (frame.module)
            VECTOR_PUSH(&store->addresses, (module_address_t){frame.module, frame.address});
    }
}

static bool store_run(store_t *store, source_t *source)
{
    const run_ledger_t *const ledger = source->run;
    if (!ledger || !ledger->folder || !source->whole_folder || ledger->run.is_companion ||
        !cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(ledger->run.info, "modules")))
        return true;
    store->addresses.count = 0;
    input_status_t status;
    while ((status = source_next(source, &store->job, -1)) == INPUT_EVENT)
        if (source->event.site)
            add_site(store, &ledger->run, source->event.site);
    if (status != INPUT_END || store->addresses.count == 0)
        return status == INPUT_END;
    const int error = names_file_write(&store->job.sites.modules, ledger->folder, &ledger->run, &store->addresses);
    if (error)
        catalog_fail(&store->job.catalog, "cannot write %s/" NAMES_FILE ": %s. The run's names will need its binaries",
                     ledger->folder, strerror(error));
    return error == 0;
}

bool symbols_store(char *const *folders, size_t count)
{
    store_t store = {.job.catalog.quiet = true};
    sources_t sources = {0};
    const bool is_planned = count == 0 || plan_sources(&store.job, folders, count, &sources);
    if (is_planned) /* so that storing again, after a rebuild, loses nothing */
        resolver_load(&(resolver_t){0}, &store.job);
    bool fine = is_planned;
    for (size_t i = 0; i < sources.count; i++) {
        fine &= is_planned && store_run(&store, sources.items[i]);
        source_free(sources.items[i]);
    }
    VECTOR_FREE(&sources);
    VECTOR_FREE(&store.last_user);
    VECTOR_FREE(&store.addresses);
    job_free(&store.job);
    return fine;
}
