tt_layer(tt-read bulk.c bytes.c catalog.c clock_bounds.c clock_doubt.c clock_fit.c clock_nudge.c clock_survey.c clocks.c
                 choice.c columns.c corridor.c csv.c descriptor.c folder.c input.c jobs.c json.c modules.c names_read.c
                 names_write.c parts.c plan.c progress.c relay.c resolve.c review.c row.c runs.c sites.c skim.c survivors.c source.c
                 snapshot.c stored_names.c table.c text.c
         USES tt-symbols tt-shm tt-parquet PkgConfig::CJSON pthread m)
