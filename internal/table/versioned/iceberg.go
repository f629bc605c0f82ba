package versioned

import (
	"strconv"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/iceberg"
	"github.com/keel/keel/internal/table/plans"
)

// Iceberg is the format of Iceberg tables, as USING names it.
const Iceberg = "iceberg"

// icebergTable is not a [Writable].
type icebergTable struct{ *iceberg.Table }

var _ logical.NamedVersions = icebergTable{}

func icebergAt(_ plans.Engine, job *exec.Job, path string) (Table, error) {
	t, err := iceberg.At(job, path)
	return icebergTable{t}, err
}

// Format implements [Table].
func (icebergTable) Format() string { return Iceberg }

// Definition implements [Table].
func (t icebergTable) Definition() (Definition, error) {
	d, err := t.Describe()
	return Definition{
		Schema: d.Schema, PartitionBy: d.PartitionBy, NotNull: d.NotNull, Comments: d.Comments,
		Description: d.Comment, Properties: d.Properties,
	}, err
}

// icebergMoment takes the moment that the options of all tables give, or nil, and reads Iceberg's own options too.
func icebergMoment(options *option.Set, moment *logical.Moment) *logical.Moment {
	for _, name := range []string{"snapshot-id", "as-of-timestamp", "branch", "tag"} {
		text, ok := options.Lookup(name)
		number, notNumber := strconv.ParseInt(text, 10, 64)
		switch isRef := name == "branch" || name == "tag"; {
		case !ok:
		case moment != nil:
			options.Fail(fault.New(classOptions, "the option %s excludes any other that chooses a snapshot", name))
		case isRef && text == "":
			options.Refuse(name, "a name", text)
		case isRef:
			moment = &logical.Moment{Name: text}
		case notNumber != nil:
			options.Refuse(name, "a whole number", text)
		case name == "snapshot-id":
			moment = &logical.Moment{Version: number}
		default:
			moment = new(logical.MomentAt(time.UnixMilli(number)))
		}
	}
	return moment
}
