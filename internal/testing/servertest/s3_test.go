package servertest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/s3store"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
)

// newStore returns a store that reaches the server through a proxy, and a folder that is new.
func newStore(t *testing.T, choose func(*http.Request) mishap) (*s3store.Store, string) {
	t.Helper()
	direct := server(t, "KEEL_TEST_S3")
	nowhere := filepath.Join(t.TempDir(), "none")
	for key, value := range map[string]string{
		"AWS_ENDPOINT_URL": newProxy(t, direct, choose), "AWS_ENDPOINT_URL_S3": "",
		"AWS_ACCESS_KEY_ID": "keel", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": nowhere, "AWS_SHARED_CREDENTIALS_FILE": nowhere,
	} {
		t.Setenv(key, value)
	}
	client := s3.New(s3.Options{
		BaseEndpoint: new(direct.String()), Region: "us-east-1", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("keel", "test-secret", ""),
	})
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("keel")})
	_, exists := errors.AsType[*types.BucketAlreadyOwnedByYou](err)
	if !exists && !strings.Contains(fmt.Sprint(err), "BucketAlreadyExists") {
		check(t, err)
	}
	return s3store.New(), fmt.Sprint("s3://keel/", t.Name(), time.Now().UnixNano())
}

func healthy(*http.Request) mishap { return none }

func engineOn(t *testing.T, store storage.Store) *frame.Engine {
	t.Helper()
	return newEngine(t, frame.WithStore("s3", store), frame.WithStore("s3a", store))
}

func put(t *testing.T, store storage.Store, name string, content []byte) {
	t.Helper()
	w := must(store.Create(t.Context(), name))
	must(w.Write(content))
	check(t, w.Close())
}

func TestLargeObjectsSurviveABadNetwork(t *testing.T) {
	var parts atomic.Int64
	choose := nowAndThen(3)
	store, root := newStore(t, func(r *http.Request) mishap {
		if r.URL.Query().Has("partNumber") {
			parts.Add(1)
		}
		return choose(r)
	})
	content := make([]byte, 21<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	put(t, store, root+"/large", content)
	if parts.Load() < 2 {
		t.Errorf("it was sent in %d parts", parts.Load())
	}
	file := must(store.Open(t.Context(), root+"/large"))
	whole := make([]byte, len(content)+1)
	if n, err := file.ReadAt(whole, 0); !errors.Is(err, io.EOF) || !bytes.Equal(whole[:n], content) {
		t.Fatalf("read %d bytes, or others, with %v", n, err)
	}
	if !bytes.Equal(must(io.ReadAll(io.NewSectionReader(file, 77, 3<<20))), content[77:][:3<<20]) {
		t.Fatal("small reads gave other bytes")
	}
	put(t, store, root+"/large", content[1:])
	_, err := file.ReadAt(whole[:10], 10<<20)
	requireError(t, err, "replaced")
}

func TestListingHasEveryPage(t *testing.T) {
	store, root := newStore(t, healthy)
	var want []string
	for i := range 1100 {
		want = append(want, fmt.Sprintf("%s/%04d +%%2F é", root, i))
		check(t, store.CreateIfAbsent(t.Context(), want[i], nil))
	}
	put(t, store, root+"/z/below", nil)
	entries := must(store.List(t.Context(), root+"/"))
	got := list.Map(entries, func(e storage.Entry) string { return e.Name })
	if !slices.Equal(got, append(want, root+"/z")) || !entries[1100].IsFolder {
		t.Fatalf("listed %d names, from %q", len(got), got[0])
	}
	_, statErr := store.Stat(t.Context(), root+"/0")
	_, openErr := store.Open(t.Context(), root+"/0")
	for _, err := range []error{statErr, openErr, store.Delete(t.Context(), root+"/0")} {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing name gave %v", err)
		}
	}
}

func TestOnePutWinsAndKnowsIt(t *testing.T) {
	store, root := newStore(t, nowAndThen(4))
	for round := range 12 {
		name, outcomes := fmt.Sprint(root, "/", round), make([]error, 1+round%4)
		var racers sync.WaitGroup
		for i := range outcomes {
			racers.Go(func() { outcomes[i] = store.CreateIfAbsent(t.Context(), name, []byte{byte(i)}) })
		}
		racers.Wait()
		winner := must(io.ReadAll(io.NewSectionReader(must(store.Open(t.Context(), name)), 0, 9)))[0]
		for i, err := range outcomes {
			if won := i == int(winner); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
				t.Fatalf("%d was stored, and %d got %v", winner, i, err)
			}
		}
	}
}

const events = "SELECT id, element_at(array('a b', 'c+d', 'e/é', NULL), int(id % 4) + 1) kind, " +
	"id % 3 day, md5(string(id)) text FROM range(30000)"

func TestSplitsMatchLocalOnes(t *testing.T) {
	store, root := newStore(t, nowAndThen(13))
	e, local := engineOn(t, store), t.TempDir()
	for _, format := range []string{"parquet", "csv", "arrow"} {
		var folders [][]string
		for _, base := range []string{local, root} {
			// The first write leaves a folder that the second must replace.
			base += "/" + format
			must(e.SQL("SELECT 1 id, 'old' kind").Write(t.Context(), base, frame.PartitionBy("kind"), frame.Format(format)))
			must(e.SQL(events).Limit(1).Write(t.Context(), base,
				frame.PartitionBy("kind", "day"), frame.Format(format), frame.Overwrite()))
			manifest := must(e.SQL(events).SplitBy(expr.Col("kind"), expr.Col("day")).
				Write(t.Context(), base+"/kind={kind}/day={day}", frame.Format(format), frame.Overwrite()))
			folders = append(folders, list.Map(manifest.Outputs, func(o frame.Output) string {
				return fmt.Sprint(path.Dir(strings.TrimPrefix(o.Files[0].Path, base)), len(o.Files), o.Rows)
			}))
		}
		if !slices.Equal(folders[0], folders[1]) || len(folders[0]) != 12 {
			t.Fatalf("the outputs are %q here, and %q on S3", folders[0], folders[1])
		}
		remote := e.Read("", nil, strings.Replace(root, "s3:", "s3a:", 1)+"/"+format)
		requireSame(t, remote.Select("id", "kind", "day", "text").OrderBy("id"), e.SQL(events))
		got := must(remote.NumPartitions(t.Context()))
		if want := must(e.Read("", nil, local+"/"+format).NumPartitions(t.Context())); got != want {
			t.Errorf("there are %d partitions, and %d here", got, want)
		}
	}
	requireSame(t, e.ReadParquet(root+"/parq*/kind=a b/day=[01]").Select(expr.Count("*").As("n")), e.SQL("SELECT 5000 n"))
	_, err := e.Range(0, 1).Write(t.Context(), root+"/csv")
	requireError(t, err, "PATH_ALREADY_EXISTS")
}

func TestAServerThatStaysDownIsAnError(t *testing.T) {
	var isDown atomic.Bool
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	store, root := newStore(t, func(r *http.Request) mishap {
		if isDown.Load() && r.Method != http.MethodHead && !r.URL.Query().Has("list-type") && r.Method != http.MethodDelete {
			return unavailable
		}
		return none
	})
	e := engineOn(t, store)
	must(e.Range(0, 10).Write(t.Context(), root))
	isDown.Store(true)
	_, err := e.ReadParquet(root).Count(t.Context())
	requireError(t, err, root, "503")
	_, err = e.Range(0, 3).Write(t.Context(), root, frame.Overwrite())
	requireError(t, err, "503")
	isDown.Store(false)
	requireSame(t, e.ReadParquet(root).OrderBy("id"), e.Range(0, 10))
}

func TestRacingMergesMatchLocalOnesAndNoneIsLost(t *testing.T) {
	store, root := newStore(t, nowAndThen(17))
	engines := []*frame.Engine{engineOn(t, store), engineOn(t, s3store.New())}
	e, local := engines[0], t.TempDir()
	const rounds = 3
	for _, base := range []string{local, root} {
		layout := table.Layout{Key: []string{"id"}, OrderBy: "id", RowsPerFile: 300}
		must(e.SQL("SELECT id, 0L n FROM range(1000)").Organize(t.Context(), base, layout))
		for round := range rounds {
			var racers sync.WaitGroup
			for i, racer := range engines {
				racers.Go(func() {
					id := 2*round + i
					const changes = "SELECT * FROM VALUES (%dL, 1L, 'U'), (%dL, 0L, 'D'), (%dL, 2L, 'I') t(id, n, op)"
					feed := racer.SQL(fmt.Sprintf(changes, id, 500+id, 1000+id))
					if _, err := racer.OrganizedTable(base).Apply(t.Context(), feed, table.Feed{OpColumn: "op"}); err != nil {
						t.Error(err)
					}
				})
			}
			racers.Wait()
		}
		want := e.SQL("SELECT id, CASE WHEN id < 6 THEN 1 WHEN id >= 1000 THEN 2 ELSE 0 END n " +
			"FROM range(1006) WHERE id NOT BETWEEN 500 AND 505")
		requireSame(t, e.Read("", nil, base).OrderBy("id"), want)
		report := must(e.OrganizedTable(base).Verify(t.Context(), table.Check{}))
		if len(report.Problems) > 0 || report.Version != 1+2*rounds {
			t.Errorf("%s: %+v", base, report)
		}
		// Other programs go by the files alone.
		requireSame(t, e.Read("parquet", map[string]string{"pathGlobFilter": "*.parquet"}, base).OrderBy("id"), want)
	}
}

func TestAWarehouseOnS3(t *testing.T) {
	store, root := newStore(t, healthy)
	e := newEngine(t, frame.WithStore("s3", store), frame.WithSetting("spark.sql.warehouse.dir", root))
	check(t, e.Script(t.Context(), `CREATE TABLE t (a int, p int) USING csv PARTITIONED BY (p);
		INSERT INTO t VALUES (1, 1), (2, 2);
		INSERT OVERWRITE t PARTITION (p = 1) VALUES (3); CREATE TABLE u AS SELECT * FROM t; DROP TABLE t`,
		func(r frame.Result) error { return r.Discard(t.Context()) }))
	requireSame(t, e.SQL("SELECT * FROM u ORDER BY a"), e.SQL("SELECT * FROM VALUES (2, 2), (3, 1) t(a, p)"))
	if _, err := store.Stat(t.Context(), root+"/t"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the dropped table's folder gives %v", err)
	}
}
