#include "cli/lake/place.h"

#include "analysis/read/runs.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"
#include "base/parse.h"

#include <inttypes.h>
#include <time.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define PLAIN ALPHANUMERIC "._-"

enum { LONGEST_NAME = 100 };

/* FNV-1a. It is part of the layout: with another hash, every stored run would be added a second time. */
static uint32_t fingerprint(const char *text)
{
    uint32_t hash = 2166136261u;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 16777619u;
    return hash;
}

/* Engines disagree on how to decode escapes, so none are used. */
static char *plain_form(const char *text)
{
    char *const plain = xstrndup(text, LONGEST_NAME);
    for (char *at = plain; *(at += strspn(at, PLAIN));)
        *at = '_';
    return plain;
}

/* Engines take some names for a null. No name that is kept starts with `_`, so none can pose as a changed one. */
static char *host_value(const char *host)
{
    char *const plain = plain_form(host);
    if (strspn(host, ALPHANUMERIC) && strcmp(plain, host) == 0 && strcasecmp(host, "null") != 0)
        return plain;
    char *const value = xprintf("_%s_%08" PRIx32, plain, fingerprint(host));
    free(plain);
    return value;
}

char *lake_place(const cJSON *info)
{
    const run_t run = {.info = info};
    uint64_t start_ns = 0;
    if (!run_text(&run, "id", NULL) || !tt_parse_count(run_text(&run, "start.unix_ns", ""), &start_ns) ||
        start_ns >> 62)
        return NULL;
    /* A snapshot has the start of the run that it was taken from, which may be months ago. */
    const time_t seconds = (time_t)((start_ns + snapshot_window(snapshot_in(info)).from) / 1000000000);
    char date[16];
    strftime(date, sizeof date, "%F", gmtime_r(&seconds, &(struct tm){0}));
    char *const host = host_value(run_text(&run, "host", "")), *const id = plain_form(run_text(&run, "id", ""));
    char *const identity = run_identity(info);
    char *const place = xprintf("date=%s/host=%s/run=%s_%08" PRIx32, date, host, id, fingerprint(identity));
    free(identity);
    free(id);
    free(host);
    return place;
}
