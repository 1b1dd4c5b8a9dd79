/* Prints a large events.csv, the same on any machine.
 *
 *     events locks|tasks|spans COUNT
 *
 * locks: the runtime's full detail, with VPs that block and wake each other. tasks: `work` detail with a new VP for
 * each unit, which is the worst case for memory. spans: nested spans on plain threads.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CORES = 4, VPS = 256, SITES = 200, STEP_NS = 20 };

static uint64_t now, written, seq[CORES], state = 1;

static uint64_t random_below(uint64_t limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 33) % limit;
}

static void put(uint64_t number, char after)
{
    char digits[21], *at = digits + sizeof digits;
    *--at = after;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    fwrite_unlocked(at, 1, (size_t)(digits + sizeof digits - at), stdout);
}

static void put_if(uint64_t present, uint64_t number, char after)
{
    if (present)
        put(number, after);
    else
        putchar_unlocked(after);
}

static void event(const char *type, uint64_t core, uint64_t vp, uint64_t unit, const char *name, uint64_t arg)
{
    fputs_unlocked(type, stdout);
    putchar_unlocked(',');
    put(core, ',');
    put(seq[core]++, ',');
    put(now += 1 + random_below(STEP_NS), ',');
    put(7000 + core, ',');
    put_if(vp, vp, ',');
    put_if(vp, unit, ',');
    fputs_unlocked(name, stdout);
    fputs_unlocked(*name ? ",program+0x" : ",", stdout);
    put_if((uint64_t)*name, 1000 + random_below(SITES), ',');
    put_if(arg, arg, '\n');
    written++;
}

static void locks(uint64_t core)
{
    /* Each core has its share of the VPs, of which one is blocked. */
    static uint64_t units[VPS + 1], running[CORES], blocked[CORES];
    uint64_t vp = running[core];
    if (vp) {
        event("work_end", core, vp, units[vp], "thread.mutex_lock", 0);
        event("hw_responder_invocation_start", core, vp, units[vp], "", 0);
        event("app_responder_invocation_start", core, vp, units[vp], "", 0);
        event("app_responder_start", core, vp, units[vp], "", 0);
        if (random_below(2)) {
            if (blocked[core])
                event("unblock", core, blocked[core], units[blocked[core]], "", vp);
            event("block", core, vp, units[vp], "", 4096);
            blocked[core] = vp;
        }
        event("app_responder_end", core, vp, units[vp]++, "", 0);
    }
    do
        vp = 1 + core + CORES * random_below(VPS / CORES);
    while (vp == blocked[core]);
    event("assigner_invocation_start", core, 0, 0, "", 0);
    event("assigner_start", core, 0, 0, "", 0);
    event("assigner_end", core, vp, units[vp], "", 0);
    event("work_start", core, vp, units[vp], "", 0);
    running[core] = vp;
}

static void tasks(uint64_t core)
{
    static uint64_t last_vp, running[CORES];
    event("vp_create", core, ++last_vp, 0, "", running[core]);
    if (running[core]) {
        event("work_end", core, running[core], 0, "task.end", 0);
        event("vp_exit", core, running[core], 0, "", 0);
    }
    event("work_start", core, last_vp, 0, "", 0);
    running[core] = last_vp;
}

static void spans(uint64_t core)
{
    static const char *const names[] = {"parse", "plan", "run", "reply"};
    event("begin", core, 0, 0, "request", 1);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        event("begin", core, 0, 0, names[i], 1);
        event("end", core, 0, 0, names[i], 1);
    }
    event("end", core, 0, 0, "request", 1);
}

int main(int argc, char **argv)
{
    const char *const kind = argc == 3 ? argv[1] : "";
    void (*const step)(uint64_t) = strcmp(kind, "locks") == 0   ? locks
                                   : strcmp(kind, "tasks") == 0 ? tasks
                                   : strcmp(kind, "spans") == 0 ? spans
                                                                : NULL;
    if (!step) {
        fputs("Usage: events locks|tasks|spans COUNT\n", stderr);
        return 2;
    }
    const uint64_t count = strtoull(argv[2], NULL, 10);
    puts("type,core,seq,ts,tid,vp,unit,name,site,arg\nrun_start,,,0,,,,program,,");
    while (written < count)
        step(random_below(CORES));
    printf("run_end,,,%" PRIu64 ",,,,exited,,0\n", now);
    return fflush(stdout) != 0 || ferror(stdout);
}
