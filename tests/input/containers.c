/* The map and the intern table agree with a plain array, through growth and removals; figures round properly. */
#include "base/format.h"
#include "base/intern.h"
#include "base/map.h"
#include "tests/check.h"

#include <string.h>

enum { KEYS = 3000 };

static void map_matches_an_array(void)
{
    static uint64_t *expected[KEYS];
    map_t map = MAP_OF(uint64_t);
    size_t count = 0;
    uint64_t chance = 1;
    for (int step = 0; step < 200000; step++) {
        chance = chance * 6364136223846793005u + 1442695040888963407u;
        const uint64_t key = (chance >> 33) % KEYS;
        CHECK(map_find(&map, key / 7, key % 7) == expected[key]);
        count -= expected[key] != NULL;
        if (chance >> 63) {
            expected[key] = map_get(&map, key / 7, key % 7);
            count++;
        } else {
            map_remove(&map, key / 7, key % 7);
            expected[key] = NULL;
        }
        CHECK_EQ(map.count, count);
    }
    for (const map_entry_t *entry = NULL; (entry = map_next(&map, entry)); count--)
        CHECK(entry->value == expected[entry->a * 7 + entry->b]);
    CHECK_EQ(count, 0);
    map_free(&map);
}

static void texts_keep_their_numbers(void)
{
    intern_t table = {0};
    CHECK_EQ(intern(&table, "", 0), 0);
    for (uint32_t step = 0; step < 2 * KEYS; step++) {
        char text[32];
        const uint32_t id = step % KEYS + 1;
        const size_t length = (size_t)snprintf(text, sizeof text, "%0*u", (int)(id % 20), id);
        CHECK_EQ(intern_find(&table, text, length), step < KEYS ? 0 : id);
        CHECK_EQ(intern(&table, text, length), id);
        CHECK(strcmp(intern_text(&table, id), text) == 0);
    }
    intern_free(&table);
}

int main(void)
{
    map_matches_an_array();
    texts_keep_their_numbers();
    CHECK(strcmp(format_duration(999).text, "999 ns") == 0);
    CHECK(strcmp(format_duration(999600).text, "1.00 ms") == 0);
    CHECK(strcmp(format_duration(12345).text, "12.3 us") == 0);
    CHECK(strcmp(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615") == 0);
    CHECK(strcmp(format_bytes(3 << 19).text, "1.50 MiB") == 0);
    return 0;
}
