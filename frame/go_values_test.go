package frame_test

import (
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func TestDecimalsAndUUIDsAsRowsAndParameters(t *testing.T) {
	type payment struct {
		ID     uuid.UUID
		Amount types.BigDecimal `keel:"amount,decimal(30,2)"`
	}
	eng, err := frame.NewEngine()
	if err != nil {
		t.Fatal(err)
	}
	defer eng.Close()
	low, _ := types.ParseBigDecimal("1000000000000000000000000000.01")
	high, _ := types.ParseBigDecimal("1000000000000000000000000000.02")
	rows := []payment{{uuid.UUID{1}, low}, {uuid.UUID{2}, high}}

	got, err := frame.Collect[payment](t.Context(), frame.FromSlice(eng, rows))
	if err != nil || !slices.Equal(got, rows) {
		t.Errorf("the rows came back as %v, %v", got, err)
	}
	got, err = frame.Collect[payment](t.Context(), eng.SQL("SELECT ? AS id, ? + 0.01 AS amount", rows[1].ID, low))
	if err != nil || !slices.Equal(got, rows[1:]) {
		t.Errorf("the parameters gave %v, %v", got, err)
	}
}
