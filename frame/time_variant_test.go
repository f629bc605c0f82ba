package frame_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/keel/keel/frame"
)

func TestTimesVariantsAndCalendarIntervalsAsGoValues(t *testing.T) {
	e, err := frame.NewEngine()
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	type shift struct {
		Starts time.Duration `keel:",time"`
	}
	type row struct {
		Later      time.Duration
		Text, Span string
		Raw        json.RawMessage
	}
	df := frame.FromSlice(e, []shift{{90 * time.Minute}}).SelectExpr("starts + INTERVAL 1 HOUR AS later",
		"to_variant_object(named_struct('h', hour(starts))) AS text", "make_interval(0, 1, 0, 2) AS span",
		"'a'::variant AS raw")
	got, err := frame.Collect[row](t.Context(), df)
	want := []row{{150 * time.Minute, `{"h":1}`, "1 months 2 days", json.RawMessage(`"a"`)}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and the error %v, want %v", got, err, want)
	}
	if _, err = frame.Collect[shift](t.Context(), frame.FromSlice(e, []shift{{24 * time.Hour}})); err == nil {
		t.Error("24 hours passed for a time of day")
	}
}
