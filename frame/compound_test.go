package frame_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/internal/base/fault"
)

func TestAnEndlessLoopEndsWithItsContext(t *testing.T) {
	engine := startWatched(t)
	for _, loop := range []string{
		"spin: LOOP ITERATE spin; END LOOP",
		"WHILE true DO SELECT 1; END WHILE",
		"LOOP BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN END; SELECT sum(id % 3) FROM range(1e15); END; END LOOP",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if err := engine.Exec(ctx, "BEGIN "+loop+"; END"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s ended with %v", loop, err)
		}
		cancel()
	}
}

func TestNoHandlerHidesWhatKeelRefuses(t *testing.T) {
	err := startWatched(t).Exec(t.Context(), `SELECT 1;
		BEGIN
			DECLARE EXIT HANDLER FOR SQLEXCEPTION SELECT 'handled';
			EXECUTE IMMEDIATE 'GRANT SELECT ON t TO everyone';
		END`)
	if !fault.HasClass(err, "UNSUPPORTED_FEATURE") || !strings.HasPrefix(err.Error(), "in the statement at line 4: [") {
		t.Errorf("got %v", err)
	}
}
