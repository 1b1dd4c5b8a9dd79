pkg_check_modules(DAEMON REQUIRED IMPORTED_TARGET liburing>=2.2 libacl libsystemd)

# The layers, lowest first. Each includes only those before it.
tt_layer(tt-daemon-config config/options.c USES tt-shm)
tt_layer(tt-daemon-io io/io.c io/lock.c io/log.c io/peer.c io/plain.c io/process.c io/uring.c
  USES tt-daemon-config PkgConfig::DAEMON)
tt_layer(tt-daemon-encode encode/encode.c encode/event.c encode/text.c encode/wall.c USES tt-shm)
tt_layer(tt-daemon-source source/checkpoint.c source/drain.c source/labels.c source/life.c source/source.c
  source/steal.c USES tt-daemon-encode tt-daemon-io)
tt_layer(tt-daemon-store store/buffers.c store/file.c store/folder.c store/parts.c store/sink.c store/store.c
  USES tt-daemon-source PkgConfig::CJSON)
tt_layer(tt-daemon-live live/filter.c live/live.c live/outbox.c USES tt-daemon-source PkgConfig::CJSON)
tt_layer(tt-daemon-run run/blame.c run/describe.c run/origin.c run/run.c run/runs.c USES tt-daemon-live tt-daemon-store)
tt_layer(tt-daemon-retention retention/cap.c retention/recovery.c retention/survey.c USES tt-daemon-run)
tt_layer(tt-daemon-server server/admission.c server/adoption.c server/clients.c server/job.c server/journal.c
  server/listener.c server/manager.c server/requests.c server/server.c server/standby.c server/status.c
  USES tt-daemon-retention)

add_executable(ticktraild main.c)
tt_source(ticktraild)
target_link_libraries(ticktraild PRIVATE tt-daemon-server)
