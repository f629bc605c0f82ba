package cassandra

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/extend"
	"github.com/keel/keel/types"
)

// source is a table, as plain data. Its partitions follow from that and from a request.
type source struct {
	Cluster                  cluster
	Keyspace, Table          string
	Columns                  []field
	PartitionKey, Clustering []string
	// HasTokens is set if the tokens are the 64 bits of Murmur3. Ranges is how many equal parts they are cut into.
	HasTokens bool
	Ranges    int

	PageRows              int
	Pushes, NumbersAsText bool
}

func (s *source) String() string {
	return "cassandra://" + strings.Join(s.Cluster.addresses(), ",") + "/" + s.Keyspace + "/" + s.Table
}

func (s *source) name() string { return quote(s.Keyspace) + "." + quote(s.Table) }

func (s *source) token() string {
	var names []string
	for _, name := range s.PartitionKey {
		names = append(names, quote(name))
	}
	return "token(" + strings.Join(names, ", ") + ")"
}

func (s *source) column(name string) (_ field, ok bool) {
	at := slices.IndexFunc(s.Columns, func(f field) bool { return f.Name == name })
	return s.Columns[max(at, 0)], at >= 0
}

func (s *source) Schema() (schema types.Schema) {
	for _, column := range s.Columns {
		schema = append(schema, types.Field{Name: column.Name, Type: column.Type.sqlType(s.NumbersAsText)})
	}
	return schema
}

func (s *source) Partitions(_ context.Context, request extend.Request) (int, error) {
	if keys := s.keys(s.comparisons(request.Filters)); keys != nil {
		return min(len(keys), s.Ranges), nil
	}
	return s.Ranges, nil
}

// statements returns those that give a partition's rows.
func (s *source) statements(partition int, columns []field, request extend.Request) (statements []statement) {
	comparisons := s.comparisons(request.Filters)
	slice, bounds := s.slice(comparisons)
	add := func(conditions []string, values ...any) {
		text := "SELECT " + selectors(columns) + " FROM " + s.name()
		if conditions = slices.Concat(conditions, slice); len(conditions) > 0 {
			text += " WHERE " + strings.Join(conditions, " AND ") + " ALLOW FILTERING"
		}
		statements = append(statements, statement{text, slices.Concat(values, bounds)})
	}
	switch keys := s.keys(comparisons); {
	case keys != nil:
		var conditions []string
		for _, name := range s.PartitionKey {
			conditions = append(conditions, quote(name)+" = ?")
		}
		for i := partition; i < len(keys); i += s.Ranges {
			add(conditions, keys[i]...)
		}
	case s.HasTokens:
		add([]string{s.token() + " > ?", s.token() + " <= ?"}, s.boundary(partition), s.boundary(partition+1))
	default:
		add(nil)
	}
	return statements
}

// boundary is the token after which a range starts. No key has the least of all.
func (s *source) boundary(number int) int64 {
	if number == s.Ranges {
		return math.MaxInt64
	}
	return math.MinInt64 + int64(math.MaxUint64/uint64(s.Ranges)*uint64(number))
}

// selectors puts each tuple into another, with a number. The driver takes the outermost apart, and would not tell a
// null tuple from one of nulls.
func selectors(columns []field) string {
	var texts []string
	for _, column := range columns {
		if column.Type.Kind == gocql.TypeTuple {
			texts = append(texts, "("+quote(column.Name)+", (int) 0)")
		} else {
			texts = append(texts, quote(column.Name))
		}
	}
	return strings.Join(texts, ", ")
}

func (s *source) Read(task *extend.Task, request extend.Request) error {
	var columns []field
	for _, wanted := range request.Columns {
		column, ok := s.column(wanted.Name)
		if !ok {
			return fmt.Errorf("it has no column `%s`", wanted.Name)
		}
		columns = append(columns, column)
	}
	if columns == nil { // CQL cannot select nothing
		columns = s.Columns[:1]
	}
	c := &client{cluster: s.Cluster, spreads: true}
	defer c.close()
	r := newReader(c, task, s, columns, len(request.Columns))
	for _, statement := range s.statements(task.Partition, columns, request) {
		if err := r.read(statement); err != nil {
			return err
		}
	}
	return r.out.Flush()
}
