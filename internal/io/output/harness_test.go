package output_test

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// lines is a format that holds the first column, a bigint, one value a line.
type lines struct{ text []byte }

func (*lines) Extension() string                       { return ".txt" }
func (*lines) Header() []byte                          { return nil }
func (*lines) Footer([]any) []byte                     { return nil }
func (*lines) NewEncoder(*memory.Scope) output.Encoder { return &lines{} }
func (l *lines) Size() int                             { return len(l.text) }

func (l *lines) Append(batch *vector.Batch) error {
	for _, id := range vector.Values[int64](batch.Columns[0].Flat()) {
		l.text = append(strconv.AppendInt(l.text, id, 10), '\n')
	}
	return nil
}

func (l *lines) Finish(scope *memory.Scope) (output.Block, error) {
	data, err := memory.Alloc[byte](scope, len(l.text))
	copy(data, l.text)
	l.text = l.text[:0]
	return output.Block{Data: data, Rows: int64(strings.Count(string(data), "\n"))}, err
}

// trial is a write of the columns id and k. It is its own plan's source and runner.
type trial struct {
	output.Request
	path string
	// first is the first id. Each of the partitions holds the sizes of its morsels.
	first      int
	partitions [][]int
	keyType    types.Type
	key        func(id int) any
	// hook is called before each morsel.
	hook func(morsel int, cancel func()) error

	threads int
	budget  int64
	spill   bool

	cancel   func()
	warnings []string
}

func (c *trial) Morsels() (partitions []int) {
	for p, sizes := range c.partitions {
		partitions = append(partitions, slices.Repeat([]int{p}, len(sizes))...)
	}
	return partitions
}

func (c *trial) Open(*exec.Worker) (exec.Reader, error) {
	sizes := slices.Concat(c.partitions...)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		if c.hook != nil {
			if err := c.hook(morsel, c.cancel); err != nil {
				return err
			}
		}
		first := c.first
		for _, size := range sizes[:morsel] {
			first += size
		}
		for ids := range slices.Chunk(vector.Sequence(nil, first, sizes[morsel]), vector.BatchRows) {
			err := out.Push(testkit.Batch(testkit.Vector(types.Long, list.Map(ids, func(id int32) any { return int(id) })...),
				testkit.Vector(c.keyType, list.Map(ids, func(id int32) any { return c.key(int(id)) })...)))
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func (c *trial) write(t *testing.T) (output.Manifest, error) {
	t.Helper()
	if c.key == nil {
		c.keyType, c.key = types.Int, func(id int) any { return id % 2 }
	}
	root := plan.Values{Columns: []expr.Column{{Name: "id", Type: types.Long}, {Name: "k", Type: c.keyType}}}
	template, err := output.ParseTemplate(c.path)
	if err != nil {
		return output.Manifest{}, err
	}
	keys := slices.Repeat([]int{1}, len(template.Keys()))
	if c.Layout, err = template.Bind(plan.SchemaOf(root.Columns), 2, keys); err != nil {
		return output.Manifest{}, err
	}
	c.NewFormat = func(types.Schema) (output.Format, error) { return &lines{}, nil }

	scheduler, config := exec.NewScheduler(max(c.threads, 1), max(c.budget, 32<<20)), settings.Default()
	var mu sync.Mutex
	scheduler.OnEvent = func(e eventlog.Event) {
		mu.Lock()
		defer mu.Unlock()
		if e.Event == "warning" {
			c.warnings = append(c.warnings, e.Message)
		}
	}
	config.ForceSpill = c.spill
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.cancel = cancel
	job := scheduler.Start(ctx, "write", config)
	manifest, err := output.Write(job, plan.SchemaOf(root.Output()), c.Request, func(pending output.Pending) error {
		return pending.Stage(func(sink exec.Sink) error {
			return job.Run(exec.Stage{Pipelines: []exec.Pipeline{{Source: c}}, Sink: sink})
		})
	})
	job.End(err)
	if used := scheduler.Memory.Used(); used != 0 {
		t.Errorf("%d bytes are still in use", used)
	}
	scheduler.Memory.Trim()
	return manifest, err
}

func (c *trial) mustWrite(t *testing.T) output.Manifest {
	t.Helper()
	manifest, err := c.write(t)
	if err != nil {
		t.Fatal(err)
	}
	return manifest
}

// snapshot returns the content of each file below a folder, and "" for each folder, whose name then ends in a slash.
func snapshot(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimPrefix(path, root))
		if err != nil || entry.IsDir() {
			all[name+"/"] = ""
			return err
		}
		content, err := os.ReadFile(path)
		all[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// idsByFolder returns the ids that a reader finds in each folder, with files in order of name.
func idsByFolder(t *testing.T, root string) map[string][]int {
	t.Helper()
	all, ids := snapshot(t, root), map[string][]int{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !strings.HasSuffix(name, ".txt") {
			continue
		}
		folder := strings.TrimPrefix(path.Dir(name), "/")
		for line := range strings.FieldsSeq(all[name]) {
			id, _ := strconv.Atoi(line)
			ids[folder] = append(ids[folder], id)
		}
	}
	return ids
}

// unsynced is the local store without the cost of syncing.
type unsynced struct{ storage.Local }

func (unsynced) Sync(context.Context, string) error { return nil }

func (u unsynced) Create(ctx context.Context, name string) (storage.Writer, error) {
	w, err := u.Local.Create(ctx, name)
	return unsyncedWriter{w}, err
}

type unsyncedWriter struct{ storage.Writer }

func (w unsyncedWriter) Pause() error { return w.Writer.(storage.Pauser).Pause() }
func (w unsyncedWriter) Close() error { return w.Pause() }
