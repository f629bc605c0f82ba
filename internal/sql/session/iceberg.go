package session

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
)

// makesIceberg reports whether a statement names that format, or else takes it from its model.
func (c command) makesIceberg(s parser.CreateTable) bool {
	if s.Format == "" && s.Like != nil {
		model, err := c.findAny(s.Like)
		return err == nil && model.Format == versioned.Iceberg
	}
	return s.Format == versioned.Iceberg
}

// enterIceberg gives a table that exists a name in the catalog.
func (c command) enterIceberg(s parser.CreateTable) error {
	if s.Location == "" || s.Query != nil || s.Like != nil {
		return fault.Unsupported("making an Iceberg table. For one that exists, write CREATE TABLE … USING iceberg LOCATION")
	}
	if s.Buckets != nil || len(s.Options) > 0 {
		return fault.Unsupported("buckets or OPTIONS in the definition of an Iceberg table")
	}
	place, err := c.placeForNew(s.Name)
	if err != nil {
		return err
	}
	if vacant, err := c.isVacant(place, s.Creation, false); !vacant {
		return err
	}
	t := table{storedName: place, Table: &catalog.Table{
		Name: place.inCatalog(), ID: newID(), Format: versioned.Iceberg, External: true,
	}}
	if t.Location, err = c.absolute(s.Location); err != nil {
		return err
	}
	if err := c.prepare(t, s.Replace); err != nil {
		return err
	}
	files, err := c.filesOf(t)
	if err == nil {
		err = checkMatches(files, s)
	}
	if err == nil {
		err = noteDefinition(t.Table, files)
	}
	if err == nil {
		_, err = c.enter(t, nil, s.Creation)
	}
	return err
}
