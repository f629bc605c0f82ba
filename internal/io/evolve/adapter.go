package evolve

import (
	"fmt"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// Adapter turns batches of some of a file's columns into batches of the wanted ones. Those that the file lacks are
// null.
type Adapter struct {
	// Positions gives the place of each wanted column in the file, or -1.
	Positions []int

	wanted     types.Schema
	converters []Converter
	batch      vector.Batch
}

// NewAdapter matches the wanted columns to those that a file holds.
func NewAdapter(wanted, held types.Schema) (*Adapter, error) {
	return Mapping{}.NewAdapter(wanted, held)
}

// NewAdapter is the function [NewAdapter] for columns that the mapping has found, and that were given the wanted names.
func (m Mapping) NewAdapter(wanted, held types.Schema) (*Adapter, error) {
	a := &Adapter{Positions: spelling.MatchFields(wanted, held), wanted: wanted,
		converters: make([]Converter, len(wanted))}
	a.batch.Columns = make([]*vector.Vector, len(wanted))
	for i, at := range a.Positions {
		var ok bool
		if at < 0 {
			a.batch.Columns[i] = vector.NewConstant(wanted[i].Type, types.Value{})
		} else if a.converters[i], ok = m.Part(i).converter(held[at].Type, wanted[i].Type); !ok {
			return nil, fault.New("FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
				"column `%s` is %s, which cannot be read as %s", held[at].Name, held[at].Type, wanted[i].Type)
		}
	}
	return a, nil
}

// Adapt takes the wanted columns that the file has, in the wanted order. The result is valid until the next call.
func (a *Adapter) Adapt(batch *vector.Batch) (_ *vector.Batch, err error) {
	next := 0
	for i, convert := range a.converters {
		if convert == nil {
			a.batch.Columns[i].Repeat(batch.Len)
			continue
		}
		if a.batch.Columns[i], err = convert(batch.Columns[next]); err != nil {
			return nil, fmt.Errorf("column `%s`: %w", a.wanted[i].Name, err)
		}
		next++
	}
	a.batch.Len = batch.Len
	return &a.batch, nil
}
