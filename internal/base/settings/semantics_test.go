package settings

import (
	"maps"
	"testing"
)

func TestStoredSettingsComeBack(t *testing.T) {
	changed := map[string]string{ANSIKey: "false", ZoneKey: "Asia/Tokyo", TimeParserKey: "legacy"}
	stored := map[string]string{
		"spark.sql.shuffle.partitions": "0", "spark.sql.parquet.writeLegacyFormat": "true",
		"spark.sql.groupByOrdinal": "true",
	}
	maps.Copy(stored, changed)
	semantics, err := SemanticsOf(stored)
	if err != nil || !maps.Equal(semantics.Changed(), changed) {
		t.Fatalf("got %+v (%v), want %v", semantics, err, changed)
	}
	if _, err := SemanticsOf(map[string]string{"spark.sql.legacy.statisticalAggregate": "true"}); err == nil {
		t.Error("a setting that changes results, and that Keel lacks, was passed over")
	}
}

func TestNoSettingIsBothFollowedAndFixed(t *testing.T) {
	all := Default()
	for key := range fixedFields() {
		if _, isFollowed := lookUp(all.fields(), key); isFollowed {
			t.Errorf("%s is both", key)
		}
	}
}

func TestOnlyTuningPassesQuietly(t *testing.T) {
	for key, want := range map[string]bool{
		"hive.exec.parallel": true, "mapreduce.job.queuename": true, "spark.executor.memoryOverhead": true,
		"spark.sql.broadcastTimeout": true, "spark.sql.parquet.enableVectorizedReader": true,
		"spark.sql.legacy.somethingNew": false, "spark.hadoop.fs.s3a.endpoint": false, "spark.sql.extensions": false,
	} {
		if OnlyTunes(key) != want {
			t.Errorf("%s: got %t", key, !want)
		}
	}
}
