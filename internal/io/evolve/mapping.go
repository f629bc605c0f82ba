package evolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// Mapping says how files store a table's columns. It is a tree that runs parallel to a type, and its root stands for
// the row. The zero Mapping finds each column by its own name.
type Mapping struct {
	// By is set at the root, and holds for the whole tree.
	By Lookup
	// ID is the field ID. A writer leaves out one that is 0.
	ID int32
	// Names are those under which a file may store the field.
	Names []string
	// UUID is set for a string that files store as the 16 bytes of a UUID.
	UUID bool
	// IfMissing, if set, makes an error of a file that lacks the field. It completes "it lacks the column `c`, ".
	IfMissing string
	// Parts follow the Fields of the type: those of a struct, an array's element, or a map's key and value. The last two
	// kinds are found by their places. Parts that are missing are zero.
	Parts []Mapping
}

// Lookup is a way to find a field in a file.
type Lookup uint8

const (
	// ByName takes the first of a field's Names, or else its own name, in any case.
	ByName Lookup = iota
	// ByID takes the field with the same ID. A file without IDs is an error.
	ByID
	// ByIDOrNames is ByID, but in a file without IDs it takes the field that has exactly one of the Names.
	ByIDOrNames
)

// IsZero reports whether the mapping changes nothing.
func (m Mapping) IsZero() bool { return m.By == ByName && len(m.Parts) == 0 }

// Part returns the mapping of one of the type's fields, as a root of its own.
func (m Mapping) Part(i int) (part Mapping) {
	if i < len(m.Parts) {
		part = m.Parts[i]
	}
	part.By = m.By
	return part
}

// Pick returns the mapping of a row that has only the columns at some positions.
func (m Mapping) Pick(positions []int) Mapping {
	if m.IsZero() {
		return m
	}
	picked := Mapping{By: m.By}
	for _, at := range positions {
		picked.Parts = append(picked.Parts, m.Part(at))
	}
	return picked
}

// HasUUID reports whether any part is a UUID. A file's statistics then do not bound the values that are read.
func (m Mapping) HasUUID() bool { return m.UUID || slices.ContainsFunc(m.Parts, Mapping.HasUUID) }

// Stored is how a file calls a field.
type Stored struct {
	Name  string
	ID    int32
	HasID bool
}

var errNoIDs = errors.New("its columns have no field IDs, by which the table finds them")

// Match returns the place among a file's fields of each wanted field of a struct, or -1. hasIDs says whether any
// field of the file has an ID.
func (m Mapping) Match(wanted []types.Field, held []Stored, hasIDs bool) ([]int, error) {
	positions, err := m.find(wanted, held, hasIDs)
	for i, at := range positions {
		if why := m.Part(i).IfMissing; at < 0 && why != "" {
			return nil, fmt.Errorf("it lacks the column `%s`, %s", wanted[i].Name, why)
		}
	}
	return positions, err
}

// MatchOnce is [Mapping.Match] for a reader that cannot read a field twice.
func (m Mapping) MatchOnce(wanted []types.Field, held []Stored, hasIDs bool) ([]int, error) {
	positions, err := m.Match(wanted, held, hasIDs)
	for i, at := range positions {
		if at >= 0 && slices.Contains(positions[:i], at) {
			return nil, fault.Unsupported("reading the column `%s` of this format twice in one scan", held[at].Name)
		}
	}
	return positions, err
}

func (m Mapping) find(wanted []types.Field, held []Stored, hasIDs bool) ([]int, error) {
	switch {
	case m.By == ByName:
		return m.matchNames(wanted, held), nil
	case m.By == ByID && !hasIDs:
		return nil, errNoIDs
	}
	places := make(map[int32]int, len(held))
	for at, field := range held {
		if first, isTaken := places[field.ID]; field.HasID && isTaken {
			return nil, fmt.Errorf("its columns `%s` and `%s` both have the field ID %d", held[first].Name, field.Name, field.ID)
		} else if field.HasID {
			places[field.ID] = at
		}
	}
	positions := slices.Repeat([]int{-1}, len(wanted))
	for i := range wanted {
		part := m.Part(i)
		if at, ok := places[part.ID]; ok {
			positions[i] = at
		} else if !hasIDs {
			positions[i] = slices.IndexFunc(held, func(f Stored) bool { return slices.Contains(part.Names, f.Name) })
		}
	}
	return positions, nil
}

func (m Mapping) matchNames(wanted []types.Field, held []Stored) []int {
	asked, named := make([]types.Field, len(wanted)), make([]types.Field, len(held))
	for i, field := range wanted {
		asked[i].Name = field.Name
		if names := m.Part(i).Names; len(names) > 0 {
			asked[i].Name = names[0]
		}
	}
	for i, field := range held {
		named[i].Name = field.Name
	}
	return spelling.MatchFields(asked, named)
}

// UnwantedName returns a name with which none of the fields starts, for those that are read and not wanted. A struct
// needs one field at least, to tell where it is null.
func UnwantedName(wanted []types.Field) string {
	name := "?"
	for slices.ContainsFunc(wanted, func(f types.Field) bool { return strings.HasPrefix(f.Name, name) }) {
		name += "?"
	}
	return name
}
