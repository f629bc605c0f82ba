package session

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

// areCurrent reports whether a table has statistics that are still true of its files.
func areCurrent(statistics *catalog.Statistics, files *dataset.Dataset) bool {
	if statistics == nil {
		return false
	}
	digest, bytes := fingerprint(files)
	return digest == statistics.Fingerprint || statistics.Fingerprint == "" && bytes == statistics.Bytes
}

// fingerprint leaves out the folders above the files, so that a warehouse can be moved.
func fingerprint(files *dataset.Dataset) (digest string, bytes int64) {
	hash := sha256.New()
	for _, file := range files.Files() {
		_, _ = fmt.Fprintln(hash, path.Base(file.Name), file.Size, file.Modified.UnixNano())
		bytes += file.Size
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), bytes
}

func (c command) summarizeStatistics(t table) (string, error) {
	summary := fmt.Sprintf("%d bytes", t.Statistics.Bytes)
	if rows := t.Statistics.Rows; rows != nil {
		summary += fmt.Sprintf(", %d rows", *rows)
	}
	if t.Statistics.Fingerprint == "" {
		return summary, nil // another program's, on a table that may be too large to list
	}
	files, err := c.open(t)
	if err != nil {
		return "", err
	}
	if !areCurrent(t.Statistics, files) {
		summary += " (stale: the files have changed)"
	}
	return summary, nil
}

// measuredFiles is the files of a table, with statistics that are still true of them. It implements
// [logical.Measured].
type measuredFiles struct {
	*dataset.Dataset
	statistics logical.Statistics
}

func (m measuredFiles) Statistics() logical.Statistics { return m.statistics }

func (c command) withStatistics(t table, files *dataset.Dataset) exec.Dataset {
	if !areCurrent(t.Statistics, files) || t.Statistics.Rows == nil {
		return files
	}
	return &measuredFiles{files, c.countsOf(t)}
}

// countsOf takes a table whose rows were counted.
func (c command) countsOf(t table) logical.Statistics {
	statistics := logical.Statistics{Rows: *t.Statistics.Rows, Columns: map[int]logical.ColumnStatistics{}}
	for field, column := range t.columns {
		stored, ok := t.Statistics.Columns[strings.ToLower(column.Name)]
		if !ok {
			continue
		}
		parse := func(text *string) (value types.Value) {
			if text != nil {
				value, _ = hive.ParseValue(*text, column.Type, c.job.Settings.Zone) // a null is a value that is not known
			}
			return value
		}
		statistics.Columns[field] = logical.ColumnStatistics{
			Distinct: stored.Distinct, Nulls: stored.Nulls, Min: parse(stored.Min), Max: parse(stored.Max),
			Heavy: list.Map(stored.Heavy, func(key catalog.HeavyKey) logical.HeavyValue {
				return logical.HeavyValue{Value: parse(&key.Value), Rows: key.Rows}
			}),
		}
	}
	return statistics
}

func (c command) forgetStatistics(t table, keys []string) error {
	if t.ID == "" {
		return nil
	}
	return c.withTable(t, func(stored catalog.Catalog) error {
		return stored.ForgetStatistics(c.job.Context(), t.Table, keys)
	})
}
