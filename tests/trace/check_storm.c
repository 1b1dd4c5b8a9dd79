/* check_storm EVENTS.CSV: checks every line, faster than Python could. Prints: marks, those from handlers, lost. */
#include "storm.h"
#include "tests/check.h"

#include <string.h>

enum { TYPE, CORE, SEQ, TS, TID, VP, UNIT, NAME, SITE, ARG, COLUMNS };

int main(int argc, char **argv)
{
    static uint64_t next_seq[5000], last_ts[5000], tid_of[2000], next_unit[2000];
    uint64_t marks = 0, handled = 0, lost = 0, ends = 0;
    CHECK_EQ(argc, 2);
    FILE *const file = fopen(argv[1], "r");
    char line[512];
    CHECK(file && fgets(line, sizeof line, file));
    while (fgets(line, sizeof line, file)) {
        char *text[COLUMNS], *rest = line;
        uint64_t number[COLUMNS];
        for (int i = 0; i < COLUMNS; i++) {
            CHECK((text[i] = strsep(&rest, ",")));
            number[i] = 0;
            for (const char *digit = text[i]; *digit >= '0' && *digit <= '9'; digit++)
                number[i] = number[i] * 10 + (uint64_t)(*digit - '0');
        }
        CHECK_EQ(ends, 0);
        if (!strcmp(text[TYPE], "run_end")) {
            CHECK_EQ(number[ARG], lost);
            ends++;
        }
        if (!*text[SEQ])
            continue;
        const int is_gap = !strcmp(text[TYPE], "lost");
        CHECK_EQ(number[SEQ], next_seq[number[CORE]]);
        CHECK(number[TS] >= last_ts[number[CORE]]);
        next_seq[number[CORE]] += is_gap ? number[ARG] : 1;
        last_ts[number[CORE]] = number[TS];
        lost += is_gap ? number[ARG] : 0;
        if (is_gap || !strcmp(text[TYPE], "stall"))
            continue;
        const uint64_t vp = number[VP];
        CHECK(!strcmp(text[TYPE], "mark") && number[ARG] == storm_seal(vp, number[UNIT]));
        CHECK(!strcmp(text[NAME], vp == 1 ? "handler" : "thread"));
        marks++;
        handled += vp == 1;
        if (vp > 1) {
            CHECK(number[UNIT] >= next_unit[vp] && (!tid_of[vp] || tid_of[vp] == number[TID]));
            next_unit[vp] = number[UNIT] + 1;
            tid_of[vp] = number[TID];
        }
    }
    CHECK_EQ(ends, 1);
    fclose(file);
    printf("%lu %lu %lu\n", marks, handled, lost);
    return 0;
}
