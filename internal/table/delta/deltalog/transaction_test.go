package deltalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/keel/keel/io/storage"
)

func reading(partitions string) func(*File) bool {
	return func(f *File) bool { return strings.Contains(partitions, f.PartitionValues["p"]) }
}

func TestConflictRules(t *testing.T) {
	setting := func(key, value string) func(*Snapshot) *Definition {
		return func(s *Snapshot) *Definition { return must(s.SetProperties(properties(key, value), nil))(t) }
	}
	rewrite := Transaction{Reads: reading("a"), Removes: files("a"), Adds: files("a1")}
	compact := Transaction{Reads: reading("ab"), Removes: files("a"), Adds: files("a2"), Rearranges: true}
	for _, c := range []struct {
		name          string
		winner, loser Transaction
		redefine      func(*Snapshot) *Definition
		class         string
	}{
		{name: "two appends", winner: Transaction{Adds: files("a1")}, loser: Transaction{Adds: files("a2")}},
		{name: "an append after a rewrite", winner: rewrite, loser: Transaction{Adds: files("a2")}},
		{name: "an append elsewhere", winner: Transaction{Adds: files("b1")}, loser: rewrite},
		{name: "a delete elsewhere", winner: Transaction{Removes: files("b")}, loser: rewrite},
		{name: "a compaction after an append", winner: Transaction{Adds: files("a1")}, loser: compact},
		{name: "a compaction after a delete elsewhere", winner: Transaction{Removes: files("b")}, loser: compact},
		{name: "rows that only moved", winner: Transaction{Removes: files("b"), Adds: files("a2"), Rearranges: true},
			loser: rewrite},
		{name: "another application", winner: Transaction{Txns: []Txn{{AppID: "x"}}},
			loser: Transaction{Txns: []Txn{{AppID: "y"}}}},
		{name: "an append where it read", winner: Transaction{Adds: files("a2")}, loser: rewrite,
			class: "DELTA_CONCURRENT_APPEND"},
		{name: "a delete of what it read", winner: Transaction{Removes: []*File{{Path: "b"}}},
			loser: Transaction{Reads: func(f *File) bool { return f.PartitionValues["p"] == "b" }},
			class: "DELTA_CONCURRENT_DELETE_READ"},
		{name: "a rewrite after a compaction", winner: compact, loser: rewrite, class: "DELTA_CONCURRENT_DELETE_DELETE"},
		{name: "a compaction after a rewrite", winner: rewrite, loser: compact, class: "DELTA_CONCURRENT_DELETE_DELETE"},
		{name: "the same application", winner: Transaction{Txns: []Txn{{AppID: "x"}}},
			loser: Transaction{Txns: []Txn{{AppID: "x"}}}, class: "DELTA_CONCURRENT_TRANSACTION"},
		{name: "a property", redefine: setting("owner", "me"), class: "DELTA_METADATA_CHANGED"},
		{name: "a feature", redefine: setting("delta.feature.domainMetadata", "supported"), class: "DELTA_PROTOCOL_CHANGED"},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := newTable(t)
			c.loser.Base = must(log.Latest())(t)
			if c.redefine != nil {
				c.winner.Definition = c.redefine(c.loser.Base)
			}
			commit(t, log, Transaction{Adds: files("z")})
			commit(t, log, c.winner)
			version, err := c.loser.Commit()
			if c.class == "" {
				requireEqual(t, must(version, err)(t), 3)
				return
			}
			requireClass(t, err, c.class, "version 2")
			requireEqual(t, errors.Is(err, ErrConflict), true)
			requireEqual(t, must(log.Latest())(t).Version, 2)
		})
	}
}

func TestOnlyOneCreatesATable(t *testing.T) {
	log := newLog(t)
	change := Transaction{Base: must(log.Latest())(t), Definition: must(Define(Spec{Columns: plainColumns}))(t)}
	requireEqual(t, must(change.Commit())(t), 0)
	_, err := change.Commit()
	requireEqual(t, errors.Is(err, ErrConflict), true)
}

func TestRacingAppendsAllLand(t *testing.T) {
	const writers = 24
	log := newTable(t)
	base := must(log.Latest())(t)
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			_, err := Transaction{Base: base, Adds: files(fmt.Sprint("c", writer))}.Commit()
			return err
		})
	}
	check(t, group.Wait())
	last := must(log.Latest())(t)
	requireEqual(t, last.Version, writers)
	requireEqual(t, len(must(last.Files())(t)), 2+writers)
}

// meddling is a store whose first put of a commit is done by a function, which is given the true one.
type meddling struct {
	storage.Local
	instead func(put func() error) error
}

func (m *meddling) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	put := func() error { return m.Local.CreateIfAbsent(ctx, name, content) }
	instead := m.instead
	if instead == nil {
		return put()
	}
	m.instead = nil
	return instead(put)
}

func TestPutsThatGoWrong(t *testing.T) {
	lost := errors.New("no answer")
	cleanedUp := func(t *testing.T, log Log) {
		commit(t, log, Transaction{Adds: files("d")})
		commit(t, log, Transaction{})
		check(t, must(log.Latest())(t).WriteCheckpoint())
		check(t, errors.Join(log.Dir.Remove(commitName(0)), log.Dir.Remove(commitName(1))))
	}
	for _, c := range []struct {
		name    string
		instead func(t *testing.T, log Log, put func() error) error
		version int64
		err     error
		want    string
	}{
		{"its answer is lost", func(_ *testing.T, _ Log, put func() error) error { return errors.Join(put(), lost) },
			1, nil, "a b c"},
		{"its repeat is refused", func(_ *testing.T, _ Log, put func() error) error {
			return errors.Join(put(), fs.ErrExist)
		}, 1, nil, "a b c"},
		{"it may yet arrive", func(*testing.T, Log, func() error) error { return lost }, 0, ErrUnknownOutcome, "a b"},
		{"another writer is first", func(t *testing.T, log Log, put func() error) error {
			commit(t, log, Transaction{Adds: files("d")})
			return put()
		}, 2, nil, "a b c d"},
		{"its version expires meanwhile", func(t *testing.T, log Log, put func() error) error {
			cleanedUp(t, log)
			return put()
		}, 0, ErrUnknownOutcome, "a b d"},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := newTable(t)
			faulty := log
			faulty.Dir.Store = &meddling{instead: func(put func() error) error { return c.instead(t, log, put) }}
			version, err := Transaction{Base: must(faulty.Latest())(t), Adds: files("c")}.Commit()
			if version != c.version || !errors.Is(err, c.err) {
				t.Fatalf("got version %d and %v, want %d and %v", version, err, c.version, c.err)
			}
			requireFiles(t, log, c.want)
		})
	}
	t.Run("its version has expired", func(t *testing.T) {
		log := newTable(t)
		base := must(log.Latest())(t)
		cleanedUp(t, log)
		_, err := Transaction{Base: base, Adds: files("c")}.Commit()
		requireEqual(t, errors.Is(err, ErrConflict), true)
		requireEqual(t, must(log.Dir.Exists(commitName(1)))(t), false)
	})
	t.Run("its table is another one", func(t *testing.T) {
		log := newTable(t)
		base := must(log.Latest())(t)
		put(t, log, commitName(0), protocolLine, metadataLine)
		_, err := Transaction{Base: base, Adds: files("c")}.Commit()
		requireEqual(t, errors.Is(err, ErrConflict), true)
	})
}

func TestFailedCheckpointLeavesTheCommit(t *testing.T) {
	log := newTable(t, checkpointIntervalKey, "1")
	store := &meddling{}
	store.instead = func(put func() error) error {
		store.instead = func(func() error) error { return errors.New("the disk is full") }
		return put()
	}
	log.Dir.Store = store
	requireEqual(t, commit(t, log, Transaction{Adds: files("c")}), 1)
	requireEqual(t, len(must(log.list())(t).checkpoints), 0)
	requireFiles(t, log, "a b c")
}

func TestAppendOnly(t *testing.T) {
	log := newTable(t, appendOnlyKey, "true")
	_, err := Transaction{Base: must(log.Latest())(t), Removes: files("a")}.Commit()
	requireClass(t, err, "DELTA_CANNOT_MODIFY_APPEND_ONLY")
	commit(t, log, Transaction{Removes: files("a"), Adds: files("a1"), Rearranges: true})
	requireFiles(t, log, "a1 b")
}

func TestWritersRefuseByName(t *testing.T) {
	for name, change := range map[string][2]string{
		"rowTracking":         {`"minWriterVersion":2`, `"minWriterVersion":7,"writerFeatures":["invariants","rowTracking"]`},
		"version 8":           {`"minWriterVersion":2`, `"minWriterVersion":8`},
		"identityColumns":     {"{}", `{\"delta.identity.start\":1}`},
		"allowColumnDefaults": {"{}", `{\"CURRENT_DEFAULT\":\"1\"}`},
		"invariant":           {"{}", `{\"delta.invariants\":\"{}\"}`},
	} {
		log := newLog(t)
		put(t, log, commitName(0), strings.Replace(protocolLine+"\n"+metadataLine, change[0], change[1], 1))
		if _, err := (Transaction{Base: must(log.Latest())(t)}).Commit(); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a refusal of %s", err, name)
		}
	}
}
