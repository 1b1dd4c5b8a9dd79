#include "cli/lake/draft.h"

#include "base/alloc.h"
#include "base/message.h"
#include "base/sysfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DRAFTS ".drafts"
#define SWEPT ".swept"
#define UNFINISHED ".part" /* keeps a draft's files from a pattern that enters hidden folders too */
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

enum { FOREIGN_PATIENCE_S = 24 * 60 * 60 };

typedef struct {
    char text[40];
} boot_t;

/* Names the kernel within which a folder's lock is seen: NFS does not pass that on. */
static boot_t this_boot(void)
{
    boot_t boot = {""};
    tt_read_sysfile("/proc/sys/kernel/random/boot_id", boot.text, sizeof boot.text);
    boot.text[strcspn(boot.text, "\n")] = '\0';
    return boot;
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

static bool sync_folder(const char *path)
{
    const int fd = open(path, OPEN_FOLDER);
    const bool is_synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    if (fd >= 0)
        close(fd);
    return is_synced;
}

/* Those that lead to `path`. False after a message. */
static bool make_parents(char *path)
{
    bool fine = true;
    for (char *slash = path; fine && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        fine = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
        if (!fine)
            message("cannot create %s: %s", path, strerror(errno));
        *slash = '/';
    }
    return fine;
}

static void remove_folder(const char *path)
{
    const int fd = open(path, OPEN_FOLDER | O_NOFOLLOW);
    DIR *const listing = fd < 0 ? NULL : xchecked(fdopendir(fd));
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(fd, entry->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(path);
}

static bool is_abandoned(int folder, const char *name)
{
    const boot_t boot = this_boot();
    const int error = flock(folder, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (!error && *boot.text && strncmp(name, boot.text, strlen(boot.text)) == 0)
        return true;
    struct stat status;
    return error != EWOULDBLOCK && fstat(folder, &status) == 0 && time(NULL) - status.st_mtime > FOREIGN_PATIENCE_S;
}

static void sweep(const char *drafts, const char *name)
{
    char *const path = xprintf("%s/%s", drafts, name), *const swept = xprintf("%s" SWEPT, path);
    const int folder = open(path, OPEN_FOLDER | O_NOFOLLOW);
    if (ends_with(name, SWEPT))
        remove_folder(path);
    else if (folder >= 0 && is_abandoned(folder, name) && rename(path, swept) == 0)
        remove_folder(swept);
    if (folder >= 0)
        close(folder);
    free(swept);
    free(path);
}

bool lake_prepare(const char *lake)
{
    char *const drafts = xprintf("%s/" DRAFTS "/", lake);
    const bool is_made = make_parents(drafts);
    drafts[strlen(drafts) - 1] = '\0'; /* a slash would have a link followed */
    const int fd = is_made ? open(drafts, OPEN_FOLDER | O_NOFOLLOW) : -1;
    if (is_made && fd < 0)
        message("cannot open %s: %s", drafts, strerror(errno));
    DIR *const listing = fd < 0 ? NULL : xchecked(fdopendir(fd));
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            sweep(drafts, entry->d_name);
    if (listing)
        closedir(listing);
    free(drafts);
    return fd >= 0;
}

bool lake_holds(const char *lake, const char *place)
{
    char *const path = xprintf("%s/%s/" RUNS_FILE, lake, place);
    const bool is_there = access(path, F_OK) == 0;
    free(path);
    return is_there;
}

/* Returns 0 or an errno, which is EAGAIN if a sweep took the folder before it was locked. */
static int try_to_open(draft_t *draft, const char *lake)
{
    uint64_t chance = 0;
    if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
        return errno;
    draft->path = xprintf("%s/" DRAFTS "/%s-%016" PRIx64, lake, this_boot().text, chance);
    if (mkdir(draft->path, 0777) != 0)
        return errno;
    if ((draft->folder = open(draft->path, OPEN_FOLDER)) < 0)
        return errno == ENOENT ? EAGAIN : errno;
    flock(draft->folder, LOCK_EX); /* where that fails, so does a sweep's, which then goes by age */
    return access(draft->path, F_OK) == 0 ? 0 : errno == ENOENT ? EAGAIN : errno;
}

bool draft_open(draft_t *draft, const char *lake)
{
    int error;
    do {
        *draft = (draft_t){.folder = -1};
        if ((error = try_to_open(draft, lake)))
            draft_close(draft);
    } while (error == EAGAIN);
    if (error)
        message("cannot create a folder in %s/" DRAFTS ": %s", lake, strerror(error));
    return !error;
}

int draft_create(const draft_t *draft, const char *name)
{
    char *const unfinished = xprintf("%s" UNFINISHED, name);
    const int fd = openat(draft->folder, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        message("cannot create %s/%s: %s", draft->path, unfinished, strerror(errno));
    free(unfinished);
    return fd;
}

bool draft_settle(const draft_t *draft, const char *name, int fd, int error)
{
    if (!error && fsync(fd) != 0)
        error = errno;
    if (close(fd) != 0 && !error)
        error = errno;
    if (error)
        message("cannot write %s/%s" UNFINISHED ": %s", draft->path, name, strerror(error));
    return !error;
}

static int is_unfinished(const struct dirent *entry)
{
    return ends_with(entry->d_name, UNFINISHED);
}

/* Returns 0 or an errno. */
static int give_final_names(const draft_t *draft)
{
    struct dirent **entries = NULL;
    const int count = scandirat(draft->folder, ".", &entries, is_unfinished, NULL);
    int error = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        char *const name = xstrndup(entries[i]->d_name, strlen(entries[i]->d_name) - strlen(UNFINISHED));
        if (!error && renameat(draft->folder, entries[i]->d_name, draft->folder, name) != 0)
            error = errno;
        free(name);
        free(entries[i]);
    }
    free(entries);
    return error || sync_folder(draft->path) ? error : errno;
}

/* The host's folder, the date's and the lake's, any of which may be new. Returns 0 or an errno. */
static int sync_parents(const char *target, size_t lake_length)
{
    char *const path = xstrdup(target);
    int error = 0;
    while (!error && strlen(path) > lake_length) {
        *strrchr(path, '/') = '\0';
        error = sync_folder(path) ? 0 : errno;
    }
    free(path);
    return error;
}

static addition_t move_to(const draft_t *draft, const char *lake, const char *place, const char *target)
{
    int error = give_final_names(draft);
    if (!error && rename(draft->path, target) != 0)
        error = errno;
    if (error && lake_holds(lake, place))
        return RUN_WAS_THERE;
    if (!error)
        error = sync_parents(target, strlen(lake));
    if (error == ENOTEMPTY || error == EEXIST)
        message("%s has lost its " RUNS_FILE ". Remove that folder, and export again", target);
    else if (error)
        message("cannot move %s to %s: %s", draft->path, target, strerror(error));
    return error ? RUN_FAILED : RUN_ADDED;
}

addition_t draft_publish(const draft_t *draft, const char *lake, const char *place)
{
    char *const target = xprintf("%s/%s", lake, place);
    const addition_t result = make_parents(target) ? move_to(draft, lake, place, target) : RUN_FAILED;
    free(target);
    return result;
}

void draft_close(draft_t *draft)
{
    if (draft->path)
        remove_folder(draft->path);
    if (draft->folder >= 0)
        close(draft->folder);
    free(draft->path);
    *draft = (draft_t){.folder = -1};
}
