tt_layer(tt-lake draft.c events.c functions.c lake.c place.c runs.c survey.c tables.c USES tt-summary tt-parquet)
