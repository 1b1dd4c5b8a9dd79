tt_layer(tt-summary entries.c findings.c histogram.c notes.c summary.c tally.c USES tt-model)
