package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/keel/keel/frame"
)

// checkScript prints a line for each refused statement, in the form that editors and grep know from compilers.
func checkScript(ctx context.Context, out io.Writer, engine *frame.Engine, name, script string, params []any) error {
	refusals, err := engine.Check(ctx, script, params...)
	if err != nil {
		return err
	}
	name = cmp.Or(name, "-")
	for _, refusal := range refusals {
		message := strings.Join(strings.Fields(refusal.Err.Error()), " ")
		if _, err := fmt.Fprintf(out, "%s:%d: %s\n", name, refusal.Line, message); err != nil {
			return err
		}
	}
	switch len(refusals) {
	case 0:
		return nil
	case 1:
		return errors.New("1 statement would be refused")
	}
	return fmt.Errorf("%d statements would be refused", len(refusals))
}
