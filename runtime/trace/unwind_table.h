/* Reads .eh_frame: how to get from a frame to its caller's, at one address. */
#ifndef TT_TRACE_UNWIND_TABLE_H
#define TT_TRACE_UNWIND_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* Offsets count from the CFA, which is the caller's stack pointer. */
typedef struct {
    int32_t cfa_offset, return_offset, fp_offset;
    enum __attribute__((packed)) {
        TT_FRAME_UNKNOWN, /* no table covers the address */
        TT_FRAME_SIGNAL,  /* a handler returns here */
        TT_FRAME_LAST,    /* a true frame, with no caller that we can find */
        TT_CFA_FROM_SP,
        TT_CFA_FROM_FP,
        TT_CFA_STORED_AT_FP, /* gcc's realigned stack */
    } frame;
    enum __attribute__((packed)) { TT_FP_UNCHANGED, TT_FP_SAVED, TT_FP_SAVED_AT_FP, TT_FP_LOST } fp;
    bool follows_call;
    uint8_t unused;
} tt_unwind_rule_t;

/* The only description (FDE) that can cover `address`, from a module's .eh_frame_hdr; or NULL. */
const uint8_t *tt_unwind_find(const uint8_t *header, uintptr_t address);

/* Tells descriptions apart, should another library come to lie at the same address. */
uint64_t tt_unwind_digest(const uint8_t *description);

/* The rule for a frame that will go on at `pc`. */
tt_unwind_rule_t tt_unwind_rule(const uint8_t *description, uintptr_t pc);

#endif
