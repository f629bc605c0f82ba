package cassandra

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/extend"
	"github.com/keel/keel/types"
)

// reader emits the rows of statements that select the same columns, a page at a time.
type reader struct {
	decoder
	client  *client
	task    *extend.Task
	out     *extend.ValueWriter
	columns []field
	// cells has the bytes of each column, and places points to them as the driver wants it.
	cells  []raw
	places []any
	row    []types.Value
	// pageRows follows the size of the rows, up to mostRows, since Cassandra does not limit the bytes of a page.
	pageRows, mostRows int
	reserved           int64
}

const firstPageRows, pageBytes = 16, 4 << 20

// newReader emits the first few of the columns.
func newReader(c *client, task *extend.Task, s *source, columns []field, emitted int) *reader {
	r := &reader{
		decoder: decoder{s.NumbersAsText}, client: c, task: task, out: extend.NewValueWriter(task), columns: columns,
		cells: make([]raw, len(columns)), row: make([]types.Value, emitted),
		pageRows: min(firstPageRows, s.PageRows), mostRows: s.PageRows,
	}
	for i, column := range columns {
		r.places = append(r.places, &r.cells[i])
		if column.Type.Kind == gocql.TypeTuple { // see selectors
			r.places = append(r.places, new(raw))
		}
	}
	return r
}

func (r *reader) read(s statement) error {
	for state := []byte(nil); ; {
		page, err := r.client.page(r.task.Context(), s, state, r.pageRows)
		if err != nil {
			return r.client.explain(err)
		}
		if err := r.emit(page); err != nil {
			return err
		}
		if state = page.PageState(); len(state) == 0 {
			return nil
		}
	}
}

func (r *reader) emit(page *gocql.Iter) (err error) {
	if !slices.EqualFunc(page.Columns(), r.columns, hasType) {
		return errors.New("the types of the table's columns changed while it was read")
	}
	var rows, bytes int64
	for ; page.Scan(r.places...); rows++ {
		for i := range r.row {
			if r.row[i], err = r.value(r.columns[i].Type, r.cells[i]); err != nil {
				return fmt.Errorf("the column `%s`: %w", r.columns[i].Name, err)
			}
			bytes += int64(len(r.cells[i]))
		}
		if err := r.out.Write(r.row); err != nil {
			return err
		}
	}
	if err := page.Close(); err != nil || rows == 0 {
		return r.client.explain(err)
	}
	r.pageRows = int(min(max(pageBytes*rows/(bytes+1), 1), int64(r.mostRows)))
	// The next page is likely to take as much for each row.
	more := bytes/rows*int64(r.pageRows) - r.reserved
	r.reserved += more
	return r.task.Reserve(more)
}

func hasType(given gocql.ColumnInfo, column field) bool {
	t := typeOf(given.TypeInfo)
	if t.Kind == gocql.TypeTuple {
		t = t.Parts[0].Type
	}
	return reflect.DeepEqual(t, column.Type)
}
