package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/io/storage"
)

// jsonFile is a commit, or a checkpoint in JSON. Its file actions are most of it, and are parsed only when needed.
type jsonFile struct {
	name      string
	others    []action
	fileLines [][]byte
}

func (l Log) readJSON(entry storage.Entry) (*jsonFile, error) {
	content, err := l.read(entry)
	if err != nil {
		return nil, err
	}
	file, err := splitJSON(entry.Name, content)
	if err != nil {
		return nil, l.damaged(entry.Name, err)
	}
	return file, nil
}

func splitJSON(name string, content []byte) (*jsonFile, error) {
	file := &jsonFile{name: name}
	for line := range bytes.Lines(content) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		isPlain := bytes.HasPrefix(line, []byte(`{"add":{`)) || bytes.HasPrefix(line, []byte(`{"remove":{`))
		if isPlain && bytes.HasSuffix(line, []byte("}}")) {
			file.fileLines = append(file.fileLines, line)
			continue
		}
		parsed, err := parseAction(line)
		if err != nil {
			return nil, err
		}
		file.others = append(file.others, parsed)
		if parsed.Add != nil || parsed.Remove != nil {
			file.fileLines = append(file.fileLines, line)
		}
	}
	if len(file.others)+len(file.fileLines) == 0 {
		return nil, errors.New("it is empty")
	}
	return file, nil
}

var errNoPath = errors.New("it has a file without a path")

func parseAction(line []byte) (a action, err error) {
	if err := json.Unmarshal(line, &a); err != nil {
		return a, err
	}
	if a.Add != nil && a.Add.Path == "" || a.Remove != nil && a.Remove.Path == "" ||
		a.Change != nil && a.Change.Path == "" {
		return a, errNoPath
	}
	return a, nil
}

func (l Log) readCommits(commits []logFile) ([]*jsonFile, error) {
	files := make([]*jsonFile, len(commits))
	return files, l.Dir.Job.IO(len(commits), func(_ context.Context, i int) (err error) {
		files[i], err = l.readJSON(commits[i].Entry)
		return err
	})
}

// fileAction is an add or a remove.
type fileAction struct {
	add    *File
	remove *Tombstone
}

// fileActions returns the adds and removes of the files, in order.
func (l Log) fileActions(files ...*jsonFile) ([]fileAction, error) {
	type piece struct {
		name  string
		lines [][]byte
		first int
	}
	const pieceLines = 2048
	var pieces []piece
	count := 0
	for _, file := range files {
		for lines := range slices.Chunk(file.fileLines, pieceLines) {
			pieces = append(pieces, piece{file.name, lines, count})
			count += len(lines)
		}
	}
	actions := make([]fileAction, count)
	return actions, l.Dir.Job.IO(len(pieces), func(_ context.Context, i int) error {
		var parser jsontext.Parser
		for at, line := range pieces[i].lines {
			if file := parsePlainAdd(&parser, line); file != nil {
				actions[pieces[i].first+at].add = file
				continue
			}
			a, err := parseAction(line)
			isOne := (a == action{Add: a.Add}) != (a == action{Remove: a.Remove})
			if err == nil && !isOne {
				err = errors.New("a line has more than one action")
			}
			if err != nil {
				return l.damaged(pieces[i].name, err)
			}
			actions[pieces[i].first+at] = fileAction{a.Add, a.Remove}
		}
		return nil
	})
}

// Commit is what one version changed.
type Commit struct {
	Version int64
	Info    CommitInfo
	// Protocol and Metadata are nil if they stayed as they were.
	Protocol *Protocol
	Metadata *Metadata
	Txns     []Txn
	Adds     []*File
	Removes  []*Tombstone
	// ChangeFiles, if there are any, tell all of the version's changes of rows.
	ChangeFiles []*File
}

// commits reads commits, and their adds and removes only if asked to.
func (l Log) commits(listed []logFile, withFiles bool) ([]*Commit, error) {
	const atOnce = 256 // bounds the text that is held
	var commits []*Commit
	for some := range slices.Chunk(listed, atOnce) {
		files, err := l.readCommits(some)
		var actions []fileAction
		if err == nil && withFiles {
			actions, err = l.fileActions(files...)
		}
		if err != nil {
			return nil, err
		}
		for i, file := range files {
			own := actions[:min(len(file.fileLines), len(actions))]
			commits, actions = append(commits, newCommit(some[i].version, file.others, own)), actions[len(own):]
		}
	}
	return commits, nil
}

func newCommit(version int64, others []action, files []fileAction) *Commit {
	c := &Commit{Version: version}
	for _, a := range others {
		switch {
		case a.CommitInfo != nil:
			c.Info = *a.CommitInfo
		case a.Protocol != nil:
			c.Protocol = a.Protocol
		case a.Metadata != nil:
			c.Metadata = a.Metadata
		case a.Txn != nil:
			c.Txns = append(c.Txns, *a.Txn)
		case a.Change != nil:
			c.ChangeFiles = append(c.ChangeFiles, a.Change)
		}
	}
	for _, a := range files {
		if a.add != nil {
			c.Adds = append(c.Adds, a.add)
		} else {
			c.Removes = append(c.Removes, a.remove)
		}
	}
	return c
}
