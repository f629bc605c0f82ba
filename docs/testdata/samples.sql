-- The data that the manual's snippets read.
INSERT OVERWRITE DIRECTORY 'payments' USING parquet
SELECT id, if(id % 3 = 0, id % 100, 42) AS account, id % 97 AS amount, DATE'2024-05-01' + int(id / 400) AS day FROM range(1000);

INSERT OVERWRITE DIRECTORY 'accounts' USING parquet
SELECT id AS account, element_at(array('north', 'south'), int(id % 2) + 1) AS region FROM range(90);

INSERT OVERWRITE DIRECTORY 'events' USING parquet
SELECT DATE'2024-05-01' + int(id % 2) AS day, hex(id % 3 + 10) || id AS userid, timestamp_seconds(id * 360) AS time FROM range(240);

INSERT OVERWRITE DIRECTORY 'changes' USING parquet
SELECT * FROM VALUES (7L, 42L, 500L, DATE'2024-05-01', 'U'), (8L, 42L, 8L, DATE'2024-05-01', 'D'), (2000L, 3L, 1L, DATE'2024-05-04', 'I')
  AS t(id, account, amount, day, op);
