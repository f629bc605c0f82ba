// Package avro turns Avro's binary datums into vectors and back, with the types that Spark gives them.
//
// A library parses and validates schemas. The values are decoded here, since a library would box each in a Go value.
package avro

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	library "github.com/twmb/avro"
)

type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBytes
	kindString
	kindFixed
	kindEnum
	kindArray
	kindMap
	kindRecord
	kindUnion
)

var kindNames = []string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum", "array", "map", "record",
	"union",
}

// Schema is an Avro type, whose references to names are resolved. It may hold itself, and does not change.
type Schema struct {
	node *library.SchemaNode
	kind kind
	// parts are a record's fields, a union's branches, or the one type of an array's items or a map's values.
	parts []*Schema
	// isEmpty is set if a value takes no bytes.
	isEmpty bool
}

// anyName accepts the names that Java's reader does, such as a column of Hive's with a space.
var anyName = library.WithLaxNames(func(string) error { return nil })

// Parse reads a schema in JSON.
func Parse(text string) (*Schema, error) {
	parsed, err := library.Parse(text, anyName)
	if err != nil {
		var again error
		if parsed, again = library.Parse(lenient(text), anyName); again != nil {
			return nil, fmt.Errorf("the Avro schema is not valid: %w", err)
		}
	}
	return names{}.link(parsed.Root(), "")
}

// names holds the types that were defined so far, by their full names.
type names map[string]*Schema

func (n names) link(node *library.SchemaNode, namespace string) (*Schema, error) {
	at := slices.Index(kindNames, node.Type)
	if node.Type == "error" {
		at = int(kindRecord)
	}
	// A type may be named map or error, and a reference to it then has nothing that such a type needs.
	isBare := node.Name == "" && node.Items == nil && node.Values == nil && node.Branches == nil
	if at < 0 || at >= int(kindFixed) && isBare && at != int(kindUnion) {
		for _, name := range []string{FullName(namespace, node.Type), node.Type} {
			if s := n[name]; s != nil {
				return s, nil
			}
		}
		return nil, fmt.Errorf("the Avro schema does not define %q", node.Type)
	}
	s := &Schema{node: node, kind: kind(at)}
	if s.isNamed() {
		name := FullName(node.Namespace, node.Name)
		n[name], namespace = s, name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	for _, child := range s.childNodes() {
		if child == nil {
			return nil, errors.New("the Avro schema has an array or a map of nothing")
		}
		part, err := n.link(child, namespace)
		if err != nil {
			return nil, err
		}
		s.parts = append(s.parts, part)
	}
	s.isEmpty = s.kind == kindNull || s.kind == kindFixed && node.Size == 0 ||
		s.kind == kindRecord && !slices.ContainsFunc(s.parts, func(part *Schema) bool { return !part.isEmpty })
	return s, nil
}

func (s *Schema) childNodes() (children []*library.SchemaNode) {
	switch s.kind {
	case kindArray:
		children = append(children, s.node.Items)
	case kindMap:
		children = append(children, s.node.Values)
	case kindRecord:
		for i := range s.node.Fields {
			children = append(children, &s.node.Fields[i].Type)
		}
	case kindUnion:
		for i := range s.node.Branches {
			children = append(children, &s.node.Branches[i])
		}
	}
	return children
}

// FullName puts a name in a namespace, unless it has one of its own.
func FullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (s *Schema) isNamed() bool {
	return s.kind == kindRecord || s.kind == kindEnum || s.kind == kindFixed
}

// name is that of the type without its namespace, or else of its kind.
func (s *Schema) name() string {
	if s.isNamed() {
		return shortName(s.node.Name)
	}
	return kindNames[s.kind]
}

// String describes the type for a message.
func (s *Schema) String() string {
	switch {
	case s.kind == kindUnion:
		return fmt.Sprint("a union of ", s.parts)
	case s.isDecimal():
		return fmt.Sprintf("decimal(%d,%d)", s.node.Precision, s.node.Scale)
	case s.isNamed():
		return kindNames[s.kind] + " " + s.name()
	case s.node.LogicalType != "":
		return s.node.LogicalType
	}
	return s.name()
}

// members are the branches of a union other than null.
func (s *Schema) members() []*Schema {
	return slices.DeleteFunc(slices.Clone(s.parts), func(branch *Schema) bool { return branch.kind == kindNull })
}
