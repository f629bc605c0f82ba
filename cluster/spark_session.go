package cluster

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
)

//go:embed shim.py
var shim string

// server is an engine's connection to Spark Connect, and its latest session there.
type server struct {
	mu     sync.Mutex
	client *connect.Client
	latest *session
}

// session is a session of the server whose executors have the program. It does not change once it is prepared.
type session struct {
	client *connect.Client
	// incarnation is the server's own name for the session.
	incarnation string
	cores       int
	python      string
	// program is the name under which the executors have the binary.
	program string
}

var sparkSettings = map[string]string{
	"spark.sql.broadcastTimeout":                            "-1",
	"spark.sql.adaptive.enabled":                            "false",
	"spark.sql.execution.arrow.useLargeVarTypes":            "false",
	"spark.sql.execution.pyspark.udf.hideTraceback.enabled": "true",

	// Blocks are large, so Spark must hold only a few at a time.
	"spark.sql.execution.arrow.maxBytesPerBatch":   "8m",
	"spark.sql.inMemoryColumnarStorage.batchSize":  "16",
	"spark.sql.inMemoryColumnarStorage.compressed": "false",

	// They are also few, so compiling a query costs more than it saves.
	"spark.sql.codegen.wholeStage":  "false",
	"spark.sql.codegen.factoryMode": "NO_CODEGEN",

	// With either on, Spark clones the session for each stage that it keeps, and with it the program.
	"spark.sql.sources.bucketing.autoBucketedScan.enabled":   "false",
	"spark.sql.adaptive.applyFinalStageShuffleOptimizations": "false",
}

// session returns the session for a job: the latest, or a new one if that has expired or the server was restarted.
func (s *server) session(job *exec.Job) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	incarnation, err := s.client.Set(job.Context(), sparkSettings)
	if errors.Is(err, connect.ErrExpired) {
		s.client, s.latest = s.client.Renewed(), nil
		incarnation, err = s.client.Set(job.Context(), sparkSettings)
	}
	if err != nil {
		return nil, err
	}
	if s.latest == nil || s.latest.incarnation != incarnation {
		next := &session{client: s.client, incarnation: incarnation}
		if err := next.prepare(job); err != nil {
			return nil, err
		}
		s.latest = next
	}
	return s.latest, nil
}

func (s *server) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client.Close()
}

// prepare finds out what the executors are, and ships the program.
func (s *session) prepare(job *exec.Job) error {
	platforms, err := s.probe(job.Context())
	if err != nil {
		return err
	}
	program, err := programFor(job.Settings.ClusterBinary, platforms)
	if err != nil {
		return err
	}
	name := "keel-" + strings.ToLower(rand.Text()[:12])
	if err := s.client.AddFile(job.Context(), name, packed(program)); err != nil {
		return err
	}
	s.cores, s.program = len(platforms), name
	return nil
}

var otherPython = regexp.MustCompile(`PYTHON_VERSION_MISMATCH\] Python in worker has different version:? (\d+\.\d+)`)

// probe returns a platform for each of the cluster's cores.
func (s *session) probe(ctx context.Context) (platforms []string, err error) {
	for s.python = "3.12"; ; {
		everyCore := connect.SQL("SELECT %s, 0 AS task FROM range(100000) "+
			"WHERE pmod(monotonically_increasing_id(), 1L << 33) = 0", blockColumns(0, "0"))
		platforms = nil
		err = s.blocks(ctx, s.mapped(everyCore, "", nil), func(b block) error {
			platforms = append(platforms, string(b.data))
			return nil
		})
		if err == nil {
			return platforms, nil
		}
		switch match := otherPython.FindStringSubmatch(err.Error()); {
		case match != nil && match[1] != s.python:
			s.python = match[1]
		case strings.Contains(strings.ToLower(err.Error()), "pyarrow"), strings.Contains(err.Error(), "Cannot run program"):
			return nil, fault.New("CLUSTER_LACKS_PYARROW",
				"the executors need Python and pyarrow, through which Spark hands blocks to Keel. "+
					"Install them, or point PYSPARK_PYTHON at a Python that has it. %w", err)
		default:
			return nil, err
		}
	}
}

func (s *session) mapped(input *connect.Relation, program string, stage []byte) *connect.Relation {
	return input.Mapped(connect.Python{Source: shim, Arguments: [][]byte{[]byte(program), stage}, Version: s.python,
		Inputs: strings.Split(blockNames+", task", ", "), Output: blockSQL})
}

func (s *session) blocks(ctx context.Context, rows *connect.Relation, use func(block) error) error {
	return s.client.Run(ctx, rows.Rows(), func(record arrow.Record) error { return eachBlock(record, use) })
}

func (s *session) do(ctx context.Context, plan *connect.Plan) error {
	return s.client.Run(ctx, plan, func(arrow.Record) error { return nil })
}

func (s *session) run(ctx context.Context, w wave, use func(block) error) (kept string, err error) {
	input, err := s.input(ctx, w)
	if err != nil {
		return "", err
	}
	rows := s.mapped(input, s.program, w.envelope)
	if w.isKept {
		if kept, err = s.keep(ctx, rows); err != nil {
			return kept, err
		}
		rows = connect.SQL("SELECT * FROM %s WHERE port = %d", kept, controlPort)
	}
	return kept, s.blocks(ctx, rows, use)
}

func (s *session) read(ctx context.Context, kept string, use func(block) error) error {
	return s.blocks(ctx, connect.SQL("SELECT * FROM %s WHERE port = %d", kept, rowsPort), use)
}

// newViewName returns a name that no session has. Spark's cache is shared, and dropping a view evicts those of that
// name from every session.
func newViewName() string { return "keel_" + strings.ToLower(rand.Text()) }

// keep has the executors store a relation's rows when they are first computed, and returns a view of them. Spark
// computes again what it loses.
func (s *session) keep(ctx context.Context, rows *connect.Relation) (view string, _ error) {
	view = newViewName()
	if err := s.do(ctx, rows.AsView(view)); err != nil {
		return view, err
	}
	return view, s.do(ctx, connect.SQL("CACHE LAZY TABLE %s OPTIONS ('storageLevel' 'DISK_ONLY')", view).Rows())
}

func (s *session) drop(views []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for _, view := range slices.Backward(views) {
		_ = s.do(ctx, connect.SQL("DROP VIEW IF EXISTS %s", view).Rows()) // the session's end drops it at the latest
	}
}
