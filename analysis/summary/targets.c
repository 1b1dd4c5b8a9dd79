/* Finds what a user's name for a function, a line, a span, a program or a lock stands for. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"
#include "base/parse.h"

#include <string.h>

enum { MOST_CANDIDATES = 12 };

typedef struct {
    const summary_t *summary;
    const char *kind; /* that the user chose with a prefix; or NULL */
    const char *name;
    const char *call; /* that must end the work; or NULL */
    bool is_exact;    /* a whole name, and not the last part of a qualified one */
    intern_t matches; /* each as KIND:NAME */
} search_t;

static bool ends_with_part(const char *whole, const char *part, size_t length, const char *separators)
{
    const size_t whole_length = strlen(whole);
    return whole_length >= length && memcmp(whole + whole_length - length, part, length) == 0 &&
           (whole_length == length || strchr(separators, whole[whole_length - length - 1]));
}

static bool is_at_line(const site_t *frame, const char *name)
{
    const char *const colon = strrchr(name, ':');
    uint64_t line;
    return frame->file && colon && tt_parse_count(colon + 1, &line) && line == frame->line &&
           ends_with_part(frame->file, name, (size_t)(colon - name), "/");
}

static bool is_kind(const search_t *search, const char *kind)
{
    return !search->kind || strcmp(search->kind, kind) == 0;
}

/* Takes over `match`. */
static bool found(search_t *search, char *match)
{
    intern(&search->matches, match, strlen(match));
    free(match);
    return true;
}

static bool matches_frame(search_t *search, const site_t *frame)
{
    if (!search->kind && is_at_line(frame, search->name))
        return found(search, xprintf("%s:%u", frame->file, frame->line));
    if (!search->kind && strcmp(frame->raw, search->name) == 0)
        return found(search, xstrdup(frame->raw));
    return is_kind(search, "function") && frame->function &&
           ends_with_part(frame->function, search->name, strlen(search->name), search->is_exact ? "" : ":.") &&
           found(search, xprintf("function:%s", frame->function));
}

static bool matches_label(search_t *search, uint32_t id)
{
    const tally_t *const tally = search->summary->tally;
    labels_t *const labels = model_labels(tally->model);
    const label_t *const label = labels_get(labels, id);
    const char *const name = input_name(tally->input, label->name), *const program =
                                                                        input_name(tally->input, label->program);
    if (search->call && (label->kind != LABEL_UNIT || strcmp(name, search->call) != 0))
        return false;
    if (label->kind == LABEL_SPAN)
        return is_kind(search, "span") && strcmp(name, search->name) == 0 && found(search, xprintf("span:%s", name));
    bool matches = is_kind(search, "program") && strcmp(program, search->name) == 0 &&
                   found(search, xprintf("program:%s", program));
    if (label->kind == LABEL_UNIT && !search->kind && strcmp(search->name, name) == 0 &&
        role_named(name) == ROLE_STARTUP)
        return found(search, xstrdup(name));
    if (label->kind != (search->summary->profile.sampled_ns[IN_ALL] ? LABEL_SAMPLE : LABEL_UNIT))
        return matches;
    frames_t frames = frames_of(labels, id);
    for (const site_t *frame; (frame = frames_next(&frames));)
        matches |= matches_frame(search, frame);
    return matches;
}

static bool matches_lock(search_t *search, const lock_row_t *row)
{
    if (row->symbol && !search->kind && strcmp(row->symbol, search->name) == 0)
        return found(search, xstrdup(row->symbol));
    bool matches = false;
    const lock_users_t sides[] = {row->holders, row->waiters};
    for (size_t side = 0; side < COUNT_OF(sides); side++)
        for (size_t i = 0; i < sides[side].count; i++)
            matches |= sides[side].items[i].frame && matches_frame(search, sides[side].items[i].frame);
    return matches;
}

static void look(search_t *search, change_t *change)
{
    const summary_t *const summary = search->summary;
    for (size_t i = 0; change->kind == CHANGE_WITHOUT_LOCK && i < summary->locks.count; i++)
        *VECTOR_AT(&change->targets, summary->locks.items[i].lock) = matches_lock(search, &summary->locks.items[i]);
    for (uint32_t id = 1; change->kind != CHANGE_WITHOUT_LOCK && id < labels_limit(model_labels(summary->tally->model));
         id++)
        *VECTOR_AT(&change->targets, id) = matches_label(search, id);
}

/* For NAME@CALL. Only after the whole has matched nothing, since any name may have an @. */
static void look_at_call(search_t *search, change_t *change)
{
    const char *const whole = search->name, *const at = strrchr(whole, '@');
    if (!at || change->kind == CHANGE_WITHOUT_LOCK)
        return;
    char *const place = xprintf("%.*s", (int)(at - whole), whole);
    search->name = place;
    search->call = at + 1;
    look(search, change);
    search->name = whole;
    free(place);
}

static void offer(search_t *search, const char *kind, const char *name, bool if_alike)
{
    if (name && search->matches.texts.count < MOST_CANDIDATES && (!if_alike || strcasestr(name, search->name)))
        found(search, xprintf("%s%s", kind, name));
}

static void offer_line(search_t *search, const site_t *frame, bool if_alike)
{
    char *const line = frame && frame->file ? xprintf("%s:%u", basename(frame->file), frame->line) : NULL;
    offer(search, "", line || !frame ? line : frame->raw, if_alike);
    free(line);
}

static void offer_candidates(search_t *search, change_kind_t kind, bool if_alike)
{
    const summary_t *const summary = search->summary;
    const code_rows_t *const functions = &summary->profile.functions[IN_ALL];
    for (size_t i = 0; kind == CHANGE_WITHOUT_LOCK && i < summary->locks.count; i++) {
        const lock_row_t *const row = &summary->locks.items[i];
        offer(search, "", row->symbol, if_alike);
        offer_line(search, (row->holders.count ? &row->holders : &row->waiters)->items[0].frame, if_alike);
    }
    if (kind == CHANGE_WITHOUT_LOCK)
        return;
    const size_t most = if_alike ? SIZE_MAX : MOST_CANDIDATES / 2;
    for (size_t i = 0; i < functions->count && i < most; i++)
        offer(search, "", functions->items[i]->frame->function, if_alike);
    for (size_t i = 0; !functions->count && i < summary->sites.count && i < most / 2; i++) {
        offer(search, "", summary->sites.items[i].site ? summary->sites.items[i].site->function : NULL, if_alike);
        offer_line(search,
                   summary->sites.items[i].site && *summary->sites.items[i].site->raw ? summary->sites.items[i].site
                                                                                      : NULL,
                   if_alike);
    }
    for (size_t i = 0; i < summary->spans.count && i < most; i++)
        offer(search, "span:", summary->spans.items[i].label, if_alike);
    for (size_t i = 0; i < summary->profile.programs.count; i++)
        offer(search, "program:", summary->profile.programs.items[i].name, if_alike);
}

static char *with_candidates(char *opening, const intern_t *candidates)
{
    for (uint32_t i = 1; i <= candidates->texts.count && i <= MOST_CANDIDATES; i++) {
        char *const longer = xprintf("%s\n  %s", opening, intern_text(candidates, i));
        free(opening);
        opening = longer;
    }
    return opening;
}

char *change_aim(const summary_t *summary, change_t *change, const char *name)
{
    static const char *const kinds[] = {"function", "span", "program"};
    search_t search = {summary, .name = name, .is_exact = true};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const size_t length = strlen(kinds[i]);
        if (strncmp(name, kinds[i], length) == 0 && name[length] == ':' && name[length + 1] != ':')
            search = (search_t){summary, kinds[i], name + length + 1, .is_exact = true};
    }
    look(&search, change);
    search.is_exact = false;
    if (!search.matches.texts.count)
        look(&search, change);
    if (!search.matches.texts.count)
        look_at_call(&search, change);
    char *problem = NULL;
    if (search.matches.texts.count > 1) {
        problem = with_candidates(xprintf("'%s' could mean several things. Name one of:", name), &search.matches);
    } else if (!search.matches.texts.count) {
        offer_candidates(&search, change->kind, true);
        if (!search.matches.texts.count)
            offer_candidates(&search, change->kind, false);
        problem = with_candidates(xprintf("'%s' is no %s in this run.%s", name,
                                          change->kind == CHANGE_WITHOUT_LOCK
                                              ? "lock that was waited for"
                                              : "function, line, span or program with any work",
                                          search.matches.texts.count ? " These are:" : ""),
                                  &search.matches);
    }
    intern_free(&search.matches);
    if (problem)
        VECTOR_FREE(&change->targets);
    return problem;
}

void change_aim_at_function(const summary_t *summary, change_t *change, const char *function)
{
    const tally_t *const tally = summary->tally;
    for (uint32_t label = 0; label < tally->samples.count; label++) {
        frames_t frames = frames_of(model_labels(tally->model), tally->samples.items[label].ns ? label : 0);
        const site_t *frame;
        while ((frame = frames_next(&frames)) && frame->function != function)
            continue;
        *VECTOR_AT(&change->targets, label) = frame != NULL;
    }
}
