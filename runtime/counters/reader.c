#include "runtime/counters/reader.h"

const char *const tt_method_names[] = {"user", "read", "papi", "auto"};

static void check(tt_reader_t *reader, uint32_t columns, tt_trouble_t trouble, tt_on_trouble_t *on_trouble)
{
    if (__builtin_expect(trouble != TT_NO_TROUBLE, 0)) {
        reader->working &= ~columns;
        on_trouble(columns, trouble);
    }
}

static uint32_t hybrid_columns(const tt_plan_t *plan)
{
    uint32_t columns = 0;
    for (uint32_t column = 0; column < plan->count; column++)
        columns |= (uint32_t)(tt_counter_is_hardware(&plan->counters[column]) && tt_hybrid_kinds() > 0) << column;
    return columns;
}

void tt_reader_open(tt_reader_t *reader, const tt_plan_t *plan, tt_on_trouble_t *on_trouble)
{
    const uint32_t user = plan->columns[TT_METHOD_USER], read = plan->columns[TT_METHOD_READ];
    const uint32_t papi = plan->columns[TT_METHOD_PAPI];
    reader->working = user | read | papi;
    check(reader, papi, tt_papi_open(&reader->papi, plan->counters, papi), on_trouble);
    const tt_counter_t *const counters = plan->counters;
    const uint32_t hybrid = hybrid_columns(plan);
    check(reader, read & ~hybrid, tt_group_open(&reader->read, counters, read & ~hybrid, TT_GROUP_DESCRIPTOR),
          on_trouble);
    check(reader, read & hybrid, tt_hybrid_open(&reader->hybrid_read, counters, read & hybrid, TT_GROUP_DESCRIPTOR),
          on_trouble);
    check(reader, user & ~hybrid, tt_group_open(&reader->user, counters, user & ~hybrid, TT_GROUP_PAGES), on_trouble);
    check(reader, user & hybrid, tt_hybrid_open(&reader->hybrid_user, counters, user & hybrid, TT_GROUP_PAGES),
          on_trouble);
}

uint32_t tt_reader_read(tt_reader_t *reader, uint64_t *values, tt_on_trouble_t *on_trouble)
{
    if (reader->working & reader->user.columns)
        check(reader, reader->user.columns, tt_group_read_pages(&reader->user, values), on_trouble);
    if (reader->working & reader->hybrid_user.columns)
        check(reader, reader->hybrid_user.columns, tt_hybrid_read_pages(&reader->hybrid_user, values), on_trouble);
    if (reader->working & reader->hybrid_read.columns)
        check(reader, reader->hybrid_read.columns, tt_hybrid_read(&reader->hybrid_read, values), on_trouble);
    if (reader->working & reader->read.columns)
        check(reader, reader->read.columns, tt_group_read(&reader->read, values), on_trouble);
    if (reader->working & reader->papi.columns)
        check(reader, reader->papi.columns, tt_papi_read(&reader->papi, values), on_trouble);
    return reader->working;
}

void tt_reader_close(tt_reader_t *reader, tt_closer_t closer)
{
    void (*const close_group)(tt_group_t *) =
        closer == TT_CLOSED_BY_FORKED_CHILD ? tt_group_close_inherited : tt_group_close;
    if (closer == TT_CLOSED_BY_OWNER)
        tt_papi_close(&reader->papi);
    close_group(&reader->papi.witness);
    close_group(&reader->read);
    close_group(&reader->user);
    for (size_t kind = 0; kind < TT_MAX_CORE_KINDS; kind++) {
        close_group(&reader->hybrid_read.kinds[kind]);
        close_group(&reader->hybrid_user.kinds[kind]);
    }
    *reader = (tt_reader_t){0};
}
