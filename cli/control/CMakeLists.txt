tt_layer(tt-control client.c private.c prometheus.c stitch.c USES tt-shm PkgConfig::CJSON)
