package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/metastore"
)

// BenchmarkOneOfManyPartitions reads one of 100,000 partitions, from a new engine each time. It first fills the
// metastore that KEEL_BENCH_METASTORE names, which takes minutes and a heap of 3 GB.
func BenchmarkOneOfManyPartitions(b *testing.B) {
	const partitions, atOnce, wanted = 100_000, 1000, 77_777
	address := os.Getenv("KEEL_BENCH_METASTORE")
	if address == "" {
		b.Skip("this needs KEEL_BENCH_METASTORE, the address of a metastore from tools/servers/metastore")
	}
	run := func(b *testing.B, work func(*frame.Engine) error) {
		e, err := frame.NewEngine(frame.WithCatalog(metastore.New(address)))
		if err == nil {
			defer e.Close()
			err = work(e)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	spec := func(i int) string {
		day := time.Date(2015, 1, 1+i/25, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		return fmt.Sprintf("day = '%s', hour = %d, name = 'n%d'", day, i%25, i)
	}
	run(b, func(e *frame.Engine) error {
		if e.Exec(b.Context(), "DESCRIBE many_partitions") == nil {
			return nil
		}
		err := e.Exec(b.Context(),
			"CREATE TABLE filling (v int) PARTITIONED BY (day date, hour int, name string) STORED AS PARQUET")
		empty := b.TempDir() // a server takes long to make a folder
		for first := 0; first < partitions && err == nil; first += atOnce {
			var clauses strings.Builder
			for i := first; i < first+atOnce; i++ {
				fmt.Fprintf(&clauses, " PARTITION (%s)", spec(i))
				if i != wanted {
					fmt.Fprintf(&clauses, " LOCATION '%s'", empty)
				}
			}
			err = e.Exec(b.Context(), "ALTER TABLE filling ADD"+clauses.String())
		}
		if err != nil {
			return err
		}
		return e.Exec(b.Context(), "INSERT INTO filling PARTITION ("+spec(wanted)+") VALUES (1);"+
			"CREATE VIEW many_partitions AS TABLE filling")
	})
	for name, condition := range map[string]string{
		"all columns": strings.ReplaceAll(spec(wanted), ",", " AND"), "text": "name = 'n77777'",
		"pattern":         "name LIKE '%n77777'",
		"date and number": strings.Join(strings.Split(spec(wanted), ",")[:2], " AND"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b, func(e *frame.Engine) error {
					rows, err := e.SQL("SELECT * FROM many_partitions WHERE " + condition).Count(b.Context())
					if err == nil && rows != 1 {
						err = fmt.Errorf("got %d rows, want 1", rows)
					}
					return err
				})
			}
		})
	}
}
