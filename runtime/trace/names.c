#include "runtime/trace/names.h"

#include "runtime/trace/run.h"
#include "runtime/trace/say.h"

#include <string.h>

/* Few enough that a handful of names touches little memory; a full area still makes chains of only a few hundred. */
#define BUCKETS 4096u

/* The name itself, as the collector reads it, starts at `word`. */
typedef struct {
    tt_name_t next; /* in the same bucket */
    uint32_t word;
    char bytes[];
} entry_t;

/* Private, so that a forked child keeps the names that it knew and never sees its parent's later ones. */
static _Atomic tt_name_t buckets[BUCKETS];
static _Atomic uint64_t used;

uint64_t tt_hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, length - at < sizeof word ? length - at : sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

static entry_t *entry_of(tt_name_t id)
{
    return (entry_t *)(tt_this_run->names + (size_t)id * 4 - offsetof(entry_t, word));
}

static tt_name_t find(tt_name_t id, const void *bytes, size_t length)
{
    for (; id; id = entry_of(id)->next)
        if (entry_of(id)->word == tt_name_word(id, (uint32_t)length) && memcmp(entry_of(id)->bytes, bytes, length) == 0)
            break;
    return id;
}

static tt_name_t store(const void *bytes, size_t length)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const uint64_t size = (sizeof(entry_t) + length + 3) / 4 * 4;
    uint64_t at = atomic_load(&used);
    do {
        if (at + size <= tt_this_run->shape.names_bytes)
            continue;
        if (!atomic_flag_test_and_set(&said))
            tt_say("this run's room for names is used up: new names are left out of events. Put what varies in arg.",
                   NULL);
        return 0;
    } while (!atomic_compare_exchange_weak(&used, &at, at + size));
    const tt_name_t id = (tt_name_t)((at + offsetof(entry_t, word)) / 4);
    memcpy(entry_of(id)->bytes, bytes, length);
    entry_of(id)->word = tt_name_word(id, (uint32_t)length);
    return id;
}

tt_name_t tt_intern(const void *bytes, size_t length)
{
    if (length == 0 || length > TT_MAX_BLOB_LENGTH)
        return 0;
    _Atomic tt_name_t *const bucket = &buckets[tt_hash_bytes(bytes, length) % BUCKETS];
    tt_name_t first = atomic_load(bucket), fresh = 0;
    do {
        const tt_name_t known = find(first, bytes, length);
        if (known)
            return known;
        if (!fresh)
            fresh = store(bytes, length);
        if (!fresh)
            return 0;
        entry_of(fresh)->next = first;
    } while (!atomic_compare_exchange_strong(bucket, &first, fresh));
    return fresh;
}

tt_name_t tt_intern_text(const char *text)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!text)
        return 0;
    const size_t length = strnlen(text, TT_MAX_NAME_LENGTH);
    if (text[length] && !atomic_flag_test_and_set(&said))
        tt_say("a name is longer than 4,096 bytes: only that much of it is recorded.", NULL);
    return tt_intern(text, length);
}

uint64_t tt_names_used(void)
{
    return atomic_load(&used);
}
