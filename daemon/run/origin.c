#include "daemon/run/origin.h"

#include "base/sysfile.h"
#include "daemon/encode/text.h"
#include "daemon/io/process.h"
#include "shm/schema.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *document_text(const cJSON *document, const char *key)
{
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(document, key));
    return text ? text : "";
}

double document_number(const cJSON *document, const char *key)
{
    const cJSON *const item = cJSON_GetObjectItemCaseSensitive(document, key);
    return cJSON_IsNumber(item) ? item->valuedouble : 0;
}

uint64_t document_count(const cJSON *document, const char *key)
{
    const double value = document_number(document, key);
    return value > 0 && value < 0x1p64 ? (uint64_t)value : 0;
}

origin_t origin_find(void)
{
    origin_t origin = {0};
    tt_read_sysfile("/proc/sys/kernel/random/boot_id", origin.boot_id, sizeof origin.boot_id);
    origin.boot_id[strcspn(origin.boot_id, "\n")] = '\0';
    struct stat status;
    origin.pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? (double)status.st_ino : 0;
    return origin;
}

/* To free. */
static char *host_name(void)
{
    char text[256] = "";
    gethostname(text, sizeof text - 1);
    return text_printable(text, strlen(text));
}

void origin_describe(const origin_t *origin, cJSON *document, pid_t pid, uint64_t process_start)
{
    char *const host = host_name();
    cJSON_AddStringToObject(document, "host", host);
    free(host);
    if (*origin->boot_id)
        cJSON_AddStringToObject(document, "boot_id", origin->boot_id);
    if (pid > 0 && origin->pid_namespace > 0)
        cJSON_AddNumberToObject(document, "pid_namespace", origin->pid_namespace);
    if (process_start)
        cJSON_AddNumberToObject(document, "process_start", (double)process_start);
    cJSON_AddBoolToObject(document, "private", !origin->socket);
    if (origin->socket)
        cJSON_AddStringToObject(document, "socket", origin->socket);
}

bool origin_is_here(const cJSON *document, const char *folder_name)
{
    char *const host = host_name();
    const bool same_host = !strcmp(document_text(document, "host"), host);
    free(host);
    return same_host && document_number(document, "format_version") == TT_FORMAT_VERSION &&
           !strcmp(document_text(document, "run"), folder_name);
}

bool origin_is_private(const cJSON *document)
{
    return !cJSON_IsFalse(cJSON_GetObjectItemCaseSensitive(document, "private"));
}

bool origin_is_snapshot(const cJSON *document)
{
    return cJSON_IsObject(cJSON_GetObjectItemCaseSensitive(document, "snapshot"));
}

bool origin_has_our_socket(const origin_t *origin, const cJSON *document)
{
    const char *const socket = document_text(document, "socket");
    return origin->socket && !origin_is_private(document) && (!*socket || !strcmp(socket, origin->socket));
}

process_fate_t origin_process_fate(const origin_t *origin, const cJSON *document)
{
    const char *const boot = document_text(document, "boot_id");
    if (*boot && *origin->boot_id && strcmp(boot, origin->boot_id) != 0)
        return PROCESS_GONE;
    const double pid = document_number(document, "pid"), then = document_number(document, "process_start");
    if (pid < 1 || pid > INT32_MAX || origin->pid_namespace < 1 ||
        document_number(document, "pid_namespace") != origin->pid_namespace)
        return PROCESS_OUT_OF_SIGHT;
    const uint64_t now = process_read((pid_t)pid).start;
    const bool is_gone = now && then > 0 ? (double)now != then : kill((pid_t)pid, 0) != 0 && errno == ESRCH;
    return is_gone ? PROCESS_GONE : PROCESS_ALIVE;
}
