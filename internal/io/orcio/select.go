package orcio

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/orcio/internal/decode"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const positionOption = "orc.force.positional.evolution"

type readOptions struct {
	fallback, truncate, byPosition bool
	// gregorian is "true" or "false" to name the calendar of a file that does not, or is empty.
	gregorian string
}

func readOptionsOf(set *option.Set) readOptions {
	return readOptions{
		fallback: set.Bool(evolve.FallbackOption, false), truncate: set.Bool(evolve.TruncateOption, false),
		byPosition: set.Bool(positionOption, false),
		gregorian:  set.Choice("orc.proleptic.gregorian.default", "true", "false"),
	}
}

// isJulian reports whether a file's old dates are in Java's old calendar, which writers in C++ never knew.
func (o readOptions) isJulian(footer *meta.File) bool {
	switch {
	case footer.Calendar != meta.CalendarUnknown:
		return footer.Calendar == meta.CalendarJulian
	case o.gregorian != "":
		return o.gregorian == "false"
	}
	return footer.Writer != meta.WriterCPP && footer.Writer != meta.WriterCUDF
}

// findings are what a survey tells each scan.
type findings struct {
	// Names are those of the dataset's columns, in order, for the files that go by position.
	Names      []string
	IsDeclared bool
}

// isUnnamed reports whether the columns are _col0, _col1 and so on, as Hive before version 2 names all.
func isUnnamed(columns types.Schema) bool {
	return !slices.ContainsFunc(columns, func(f types.Field) bool { return !strings.HasPrefix(f.Name, "_col") })
}

// heldColumns returns the columns of a file, under the names that they have in the dataset.
func (f findings) heldColumns(footer *meta.File, o readOptions) (types.Schema, error) {
	held := types.Schema(footer.Nodes[0].Type.Fields)
	if !o.byPosition && (!isUnnamed(held) || !f.IsDeclared) {
		return held, nil
	}
	if len(held) > len(f.Names) {
		return nil, fmt.Errorf("its %d columns go by position, and the schema has only %d, so it is not known which were "+
			"dropped", len(held), len(f.Names))
	}
	held = slices.Clone(held)
	for i := range held {
		held[i].Name = f.Names[i]
	}
	return held, nil
}

// selection is the wanted columns of one file.
type selection struct {
	name     string
	footer   *meta.File
	options  readOptions
	findings findings
	// hasIDs is set for a file that Iceberg wrote.
	hasIDs, isJulian bool
	// held is all that the file has, and root the part of it that is read.
	held, wanted types.Schema
	root         *decode.Column
	adapter      *evolve.Adapter
}

func selectColumns(file dataset.File, request *dataset.Request) (_ *selection, err error) {
	s := &selection{
		name: file.Name, options: readOptionsOf(option.NewSet(request.Options)), wanted: plan.SchemaOf(request.Columns),
	}
	if err := json.Unmarshal(request.Findings, &s.findings); err != nil && len(request.Findings) > 0 {
		return nil, fault.Internal("the findings of an ORC survey: %v", err) // a listing has none
	}
	if s.footer, err = footerOf(file); err != nil {
		return nil, err
	}
	if s.held, err = s.findings.heldColumns(s.footer, s.options); err != nil {
		return nil, err
	}
	s.hasIDs = slices.ContainsFunc(s.footer.Nodes, func(n *meta.Node) bool { return n.HasFieldID })
	// Iceberg stores the days of the Gregorian calendar, whichever the footer names.
	s.isJulian = s.options.isJulian(s.footer) && !s.hasIDs
	root := *s.footer.Nodes[0]
	root.Type = types.Struct(s.held...)
	if s.root, err = s.choose(&root, types.Struct(s.wanted...), request.Mapping); err != nil {
		return nil, err
	}
	if s.adapter, err = request.Mapping.NewAdapter(s.wanted, s.root.As.Fields); err != nil {
		return nil, err
	}
	for _, position := range request.Exact {
		if at := s.adapter.Positions[position]; at >= 0 {
			s.root.Parts[at].Walk(func(c *decode.Column) { c.Exact = !s.options.truncate })
		}
	}
	return s, nil
}

// choose returns the parts of a node that a type asks for, in that type's order.
func (s *selection) choose(node *meta.Node, wanted types.Type, mapping evolve.Mapping) (*decode.Column, error) {
	switch {
	case node.IsEncrypted:
		return nil, fault.Unsupported("ORC's encrypted columns, such as `%s`", node.Path)
	case node.Unsupported != "" && !s.options.fallback:
		return nil, evolve.Unsupported(node.Path, node.Unsupported, node.Type)
	}
	c := &decode.Column{Node: node, As: node.Type, Padded: !s.findings.IsDeclared}
	if node.Kind == meta.Timestamp && wanted.Kind == types.KindTimestampNTZ {
		c.As = wanted
	}
	if !wanted.IsNested() || wanted.Kind != node.Type.Kind {
		return c, nil // a type that does not convert is reported by the adapter
	}
	c.As.Fields = nil
	positions, err := s.match(node, wanted, mapping)
	if err != nil {
		return nil, err
	}
	for i, at := range positions {
		if at < 0 {
			continue
		}
		part, err := s.choose(node.Children[at], wanted.Fields[i].Type, mapping.Part(i))
		if err != nil {
			return nil, err
		}
		c.Parts = append(c.Parts, part)
		c.As.Fields = append(c.As.Fields, types.Field{Name: wanted.Fields[i].Name, Type: part.As})
	}
	return c, nil
}

// match returns the place among a node's children of each wanted field, or -1.
func (s *selection) match(node *meta.Node, wanted types.Type, mapping evolve.Mapping) ([]int, error) {
	if mapping.IsZero() || wanted.Kind != types.KindStruct {
		return spelling.MatchFields(wanted.Fields, node.Type.Fields), nil
	}
	held := make([]evolve.Stored, len(node.Children))
	for i, child := range node.Children {
		held[i] = evolve.Stored{Name: node.Type.Fields[i].Name, ID: child.FieldID, HasID: child.HasFieldID}
	}
	return mapping.MatchOnce(wanted.Fields, held, s.hasIDs)
}
