/* A libFuzzer target: the input as each text that the recorder parses, as a frame's rule, and as a stream of perf
 * records. */
#include "base/alloc.h"
#include "kernel/tree.h"
#include "tests/check.h"

#define CPUS 2u
#define NO_REAL_PID 0x10000000u

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_texts(const uint8_t *data, size_t size)
{
    char *const text = xstrndup((const char *)data, size);
    region_t region;
    registers_t registers;
    int64_t number = 0;
    tracefs_parse(text, "pid");
    if (region_parse(text, &region))
        CHECK(strlen(region.path) <= size);
    if (procfs_parse_syscall(text, &number, &registers))
        syscall_name(number);
    syscalls_t syscalls = {.symbols = fmemopen(text, strlen(text), "r")};
    const uint64_t chain[] = {0x30, 0x20, 0, 0};
    syscalls_find(&syscalls, (const uint8_t *)chain, COUNT_OF(chain));
    syscalls_free(&syscalls);
    free(text);
}

/* Three bytes make an operation of the rule for every address, and all of them the stack. */
static void follow_expression(const uint8_t *data, size_t size)
{
    enum { CODE = 0x1000, STACK = 0x8000 };
    static unwound_t unwound;
    Dwarf_Op ops[32];
    uint8_t count = 0;
    for (const uint8_t *at = data; count < COUNT_OF(ops) && at + 3 <= data + size; at += 3)
        ops[count++] = (Dwarf_Op){.atom = at[0], .number = (uint64_t)(int8_t)at[1], .number2 = (uint64_t)(int8_t)at[2]};
    rule_t *const rule = xcalloc(1, sizeof *rule + sizeof(recipe_t));
    *rule = (rule_t){.kind = size & 1 ? RULE_CALL : RULE_SIGNAL, .count = 1, .cfa = {ops, .length = count / 2}};
    rule->registers[0] = (recipe_t){ops + count / 2, .length = count / 2, .target = REG_PC, .is_stored = size & 2};
    image_t image = {.cfi.elf = (Elf *)&image, .rules = MAP_OF(rule_t *)};
    for (uint64_t address = CODE; address <= CODE + 1; address++)
        for (uint64_t is_exact = 0; is_exact <= 1; is_exact++)
            *(rule_t **)map_get(&image.rules, address, is_exact) = rule;
    mapping_t mapping = {.start = CODE, .end = CODE + 1, .image = &image};
    snapshot_t snapshot = {.stack = data, .stack_bytes = size};
    register_set(&snapshot.registers, REG_SP, STACK);
    register_set(&snapshot.registers, REG_PC, CODE);
    unwind(&(space_t){.items = &mapping, .count = 1}, &snapshot, &unwound);
    CHECK(unwound.is_cut && unwound.depth >= 1 && unwound.depth <= MOST_DEPTH);
    map_free(&image.rules);
    free(rule);
}

static uint32_t made_up(uint32_t pid)
{
    return NO_REAL_PID + pid % 4;
}

/* Keeps it away from real processes and files, and makes records meet. */
static void confine(record_t *record)
{
    static const char *const paths[] = {"[vdso]", "//anon", "/nonexistent/a (deleted)", "/memfd:jit"};
    record->pid = made_up(record->pid);
    record->tid = made_up(record->tid);
    record->other_pid = made_up(record->other_pid);
    record->other_tid = made_up(record->other_tid);
    if (record->kind == RECORD_MMAP)
        record->region.path = paths[(uint8_t)record->region.path[0] % COUNT_OF(paths)];
}

static void check_spaces(const tasks_t *tasks)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&tasks->processes, entry));) {
        const space_t *const space = &((const process_t *)entry->value)->space;
        for (size_t i = 0; i < space->count; i++)
            CHECK(space->items[i].start < space->items[i].end && space->items[i].image->users &&
                  (!i || space->items[i - 1].end <= space->items[i].start));
    }
}

/* Each record follows a byte that gives its buffer. */
static void play_records(const uint8_t *data, size_t size)
{
    static const tracepoints_t tracepoints = {{1, 8}, {2, 8}, {3, 8}};
    static tree_t tree;
    char problem[128];
    producer_t *const producer = producer_new("no-collector", CPUS, problem, sizeof problem);
    CHECK(producer);
    tree_init(&tree, producer, (tree_options_t){CPUS, 4, size & 1, false, size & 2});
    for (struct perf_event_header header; size > sizeof header; data += 1 + header.size, size -= 1u + header.size) {
        memcpy(&header, data + 1, sizeof header);
        if (header.size < RECORD_LEAST_BYTES || header.size >= size)
            break;
        struct perf_event_header *const whole = memcpy(xcalloc(header.size, 1), data + 1, header.size);
        record_t record = {.cpu = data[0] / LANE_COUNT % CPUS};
        if (record_decode(whole, (lane_t)(data[0] % LANE_COUNT), &tracepoints, &record)) {
            CHECK(record.ns == record_time(whole));
            confine(&record);
            tree_handle(&tree, &record);
            waits_peek(&tree.waits, record.ns);
            tree_tidy(&tree, record.ns);
            queue_flush(&tree.queue, record.ns / 2);
            check_spaces(&tree.tasks);
        }
        free(whole);
    }
    queue_flush(&tree.queue, UINT64_MAX);
    tree_free(&tree);
    producer_free(producer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_texts(data, size);
    follow_expression(data, size);
    play_records(data, size);
    return 0;
}
