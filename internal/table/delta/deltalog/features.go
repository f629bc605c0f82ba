package deltalog

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/types"
)

// The versions of the protocol that list their features.
const listingReader, listingWriter = 3, 7

// feature is a table feature that Keel knows.
type feature struct {
	name string
	// reader is the least reader version with the feature, and writer the least writer version.
	reader, writer int
	// isUsed reports whether a table must have the feature. It is nil for one that no metadata asks for.
	isUsed func(*Definition) bool
}

const (
	columnMapping = "columnMapping"
	typeWidening  = "typeWidening"
	v2Checkpoint  = "v2Checkpoint"
	variantType   = "variantType"
)

// features are those that Keel reads and writes. A column that uses identities or defaults is refused.
var features = []feature{
	{"appendOnly", 1, 2, (*Definition).AppendOnly},
	{"invariants", 1, 2, (*Definition).hasInvariants},
	{"checkConstraints", 1, 3, func(d *Definition) bool { return len(d.Constraints()) > 0 }},
	{"changeDataFeed", 1, 4, (*Definition).ChangeDataFeed},
	{"generatedColumns", 1, 4, anyColumn(func(c *Column) bool { return c.Generated != "" })},
	{columnMapping, 2, 5, func(d *Definition) bool { return d.Schema.Mapping != NoMapping }},
	{"identityColumns", 1, 6, nil},
	{"allowColumnDefaults", 1, 7, nil},
	{"domainMetadata", 1, 7, nil},
	{"inCommitTimestamp", 1, 7, func(d *Definition) bool { return d.flag(commitTimesKey, false) }},
	{"deletionVectors", 3, 7, func(d *Definition) bool { return d.flag(deletionVectorsKey, false) }},
	{"timestampNtz", 3, 7, anyColumn(func(c *Column) bool { return c.Type.Kind == types.KindTimestampNTZ })},
	{typeWidening, 3, 7, func(d *Definition) bool {
		return d.flag(typeWideningKey, false) && !slices.Contains(d.Protocol.WriterFeatures, typeWidening+"-preview")
	}},
	{typeWidening + "-preview", 3, 7, nil},
	{v2Checkpoint, 3, 7, func(d *Definition) bool { return strings.EqualFold(d.property(checkpointPolicyKey), "v2") }},
	{"vacuumProtocolCheck", 3, 7, nil},
	{variantType, 3, 7, func(d *Definition) bool {
		return anyColumn(func(c *Column) bool { return c.Type.Kind == types.KindVariant })(d) &&
			!slices.Contains(d.Protocol.WriterFeatures, variantType+"-preview")
	}},
	{variantType + "-preview", 3, 7, nil},
	{"variantShredding", 3, 7, nil},
	{"variantShredding-preview", 3, 7, nil},
}

func anyColumn(wanted func(*Column) bool) func(*Definition) bool {
	return func(d *Definition) bool { return d.Schema.find(wanted) != "" }
}

// hasInvariants counts NOT NULL as one, as Spark does.
func (d *Definition) hasInvariants() bool {
	var within func(columns []Column) bool
	within = func(columns []Column) bool {
		return slices.ContainsFunc(columns, func(c Column) bool {
			return c.NotNull || c.Invariant != "" || c.Type.Kind == types.KindStruct && within(c.Children)
		})
	}
	return within(d.Schema.Columns)
}

func featureNamed(name string) (feature, bool) {
	at := slices.IndexFunc(features, func(f feature) bool { return strings.EqualFold(f.name, name) })
	if at < 0 {
		return feature{}, false
	}
	return features[at], true
}

func unknownFeatures(names []string) []string {
	return list.Filter(names, func(name string) bool {
		_, isKnown := featureNamed(name)
		return !isKnown
	})
}

// Supports reports whether the protocol has a feature, by name or by its version.
func (p Protocol) Supports(name string) bool {
	if p.MinWriterVersion >= listingWriter {
		return slices.ContainsFunc(p.WriterFeatures, func(other string) bool { return strings.EqualFold(other, name) })
	}
	f, isKnown := featureNamed(name)
	return isKnown && f.reader <= p.MinReaderVersion && f.writer <= p.MinWriterVersion
}

// Features returns the names of all features that the protocol has, in order.
func (p Protocol) Features() []string {
	names := slices.Concat(p.ReaderFeatures, p.WriterFeatures)
	for _, f := range features {
		if p.MinWriterVersion < listingWriter && p.Supports(f.name) {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckReadable refuses a protocol that asks of readers what Keel does not do.
func (p Protocol) CheckReadable() error {
	if p.MinReaderVersion < 1 || p.MinReaderVersion > listingReader {
		return fault.New("DELTA_INVALID_PROTOCOL_VERSION", "it needs reader version %d, and Keel has the versions 1 to %d",
			p.MinReaderVersion, listingReader)
	}
	if unknown := unknownFeatures(p.ReaderFeatures); len(unknown) > 0 {
		return fault.New("DELTA_UNSUPPORTED_FEATURES_FOR_READ", "Keel lacks its reader features %s", list.Join(unknown))
	}
	return nil
}

// CheckWritable refuses a table that asks of writers what Keel does not do.
func (d *Definition) CheckWritable() error {
	const class = "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE"
	if version := d.Protocol.MinWriterVersion; version < 1 || version > listingWriter {
		return fault.New("DELTA_INVALID_PROTOCOL_VERSION", "it needs writer version %d, and Keel has the versions 1 to %d",
			version, listingWriter)
	}
	if unknown := unknownFeatures(d.Protocol.WriterFeatures); len(unknown) > 0 {
		return fault.New(class, "Keel can read it, but lacks its writer features %s", list.Join(unknown))
	}
	for path, c := range d.Schema.All() {
		switch {
		case c.metadata[identityKey] != nil:
			return fault.New(class, "Keel can read it, but lacks the writer feature identityColumns, which %s uses",
				quoted(path))
		case c.metadata[sparkschema.DefaultKey] != nil:
			return fault.New(class, "Keel can read it, but lacks the writer feature allowColumnDefaults, which %s uses",
				quoted(path))
		case c.metadata[invariantsKey] != nil && c.Invariant == "":
			return fault.New(class, "the invariant of the column %s is of a kind that Keel does not know", quoted(path))
		}
	}
	return nil
}

// with returns the least protocol that has the features and all that p has.
func (p Protocol) with(needed ...feature) Protocol {
	needed = list.Filter(needed, func(f feature) bool { return !p.Supports(f.name) || p.MinReaderVersion < f.reader })
	if len(needed) == 0 {
		return p
	}
	var next Protocol
	for _, f := range needed {
		next = next.atLeast(f.reader, f.writer)
	}
	next = p.raisedTo(next.MinReaderVersion, next.MinWriterVersion)
	for _, f := range needed {
		next = next.listing(f)
	}
	return next
}

func (p Protocol) atLeast(reader, writer int) Protocol {
	p.MinReaderVersion, p.MinWriterVersion = max(p.MinReaderVersion, reader), max(p.MinWriterVersion, writer)
	return p
}

// raisedTo lists the features that the old versions implied, since an earlier version of the table may use them.
func (p Protocol) raisedTo(reader, writer int) Protocol {
	if reader >= listingReader {
		writer = listingWriter
	}
	next := p.atLeast(reader, writer)
	if next.MinReaderVersion >= listingReader {
		next.ReaderFeatures = append([]string{}, p.ReaderFeatures...)
	}
	if next.MinWriterVersion >= listingWriter {
		next.WriterFeatures = append([]string{}, p.WriterFeatures...)
	}
	for _, f := range features {
		if p.Supports(f.name) {
			next = next.listing(f)
		}
	}
	return next
}

// listing adds a feature to those lists of the protocol that should have it.
func (p Protocol) listing(f feature) Protocol {
	if p.MinWriterVersion >= listingWriter && !p.Supports(f.name) {
		p.WriterFeatures = append(slices.Clip(p.WriterFeatures), f.name)
	}
	if p.MinReaderVersion >= listingReader && f.reader > 1 && !slices.Contains(p.ReaderFeatures, f.name) {
		p.ReaderFeatures = append(slices.Clip(p.ReaderFeatures), f.name)
	}
	return p
}
