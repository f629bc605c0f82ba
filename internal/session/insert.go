package session

import (
	"github.com/keel/keel/internal/sql"
	"github.com/keel/keel/io/output"
)

func (c command) insertDirectory(s sql.InsertDirectory) error {
	to := Target{Path: s.Path, Mode: output.Append, Format: s.Format, Options: s.Options, PartitionBy: s.PartitionBy, SplitBy: s.SplitBy}
	if s.Overwrite {
		to.Mode = output.Overwrite
	}
	_, err := c.session.host.Write(c.job, c.bind(s.Query), to)
	return err
}
