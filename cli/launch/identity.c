#include "cli/launch/identity.h"

#include "base/alloc.h"
#include "base/sysfile.h"
#include "shm/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* Every run repeats it. */
#define MOST_COMMAND_BYTES 4096

/* False once the command has been cut. */
static bool add_word(cJSON *words, const char *word, size_t *room)
{
    const bool fits = strlen(word) < *room;
    cJSON_AddItemToArray(words, cJSON_CreateString(fits ? word : "..."));
    *room -= fits ? strlen(word) + 1 : 0;
    return fits;
}

static void add_command(cJSON *words, const job_plan_t *plan)
{
    size_t room = MOST_COMMAND_BYTES;
    if (plan->command) {
        for (char *const *word = plan->command; *word && add_word(words, *word, &room);)
            word++;
        return;
    }
    char path[32], line[MOST_COMMAND_BYTES + 2];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)plan->pid);
    size_t length = tt_read_sysfile(path, line, sizeof line);
    while (length && !line[length - 1]) /* a server that has set its title leaves these */
        length--;
    for (size_t at = 0; at < length && add_word(words, line + at, &room);)
        at += strlen(line + at) + 1;
}

char *identity_new(const job_plan_t *plan, uint32_t repeat)
{
    const uint64_t now_ns = tt_posix_ns(CLOCK_REALTIME);
    uint64_t id = 0;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = now_ns ^ (uint64_t)getpid() << 40;
    char name[17], start[24];
    snprintf(name, sizeof name, "%016" PRIx64, id);
    snprintf(start, sizeof start, "%" PRIu64, now_ns);
    cJSON *const object = xchecked(cJSON_CreateObject());
    cJSON_AddStringToObject(object, "id", name);
    add_command(cJSON_AddArrayToObject(object, "command"), plan);
    cJSON_AddStringToObject(object, "start_unix_ns", start);
    if (plan->pid)
        cJSON_AddNumberToObject(object, "pid", plan->pid);
    if (plan->repeat)
        cJSON_AddNumberToObject(object, "repeat", repeat);
    char *const json = xchecked(cJSON_PrintUnformatted(object));
    cJSON_Delete(object);
    return json;
}
