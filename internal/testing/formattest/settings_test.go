package formattest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

func TestSettingsChooseCodecs(t *testing.T) {
	e := newEngine(t, frame.WithSetting("spark.sql.orc.compression.codec", "ZLIB"),
		frame.WithSetting("spark.sql.avro.compression.codec", "deflate"))
	for want, o := range map[string]options{".zlib.orc": nil, ".lz4.orc": {"orc.compress": "LZ4"}} {
		manifest := must(e.SQL("SELECT 1 a").Write(t.Context(), t.TempDir(), frame.Format("orc"), frame.WriterOptions(o)))
		if name := manifest.Outputs[0].Files[0].Path; !strings.HasSuffix(name, want) {
			t.Errorf("wrote %s, want %s", name, want)
		}
	}
	for want, o := range map[string]options{"deflate": nil, "xz": {"compression": "xz"}} {
		if file := must(written(t, e.SQL("SELECT 1 a"), "avro", o)); !strings.Contains(file, string(datum(want))) {
			t.Errorf("wrote %q, want %s", file, want)
		}
	}
	requireError(t, e.Set("spark.sql.orc.compression.codec", "lzo"), "zlib")
	requireError(t, e.Set("spark.sql.avro.datetimeRebaseModeInWrite", "LEGACY"), "corrected")
}

func TestSettingsStandInForOptions(t *testing.T) {
	e := newEngine(t, frame.WithSetting("spark.sql.avro.datetimeRebaseModeInRead", "LEGACY"),
		frame.WithSetting("spark.sql.orc.mergeSchema", "false"))
	old := save(t, "a.avro", container(record(`"v": {"type": "int", "logicalType": "date"}`), nil, datum(-719162)))
	requireSame(t, e, e.Read("", nil, old), "SELECT DATE'0001-01-03' v")
	requireSame(t, e, e.Read("", options{"datetimeRebaseMode": "CORRECTED"}, old), "SELECT DATE'0001-01-01' v")

	first := save(t, "a.orc", must(written(t, e.SQL("SELECT 1 a"), "orc", nil)))
	folder, second := filepath.Dir(first), must(written(t, e.SQL("SELECT 2 b"), "orc", nil))
	if err := os.WriteFile(filepath.Join(folder, "b.orc"), []byte(second), 0o666); err != nil {
		t.Fatal(err)
	}
	requireSame(t, e, e.Read("", nil, folder), "SELECT * FROM VALUES 1, NULL t(a)")
	requireSame(t, e, e.Read("", options{"mergeSchema": "true"}, folder),
		"SELECT * FROM VALUES (1, NULL), (NULL, 2) t(a, b)")
	for _, key := range []string{"orc.force.positional.evolution", "spark.hadoop.orc.force.positional.evolution"} {
		e := newEngine(t, frame.WithSetting(key, "true"))
		requireSame(t, e, e.Read("", nil, folder), "SELECT * FROM VALUES 1, 2 t(a)")
	}
}
