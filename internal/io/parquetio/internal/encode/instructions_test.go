package encode

import (
	"testing"

	"github.com/keel/keel/internal/testing/testkit"
)

func TestWithFewerInstructions(t *testing.T) { testkit.RerunWithFewerInstructions(t, ".") }
