package settings

import (
	"testing"

	"github.com/keel/keel/internal/base/fault"
)

func TestHadoopPropertiesBelongToOneCopy(t *testing.T) {
	const key = "spark.hadoop.dfs.namenode.rpc-address.Main"
	first := Default()
	if err := first.Set(key, "a"); err != nil {
		t.Fatal(err)
	}
	second := first
	if err := second.Set(key, ""); err != nil {
		t.Fatal(err)
	}
	if got := Of(first.Within(t.Context())).All()[key]; got != "a" || len(second.Hadoop) > 0 {
		t.Errorf("the first has %q, and the second %v", got, second.Hadoop)
	}
	if err := first.Set("spark.hadoop.fs.s3a.endpoint", "x"); !fault.HasClass(err, ClassUnknownKey) {
		t.Errorf("a property that nothing reads gave %v", err)
	}
	if err := first.Set(DefaultFSKey, "/data"); !fault.HasClass(err, "INVALID_CONF_VALUE") {
		t.Errorf("a default file system that is no URL gave %v", err)
	}
}
