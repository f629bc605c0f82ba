-- Nested schema evolution, in all three formats.
CREATE TABLE evolved (
  id int, a string, b string, f float, price decimal(5,2), day date, at timestamp, clock timestamp_ntz,
  s struct<x: int, y: string, inner: struct<gone: int>>, l array<struct<p: int, q: string>>,
  m map<int, struct<v: int, w: string>>, n map<string, struct<v: int>>
) USING iceberg;
INSERT INTO evolved VALUES
  (1, 'a1', 'b1', 1.5, 123.45, DATE '1500-02-03', TIMESTAMP '1969-12-31 23:59:58.5', TIMESTAMP_NTZ '2024-03-10 02:30:00',
    (10, 'y1', struct(7)), array((1, 'q1'), NULL), map(1, (5, 'w1'), 2, NULL), map('k', struct(6))),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
ALTER TABLE evolved SET TBLPROPERTIES ('write.format.default' = 'orc');
INSERT INTO evolved SELECT id + 2, a, b, f, price, day, at, clock, s, l, m, n FROM evolved;
ALTER TABLE evolved SET TBLPROPERTIES ('write.format.default' = 'avro');
INSERT INTO evolved SELECT id + 4, a, b, f, price, day, at, clock, s, l, m, n FROM evolved WHERE id < 3;
ALTER TABLE evolved CREATE TAG first;
ALTER TABLE evolved CREATE BRANCH side;
ALTER TABLE evolved RENAME COLUMN a TO c;
ALTER TABLE evolved RENAME COLUMN b TO a;
ALTER TABLE evolved ALTER COLUMN id TYPE bigint;
ALTER TABLE evolved ALTER COLUMN f TYPE double;
ALTER TABLE evolved ALTER COLUMN price TYPE decimal(25,2);
ALTER TABLE evolved DROP COLUMN s.y;
ALTER TABLE evolved RENAME COLUMN s.x TO y;
ALTER TABLE evolved ALTER COLUMN s.y TYPE bigint;
ALTER TABLE evolved ADD COLUMN s.x int FIRST;
ALTER TABLE evolved ADD COLUMN s.inner.added int;
ALTER TABLE evolved RENAME COLUMN l.element.p TO r;
ALTER TABLE evolved DROP COLUMN l.element.q;
ALTER TABLE evolved ADD COLUMN l.element.q string;
ALTER TABLE evolved ALTER COLUMN m.value.v TYPE bigint;
ALTER TABLE evolved ALTER COLUMN m.value.w FIRST;
ALTER TABLE evolved RENAME COLUMN n.value.v TO u;
ALTER TABLE evolved ADD COLUMN b string COMMENT 'a new column with an old name';
ALTER TABLE evolved SET TBLPROPERTIES ('write.format.default' = 'parquet');
INSERT INTO evolved (id, a, b, f, s) VALUES (5000000000, 'a7', 'b7', 0.1, (1, 6000000000, (3, 4)));

-- Each transform on a column of its own, and a file for each row. Without bounds, only partitions can rule a file out.
CREATE TABLE transforms (
  id int, y date, m timestamp, md date, d timestamp_ntz, dd date, h timestamp,
  ti int, tl bigint, td decimal(9,2), ts string, tb binary,
  bi int, bs string, bd decimal(20,2), bday date, bt timestamp, bb binary,
  i string, id2 decimal(4,1), iday date, it timestamp, idouble double, iflag boolean
) USING iceberg PARTITIONED BY (
  years(y), months(m), months(md), days(d), days(dd), hours(h),
  truncate(10, ti), truncate(10, tl), truncate(50, td), truncate(2, ts), truncate(1, tb),
  bucket(1000, bi), bucket(1000, bs), bucket(1000, bd), bucket(1000, bday), bucket(1000, bt), bucket(1000, bb),
  i, id2, iday, it, idouble, iflag
) TBLPROPERTIES (
  'write.metadata.metrics.default' = 'none', 'write.object-storage.enabled' = true,
  'write.object-storage.partitioned-paths' = false
);
CREATE TEMPORARY VIEW spread (id, y, m, md, d, dd, h, ti, tl, td, ts, tb, bi, bs, bd, bday, bt, bb, i, id2, iday, it, idouble, iflag) AS
  SELECT id, date(t), t, date(t), cast(t AS timestamp_ntz), date(t), t, n, n, n / 4, s, binary(s),
    n, s, n * 1.28, date(t), t, binary(s), s, n / 10, date(t), t, f, n > 0
  FROM VALUES
    (1, TIMESTAMP '1960-01-01 00:00:00', -100, 'a', double('NaN')),
    (2, TIMESTAMP '1969-12-31 23:59:59.999999', -1, 'bc/=%', -1.5D),
    (3, TIMESTAMP '2000-02-29 00:00:00', 0, 'def', 0D),
    (4, TIMESTAMP '2023-12-31 23:59:59.999999', 19, 'я語😀', 2.5D),
    (5, TIMESTAMP '2024-01-01 00:00:00', 100, '😀😀😀', 1e10D),
    (6, NULL, NULL, NULL, NULL) AS v(id, t, n, s, f);
INSERT INTO transforms SELECT * FROM spread WHERE id <= 2;
INSERT INTO transforms SELECT * FROM spread WHERE id > 2;
ALTER TABLE transforms ALTER COLUMN ti TYPE bigint;
ALTER TABLE transforms ALTER COLUMN bi TYPE bigint;
ALTER TABLE transforms ALTER COLUMN id2 TYPE decimal(20,1);

-- Format version 1, whose partitions change, with compressed metadata.
CREATE TABLE old (id int, kind string, day date) USING iceberg PARTITIONED BY (kind)
  TBLPROPERTIES ('format-version' = 1, 'write.metadata.compression-codec' = 'gzip');
INSERT INTO old VALUES (1, 'x', DATE '2024-01-01'), (2, 'y', DATE '2024-02-01'), (3, NULL, NULL);
ALTER TABLE old DROP PARTITION FIELD kind;
ALTER TABLE old ADD PARTITION FIELD months(day);
INSERT INTO old VALUES (4, 'x', DATE '2024-01-31'), (5, 'y', DATE '2024-01-02'), (6, 'x', DATE '2024-03-01');
DELETE FROM old WHERE id = 2;

-- Deleted positions in each format: files for a partition, files for one data file, and then vectors.
CREATE TABLE positions (id int, part int, v string) USING iceberg PARTITIONED BY (part) TBLPROPERTIES (
  'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read', 'write.delete.granularity' = 'partition',
  'write.parquet.page-row-limit' = 100, 'write.parquet.row-group-size-bytes' = 1000,
  'write.parquet.row-group-check-max-record-count' = 300
);
INSERT INTO positions SELECT id, id % 2, 'parquet' FROM range(0, 2000, 1, 1);
ALTER TABLE positions SET TBLPROPERTIES ('write.format.default' = 'orc');
INSERT INTO positions SELECT id, 0, 'orc' FROM range(2000, 2100, 1, 1);
DELETE FROM positions WHERE id % 7 = 0;
ALTER TABLE positions SET TBLPROPERTIES ('write.format.default' = 'avro');
INSERT INTO positions SELECT id, 1, 'avro' FROM range(2100, 2200, 1, 1);
DELETE FROM positions WHERE id % 11 = 0;
ALTER TABLE positions SET TBLPROPERTIES ('write.format.default' = 'parquet', 'write.delete.granularity' = 'file');
UPDATE positions SET v = 'updated' WHERE id IN (1501, 2050, 2150);
ALTER TABLE positions CREATE TAG files;
ALTER TABLE positions SET TBLPROPERTIES ('format-version' = 3);
DELETE FROM positions WHERE id BETWEEN 100 AND 1400 AND part = 1 OR id = 2151;

-- Equality deletes, which Spark reads and does not write. The recorder commits the files of a DELETE EQUAL as such.
CREATE TABLE equality (id int, part string, v string, s struct<k: int, z: int>, gone int) USING iceberg;
INSERT INTO equality VALUES (1, 'a', 'old', (1, 0), 1), (2, 'a', 'old', (2, 0), 2), (NULL, 'b', 'old', (3, 0), 3),
  (4, 'b', NULL, (4, 0), 4), (5, 'b', 'old', (5, 0), 5), (6, 'b', 'old', (6, 0), 6);
ALTER TABLE equality ADD PARTITION FIELD part;
INSERT INTO equality VALUES (1, 'a', 'mid', (1, 0), 1), (2, 'a', 'mid', (2, 0), 2), (2, 'b', 'mid', (2, 0), 2),
  (4, 'b', NULL, (4, 0), 4), (4, 'b', 'mid', (4, 0), 4), (2, NULL, 'mid', (7, 0), 7);
DELETE EQUAL id FROM equality (id, part) VALUES (2, 'a'), (2, NULL);
DELETE EQUAL id, v FROM equality (id, part, v) VALUES (4, 'b', NULL);
ALTER TABLE equality CREATE TAG local;
ALTER TABLE equality DROP PARTITION FIELD part;
DELETE EQUAL id FROM equality (id) VALUES (1), (NULL);
INSERT INTO equality VALUES (1, 'a', 'new', (1, 0), 1), (NULL, 'b', 'new', (3, 0), 3);
ALTER TABLE equality CREATE TAG global;
DELETE EQUAL s.k FROM equality (s) VALUES (named_struct('k', 5, 'z', 9));
ALTER TABLE equality CREATE TAG nested;
DELETE EQUAL gone FROM equality (gone) VALUES (6);
ALTER TABLE equality RENAME COLUMN id TO key;
ALTER TABLE equality ALTER COLUMN key TYPE bigint;

-- Files that were imported from Hive's layout have no field IDs, and lack their partition column. The recorder
-- writes the rows of an IMPORT INTO as such files, and adds them.
CREATE TABLE imported (id int, s struct<x: int>, part int) USING iceberg PARTITIONED BY (part);
IMPORT INTO imported SELECT int(id) AS id, named_struct('x', int(id * 10)) AS s, int(id % 2) AS part FROM range(0, 4, 1, 1);
ALTER TABLE imported RENAME COLUMN id TO key;
ALTER TABLE imported RENAME COLUMN s.x TO y;
ALTER TABLE imported ADD COLUMN added int;

-- The recorder adds a column of UUIDs, which Spark has no words for.
CREATE TABLE uuids (id int) USING iceberg;
ADD UUID u TO uuids;
INSERT INTO uuids VALUES (1, 'f79c3e09-677c-4bbd-a479-3f349cb785e7'), (2, '00000000-0000-0000-0000-0000000000ff'), (3, NULL);
ALTER TABLE uuids SET TBLPROPERTIES ('write.format.default' = 'orc');
INSERT INTO uuids VALUES (4, 'f79c3e09-677c-4bbd-a479-3f349cb785e7');
ALTER TABLE uuids SET TBLPROPERTIES ('write.format.default' = 'avro');
ALTER TABLE uuids ADD PARTITION FIELD u;
INSERT INTO uuids VALUES (5, 'f79c3e09-677c-4bbd-a479-3f349cb785e7');
ALTER TABLE uuids DROP PARTITION FIELD u;
INSERT INTO uuids VALUES (6, '11111111-2222-3333-4444-555555555555');

-- The manual's table.
CREATE TABLE orders (id bigint, placed timestamp, amount decimal(9,2)) USING iceberg PARTITIONED BY (days(placed));
INSERT INTO orders VALUES (1, TIMESTAMP '2024-05-01 09:00:00', 10), (2, TIMESTAMP '2024-05-02 09:00:00', 20);
ALTER TABLE orders CREATE TAG audited;
ALTER TABLE orders ADD COLUMN note string;
INSERT INTO orders VALUES (3, TIMESTAMP '2024-05-03 09:00:00', 30, 'late');

CREATE TABLE empty (id int NOT NULL, v string) USING iceberg COMMENT 'nothing yet';
