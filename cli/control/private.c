#include "cli/control/private.h"

#include "base/alloc.h"
#include "base/message.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_TMPDIR_BYTES 70 /* a socket's path is short */
#define RECORDER_PREFIX "tt-window-"

static bool anyone_can_enter(const char *folder)
{
    char *const path = realpath(folder, NULL);
    bool can_enter = path != NULL;
    for (char *slash; can_enter && (slash = strrchr(path, '/')); *slash = '\0') {
        struct stat status;
        can_enter = stat(path, &status) == 0 && status.st_mode & S_IXOTH;
    }
    free(path);
    return can_enter;
}

/* Root's command may become any user, who must still reach the socket. */
const char *private_parent(void)
{
    const char *const chosen = getenv("TMPDIR");
    const bool is_usable = chosen && *chosen == '/' && strlen(chosen) < MOST_TMPDIR_BYTES && access(chosen, W_OK) == 0;
    return is_usable && (geteuid() != 0 || anyone_can_enter(chosen) || access("/tmp", W_OK) != 0) ? chosen : "/tmp";
}

char *private_folder_template(bool keeps_window)
{
    return xprintf("%s/%sXXXXXX", private_parent(), keeps_window ? RECORDER_PREFIX : "ticktrail-");
}

/* A refusal replaces the one before. */
static void ask(const char *socket, const cJSON *request, cJSON *granted, cJSON **refusal)
{
    tt_places_t places;
    const int connection = tt_find_places(socket, &places) ? client_connect(&places) : -1;
    if (connection < 0)
        return;
    cJSON *const reply = client_exchange(connection, request);
    close(connection);
    if (reply && !client_refusal(reply)) {
        cJSON_AddItemToArray(granted, reply);
        return;
    }
    cJSON_Delete(*refusal);
    *refusal = reply ? reply : cJSON_CreateObject();
}

static void ask_recorders(const cJSON *request, cJSON *granted, cJSON **refusal)
{
    char *const pattern = xprintf("%s/" RECORDER_PREFIX "*/*", private_parent());
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (lstat(found.gl_pathv[i], &status) == 0 && S_ISSOCK(status.st_mode) && status.st_uid == geteuid())
            ask(found.gl_pathv[i], request, granted, refusal);
    }
    globfree(&found);
    free(pattern);
}

cJSON *private_ask_too(const char *socket, cJSON *request)
{
    cJSON *const granted = xchecked(cJSON_CreateArray()), *refusal = NULL, *own_refusal = NULL;
    ask(socket, request, granted, &refusal);
    if (!granted->child && !socket)
        ask_recorders(request, granted, &own_refusal);
    /* Without a run's name, every recorder should have granted it. */
    const cJSON *const said = own_refusal ? own_refusal : refusal;
    if (granted->child ? own_refusal && !cJSON_HasObjectItem(request, "run") : said != NULL)
        message("%s%s", granted->child ? "one flight recorder refused: " : "",
                client_refusal(said) ? client_refusal(said) : CLIENT_NO_ANSWER);
    else if (!granted->child) /* which says what cannot be reached, and why */
        cJSON_AddItemToArray(granted, client_ask(socket, cJSON_Duplicate(request, true)));
    cJSON_Delete(refusal);
    cJSON_Delete(own_refusal);
    cJSON_Delete(request);
    if (granted->child)
        return granted;
    cJSON_Delete(granted);
    return NULL;
}
