tt_layer(tt-text text/report.c text/screen.c text/variance.c USES tt-summary tt-variance)
tt_layer(tt-json json/report.c json/variance.c USES tt-summary tt-variance)
tt_layer(tt-export export/chrome.c export/folded.c export/vms.c USES tt-model)
add_subdirectory(html)
