#include "analysis/read/resolve.h"

#include "analysis/read/names_file.h"
#include "analysis/symbols/origin.h"
#include "analysis/symbols/perf_map.h"
#include "base/alloc.h"

#include <inttypes.h>

/* A function with less is seldom among the rows of a report. */
enum { NOTABLE_PERCENT = 5, NOTABLE_SAMPLES = 10 };

typedef VECTOR(site_t) chain_t;

typedef struct {
    resolver_t *resolver;
    job_t *job;
    modules_t *modules;
    uint32_t site;
    view_t view;
    site_entry_t entry;
    const char *text;
    chain_t chain;
} request_t;

void resolver_load(resolver_t *resolver, job_t *job)
{
    for (; resolver->runs_loaded < job->runs.all.count; resolver->runs_loaded++) {
        run_ledger_t *const ledger = job->runs.all.items[resolver->runs_loaded];
        const char *const problem =
            ledger->folder && ledger->run.info
                ? names_file_load(&job->sites.modules, ledger->folder, &ledger->run, run_layout(job, ledger))
                : NULL;
        if (problem)
            catalog_note(&job->catalog, "cannot use %s/" NAMES_FILE ": %s. Taking names from the binaries",
                         ledger->folder, problem);
    }
}

static request_t begin(resolver_t *resolver, job_t *job, uint32_t site, view_t view)
{
    resolver_load(resolver, job);
    const site_entry_t entry = site ? job->sites.entries.items[site] : (site_entry_t){0};
    const char *const text = intern_text(&job->sites.texts, entry.text);
    return (request_t){resolver, job, &job->sites.modules, site, view, entry, text, {0}};
}

static recorded_frame_t frame_at(const request_t *request, const char *text)
{
    return sites_frame(&request->job->sites, request->entry.layout, text);
}

static const char *text_numbered(const request_t *request, uint32_t text)
{
    return text ? intern_text(&request->modules->texts, text) : NULL;
}

/* NULL if it is empty. */
static const char *keep(const request_t *request, text_t text)
{
    return text_numbered(request, intern(&request->modules->texts, text.start, text.length));
}

static const char *keep_made(const request_t *request, char *text)
{
    const char *const kept = keep(request, text_of(text));
    free(text);
    return kept;
}

static void note_unlisted(const request_t *request, const recorded_frame_t *recorded)
{
    /* A run without run.json has a note of its own. */
    if (request->job->runs.all.items[request->entry.run]->run.info)
        catalog_note(&request->job->catalog, "run.json does not list the module %s, so its sites stay raw",
                     excerpt(recorded->module_name).text);
}

static bool is_system_module(const module_t *module)
{
    return module->is_library || is_system_path(module->recorded.path);
}

static void note_blemish(resolver_t *resolver, job_t *job, blemish_t blemish)
{
    modules_t *const modules = &job->sites.modules;
    const char *const path = modules->all.items[blemish.module].recorded.path;
    const lack_t lack = module_lack(modules, blemish.module);
    resolver->noted.value_size = sizeof(bool);
    bool *const is_noted = map_get(&resolver->noted, lack == LACKS_DEBUG_INFO ? 0 : blemish.module, 0);
    if (*is_noted)
        return;
    *is_noted = true;
    if (lack == LACKS_DEBUG_INFO)
        catalog_note(&job->catalog,
                     "%s has no debug information, like most system programs, so some functions have an address for a "
                     "name. Debug symbols packages have the names",
                     path);
    else if (is_perf_map_path(path))
        catalog_note(&job->catalog,
                     "code that was compiled at run time has no names, since %s is missing or not the program's. Have "
                     "that written, as by node --perf-basic-prof or java -XX:+DumpPerfMapAtExit",
                     path);
    else
        catalog_note(&job->catalog,
                     "%s has no debug information for some of its code, so %s has no source lines. Build all of it "
                     "with -g, or with Cargo's debug = true",
                     path, intern_text(&modules->texts, blemish.function));
}

void resolver_weigh(resolver_t *resolver, job_t *job)
{
    if (!job->catalog.has_summed_up)
        return;
    resolver->weights.value_size = sizeof(uint64_t);
    for (size_t i = 0; i < resolver->unweighed.count; i++) {
        const blemish_t blemish = resolver->unweighed.items[i];
        uint64_t *const samples = map_get(&resolver->weights, blemish.module, blemish.function);
        *samples += job->sites.entries.items[blemish.site].samples;
        if (*samples >= NOTABLE_SAMPLES && *samples * 100 >= job->sites.samples * NOTABLE_PERCENT)
            note_blemish(resolver, job, blemish);
    }
    resolver->unweighed.count = 0;
}

void resolver_free(resolver_t *resolver)
{
    VECTOR_FREE(&resolver->unweighed);
    map_free(&resolver->weights);
    map_free(&resolver->noted);
}

/* Nearly every stack passes through code with a blemish. That matters only where a site or much of the time is. */
static void add_blemish(const request_t *request, uint32_t module, source_frame_t frame)
{
    const blemish_t blemish = {request->site, module, frame.function};
    if (request->chain.count == 0 && request->view == VIEW_SITE)
        note_blemish(request->resolver, request->job, blemish);
    else if (request->chain.count == 0 && request->view == VIEW_INSTRUCTION)
        VECTOR_PUSH(&request->resolver->unweighed, blemish);
}

static void note_lack(const request_t *request, const recorded_frame_t *recorded, source_frame_t frame)
{
    static const char *const reasons[LACK_COUNT] = {
        [LACKS_DEBUG_INFO] =
            "has no debug information, so its sites have no source lines. Build it with -g, and do not "
            "strip it",
        [LACKS_DWZ_FILE] = "lacks the debug file that dwz made for it, so its sites have no source lines. `readelf "
                           "-p .gnu_debugaltlink` shows where that belongs",
        [LACKS_FILE] = "is gone or unreadable, so its sites stay raw",
        [LACKS_SAME_BUILD] = "has been rebuilt since the run, so its sites stay raw",
        [LACKS_BUILD_ID] = "has no build id and may have changed since the run, so its sites stay raw. Link with "
                           "-Wl,--build-id"};
    const module_t *const module = &request->modules->all.items[recorded->module];
    const lack_t lack = module_lack(request->modules, recorded->module);
    const char *const path = module->recorded.path;
    if (*path == '[')
        return;
    if (lack == LACKS_NOTHING) {
        if (frame.flags & FRAME_LACKS_LINES && !is_system_module(module))
            add_blemish(request, recorded->module, frame);
    } else if (is_perf_map_path(path) || (lack == LACKS_DEBUG_INFO && is_system_module(module))) {
        if (!frame.function || frame.flags & FRAME_STRIPPED)
            add_blemish(request, recorded->module, frame);
    } else {
        catalog_note(&request->job->catalog, "%s %s", path, reasons[lack]);
    }
}

static source_frame_t look_up(const request_t *request, const recorded_frame_t *recorded, meaning_t meaning)
{
    return modules_frame(
        request->modules,
        recorded->module ? module_look_up(request->modules, recorded->module, recorded->address, meaning) : 0);
}

/* With no `function` if the frame has none. */
static site_t site_of(const request_t *request, const recorded_frame_t *recorded, source_frame_t frame)
{
    const char *const address = keep(request, recorded->text);
    site_t site = {.raw = recorded->text.start,
                   .label = address ? address : "",
                   .function = text_numbered(request, frame.function),
                   .file = frame.line ? text_numbered(request, frame.file) : NULL,
                   .module = keep(request, recorded->module_name),
                   .is_own = frame.flags & FRAME_OWN};
    site.line = site.file ? frame.line : 0;
    if (!site.module) { /* at `function` grain, the name of what was called */
        site.function = address && strncmp(address, "0x", 2) != 0 ? address : NULL;
        return site;
    }
    if (recorded->module)
        note_lack(request, recorded, frame);
    else
        note_unlisted(request, recorded);
    if (!site.function)
        site.is_own = recorded->module ? !request->modules->all.items[recorded->module].is_library
                                       : !is_library_module(site.module);
    else if (site.file)
        site.label = keep_made(request, xprintf("%s (%s:%" PRIu32 ")", site.function, basename(site.file), site.line));
    else if (!(frame.flags & FRAME_STRIPPED))
        site.label = keep_made(request, xprintf("%s (%s)", site.function, address));
    return site;
}

static void add_inlined_frames(request_t *request, meaning_t meaning)
{
    for (recorded_frame_t recorded = {.next = request->text}; recorded.next; meaning = AS_RETURN) {
        recorded = frame_at(request, recorded.next);
        for (source_frame_t frame = look_up(request, &recorded, meaning);;
             frame = modules_frame(request->modules, frame.caller)) {
            site_t site = site_of(request, &recorded, frame);
            if (!site.function && site.module && *site.module == '[')
                site.function = site.module;
            else if (!site.function)
                site.function = keep_made(request, xprintf("[%s]", site.module ? site.module : "unknown"));
            if (!site.file && (!frame.function || frame.flags & FRAME_STRIPPED))
                site.label = site.function;
            site.is_inlined = frame.caller != 0;
            VECTOR_PUSH(&request->chain, site);
            if (!frame.caller)
                break;
        }
    }
}

/* Of the frames at one address: the innermost that the program's author wrote, or else the outermost. */
static source_frame_t frame_to_show(const request_t *request, const recorded_frame_t *recorded)
{
    /* A thread's last site is its function's entry, which a path to the thread's creation may follow. */
    const bool is_first = recorded->text.start == request->text;
    const bool is_call_path = recorded->next && layout_shows_callers(request->modules, request->entry.layout);
    source_frame_t frame = is_first ? look_up(request, recorded, AS_ENTRY) : (source_frame_t){0};
    if (!frame.function || (is_call_path && frame.flags & FRAME_AMBIGUOUS))
        frame = look_up(request, recorded, AS_RETURN);
    source_frame_t wrapper = {0};
    for (; frame.caller && (frame.flags & (FRAME_OWN | FRAME_WRAPPER)) != FRAME_OWN;
         frame = modules_frame(request->modules, frame.caller))
        wrapper = frame.flags & FRAME_OWN ? frame : wrapper;
    return !(frame.flags & FRAME_OWN) && wrapper.function ? wrapper : frame;
}

/* It spares a library's files from being opened. */
static bool is_in_own_code(const request_t *request, const recorded_frame_t *recorded)
{
    if (!recorded->module || request->modules->all.items[recorded->module].is_library)
        return false;
    const source_frame_t frame = frame_to_show(request, recorded);
    return !frame.function || frame.flags & FRAME_OWN;
}

static void add_shown_frames(request_t *request)
{
    recorded_frame_t recorded = frame_at(request, request->text);
    while (recorded.next && !is_in_own_code(request, &recorded))
        recorded = frame_at(request, recorded.next);
    if (!is_in_own_code(request, &recorded))
        recorded = frame_at(request, request->text);
    for (;; recorded = frame_at(request, recorded.next)) {
        const source_frame_t frame = frame_to_show(request, &recorded);
        site_t site = site_of(request, &recorded, frame);
        if (frame.flags & FRAME_STRIPPED && !site.file)
            site.function = NULL;
        VECTOR_PUSH(&request->chain, site);
        if (!recorded.next || !layout_shows_callers(request->modules, request->entry.layout))
            break;
    }
    request->chain.items[0].raw = request->text;
}

site_t *resolve_site(resolver_t *resolver, job_t *job, uint32_t site, view_t view)
{
    request_t request = begin(resolver, job, site, view);
    if (view != VIEW_SITE)
        add_inlined_frames(&request, view == VIEW_RETURN ? AS_RETURN : AS_INSTRUCTION);
    else if (site)
        add_shown_frames(&request);
    else
        VECTOR_PUSH(&request.chain, (site_t){.raw = "", .label = "(no site)"});
    resolver_weigh(resolver, job);
    site_t *const frames = xrealloc(request.chain.items, request.chain.count, sizeof *frames);
    for (size_t i = 1; i < request.chain.count; i++)
        frames[i - 1].caller = &frames[i];
    return frames;
}

const char *resolve_variable(resolver_t *resolver, job_t *job, uint32_t site)
{
    const request_t request = begin(resolver, job, site, VIEW_SITE);
    const recorded_frame_t recorded = frame_at(&request, request.text);
    return text_numbered(&request, look_up(&request, &recorded, AS_VARIABLE).function);
}
