/* The flame graph's data: a tree of frames, and the time of each stack and line by when it was spent. */
#include "base/alloc.h"
#include "cli/output/html/gather.h"
#include "cli/output/json/values.h"

#include <math.h>
#include <string.h>

/* Beyond these, the lightest stacks share one frame. */
enum { MOST_NODES = 60000, MOST_STACKS = 40000, DEEPEST_STACK = 256 };

typedef enum { FRAME_OWN, FRAME_LIBRARY, FRAME_NOTE } frame_kind_t;

typedef struct {
    uint32_t parent, text;
    frame_kind_t kind;
} node_t;

typedef struct {
    pack_t *pack;
    VECTOR(node_t) nodes; /* from 1 */
    map_t children;
    ledger_t stacks; /* (mode and node, line) */
} maker_t;

/* Where an account's time goes. */
typedef struct {
    uint32_t stacks[FLAME_MODES];
    double shares[FLAME_MODES];
} target_t;

static uint32_t child(maker_t *maker, uint32_t parent, const char *name, frame_kind_t kind)
{
    const uint32_t text = pack_text_number(maker->pack, name);
    if (!text)
        return parent;
    uint32_t *const node = map_get(&maker->children, parent, text);
    if (!*node) {
        VECTOR_PUSH(&maker->nodes, (node_t){parent, text, kind});
        *node = (uint32_t)maker->nodes.count;
    }
    return *node;
}

static uint32_t note(maker_t *maker, uint32_t parent, const char *before, const char *words)
{
    char *const text = xprintf("(%s%s)", before, words);
    const uint32_t node = child(maker, parent, text, FRAME_NOTE);
    free(text);
    return node;
}

/* A unit has no samples to say more than the line at which it ends. */
static uint32_t add_frames(maker_t *maker, uint32_t node, uint32_t label)
{
    const bool is_unit = labels_get(maker->pack->labels, label)->kind == LABEL_UNIT;
    const site_t *all[DEEPEST_STACK];
    size_t count = 0;
    frames_t frames = frames_of(maker->pack->labels, label);
    while (count < DEEPEST_STACK && (all[count] = frames_next(&frames)))
        count++;
    if (frames.is_cut || count == DEEPEST_STACK)
        node = note(maker, node, "", "outer frames missing");
    while (count--)
        node =
            child(maker, node, (is_unit && !count) || !all[count]->function ? all[count]->label : all[count]->function,
                  all[count]->is_own ? FRAME_OWN : FRAME_LIBRARY);
    return node;
}

/* For a sample, as the report's `lines` have it. */
static const char *line_of(const maker_t *maker, uint32_t label)
{
    const profile_t *const profile = &maker->pack->summary->profile;
    if (labels_get(maker->pack->labels, label)->kind != LABEL_SAMPLE) {
        const site_t *const frame = labels_own_frame(maker->pack->labels, label);
        return frame ? frame->label : "";
    }
    const site_t *const own = label < profile->blames.count ? profile->blames.items[label].own : NULL;
    return own && own->line && own->is_own ? own->label : "";
}

static uint32_t node_of_label(maker_t *maker, uint64_t book, uint32_t label)
{
    const label_t *const own = labels_get(maker->pack->labels, label);
    const char *const call = own->kind == LABEL_SAMPLE ? "" : input_name(maker->pack->input, own->name);
    uint32_t node = child(maker, 0, input_name(maker->pack->input, own->program), FRAME_NOTE);
    node = add_frames(maker, book == BOOK_SPIN ? note(maker, node, "", "spinning") : node, label);
    if (book == BOOK_WAIT || book == BOOK_KERNEL_WAIT || book == BOOK_PATH + SEGMENT_BLOCKED)
        return note(maker, node, *call && strcmp(call, "blocked") != 0 ? "blocked in " : "", *call ? call : "blocked");
    if (book == BOOK_UNIT || book == BOOK_PATH + SEGMENT_WORK)
        return note(maker, node, *call ? "work before " : "work", call);
    if (book == BOOK_UNIT_OFF_CPU)
        return note(maker, node, "", segment_names[SEGMENT_OFF_CPU].title);
    return book > BOOK_PATH && book < BOOK_PATH + LINK_SAMPLE
               ? note(maker, node, "", segment_names[book - BOOK_PATH].title)
               : node;
}

static uint32_t stack_of(maker_t *maker, flame_mode_t mode, uint64_t book, uint64_t subject)
{
    input_t *const input = maker->pack->input;
    const char *line = "";
    uint32_t node;
    if (maker->nodes.count >= MOST_NODES || maker->stacks.accounts.count >= MOST_STACKS) {
        node = note(maker, 0, "", "rare stacks");
    } else if (book == BOOK_RUNNABLE) {
        node = note(maker, child(maker, 0, input_name(input, (uint32_t)subject), FRAME_NOTE), "",
                    segment_names[SEGMENT_READY].title);
    } else if (book == BOOK_BEFORE_CALL) {
        line = input_site(input, (uint32_t)subject)->label;
        node =
            note(maker, child(maker, 0, line, FRAME_OWN), "work before ", input_name(input, (uint32_t)(subject >> 32)));
    } else {
        line = book == BOOK_SPIN ? "" : line_of(maker, (uint32_t)subject);
        node = node_of_label(maker, book, (uint32_t)subject);
        node = node ? node : note(maker, 0, "", "no stack");
    }
    return ledger_account(&maker->stacks, (uint64_t)node * FLAME_MODES + mode, pack_text_number(maker->pack, line));
}

/* The path's samples are scaled to the report's figures, which are weighted where wakers are unknown. */
static target_t target_of(maker_t *maker, const account_t *account)
{
    const profile_t *const profile = &maker->pack->summary->profile;
    const uint64_t book = account->key[0], subject = account->key[1];
    const double on_path =
        share_of(subject < profile->path_ns.count ? profile->path_ns.items[subject] : 0, account->ns);
    const bool has_kernel = maker->pack->summary->totals->kernel;
    target_t target = {0};
    if (book == BOOK_SAMPLE || book == BOOK_SPIN) {
        target.shares[FLAME_CPU] = 1;
        target.shares[FLAME_PATH] = profile->is_weighted && book == BOOK_SAMPLE ? on_path : 0;
    } else if (book == BOOK_KERNEL_WAIT || book == BOOK_RUNNABLE) {
        target.shares[FLAME_OFF_CPU] = 1;
    } else if (book < BOOK_PATH) {
        target.shares[book == BOOK_UNIT || book == BOOK_BEFORE_CALL ? FLAME_CPU : FLAME_OFF_CPU] = !has_kernel;
    } else if (!profile->is_weighted) {
        target.shares[FLAME_PATH] =
            book == BOOK_PATH + LINK_SAMPLE ? on_path : book != BOOK_PATH + SEGMENT_WORK || !has_kernel;
    }
    for (flame_mode_t mode = 0; mode < FLAME_MODES; mode++)
        target.stacks[mode] = target.shares[mode] > 0 ? stack_of(maker, mode, book, subject) : 0;
    return target;
}

static void book_link(void *context, const link_t *link)
{
    ledger_t *const ledger = context;
    if (link->work_ns || link->wait_ns)
        ledger_add(ledger, &(ledger_entry_t){link->start, link->end, link->work_ns + link->wait_ns,
                                             ledger_account(ledger, BOOK_PATH + link->kind, link->label)});
}

static int by_weight(const void *left, const void *right, void *accounts)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const account_t *const all = accounts;
    return all[a].ns != all[b].ns ? COMPARE(all[b].ns, all[a].ns) : COMPARE(a, b);
}

static void make_stacks(maker_t *maker, const ledger_t *books)
{
    const size_t count = books->accounts.count;
    uint32_t *const order = xcalloc(count + 1, sizeof *order);
    target_t *const targets = xcalloc(count + 1, sizeof *targets);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_weight, books->accounts.items);
    for (size_t i = 0; i < count; i++)
        targets[order[i]] = target_of(maker, &books->accounts.items[order[i]]);
    for (size_t i = 0; i < books->entries.count; i++) {
        const ledger_entry_t *const entry = &books->entries.items[i];
        const target_t *const target = &targets[entry->account];
        for (flame_mode_t mode = 0; mode < FLAME_MODES; mode++)
            if (target->shares[mode] > 0)
                ledger_add(&maker->stacks,
                           &(ledger_entry_t){entry->start, entry->end,
                                             (uint64_t)llround((double)entry->ns * target->shares[mode]),
                                             target->stacks[mode]});
    }
    free(order);
    free(targets);
}

void add_flame(cJSON *root, html_t *html, pack_t *pack)
{
    maker_t maker = {pack, .children = MAP_OF(uint32_t)};
    path_visit(pack->summary->tally->path, book_link, &html->ledger);
    make_stacks(&maker, &html->ledger);
    cJSON *const flame = cJSON_AddObjectToObject(root, "flame");
    const uint64_t shift = max_u64(html->ledger.shift, maker.stacks.shift);
    json_add_integer(flame, "step_ns", shift ? UINT64_C(1) << shift : 0);
    for (size_t i = 0; i < maker.nodes.count; i++) {
        pack_number(pack, maker.nodes.items[i].parent);
        pack_number(pack, maker.nodes.items[i].text);
        pack_number(pack, maker.nodes.items[i].kind);
    }
    pack_table(pack, flame, "nodes", "parent name kind");
    for (size_t i = 0; i < maker.stacks.accounts.count; i++) {
        const uint64_t *const key = maker.stacks.accounts.items[i].key;
        pack_number(pack, key[0] % FLAME_MODES);
        pack_number(pack, key[0] / FLAME_MODES);
        pack_number(pack, key[1]);
    }
    pack_table(pack, flame, "stacks", "mode node line");
    for (size_t i = 0; i < maker.stacks.entries.count; i++) {
        const ledger_entry_t *const entry = &maker.stacks.entries.items[i];
        pack_times(pack, entry->start, entry->end);
        pack_number(pack, entry->account);
        pack_number(pack, entry->ns);
    }
    pack_table(pack, flame, "entries", "start end stack ns");
    VECTOR_FREE(&maker.nodes);
    map_free(&maker.children);
    ledger_free(&maker.stacks);
}
