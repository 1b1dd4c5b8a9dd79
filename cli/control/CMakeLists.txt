tt_layer(tt-control client.c prometheus.c stitch.c USES tt-shm PkgConfig::CJSON)
