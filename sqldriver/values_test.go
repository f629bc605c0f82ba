package sqldriver_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

type ticket uint64

func (n ticket) Value() (driver.Value, error) { return fmt.Sprint("T-", uint64(n)), nil }

type broken struct{}

var errBroken = errors.New("broken")

func (broken) Value() (driver.Value, error) { return nil, errBroken }

func TestArgumentsKeepTheirTypes(t *testing.T) {
	db := newDB(t)
	const id = "00000000-0000-0000-0000-000000000001"
	moment := time.Date(2024, 3, 4, 5, 6, 7, 8000, time.FixedZone("", 3600))
	for _, c := range []struct {
		arg  any
		want string
	}{
		{nil, "void null"}, {true, "boolean true"}, {7, "int 7"}, {int64(7), "bigint 7"}, {1.5, "double 1.5"},
		{uint64(math.MaxUint64), "decimal(20,0) 18446744073709551615"},
		{"'; DROP TABLE t -- ${x} ? :a", "string '; DROP TABLE t -- ${x} ? :a"},
		{[]byte("ab"), "binary ab"}, {[]byte(nil), "binary null"}, {(*string)(nil), "string null"},
		{moment, "timestamp 2024-03-04 04:06:07.000008"},
		{[]string{"a", "b"}, "array<string> [a, b]"}, {map[string]bool{"a": true}, "map<string,boolean> {a -> true}"},
		{[]any{"a", nil}, "array<string> [a, null]"}, {[]any{}, "array<void> []"}, {[]any(nil), "void null"},
		{sql.NullInt64{Int64: 3, Valid: true}, "bigint 3"}, {sql.NullString{}, "string null"},
		{sql.NullInt32{Int32: 3, Valid: true}, "int 3"}, {[]uuid.UUID{}, "array<string> []"},
		{sql.Null[time.Duration]{V: time.Hour, Valid: true}, "interval day to second INTERVAL '0 01:00:00' DAY TO SECOND"},
		{sql.Null[slog.Level]{V: slog.LevelWarn, Valid: true}, "string WARN"},
		{sql.Null[[]string]{V: []string{"a"}, Valid: true}, "array<string> [a]"},
		{[]any{must(types.ParseBigDecimal("1.50")), nil}, "array<decimal(3,2)> [1.50, null]"},
		{ticket(4), "string T-4"}, {new(ticket(4)), "string T-4"}, {(*ticket)(nil), "string null"},
		{[]ticket{1, 2}, "array<string> [T-1, T-2]"},
		{uuid.MustParse(id), "string " + id}, {expr.Lit(int8(1)), "tinyint 1"},
	} {
		requireValue(t, db, c.want, "SELECT typeof(?) || ' ' || nvl(string(?), 'null')", c.arg, c.arg)
		requireValue(t, db, c.want, "SELECT typeof(:a) || ' ' || nvl(string(:a), 'null')", sql.Named("a", c.arg))
	}
	requireValue(t, db, 2, "SELECT count(*) FROM range(9) WHERE array_contains(?, id)", []int{1, 8, 20})
	requireValue(t, db, 3, "SELECT count(*) FROM (SELECT * FROM range(9) LIMIT ?)", 3)
}

func TestBadArguments(t *testing.T) {
	db := newDB(t)
	query := func(args ...any) error { return db.QueryRowContext(t.Context(), "SELECT ?", args...).Err() }
	circle := []any{nil}
	circle[0] = circle
	for _, arg := range []any{make(chan int), []any{1, "a"}, circle, expr.Col("a"), sql.Out{Dest: new(1)}} {
		requireIs(t, query(arg), frame.ErrorClass("INVALID_SQL_ARG"))
	}
	requireIs(t, query(sql.Named("a", 1), sql.Named("a", 2)), frame.ErrorClass("INVALID_SQL_ARG"))
	requireIs(t, query(), frame.ErrorClass("UNBOUND_SQL_PARAMETER"))
	requireIs(t, query(broken{}), errBroken)
}

func TestANullDecimalRoundsNothing(t *testing.T) {
	const fine = "0.123456789012345678901234567890"
	requireValue(t, newDB(t), fine, "SELECT nvl(?, "+fine+")", sql.Null[types.BigDecimal]{})
}

func TestSurplusArgumentsAreRefused(t *testing.T) {
	db := newDB(t)
	for script, args := range map[string][]any{
		"SELECT 1":               {1},
		"SELECT ?":               {1, 2},
		"SELECT '?' -- ?":        {1},
		"SELECT :a":              {sql.Named("a", 1), 2},
		"SELECT :id2":            {sql.Named("id2", 1), sql.Named("id", 2)},
		"SELECT :a; SELECT :b+1": {sql.Named("a", 1), sql.Named("b", 2), sql.Named("c", 3)},
	} {
		_, err := db.ExecContext(t.Context(), script, args...)
		requireIs(t, err, frame.ErrorClass("INVALID_SQL_ARG"))
		requireIs(t, db.QueryRowContext(t.Context(), script, args...).Err(), frame.ErrorClass("INVALID_SQL_ARG"))
	}
	requireValue(t, db, 3, "SELECT :a; SELECT :`b` + :c", sql.Named("a", 0), sql.Named("b", 1), sql.Named("c", 2))
	requireValue(t, db, 0, "SELECT IDENTIFIER(?) FROM range(?)", "id", 1)
	requireValue(t, db, 1, "EXECUTE IMMEDIATE 'SELECT ?' USING ?", 1)
}

func TestColumnsAndTheirValues(t *testing.T) {
	db := newDB(t)
	const digits = "-123456789012345678901234567890.12345670"
	for _, c := range []struct {
		sql, name string
		want      any
	}{
		{"true", "BOOLEAN", true}, {"-1Y", "TINYINT", int64(-1)}, {"2S", "SMALLINT", int64(2)}, {"3", "INT", int64(3)},
		{"4L", "BIGINT", int64(4)}, {"0.5F", "FLOAT", 0.5}, {"double('inf')", "DOUBLE", math.Inf(1)},
		{digits, "DECIMAL", digits}, {"'é'", "STRING", "é"}, {"X'00ff'", "BINARY", []byte{0, 255}},
		{"X''", "BINARY", []byte{}},
		{"DATE'2024-02-29'", "DATE", time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)},
		{"TIMESTAMP'2024-02-29 01:00:00.000001+01'", "TIMESTAMP", time.Date(2024, 2, 29, 0, 0, 0, 1000, time.UTC)},
		{"TIMESTAMP_NTZ'2024-02-29 01:00:00'", "TIMESTAMP_NTZ", time.Date(2024, 2, 29, 1, 0, 0, 0, time.UTC)},
		{"INTERVAL 2 HOURS", "INTERVAL HOUR", 2 * time.Hour}, {"INTERVAL 2 YEARS", "INTERVAL YEAR", int64(24)},
		{"array(1.50, NULL)", "ARRAY", "[1.50,null]"},
		{"array(0.1F, float('nan'), float('-inf'), 0F)", "ARRAY", `[0.1,"NaN","-Infinity",0]`},
		{`map('b"', array(), 'a', array(X'00'))`, "MAP", `{"a":["AA=="],"b\"":[]}`},
		{"map(array(1), 1.0, array(2), 2.0)", "MAP", `{"[1]":1.0,"[2]":2.0}`},
		{"map(1.5, map())", "MAP", `{"1.5":{}}`},
		{"named_struct('z', DATE'2024-01-02', 'a', TIMESTAMP'2024-01-02 03:04:05.5', 'n', NULL)", "STRUCT",
			`{"z":"2024-01-02","a":"2024-01-02T03:04:05.5Z","n":null}`},
	} {
		rows := must(db.QueryContext(t.Context(), fmt.Sprintf("SELECT %s AS a, if(false, %[1]s, NULL) AS a", c.sql)))
		column := must(rows.ColumnTypes())[0]
		var got, null any
		rows.Next()
		if err := errors.Join(rows.Scan(&got, &null), rows.Close()); err != nil {
			t.Fatal(err)
		}
		if moment, ok := got.(time.Time); ok {
			got = moment.UTC()
		}
		if !reflect.DeepEqual(got, c.want) || null != nil {
			t.Errorf("%s gives %#v and %#v, want %#v and nil", c.sql, got, null, c.want)
		}
		nullable, _ := column.Nullable()
		if column.DatabaseTypeName() != c.name || column.ScanType() != reflect.TypeOf(c.want) || !nullable {
			t.Errorf("%s has the column %+v", c.sql, column)
		}
		precision, scale, ok := column.DecimalSize()
		if ok != (c.name == "DECIMAL") || ok && (precision != 38 || scale != 8) {
			t.Errorf("%s has the size %d, %d, %t", c.sql, precision, scale, ok)
		}
	}
	requireValue(t, db, float32(0.1), "SELECT 0.1F")
	requireValue(t, db, sql.NullString{}, "SELECT NULL")
}
