target_sources(ticktrail-cli PRIVATE entries.c findings.c histogram.c json.c notes.c screen.c summary.c tally.c
                                     text.c diff.c report.c top.c units.c)
