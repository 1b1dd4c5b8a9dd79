pkg_check_modules(DAEMON REQUIRED IMPORTED_TARGET liburing>=2.2 libacl libsystemd)

# All but main.c, so that tests and benchmarks can link the parts.
add_library(tt-daemon STATIC
  blame.c clients.c describe.c listener.c lock.c log.c manager.c options.c peer.c requests.c run.c runs.c status.c
  encode/encode.c encode/event.c encode/text.c encode/wall.c
  io/io.c io/plain.c io/uring.c
  keep/cap.c keep/origin.c keep/salvage.c keep/survey.c
  live/filter.c live/live.c live/outbox.c
  source/checkpoint.c source/drain.c source/labels.c source/life.c source/source.c source/steal.c
  store/buffers.c store/file.c store/folder.c store/parts.c store/sink.c)
tt_source(tt-daemon)
target_link_libraries(tt-daemon PUBLIC tt-shm PkgConfig::CJSON PkgConfig::DAEMON)

add_executable(ticktraild main.c)
tt_source(ticktraild)
target_link_libraries(ticktraild PRIVATE tt-daemon)
