package organized

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

// partitionName spells the leading values of a group as Hive folders do.
func (s *shape) partitionName(group plans.Tuple) string {
	parts := make([]string, len(group))
	for i, value := range group {
		parts[i] = hive.Escape(s.group.Fields[i].Name) + "=" + hive.Null
		if value.Valid {
			parts[i] = strings.TrimSuffix(parts[i], hive.Null) + hive.Escape(plans.SpellValue(s.group.Fields[i].Type, value))
		}
	}
	return strings.Join(parts, "/")
}

// longestName is the most bytes that common file systems allow in the name of a folder.
const longestName = 255

// checkFolders refuses partition values that other readers would not get back from a folder's name.
func (s *shape) checkFolders(group plans.Tuple) error {
	group = group[:len(s.Layout.PartitionBy)]
	folders := strings.Split(s.partitionName(group), "/")
	for i, value := range group {
		field := s.group.Fields[i]
		if value.Valid && field.Type.Kind == types.KindString && (value.Text == "" || value.Text == hive.Null) {
			return fault.New("INVALID_PARTITION_VALUE", "the partition column `%s` holds %q, which readers of Hive folders "+
				"take for null. Make it null, or make the column a hidden partition", field.Name, value.Text)
		}
		if len(folders[i]) > longestName {
			return fault.New("INVALID_PARTITION_VALUE",
				"the partition column `%s` holds %.40q..., which is too long to name a folder", field.Name, value.Text)
		}
	}
	return nil
}

// filePath returns where, within the table, readers find a file.
func (s *shape) filePath(id string, group plans.Tuple) string {
	const longestHint = 100
	folders, hint := len(s.Layout.PartitionBy), ""
	for i, value := range group[folders:] {
		text := hive.PlainNull
		if value.Valid {
			text = hive.EscapePlain(plans.SpellValue(s.group.Fields[folders+i].Type, value))
		}
		hint += text + "-"
	}
	if len(hint) > longestHint {
		hint = strings.ToValidUTF8(hint[:longestHint], "") + "-"
	}
	return strings.TrimPrefix(s.partitionName(group[:folders])+"/part-"+hint+id+s.writer.Extension(), "/")
}
