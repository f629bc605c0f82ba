package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

func TestEachWayGivesTheAnswerOfItsBuiltIn(t *testing.T) {
	var out strings.Builder
	if err := compare(t.Context(), &out, 30_000, 1, regexp.MustCompile("")); err != nil {
		t.Fatal(err)
	}
	for _, w := range ways(frame.DataFrame{}, frame.DataFrame{}) {
		if !strings.Contains(out.String(), w.name) {
			t.Errorf("the table lacks %s:\n%s", w.name, out.String())
		}
	}
}
