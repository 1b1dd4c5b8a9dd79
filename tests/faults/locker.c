/* Locks its memory, as a real-time program does, before or after its rings are made. Prints how many KiB that took. */
#include "tests/check.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#ifdef BY_SYSTEM_CALL
#define mlockall(flags) syscall(SYS_mlockall, flags)
#endif

static int is_early(int argc, char **argv)
{
    return argc > 1 && !strcmp(argv[1], "early");
}

static void lock_early(int argc, char **argv)
{
    CHECK(!is_early(argc, argv) || mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
}

/* Before libticktrail's constructor, as if that were loaded by dlopen. */
__attribute__((used, section(".preinit_array"))) static void (*const first_call)(int, char **) = lock_early;

int main(int argc, char **argv)
{
    tt_mark(tt_name("step"), 0);
    CHECK(is_early(argc, argv) || mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    tt_mark(tt_name("step"), 1);
    FILE *const status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (!strncmp(line, "VmLck:", strlen("VmLck:")))
            printf("%lu\n", strtoul(line + strlen("VmLck:"), NULL, 10));
    return fclose(status);
}
