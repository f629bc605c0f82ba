// Debezium's events into a folder that already exists
//
// A copy of a PostgreSQL table follows its source, although events come late and twice.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/keel/keel/examples/internal/notebook"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

func main() { notebook.Run(adopt, firstHour, idle, secondHour, undo) }

// The copy is 40 files of plain Parquet. Adopting it reads their footers and keys, and rewrites nothing.
func adopt(ctx context.Context, eng *frame.Engine) {
	dump := eng.SQL(`SELECT id, 100 AS balance FROM range(0, 400000, 1, 40)`)
	notebook.Must(dump.Write(ctx, "accounts", frame.MaxRowsPerFile(10_000)))
	layout := table.Layout{Key: []string{"id"}, RowsPerFile: 10_000}
	r := notebook.Must(eng.OrganizedTable("accounts").Adopt(ctx, layout))
	fmt.Printf("version %d: kept %d files, wrote %d\n", r.Version, r.FilesKept, r.FilesWritten)
}

// Debezium writes a line for each change. Its `lsn` is the change's place in PostgreSQL's log.
func event(op string, lsn, id, balance int) string {
	before, after := "null", fmt.Sprintf(`{"id":%d,"balance":%d}`, id, balance)
	if op == "d" {
		before, after = after, before
	}
	source := fmt.Sprintf(`{"connector":"postgresql","table":"accounts","lsn":%d}`, lsn)
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":%s,"op":%q}`, before, after, source, op)
}

// The lines arrive as files in a folder.
func deliver(name string, events ...string) {
	notebook.Check(os.MkdirAll("topic", 0o777))
	notebook.Check(os.WriteFile("topic/"+name, []byte(strings.Join(events, "\n")), 0o666))
}

// This is the whole pipeline, to be run as often as one likes. On the command line it is
// `keel merge accounts topic --feed debezium --new-files`.
func merge(ctx context.Context, eng *frame.Engine) table.Result {
	feed := table.Feed{Format: table.Debezium, NewFiles: true}
	r := notebook.Must(eng.OrganizedTable("accounts").Apply(ctx, eng.Read("", nil, "topic"), feed))
	fmt.Printf("new files %d: inserted %d, updated %d, deleted %d, skipped %d\n",
		r.FilesTaken, r.Inserted, r.Updated, r.Deleted, r.Skipped)
	return r
}

// In the first hour account 7 gets a deposit, 8 is closed and 400000 is opened. A tombstone follows the delete. Only
// the files that these keys belong in are rewritten.
func firstHour(ctx context.Context, eng *frame.Engine) {
	deliver("10.jsonl", event("u", 500, 7, 150), event("d", 510, 8, 0), "null", event("c", 520, 400_000, 20))
	r := merge(ctx, eng)
	notebook.Bars("files.svg", "Files", []int64{int64(r.FilesKept), int64(r.FilesRewritten)}, "kept", "rewritten")
}

// The table knows which files it has taken, so the next run has nothing to do.
func idle(ctx context.Context, eng *frame.Engine) {
	merge(ctx, eng)
}

// The second hour brings older updates of 7 and 8, the opening of 400000 once more, and one real change. The table
// remembers each key's last `lsn`, also for a row that is gone. So 7 keeps its deposit, and 8 stays closed.
func secondHour(ctx context.Context, eng *frame.Engine) {
	deliver("11.jsonl", event("u", 400, 7, 120), event("u", 410, 8, 0), event("c", 520, 400_000, 20),
		event("u", 600, 9, 75))
	merge(ctx, eng)
	notebook.Check(eng.SQL("SELECT * FROM parquet.`accounts` WHERE id IN (7, 8, 9, 400000) ORDER BY id").Show(ctx))
}

// Each merge that took a file is a version. A restore takes back the rows, and also what the table remembers: after it
// the second hour's file is new again.
func undo(ctx context.Context, eng *frame.Engine) {
	accounts := eng.OrganizedTable("accounts")
	notebook.Must(accounts.Restore(ctx, 2))
	merge(ctx, eng)
	for _, commit := range notebook.Must(accounts.History(ctx)) {
		fmt.Printf("version %d: %s, %d rows\n", commit.Version, commit.Operation, commit.Rows)
	}
}
