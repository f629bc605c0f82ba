package delta_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/table"
)

var vacuumAll = table.Vacuum{Retain: new(time.Duration(0)), Force: true}

func filesUnder(t testing.TB, folder string) (names []string) {
	must(0, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, "_delta_log/") {
			names = append(names, name)
		}
		return err
	}))(t)
	return names
}

// plant makes files that are a month old.
func plant(t testing.TB, folder string, names ...string) {
	old := time.Now().Add(-30 * 24 * time.Hour)
	for _, name := range names {
		name = filepath.Join(folder, name)
		must(0, os.MkdirAll(filepath.Dir(name), 0o777))(t)
		must(0, os.WriteFile(name, []byte("x"), 0o666))(t)
		must(0, os.Chtimes(name, old, old))(t)
	}
}

// backdate makes a table's commits and removals older than any clock says. It drops the checkpoints, which have times.
func backdate(t testing.TB, path string) {
	for _, name := range must(filepath.Glob(path + "/_delta_log/*.parquet"))(t) {
		must(0, os.Remove(name))(t)
	}
	removal := regexp.MustCompile(`"deletionTimestamp":\d+`)
	for _, name := range must(filepath.Glob(path + "/_delta_log/*.json"))(t) {
		content := removal.ReplaceAll(must(os.ReadFile(name))(t), []byte(`"deletionTimestamp":1`))
		must(0, os.WriteFile(name, content, 0o666))(t)
		must(0, os.Chtimes(name, time.Unix(1, 0), time.Unix(1, 0)))(t)
	}
}

// commitFiles adds and removes files by their paths in the log.
func commitFiles(t testing.TB, log deltalog.Log, adds, removes []string) {
	change := deltalog.Transaction{Base: must(log.Latest())(t)}
	for _, path := range adds {
		change.Adds = append(change.Adds, &deltalog.File{Path: path})
	}
	for _, path := range removes {
		change.Removes = append(change.Removes, &deltalog.File{Path: path})
	}
	must(change.Commit())(t)
}

func TestVacuumLeavesWhatTheLastVersionReads(t *testing.T) {
	engine, path := start(t), sparkTable(t, "deletion_vectors")
	backdate(t, path)
	before := filesUnder(t, path)
	_, err := engine.VersionedTable(path).Vacuum(t.Context(), 167*time.Hour)
	requireRefusal(t, err, "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT")
	dry := vacuumAll
	dry.DryRun = true
	foreseen := must(engine.VersionedTable(path).VacuumWith(t.Context(), dry))(t)
	if got := filesUnder(t, path); !slices.Equal(got, before) {
		t.Fatalf("a refusal or a dry run left only %q", got)
	}
	freed := must(engine.VersionedTable(path).VacuumWith(t.Context(), vacuumAll))(t)
	// Each of the two partitions has a file, and each file a vector of another commit.
	if left := filesUnder(t, path); len(left) != 4 || freed != foreseen || freed.Files != len(before)-4 {
		t.Errorf("the vacuum freed %+v, its dry run %+v, and it left %q", freed, foreseen, left)
	}
	requireText(t, engine, about(path, "SELECT * FROM {t}"), sparkRows(t, "deletion_vectors", 7)...)
}

func TestVacuumStaysWithinTheTablesData(t *testing.T) {
	path, outside := sparkTable(t, "constraints"), filepath.ToSlash(t.TempDir())
	own := filesUnder(t, path)
	kept := []string{
		"_keel/a", ".hidden", "_other/a", "inner/_delta_log/0.json", "inner/a", "inner/deep/a", "metadata/a",
		"a b", "raw%20name", "dotted", "absolute", "moved", "around", "real/linked", "target",
	}
	plant(t, path, append(kept, "stray", ".stray.crc", "p=1/stray", "_change_data/p=1/stray")...)
	plant(t, outside, "removed", "folder/a")
	for link, target := range map[string]string{"out": outside + "/folder", "alias": "real", "pointer": "target"} {
		if err := os.Symlink(target, filepath.Join(path, link)); err != nil {
			t.Skip("this needs symbolic links: ", err)
		}
		kept = append(kept, link)
	}
	escape := filepath.ToSlash(must(filepath.Rel(path, outside))(t)) + "/removed"
	commitFiles(t, logOf(t, path), []string{
		"a%20b", "raw%20name", "./x/../dotted", "file:" + deltalog.EncodePath(path) + "/absolute",
		"hdfs://elsewhere/t/moved", "../constraints/around", "alias/linked", "pointer",
	}, []string{escape, outside + "/removed", "out/a"})

	must(start(t).VersionedTable(path).VacuumWith(t.Context(), vacuumAll))(t)
	want, got := slices.Sorted(slices.Values(append(kept, own...))), slices.Sorted(slices.Values(filesUnder(t, path)))
	if !slices.Equal(got, want) {
		t.Errorf("the vacuum left %q\nand not %q", got, want)
	}
	if got := filesUnder(t, outside); len(got) != 2 {
		t.Errorf("outside the table it left %q", got)
	}
}

func TestVacuumKeepsWhatWasRemovedWithinTheRetention(t *testing.T) {
	path := sparkTable(t, "constraints")
	log, own := logOf(t, path), filesUnder(t, path)
	plant(t, path, "removed", "stray")
	must(0, os.WriteFile(path+"/staged", nil, 0o666))(t)
	commitFiles(t, log, []string{"removed"}, nil)
	commitFiles(t, log, nil, []string{"removed"})
	// With no retention of its own, the table's checkpoint forgets the tombstone.
	base := must(log.Latest())(t)
	forgetful := must(base.SetProperties(map[string]string{"delta.deletedFileRetentionDuration": "0 hours"}, nil))(t)
	must(deltalog.Transaction{Base: base, Definition: forgetful}.Commit())(t)
	must(0, must(log.Latest())(t).WriteCheckpoint())(t)

	must(start(t).VersionedTable(path).Vacuum(t.Context(), time.Hour))(t)
	if got, want := filesUnder(t, path), slices.Concat(own, []string{"removed", "staged"}); !slices.Equal(got, want) {
		t.Errorf("the vacuum left %q, and not %q", got, want)
	}
}

func TestVacuumChecksWriterFeatures(t *testing.T) {
	path := sparkTable(t, "constraints")
	plant(t, path, "stray")
	const protocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["novel"]}}`
	must(0, os.WriteFile(path+"/_delta_log/00000000000000000003.json", []byte(protocol), 0o666))(t)
	_, err := start(t).VersionedTable(path).VacuumWith(t.Context(), vacuumAll)
	requireRefusal(t, err, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE")
	must(os.Stat(path + "/stray"))(t)
}
