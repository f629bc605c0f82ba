package sqlio

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"strings"

	"github.com/keel/keel/types"
)

// dialect is the SQL that a database takes.
type dialect uint8

const (
	standard dialect = iota
	postgres
	mysql
	sqlite
)

// dialectOf goes by the driver's package. It asks the server if that says nothing, as one that traces another does.
func dialectOf(ctx context.Context, db *sql.DB) (dialect, error) {
	driver := reflect.TypeOf(db.Driver())
	if driver != nil && driver.Kind() == reflect.Pointer {
		driver = driver.Elem()
	}
	switch path := packageOf(driver); {
	case strings.Contains(path, "jackc/pgx"), strings.HasSuffix(path, "lib/pq"):
		return postgres, nil
	case strings.Contains(path, "mysql"):
		return mysql, nil
	case strings.Contains(path, "sqlite"):
		return sqlite, nil
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return standard, err
	}
	defer conn.Close()
	var version string
	if conn.QueryRowContext(ctx, "SELECT version()").Scan(&version) == nil && strings.HasPrefix(version, "PostgreSQL") {
		return postgres, nil
	}
	return standard, nil
}

func packageOf(t reflect.Type) string {
	if t == nil {
		return ""
	}
	return t.PkgPath()
}

func (d dialect) quote(name string) string {
	quote := `"`
	if d == mysql {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// marker stands for the nth parameter, from 1.
func (d dialect) marker(n int) string {
	if d == postgres {
		return fmt.Sprint("$", n)
	}
	return "?"
}

// mostArgs is how many parameters a statement may have.
func (d dialect) mostArgs() int {
	if d == postgres {
		return 1<<16 - 1
	}
	return maxArgs
}

// newColumnTypes has the type of a new column for each kind that can be written, but for decimals.
var newColumnTypes = map[types.Kind]string{
	types.KindBoolean: "BOOLEAN", types.KindByte: "SMALLINT", types.KindShort: "SMALLINT", types.KindInt: "INTEGER",
	types.KindLong: "BIGINT", types.KindFloat: "REAL", types.KindDouble: "DOUBLE PRECISION", types.KindString: "TEXT",
	types.KindBinary: "BLOB", types.KindDate: "DATE", types.KindTimestamp: "TIMESTAMP WITH TIME ZONE",
	types.KindTimestampNTZ: "TIMESTAMP",
}

// typeName returns the type of a new column, or "" if there is none.
func (d dialect) typeName(t types.Type) string {
	// SQLite keeps a DECIMAL as a double, and its drivers know a time only by the names that the reader does.
	const digitsOfDouble = 15
	switch {
	case d == sqlite && t.Kind == types.KindDecimal && t.Precision > digitsOfDouble:
		return "TEXT"
	case d == sqlite && t.Kind == types.KindTimestamp:
		return "TIMESTAMP"
	case d == sqlite && t.Kind == types.KindTimestampNTZ:
		return "DATETIME"
	case d == postgres && t.Kind == types.KindBinary:
		return "BYTEA"
	case t.Kind == types.KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	}
	return newColumnTypes[t.Kind]
}
