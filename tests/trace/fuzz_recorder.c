/* What libticktrail parses. An input's first byte chooses the parser. The linker's --wrap puts the rest of it in place
 * of the kernel's files. */
#include "base/parse.h"
#include "runtime/counters/names.h"
#include "runtime/trace/maps.h"
#include "runtime/trace/memory.c" /* NOLINT(bugprone-suspicious-include): for cgroup_limit() */
#include "runtime/trace/unwind_table.h"
#include "tests/check.h"

static struct {
    const uint8_t *at;
    size_t left;
} file;

long __real_syscall(long number, long a, long b, long c, long d, long e, long f);
size_t __real_tt_read_sysfile(const char *path, char *text, size_t size);

static size_t read_file(void *to, size_t most)
{
    const size_t count = file.left < most ? file.left : most;
    memcpy(to, file.at, count);
    file.at += count;
    file.left -= count;
    return count;
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return file.at && number == SYS_read ? (long)read_file((void *)b, (size_t)c)
                                         : __real_syscall(number, a, b, c, d, e, f);
}

size_t __wrap_tt_read_sysfile(const char *path, char *text, size_t size)
{
    if (!file.at)
        return __real_tt_read_sysfile(path, text, size);
    const size_t length = strstr(path, "/proc/") ? read_file(text, size - 1) : (size_t)snprintf(text, size, "4096\n");
    text[length] = '\0';
    return length;
}

static void counter_name(char *text, size_t size)
{
    tt_counter_t counter, again;
    if (!tt_counter_parse(text, &counter))
        return;
    CHECK(memchr(counter.name, '\0', sizeof counter.name));
    char *const lower = malloc(size + sizeof counter.name);
    CHECK(tt_parse_squeeze(counter.name, lower, size + sizeof counter.name) && tt_counter_parse(lower, &again));
    CHECK(again.type == counter.type && again.config == counter.config && again.modes == counter.modes);
    free(lower);
}

static void settings(char *text, size_t size)
{
    (void)size;
    static const char *const variables[] = {"TICKTRAIL_DETAIL",        "TICKTRAIL_RING_SIZE", "TICKTRAIL_SITES",
                                            "TICKTRAIL_BLOCK_TIMEOUT", "TICKTRAIL_SOCKET",    "XDG_RUNTIME_DIR"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        setenv(variables[i], text, 1);
    tt_settings_load();
    const uint64_t bytes = tt_settings.ring_bytes;
    CHECK(!bytes || (bytes >= TT_MIN_RING_BYTES && bytes <= TT_MAX_RING_BYTES && !(bytes & (bytes - 1))));
}

static void mappings(char *text, size_t size)
{
    char path[32] = "";
    file = (typeof(file)){(const uint8_t *)text, size};
    const size_t length = tt_mapped_path(0x5000, path, sizeof path);
    CHECK(length < sizeof path && !path[length] && (!length || path[0] == '/'));
}

static void control_groups(char *text, size_t size)
{
    file = (typeof(file)){(const uint8_t *)text, size};
    CHECK_EQ(cgroup_limit(), 4096);
}

static void notes(char *bytes, size_t size)
{
    for (uint64_t alignment = 4; alignment <= 8; alignment += 4) {
        const ElfW(Phdr) segment = {.p_type = PT_NOTE, .p_memsz = size, .p_align = alignment};
        const struct dl_phdr_info module = {.dlpi_addr = (uintptr_t)bytes, .dlpi_phdr = &segment, .dlpi_phnum = 1};
        uint32_t length = 0;
        const char *const id = tt_find_note(&module, "GNU", NT_GNU_BUILD_ID, &length);
        CHECK(!id || (id > bytes && id + length <= bytes + size));
    }
}

/* The unwinder trusts a table's lengths and links, as libgcc does, so those are made right. The first byte is the
 * length of the common part, which the description follows. */
static void unwind_rule(char *bytes, size_t size)
{
    enum { CODE_BYTES = 64 };
    if (!size || (uint8_t)bytes[0] >= size)
        return;
    const uint32_t common = (uint8_t)bytes[0], rest = (uint32_t)size - 1 - common;
    uint8_t *const code = calloc(1, CODE_BYTES + 12 + common + rest);
    uint8_t *const description = code + CODE_BYTES + 4 + common;
    memcpy(mempcpy(code + CODE_BYTES, &common, 4), bytes + 1, common);
    memcpy(mempcpy(description, (uint32_t[]){4 + rest, 8 + common}, 8), bytes + 1 + common, rest);
    tt_unwind_digest(description);
    CHECK(tt_unwind_rule(description, (uintptr_t)code + CODE_BYTES).frame <= TT_CFA_STORED_AT_FP);
    free(code);
}

static void unwind_index(char *bytes, size_t size)
{
    if (size < 12)
        return;
    memcpy(bytes + 8, &(uint32_t){(uint32_t)(size - 12) / 8}, 4);
    tt_unwind_find((const uint8_t *)bytes, (uintptr_t)bytes + 100);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const parsers[])(char *, size_t) = {counter_name, settings,    mappings,    control_groups,
                                                      notes,        unwind_rule, unwind_index};
    if (!size)
        return 0;
    char *const copy = calloc(1, size);
    memcpy(copy, data + 1, size - 1);
    parsers[data[0] % (sizeof parsers / sizeof *parsers)](copy, size - 1);
    file.at = NULL;
    free(copy);
    return 0;
}
