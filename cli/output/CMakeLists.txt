tt_layer(tt-text text/diff.c text/mpi.c text/openmp.c text/outlook.c text/profile.c text/report.c
                 text/screen.c text/span.c text/threads.c text/variance.c
         USES tt-compare tt-explain tt-variance)
tt_layer(tt-json json/diff.c json/mpi.c json/openmp.c json/outlook.c json/profile.c json/report.c
                 json/span.c json/values.c json/variance.c
         USES tt-compare tt-explain tt-variance)
tt_layer(tt-export export/chrome.c export/csv.c export/export.c export/folded.c export/packets.c export/perfetto.c
                   export/perfetto_kernel.c export/pprof.c export/protobuf.c export/roster.c export/stacks.c
                   export/tracks.c export/tracks_path.c export/tracks_states.c export/vms.c
         USES tt-summary)
add_subdirectory(html)
