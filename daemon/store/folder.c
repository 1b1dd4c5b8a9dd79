#include "daemon/store/folder.h"

#include "base/alloc.h"
#include "base/parse.h"
#include "daemon/io/lock.h"
#include "daemon/io/log.h"
#include "daemon/io/peer.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_DOCUMENT_BYTES (64 << 20)
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define SCRATCH_NAME ".new"

static void close_keeping_errno(int fd)
{
    const int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

bool folder_make_path(const char *path, mode_t mode)
{
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s", path);
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(partial, mode);
        *slash = '/';
    }
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

/* By its path each time, so that one that was moved away or removed is made again. */
static int open_output(const options_t *options)
{
    const int fd = open(options->out, OPEN_FOLDER);
    return fd < 0 && errno == ENOENT && folder_make_path(options->out, 0755) ? open(options->out, OPEN_FOLDER) : fd;
}

void folder_claim_output(options_t *options)
{
    const int fd = open_output(options);
    if (fd < 0 || faccessat(fd, ".", W_OK, AT_EACCESS) != 0)
        log_fatal("cannot write to %s: %s. Choose another folder with --out.", options->out, strerror(errno));
    const char *const absolute = realpath(options->out, NULL);
    options->out = absolute ? absolute : options->out;
    /* Private collectors never resume or remove a run, so any number can share a folder. */
    if (options->is_private)
        close(fd);
    else if (!lock_against_rivals(fd, options->out))
        log_fatal("another collector is already writing to %s. Stop it, or choose another folder with --out.",
                  options->out);
}

/* One path component that is neither hidden nor an option. */
static void make_safe(char *name, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++) {
        const unsigned char letter = (unsigned char)text[i];
        name[i] = (char)(letter >= 0x80 || isalnum(letter) || (i > 0 && strchr(".-+@", letter)) ? letter : '_');
    }
    name[length] = '\0';
}

bool folder_name_is_safe(const char *name)
{
    char safe[RUN_NAME_BYTES];
    char *const printable = text_printable(name, strlen(name));
    make_safe(safe, sizeof safe, printable);
    free(printable);
    return *name && strcmp(safe, name) == 0;
}

void folder_user_name(uid_t uid, char name[USER_NAME_BYTES])
{
    const struct passwd *const account = getpwuid(uid);
    if (account)
        make_safe(name, USER_NAME_BYTES, account->pw_name);
    if (!account || !*name || strcmp(name, account->pw_name) != 0)
        snprintf(name, USER_NAME_BYTES, "%u", uid);
}

/* The folder stays ours, so that its user cannot plant links in it. */
static void let_read(int folder, uid_t uid)
{
    const gid_t group = peer_privileged_group();
    char text[128];
    const int length = snprintf(text, sizeof text, "u::rwx,g::---,o::---,m::r-x,u:%u:r-x", uid);
    if (group != PEER_NO_GROUP)
        snprintf(text + length, sizeof text - (size_t)length, ",g:%u:r-x", group);
    acl_t list = acl_from_text(text);
    if ((!list || acl_set_fd(folder, list) != 0) && uid != geteuid())
        log_warning("cannot let user %u read their runs: %s. The output folder needs a file system with POSIX ACLs.",
                    uid, strerror(errno));
    if (list)
        acl_free(list);
}

static int make_folder(const options_t *options, int parent, const char *name, uid_t uid)
{
    if (mkdirat(parent, name, 0700) != 0)
        return -1;
    const int folder = openat(parent, name, OPEN_FOLDER | O_NOFOLLOW);
    if (folder >= 0 && !options->is_private && (uid != geteuid() || peer_serves_others(options)))
        let_read(folder, uid);
    return folder;
}

static int open_parent(const options_t *options, uid_t uid)
{
    const int output = open_output(options);
    if (output < 0 || !options->per_user)
        return output;
    char user[USER_NAME_BYTES];
    folder_user_name(uid, user);
    int parent = make_folder(options, output, user, uid);
    if (parent < 0 && errno == EEXIST)
        parent = openat(output, user, OPEN_FOLDER | O_NOFOLLOW);
    close_keeping_errno(output);
    return parent;
}

static uint64_t first_unused_number(int parent, const char *program)
{
    uint64_t next = 0, number = 0;
    const size_t length = strlen(program);
    const int fd = openat(parent, ".", OPEN_FOLDER);
    DIR *const listing = fd >= 0 ? fdopendir(fd) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (!strncmp(entry->d_name, program, length) && entry->d_name[length] == '.' &&
            tt_parse_count(entry->d_name + length + 1, &number) && number >= next && number < UINT32_MAX)
            next = number + 1;
    if (listing)
        closedir(listing);
    return next;
}

static numbering_t *numbering_of(folders_t *folders, int parent, uid_t uid, const char *program)
{
    numbering_t wanted = {.uid = folders->options->per_user ? uid : 0};
    make_safe(wanted.program, sizeof wanted.program, *program ? program : "program");
    for (numbering_t *known = folders->remembered; known < folders->remembered + REMEMBERED_PROGRAMS; known++)
        if (known->uid == wanted.uid && !strcmp(known->program, wanted.program))
            return known;
    wanted.next = first_unused_number(parent, wanted.program);
    numbering_t *const slot = &folders->remembered[folders->oldest++ % REMEMBERED_PROGRAMS];
    *slot = wanted;
    return slot;
}

int folder_create(folders_t *folders, uid_t uid, const char *program, bool make, char name[RUN_NAME_BYTES])
{
    const options_t *const options = folders->options;
    const int parent = options->formats ? open_parent(options, uid) : -1, parent_error = errno;
    numbering_t *const numbering = numbering_of(folders, parent, uid, program);
    int folder = -1;
    do {
        snprintf(name, RUN_NAME_BYTES, "%s.%" PRIu64, numbering->program, numbering->next++);
        errno = parent_error;
        folder = make && parent >= 0 ? make_folder(options, parent, name, uid) : -1;
    } while (folder < 0 && make && parent >= 0 && errno == EEXIST);
    close_keeping_errno(parent);
    return folder;
}

int folder_create_late(folders_t *folders, uid_t uid, const char *program, char name[RUN_NAME_BYTES])
{
    const options_t *const options = folders->options;
    const int parent = open_parent(options, uid);
    const int folder = parent >= 0 ? make_folder(options, parent, name, uid) : -1;
    close_keeping_errno(parent);
    return folder < 0 && errno == EEXIST ? folder_create(folders, uid, program, true, name) : folder;
}

bool folder_is_removed(int folder)
{
    struct stat status;
    return folder >= 0 && (fstat(folder, &status) == 0 ? status.st_nlink == 0 : errno == ESTALE);
}

static bool belongs_to(int folder, uid_t uid, const char *run_id)
{
    cJSON *const document = folder_read_json(folder, "run.json");
    const char *const id = cJSON_GetStringValue(cJSON_GetObjectItem(document, "id"));
    const bool same = id && !strcmp(id, run_id) && cJSON_GetNumberValue(cJSON_GetObjectItem(document, "uid")) == uid;
    cJSON_Delete(document);
    return same;
}

bool folder_remove_if_unused(int folder, int parent, const char *name)
{
    unlinkat(folder, SCRATCH_NAME, 0);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

int folder_reopen(const options_t *options, uid_t uid, const char *name, const char *run_id)
{
    const int parent = folder_name_is_safe(name) ? open_parent(options, uid) : -1;
    if (parent < 0)
        return -1;
    int folder = openat(parent, name, OPEN_FOLDER | O_NOFOLLOW);
    if (folder >= 0 && !belongs_to(folder, uid, run_id)) {
        const bool is_free = folder_remove_if_unused(folder, parent, name);
        close(folder);
        folder = is_free ? make_folder(options, parent, name, uid) : -1;
    }
    close_keeping_errno(parent);
    return folder;
}

char *folder_path(const options_t *options, uid_t uid, const char *name)
{
    char user[USER_NAME_BYTES] = "";
    if (options->per_user)
        folder_user_name(uid, user);
    const size_t size = strlen(options->out) + sizeof user + RUN_NAME_BYTES + 2;
    char *const path = xcalloc(1, size);
    snprintf(path, size, "%s/%s%s%s", options->out, user, *user ? "/" : "", name);
    return path;
}

int folder_write(int folder, const char *name, const char *text)
{
    const int fd = openat(folder, SCRATCH_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
    if (fd < 0)
        return errno;
    int error = dprintf(fd, "%s\n", text) < 0 ? errno : 0;
    if (close(fd) != 0 && !error)
        error = errno;
    if (!error && renameat(folder, SCRATCH_NAME, folder, name) != 0)
        error = errno;
    if (error)
        unlinkat(folder, SCRATCH_NAME, 0);
    return error;
}

cJSON *folder_read_json(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    cJSON *document = NULL;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size < MOST_DOCUMENT_BYTES) {
        char *const text = xcalloc(1, (size_t)status.st_size + 1);
        if (read(fd, text, (size_t)status.st_size) == status.st_size)
            document = cJSON_Parse(text);
        free(text);
    }
    close_keeping_errno(fd);
    return document;
}
