/* Nothing tells us the bounds of a stranger's stack, so a walk reads only where a table says that a live frame saved a
 * register. It trusts a return address only if a table covers it and a call precedes it, which the made-up address at
 * the bottom of a coroutine's stack fails. */
#include "runtime/trace/unwind.h"

#include "runtime/trace/object.h"
#include "runtime/trace/unwind_arch.h"
#include "runtime/trace/unwind_table.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

#define CACHE_BITS 11
#define MAX_FRAMES_BEFORE_SITE 32
#define MAX_FRAMES_BEFORE_SIGNAL 1024
#define MAX_FRAME_BYTES (8 << 20)

/* Any thread or handler may write an entry at any time. A torn one fails its check, and is a miss. */
typedef struct {
    _Atomic uint64_t check, words[2];
} entry_t;

_Static_assert(sizeof(tt_unwind_rule_t) == 2 * sizeof(uint64_t), "a rule is two words");

static entry_t cache[1 << CACHE_BITS];

static uint64_t scramble(uint64_t word)
{
    return word * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t check_of(uint64_t key, const uint64_t *words)
{
    return key ^ scramble(words[0] ^ __builtin_bswap64(scramble(words[1])));
}

static bool recall(uint64_t key, tt_unwind_rule_t *rule)
{
    entry_t *const entry = &cache[scramble(key) >> (64 - CACHE_BITS)];
    const uint64_t words[] = {atomic_load_explicit(&entry->words[0], memory_order_relaxed),
                              atomic_load_explicit(&entry->words[1], memory_order_relaxed)};
    memcpy(rule, words, sizeof words);
    return atomic_load_explicit(&entry->check, memory_order_relaxed) == check_of(key, words);
}

static void remember(uint64_t key, const tt_unwind_rule_t *rule)
{
    entry_t *const entry = &cache[scramble(key) >> (64 - CACHE_BITS)];
    uint64_t words[2];
    memcpy(words, rule, sizeof words);
    atomic_store_explicit(&entry->words[0], words[0], memory_order_relaxed);
    atomic_store_explicit(&entry->words[1], words[1], memory_order_relaxed);
    atomic_store_explicit(&entry->check, check_of(key, words), memory_order_relaxed);
}

static bool contains(const tt_object_t *module, uintptr_t address)
{
    return address >= module->start && address < module->end;
}

/* The program, this library and libc, on which it depends. */
static bool is_never_unloaded(const tt_object_t *module)
{
    return contains(module, getauxval(AT_ENTRY)) || contains(module, (uintptr_t)cache) ||
           contains(module, (uintptr_t)getauxval);
}

static __attribute__((noinline)) void look_up(uintptr_t pc, tt_unwind_rule_t *rule)
{
    tt_object_t module;
    *rule = (tt_unwind_rule_t){.frame = TT_FRAME_UNKNOWN};
    if (!tt_find_object(pc - 1, &module))
        return;
    /* The vDSO calls nobody, so a return into it is arm64's way out of a handler. */
    if (module.start == getauxval(AT_SYSINFO_EHDR)) {
        rule->frame = TT_FRAME_SIGNAL;
        return;
    }
    const uint8_t *const description = module.eh_frame ? tt_unwind_find(module.eh_frame, pc - 1) : NULL;
    if (!description)
        return;
    const uint64_t key = is_never_unloaded(&module) ? pc : pc ^ tt_unwind_digest(description);
    if (!recall(key, rule)) {
        *rule = tt_unwind_rule(description, pc);
        remember(key, rule);
    }
}

typedef struct {
    tt_frame_t frame;
    tt_unwind_rule_t rule;
} walk_t;

static void find_rule(walk_t *walk)
{
    if (!recall(walk->frame.pc, &walk->rule))
        look_up(walk->frame.pc, &walk->rule);
}

/* Reads a word of the current frame, which ends at `limit`. */
static __attribute__((no_sanitize("address", "thread"))) bool load(const walk_t *walk, uintptr_t address,
                                                                   uintptr_t limit, uintptr_t *word)
{
    if (address < walk->frame.sp || address >= limit || address % sizeof *word != 0)
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

/* Moves to the caller. False if that is not an ordinary frame. */
static bool step(walk_t *walk)
{
    const tt_unwind_rule_t rule = walk->rule;
    const uintptr_t sp = walk->frame.sp, furthest = sp + MAX_FRAME_BYTES;
    uintptr_t fp = walk->frame.fp, pc;
    if (rule.frame < TT_CFA_FROM_SP)
        return false;
    uintptr_t cfa = (rule.frame == TT_CFA_FROM_SP ? sp : fp) + (uintptr_t)rule.cfa_offset;
    if (rule.frame == TT_CFA_STORED_AT_FP && !load(walk, cfa, furthest, &cfa))
        return false;
    if (cfa > furthest || !load(walk, cfa + (uintptr_t)rule.return_offset, cfa, &pc))
        return false;
    if (rule.fp == TT_FP_LOST)
        fp = 0;
    else if (rule.fp != TT_FP_UNCHANGED &&
             !load(walk, (rule.fp == TT_FP_SAVED ? cfa : fp) + (uintptr_t)rule.fp_offset, cfa, &fp))
        return false;
    walk->frame = (tt_frame_t){tt_plain_address(pc), cfa, fp};
    find_rule(walk);
    return walk->rule.follows_call;
}

uint32_t tt_unwind_from(uintptr_t site, uintptr_t *frames, uint32_t limit)
{
    walk_t walk;
    uint32_t count = 0;
    frames[count++] = site;
    tt_capture_frame(&walk.frame);
    find_rule(&walk);
    for (int skipped = 0; walk.frame.pc != site; skipped++)
        if (skipped == MAX_FRAMES_BEFORE_SITE || !step(&walk))
            return count;
    while (count < limit && step(&walk))
        frames[count++] = walk.frame.pc;
    return count;
}

bool tt_unwind_in_signal_handler(void)
{
    walk_t walk;
    tt_capture_frame(&walk.frame);
    find_rule(&walk);
    for (int walked = 0; walked < MAX_FRAMES_BEFORE_SIGNAL && step(&walk); walked++)
        continue;
    return walk.rule.frame == TT_FRAME_SIGNAL;
}
