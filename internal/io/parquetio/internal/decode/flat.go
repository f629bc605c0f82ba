package decode

import "github.com/keel/keel/exec/vector"

// largePage is the size from which a page of strings ends a batch, rather than have its strings copied.
const largePage = 256 << 10

// flatColumn is a column that is its own leaf, so that an entry is a row.
type flatColumn struct {
	*leaf
	nulls  []bool
	joined *vector.Builder
}

func (c *flatColumn) limit(rows int) (int, error) {
	if err := c.ready(); err != nil {
		return 0, c.explain(err)
	}
	if c.dense.Layout() == vector.String && len(c.page)+len(c.dictionaryPage) >= largePage {
		rows = min(rows, c.left)
	}
	return rows, nil
}

func (c *flatColumn) read(rows int) (*vector.Vector, error) {
	if rows <= c.left {
		v, err := c.readInPage(rows)
		return v, c.explain(err)
	}
	if c.joined == nil {
		c.joined = vector.NewBuilder(c.Scope, c.node.Type)
	}
	c.joined.Reset()
	for c.joined.Len() < rows {
		if err := c.ready(); err != nil {
			return nil, c.explain(err)
		}
		part, err := c.readInPage(min(rows-c.joined.Len(), c.left))
		if err == nil {
			err = c.joined.Append(part)
		}
		if err != nil {
			return nil, c.explain(err)
		}
	}
	return c.joined.Vector(), nil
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
	for ; from < row && err == nil; from += vector.BatchRows {
		if _, err = c.readInPage(int(min(row-from, vector.BatchRows))); err == nil {
			err = c.Stopped()
		}
	}
	return err
}
