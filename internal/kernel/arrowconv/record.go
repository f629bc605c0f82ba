package arrowconv

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

// record is an [arrow.Record] whose columns are known to suit its schema. Arrow's own compares their types by
// reflection whenever it is made or sliced, which is most of the cost of a small group. It lies in Go's heap, and
// counts no references.
type record struct {
	schema  *arrow.Schema
	columns []arrow.Array
	rows    int64
}

func (r *record) Retain()                  {}
func (r *record) Release()                 {}
func (r *record) Schema() *arrow.Schema    { return r.schema }
func (r *record) NumRows() int64           { return r.rows }
func (r *record) NumCols() int64           { return int64(len(r.columns)) }
func (r *record) Columns() []arrow.Array   { return r.columns }
func (r *record) Column(i int) arrow.Array { return r.columns[i] }
func (r *record) ColumnName(i int) string  { return r.schema.Field(i).Name }

func (r *record) NewSlice(from, to int64) arrow.Record {
	columns := make([]arrow.Array, len(r.columns))
	for i, column := range r.columns {
		columns[i] = array.NewSlice(column, from, to)
	}
	return &record{r.schema, columns, to - from}
}

func (r *record) checked() arrow.Record { return array.NewRecord(r.schema, r.columns, r.rows) }

func (r *record) SetColumn(i int, column arrow.Array) (arrow.Record, error) {
	return r.checked().SetColumn(i, column)
}

func (r *record) MarshalJSON() ([]byte, error) { return r.checked().MarshalJSON() }
func (r *record) String() string               { return fmt.Sprint(r.checked()) }
