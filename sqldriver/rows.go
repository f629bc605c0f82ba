package sqldriver

import (
	"database/sql/driver"
	"io"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

type rows struct {
	cursor *frame.Cursor[[]any]
	schema types.Schema
}

var _ interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypeNullable
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeScanType
} = (*rows)(nil)

func (r *rows) Next(dest []driver.Value) error {
	row, err := r.cursor.Next()
	for i := 0; i < len(row) && err == nil; i++ {
		dest[i], err = driverValue(r.schema[i].Type, row[i])
	}
	return err
}

// driverValue converts what a frame gives to the column's scan type.
func driverValue(t types.Type, value any) (driver.Value, error) {
	if value != nil && t.IsNested() {
		text, err := appendJSON(nil, t, value)
		return string(text), err
	}
	if _, isDuration := value.(time.Duration); isDuration {
		return value, nil
	}
	return driver.DefaultParameterConverter.ConvertValue(value)
}

func (r *rows) Close() error {
	r.cursor.Close()
	return nil
}

func (r *rows) Columns() []string { return r.schema.Names() }

// ColumnTypeDatabaseTypeName leaves out a type's parameters, as database/sql asks.
func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	name := r.schema[i].Type.String()
	if end := strings.IndexAny(name, "(<"); end >= 0 {
		name = name[:end]
	}
	return strings.ToUpper(name)
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	switch t := r.schema[i].Type; {
	case t.Kind == types.KindVoid:
		return reflect.TypeFor[any]()
	case t.Kind == types.KindBoolean:
		return reflect.TypeFor[bool]()
	case t.IsIntegral(), t.Kind == types.KindYearMonthInterval:
		return reflect.TypeFor[int64]()
	case t.IsFloating():
		return reflect.TypeFor[float64]()
	case t.Kind == types.KindBinary:
		return reflect.TypeFor[[]byte]()
	case t.IsDatetime():
		return reflect.TypeFor[time.Time]()
	case t.Kind == types.KindDayTimeInterval, t.Kind == types.KindTime:
		return reflect.TypeFor[time.Duration]()
	}
	return reflect.TypeFor[string]()
}

// ColumnTypeNullable is always true, since no type of Keel's rules out null.
func (*rows) ColumnTypeNullable(int) (nullable, ok bool) { return true, true }

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if t := r.schema[i].Type; t.Kind == types.KindDecimal {
		return int64(t.Precision), int64(t.Scale), true
	}
	return 0, 0, false
}

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	if kind := r.schema[i].Type.Kind; kind == types.KindString || kind == types.KindBinary {
		return math.MaxInt64, true
	}
	return 0, false
}

// noRows is the result of a statement such as CREATE TABLE.
type noRows struct{}

func (noRows) Columns() []string         { return nil }
func (noRows) Next([]driver.Value) error { return io.EOF }
func (noRows) Close() error              { return nil }
