/* Each input is tried as everything that the launcher parses: an ELF file, a line of the loader's list, the words of a
 * command, and a run.json. It is written to run/run.json, below the current folder. */
#include "analysis/read/jobs.h"
#include "base/alloc.h"
#include "cli/launch/binary.c" /* NOLINT(bugprone-suspicious-include): for listed_path() */
#include "cli/launch/program.h"

#include <sys/stat.h>

#define PATH "run/run.json"

static void as_a_binary(void)
{
    char symbol[32];
    binary_kind(PATH);
    binary_has_our_loader(PATH);
    binary_mentions(PATH, "tt_gate_");
    binary_needs_libgomp(PATH, PATH, symbol, sizeof symbol);
}

static void as_words(const uint8_t *data, size_t size)
{
    char *const text = memcpy(xcalloc(size + 1, 1), data, size), *words[8] = {0}, path[PATH_MAX];
    for (size_t at = 0, count = 0; at < size && count + 1 < COUNT_OF(words); at += strlen(text + at) + 1)
        words[count++] = text + at;
    program_find(words, path);
    char *const libraries[] = {listed_path(text), NULL};
    binary_has_libomp(libraries);
    free(text);
}

static void as_a_run(void)
{
    stored_jobs_t jobs = {0};
    if (!jobs_find("run", &jobs) || jobs.count != 1)
        abort();
    char *const command = stored_job_command(jobs.items);
    if (strchr(command, '\n') || !*stored_job_date(jobs.items).text)
        abort();
    free(command);
    jobs_free(&jobs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    mkdir("run", 0700);
    const int fd = open(PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (write(fd, data, size) != (ssize_t)size || ftruncate(fd, (off_t)size) != 0 || close(fd) != 0)
        abort();
    as_a_binary();
    as_words(data, size);
    as_a_run();
    return 0;
}
