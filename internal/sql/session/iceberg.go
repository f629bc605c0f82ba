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
	if s.Columns != nil || s.PartitionBy != nil || s.Buckets != nil || len(s.Properties)+len(s.Options) > 0 ||
		s.Comment != "" {
		return fault.Unsupported("more than a LOCATION in the definition of an Iceberg table, whose metadata has the rest")
	}
	place, err := c.placeForNew(s.Name)
	if err != nil {
		return err
	}
	if vacant, err := c.isVacant(place, s.Creation, false); !vacant {
		return err
	}
	files, err := versioned.At(c.tables(), c.job, versioned.Iceberg, s.Location)
	if err != nil {
		return err
	}
	t, err := c.tableFor(place, files)
	if err != nil {
		return err
	}
	// The columns of this moment are shown only if the metadata cannot be read.
	t.Table = &catalog.Table{
		Name: place.inCatalog(), ID: newID(), Format: t.Format, Location: t.Location, External: true,
		Columns: storedColumns(t.columns),
	}
	prepare := func(stored catalog.Catalog) error { return stored.Prepare(c.job.Context(), t.Table, s.Replace) }
	if err := c.withTable(t, prepare); err != nil {
		return c.explainDatabase(place.database, err)
	}
	_, err = c.enter(t, nil, s.Creation)
	return err
}
