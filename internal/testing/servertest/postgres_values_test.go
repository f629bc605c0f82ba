package servertest

import (
	"database/sql"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/sqldriver"
	"github.com/keel/keel/types"
)

func TestGoValuesGoThroughADatabaseAndBack(t *testing.T) {
	type payment struct {
		ID     uuid.UUID
		Parent uuid.NullUUID
		Amount types.BigDecimal           `keel:",decimal(38,2)"`
		Fee    sql.Null[types.BigDecimal] `keel:",decimal(4,3)"`
		Level  slog.Level
		Day    sql.Null[time.Time] `keel:",date"`
	}
	const digits = "-999999999999999999999999999999999999.90"
	amount, fee := must(types.ParseBigDecimal(digits)), must(types.ParseBigDecimal("0.010"))
	rows := []payment{{
		uuid.UUID{1}, uuid.NullUUID{UUID: uuid.UUID{2}, Valid: true}, amount, sql.Null[types.BigDecimal]{V: fee, Valid: true},
		slog.LevelWarn, sql.Null[time.Time]{V: time.Date(1960, 2, 29, 0, 0, 0, 0, time.UTC), Valid: true},
	}, {ID: uuid.UUID{3}, Amount: amount.Neg()}}
	e, address := newEngine(t), newSchema(t,
		"CREATE TABLE held (id uuid, parent uuid, amount numeric(38,2), fee numeric(4,3), level text, day date)")
	db, keel := connect(t, address), sql.OpenDB(sqldriver.NewConnector(e))
	defer keel.Close()

	for _, table := range []string{"held", "created"} {
		check(t, writeTo(t, frame.FromSlice(e, rows[:1]), db, table, frame.Append()))
		must(keel.ExecContext(t.Context(),
			"CREATE OR REPLACE TEMPORARY VIEW p USING jdbc OPTIONS (url '"+address+"', dbtable '"+table+"')"))
		second := rows[1]
		must(keel.ExecContext(t.Context(), "INSERT INTO p VALUES (?, ?, ?, ?, ?, date(?))",
			second.ID, second.Parent, second.Amount, second.Fee, second.Level, second.Day))
		requireAnswer(t, db, "TABLE "+table, "(01000000-0000-0000-0000-000000000000,02000000-0000-0000-0000-000000000000,"+
			digits+",0.010,WARN,1960-02-29) (03000000-0000-0000-0000-000000000000,,"+digits[1:]+",,INFO,)")

		if back := must(frame.Collect[payment](t.Context(), e.SQL("FROM p ORDER BY id"))); !reflect.DeepEqual(back, rows) {
			t.Errorf("%s gave %v", table, back)
		}
		for _, want := range rows {
			got := payment{Level: want.Level}
			check(t, keel.QueryRowContext(t.Context(), "SELECT id, parent, amount, fee, day FROM p WHERE id = ? AND amount = ?",
				want.ID, want.Amount).Scan(&got.ID, &got.Parent, &got.Amount, &got.Fee, &got.Day))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s gave %v, want %v", table, got, want)
			}
		}
	}
}
