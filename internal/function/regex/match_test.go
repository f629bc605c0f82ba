package regex

import (
	"errors"
	"strings"
	"testing"
)

func TestASearchGivesUpBeforeItTakesAllMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes some hundred MiB")
	}
	m, err := Compile("(a|b)*(?=c)")
	if err != nil {
		t.Fatal(err)
	}
	m.Reset(strings.Repeat("a", maxFrames), 0)
	if m.Find() || !errors.Is(m.Err(), ErrTooSlow) || cap(m.stack) > 2*maxFrames {
		t.Errorf("the search ends with %v, and room for %d ways back", m.Err(), cap(m.stack))
	}
}
