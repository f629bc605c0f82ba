package frame

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/sql/session"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// library joins an engine to its session: it is the engine's [logical.Catalog], and the session's [session.Host].
type library struct {
	engine  *Engine
	session *session.Session
}

func newLibrary(e *Engine, outside catalog.Catalog) *library {
	l := &library{engine: e}
	l.session = session.New(l, outside)
	return l
}

func (l *library) Table(job *exec.Job, name []string) (plan.Node, error) {
	return l.session.Catalog().Table(job, name)
}

func (l *library) Variable(name []string) (expr.Expr, bool) {
	return l.session.Catalog().Variable(name)
}

func (l *library) Routine(job *exec.Job, name []string) (*logical.Routine, error) {
	return l.session.Catalog().Routine(job, name)
}

func (l *library) History(job *exec.Job, table logical.TableName, feature string) (logical.History, error) {
	return l.session.Catalog().History(job, table, feature)
}

func (l *library) ParseTableName(text string) (logical.TableName, error) {
	return l.session.Catalog().ParseTableName(text)
}

func (l *library) ParseType(text string, semantics *settings.Semantics) (types.Type, error) {
	return parser.ParseTypeOrSchema(text, semantics)
}

func (l *library) Job(ctx context.Context, name string, work func(*exec.Job) error) error {
	return l.engine.job(ctx, name, work)
}

func (l *library) Analyze(job *exec.Job, root plan.Node) (plan.Node, error) {
	return l.engine.analyze(job, root)
}

func (l *library) Explain(job *exec.Job, root plan.Node, mode string) (string, error) {
	return l.engine.explain(job, root, mode)
}

func (l *library) Collect(job *exec.Job, root plan.Node) (schema types.Schema, rows [][]types.Value, err error) {
	if root, err = l.engine.prepare(job, root); err != nil {
		return nil, nil, err
	}
	return l.collectPrepared(job, root)
}

func (l *library) collectPrepared(job *exec.Job, root plan.Node) (_ types.Schema, rows [][]types.Value, _ error) {
	parts, err := gather(job, l.engine.runner, root, func(batch *vector.Batch) ([][]types.Value, error) {
		part := make([][]types.Value, batch.Len)
		for row := range part {
			for _, column := range batch.Columns {
				part[row] = append(part[row], column.Value(row))
			}
		}
		return part, nil
	})
	for _, part := range parts {
		rows = append(rows, part...)
	}
	return plan.SchemaOf(root.Output()), rows, err
}

func (l *library) Write(job *exec.Job, root plan.Node) (output.Manifest, error) {
	root, err := l.engine.prepare(job, root)
	if err != nil {
		return output.Manifest{}, err
	}
	return l.engine.runner.Write(job, root)
}

func (l *library) Cache(source plan.Node) *cache.Cache { return l.engine.caches.New(source) }

func (l *library) Tables() plans.Engine             { return l.engine.tables() }
func (l *library) Configuration() settings.Settings { return l.engine.configuration().Settings }
func (l *library) Settings() map[string]string      { return l.engine.Settings() }
func (l *library) Get(key string) (string, error)   { return l.engine.Get(key) }
func (l *library) Set(key, value string) error      { return l.engine.Set(key, value) }
func (l *library) Reset(keys ...string) error       { return l.engine.Reset(keys...) }
