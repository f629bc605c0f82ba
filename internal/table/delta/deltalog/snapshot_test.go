package deltalog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

func TestFolderWithoutTable(t *testing.T) {
	log := newLog(t)
	put(t, log, LogFolder+"/.draft-1", "{")
	s := must(log.Latest())(t)
	requireEqual(t, s.Version, -1)
	requireEqual(t, len(must(s.Files())(t)), 0)
	requireEqual(t, must(log.Exists())(t), false)
	_, err := log.At(0)
	requireClass(t, err, "DELTA_MISSING_DELTA_TABLE")
}

func TestReplay(t *testing.T) {
	for _, c := range []struct{ name, commits, want string }{
		{"a remove", "+a,+b;-a", "b"},
		{"an add after a remove", "+a;-a;+a", "a"},
		{"a new vector, removed first", "+a;-a,+a x", "aix"},
		{"a new vector, added first", "+a x;+a y,-a x", "aiy"},
		{"a remove of another vector", "+a x;-a", "aix"},
		{"a vector taken back", "+a;-a,+a x;-a x,+a", "a"},
		{"spellings of one path", "+/t/a%20b,+file:///t/c,+d%3De;-file:/t/a%20b,-/t/c,-d=e", ""},
	} {
		commits := strings.Split(c.commits, ";")
		for checkpointed := -1; checkpointed < len(commits); checkpointed++ {
			t.Run(fmt.Sprint(c.name, " ", checkpointed), func(t *testing.T) {
				log := newLog(t)
				for version, actions := range commits {
					lines := list.Map(strings.Split(actions, ","), func(a string) string {
						return line(map[byte]string{'+': "add", '-': "remove"}[a[0]], a[1:])
					})
					put(t, log, commitName(int64(version)), append(lines, protocolLine, metadataLine, `{"novel":{}}`)...)
					if version == checkpointed {
						check(t, must(log.Latest())(t).WriteCheckpoint())
					}
				}
				requireFiles(t, log, c.want)
			})
		}
	}
}

func TestRandomHistoriesMatchAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	log := newTable(t, checkpointIntervalKey, "4")
	live, dead := map[string]*File{"a": files("a")[0], "b": files("b")[0]}, map[Key]bool{}
	var history []string
	for version := range 30 {
		history = append(history, spell(sortedValues(live)))
		var change Transaction
		for _, name := range list.Pick([]string{"a", "b", "c", "d", "e"}, random.Perm(5)[:2]) {
			old, file := live[name], files(name)[0]
			if old != nil {
				change.Removes, dead[old.Key()] = append(change.Removes, old), true
				file.DeletionVector = &DeletionVector{StorageType: "i", PathOrInline: fmt.Sprint(version)}
			}
			delete(live, name)
			if random.IntN(3) > 0 {
				change.Adds, live[name] = append(change.Adds, file), file
				delete(dead, file.Key())
			}
		}
		commit(t, log, change)
		got := map[Key]bool{}
		for _, tombstone := range must(must(log.Latest())(t).Tombstones())(t) {
			got[tombstone.Key()] = true
		}
		if !maps.Equal(got, dead) {
			t.Fatalf("version %d has the tombstones %v, not %v", version+1, got, dead)
		}
	}
	for version, want := range history {
		requireEqual(t, spell(must(must(log.At(int64(version)))(t).Files())(t)), want)
	}
}

func TestCheckpointCarriesAllOver(t *testing.T) {
	const stats = `{"numRecords":3,"minValues":{"id":1,"v":"a"},"maxValues":{"id":2,"v":"b"},"nullCount":{"id":0,"v":1},` +
		`"tightBounds":false}`
	for name, pairs := range map[string][]string{
		"classic": nil, "V2": {checkpointPolicyKey, "v2"}, "structs": {statsAsJSONKey, "false", statsAsStructKey, "true"},
	} {
		t.Run(name, func(t *testing.T) {
			log := newTable(t, pairs...)
			file := &File{
				Path: "c%20d", PartitionValues: PartitionValues{"p": ""}, Size: 7, ModificationTime: 8, Stats: stats,
				Tags: map[string]string{"k": "v"}, BaseRowID: new(int64(9)), DefaultRowCommitVersion: new(int64(0)),
				DeletionVector: &DeletionVector{"u", "x", new(int32(1)), 34, 1}, ClusteringProvider: "liquid",
			}
			commit(t, log, Transaction{Adds: []*File{file}, Removes: files("a"), Txns: []Txn{{AppID: "app", Version: 5}}})
			put(t, log, commitName(2), `{"domainMetadata":{"domain":"kept","configuration":"{}"}}`,
				`{"domainMetadata":{"domain":"gone","removed":true}}`, `{"remove":{"path":"b","deletionTimestamp":1}}`)
			before := must(log.Latest())(t)
			check(t, before.WriteCheckpoint())
			for version := range int64(3) {
				check(t, log.Dir.Remove(commitName(version)))
			}
			after := must(log.Latest())(t)
			tombstones := must(after.Tombstones())(t)
			for _, pair := range [][2]any{
				{must(after.Files())(t), []*File{file}}, {after.Protocol, before.Protocol}, {after.Metadata, before.Metadata},
				{after.Txns(), before.Txns()}, {sortedValues(after.domains), []Domain{{"kept", "{}", false}}},
				{list.Map(tombstones, func(t *Tombstone) string { return t.Path }), []string{"a"}},
			} {
				if !reflect.DeepEqual(pair[0], pair[1]) {
					t.Errorf("got %+v, want %+v", pair[0], pair[1])
				}
			}
			requireEqual(t, strings.HasPrefix(string(must(log.Dir.Read(lastCheckpoint))(t)), `{"version":2,`), true)
			requireEqual(t, commit(t, log, Transaction{Adds: files("e")}), 3)
		})
	}
}

func TestCheckpointsOfOtherKinds(t *testing.T) {
	// partOf returns a checkpoint of another table, which has one file.
	partOf := func(name string) string {
		other := newLog(t)
		put(t, other, commitName(0), protocolLine, metadataLine, line("add", name))
		check(t, must(other.Latest())(t).WriteCheckpoint())
		return string(must(other.Dir.Read(checkpointName(0, "parquet")))(t))
	}
	x, y := partOf("x"), partOf("y")
	log := newLog(t)
	put(t, log, commitName(0), protocolLine, metadataLine, line("add", "a"))
	put(t, log, commitName(1), line("add", "b"))
	put(t, log, lastCheckpoint, `{"version":77`)
	put(t, log, fmt.Sprintf("%s/%020d.%020d.compacted.json", LogFolder, 0, 1), line("add", "never"))
	put(t, log, checkpointName(1, "parquet"), x[:len(x)/2])
	put(t, log, checkpointName(1, "0000000002.0000000002.parquet"), y)
	put(t, log, checkpointName(1, "0000000001.0000000003.parquet"), x)
	requireFiles(t, log, "a b")
	put(t, log, checkpointName(1, "0000000001.0000000002.parquet"), x)
	requireFiles(t, log, "x y")

	put(t, log, sidecarFolder+"/one two.parquet", y)
	put(t, log, checkpointName(5, "80a083e8-7026-4e79-81be-64bd76c43a11.json"), `{"checkpointMetadata":{"version":5}}`,
		protocolLine, metadataLine, fmt.Sprintf(`{"sidecar":{"path":"one%%20two.parquet","sizeInBytes":%d}}`, len(y)))
	put(t, log, commitName(6), line("add", "z"))
	requireFiles(t, log, "y z")
	check(t, log.Dir.Remove(sidecarFolder+"/one two.parquet"))
	_, err := must(log.Latest())(t).Files()
	requireClass(t, err, classDamaged, "one two.parquet")
}

func TestDamagedLogsAreRefused(t *testing.T) {
	whole := protocolLine + "\n" + metadataLine
	for _, c := range []struct {
		commits     []string
		class, word string
	}{
		{[]string{whole, "-", line("add", "a")}, classGap, "version 1"},
		{[]string{"-", whole}, classGap, "version 0"},
		{[]string{protocolLine}, "DELTA_STATE_RECOVER_ERROR", "metadata"},
		{[]string{metadataLine}, "DELTA_STATE_RECOVER_ERROR", "protocol"},
		{[]string{whole, ""}, classDamaged, "empty"},
		{[]string{whole, `{"add":{"path":"a"`}, classDamaged, "1.json"},
		{[]string{whole, `{"add":{"size":1}}`}, classDamaged, "path"},
		{[]string{whole, `{"add":{"path":"a"},"protocol":{"minReaderVersion":9}}`}, classDamaged, "more than one"},
		{[]string{whole, `{"protocol":{"minReaderVersion":4}}`}, "DELTA_INVALID_PROTOCOL_VERSION", "version 4"},
		{[]string{whole, `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["catalogManaged"]}}`},
			"DELTA_UNSUPPORTED_FEATURES_FOR_READ", "catalogManaged"},
		{[]string{strings.Replace(whole, "long", "geometry", 1)}, "UNSUPPORTED_FEATURE", "geometry"},
		{[]string{strings.Replace(whole, "parquet", "orc", 1)}, "UNSUPPORTED_FEATURE", "orc"},
		{[]string{strings.Replace(whole, "{}", `{\"__COLLATIONS\":{\"id\":\"icu.de\"}}`, 1)}, "UNSUPPORTED_FEATURE", "de"},
		{[]string{strings.Replace(whole, "{}", `{\"delta.typeChanges\":[{\"fromType\":\"string\",\"toType\":\"long\"}]}`, 1)},
			"DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA", "string"},
	} {
		log := newLog(t)
		for version, content := range c.commits {
			if content != "-" {
				put(t, log, commitName(int64(version)), content)
			}
		}
		s, err := log.Latest()
		if err == nil {
			_, err = s.Files()
		}
		requireClass(t, err, c.class, c.word)
	}
}

func setTime(t testing.TB, log Log, name string, at time.Time) {
	check(t, os.Chtimes(log.Dir.Path(name), at, at))
}

func TestTimesRiseWithVersions(t *testing.T) {
	log := newTable(t)
	for version, millis := range []int64{5000, 4000, 9000} {
		if version > 0 {
			commit(t, log, Transaction{})
		}
		setTime(t, log, commitName(int64(version)), time.UnixMilli(millis))
	}
	timeline := must(log.Latest())(t).Timeline()
	for millis, want := range map[int64]int64{4999: -1, 5000: 0, 5001: 1, 8999: 1, 9000: 2, 1e12: 2} {
		requireEqual(t, must(timeline.NewestAt(time.UnixMilli(millis)))(t), want)
	}
}

func TestInCommitTimestamps(t *testing.T) {
	log := newTable(t)
	ahead := time.Now().Add(time.Hour).Truncate(time.Second)
	setTime(t, log, commitName(0), ahead)
	base := must(log.Latest())(t)
	commit(t, log, Transaction{Adds: files("c")})
	setTime(t, log, commitName(1), ahead.Add(time.Second))
	d := must(base.SetProperties(properties(commitTimesKey, "true"), nil))(t)
	requireEqual(t, must(Transaction{Base: base, Definition: d}.Commit())(t), 2)
	commit(t, log, Transaction{})

	last, first := must(log.Latest())(t), ahead.UnixMilli()+1001
	requireEqual(t, last.number(commitTimesVersionKey, 0), 2)
	requireEqual(t, last.number(commitTimesTimeKey, 0), first)
	requireEqual(t, must(last.Timeline().Time(3))(t).UnixMilli(), first+1)
	requireEqual(t, must(last.Timeline().NewestAt(time.UnixMilli(first)))(t), 2)
	requireEqual(t, must(last.Timeline().NewestAt(time.UnixMilli(first-1)))(t), 1)
	requireEqual(t, strings.HasPrefix(string(must(log.Dir.Read(commitName(3)))(t)), `{"commitInfo":`), true)
}

func TestLogExpiresUpToACheckpoint(t *testing.T) {
	for cleans, want := range map[string]int64{"true": 3, "false": 0} {
		log := newTable(t, checkpointIntervalKey, "3", logRetentionKey, "interval 1 week", logCleanupKey, cleans)
		for version := range 8 {
			commit(t, log, Transaction{Adds: files(fmt.Sprint("c", version))})
		}
		old := time.Now().Add(-10 * day)
		checksum := strings.Replace(commitName(1), "json", "crc", 1)
		for _, name := range []string{sidecarFolder + "/old", sidecarFolder + "/new", checksum} {
			put(t, log, name, "{}")
		}
		setTime(t, log, sidecarFolder+"/old", old)
		for version := range int64(6) {
			setTime(t, log, commitName(version), old)
		}
		requireEqual(t, commit(t, log, Transaction{}), 9)
		found := must(log.list())(t)
		requireEqual(t, found.all[0].version, want)
		requireEqual(t, found.commits[0].version, want)
		requireEqual(t, len(must(must(log.At(want))(t).Files())(t)), 2+int(want))
		requireEqual(t, must(log.Dir.Exists(sidecarFolder+"/old"))(t), want == 0)
		requireEqual(t, must(log.Dir.Exists(sidecarFolder+"/new"))(t), true)
		_, err := log.At(want - 1)
		requireClass(t, err, "DELTA_VERSION_NOT_FOUND", fmt.Sprintf("from %d to 9", want))
	}
}

func TestPaths(t *testing.T) {
	const name = "p=a b%25+é:#?/x.parquet"
	requireEqual(t, EncodePath(name), "p=a%20b%2525%2B%C3%A9%3A%23%3F/x.parquet")
	for _, c := range [][3]string{
		{"/t", EncodePath(name), "/t/" + name}, {"t", "a+b", "t/a+b"}, {"/t", "file:/u/a%20b", "/u/a b"},
		{"file:///t", "/u/a", "file:///u/a"}, {"s3://b/t", "s3a://c/a", "s3://c/a"}, {"s3://b/t", "/u/a", "s3://b/u/a"},
		{"hdfs://n:1/t", "hdfs://n:1/u/a", "hdfs://n:1/u/a"}, {"/t", "s3%3A/b/a", "/t/s3:/b/a"},
		{"s3://b/t", "file:/u/a", ""}, {"/t", "s3://b/a", ""}, {"/t", "file://host/a", ""},
	} {
		var log Log
		log.Dir.Root = c[0]
		if got, err := log.Locate(c[1]); got != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%s in %s is %q, %v, and not %q", c[1], c[0], got, err, c[2])
		}
	}
}

func TestPartitionValues(t *testing.T) {
	zone := time.FixedZone("", 3600)
	for _, c := range []struct {
		t     types.Type
		value types.Value
		texts []string
	}{
		{types.String, types.TextValue("null"), []string{"null"}},
		{types.String, types.Value{}, []string{""}},
		{types.Boolean, types.BoolValue(true), []string{"true"}},
		{types.Float, types.FloatValue(float64(float32(0.1))), []string{"0.1"}},
		{types.Decimal(20, 9), types.IntValue(-1), []string{"-0.000000001", "-1E-9"}},
		{types.Date, types.IntValue(-1), []string{"1969-12-31"}},
		{types.Timestamp, types.IntValue(1), []string{"1970-01-01T00:00:00.000001Z", "1970-01-01 01:00:00.000001"}},
		{types.TimestampNTZ, types.IntValue(1500000), []string{"1970-01-01 00:00:01.500000", "1970-01-01 00:00:01.5"}},
	} {
		columns := types.Schema{field("a", types.Int), field("p", c.t)}
		s := must(Define(Spec{Columns: columns, Partitions: []string{"P"}}))(t).Schema
		requireEqual(t, must(s.SpellPartition([]types.Value{c.value}))(t)["p"], c.texts[0])
		for _, text := range c.texts {
			got := must(s.ParsePartition(&File{PartitionValues: PartitionValues{"p": text}}, zone))(t)
			if !slices.EqualFunc(got, []types.Value{c.value}, types.Value.Equal) {
				t.Errorf("%s %q is %v, not %v", c.t, text, got, c.value)
			}
		}
	}
}

func TestPlainAddsAreReadAsAnyOther(t *testing.T) {
	var parser jsontext.Parser
	for members, isPlain := range map[string]bool{
		`"path":"a\u00e9\ud83d\ude00\/","size":7,"modificationTime":8,"dataChange":true,"tags":null`: true,
		`"path":"a","partitionValues":{"p\"":"\\","q":""},"stats":"{\"numRecords\":1}"`:              true,

		`"path":"a","partitionValues":{"p":null}`: false, `"path":"a","deletionVector":{}`: false, `"size":1`: false,
		`"path":"a","modificationTime":-1`: false, `"path":"a"}}{"add":{"path":"b"`: false,
	} {
		text := []byte(`{"add":{` + members + `}}`)
		got := parsePlainAdd(&parser, text)
		if want, _ := parseAction(text); (got != nil) != isPlain || isPlain && !reflect.DeepEqual(got, want.Add) {
			t.Errorf("%s gives %+v, and not %+v", text, got, want.Add)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(protocolLine + "\n" + metadataLine + "\n" + line("add", "a x") + "\n" + line("remove", "b"))
	for _, name := range []string{"mapped_by_id", "deletion_vectors"} {
		first, second := "../testdata/"+name+"/table/"+commitName(0), "../testdata/"+name+"/table/"+commitName(1)
		f.Add(string(must(os.ReadFile(first))(f)) + string(must(os.ReadFile(second))(f)))
	}
	f.Fuzz(func(t *testing.T, content string) {
		log := newLog(t)
		put(t, log, commitName(0), content)
		s, err := log.Latest()
		if err != nil {
			return
		}
		before, err := s.Files()
		if err != nil {
			return
		}
		var stats Stats
		for _, file := range before {
			_, _ = s.Schema.ParsePartition(file, time.UTC)
			_, _ = log.Locate(file.Path)
			if file.DeletionVector != nil {
				_, _ = log.LocateVector(file.DeletionVector)
			}
			stats.Parse(file)
			for at := range s.Schema.Columns {
				if leaf, ok := s.Schema.Leaf(at, nil); ok {
					stats.Bounds(leaf)
				}
			}
		}
		_, _ = s.Evolve(append(s.Schema.Logical(), field("added", types.Int)))
		if s.WriteCheckpoint() == nil {
			check(t, log.Dir.Remove(commitName(0)))
			requireFiles(t, log, spell(before))
		}
	})
}
