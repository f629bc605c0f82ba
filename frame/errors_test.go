package frame_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
)

func TestAClassMatchesOnlyWholeParts(t *testing.T) {
	err := fmt.Errorf("wrapped: %w", &frame.Error{Class: "CAST_OVERFLOW_IN_TABLE_INSERT.SUB"})
	for class, want := range map[frame.ErrorClass]bool{
		"CAST_OVERFLOW_IN_TABLE_INSERT": true, "CAST_OVERFLOW_IN_TABLE_INSERT.SUB": true,
		frame.ErrCastOverflow: false, "CAST_OVERFLOW_IN_TABLE_INSERT.S": false, "SUB": false, "": false,
	} {
		requireSame(t, string(class), errors.Is(err, class), want)
	}
}

// declaredClasses returns the values of the constants in errors.go.
func declaredClasses(t *testing.T) (classes []frame.ErrorClass) {
	file := succeed(parser.ParseFile(token.NewFileSet(), "errors.go", nil, 0))(t)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "ErrorClass" {
			class := succeed(strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value))(t)
			classes = append(classes, frame.ErrorClass(class))
		}
	}
	return classes
}

func TestTheEngineRaisesEachClassThatHasAConstant(t *testing.T) {
	const (
		spill     = "SET keel.test.forceSpill=true; SELECT * FROM range(100000) ORDER BY -id"
		organized = "CREATE TABLE o USING organized OPTIONS (key 'id') AS SELECT 1 AS id;"
	)
	scripts := map[frame.ErrorClass]string{
		frame.ErrParseSyntax:              "SELEC 1",
		frame.ErrUnresolvedColumn:         "SELECT x FROM range(1)",
		frame.ErrUnresolvedRoutine:        "SELECT f(1)",
		frame.ErrAmbiguousReference:       "SELECT id FROM range(1), range(1)",
		frame.ErrDatatypeMismatch:         "SELECT array(1) + 1",
		frame.ErrUnsupportedFeature:       "GRANT ALL",
		frame.ErrTableOrViewNotFound:      "SELECT * FROM t",
		frame.ErrTableOrViewAlreadyExists: "CREATE TABLE t (a int); CREATE TABLE t (a int)",
		frame.ErrPathNotFound:             "SELECT * FROM parquet.`$/missing`",
		frame.ErrFailedReadFile:           "SELECT * FROM parquet.`$/bad.parquet`",
		frame.ErrDivideByZero:             "SELECT 1 / id FROM range(1)",
		frame.ErrArithmeticOverflow:       "SELECT id + 9223372036854775807 FROM range(2)",
		frame.ErrNumericValueOutOfRange:   "SELECT CAST(100 AS decimal(2,0))",
		frame.ErrCastInvalidInput:         "SELECT CAST('x' AS int)",
		frame.ErrCastOverflow:             "SELECT CAST(1000 AS tinyint)",
		frame.ErrMalformedRecord:          "SELECT from_json('{', 'a int', map('mode', 'FAILFAST'))",
		frame.ErrNotNullViolation:         "CREATE TABLE t (a int NOT NULL); INSERT INTO t VALUES (NULL)",
		frame.ErrMergeCardinalityViolation: organized +
			"MERGE INTO o USING range(2) s ON o.id > s.id - 1 WHEN MATCHED THEN UPDATE SET id = 1",
		frame.ErrTableVersionNotFound: organized + "SELECT * FROM o VERSION AS OF 2",
		frame.ErrIncompatibleTableChanges: organized +
			"ALTER TABLE o ADD COLUMN a int; RESTORE o TO VERSION AS OF 1; SELECT * FROM table_changes('o', 1)",
		frame.ErrUserRaised:            "SELECT raise_error('no')",
		frame.ErrUnableToAcquireMemory: "SELECT size(collect_list(id)) FROM range(100000000)",
		frame.ErrSpillFailed:           "SET keel.spill.folder=`$/bad.parquet/spill`;" + spill,
		frame.ErrSpillLimitExceeded:    "SET keel.spill.limit=1;" + spill,
	}
	actions := map[frame.ErrorClass]func(t *testing.T, e *frame.Engine, root string) error{
		frame.ErrPathAlreadyExists: func(t *testing.T, e *frame.Engine, root string) error {
			_, err := e.Range(0, 1).Write(t.Context(), root)
			return err
		},
		frame.ErrExtensionFailed: func(t *testing.T, e *frame.Engine, _ string) error {
			return e.Range(0, 1).Pipe(nil).Run(t.Context())
		},
		frame.ErrNestedAction: func(t *testing.T, e *frame.Engine, _ string) error {
			nested := func([]int64) ([]int64, error) { return frame.Collect[int64](t.Context(), e.Range(0, 1)) }
			return e.Range(0, 1).Apply(extend.Groups([]string{"id"}, nested)).Run(t.Context())
		},
		frame.ErrCommitInterrupted: func(t *testing.T, _ *frame.Engine, _ string) error {
			const journal = `{"version":1,"moves":[{"from":"_keel-write-killed/1","to":"new"}]}`
			root := tree(t, "old:a", "_keel-write-killed/1:b", "_keel-write-killed/_commit:"+journal,
				"_keel-commit/_keel-write-killed:")
			requireNoError(t, os.Chtimes(root+"/_keel-commit/_keel-write-killed", time.Time{}, time.Now().Add(-time.Hour)))
			_, err := linesOf(engineOn(t, readOnly{}), root, nil).Count(t.Context())
			return err
		},
	}
	classes := declaredClasses(t)
	requireSame(t, "the number of constants", len(classes), len(scripts)+len(actions))
	for _, class := range classes {
		t.Run(string(class), func(t *testing.T) {
			root := tree(t, "bad.parquet:PAR1 is not enough")
			e := startWatched(t, "spark.sql.warehouse.dir="+t.TempDir(), "keel.memory=32m").Engine
			var err error
			if action := actions[class]; action != nil {
				err = action(t, e, root)
			} else {
				err = e.Exec(t.Context(), strings.ReplaceAll(scripts[class], "$", root))
			}
			if !errors.Is(err, class) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// The limit is the one that docs/partitions.md and docs/settings.md give.
func TestTheMostPartitionsWorkAndMoreAreRefused(t *testing.T) {
	const most = 1_048_576
	e := startWatched(t)
	rows := e.Range(0, 3)
	sizes := partitionSizes(t, rows.Repartition(most, "id"))
	requireSame(t, "the number of partitions", len(sizes), most)

	schemaError := func(df frame.DataFrame) error {
		_, err := df.Schema(t.Context())
		return err
	}
	for name, ask := range map[string]func(n int) error{
		"Repartition":        func(n int) error { return schemaError(rows.Repartition(n)) },
		"RepartitionByRange": func(n int) error { return schemaError(rows.RepartitionByRange(n, "id")) },
		"Coalesce":           func(n int) error { return schemaError(rows.Coalesce(n)) },
		"RangeBy":            func(n int) error { return schemaError(e.RangeBy(0, 3, 1, n)) },
		"a hint":             func(n int) error { return schemaError(rows.Hint("repartition", n)) },
		"a setting": func(n int) error {
			return startWatched(t).Exec(t.Context(), fmt.Sprint("SET spark.sql.shuffle.partitions=", n))
		},
	} {
		if err := ask(most); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := ask(most + 1); err == nil || !strings.Contains(err.Error(), strconv.Itoa(most)) {
			t.Errorf("%s: got %v for one too many", name, err)
		}
	}
}
