package logical

import (
	"fmt"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
)

// HistoryCatalog is a [Catalog] some of whose tables have versions.
type HistoryCatalog interface {
	// History fails for a view, or for a table that has no versions. The error names the feature that wanted them.
	History(job *exec.Job, table TableName, feature string) (History, error)
	// ParseTableName reads a name or a path that a function was given as text.
	ParseTableName(text string) (TableName, error)
	// ReadTable returns the plan, not yet analyzed, of a read of such a table as a whole, and nil for any other read.
	ReadTable(job *exec.Job, read plan.Read) (plan.Node, error)
}

// TableName stands for a table by its name or, if it has none, by its folder.
type TableName struct {
	Name []string
	Path string
}

// History is the versions of a table, of whatever kind. The plans that it gives are not yet analyzed.
type History interface {
	// Location is the table's folder.
	Location() string
	// RowsAt gives the rows that the table had.
	RowsAt(Moment) (plan.Node, error)
	// Changes gives the rows that a range of versions inserted, updated and deleted. A nil end is the last version.
	Changes(start Moment, end *Moment) (plan.Node, error)
	// Versions gives a row for each version, the newest first, up to a limit that may be [plan.NoLimit].
	Versions(limit int64) (plan.Node, error)
}

// Moment is a point in a table's history: a version or, if ByTime is set, a time.
type Moment struct {
	Version int64
	Time    time.Time
	ByTime  bool
	// Name, if set, stands for the version, as a tag does. A [History] is given only what [Numbered] makes of it.
	Name string
}

// NamedVersions is a [History] whose versions may have names.
type NamedVersions interface {
	VersionNamed(name string) (int64, error)
}

// Numbered gives a moment that has a name its Version too.
func Numbered(history History, m Moment) (Moment, error) {
	if m.Name == "" {
		return m, nil
	}
	named, ok := history.(NamedVersions)
	if !ok {
		return m, fault.New("INVALID_TIME_TRAVEL_SPEC", "a version of this table is a whole number, and %q is not", m.Name)
	}
	version, err := named.VersionNamed(m.Name)
	return Moment{Version: version, Name: m.Name}, err
}

// MomentAt returns the moment of a time.
func MomentAt(t time.Time) Moment { return Moment{Time: t, ByTime: true} }

func (m Moment) String() string {
	if m.Name != "" {
		return fmt.Sprintf("version %q", m.Name)
	} else if m.ByTime {
		return m.Time.UTC().Format("2006-01-02 15:04:05.999999 UTC")
	}
	return fmt.Sprint("version ", m.Version)
}

// AsOf is a [Moment] as SQL gives it: by a constant that is not yet computed.
type AsOf struct {
	Value  expr.Expr
	ByTime bool
}

// Clause returns the words that come before the constant.
func (a AsOf) Clause() string {
	if a.ByTime {
		return "TIMESTAMP AS OF"
	}
	return "VERSION AS OF"
}

// TimeTravel is a table as it was at a moment. Analysis replaces it.
type TimeTravel struct {
	plan.Table
	AsOf AsOf
}

// WithInputs implements [plan.Node].
func (t TimeTravel) WithInputs(...plan.Node) plan.Node { return t }

func (t TimeTravel) String() string {
	return fmt.Sprint(t.Table, " ", t.AsOf.Clause(), " ", t.AsOf.Value)
}

// TableVersions is DESCRIBE HISTORY as a part of a query. Analysis replaces it.
type TableVersions struct {
	Table TableName
	// Limit may be [plan.NoLimit].
	Limit int64
}

// Inputs implements [plan.Node].
func (TableVersions) Inputs() []plan.Node { return nil }

// WithInputs implements [plan.Node].
func (v TableVersions) WithInputs(...plan.Node) plan.Node { return v }

// Output implements [plan.Node].
func (TableVersions) Output() []expr.Column { return nil }

func (v TableVersions) String() string {
	return "Versions of " + strings.Join(v.Table.Name, ".") + v.Table.Path
}
