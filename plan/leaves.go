package plan

import (
	"fmt"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/storage"
)

// Table is a table or view of the catalog. Analysis replaces it.
type Table struct {
	Name   []string
	Origin expr.Origin
}

// Inputs implements [Node].
func (Table) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (t Table) WithInputs(...Node) Node { return t }

// Output implements [Node].
func (Table) Output() []expr.Column { return nil }

func (t Table) String() string { return "Table " + strings.Join(t.Name, ".") }

// Read is the files at some paths. Analysis replaces it with a [Scan].
type Read struct {
	// Format names the file format, or is empty to have the engine choose.
	Format string
	Paths  []string
	// Files take the place of Paths where those were listed already. Each is read up to its Size.
	Files []storage.Entry
	// Options are the format's own, with keys in lower case.
	Options map[string]string
}

// Inputs implements [Node].
func (Read) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (r Read) WithInputs(...Node) Node { return r }

// Output implements [Node].
func (Read) Output() []expr.Column { return nil }

func (r Read) String() string { return "Read " + fault.HidePasswords(strings.Join(r.Paths, ", ")) }

// Range is the bigint column "id", from Start up to End, which is left out.
type Range struct {
	Start, End, Step int64
	// Partitions is 0 for the engine's default.
	Partitions int
	// Column is set by analysis.
	Column expr.Column
}

// Inputs implements [Node].
func (Range) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (r Range) WithInputs(...Node) Node { return r }

// Output implements [Node].
func (r Range) Output() []expr.Column { return []expr.Column{r.Column} }

func (r Range) String() string { return fmt.Sprintf("Range %d to %d by %d", r.Start, r.End, r.Step) }

// Values is rows of constant expressions, which analysis makes literals. One row of no columns is the input of a
// SELECT with no FROM.
type Values struct {
	Rows [][]expr.Expr
	// Columns are set by analysis.
	Columns []expr.Column
}

// Inputs implements [Node].
func (Values) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (v Values) WithInputs(...Node) Node { return v }

// Output implements [Node].
func (v Values) Output() []expr.Column { return v.Columns }

func (v Values) String() string {
	return fmt.Sprintf("Values [%s], %s", list.Join(v.Columns), list.Count(len(v.Rows), "row"))
}
