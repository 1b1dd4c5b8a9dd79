-- Loads this run into the table `events`. In this folder: duckdb -init schema.sql
CREATE OR REPLACE TABLE events AS
SELECT * REPLACE (regexp_replace(name, '^''', '') AS name, regexp_replace(site, '^''', '') AS site)
FROM read_csv('events*.csv*', header = true, auto_detect = false, delim = ',', quote = '"', escape = '"', columns = {
    'type': 'VARCHAR',
    'core': 'INTEGER',
    'seq': 'BIGINT',
    'ts': 'BIGINT',
    'tid': 'INTEGER',
    'vp': 'UBIGINT',
    'unit': 'UBIGINT',
    'name': 'VARCHAR',
    'site': 'VARCHAR',
    'arg': 'UBIGINT',
    'task-clock': 'UBIGINT',
    'page-faults': 'UBIGINT'
});
