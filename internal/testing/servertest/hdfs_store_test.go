package servertest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/hdfsstore"
	"github.com/keel/keel/io/storage"
)

const smallBlocks = "spark.hadoop.dfs.blocksize=1m"

func requireIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
}

func namesIn(t *testing.T, store storage.Store, folder string) []string {
	t.Helper()
	return list.Map(must(store.List(t.Context(), folder)), func(e storage.Entry) string { return path.Base(e.Name) })
}

func TestHDFSBehavesAsADisk(t *testing.T) {
	ctx := t.Context()
	type disk interface {
		storage.Store
		storage.Renamer
		storage.FolderMaker
	}
	for root, store := range map[string]disk{useHDFS(t): hdfsstore.New(), t.TempDir() + "/new": storage.Local{}} {
		_, statErr := store.Stat(ctx, root)
		_, listErr := store.List(ctx, root)
		_, openErr := store.Open(ctx, root)
		for _, err := range []error{statErr, listErr, openErr, store.Delete(ctx, root), store.MakeFolder(ctx, root+"/a"),
			store.Rename(ctx, root+"/a", root+"/b")} {
			requireIs(t, err, fs.ErrNotExist)
		}
		put(t, store, root+"/a/b c+%2F é", []byte("old and long"))
		put(t, store, root+"/a/b c+%2F é", []byte("new"))
		put(t, store, root+"/empty", nil)
		put(t, store, root+"/x/y/target", []byte("replaced"))
		check(t, store.Rename(ctx, root+"/a/b c+%2F é", root+"/x/y/target"))
		check(t, store.Rename(ctx, root+"/x", root+"/moved/x"))
		got := string(contentOf(t, store, root+"/moved/x/y/target")) + string(contentOf(t, store, root+"/empty"))
		if got != "new" {
			t.Errorf("%s holds %q", root, got)
		}
		requireIs(t, store.MakeFolder(ctx, root+"/a"), fs.ErrExist)
		requireIs(t, store.Delete(ctx, root+"/moved"), fs.ErrExist)
		requireIs(t, store.CreateIfAbsent(ctx, root+"/empty", []byte("no")), fs.ErrExist)
		check(t, store.Delete(ctx, root+"/a"))
		check(t, store.MakeFolder(ctx, root+"/made"))
		aborted := must(store.Create(withSettings(t, smallBlocks), root+"/aborted"))
		must(aborted.Write(noise(3 << 19)))
		aborted.Abort()
		if got := namesIn(t, store, root+"/"); !slices.Equal(got, []string{"empty", "made", "moved"}) {
			t.Errorf("%s holds %q", root, got)
		}
		if _, err := store.List(ctx, root+"/empty"); err == nil {
			t.Errorf("%s listed a file", root)
		}
	}
}

func TestHDFSReadsAnyRangesAtOnce(t *testing.T) {
	name, store, spill := useHDFS(t)+"/large", hdfsstore.New(), t.TempDir()
	content := noise(5<<20 + 77)
	w := must(store.Create(withSettings(t, smallBlocks, "keel.spill.folder="+spill), name))
	for piece := range slices.Chunk(content, 300_001) {
		must(w.Write(piece))
		check(t, w.(storage.Pauser).Pause())
	}
	check(t, w.Close())
	if left := must(os.ReadDir(spill)); len(left) > 0 {
		t.Errorf("%v is left in the spill folder", left)
	}
	file := must(store.Open(t.Context(), name))
	var readers sync.WaitGroup
	for seed := range uint64(8) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 12 {
				from, p := random.IntN(len(content)), make([]byte, 1+random.IntN(1<<random.IntN(23)))
				want := content[from:min(from+len(p), len(content))]
				n, err := file.ReadAt(p, int64(from))
				if !bytes.Equal(p[:n], want) || errors.Is(err, io.EOF) != (n < len(p)) {
					t.Errorf("%d bytes from %d gave %d, or others, and %v", len(p), from, n, err)
				}
			}
		})
	}
	readers.Wait()
	version := file.(storage.Versioned).Version()
	if listed := must(store.List(t.Context(), strings.TrimSuffix(name, "large")))[0]; listed.Version != version {
		t.Errorf("the version is %q when listed, and %q when opened", listed.Version, version)
	}
	// The old blocks linger for a moment, so a read may give the old bytes or fail, and must not give the new ones.
	put(t, store, name, content[1:])
	p := make([]byte, 1<<20)
	if _, err := file.ReadAt(p, 0); err == nil && !bytes.Equal(p, content[:len(p)]) {
		t.Error("a file that was replaced gave other bytes")
	}
	if must(store.Stat(t.Context(), name)).Version == version {
		t.Error("a file that was replaced has the same version")
	}
}

func TestHDFSListingHasEveryPage(t *testing.T) {
	root, store := useHDFS(t), hdfsstore.New()
	var want []string
	for i := range 120 { // tools/servers/hdfs lists 50 at a time
		want = append(want, fmt.Sprintf("%03d é", i))
		put(t, store, root+"/"+want[i], nil)
	}
	if got := namesIn(t, store, root); !slices.Equal(got, want) {
		t.Fatalf("listed %q", got)
	}
}

func TestHDFSLetsOneWriterWinAndKnowIt(t *testing.T) {
	root, observer := useHDFS(t), hdfsstore.New()
	var lost atomic.Int64
	ctx := withSettings(t, losingAnswers(t, 6, &lost)...)
	stores := []*hdfsstore.Store{hdfsstore.New(), hdfsstore.New(), hdfsstore.New(), hdfsstore.New()}
	var names []string
	for round := range 24 {
		names = append(names, fmt.Sprintf("%02d", round))
		name, outcomes := root+"/"+names[round], make([]error, 1+round%len(stores))
		var racers sync.WaitGroup
		for i := range outcomes {
			racers.Go(func() { outcomes[i] = stores[i].CreateIfAbsent(ctx, name, bytes.Repeat([]byte{byte(i)}, 1000)) })
		}
		// Whoever first sees the name sees all of the file, and the same file as in the end.
		var ended atomic.Bool
		go func() { racers.Wait(); ended.Store(true) }()
		first, err := observer.Stat(t.Context(), name)
		for wasOver := false; err != nil && !wasOver; first, err = observer.Stat(t.Context(), name) {
			wasOver = ended.Load()
		}
		racers.Wait()
		if last := must(observer.Stat(t.Context(), name)); first != last || first.Size != 1000 {
			t.Fatalf("the file was first %+v, and then %+v", first, last)
		}
		winner := contentOf(t, observer, name)[0]
		for i, err := range outcomes {
			if won := i == int(winner); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
				t.Fatalf("%d was stored, and %d got %v", winner, i, err)
			}
		}
	}
	if got := namesIn(t, observer, root); !slices.Equal(got, names) || lost.Load() < 10 {
		t.Errorf("after %d lost answers, the folder holds %q", lost.Load(), got)
	}
}

func TestHDFSRepeatsAFirstCallThatNoNamenodeAnswered(t *testing.T) {
	root := useHDFS(t)
	var lost atomic.Int64
	ctx := withSettings(t, throughProxies(t, func(number int) int {
		if number > 4 && lost.Add(1) <= 4 {
			return dropAnswer
		}
		return passAnswer
	})...)
	if err := hdfsstore.New().CreateIfAbsent(ctx, root+"/first", nil); err != nil || lost.Load() <= 4 {
		t.Errorf("after %d answers: %v", lost.Load(), err)
	}
}

func TestHDFSWriterThatDiesBlocksNobody(t *testing.T) {
	root, survivor := useHDFS(t), hdfsstore.New()
	// The writer's network fails for good after each of its calls in turn.
	for calls, finished := int64(1), false; !finished; calls++ {
		var answers atomic.Int64
		name, dying := fmt.Sprint(root, "/", calls), hdfsstore.New()
		var isArmed atomic.Bool
		ctx := withSettings(t, append(throughProxies(t, func(int) int {
			if isArmed.Load() && answers.Add(1) >= calls {
				return dropAnswer
			}
			return passAnswer
		}), "spark.hadoop.dfs.client.failover.max.attempts=1")...)
		must(dying.Stat(ctx, "hdfs:/"))
		isArmed.Store(true)
		finished = dying.CreateIfAbsent(ctx, name, []byte("first")) == nil
		err := survivor.CreateIfAbsent(t.Context(), name, []byte("second"))
		got := string(contentOf(t, survivor, name))
		if !(got == "second" && err == nil && !finished || got == "first" && errors.Is(err, fs.ErrExist)) {
			t.Fatalf("after %d calls the file holds %q, and the second writer got %v", calls, got, err)
		}
	}
	// Nor does the lease of a file that is left open keep it from being replaced.
	abandoned := must(hdfsstore.New().Create(withSettings(t, smallBlocks), root+"/open"))
	must(abandoned.Write(noise(1 << 20)))
	put(t, survivor, root+"/open", []byte("second"))
	requireError(t, abandoned.Close(), root+"/open")
	if got := string(contentOf(t, survivor, root+"/open")); got != "second" {
		t.Errorf("the file holds %.20q", got)
	}
}

func TestHDFSHasOneNameForAPlace(t *testing.T) {
	useHDFS(t)
	store := hdfsstore.New()
	for _, name := range []string{
		"hdfs:/tmp/x", "hdfs:///tmp/x/", "HDFS://KEEL/tmp//y/../x", "hdfs://" + namenodeAddress(t, 2) + "/tmp/x",
	} {
		if got := must(store.Canonical(t.Context(), name)); got != "hdfs://keel/tmp/x" {
			t.Errorf("%s is %s", name, got)
		}
	}
}
