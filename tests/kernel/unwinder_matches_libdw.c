/* Steps a child through awkward code, and unwinds it at every instruction with our unwinder and with libdw's. */
#include "kernel/unwind.h"
#include "tests/check.h"

#include <alloca.h>
#include <elfutils/libdwfl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_STEPS 12000
#define NOINLINE __attribute__((noinline))

static volatile int sink;

static NOINLINE void use(void *memory)
{
    __asm__ __volatile__("" : : "r"(memory) : "memory");
}

static NOINLINE void realigned(size_t bytes)
{
    _Alignas(64) char aligned[64];
    use(aligned);
    use(alloca(bytes)); /* NOLINT(bugprone-signal-handler): it only moves the stack pointer */
}

static void on_signal(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now); /* in the vDSO, where the fine clock would retry for ever */
    realigned((size_t)number);
    sink++;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static NOINLINE void work(void)
{
    int numbers[] = {5, 3, 8, 1, 9, 2};
    char text[64];
    kill(getpid(), SIGUSR1);
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    snprintf(text, sizeof text, "%d %g", numbers[0], sink * 1.5);
    sink = (int)strtod(text, NULL);
}

static registers_t read_registers(pid_t child)
{
    struct user_regs_struct all;
    CHECK(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&all, sizeof all}) == 0);
    registers_t registers = {0};
#if defined(__x86_64__)
    const uint64_t values[] = {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
                               all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip};
#else
    uint64_t values[REG_COUNT];
    memcpy(values, &all, sizeof values);
#endif
    for (uint32_t i = 0; i < REG_COUNT; i++)
        register_set(&registers, i, values[i]);
    return registers;
}

static int add_frame(Dwfl_Frame *frame, void *result)
{
    unwound_t *const unwound = result;
    Dwarf_Addr pc = 0;
    bool is_exact = false;
    if (unwound->depth == MOST_DEPTH || !dwfl_frame_pc(frame, &pc, &is_exact))
        return DWARF_CB_ABORT;
    unwound->frames[unwound->depth++].address = arch_code_address(pc);
    return DWARF_CB_OK;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                         const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc, (void)found;
    return -1;
}

static int kind_of(const unwound_t *unwound, uint32_t index)
{
    const unwound_frame_t *const frame = &unwound->frames[index];
    return image_rule(frame->mapping->image, frame->address - frame->mapping->bias, index == 0)->kind;
}

/* Returns how many frames both found. libdw guesses where there is no table, as at arm64's signal frames. */
static uint32_t check_alike(const unwound_t *ours, const unwound_t *theirs)
{
    uint32_t i = 0;
    for (; i < ours->depth && i < theirs->depth; i++) {
        const bool was_interrupted = i && kind_of(ours, i - 1) == RULE_SIGNAL;
        if ((was_interrupted && REG_RETURN != REG_PC) || (i && kind_of(ours, i - 1) == RULE_NONE))
            break;
        CHECK_EQ(ours->frames[i].address, theirs->frames[i].address + was_interrupted);
    }
    return i;
}

/* Less of the stack gives fewer frames, never other ones. */
static void check_cut(const space_t *space, snapshot_t snapshot, const unwound_t *whole)
{
    static unwound_t cut;
    snapshot.stack_bytes = 64;
    unwind(space, &snapshot, &cut);
    CHECK(cut.is_cut && cut.depth > 0 && cut.depth < whole->depth);
    for (uint32_t i = 0; i < cut.depth; i++)
        CHECK_EQ(cut.frames[i].address, whole->frames[i].address);
}

int main(void)
{
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        signal(SIGUSR1, on_signal);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(77);
        kill(getpid(), SIGSTOP);
        work();
        kill(getpid(), SIGSTOP);
        _exit(0);
    }
    int status = 0;
    CHECK_EQ(waitpid(child, &status, 0), child);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    CHECK(ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL) == 0);

    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = no_debug_file};
    Dwfl *const reference = dwfl_begin(&callbacks);
    CHECK(reference && dwfl_linux_proc_report(reference, child) == 0 && dwfl_report_end(reference, NULL, NULL) == 0);
    CHECK_EQ(dwfl_linux_proc_attach(reference, child, true), 0);
    images_t images;
    space_t space = {0};
    images_init(&images);
    space_read(&space, &images, (uint32_t)child, (uint32_t)child);

    static uint8_t stack[32 << 10];
    static unwound_t ours, theirs;
    uint32_t steps = 0, whole = 0, compared = 0, in_vdso = 0, under_signal = 0;
    for (int pending = 0; steps < MOST_STEPS; steps++) {
        CHECK(ptrace(PTRACE_SINGLESTEP, child, NULL, (void *)(intptr_t)pending) == 0);
        CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
        if (WSTOPSIG(status) == SIGSTOP)
            break;
        pending = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        snapshot_t snapshot = {read_registers(child), stack, 0};
        const struct iovec to = {stack, sizeof stack}, from = {(void *)snapshot.registers.value[REG_SP], sizeof stack};
        snapshot.stack_bytes = (uint64_t)process_vm_readv(child, &to, 1, &from, 1, 0);
        CHECK((int64_t)snapshot.stack_bytes > 0);
        unwind(&space, &snapshot, &ours);
        theirs.depth = 0;
        dwfl_getthread_frames(reference, child, add_frame, &theirs);
        if (ours.is_cut)
            continue;
        whole++;
        compared += check_alike(&ours, &theirs) == ours.depth;
        check_cut(&space, snapshot, &ours);
        in_vdso += strcmp(ours.frames[0].mapping->image->path, "[vdso]") == 0;
        for (uint32_t i = 0; i < ours.depth; i++)
            under_signal += kind_of(&ours, i) == RULE_SIGNAL;
    }
    fprintf(stderr, "%u steps, %u whole, %u compared to the end, %u in the vDSO, %u under a signal\n", steps, whole,
            compared, in_vdso, under_signal);
    CHECK(steps > 1000 && whole >= steps * 0.99 && compared > 1000 && in_vdso && under_signal);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    dwfl_end(reference);
    space_free(&space, &images);
    images_free(&images);
    return 0;
}
