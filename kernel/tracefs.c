#include "kernel/tracefs.h"

#include "base/sysfile.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint32_t number_after(const char *text, const char *label)
{
    const char *const found = strstr(text, label);
    return found ? (uint16_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

tracepoint_t tracefs_parse(const char *format, const char *field)
{
    char label[64];
    snprintf(label, sizeof label, " %s;\toffset:", field);
    const uint32_t offset = number_after(format, label);
    return (tracepoint_t){offset ? number_after(format, "\nID: ") : 0, offset};
}

static tracepoint_t read_one(const char *root, const char *event, const char *field)
{
    char path[128], format[4096];
    snprintf(path, sizeof path, "%s/events/%s/format", root, event);
    tt_read_sysfile(path, format, sizeof format);
    return tracefs_parse(format, field);
}

static bool read_all(const char *root, tracepoints_t *tracepoints)
{
    *tracepoints =
        (tracepoints_t){read_one(root, "sched/sched_waking", "pid"), read_one(root, "sched/sched_switch", "prev_state"),
                        read_one(root, "net/netif_rx", "len")};
    return tracepoints->waking.id && tracepoints->switching.id;
}

static int mount_detached(void)
{
    const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    const bool is_made = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    const int mount = is_made ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY) : -1;
    close(context);
    return mount;
}

bool tracefs_read(tracepoints_t *tracepoints)
{
    if (read_all("/sys/kernel/tracing", tracepoints))
        return true;
    const int mount = mount_detached();
    if (mount < 0)
        return false;
    char root[32];
    snprintf(root, sizeof root, "/proc/self/fd/%d", mount);
    const bool found = read_all(root, tracepoints);
    close(mount);
    return found;
}
