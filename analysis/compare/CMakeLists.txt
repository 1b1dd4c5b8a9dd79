tt_layer(tt-compare compare.c interval.c side.c USES tt-summary)
