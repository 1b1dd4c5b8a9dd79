/* An event is a memfd that holds its page. The linker's --wrap brings the library's calls here. */
#include "tests/counters/mock_pmu.h"

#include "tests/check.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_EVENTS = 64, PERFORMANCE_REGISTERS = 8, EFFICIENCY_REGISTERS = 6 };

typedef struct event {
    struct perf_event_mmap_page *page;
    uint64_t id;
    mock_core_t pmu;
    const struct event *leader;
    uint32_t place; /* in its group */
} event_t;

static _Thread_local struct {
    event_t events[MOST_EVENTS], *end;
    uint64_t registers[PERFORMANCE_REGISTERS], pending_ns;
    mock_core_t core, pending_core;
    uint32_t first_register;
} self = {.core = MOCK_PERFORMANCE};

#define FOR_EACH(event) for (event_t * (event) = self.events; self.end && (event) < self.end; (event)++)

long __real_syscall(long number, ...);
int __real_ioctl(int fd, unsigned long request, ...);
size_t __real_tt_read_sysfile(const char *path, char *text, size_t size);

static bool is(const char *machine)
{
    const char *const chosen = getenv("MOCK_PMU");
    return chosen && strcmp(chosen, machine) == 0;
}

static uint64_t total(const event_t *event)
{
    return (uint64_t)event->page->offset + (event->page->index ? self.registers[event->page->index - 1] : 0);
}

static void schedule(event_t *event)
{
    const uint32_t first = self.core == MOCK_PERFORMANCE ? self.first_register : 0;
    event->page->index = event->pmu == self.core ? 1 + first + event->place : 0;
}

void mock_run(mock_core_t core, uint64_t ns)
{
    self.core = core;
    FOR_EACH(event)
    {
        event->page->offset = (int64_t)total(event);
    }
    FOR_EACH(event)
    {
        schedule(event);
        event->page->lock += 2;
        event->page->time_enabled += ns;
        if (event->page->index) {
            event->page->time_running += ns;
            self.registers[event->page->index - 1] = (event->place + 1) * ns;
        }
    }
}

void mock_run_during_read(mock_core_t core, uint64_t ns)
{
    self.pending_core = core;
    self.pending_ns = ns;
}

void mock_first_register(uint32_t index)
{
    self.first_register = index;
}

uint64_t tt_pmu_read(uint32_t index)
{
    if (self.pending_ns)
        mock_run(self.pending_core, self.pending_ns);
    self.pending_ns = 0;
    CHECK(!is("trapping") && index < (self.core == MOCK_EFFICIENCY ? EFFICIENCY_REGISTERS : PERFORMANCE_REGISTERS));
    return self.registers[index];
}

static uint64_t id_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0 ? file.st_ino : 0;
}

static const event_t *find(int fd)
{
    FOR_EACH(event)
    {
        if (event->id == id_of(fd))
            return event;
    }
    return NULL;
}

/* An event that names no PMU counts on the performance cores alone. */
static int open_event(const struct perf_event_attr *asked, int leader_fd)
{
    const bool is_generic = asked->type == PERF_TYPE_HARDWARE || asked->type == PERF_TYPE_HW_CACHE;
    const uint64_t named = is_generic ? asked->config >> 32 : asked->type;
    const mock_core_t pmu = named ? (mock_core_t)named : MOCK_PERFORMANCE;
    const event_t *const leader = find(leader_fd);
    if ((pmu != MOCK_PERFORMANCE && (pmu != MOCK_EFFICIENCY || !is("hybrid"))) || (leader && leader->pmu != pmu)) {
        errno = EINVAL;
        return -1;
    }
    const int fd = memfd_create("event", MFD_CLOEXEC);
    event_t *const event = self.end ? self.end : self.events;
    CHECK(event < self.events + MOST_EVENTS && ftruncate(fd, getpagesize()) == 0);
    *event = (event_t){mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), id_of(fd), pmu,
                       leader ? leader : event, 0};
    FOR_EACH(other)
    {
        event->place += other->leader == leader;
    }
    self.end = event + 1;
    event->page->cap_user_rdpmc = 1;
    event->page->pmc_width = 48;
    schedule(event);
    event->page->offset = 1 - (int64_t)total(event);
    return fd;
}

static long read_group(const event_t *leader, uint64_t *reply)
{
    reply[0] = 0;
    reply[1] = leader->page->time_enabled;
    reply[2] = leader->page->time_running;
    FOR_EACH(event)
    {
        if (event->leader == leader)
            reply[3 + reply[0]++] = total(event);
    }
    return (long)((3 + reply[0]) * sizeof *reply);
}

__attribute__((no_sanitize("address"))) long __wrap_syscall(long number, ...)
{
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    const struct perf_event_attr *const asked = (const void *)a[0];
    if (number == SYS_perf_event_open && asked->type != PERF_TYPE_SOFTWARE)
        return open_event(asked, (int)a[3]);
    const event_t *const leader = number == SYS_read ? find((int)a[0]) : NULL;
    return leader ? read_group(leader, (uint64_t *)a[1]) : __real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int __wrap_ioctl(int fd, unsigned long request, uint64_t *argument)
{
    const event_t *const event = find(fd);
    if (event && request == PERF_EVENT_IOC_ID)
        *argument = event->id;
    return event ? 0 : __real_ioctl(fd, request, argument);
}

size_t __wrap_tt_read_sysfile(const char *path, char *text, size_t size)
{
    if (!strstr(path, "/event_source/"))
        return __real_tt_read_sysfile(path, text, size);
    const int type = strstr(path, "/cpu_core/type")   ? MOCK_PERFORMANCE
                     : strstr(path, "/cpu_atom/type") ? MOCK_EFFICIENCY
                                                      : 0;
    return type && is("hybrid") ? (size_t)snprintf(text, size, "%d\n", type) : 0;
}
