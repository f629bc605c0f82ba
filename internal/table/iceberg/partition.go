package iceberg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/types"
)

// spec says how the files of a manifest are partitioned.
type spec []partitionField

type partitionField struct {
	id, sourceID int32
	// source is the column as the newest schema has it. It is nil if none has.
	source    *field
	transform transform
	// width is that of a truncation, or the number of buckets.
	width int64
}

type transform string

const (
	identity transform = "identity"
	bucket   transform = "bucket"
	truncate transform = "truncate"
	year     transform = "year"
	month    transform = "month"
	day      transform = "day"
	hour     transform = "hour"
	void     transform = "void"
	// opaque stands for a transform or a source that Keel does not know. Its values are not read.
	opaque transform = ""
)

type specJSON struct {
	ID     int                  `json:"spec-id"`
	Fields []partitionFieldJSON `json:"fields"`
}

type partitionFieldJSON struct {
	ID        *int32 `json:"field-id"`
	SourceID  *int32 `json:"source-id"`
	Transform string `json:"transform"`
}

func (m *metadata) parseSpecs() error {
	if len(m.Specs) == 0 {
		if m.OnlySpec == nil {
			return errors.New("it has no partition spec")
		}
		m.Specs = []specJSON{{Fields: m.OnlySpec}}
	}
	m.specs = map[int]spec{}
	for _, spelled := range m.Specs {
		fields := make(spec, len(spelled.Fields))
		for i, f := range spelled.Fields {
			const firstID = 1000 // format version 1 need not record them
			fields[i].id = firstID + int32(i)
			if f.ID != nil {
				fields[i].id = *f.ID
			}
			if f.SourceID != nil {
				fields[i].sourceID = *f.SourceID
				fields[i].bind(m.newestPathTo(*f.SourceID), f.Transform)
			}
		}
		m.specs[spelled.ID] = fields
	}
	return nil
}

var widthName = lazy.Regexp(`^(bucket|truncate)\[(\d{1,9})\]$`)

func (p *partitionField) bind(source []*field, name string) {
	t := transform(strings.ToLower(name))
	if parts := widthName().FindStringSubmatch(string(t)); parts != nil {
		t = transform(parts[1])
		p.width, _ = strconv.ParseInt(parts[2], 10, 64)
	}
	if source != nil {
		p.source = source[len(source)-1]
	}
	switch t {
	case void:
		p.transform = t
	case bucket, truncate:
		if p.width > 0 && (t == bucket || p.hasPlainSource()) {
			p.transform = t
		}
	case year, month, day, hour:
		p.transform = t
	case identity:
		if p.hasPlainSource() {
			p.transform = t
		}
	}
}

func (p *partitionField) hasPlainSource() bool {
	return p.source != nil && p.source.unsupported == "" && !p.source.own.IsNested() && p.source.own.Kind != types.KindVoid
}

func (p *partitionField) hasValues() bool { return p.transform != void && p.transform != opaque }

// storedType is the type as which the field's values are read. It holds them whatever the source was promoted from.
func (p *partitionField) storedType() types.Type {
	if p.transform != identity && p.transform != truncate {
		return types.Long
	}
	switch t := p.source.own; {
	case t.IsFloating():
		return types.Double
	case t.Kind == types.KindString:
		return types.Binary
	case t.IsIntegral() || t.IsDatetime() || t.Kind == types.KindTime:
		return types.Long
	case t.Kind == types.KindDecimal:
		return types.Decimal(types.MaxPrecision, t.Scale)
	}
	return p.source.own
}

// constant returns an identity's value as one of its source's type.
func (p *partitionField) constant(value types.Value) (types.Value, error) {
	if !value.Valid || !p.source.isUUID {
		return value, nil
	}
	id, err := uuid.FromBytes([]byte(value.Text))
	if err != nil {
		id, err = uuid.Parse(value.Text) // some writers store the text
	}
	if err != nil {
		return value, fmt.Errorf("a partition value of `%s` is not a UUID", p.source.name)
	}
	return types.TextValue(id.String()), nil
}

// isUnpartitioned reports whether all files of the spec are in one partition.
func (s spec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s, func(p partitionField) bool { return p.transform != void })
}

// partitionKey is the same for two files if they are in the same partition of the same spec.
type partitionKey string

func (s spec) keyOf(specID int, values []types.Value) partitionKey {
	key := binary.AppendVarint(nil, int64(specID))
	for i, value := range values {
		if !value.Valid {
			key = append(key, 0)
			continue
		}
		if s[i].storedType().IsFloating() && math.IsNaN(value.Float()) {
			value = types.FloatValue(math.NaN())
		}
		key = binary.AppendUvarint(key, uint64(len(value.Text))+1)
		key = binary.AppendVarint(binary.AppendVarint(append(key, value.Text...), value.Low), value.High)
	}
	return partitionKey(key)
}
