package sqlio

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
)

// Target is the table of one write.
type Target struct {
	db *sql.DB
	// server is nil if the db is the caller's.
	server  *server
	dialect dialect
	// quoted is the table's name in statements, and name in errors.
	quoted, name string
	mode         output.Mode
	batchRows    int
}

// NewTarget returns the table that to.Path names in a database.
func NewTarget(ctx context.Context, db *sql.DB, to write.Target) (*Target, error) {
	for _, key := range slices.Sorted(maps.Keys(to.Options)) {
		if key != "batchsize" {
			return nil, fault.New("INVALID_OPTIONS", "there is no option %q for writing a database, only batchsize", key)
		}
	}
	t := &Target{db: db, name: fault.HidePasswords(to.Path)}
	set := option.NewSet(to.Options)
	t.configure(to, set)
	if err := set.Err(); err != nil {
		return nil, err
	}
	return t, t.locate(ctx, to.Path)
}

// OpenTarget returns the table that a URL and its options name, as they do for [Open]. The caller must close it.
func OpenTarget(ctx context.Context, to write.Target) (*Target, error) {
	var paths []string
	if to.Path != "" {
		paths = []string{to.Path}
	}
	s, set, err := newServer(paths, to.Options)
	if err != nil {
		return nil, err
	}
	name, _ := set.Lookup("table", "dbtable")
	name = strings.TrimSpace(name)
	_, hasQuery := set.Lookup("query")
	if hasQuery || !tableName().MatchString(name) || strings.TrimSpace(set.Text("dbtable", name)) != name {
		set.Fail(fault.New("INVALID_OPTIONS", "name one table of %s to write, as in ?table=name", s.place))
	}
	t := &Target{server: s, name: name + " of " + s.place}
	t.configure(to, set)
	if err := set.Finish(option.WritingDatabase); err != nil {
		return nil, err
	}
	if t.db, err = sql.Open(s.driver, s.address); err != nil {
		return nil, t.explain(ctx, err)
	}
	if err := t.locate(ctx, name); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close closes the connections that [OpenTarget] made.
func (t *Target) Close() { _ = t.db.Close() }

func (t *Target) configure(to write.Target, set *option.Set) {
	const usualBatchRows = 1000 // as in Spark
	t.mode = to.Mode
	t.batchRows = set.Count("batchsize", usualBatchRows)
	switch {
	case t.batchRows < 1:
		set.Refuse("batchsize", "a number of rows, from 1", fmt.Sprint(t.batchRows))
	case to.HasLayout() || to.Mode == output.OverwriteLeaves:
		set.Fail(fault.Unsupported("partitions, buckets, splits or sorted files in a write to a database"))
	case to.Format != "" && !strings.EqualFold(to.Format, Format):
		set.Fail(fault.New("INVALID_OPTIONS", "the format of a database is %s, and not %s", Format, to.Format))
	}
}

func (t *Target) locate(ctx context.Context, name string) (err error) {
	if t.dialect, err = dialectOf(ctx, t.db); err != nil {
		return t.explain(ctx, err)
	}
	t.quoted, err = t.dialect.quoteTable(name)
	return err
}

// MayBlock reports whether an open transaction could keep an analyzed plan from its rows, which must then all be
// computed first. The user's code in the plan may need the pool's last connection. A read may wait for the write's
// locks or, in PostgreSQL, behind a third party that does.
func (t *Target) MayBlock(root plan.Node) bool {
	return t.dialect != postgres || t.db.Stats().MaxOpenConnections > 0 || readsDatabase(root)
}

func readsDatabase(root plan.Node) (reads bool) {
	algebra.Walk(root, func(node plan.Node) {
		switch node := node.(type) {
		case plan.Scan:
			_, isTable := node.Dataset.(*table)
			reads = reads || isTable
		case cache.Scan:
			reads = reads || readsDatabase(node.Snapshot.Plan)
		}
	})
	return reads
}

// refusal is a server's answer to a statement, as PostgreSQL's drivers give it.
type refusal interface {
	error
	SQLState() string
}

// explain wraps only a server's refusal. A driver's own error may hold the address.
func (t *Target) explain(ctx context.Context, err error) error {
	if _, isOwn := errors.AsType[*fault.Error](err); isOwn || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if answer, ok := errors.AsType[refusal](err); ok && t.hide(answer) == answer.Error() {
		return fault.New("FAILED_JDBC", "cannot write %s: %w", t.name, answer)
	}
	return fault.New("FAILED_JDBC", "cannot write %s: %s", t.name, t.hide(err))
}

func (t *Target) hide(err error) string {
	// Where the address is malformed, no rule finds the password in what pgx quotes of it.
	if strings.Contains(err.Error(), "cannot parse `") {
		return "the driver cannot parse the address of the database"
	}
	if t.server != nil {
		return t.server.hide(err)
	}
	return restOfPassword().ReplaceAllString(fault.HidePasswords(err.Error()), "lookup ***@")
}

// restOfPassword is what follows an @ in a password, which a driver takes for the start of the host's name.
var restOfPassword = lazy.Regexp(`lookup .*@`)
