#include "parquet/format.h"

#include "base/alloc.h"

static const struct {
    const char *sql;
    parquet_physical_t physical;
} types[] = {
    [PARQUET_BOOLEAN] = {"BOOLEAN", PHYSICAL_BOOLEAN},     [PARQUET_INT32] = {"INTEGER", PHYSICAL_INT32},
    [PARQUET_INT64] = {"BIGINT", PHYSICAL_INT64},          [PARQUET_UINT64] = {"UBIGINT", PHYSICAL_INT64},
    [PARQUET_DOUBLE] = {"DOUBLE", PHYSICAL_DOUBLE},        [PARQUET_STRING] = {"VARCHAR", PHYSICAL_BYTES},
    [PARQUET_TIMESTAMP] = {"TIMESTAMPTZ", PHYSICAL_INT64},
};

parquet_type_t parquet_type_of_sql(const char *sql_type)
{
    for (parquet_type_t type = 0; type < COUNT_OF(types); type++)
        if (!strcmp(sql_type, types[type].sql))
            return type;
    return PARQUET_STRING;
}

parquet_physical_t parquet_physical(parquet_type_t type)
{
    return types[type].physical;
}
