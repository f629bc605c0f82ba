package decode

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

func whole(node *meta.Node) *Column {
	c := &Column{Node: node, As: node.Type, Padded: true}
	for _, child := range node.Children {
		c.Parts = append(c.Parts, whole(child))
	}
	return c
}

// FuzzStripe reads the first rows of a file and seeks others. With no engine around it, it runs far more often than
// FuzzORC.
func FuzzStripe(f *testing.F) {
	for _, name := range []string{"hive-types.orc", "pyarrow.orc", "v1-lzo.orc", "v2-zlib.orc"} {
		content, err := os.ReadFile("../../../../testing/formattest/testdata/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	pool := memory.NewPool(64 << 20)
	f.Fuzz(func(_ *testing.T, content []byte) {
		file := bytes.NewReader(content)
		footer, err := meta.Read(file, file.Size())
		if err != nil || len(footer.Stripes) == 0 {
			return
		}
		s := &Stripe{Source: Source{
			File: file, Footer: footer, Info: &footer.Stripes[0], Scope: pool.NewScope("fuzzing"), ReadAhead: 4 << 10,
			Stopped: func() error { return nil }, Zone: time.UTC, IsJulian: true, BatchRows: 100,
			Size: func(*Column) float64 { return 0 }, Room: 1 << 40,
		}}
		defer s.Scope.Close()
		if s.Open(whole(footer.Nodes[0]).Parts) != nil || s.LoadIndexes() != nil {
			return
		}
		for _, node := range footer.Nodes {
			for _, entry := range s.Index(node) {
				footer.ParseStatistics(node, entry.Statistics)
			}
		}
		for first := int64(0); first < min(s.Info.Rows, 3000) && err == nil; first += 1000 {
			err = s.Read(first, min(first+150, s.Info.Rows), func(*vector.Batch) error { return nil })
		}
	})
}
