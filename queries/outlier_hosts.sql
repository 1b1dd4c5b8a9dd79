-- Hosts on which a span is slower than on the others that run the same build. Snapshots are left out.
-- A host is an outlier if its percentile is at least 1.5 times the median of all hosts', and over 5 median absolute
-- deviations above it. That takes three hosts, each with 20 spans for the median or 500 for the 99th percentile.
WITH by_host AS (
    SELECT r.program, r.build, s.name, r.host, count(*) AS spans,
           percentile_disc(0.5) WITHIN GROUP (ORDER BY s.duration_ns) AS p50,
           percentile_disc(0.99) WITHIN GROUP (ORDER BY s.duration_ns) AS p99
    FROM spans s JOIN runs r ON s.date = r.date AND s.host = r.host AND s.run = r.run
    WHERE NOT r.is_snapshot
    GROUP BY r.program, r.build, s.name, r.host
), figures AS (
    SELECT program, build, name, host, spans, measure,
           CAST(CASE measure WHEN 'p50' THEN p50 ELSE p99 END AS DOUBLE) AS ns
    FROM by_host JOIN (VALUES ('p50', 20), ('p99', 500)) AS measures (measure, fewest) ON spans >= fewest
), centred AS (
    SELECT *, count(*) OVER peers AS hosts, median(ns) OVER peers AS usual
    FROM figures
    WINDOW peers AS (PARTITION BY program, build, name, measure)
), scaled AS (
    SELECT *, median(abs(ns - usual)) OVER (PARTITION BY program, build, name, measure) AS deviation
    FROM centred
)
SELECT host, program, build, name, measure, spans, hosts,
       CAST(ns AS BIGINT) AS host_ns,
       CAST(floor(usual) AS BIGINT) AS fleet_ns,
       CAST(floor(100 * ns / greatest(usual, 1)) AS BIGINT) AS percent_of_fleet
FROM scaled
WHERE hosts >= 3 AND ns >= 1.5 * usual AND ns - usual > 5 * deviation
ORDER BY percent_of_fleet DESC, host, program NULLS LAST, build NULLS LAST, name NULLS LAST, measure;
