pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
tt_layer(tt-read bytes.c catalog.c csv.c folder.c input.c jobs.c json.c plan.c progress.c relay.c row.c runs.c sites.c source.c
                 stored_names.c table.c text.c
         USES tt-symbols tt-shm PkgConfig::CJSON PkgConfig::ZSTD pthread m)
