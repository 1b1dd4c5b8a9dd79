-- What is missing, by day, host and program. In the `unknown_runs` more may have been lost than anyone could count, so
-- `lost` is then a lower bound. `untraced` counts processes that left no run, under their job's first program.
WITH counted AS (
    SELECT *,
           row_number() OVER (PARTITION BY coalesce(job, run) ORDER BY untraced DESC, start_unix_ns, run) AS turn
    FROM runs
), sums AS (
    SELECT date, host, program, is_snapshot,
           count(*) AS runs,
           count(CASE WHEN emitted > written THEN 1 END) AS lossy_runs,
           count(CASE WHEN lost IS NULL THEN 1 END) AS unknown_runs,
           CAST(sum(emitted) AS BIGINT) AS emitted,
           CAST(sum(emitted - written) AS BIGINT) AS lost,
           CAST(sum(lost_ring) AS BIGINT) AS lost_ring,
           CAST(sum(lost_disk) AS BIGINT) AS lost_disk,
           CAST(sum(lost_retention) AS BIGINT) AS lost_retention,
           CAST(sum(CASE WHEN turn = 1 THEN untraced ELSE 0 END) AS BIGINT) AS untraced
    FROM counted
    GROUP BY date, host, program, is_snapshot
)
SELECT * FROM sums
WHERE lossy_runs > 0 OR unknown_runs > 0 OR untraced > 0
ORDER BY lost DESC NULLS LAST, date, host, program NULLS LAST, is_snapshot;
