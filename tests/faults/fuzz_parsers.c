/* libFuzzer targets for the texts and files that the collector and its clients parse; TT_FUZZ_TARGET names one. Those
 * that need a folder use the current one. */
#include "tests/faults/fuzz_parsers.h"
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/control/client.h"
#include "cli/control/prometheus.h"
#include "cli/control/stitch.h"
#include "cli/launch/summary.h"
#include "daemon/io/process.h"
#include "daemon/server/server.h"
#include "shm/job.h"
#include "tests/check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT_FILE '\f'

static void fuzz_values(const char *text, size_t size)
{
    (void)size;
    uint64_t count = 0, least = 0, most = 0, value = 0;
    const bool is_range = tt_parse_range(text, &least, &most);
    CHECK(!is_range || least <= most);
    if (tt_parse_count(text, &count)) {
        CHECK(tt_parse_size(text, &value) && value == count);
        CHECK(is_range && least == count && most == count);
    }
    tt_parse_size(text, &value);
    tt_parse_duration(text, &value);
    uint32_t formats = 0;
    CHECK(!tt_parse_formats(text, &formats) || formats < 1u << TT_FORMAT_COUNT);
    tt_keep_t keep;
    CHECK(!tt_parse_keep(text, &keep) || !keep.ns != !keep.bytes);
}

static void fuzz_trigger(const char *text, size_t size)
{
    (void)size;
    tt_triggers_t triggers = {0};
    CHECK(!tt_triggers_add(&triggers, text) || !triggers.count);
    const tt_trigger_t *const trigger = triggers.items;
    CHECK(!triggers.count ||
          (!strcmp(trigger->rule, text) && strstr(text, trigger->name) && tt_trigger_matches(trigger, trigger->name)));
}

static void fuzz_names(const char *text, size_t size)
{
    stored_name_t name, again;
    char printed[STORED_NAME_BYTES];
    if (stored_name_parse(text, &name)) {
        stored_name_print(name, printed);
        CHECK(stored_name_parse(printed, &again) && again.uid == name.uid);
        CHECK(!strncmp(text, "run-", 4) || !strcmp(text, printed));
    }
    part_classify(text, &(uint32_t){0});
    CHECK(!folder_name_is_safe(text) || (*text != '.' && !strchr(text, '/')));
    char *const printable = text_printable(text, size), *const twice = text_printable(printable, strlen(printable));
    CHECK(!strcmp(printable, twice));
    free(printable);
    free(twice);
}

static void fuzz_proc(const char *text, size_t size)
{
    process_parse(text);
    FILE *const file = xchecked(fmemopen((char *)text, size + 1, "r"));
    CHECK(steal_parse(&(steal_t){0}, file) <= size / strlen("cpu0"));
    fclose(file);
}

static FILE *nowhere(void)
{
    static FILE *out;
    return out = out ? out : xchecked(fopen("/dev/null", "we"));
}

static void fuzz_stitch(const char *text, size_t size)
{
    char *const exact = memcpy(xcalloc(size, 1), text, size); /* with no NUL after it */
    stitch_t stitch = {.run_lines = UINT64_MAX};
    const size_t taken = stitch_lines(&stitch, exact, size, nowhere());
    CHECK(taken <= size && !memchr(exact + taken, '\n', size - taken));
    stitch_free(&stitch);
    free(exact);
}

static void fuzz_reply(const char *text, size_t size)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(write(ends[1], text, size) == (ssize_t)size && shutdown(ends[1], SHUT_WR) == 0);
    cJSON *const request = client_request("status"), *const reply = client_exchange(ends[0], request);
    if (!client_refusal(reply))
        prometheus_print(nowhere(), reply);
    summary_print_omissions(reply);
    summary_print(reply);
    summary_print_snapshots(reply, false);
    cJSON_Delete(request);
    cJSON_Delete(reply);
    close(ends[0]);
    close(ends[1]);
}

static void fuzz_journal(const char *text, size_t size)
{
    const int fd = memfd_create("journal", 0);
    CHECK(pwrite(fd, text, size, sizeof(tt_journal_head_t) + 1) == (ssize_t)size);
    status_t status;
    journal_t journal;
    status_init(&status);
    journal_open(&journal, fd, &status);
    CHECK(!journal.job || !strchr(journal.job, '\n'));
    journal_free(&journal);
    cJSON_Delete(status.ended);
    close(fd);
}

static void empty(int folder)
{
    DIR *const listing = parts_list(folder);
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(folder, entry->d_name, 0);
    closedir(listing);
}

/* A folder that a killed collector left: the input is its files, with a form feed between them. */
static void fuzz_recovery(const char *text, size_t size)
{
    static const char *const names[] = {"run.json",     "events.csv", "events.jsonl",
                                        "events.0.csv", ".ledger.0",  ".removed"};
    mkdir("run", 0700);
    const int folder = open("run", O_RDONLY | O_DIRECTORY);
    empty(folder);
    const char *const end = text + size;
    for (size_t i = 0; i < COUNT_OF(names) && text < end; i++) {
        const char *const next = memchr(text, NEXT_FILE, (size_t)(end - text)), *const stop = next ? next : end;
        const int fd = openat(folder, names[i], O_WRONLY | O_CREAT, 0600);
        CHECK(write(fd, text, (size_t)(stop - text)) == stop - text && close(fd) == 0);
        text = stop + 1;
    }
    cJSON *document = folder_read_json(folder, "run.json");
    origin_process_fate(&(origin_t){.boot_id = "here"}, document);
    cJSON_Delete(status_entry_of_stored(document, "run"));
    recovery_t *const recovery = recovery_is_due(document) ? recovery_begin(folder, document, false) : NULL;
    cJSON_Delete(document);
    if (recovery) {
        while (recovery_step(recovery))
            continue;
        recovery_free(recovery);
        CHECK((document = folder_read_json(folder, "run.json")));
        cJSON_Delete(document);
    }
    close(folder);
}

bool fuzz_parser(const char *target, const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        void (*fuzz)(const char *text, size_t size);
    } targets[] = {{"values", fuzz_values},     {"proc", fuzz_proc},      {"names", fuzz_names},
                   {"stitch", fuzz_stitch},     {"reply", fuzz_reply},    {"journal", fuzz_journal},
                   {"recovery", fuzz_recovery}, {"trigger", fuzz_trigger}};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(target, targets[i].name) != 0)
            continue;
        char *const text = memcpy(xcalloc(size + 1, 1), data, size);
        targets[i].fuzz(text, size);
        free(text);
        return true;
    }
    return false;
}
