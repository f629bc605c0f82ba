package deltalog

import (
	"fmt"
	"slices"

	"github.com/keel/keel/internal/base/fault"
)

// catchUp moves past the versions that others have made. It lists the log before each try, since a put alone would
// succeed for a version that a cleanup has removed.
func (c *committer) catchUp() error {
	found, err := c.log.list()
	if err != nil {
		return err
	}
	if c.isReplaced(found) {
		return c.conflict("DELTA_METADATA_CHANGED", "deleted the table or its version %d", c.Base.Version)
	}
	winners, missing, ok := found.between(c.version, found.latest())
	if !ok {
		// A listing may miss a commit that is made meanwhile, and show the next.
		if found, err = c.log.list(); err != nil {
			return err
		}
		if winners, _, ok = found.between(c.version, missing); !ok {
			return c.conflict("DELTA_CONCURRENT_WRITE", "made version %d, which the log no longer has", missing)
		}
	}
	if err := c.follow(winners); err != nil {
		return err
	}
	if last, _, ok := found.between(c.version-1, c.version-1); ok {
		c.previous = &last[0]
	}
	return nil
}

// isReplaced reports whether the folder no longer holds the table that Base is a version of.
func (c *committer) isReplaced(found *listing) bool {
	then, _, hadIt := c.Base.listing.between(c.Base.Version, c.Base.Version)
	now, _, hasIt := found.between(c.Base.Version, c.Base.Version)
	return found.latest() < c.Base.Version ||
		hadIt && hasIt && (then[0].Size != now[0].Size || !then[0].Modified.Equal(now[0].Modified))
}

func (c *committer) conflict(class, format string, args ...any) error {
	return fault.New(class, "%w of %s, which %s", ErrConflict, c.log.Dir.Root, fmt.Sprintf(format, args...))
}

// follow checks the transaction against the next commits, and takes the version after them.
func (c *committer) follow(winners []logFile) error {
	commits, err := c.log.commits(winners, c.Reads != nil || len(c.Removes) > 0)
	if err != nil {
		return err
	}
	for i, winner := range commits {
		if err := c.checkAgainst(winner); err != nil {
			return err
		}
		c.version, c.previous = winner.Version+1, &winners[i]
	}
	return nil
}

// checkAgainst applies the rules by which Spark keeps commits serializable.
func (c *committer) checkAgainst(winner *Commit) error {
	switch {
	case !c.Base.Exists():
		return c.conflict("DELTA_PROTOCOL_CHANGED", "created the table first")
	case winner.Protocol != nil:
		return c.conflict("DELTA_PROTOCOL_CHANGED", "changed the protocol in version %d", winner.Version)
	case winner.Metadata != nil:
		return c.conflict("DELTA_METADATA_CHANGED", "changed the columns or properties in version %d", winner.Version)
	}
	for _, txn := range winner.Txns {
		if slices.ContainsFunc(c.Txns, func(own Txn) bool { return own.AppID == txn.AppID }) {
			return c.conflict("DELTA_CONCURRENT_TRANSACTION", "committed for the application %q in version %d",
				txn.AppID, winner.Version)
		}
	}
	removed := make(map[string]bool, len(winner.Removes))
	for _, tombstone := range winner.Removes {
		removed[canonicalPath(tombstone.Path)] = true
	}
	isRemoved := func(file *File) bool { return removed[canonicalPath(file.Path)] }
	if at := slices.IndexFunc(c.Removes, isRemoved); at >= 0 {
		return c.conflict("DELTA_CONCURRENT_DELETE_DELETE", "also removed the file %s, in version %d",
			c.Removes[at].Path, winner.Version)
	}
	if c.Reads == nil || c.Rearranges {
		return nil
	}
	if at := slices.IndexFunc(winner.Adds, func(file *File) bool { return file.DataChange && c.Reads(file) }); at >= 0 {
		return c.conflict("DELTA_CONCURRENT_APPEND", "added the file %s in version %d, where this change has read",
			winner.Adds[at].Path, winner.Version)
	}
	if len(removed) == 0 {
		return nil
	}
	// A tombstone may lack statistics and partition values, so the file is judged as Base has it.
	files, err := c.Base.Files()
	if at := slices.IndexFunc(files, func(file *File) bool { return isRemoved(file) && c.Reads(file) }); at >= 0 {
		return c.conflict("DELTA_CONCURRENT_DELETE_READ", "removed the file %s in version %d, which this change has read",
			files[at].Path, winner.Version)
	}
	return err
}
