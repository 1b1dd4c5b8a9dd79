target_sources(ticktrail-cli PRIVATE client.c collector.c prometheus.c run.c set.c status.c stitch.c summary.c tail.c)
