package extend

import "context"

// Connector opens the sources of one outside system. frame.WithConnector gives it a name, which is then both a format
// and the scheme of URLs. It may also be a [Resumer], [Travelling] or [Configured].
type Connector interface {
	// Open is called each time that a query is analyzed. The location is the path that was given, or empty, and the
	// names of the options are in lower case. An option that it does not know must be an error.
	//
	// The source should fix here what it will read, such as a range of offsets, so that a task that runs again gives
	// the same rows. Neither an error nor the source's String may hold a password.
	Open(ctx context.Context, location string, options map[string]string) (Source, error)
}

// Travelling is a connector whose sources can run on a cluster.
type Travelling interface {
	// Sources returns a value of each type of source, as [Portable] takes them.
	Sources() []any
}

// Configured is a connector that also takes its options from the engine's settings.
type Configured interface {
	// SettingPrefix is how the keys of those settings start, in lower case. An option of the same name wins.
	SettingPrefix() string
}

// Position says how far some streams have been read, under their names. A table keeps those of all connectors
// together, so a name should say whose it is, as "kafka:orders" does. Both are stored as they are, and shown in errors.
type Position map[string]string

// Resumer is a connector whose sources can go on where an earlier one ended. A merge that reads straight from it
// stores the end in the table's commit, and so takes each row once.
type Resumer interface {
	// Resume is Open for the rows that come after a position, which lacks the streams that were never read. It also
	// returns where the source ends, for the streams that it reads. If rows since the position are lost, it must fail.
	//
	// Whole numbers in the columns "partition" and "offset", if the source has both, order the rows of a partition.
	Resume(ctx context.Context, location string, options map[string]string, from Position) (Source, Position, error)
}
