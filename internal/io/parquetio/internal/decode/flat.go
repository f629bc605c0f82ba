package decode

import (
	"cmp"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
)

// largePage is the size from which a page of strings ends a batch, rather than have its strings copied.
const largePage = 256 << 10

// flatColumn is a column that is its own leaf, so that an entry is a row.
type flatColumn struct {
	*leaf
	nulls []bool
	// joined has rows of several pages.
	joined backlog
}

func (c *flatColumn) limit(rows int) (int, error) {
	if left := c.joined.left(); left > 0 {
		return min(rows, left), nil
	}
	if err := c.ready(); err != nil {
		return 0, c.explain(err)
	}
	if c.dense.Layout() == vector.String && len(c.page)+len(c.dictionaryPage) >= largePage {
		rows = min(rows, c.left)
	}
	var err error
	switch {
	case rows > c.left:
		rows, err = c.join(rows)
	case !c.viewsPage():
		rows, err = c.fit(rows)
	}
	return rows, c.explain(err)
}

// viewsPage reports whether any number of values can be decoded with no memory but that of their page.
func (c *flatColumn) viewsPage() bool {
	if c.usesDictionary {
		return c.spilledEntries == nil
	}
	return c.unread == 0 && c.decoder.encoding != format.DeltaByteArray
}

// join copies rows until it has so many, or its share of a batch. It returns how many it has.
func (c *flatColumn) join(rows int) (int, error) {
	j := &c.joined
	for j.reset(c.Scope, c.node.Type); j.Len() < rows && j.text < c.share; {
		if err := c.ready(); err != nil {
			return 0, err
		}
		part, err := c.readSome(rows - j.Len())
		if err == nil {
			err = j.add(part)
		}
		if err != nil {
			return 0, err
		}
	}
	return j.Len(), nil
}

func (c *flatColumn) read(rows int) (_ *vector.Vector, text int, _ error) {
	if c.joined.left() > 0 {
		return c.joined.take(rows), c.joined.text, nil
	}
	v, err := c.readInPage(rows)
	if c.usesDictionary && c.spilledEntries == nil {
		return v, rows * c.longest, c.explain(err)
	}
	return v, c.decoder.text + len(c.values), c.explain(err)
}

// readSome reads at least one of the rows.
func (c *flatColumn) readSome(rows int) (*vector.Vector, error) {
	rows, err := c.fit(min(rows, c.left))
	if err != nil {
		return nil, err
	}
	return c.readInPage(rows)
}

func (c *flatColumn) readInPage(rows int) (*vector.Vector, error) {
	c.left -= rows
	if c.node.Defined == 0 || c.definition.skipOnes(rows) {
		return c.slots(rows, nil)
	}
	c.nulls = vector.Sized(c.nulls, rows)
	present, err := c.definition.readFlags(c.nulls, true)
	switch {
	case err != nil:
		return nil, err
	case present == rows:
		return c.slots(rows, nil)
	}
	return c.slots(present, c.nulls)
}

func (c *flatColumn) seek(from, row int64) error { return c.explain(c.skip(from, row)) }

func (c *flatColumn) skip(from, row int64) (err error) {
	if row-from >= int64(c.left) {
		if from, err = c.jump(from+int64(c.left), row); err != nil {
			return err
		}
		for c.left = 0; c.left == 0; {
			h, err := c.nextDataHeader()
			if err != nil {
				return err
			}
			if row-from >= int64(h.Values) {
				c.offset += int64(h.Compressed)
				from += int64(h.Values)
			} else if err := c.load(&h); err != nil {
				return err
			}
		}
	}
	for from < row {
		skipped, err := c.readSome(int(min(row-from, vector.BatchRows)))
		if err = cmp.Or(err, c.Stopped()); err != nil {
			return err
		}
		from += int64(skipped.Len)
	}
	return nil
}
