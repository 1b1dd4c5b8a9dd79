#include "kernel/unwind.h"

#include <dwarf.h>

#define OPERANDS 16u
#define MOST_LEAF_BYTES 2048u
#define RED_ZONE_BYTES 128u

typedef struct {
    const space_t *space;
    const snapshot_t *snapshot;
    registers_t registers;
    uint64_t floor;  /* callers lie no lower on the stack */
    bool is_exact;   /* the frame was interrupted, and is not in a call */
    bool is_chained; /* the frame pointer came from a frame record */
} walk_t;

static bool load(const walk_t *walk, uint64_t address, uint64_t *value)
{
    const snapshot_t *const snapshot = walk->snapshot;
    const uint64_t at = address - snapshot->registers.value[REG_SP];
    if (snapshot->stack_bytes < sizeof *value || at > snapshot->stack_bytes - sizeof *value)
        return false;
    memcpy(value, snapshot->stack + at, sizeof *value);
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool operand_of(const walk_t *walk, const Dwarf_Op *op, uint64_t cfa, uint64_t *value)
{
    const bool is_short = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
    const uint64_t number = is_short ? (uint64_t)op->atom - DW_OP_breg0 : op->number;
    if (op->atom == DW_OP_call_frame_cfa)
        *value = cfa;
    else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = (uint64_t)op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else if ((is_short || op->atom == DW_OP_bregx) && register_is_known(&walk->registers, number))
        *value = walk->registers.value[number] + (is_short ? op->number : op->number2);
    else
        return false;
    return true;
}

/* The operations that compilers, linkers and hand-written cryptography use for frames. */
static bool evaluate(const walk_t *walk, const recipe_t *recipe, uint64_t cfa, uint64_t *value)
{
    uint64_t stack[OPERANDS] = {0};
    uint32_t depth = 0;
    for (const Dwarf_Op *op = recipe->expression; op < recipe->expression + recipe->length; op++) {
        if (depth < OPERANDS && operand_of(walk, op, cfa, &stack[depth]))
            depth++;
        else if (depth && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (depth > 1 && (op->atom == DW_OP_drop || combine(op->atom, &stack[depth - 2], stack[depth - 1])))
            depth--;
        else if (!depth || op->atom != DW_OP_deref || !load(walk, stack[depth - 1], &stack[depth - 1]))
            return false;
    }
    *value = depth ? stack[depth - 1] : 0;
    return depth > 0;
}

static inline bool follow(const walk_t *walk, const recipe_t *recipe, uint64_t cfa, uint64_t *value)
{
    if (recipe->expression) {
        if (!evaluate(walk, recipe, cfa, value))
            return false;
    } else if (recipe->base == BASE_CFA || register_is_known(&walk->registers, recipe->base)) {
        *value = (recipe->base == BASE_CFA ? cfa : walk->registers.value[recipe->base]) + (uint64_t)recipe->offset;
    } else {
        return false;
    }
    if (!recipe->is_stored)
        return true;
    /* gcc's rules go on naming the slot of a register that the epilogue has popped, and the copy starts above it. */
    if (walk->snapshot->registers.value[REG_SP] - *value - 1 < RED_ZONE_BYTES && recipe->target != REG_PC) {
        *value = walk->registers.value[recipe->target];
        return register_is_known(&walk->registers, recipe->target);
    }
    return load(walk, *value, value);
}

static bool step_by_rule(walk_t *walk, const rule_t *rule)
{
    uint64_t cfa = 0, value = 0;
    if (!follow(walk, &rule->cfa, 0, &cfa))
        return false;
    registers_t caller = walk->registers;
    register_set(&caller, REG_SP, cfa);
    /* Only a function that was interrupted can still have its return address in a register. */
    caller.known &= ~(UINT64_C(1) << REG_PC | (uint64_t)!walk->is_exact << REG_RETURN);
    for (const recipe_t *recipe = rule->registers; recipe < rule->registers + rule->count; recipe++) {
        caller.known &= ~(UINT64_C(1) << recipe->target);
        if (follow(walk, recipe, cfa, &value))
            register_set(&caller, recipe->target, value);
    }
    if (!register_is_known(&caller, REG_PC) && register_is_known(&caller, REG_RETURN))
        register_set(&caller, REG_PC, arch_code_address(caller.value[REG_RETURN]));
    const uint64_t sp = caller.value[REG_SP];
    if (!register_is_known(&caller, REG_PC) || (rule->kind == RULE_CALL && sp < walk->floor + !walk->is_exact))
        return false;
    /* Go saves the frame pointer without saying so. */
    walk->is_chained = ARCH_RECORD_ENDS_FRAME && !rule->restores_fp && caller.value[REG_FP] == cfa - 16 &&
                       load(walk, cfa - 16, &caller.value[REG_FP]);
    walk->registers = caller;
    walk->floor = sp;
    walk->is_exact = rule->kind == RULE_SIGNAL;
    return true;
}

/* A function that has no frame would hide its caller from the chain. It shows by a return address, where a call leaves
 * one, that follows a call to just before here. */
static bool step_from_leaf(walk_t *walk)
{
    registers_t *const registers = &walk->registers;
    const bool is_pushed = REG_RETURN == REG_PC;
    uint64_t address = arch_code_address(registers->value[REG_RETURN]);
    if (!register_is_known(registers, REG_SP) ||
        !(is_pushed ? load(walk, registers->value[REG_SP], &address) : register_is_known(registers, REG_RETURN)))
        return false;
    const mapping_t *const mapping = space_find(walk->space, address - 1);
    const uint64_t target =
        mapping ? arch_call_target(image_code_before(mapping->image, address - mapping->bias), address) : 0;
    const uint64_t pc = registers->value[REG_PC];
    /* A link register also outlives the call that set it, and then points into this very function. */
    if (!target || pc - target >= MOST_LEAF_BYTES || (!is_pushed && address > target && address <= pc))
        return false;
    uint64_t recorded = 0;
    if (!is_pushed && load(walk, registers->value[REG_FP] + 8, &recorded) && arch_code_address(recorded) == address)
        return false;
    registers->value[REG_PC] = address;
    walk->floor = registers->value[REG_SP] += is_pushed ? sizeof address : 0;
    walk->is_exact = walk->is_chained = false;
    return true;
}

static bool step_by_frame_pointer(walk_t *walk)
{
    const uint64_t fp = walk->registers.value[REG_FP];
    uint64_t saved = 0, address = 0;
    if (!register_is_known(&walk->registers, REG_FP) || fp < walk->floor || fp % 8 || !load(walk, fp, &saved) ||
        !load(walk, fp + 8, &address))
        return false;
    walk->registers.known = 0;
    register_set(&walk->registers, REG_FP, saved);
    register_set(&walk->registers, REG_PC, arch_code_address(address));
    walk->floor = fp + 16;
    if (ARCH_RECORD_ENDS_FRAME)
        register_set(&walk->registers, REG_SP, walk->floor);
    walk->is_exact = false;
    walk->is_chained = true;
    return true;
}

static bool step(walk_t *walk, const rule_t *rule)
{
    if (rule->kind == RULE_NONE)
        return (walk->is_exact && step_from_leaf(walk)) || step_by_frame_pointer(walk);
    /* On arm64 a frame record does not tell the stack pointer, so the chain is all that is left to follow. */
    return register_is_known(&walk->registers, REG_SP) ? step_by_rule(walk, rule) : step_by_frame_pointer(walk);
}

void unwind(const space_t *space, const snapshot_t *snapshot, unwound_t *result)
{
    walk_t walk = {space, snapshot, snapshot->registers, snapshot->registers.value[REG_SP], true, false};
    result->depth = 0;
    result->is_cut = true;
    if (!register_is_known(&walk.registers, REG_PC) || !walk.registers.value[REG_PC])
        return;
    while (result->depth < MOST_DEPTH) {
        const uint64_t pc = walk.registers.value[REG_PC];
        const mapping_t *const mapping = space_find(space, pc - !walk.is_exact);
        if (mapping || !result->depth) {
            result->frames[result->depth] = (unwound_frame_t){mapping, pc + (walk.is_exact && result->depth)};
            result->depth++;
        }
        if (!mapping)
            return;
        const rule_t *const rule = image_rule(mapping->image, pc - mapping->bias, walk.is_exact);
        /* Go's tables do not mark a goroutine's entry, but its chain of frame pointers ends there. */
        const bool ends_chain = walk.is_chained && !walk.registers.value[REG_FP];
        if (rule->kind == RULE_ENTRY || (ends_chain && (rule->kind == RULE_NONE || rule->is_from_debug_frame))) {
            result->is_cut = false;
            return;
        }
        if (!step(&walk, rule))
            return;
    }
}
