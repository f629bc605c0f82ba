package parquetio_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/keel/keel/frame"
)

func TestLargePagesAreReadByAsManyThreadsAsFit(t *testing.T) {
	type row struct {
		Text string `parquet:"text,plain"`
	}
	const groups, groupRows, width = 16, 20_000, 200 // a page of 4 MB in each group
	rows, text := make([]row, groups*groupRows), strings.Repeat("x", width)
	for i := range rows {
		rows[i].Text = text
	}
	path := filepath.Join(t.TempDir(), "pages.parquet")
	err := parquet.WriteFile(path, rows,
		parquet.PageBufferSize(8<<20), parquet.MaxRowsPerRowGroup(groupRows), parquet.Compression(&parquet.Snappy))
	if err != nil {
		t.Fatal(err)
	}
	engine, err := frame.NewEngine(frame.WithThreads(groups), frame.WithMemoryLimit(16<<20))
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	total := engine.SQL("SELECT sum(length(sha1(text) || text)) total FROM parquet.`" + path + "`")
	got, err := frame.First[struct{ Total int }](t.Context(), total)
	if want := len(rows) * (40 + width); err != nil || got.Total != want {
		t.Errorf("got %d and error %v, want %d", got.Total, err, want)
	}
}
