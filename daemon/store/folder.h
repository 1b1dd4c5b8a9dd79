/* The output folder, the runs' folders in it, and their small documents. Functions that return a descriptor give -1
 * and errno on failure. */
#ifndef TT_DAEMON_FOLDER_H
#define TT_DAEMON_FOLDER_H

#include "daemon/config/options.h"
#include "daemon/source/checkpoint.h"

#include <cjson/cJSON.h>
#include <sys/types.h>

#define USER_NAME_BYTES 64
#define PROGRAM_NAME_BYTES 100
#define REMEMBERED_PROGRAMS 256

/* A program's next number, which saves reading a large folder for every run. */
typedef struct {
    uid_t uid;
    char program[PROGRAM_NAME_BYTES];
    uint64_t next;
} numbering_t;

typedef struct {
    const options_t *options;
    numbering_t remembered[REMEMBERED_PROGRAMS];
    size_t oldest;
} folders_t;

/* Makes the output folder and takes it for this collector, or exits saying why not. Its path becomes absolute. */
void folder_claim_output(options_t *options);

/* As mkdir -p. */
bool folder_make_path(const char *path, mode_t mode);

/* Whether it could be one of our folders' names. */
bool folder_name_is_safe(const char *name);

/* The account's name, or its number; safe as a file name. */
void folder_user_name(uid_t uid, char name[USER_NAME_BYTES]);

/* Picks PROGRAM.N and makes that folder, which only its user and the privileged can read. It gives a name even when
 * it fails, and when `make` is false. */
int folder_create(folders_t *folders, uid_t uid, const char *program, bool make, char name[RUN_NAME_BYTES]);

/* Makes the folder of a name that was picked before, or picks another if that has been taken since. */
int folder_create_late(folders_t *folders, uid_t uid, const char *program, char name[RUN_NAME_BYTES]);

bool folder_is_removed(int folder);

/* For what a collector leaves that is killed before its first run.json. `folder` is `name` in `parent`, opened. */
bool folder_remove_if_unused(int folder, int parent, const char *name);

/* The folder that a predecessor made for this very run. `name` is untrusted. */
int folder_reopen(const options_t *options, uid_t uid, const char *name, const char *run_id);

/* To free. */
char *folder_path(const options_t *options, uid_t uid, const char *name);

/* Replaces a file in one step. Returns 0 or an errno value. */
int folder_write(int folder, const char *name, const char *text);

/* To delete, or NULL. */
cJSON *folder_read_json(int folder, const char *name);

#endif
