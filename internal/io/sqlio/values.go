package sqlio

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

var typesByName = map[string]types.Type{
	"BOOL": types.Boolean, "BOOLEAN": types.Boolean,
	"TINYINT": types.Short, "SMALLINT": types.Short, "INT2": types.Short,
	"INT": types.Int, "INT4": types.Int, "MEDIUMINT": types.Int,
	// SQLite's INTEGER and REAL have 64 bits.
	"INTEGER": types.Long, "BIGINT": types.Long, "INT8": types.Long,
	"FLOAT4": types.Float, "FLOAT8": types.Double, "FLOAT": types.Double, "REAL": types.Double, "DOUBLE": types.Double,
	"BYTEA": types.Binary, "BLOB": types.Binary, "BINARY": types.Binary, "VARBINARY": types.Binary,
	"DATE": types.Date, "TIMESTAMPTZ": types.Timestamp, "TIMESTAMP": types.Timestamp, "DATETIME": types.TimestampNTZ,
}

// typeOf gives String for what Keel has no type for. The hint may be void.
func typeOf(column *sql.ColumnType, hint types.Type, isPostgres bool) types.Type {
	name := strings.ToUpper(column.DatabaseTypeName())
	if name == "TIMESTAMP" && isPostgres {
		return types.TimestampNTZ
	}
	if t, ok := typesByName[name]; ok {
		return t
	}
	if name != "NUMERIC" && name != "DECIMAL" {
		return types.String
	}
	precision, scale, ok := column.DecimalSize()
	if ok && 0 <= scale && scale <= precision && 0 < precision && precision <= types.MaxPrecision {
		return types.Decimal(int(precision), int(scale))
	}
	if hint.Kind == types.KindDecimal || hint.IsFloating() || hint.Kind == types.KindString {
		return hint
	}
	return types.Decimal(types.MaxPrecision, 18) // as in Spark
}

// gatherer makes batches of a result's rows.
type gatherer struct {
	batch, view *vector.Batch
	// targets are what a row is scanned into, at the position row.
	targets   []any
	row       int
	textBytes int
	batchRows int
}

func newGatherer(columns types.Schema, batchRows int) *gatherer {
	columnTypes := columns.Types()
	g := &gatherer{batch: vector.NewBatch(columnTypes), view: vector.NewBatch(columnTypes), batchRows: batchRows}
	for _, column := range g.batch.Columns {
		g.targets = append(g.targets, target{g, column})
	}
	if len(columns) == 0 {
		g.targets = []any{new(any)}
	}
	return g
}

func (g *gatherer) read(rows *sql.Rows, out exec.Consumer) error {
	const mostTextBytes = 4 << 20
	for more := true; more; {
		for _, column := range g.batch.Columns {
			column.Reset(g.batchRows)
		}
		for g.row, g.textBytes = 0, 0; g.row < g.batchRows && g.textBytes < mostTextBytes; g.row++ {
			if more = rows.Next(); !more {
				break
			}
			if err := rows.Scan(g.targets...); err != nil {
				return err
			}
		}
		if g.row == 0 {
			break
		}
		g.view.View(g.batch, 0, g.row)
		if err := out.Push(g.view); err != nil {
			return err
		}
	}
	return nil
}

// target is the [sql.Scanner] of a column.
type target struct {
	*gatherer
	column *vector.Vector
}

func (t target) Scan(value any) error {
	if value == nil {
		t.column.OwnNulls()[t.row] = true
		return nil
	}
	switch kind := t.column.Type; {
	case kind.Kind == types.KindDecimal:
		return t.scanDecimal(value)
	case kind.IsDatetime():
		return t.scanTime(value)
	}
	switch t.column.Layout() {
	case vector.Bool:
		return scan[bool](t, value)
	case vector.Int16:
		return scan[int16](t, value)
	case vector.Int32:
		return scan[int32](t, value)
	case vector.Int64:
		return scan[int64](t, value)
	case vector.Float32:
		return scan[float32](t, value)
	case vector.Float64:
		return scan[float64](t, value)
	}
	err := scan[string](t, value)
	t.textBytes += len(vector.Values[string](t.column)[t.row])
	return err
}

// scan converts as database/sql does, which refuses a number that does not fit.
func scan[T any](t target, value any) error {
	if same, ok := value.(T); ok {
		vector.Values[T](t.column)[t.row] = same
		return nil
	}
	var converted sql.Null[T]
	err := converted.Scan(value)
	vector.Values[T](t.column)[t.row] = converted.V
	return err
}

func (t target) scanDecimal(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	kind := t.column.Type
	n, err := decimal.Parse(text.String, kind.Scale)
	_, fraction, _ := strings.Cut(text.String, ".")
	if err != nil || !n.Fits(kind.Precision) || len(strings.TrimRight(fraction, "0")) > kind.Scale {
		return fmt.Errorf("%.60s does not fit in %s. Round it in a query or, if the column has no precision, "+
			"give it a type with the option schemaHints", text.String, kind)
	}
	if t.column.Layout() == vector.Int128 {
		vector.Values[decimal.Int128](t.column)[t.row] = n
	} else {
		vector.Values[int64](t.column)[t.row] = n.Int64()
	}
	return nil
}

// The first day of the year 1, and the last of 9999.
const firstDay, lastDay = -719162, 2932896

// infinities has what Spark reads PostgreSQL's open ends as.
var infinities = map[string]time.Time{
	"-infinity": time.UnixMicro(firstDay * calendar.Day).UTC(),
	"infinity":  time.UnixMicro((lastDay + 1) * calendar.Day).Add(-time.Millisecond).UTC(),
}

func (t target) scanTime(value any) error {
	moment, ok := value.(time.Time)
	if text, isText := value.(string); isText {
		moment, ok = infinities[text]
	}
	if !ok || !time.UnixMicro(moment.UnixMicro()).Equal(moment.Truncate(time.Microsecond)) {
		return fmt.Errorf("%.60s is no %s", value, t.column.Type)
	}
	_, offset := moment.Zone()
	local := moment.UnixMicro() + int64(offset)*time.Second.Microseconds()
	switch t.column.Type.Kind {
	case types.KindDate:
		vector.Values[int32](t.column)[t.row] = int32(calendar.FloorDiv(local, calendar.Day))
	case types.KindTimestampNTZ:
		vector.Values[int64](t.column)[t.row] = local
	default:
		vector.Values[int64](t.column)[t.row] = moment.UnixMicro()
	}
	return nil
}
