-- The functions most often on the critical path: in how many runs each did at least 1% of the work there, and its time
-- on the path and in all, over every run. Snapshots are left out. The sources measure different things, so stay apart.
WITH shares AS (
    SELECT f.source, f.program, f.function, f.host, f.run, f.path_self_ns, f.self_ns,
           f.path_self_ns > 0 AND
           f.path_self_ns >= sum(f.path_self_ns) OVER (PARTITION BY f.date, f.host, f.run) / 100 AS matters
    FROM functions f JOIN runs r ON f.date = r.date AND f.host = r.host AND f.run = r.run
    WHERE NOT r.is_snapshot AND f.path_self_ns IS NOT NULL
)
SELECT program, function, source,
       count(DISTINCT CASE WHEN matters THEN run END) AS runs,
       count(DISTINCT CASE WHEN matters THEN host END) AS hosts,
       CAST(sum(path_self_ns) AS BIGINT) AS path_ns,
       CAST(sum(self_ns) AS BIGINT) AS all_ns
FROM shares
GROUP BY program, function, source
HAVING count(CASE WHEN matters THEN 1 END) > 0
ORDER BY runs DESC, path_ns DESC, program NULLS LAST, function, source
LIMIT 100;
