package sqlio

import (
	"context"
	"database/sql"
	"errors"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

// describePostgres asks the catalog, which needs no right to read the table, and tells what each column would round.
func (t *Target) describePostgres(ctx context.Context) (columns []column, exists bool, _ error) {
	tx, err := t.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was changed
	if err := pinTextForms(ctx, tx); err != nil {
		return nil, false, err
	}
	var isTable bool
	var dependent sql.NullString
	err = tx.QueryRowContext(ctx, tableQuery, t.quoted).Scan(&isTable, &dependent)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case t.mode == output.Overwrite && !isTable:
		return nil, false, fault.New("UNSUPPORTED_OVERWRITE.TABLE",
			"%s is no table, so it has no rows of its own to overwrite", t.name)
	case t.mode == output.Overwrite && dependent.Valid:
		return nil, false, fault.New("UNSUPPORTED_OVERWRITE.TABLE",
			"overwriting %s would also change %s, by the ON DELETE of a foreign key", t.name, dependent.String)
	}
	columns, err = postgresColumns(ctx, tx, t.quoted)
	return columns, true, err
}

// tableQuery also finds another table whose rows are deleted or changed with those of the table or its partitions.
const tableQuery = `WITH RECURSIVE parts AS (
		SELECT to_regclass($1)::oid AS id
		UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN parts ON inhparent = id)
	SELECT relkind IN ('r', 'p'), (
		SELECT min(conrelid::regclass::text) FROM pg_catalog.pg_constraint
		WHERE confdeltype IN ('c', 'n', 'd') AND confrelid IN (TABLE parts) AND conrelid NOT IN (TABLE parts))
	FROM pg_catalog.pg_class WHERE oid = to_regclass($1)`

// columnsQuery follows each domain down to its base type.
const columnsQuery = `WITH RECURSIVE typed AS (
		SELECT attnum, attname, atttypid AS id, atttypmod AS modifier FROM pg_catalog.pg_attribute
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
		UNION ALL SELECT attnum, attname, typbasetype, typtypmod
		FROM typed JOIN pg_catalog.pg_type t ON t.oid = id AND typtype = 'd')
	SELECT attname::text, format_type(id, modifier), typname::text, modifier
	FROM typed JOIN pg_catalog.pg_type t ON t.oid = id AND typtype <> 'd' ORDER BY attnum`

func postgresColumns(ctx context.Context, tx *sql.Tx, table string) (columns []column, _ error) {
	rows, err := tx.QueryContext(ctx, columnsQuery, table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, typeName, baseType string
		var modifier int
		if err := rows.Scan(&name, &typeName, &baseType, &modifier); err != nil {
			return nil, err
		}
		columns = append(columns, postgresColumn(name, typeName, baseType, modifier))
	}
	return columns, rows.Err()
}

var postgresKinds = map[string]types.Kind{
	"bool": types.KindBoolean, "int2": types.KindDecimal, "int4": types.KindDecimal, "int8": types.KindDecimal,
	"numeric": types.KindDecimal, "float4": types.KindFloat, "float8": types.KindDouble, "bytea": types.KindBinary,
	"date": types.KindDate, "timestamptz": types.KindTimestamp, "timestamp": types.KindTimestampNTZ,
}

// postgresColumn reads a type's modifier, which packs what its brackets hold, and is -1 if it has none.
func postgresColumn(name, typeName, baseType string, modifier int) column {
	const header = 4
	c := newColumn(name, typeName)
	c.kind = types.KindString
	if kind, ok := postgresKinds[baseType]; ok {
		c.kind = kind
	}
	switch {
	case baseType == "int2", baseType == "int4", baseType == "int8":
		c.scale = 0
	case baseType == "name":
		c.mostBytes = longestName
	case baseType == "char":
		c.mostBytes = 1
	case modifier < 0:
	case baseType == "numeric":
		c.scale = ((modifier-header)&0x7ff ^ 0x400) - 0x400 // the low 11 bits, with a sign
	case baseType == "varchar", baseType == "bpchar":
		c.mostRunes = modifier - header
	case baseType == "timestamp", baseType == "timestamptz":
		c.scale = modifier
	}
	return c
}
