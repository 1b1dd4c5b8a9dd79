-- The lake in the folder $LAKE as DuckDB's views:  LAKE=/mnt/lake duckdb -init tables.duckdb.sql < losses.sql
CREATE OR REPLACE TEMPORARY MACRO lake_table(name) AS TABLE
SELECT * FROM read_parquet(getenv('LAKE') || '/date=*/host=*/run=*/' || name || '.parquet', hive_partitioning = true,
                           hive_types = {'date': DATE, 'host': VARCHAR, 'run': VARCHAR});

CREATE OR REPLACE TEMPORARY VIEW runs AS SELECT * FROM lake_table('runs');
CREATE OR REPLACE TEMPORARY VIEW spans AS SELECT * FROM lake_table('spans');
CREATE OR REPLACE TEMPORARY VIEW functions AS SELECT * FROM lake_table('functions');

-- Without the counters, which differ from run to run.
CREATE OR REPLACE TEMPORARY VIEW events AS
SELECT type, core, seq, ts, tid, vp, unit, name, site, arg, date, host, run FROM lake_table('events');
