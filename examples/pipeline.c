/* Counts a file's lines, words and bytes in three stages joined by channels: one VP reads blocks, several count them,
 * and the first VP adds up. A plain pass over the same bytes checks the answer. */
#include "examples/arguments.h"
#include "examples/require.h"

#include <ctype.h>
#include <stdbool.h>
#include <ticktrail/channel.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>

#define BLOCK_SIZE 16384
#define MOST_COUNTERS 256

typedef struct {
    uint64_t lines, words, bytes;
} counts_t;

typedef struct {
    size_t size;
    bool starts_in_word;
    unsigned char bytes[BLOCK_SIZE];
} block_t;

static FILE *input;
static size_t counter_count = 4;
static tt_channel_t *blocks, *results;
static counts_t total, expected;
static tt_name_t count_span, check_span;

static void check_block(const block_t *block)
{
    static bool in_word;
    tt_begin(check_span, block->size);
    for (size_t i = 0; i < block->size; i++) {
        const bool is_blank = isspace(block->bytes[i]);
        expected.lines += block->bytes[i] == '\n';
        expected.words += !is_blank && !in_word;
        in_word = !is_blank;
    }
    expected.bytes += block->size;
    tt_end(check_span, block->size);
}

static counts_t count_block(const block_t *block)
{
    counts_t counts = {.bytes = block->size};
    const unsigned char *at = block->bytes, *const end = at + block->size;
    for (bool is_new = !block->starts_in_word; at < end; is_new = true) {
        const unsigned char *const word = at;
        while (at < end && !isspace(*at))
            at++;
        counts.words += is_new && at > word;
        for (; at < end && isspace(*at); at++)
            counts.lines += *at == '\n';
    }
    return counts;
}

static void *count_blocks(void *arg)
{
    for (block_t *block; tt_channel_receive(blocks, &block) == 0;) {
        tt_begin(count_span, block->size);
        const counts_t counts = count_block(block);
        tt_end(count_span, block->size);
        free(block);
        tt_channel_send(results, &counts);
    }
    return arg;
}

static void send_blocks(void)
{
    for (bool in_word = false;;) {
        block_t *const block = allocate(1, sizeof *block);
        block->size = fread(block->bytes, 1, BLOCK_SIZE, input);
        require(ferror(input) ? errno : 0, "read the file");
        if (block->size == 0) {
            free(block);
            return;
        }
        block->starts_in_word = in_word;
        in_word = !isspace(block->bytes[block->size - 1]);
        check_block(block);
        tt_channel_send(blocks, &block);
    }
}

static void *read_file(void *arg)
{
    tt_thread_t counters[MOST_COUNTERS];
    const size_t count = counter_count;
    for (size_t i = 0; i < count; i++)
        require(tt_thread_create(&counters[i], NULL, count_blocks, NULL), "create a thread");
    send_blocks();
    tt_channel_close(blocks);
    for (size_t i = 0; i < count; i++)
        tt_thread_join(counters[i], NULL);
    tt_channel_close(results);
    return arg;
}

static void *add_up(void *arg)
{
    tt_thread_t reader;
    require(tt_thread_create(&reader, NULL, read_file, NULL), "create a thread");
    for (counts_t counts; tt_channel_receive(results, &counts) == 0;) {
        total.lines += counts.lines;
        total.words += counts.words;
        total.bytes += counts.bytes;
    }
    tt_thread_join(reader, NULL);
    return arg;
}

int main(int argc, char **argv)
{
    const bool wants_help = argc == 2 && (strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "--help") == 0);
    if (wants_help || argc < 2 || argc > 3) {
        fputs("usage: pipeline FILE [COUNTING_THREADS]\n", wants_help ? stdout : stderr);
        return wants_help ? 0 : 2;
    }
    if (argc == 3)
        counter_count = number_argument("COUNTING_THREADS", argv[2], 1, MOST_COUNTERS);
    input = fopen(argv[1], "rb");
    if (!input) {
        fprintf(stderr, "pipeline: cannot open %s: %s\n", argv[1], strerror(errno));
        return 1;
    }
    count_span = tt_name("count");
    check_span = tt_name("check");
    require(tt_channel_create(&blocks, sizeof(block_t *), 2 * counter_count), "create a channel");
    require(tt_channel_create(&results, sizeof(counts_t), 0), "create a channel");
    require(tt_run(NULL, add_up, NULL), "run");
    tt_channel_destroy(blocks);
    tt_channel_destroy(results);
    fclose(input);
    if (memcmp(&total, &expected, sizeof total) != 0) {
        fputs("pipeline: the counts differ from those of a plain pass\n", stderr);
        return 1;
    }
    printf("%" PRIu64 " lines, %" PRIu64 " words, %" PRIu64 " bytes\n", total.lines, total.words, total.bytes);
    return 0;
}
