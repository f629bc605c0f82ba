-- A job as its owner would have written it for Spark.
SET spark.sql.shuffle.partitions=8;
SET hive.exec.dynamic.partition=true;
SET hive.exec.dynamic.partition.mode=nonstrict;
USE ${database};

CREATE TABLE IF NOT EXISTS ${target} (segment string, accounts bigint, total decimal(18,2))
PARTITIONED BY (day string) STORED AS PARQUET;

INSERT OVERWRITE TABLE ${target} PARTITION (day)
SELECT coalesce(a.Segment, 'unknown'), count(DISTINCT p.account), sum(p.amount), p.day
FROM payments p LEFT JOIN accounts a ON p.account = a.Id
WHERE p.day >= '2024-05-02'
GROUP BY a.Segment, p.day;

ANALYZE TABLE ${target} COMPUTE STATISTICS
