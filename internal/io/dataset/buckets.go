package dataset

import (
	"path"
	"strconv"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/layout"
)

// Buckets says that each file holds rows of one bucket of Spark's hash of some columns.
type Buckets struct {
	Count   int
	Columns []string
}

// bucketFile is how Spark names such a file: part-00001-ID_00007.c000.parquet is of bucket 7. Hive's 000007_0 is of
// another hash, or of none.
var bucketFile = lazy.Regexp(`^part-\d+-.*_(\d{5,})(\..*)?$`)

// byBuckets reports false unless the name of each file gives its bucket.
func (d *Dataset) byBuckets() (grouping layout.Grouping, ok bool) {
	if d.buckets == nil || len(d.files) == 0 {
		return grouping, false
	}
	var columns []expr.Column
	for _, name := range d.buckets.Columns {
		field := spelling.IndexOfField(d.schema, name)
		if field < 0 {
			return grouping, false
		}
		columns = append(columns, expr.Column{Name: d.schema[field].Name, Type: d.schema[field].Type})
	}
	grouping.Rule = layout.Buckets(d.buckets.Count, columns)
	for _, f := range d.files {
		match := bucketFile().FindStringSubmatch(path.Base(f.Name))
		if match == nil {
			return grouping, false
		}
		bucket, err := strconv.Atoi(match[1])
		if err != nil || bucket >= d.buckets.Count {
			return grouping, false
		}
		grouping.Groups = append(grouping.Groups, strconv.Itoa(bucket))
	}
	return grouping, true
}
