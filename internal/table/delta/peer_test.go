package delta_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/table"
)

// item is a row of the tables that Keel and delta-rs both change.
type item struct {
	ID   int64    `json:"id"`
	P    *string  `json:"p"`
	N    int64    `json:"n"`
	Tags []string `json:"tags"`
}

// itemChange is a row of the change data feed.
type itemChange struct {
	item
	Type    string `json:"_change_type" keel:"_change_type"`
	Version int64  `json:"_commit_version" keel:"_commit_version"`
}

// order is something that a writer is to do. Its words are those of testdata/peer.py.
type order struct {
	Do      string `json:"do"`
	Path    string `json:"path"`
	Where   string `json:"where,omitempty"`
	Rows    []item `json:"rows"`
	Version int64  `json:"version"`
}

// A writer carries out an order. Its error is errLost if another writer came in between.
type writer func(order) ([]itemChange, error)

var errLost = errors.New("another writer came first")

// startDeltaRS returns nil if there is no Python with delta-rs, and none is required.
func startDeltaRS(t *testing.T) writer {
	python := os.Getenv("KEEL_TEST_DELTA_RS")
	if python == "" {
		if os.Getenv("KEEL_REQUIRE_SERVERS") == "1" {
			t.Fatal("KEEL_TEST_DELTA_RS must name a Python with deltalake and pyarrow")
		}
		t.Log("Keel plays both parts, since KEEL_TEST_DELTA_RS names no Python with deltalake and pyarrow")
		return nil
	}
	peer := exec.Command(python, "testdata/peer.py")
	peer.Stderr = os.Stderr
	orders, answers := must(peer.StdinPipe())(t), json.NewDecoder(must(peer.StdoutPipe())(t))
	must(0, peer.Start())(t)
	t.Cleanup(func() { _, _ = orders.Close(), peer.Wait() })
	var turn sync.Mutex
	return func(o order) ([]itemChange, error) {
		turn.Lock()
		defer turn.Unlock()
		var answer struct {
			Rows     []itemChange
			Error    string
			Conflict bool
		}
		switch err := errors.Join(json.NewEncoder(orders).Encode(o), answers.Decode(&answer)); {
		case answer.Conflict:
			return nil, fmt.Errorf("%w: %s", errLost, answer.Error)
		case err != nil || answer.Error != "":
			return nil, errors.Join(err, fmt.Errorf("delta-rs failed to %s: %s", o.Do, answer.Error))
		}
		return answer.Rows, nil
	}
}

// asWriter has Keel do what delta-rs would.
func asWriter(ctx context.Context, engine *frame.Engine) writer {
	return func(o order) (_ []itemChange, err error) {
		target := engine.DeltaTable(o.Path)
		rows, where := frame.FromSlice(engine, o.Rows), engine.Expr(cmp.Or(o.Where, "true"))
		switch o.Do {
		case "read":
			found, err := frame.Collect[item](ctx, target.Read().Filter(where))
			return list.Map(found, func(i item) itemChange { return itemChange{item: i} }), err
		case "changes":
			return frame.Collect[itemChange](ctx, target.Changes(o.Version, -1).Drop("_commit_timestamp"))
		case "append":
			_, err = rows.Write(ctx, o.Path, frame.Append())
		case "replace":
			_, err = rows.Write(ctx, o.Path, frame.Overwrite(), frame.WriterOptions(map[string]string{"replaceWhere": o.Where}))
		case "merge":
			_, err = target.Merge(ctx, rows, engine.Expr("target.id = source.id"),
				table.WhenMatched().And(engine.Expr("source.n < 0")).Delete(), table.WhenMatched().UpdateAll(),
				table.WhenNotMatched().And(engine.Expr("source.n >= 0")).InsertAll())
		case "update":
			_, err = target.Update(ctx, where, map[string]expr.Expr{"n": engine.Expr("n + 1")})
		case "delete":
			_, err = target.Delete(ctx, where)
		case "optimize", "checkpoint":
			_, err = target.Optimize(ctx, table.Optimization{})
		case "vacuum":
			_, err = target.VacuumWith(ctx, table.Vacuum{Retain: new(time.Duration(0)), Force: true})
		case "restore":
			_, err = target.Restore(ctx, o.Version)
		}
		if errors.Is(err, deltalog.ErrConflict) {
			err = errLost
		}
		return nil, err
	}
}
