-- The lake in the folder $LAKE as Spark's views:  LAKE=/mnt/lake spark-sql -i tables.spark.sql -f losses.sql
-- Otherwise a host named 007 would become 7.
SET spark.sql.sources.partitionColumnTypeInference.enabled = false;

CREATE OR REPLACE TEMPORARY VIEW runs_files USING parquet
OPTIONS (path "${env:LAKE}/date=*/host=*/run=*/runs.parquet", basePath "${env:LAKE}");
CREATE OR REPLACE TEMPORARY VIEW runs AS SELECT * EXCEPT (date), CAST(date AS DATE) AS date FROM runs_files;

CREATE OR REPLACE TEMPORARY VIEW spans_files USING parquet
OPTIONS (path "${env:LAKE}/date=*/host=*/run=*/spans.parquet", basePath "${env:LAKE}");
CREATE OR REPLACE TEMPORARY VIEW spans AS SELECT * EXCEPT (date), CAST(date AS DATE) AS date FROM spans_files;

CREATE OR REPLACE TEMPORARY VIEW functions_files USING parquet
OPTIONS (path "${env:LAKE}/date=*/host=*/run=*/functions.parquet", basePath "${env:LAKE}");
CREATE OR REPLACE TEMPORARY VIEW functions AS SELECT * EXCEPT (date), CAST(date AS DATE) AS date FROM functions_files;

CREATE OR REPLACE TEMPORARY VIEW events_files USING parquet
OPTIONS (path "${env:LAKE}/date=*/host=*/run=*/events.parquet", basePath "${env:LAKE}");
-- Without the counters, which differ from run to run.
CREATE OR REPLACE TEMPORARY VIEW events AS
SELECT type, core, seq, ts, tid, vp, unit, name, site, arg, CAST(date AS DATE) AS date, host, run FROM events_files;
