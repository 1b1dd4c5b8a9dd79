target_sources(ticktrail-cli PRIVATE entries.c findings.c histogram.c json.c notes.c summary.c tally.c text.c
                                     diff.c report.c screen.c top.c units.c)
