/* A libFuzzer target: any bytes, through the reader and on into the variance engine. */
#include "analysis/variance/variance.h"
#include "tests/check.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_printable(const char *text)
{
    for (; *text; text++)
        CHECK((unsigned char)*text >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("input", 0);
    CHECK(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    input_t *const input = input_open_fd(fd, "fuzzed");
    variance_t *const variance = variance_new(input, &VARIANCE_DEFAULTS);
    for (const event_t *event; input_next(input, &event) == INPUT_EVENT;) {
        CHECK(event->type < TT_TYPE_LIMIT && event->type != TT_RUN_INFO && tt_types[event->type].text);
        CHECK(event->core < INPUT_CORE_LIMIT && event->ts >> 63 == 0);
        CHECK(event->has < HAS_COUNTER(input_counter_count(input)));
        CHECK(event->run == input_run(input, event->run->index));
        check_printable(input_name(input, event->name));
        check_printable(input_site(input, event->site)->label);
        check_printable(site_own(input_frames(input, event->site, event->type == TT_FRAME))->function);
        variance_add(variance, event);
    }
    variance_finish(variance);
    const variance_result_t *const result = variance_result(variance);
    CHECK(result->coverage >= 0 && result->coverage <= 1);
    for (size_t i = 0; i < result->incident_count; i++)
        CHECK(result->incidents[i].performance >= 0 && result->incidents[i].performance <= 1);
    variance_free(variance);
    input_close(input);
    return 0;
}
