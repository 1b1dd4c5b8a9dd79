#include "cli/control/client.h"

#include "base/alloc.h"
#include "base/message.h"
#include "base/vector.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define PATIENCE_S 10
#define SNAPSHOT_PATIENCE_S 120
#define READ_BYTES 4096

bool client_find(const char *socket, tt_places_t *places)
{
    if (tt_find_places(socket, places))
        return true;
    message("the socket's path is too long: at most %zu bytes fit", sizeof places->address[0].sun_path - 1);
    return false;
}

int client_connect(const tt_places_t *places)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    const struct timeval patience = {.tv_sec = PATIENCE_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (size_t i = 0; i < places->count; i++)
        if (connect(fd, (const struct sockaddr *)&places->address[i], sizeof places->address[i]) == 0)
            return fd;
    const int error = errno;
    close(fd);
    errno = error;
    return -1;
}

cJSON *client_exchange(int connection, const cJSON *request)
{
    char *const text = xchecked(cJSON_PrintUnformatted(request));
    char *const line = xprintf("%s\n", text);
    send(connection, line, strlen(line), MSG_NOSIGNAL); /* a refusal may be there to read even if this fails */
    free(text);
    free(line);
    if (!strcmp(json_text(request, "request"), "snapshot")) /* the answer waits for the disk */
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = SNAPSHOT_PATIENCE_S},
                   sizeof(struct timeval));
    VECTOR(char) reply = {0};
    for (const char *end = NULL; !end;) {
        VECTOR_RESERVE(&reply, reply.count + READ_BYTES);
        char *const fresh = reply.items + reply.count;
        const ssize_t seen = recv(connection, fresh, READ_BYTES, MSG_PEEK);
        if (seen < 0 && errno == EINTR) /* with a time-out, even Ctrl-Z and fg cause that */
            continue;
        if (seen <= 0)
            break;
        end = memchr(fresh, '\n', (size_t)seen);
        const ssize_t taken = recv(connection, fresh, (size_t)(end ? end + 1 - fresh : seen), 0);
        reply.count += taken > 0 ? (size_t)taken : 0;
    }
    cJSON *const document = cJSON_ParseWithLength(reply.items, reply.count);
    VECTOR_FREE(&reply);
    return document;
}

const char *client_refusal(const cJSON *reply)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(reply, "error"));
}

static cJSON *ask_at(const tt_places_t *places, const cJSON *request)
{
    const bool has_two = places->count > 1;
    const int connection = client_connect(places);
    if (connection < 0) {
        message("cannot reach a collector at %s%s%s: %s. Start ticktraild, or name its socket with --socket.",
                places->address[0].sun_path, has_two ? " or " : "", has_two ? places->address[1].sun_path : "",
                strerror(errno));
        return NULL;
    }
    cJSON *const reply = client_exchange(connection, request);
    close(connection);
    if (reply && !client_refusal(reply))
        return reply;
    message("%s", reply ? client_refusal(reply) : CLIENT_NO_ANSWER);
    cJSON_Delete(reply);
    return NULL;
}

cJSON *client_ask(const char *socket, cJSON *request)
{
    tt_places_t places;
    cJSON *const reply = client_find(socket, &places) ? ask_at(&places, request) : NULL;
    cJSON_Delete(request);
    return reply;
}

cJSON *client_request(const char *kind)
{
    cJSON *const request = xchecked(cJSON_CreateObject());
    cJSON_AddStringToObject(request, "request", kind);
    return request;
}

const char *json_text(const cJSON *object, const char *key)
{
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

uint64_t json_count(const cJSON *object, const char *key)
{
    const double value = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return value > 0 && value < 0x1p64 ? (uint64_t)value : 0;
}
