/* The formats are those of DWARF's "Call Frame Information" and the LSB's "Exception Frames". Only three things are
 * followed: the CFA, the return address and the frame pointer. */
#include "runtime/trace/unwind_table.h"

#include "runtime/trace/unwind_arch.h"

#include <stddef.h>
#include <string.h>

enum { PE_ABSOLUTE = 0x00, PE_UDATA4 = 0x03, PE_UDATA8 = 0x04, PE_SDATA4 = 0x0b, PE_SDATA8 = 0x0c };
enum { PE_FORMAT = 0x0f, PE_PC_RELATIVE = 0x10, PE_DATA_RELATIVE = 0x30, PE_BASE = 0x70 };
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE,
    CFA_ADVANCE_LOC = 0x40, /* these three hold an operand in their low bits */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

#define REMEMBERED_STATES 4

/* Past its end a cursor gives zeros and is no longer `ok`. */
typedef struct {
    const uint8_t *at, *end;
    bool ok;
} cursor_t;

typedef struct {
    tt_unwind_rule_t rule;
    bool has_return;
} state_t;

typedef struct {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_lengths, is_signal;
    uintptr_t location;
    state_t state, initial, remembered[REMEMBERED_STATES];
    uint32_t depth;
} machine_t;

static cursor_t take_block(cursor_t *from, uint64_t size)
{
    if (size > (uint64_t)(from->end - from->at)) {
        *from = (cursor_t){from->end, from->end, false};
        return *from;
    }
    from->at += size;
    return (cursor_t){from->at - size, from->at, true};
}

static uint64_t take(cursor_t *from, size_t size)
{
    uint64_t value = 0;
    const cursor_t block = take_block(from, size);
    if (block.ok)
        memcpy(&value, block.at, size);
    return value;
}

static uint64_t take_leb(cursor_t *from, bool is_signed)
{
    uint64_t value = 0, byte;
    uint32_t shift = 0;
    do {
        byte = take(from, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while ((byte & 0x80) && shift < 64);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_unsigned(cursor_t *from)
{
    return take_leb(from, false);
}

static int64_t take_signed(cursor_t *from)
{
    return (int64_t)take_leb(from, true);
}

static uintptr_t take_address(cursor_t *from, uint64_t encoding)
{
    const uintptr_t base = (encoding & PE_BASE) == PE_PC_RELATIVE ? (uintptr_t)from->at : 0;
    from->ok &= (encoding & PE_BASE) <= PE_PC_RELATIVE;
    switch (encoding & PE_FORMAT) {
    case PE_UDATA4:
        return base + take(from, 4);
    case PE_SDATA4:
        return base + (uintptr_t)(int32_t)take(from, 4);
    case PE_ABSOLUTE:
    case PE_UDATA8:
    case PE_SDATA8:
        return base + take(from, 8);
    default:
        from->ok = false;
        return 0;
    }
}

/* A CIE or an FDE, after its length. */
static cursor_t open_record(const uint8_t *record)
{
    uint32_t length;
    memcpy(&length, record, sizeof length);
    record += sizeof length;
    return (cursor_t){record, record + (length == UINT32_MAX ? 0 : length), true};
}

const uint8_t *tt_unwind_find(const uint8_t *header, uintptr_t address)
{
    /* Every linker writes this form. */
    if (header[0] != 1 || (header[1] & PE_FORMAT) != PE_SDATA4 || header[2] != PE_UDATA4 ||
        header[3] != (PE_DATA_RELATIVE | PE_SDATA4))
        return NULL;
    const struct {
        int32_t start, description;
    } *row = (const void *)(header + 12);
    const intptr_t wanted = (intptr_t)(address - (uintptr_t)header);
    uint32_t count;
    memcpy(&count, header + 8, sizeof count);
    for (; count > 1; count -= count / 2)
        row += row[count / 2].start <= wanted ? count / 2 : 0;
    return count && row->start <= wanted ? header + row->description : NULL;
}

uint64_t tt_unwind_digest(const uint8_t *description)
{
    uint64_t digest = (uintptr_t)description;
    for (cursor_t record = open_record(description); record.ok;)
        digest = (digest ^ digest >> 29 ^ take(&record, 4)) * UINT64_C(0x9e3779b97f4a7c15);
    return digest;
}

static void set_cfa_register(state_t *state, uint64_t number)
{
    state->rule.frame = number == TT_DWARF_SP ? TT_CFA_FROM_SP : number == TT_DWARF_FP ? TT_CFA_FROM_FP : TT_FRAME_LAST;
}

/* The one form of expression that we follow: the frame pointer plus a constant. */
static bool take_fp_offset(cursor_t *expression, int32_t *offset)
{
    const bool from_fp = take(expression, 1) == OP_BREG0 + TT_DWARF_FP;
    *offset = (int32_t)take_signed(expression);
    return from_fp && expression->ok;
}

static void set_cfa_expression(state_t *state, cursor_t expression)
{
    const bool known = take_fp_offset(&expression, &state->rule.cfa_offset) && take(&expression, 1) == OP_DEREF &&
                       expression.at == expression.end;
    state->rule.frame = known ? TT_CFA_STORED_AT_FP : TT_FRAME_LAST;
}

static void set_saved(machine_t *machine, uint64_t number, int64_t factored)
{
    const int32_t offset = (int32_t)((uint64_t)factored * (uint64_t)machine->data_factor);
    if (number == machine->return_register) {
        machine->state.has_return = true;
        machine->state.rule.return_offset = offset;
    } else if (number == TT_DWARF_FP) {
        machine->state.rule.fp = TT_FP_SAVED;
        machine->state.rule.fp_offset = offset;
    }
}

/* For every rule that we do not follow. One for the stack pointer marks a switch of stacks. */
static void set_lost(machine_t *machine, uint64_t number)
{
    if (number == machine->return_register || number == TT_DWARF_SP)
        machine->state.has_return = false;
    else if (number == TT_DWARF_FP)
        machine->state.rule.fp = TT_FP_LOST;
}

static void set_saved_by_expression(machine_t *machine, uint64_t number, cursor_t expression)
{
    set_lost(machine, number);
    if (number == TT_DWARF_FP && take_fp_offset(&expression, &machine->state.rule.fp_offset) &&
        expression.at == expression.end)
        machine->state.rule.fp = TT_FP_SAVED_AT_FP;
}

static void restore(machine_t *machine, uint64_t number)
{
    if (number == machine->return_register) {
        machine->state.has_return = machine->initial.has_return;
        machine->state.rule.return_offset = machine->initial.rule.return_offset;
    } else if (number == TT_DWARF_FP) {
        machine->state.rule.fp = machine->initial.rule.fp;
        machine->state.rule.fp_offset = machine->initial.rule.fp_offset;
    }
}

/* The instructions whose first operand is a register. */
static bool execute_on_register(machine_t *machine, cursor_t *code, uint64_t opcode, uint64_t number)
{
    switch (opcode) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_saved(machine, number, (int64_t)take_leb(code, opcode == CFA_OFFSET_EXTENDED_SF));
        return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
    case CFA_SAME_VALUE:
        restore(machine, number);
        return true;
    case CFA_UNDEFINED:
        set_lost(machine, number);
        return true;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        take_unsigned(code);
        set_lost(machine, number);
        return true;
    case CFA_VAL_EXPRESSION:
        take_block(code, take_unsigned(code));
        set_lost(machine, number);
        return true;
    case CFA_EXPRESSION:
        set_saved_by_expression(machine, number, take_block(code, take_unsigned(code)));
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
        machine->state.rule.cfa_offset =
            (int32_t)(opcode == CFA_DEF_CFA ? take_unsigned(code)
                                            : take_leb(code, true) * (uint64_t)machine->data_factor);
        set_cfa_register(&machine->state, number);
        return true;
    case CFA_DEF_CFA_REGISTER:
        set_cfa_register(&machine->state, number);
        return true;
    default:
        return false;
    }
}

static bool execute(machine_t *machine, cursor_t *code)
{
    const uint64_t byte = take(code, 1), operand = byte & 0x3f;
    const uint64_t opcode = byte >= CFA_ADVANCE_LOC ? byte - operand : byte;
    switch (opcode) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        return true;
    case CFA_GNU_ARGS_SIZE:
        take_unsigned(code);
        return true;
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->code_factor;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += take(code, (size_t)1 << (opcode - CFA_ADVANCE_LOC1)) * machine->code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->depth == REMEMBERED_STATES)
            return false;
        machine->remembered[machine->depth++] = machine->state;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->depth == 0)
            return false;
        machine->state = machine->remembered[--machine->depth];
        return true;
    case CFA_DEF_CFA_OFFSET:
        machine->state.rule.cfa_offset = (int32_t)take_unsigned(code);
        return true;
    case CFA_DEF_CFA_OFFSET_SF:
        machine->state.rule.cfa_offset = (int32_t)(take_leb(code, true) * (uint64_t)machine->data_factor);
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        set_cfa_expression(&machine->state, take_block(code, take_unsigned(code)));
        return true;
    default:
        return execute_on_register(machine, code, opcode, byte >= CFA_OFFSET ? operand : take_unsigned(code));
    }
}

static bool run_until(machine_t *machine, cursor_t code, uintptr_t pc)
{
    while (code.at < code.end && machine->location < pc)
        if (!execute(machine, &code))
            return false;
    return code.ok;
}

static bool read_augmentation(machine_t *machine, const uint8_t *letters, cursor_t data)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            machine->address_encoding = (uint8_t)take(&data, 1);
        else if (*letters == 'P')
            take_address(&data, take(&data, 1) & PE_FORMAT);
        else if (*letters == 'L')
            take(&data, 1);
        else if (*letters == 'S')
            machine->is_signal = true;
        else if (*letters != 'B' && *letters != 'G')
            return false;
    }
    return data.ok;
}

/* The part that descriptions share (CIE). */
static bool read_common(machine_t *machine, cursor_t record)
{
    const uint64_t id = take(&record, 4), version = take(&record, 1);
    const uint8_t *const letters = record.at;
    while (take(&record, 1))
        continue;
    machine->code_factor = take_unsigned(&record);
    machine->data_factor = take_signed(&record);
    machine->return_register = version == 1 ? take(&record, 1) : take_unsigned(&record);
    if (id != 0 || version > 3 || !record.ok || (letters[0] != 'z' && letters[0] != '\0'))
        return false;
    machine->has_lengths = letters[0] == 'z';
    if (machine->has_lengths && !read_augmentation(machine, letters + 1, take_block(&record, take_unsigned(&record))))
        return false;
    const bool understood = run_until(machine, record, UINTPTR_MAX);
    machine->initial = machine->state;
    return understood;
}

tt_unwind_rule_t tt_unwind_rule(const uint8_t *description, uintptr_t pc)
{
    machine_t machine = {.state.rule.frame = TT_FRAME_LAST};
    cursor_t record = open_record(description);
    const uint8_t *const origin = record.at;
    const uint64_t distance = take(&record, 4);
    if (!distance || !read_common(&machine, open_record(origin - distance)))
        return (tt_unwind_rule_t){.frame = TT_FRAME_UNKNOWN};
    const uintptr_t start = take_address(&record, machine.address_encoding);
    const uintptr_t size = take_address(&record, machine.address_encoding & PE_FORMAT);
    if (machine.has_lengths)
        take_block(&record, take_unsigned(&record));
    /* A call that never returns can be a function's last instruction, so `pc` may be its end. */
    if (!record.ok || pc - 1 - start >= size)
        return (tt_unwind_rule_t){.frame = TT_FRAME_UNKNOWN};
    if (machine.is_signal)
        return (tt_unwind_rule_t){.frame = TT_FRAME_SIGNAL};
    machine.location = start;
    if (!run_until(&machine, record, pc) || !machine.state.has_return)
        machine.state.rule.frame = TT_FRAME_LAST;
    machine.state.rule.follows_call = tt_follows_call((const uint8_t *)pc, pc - start);
    return machine.state.rule;
}
