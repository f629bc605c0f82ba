package output_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func TestEveryRowReachesItsOutput(t *testing.T) {
	shapes := []struct {
		name   string
		sorted bool
		key    func(id int) int
	}{
		{"no keys", true, nil},
		{"sorted", true, func(id int) int { return id / 9_001 }},
		{"sorted and small", true, func(id int) int { return id / 777 }},
		{"few", false, func(id int) int { return id % 3 }},
		{"hot", false, func(id int) int { return max(id%100-60, 0) }},
		{"clustered", false, func(id int) int { return id / 20_000 }},
		{"more than buckets", false, func(id int) int { return id % 2 * (id % 2300) }},
	}
	for seed := range 3 * len(shapes) {
		shape, r := shapes[seed%len(shapes)], testkit.NewRandom(seed)
		t.Run(fmt.Sprint(shape.name, seed), func(t *testing.T) {
			root := t.TempDir()
			c := &trial{path: root, threads: 1 + r.IntN(4)}
			c.budget = testkit.OneOf[int64](r, 32<<20, 1<<30)
			c.spill = r.IntN(4) == 0
			c.Stores, c.Sorted = mounts.Stores{"": unsynced{}}, shape.sorted
			c.MaxFileRows, c.MaxFileBytes = testkit.OneOf[int64](r, 0, 0, 5000), testkit.OneOf[int64](r, 0, 0, 50_000)
			rows := 0
			for range 1 + r.IntN(4) {
				var sizes []int
				for range r.IntN(12) {
					sizes = append(sizes, testkit.OneOf(r, 0, 1, 300, 5000, 40_000))
					rows += sizes[len(sizes)-1]
				}
				c.partitions = append(c.partitions, sizes)
			}
			if shape.key != nil {
				c.path, c.keyType, c.key = root+"/{k}", types.Int, func(id int) any { return shape.key(id) }
			}
			want := map[string][]int{}
			for id := range rows {
				folder := ""
				if shape.key != nil {
					folder = fmt.Sprint(shape.key(id))
				}
				want[folder] = append(want[folder], id)
			}

			manifest := c.mustWrite(t)
			got := idsByFolder(t, root)
			for _, ids := range got {
				if !shape.sorted {
					slices.Sort(ids)
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("the rows differ, in %d folders of %d", len(got), len(want))
			}
			if manifest.Rows != int64(rows) {
				t.Errorf("the manifest has %d rows, want %d", manifest.Rows, rows)
			}
			for _, o := range manifest.Outputs {
				if !shape.sorted && c.MaxFileRows+c.MaxFileBytes == 0 && len(o.Files) != 1 {
					t.Errorf("%s has %d files", o.Folder, len(o.Files))
				}
				for _, file := range o.Files {
					content, err := os.ReadFile(file.Path)
					if err != nil || int64(len(content)) != file.Bytes || int64(strings.Count(string(content), "\n")) != file.Rows {
						t.Fatalf("%+v does not describe its file: %v", file, err)
					}
					if 0 < c.MaxFileRows && c.MaxFileRows < file.Rows || 0 < c.MaxFileBytes && c.MaxFileBytes < file.Bytes {
						t.Errorf("%+v is too large", file)
					}
				}
			}
		})
	}
}

func TestNoRowsStillMakeAFile(t *testing.T) {
	manifest := (&trial{path: t.TempDir()}).mustWrite(t)
	if len(manifest.Outputs) != 1 || len(manifest.Outputs[0].Files) != 1 {
		t.Errorf("got %+v", manifest)
	}
}

func keyed(path string, keyType types.Type, keys ...any) *trial {
	key := func(id int) any { return keys[id] }
	return &trial{path: path, partitions: [][]int{{len(keys)}}, keyType: keyType, key: key}
}

func TestFolderNames(t *testing.T) {
	texts := []any{"a b", "я", "a/b", "..", "%2F", "x=y", "_tmp", "", nil, "%null", "a\n\xff"}
	for _, c := range []struct {
		template string
		keyType  types.Type
		keys     []any
		want     []string
	}{
		{"{k}", types.String, texts,
			[]string{"a b", "я", "a%2Fb", "%2E.", "%252F", "x%3Dy", "%5Ftmp", "%empty", "%null", "%25null", "a%0A%FF"}},
		{"k={k}", types.String, []any{"a b", "a/b", "..", nil},
			[]string{"k=a b", "k=a%2Fb", "k=..", "k=__HIVE_DEFAULT_PARTITION__"}},
		{"{k}", types.Double, []any{0.0, math.Copysign(0, -1), math.NaN(), -math.NaN(), 1e10},
			[]string{"0.0", "-0.0", "NaN", "NaN", "1.0E10"}},
		{"k={k}", types.Timestamp, []any{1_500_000}, []string{"k=1970-01-01 00%3A00%3A01.5"}},
		{"{{v{k}}}/data", types.Date, []any{1}, []string{"{v1970-01-02}/data"}},
	} {
		root, want := t.TempDir(), map[string][]int{}
		for id, folder := range c.want {
			want[folder] = append(want[folder], id)
		}
		write := keyed(root+"/"+c.template, c.keyType, c.keys...)
		write.mustWrite(t)
		if got := idsByFolder(t, root); !reflect.DeepEqual(got, want) || write.warnings != nil {
			t.Errorf("%s: got %v and the warnings %q, want %v", c.template, got, write.warnings, want)
		}
	}
}

func TestBadLayoutsAreRefusedAndLeaveNothing(t *testing.T) {
	for _, c := range []struct {
		template, class string
		keyType         types.Type
		key             any
	}{
		{"{k", "INVALID_PATH_TEMPLATE", types.Int, 1},
		{"{}", "INVALID_PATH_TEMPLATE", types.Int, 1},
		{"{k}/../x", "INVALID_PATH_TEMPLATE", types.Int, 1},
		{"id={k}", "INVALID_PATH_TEMPLATE", types.Int, 1},
		{"k={k}/K={k}", "COLUMN_ALREADY_EXISTS", types.Int, 1},
		{"{k}", "INVALID_PARTITION_COLUMN_DATA_TYPE", types.Array(types.Int), []any{1}},
		{"{k}", "INVALID_FOLDER_NAME", types.String, strings.Repeat("/", 86)},
	} {
		root := t.TempDir()
		if _, err := keyed(root+"/new/out/"+c.template, c.keyType, c.key).write(t); !fault.HasClass(err, c.class) {
			t.Errorf("%s: got %v, want %s", c.template, err, c.class)
		}
		if left := snapshot(t, root); len(left) != 1 {
			t.Errorf("%s left %v", c.template, slices.Collect(maps.Keys(left)))
		}
	}
}
