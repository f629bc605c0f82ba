package metastore

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

const (
	sparkStatistics  = "spark.sql.statistics."
	columnStatistics = sparkStatistics + "colStats."
)

// hiveStatistics are those from which Hive answers a count(*) without reading a file.
var hiveStatistics = []string{
	"COLUMN_STATS_ACCURATE", "numRows", "rawDataSize", "totalSize", "numFiles", "numFilesErasureCoded",
}

func isStatistic(key string) bool {
	return strings.HasPrefix(key, sparkStatistics) || slices.Contains(hiveStatistics, key)
}

// forgetStatistics reports whether there were any.
func forgetStatistics(parameters map[string]string) bool {
	before := len(parameters)
	maps.DeleteFunc(parameters, func(key, _ string) bool { return isStatistic(key) })
	return len(parameters) < before
}

// decodeStatistics prefers Spark's to Hive's.
func decodeStatistics(parameters map[string]string) *catalog.Statistics {
	number := func(key string) (int64, bool) {
		n, err := strconv.ParseInt(parameters[key], 10, 64)
		return n, err == nil && n >= 0
	}
	for _, prefix := range []string{sparkStatistics, ""} {
		bytes, ok := number(prefix + "totalSize")
		if !ok {
			continue
		}
		s := &catalog.Statistics{Bytes: bytes, Columns: map[string]catalog.ColumnStatistics{}}
		// Hive leaves a count of 0 when another program adds files.
		if rows, ok := number(prefix + "numRows"); ok && (rows > 0 || prefix != "") {
			s.Rows = &rows
		}
		for key := range parameters {
			rest, isColumn := strings.CutPrefix(key, columnStatistics)
			if name, ok := strings.CutSuffix(rest, ".distinctCount"); ok && isColumn {
				s.Columns[strings.ToLower(name)] = decodeColumnStatistics(parameters, columnStatistics+name+".")
			}
		}
		return s
	}
	return nil
}

// countsIn names the figures of a column as Spark does.
func countsIn(s *catalog.ColumnStatistics) map[string]*int64 {
	return map[string]*int64{
		"distinctCount": &s.Distinct, "nullCount": &s.Nulls, "avgLen": &s.AverageLength, "maxLen": &s.MaxLength,
	}
}

func decodeColumnStatistics(parameters map[string]string, prefix string) (s catalog.ColumnStatistics) {
	for name, count := range countsIn(&s) {
		*count, _ = strconv.ParseInt(parameters[prefix+name], 10, 64) // 0 says that it is not known
	}
	least, hasLeast := parameters[prefix+"min"]
	most, hasMost := parameters[prefix+"max"]
	if hasLeast && hasMost {
		s.Min, s.Max = &least, &most
	}
	_ = json.Unmarshal([]byte(parameters[prefix+"heavyKeys"]), &s.Heavy) // only Keel notes these
	return s
}

// putStatistics stores what ANALYZE TABLE measured where Spark does, which then also clears it when it writes.
func putStatistics(parameters map[string]string, t *catalog.Table) {
	maps.DeleteFunc(parameters, func(key, _ string) bool { return strings.HasPrefix(key, sparkStatistics) })
	s := t.Statistics
	if s == nil {
		return
	}
	parameters[sparkStatistics+"totalSize"] = strconv.FormatInt(s.Bytes, 10)
	if s.Rows != nil {
		parameters[sparkStatistics+"numRows"] = strconv.FormatInt(*s.Rows, 10)
	}
	for _, column := range t.Columns {
		measured, ok := s.Columns[strings.ToLower(column.Name)]
		if !ok {
			continue
		}
		prefix := columnStatistics + column.Name + "."
		parameters[prefix+"version"] = "2"
		for name, count := range countsIn(&measured) {
			parameters[prefix+name] = strconv.FormatInt(*count, 10)
		}
		// Spark spells these types in ways of its own, and fails on any other.
		isSpelledAlike := !strings.HasPrefix(column.Type, "timestamp") && !strings.HasPrefix(column.Type, "interval")
		if measured.Min != nil && measured.Max != nil && isSpelledAlike {
			parameters[prefix+"min"], parameters[prefix+"max"] = *measured.Min, *measured.Max
		}
		if heavy := toJSON(measured.Heavy); len(measured.Heavy) > 0 && len(heavy) <= longestParameter {
			parameters[prefix+"heavyKeys"] = string(heavy)
		}
	}
}

func (m *Metastore) forgetTableStatistics(ctx context.Context, name catalog.Name, stored wire.Struct) error {
	parameters := stored.Properties(tableParameters)
	if !forgetStatistics(parameters) {
		return nil
	}
	return m.store(ctx, alterTable, name, stored.With(wire.Struct{tableParameters: wire.MapOf(parameters)}))
}

// ForgetStatistics implements [catalog.Catalog].
func (m *Metastore) ForgetStatistics(ctx context.Context, t *catalog.Table, keys []string) error {
	stored, err := m.current(ctx, t)
	if err != nil {
		return err
	}
	if err := m.forgetTableStatistics(ctx, t.Name, stored); err != nil {
		return err
	}
	return m.alterPartitions(ctx, t, keys, func(partition wire.Struct) wire.Struct {
		parameters := partition.Properties(partitionParameters)
		if !forgetStatistics(parameters) {
			return nil
		}
		return partition.With(wire.Struct{partitionParameters: wire.MapOf(parameters)})
	})
}

func toJSON(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // it is plain data
	return encoded
}
