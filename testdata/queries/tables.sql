-- The views that every file of cases starts with. A statement ends at a semicolon that ends its line.
CREATE TEMPORARY VIEW staff AS SELECT * FROM VALUES
  (1, 'Ada', 10, 5200.50, DATE '2019-03-01', NULL),
  (2, 'Bo', 10, 3100.00, DATE '2021-11-15', 1),
  (3, 'Chen', 20, 4700.25, DATE '2020-02-29', 1),
  (4, 'Dara', 20, 4700.25, DATE '2023-07-31', 3),
  (5, 'Émile', 20, NULL, DATE '2024-01-01', 3),
  (6, 'Fay', NULL, 2800.00, NULL, 2),
  (7, NULL, 40, 900.99, DATE '2018-12-31', 6)
  AS t(id, name, team, pay, hired, boss);
CREATE TEMPORARY VIEW teams AS SELECT * FROM VALUES
  (10, 'core', 'Oslo'), (20, 'data', 'Lima'), (30, 'idle', 'Oslo'), (NULL, 'none', NULL)
  AS t(team, title, city);
CREATE TEMPORARY VIEW trips AS SELECT
  id AS trip,
  CAST(CASE WHEN id % 11 = 0 THEN NULL WHEN id % 3 > 0 THEN 3 ELSE id % 8 END AS int) AS rider,
  CAST(id * 37 % 101 AS double) / 4 AS km,
  CASE id % 4 WHEN 0 THEN 'bus' WHEN 1 THEN 'tram' WHEN 2 THEN 'bike' END AS mode,
  CAST(1709200000 + id * 7919 AS timestamp) AS began
  FROM range(60);
CREATE TEMPORARY VIEW odd AS SELECT * FROM VALUES
  (1, 0D, 127Y, '', array(1, 2, NULL), named_struct('x', 1, 'y', 'a')),
  (2, CAST('-0.0' AS double), -128Y, ' pad ', array(), named_struct('x', NULL, 'y', 'b')),
  (3, CAST('NaN' AS double), 0Y, 'a,b', NULL, NULL),
  (4, CAST('Infinity' AS double), NULL, '12', array(3), named_struct('x', 1, 'y', 'a')),
  (5, NULL, 1Y, NULL, array(2, 2), named_struct('x', 2, 'y', NULL)),
  (6, CAST('NaN' AS double), 1Y, '日本語', array(1, 2, NULL), named_struct('x', 0, 'y', ''))
  AS t(id, f, b, s, xs, rec);
