pkg_check_modules(DAEMON REQUIRED IMPORTED_TARGET liburing>=2.2 libacl libsystemd)

# The layers, lowest first. Each includes only those before it.
tt_layer(tt-daemon-config config/options.c USES tt-shm)
tt_layer(tt-daemon-io io/crew.c io/io.c io/lock.c io/log.c io/peer.c io/plain.c io/process.c io/uring.c
  USES tt-daemon-config PkgConfig::DAEMON pthread)
tt_layer(tt-daemon-encode encode/encode.c encode/event.c encode/table.c encode/text.c encode/wall.c
  USES tt-shm tt-parquet)
tt_layer(tt-daemon-source source/checkpoint.c source/drain.c source/labels.c source/life.c source/source.c
  source/slice.c source/steal.c source/warm.c USES tt-daemon-encode tt-daemon-io)
tt_layer(tt-daemon-store store/buffers.c store/file.c store/folder.c store/parts.c store/sink.c store/sink_files.c store/store.c
  store/groups.c store/whole.c USES tt-daemon-source PkgConfig::CJSON)
tt_layer(tt-daemon-live live/filter.c live/live.c live/outbox.c USES tt-daemon-source PkgConfig::CJSON)
tt_layer(tt-daemon-window window/latency.c window/quota.c window/spans.c window/state.c window/watch.c window/window.c
  USES tt-daemon-source PkgConfig::CJSON)
tt_layer(tt-daemon-run run/blame.c run/describe.c run/flow.c run/helpers.c run/origin.c run/run.c run/runs.c
  USES tt-daemon-live tt-daemon-store tt-daemon-window)
tt_layer(tt-daemon-snapshot snapshot/causes.c snapshot/limiter.c snapshot/snapshots.c snapshot/trim.c snapshot/writer.c
  USES tt-daemon-run)
tt_layer(tt-daemon-retention retention/cap.c retention/recount.c retention/recovery.c retention/survey.c
  USES tt-daemon-run)
tt_layer(tt-daemon-server server/admission.c server/adoption.c server/clients.c server/job.c server/journal.c
  server/listener.c server/manager.c server/orders.c server/requests.c server/server.c server/standby.c server/status.c
  USES tt-daemon-retention tt-daemon-snapshot)

add_executable(ticktraild main.c)
tt_source(ticktraild)
target_link_libraries(ticktraild PRIVATE tt-daemon-server)
