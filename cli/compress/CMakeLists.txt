tt_layer(tt-compress pack.c USES tt-read)
