tt_layer(tt-text text/diff.c text/mpi.c text/openmp.c text/outlook.c text/profile.c text/report.c
                 text/screen.c text/threads.c text/variance.c
         USES tt-compare tt-variance)
tt_layer(tt-json json/diff.c json/mpi.c json/openmp.c json/outlook.c json/profile.c json/report.c
                 json/values.c json/variance.c
         USES tt-compare tt-variance)
tt_layer(tt-export export/chrome.c export/export.c export/folded.c export/vms.c USES tt-summary)
add_subdirectory(html)
