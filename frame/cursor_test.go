package frame_test

import (
	"errors"
	"io"
	"testing"

	"github.com/keel/keel/frame"
)

func TestACursorGivesAllRowsInOrder(t *testing.T) {
	cursor := succeed(frame.OpenCursor[int](t.Context(), startWatched(t).RangeBy(0, 5000, 1, 3)))(t)
	defer cursor.Close()
	requireSame(t, "the columns", cursor.Schema().String(), "id bigint")
	for want := range 5000 {
		requireSame(t, "the row", succeed(cursor.Next())(t), want)
	}
	if _, err := cursor.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the rows end with %v", err)
	}
	cursor.Close()
}
