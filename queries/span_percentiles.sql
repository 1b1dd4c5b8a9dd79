-- Each span's length by program and build. The percentiles are exact, by nearest rank.
-- Snapshots are left out, since they are taken when something is slow. So are the spans that lost events broke:
-- `lossy_runs` counts the runs that may lack some.
SELECT r.program, s.name, r.build,
       count(DISTINCT r.host) AS hosts,
       count(DISTINCT r.run) AS runs,
       count(DISTINCT CASE WHEN r.lost IS NULL OR r.lost > 0 THEN r.run END) AS lossy_runs,
       count(*) AS spans,
       CAST(percentile_disc(0.5) WITHIN GROUP (ORDER BY s.duration_ns) AS BIGINT) AS p50_ns,
       CAST(percentile_disc(0.9) WITHIN GROUP (ORDER BY s.duration_ns) AS BIGINT) AS p90_ns,
       CAST(percentile_disc(0.99) WITHIN GROUP (ORDER BY s.duration_ns) AS BIGINT) AS p99_ns,
       max(s.duration_ns) AS max_ns
FROM spans s JOIN runs r ON s.date = r.date AND s.host = r.host AND s.run = r.run
WHERE NOT r.is_snapshot
GROUP BY r.program, s.name, r.build
ORDER BY r.program NULLS LAST, s.name NULLS LAST, min(r.start_unix_ns), r.build NULLS LAST;
