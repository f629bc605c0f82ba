package output

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

const (
	maxOutputs = 1_000_000
	// longestName is the most bytes that common file systems hold in one name.
	longestName = 255
	// outputOverhead is about what Go's heap holds for an output, its file and its line of the manifest.
	outputOverhead = 1 << 10
)

// destination is one output: a folder below the root, and the values that lead to it.
type destination struct {
	number int
	folder string
	values []types.Value
	// part is used only by a split.
	part part
}

// outputs numbers the outputs of a write as workers come upon them.
type outputs struct {
	job    *exec.Job
	memory *memory.Scope
	levels []level
	names  []string
	keys   types.Schema

	mu       sync.Mutex
	all      []*destination
	byFolder map[string]*destination
}

func newOutputs(job *exec.Job, layout *Layout, schema types.Schema) *outputs {
	o := &outputs{job: job, memory: job.Memory.Child("the list of outputs"), levels: layout.levels, names: layout.Keys(),
		byFolder: map[string]*destination{}}
	for i, position := range layout.keys {
		o.keys = append(o.keys, types.Field{Name: o.names[i], Type: schema[position].Type})
	}
	return o
}

// find returns the output of the values, which it may change and keep.
func (o *outputs) find(values []types.Value) (*destination, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	folder, err := o.folderOf(values)
	if err != nil {
		return nil, err
	}
	if d := o.byFolder[folder]; d != nil {
		if !slices.EqualFunc(d.values, values, types.Value.Equal) {
			return nil, badFolder("two outputs would share the folder %s: %s and %s",
				folder, o.describe(d.values), o.describe(values))
		}
		return d, nil
	}
	if len(o.all) == maxOutputs {
		return nil, fault.New("TOO_MANY_OUTPUTS", "a write makes at most %d outputs. Split by fewer values", maxOutputs)
	}
	if err := o.memory.Reserve(int64(outputOverhead + 4*len(folder))); err != nil {
		return nil, err
	}
	d := &destination{number: len(o.all), folder: folder, values: values}
	o.all = append(o.all, d)
	o.byFolder[folder] = d
	return d, nil
}

func (o *outputs) at(number int32) *destination {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.all[number]
}

func badFolder(format string, args ...any) error {
	return fault.New("INVALID_FOLDER_NAME", format, args...)
}

// folderOf spells the folder of the values, and sets each of them to what the folder says it is.
func (o *outputs) folderOf(values []types.Value) (string, error) {
	folder := make([]string, len(o.levels))
	spelled := slices.Clone(values)
	hasPlainName := make([]bool, len(values))
	for i, l := range o.levels {
		parts := []string{l.text[0]}
		for j, key := range l.keys {
			k := spelling.IndexOf(o.names, key)
			text := o.text(k, values[k])
			switch offset := o.repeatedAt(k, values[k]); {
			case offset != "" && l.column != "":
				return "", badFolder("clocks in %s show %s twice, and a folder %s= cannot say which is meant. "+
					"Set spark.sql.session.timeZone to UTC", o.job.Settings.Zone, text, l.column)
			case offset != "":
				parts = append(parts, hive.EscapePlain(text+offset))
			case l.column == "" && !values[k].Valid:
				parts = append(parts, hive.PlainNull)
			case l.column == "":
				parts = append(parts, hive.EscapePlain(text))
			case text == "" || text == hive.Null:
				if values[k].Valid && !o.job.Settings.EmptyPartitionIsNull {
					return "", badFolder("a folder %[1]s= cannot hold %[2]q, which would read back as null. To accept that, "+
						"write nullif(%[1]s, '%[2]s') or set keel.files.emptyPartitionIsNull to true", l.column, text)
				}
				parts = append(parts, hive.Null)
				spelled[k] = types.Value{}
			default:
				parts = append(parts, hive.Escape(text))
			}
			parts = append(parts, l.text[j+1])
			hasPlainName[k] = hasPlainName[k] || l.column == ""
		}
		name := strings.Join(parts, "")
		folder[i] = name
		if len(name) > longestName {
			return "", badFolder("the folder name %.300s has %d bytes, and a file system holds at most %d",
				name, len(name), longestName)
		}
	}
	for k := range values {
		if !hasPlainName[k] {
			values[k] = spelled[k]
		}
		if o.keys[k].Type.IsFloating() && math.IsNaN(values[k].Float()) {
			values[k] = types.FloatValue(math.NaN())
		}
	}
	return strings.Join(folder, "/"), nil
}

func (o *outputs) text(key int, value types.Value) string {
	switch t := o.keys[key].Type; {
	case !value.Valid:
		return ""
	case t.Kind == types.KindString || t.Kind == types.KindBinary:
		return value.Text
	default:
		return textconv.Value(t, value, o.job.Settings.Zone)
	}
}

// repeatedAt returns the offset from UTC of a timestamp whose time of day came once before the clocks went back.
func (o *outputs) repeatedAt(key int, value types.Value) string {
	if o.keys[key].Type.Kind != types.KindTimestamp || !value.Valid {
		return ""
	}
	t := time.UnixMicro(value.Low).In(o.job.Settings.Zone)
	change, _ := t.ZoneBounds()
	_, offset := t.Zone()
	_, before := change.Add(-time.Second).Zone()
	if change.IsZero() || t.Sub(change) >= time.Duration(before-offset)*time.Second {
		return ""
	}
	return t.Format("-0700")
}

// columnMarks returns the names of the marks that readers need to get back the values in name=value folders.
func (o *outputs) columnMarks() (names []string) {
	for _, l := range o.levels {
		if l.column == "" {
			continue
		}
		key := spelling.IndexOf(o.names, l.keys[0])
		t := o.keys[key].Type
		// A reader may see any one of the folders alone.
		isMisread := func(d *destination) bool {
			return d.values[key].Valid && !hive.InferType([]string{o.text(key, d.values[key])}, o.job.Settings.Zone).Equal(t)
		}
		if name := marks.ForColumn(l.column, t); name != "" && slices.ContainsFunc(o.all, isMisread) {
			names = append(names, name)
		}
	}
	return names
}

func (o *outputs) describe(values []types.Value) string {
	parts := make([]string, len(values))
	for k, value := range values {
		parts[k] = o.names[k] + "=null"
		if value.Valid {
			parts[k] = o.names[k] + "=" + strconv.Quote(o.text(k, value))
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
