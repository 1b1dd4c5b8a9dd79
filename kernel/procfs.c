#include "kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define ROOT_PID_NAMESPACE 0xeffffffcu
#define PF_EXITING 4u
#define FLAGS_FIELD 7 /* in `stat`, counting from the one after the name */
#define SYSCALL_ARGUMENTS 6

/* Returns 0 or an errno. */
static int read_file(uint32_t pid, uint32_t tid, const char *file, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", pid, tid, file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    const int error = length < 0 ? errno : 0;
    text[length < 0 ? 0 : length] = '\0';
    if (fd >= 0)
        close(fd);
    return error;
}

uint32_t procfs_process_of(uint32_t tid)
{
    static const char label[] = "\nTgid:";
    char text[512];
    read_file(tid, tid, "status", text, sizeof text);
    const char *const found = strstr(text, label);
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

void procfs_name(uint32_t pid, uint32_t tid, char name[THREAD_NAME_BYTES])
{
    read_file(pid, tid, "comm", name, THREAD_NAME_BYTES);
    name[strcspn(name, "\n")] = '\0';
}

bool procfs_is_alive(uint32_t pid, uint32_t tid)
{
    char text[512];
    read_file(pid, tid, "stat", text, sizeof text);
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i < FLAGS_FIELD; i++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & PF_EXITING);
}

bool procfs_is_root_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == ROOT_PID_NAMESPACE;
}

bool procfs_parse_syscall(const char *text, int64_t *syscall, registers_t *registers)
{
    char *at = NULL;
    *syscall = strtoll(text, &at, 10);
    if (at == text)
        return false;
    for (int i = 0; *syscall >= 0 && i < SYSCALL_ARGUMENTS; i++)
        (void)strtoull(at, &at, 16);
    *registers = (registers_t){0};
    register_set(registers, REG_SP, strtoull(at, &at, 16));
    register_set(registers, REG_PC, strtoull(at, &at, 16));
    return registers->value[REG_PC] != 0;
}

peek_t procfs_peek(uint32_t pid, uint32_t tid, int64_t *syscall, snapshot_t *snapshot, void *room, size_t size)
{
    char text[256];
    const int error = read_file(pid, tid, "syscall", text, sizeof text);
    if (error == EPERM || error == EACCES)
        return PEEK_REFUSED;
    if (!procfs_parse_syscall(text, syscall, &snapshot->registers))
        return PEEK_MISSED;
    const struct iovec ours = {room, size}, theirs = {(void *)snapshot->registers.value[REG_SP], size};
    const ssize_t bytes = process_vm_readv((pid_t)tid, &ours, 1, &theirs, 1, 0);
    snapshot->stack = room;
    snapshot->stack_bytes = bytes > 0 ? (uint64_t)bytes : 0;
    return PEEK_DONE;
}
