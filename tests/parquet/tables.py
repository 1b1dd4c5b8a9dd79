"""Others' readers get back from the table writer what it was given."""

import random

import harness
import judges

COLUMNS = ("flag", "small", "large", "count", "share", "label", "moment")
READ = """
file = pq.ParquetFile(args[0])
table = file.read()
types = [str(field.type) for field in table.schema]
table = table.set_column(6, "moment", table["moment"].cast(pa.int64()))
groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
bounds = [[group.num_rows, [[s.null_count, s.has_min_max and [s.min, s.max]]
                            for s in (group.column(i).statistics for i in range(6))]] for group in groups]
result = [table.to_pylist(), types, bounds, file.metadata.metadata[b"origin"].decode()]
"""


def random_rows(seed, count):
    """Each column has its own share of nulls and its own spread, from one value to the whole range."""
    chance = random.Random(seed)

    def integers(least, most):
        spread = chance.choice((0, 1, 3, 15, 255, 256, 2**20, 2**44, 2**64))
        start, step = chance.choice((least, 0, most)), chance.choice((0, 0, 1, 70000))
        return lambda row: max(least, min(most, start + step * row + chance.randint(-spread, spread)))

    labels = chance.choice((1, 3, 300, 10**6))
    makers = (lambda row: chance.random() < 0.3, integers(-2**31, 2**31 - 1), integers(-2**63, 2**63 - 1),
              integers(0, 2**64 - 1), lambda row: chance.choice((0.0, chance.uniform(-1e9, 1e9))),
              lambda row: chance.choice(("", "é\"',", f"n{chance.randrange(labels)}")), integers(0, 2**52))
    nulls = [chance.choice((0, 0, 0, 0.001, 0.5, 1)) for _ in COLUMNS]
    return [{name: None if chance.random() < share else make(row) for name, make, share in zip(COLUMNS, makers, nulls)}
            for row in range(count)]


class Tables(harness.Case):
    def write(self, rows, path="table.parquet", status=0):
        cells = ([("-" if value is None else str(int(value) if isinstance(value, bool) else value))
                  for value in row.values()] for row in rows)
        return self.call("write_table", path, input="".join("\t".join(row) + "\n" for row in cells), status=status)

    def cases(self):
        for seed, count in enumerate((0, 1, 7, 129, 130, 257, 1025, 3000, 3001, 66000)):
            rows = random_rows(seed, count)
            self.write(rows)
            yield rows

    def test_pyarrow_reads_values_types_and_bounds(self):
        for rows in self.cases():
            read, types, groups, origin = judges.pyarrow(READ, self.dir / "table.parquet")
            self.assertTrue(read == rows, len(rows))
            self.assertEqual(types, ["bool", "int32", "int64", "uint64", "double", "string", "timestamp[us, tz=UTC]"])
            self.assertEqual(origin, "a test")
            self.assertEqual(len(groups), -(-len(rows) // 65536))
            for count, bounds in groups:
                group, rows = rows[:count], rows[count:]
                for name, (nulls, least_and_most) in list(zip(COLUMNS, bounds))[1:]:
                    values = [row[name] for row in group if row[name] is not None]
                    self.assertEqual(nulls, count - len(values))
                    self.assertEqual(least_and_most, bool(values) and [min(values), max(values)], name)

    def test_duckdb_reads_values(self):
        for rows in self.cases():
            read = judges.duckdb("SELECT * REPLACE (epoch_us(moment) AS moment) FROM 'table.parquet'", cwd=self.dir)
            self.assertTrue(read == rows, len(rows))

    def test_a_failed_write_is_told(self):
        self.assertIn("No space left", self.write(random_rows(0, 10), "/dev/full", status=1).stdout)


if __name__ == "__main__":
    harness.main()
