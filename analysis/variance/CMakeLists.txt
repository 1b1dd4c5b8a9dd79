tt_layer(tt-variance clusters.c episode.c heat.c slices.c steal.c variance.c workload.c USES tt-model)
