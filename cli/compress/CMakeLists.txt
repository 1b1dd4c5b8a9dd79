tt_layer(tt-compress convert.c pack.c replace.c rows.c USES tt-read)
