target_sources(ticktrail-cli PRIVATE chrome.c command.c folded.c vms.c)
