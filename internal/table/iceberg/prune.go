package iceberg

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// pruner tells which manifests and files may have rows that pass a scan's filters.
type pruner struct {
	condition skip.Condition
	// columns has the field of each column that the scan asks for, or nil if it is not the table's.
	columns []*field
	// ids are those of the fields whose statistics the filters may use.
	ids []int32
}

func newPruner(schema *field, request plan.ScanRequest) *pruner {
	p := &pruner{condition: skip.Compile(request.Filters, request.Columns)}
	for i, column := range request.Columns {
		if request.Fields[i] >= len(schema.parts) {
			p.columns = append(p.columns, nil)
			continue
		}
		p.columns = append(p.columns, schema.parts[request.Fields[i]])
		if slices.ContainsFunc(request.Filters, func(filter expr.Expr) bool { return reads(filter, column.ID) }) {
			p.addIDs(p.columns[i])
		}
	}
	return p
}

func reads(filter expr.Expr, column expr.ID) bool {
	for node := range filter.Nodes() {
		if node.Kind == expr.KindColumn && node.ID == column {
			return true
		}
	}
	return false
}

func (p *pruner) addIDs(f *field) {
	if f.own.Kind != types.KindStruct {
		p.ids = append(p.ids, f.id)
		return
	}
	for _, part := range f.parts {
		p.addIDs(part)
	}
}

// valueRange is what is known of the values of a partition field in some files. Null bounds are not known.
type valueRange struct {
	low, high          types.Value
	noNulls, onlyNulls bool
}

func (p *pruner) passesManifest(m *manifest) bool {
	if len(p.ids) == 0 || len(m.summaries) != len(m.spec) {
		return true
	}
	s := summary{pruner: p, spec: m.spec, ranges: make([]valueRange, len(m.spec))}
	for i, held := range m.summaries {
		if m.spec[i].hasValues() {
			s.ranges[i].noNulls = !held.mayHaveNulls
			s.ranges[i].low, s.ranges[i].high = m.spec[i].decodeRange(held.low, held.high)
		}
	}
	return s.passes()
}

func (p *pruner) passesFile(f *entry) bool {
	if len(p.ids) == 0 {
		return true
	}
	s := summary{pruner: p, spec: f.spec, columns: f.statistics}
	for _, value := range f.partition {
		s.ranges = append(s.ranges, valueRange{value, value, value.Valid, !value.Valid})
	}
	return s.passes()
}

// summary shows a manifest or a file to package skip, as one row.
type summary struct {
	pruner *pruner
	spec   spec
	// ranges follow the spec.
	ranges  []valueRange
	columns []statistics
}

var oneRow = skip.Span{End: 1}

func (s summary) passes() bool { return len(s.pruner.condition.Rows(oneRow, s)) > 0 }

// find returns nil for a column whose stored values are not ordered as those that are read.
func (s summary) find(column skip.Column) *field {
	f := s.pruner.columns[column.Position]
	if f == nil {
		return nil
	}
	for _, name := range column.Fields {
		at := spelling.IndexOfField(f.dataType().Fields, name)
		if at < 0 {
			return nil
		}
		f = f.parts[at]
	}
	if f.isUUID || f.unsupported != "" {
		return nil
	}
	return f
}

// Zones implements [skip.Summary].
func (s summary) Zones(column skip.Column) ([]skip.Zone, types.Type) {
	zone, f := skip.Zone{Span: oneRow}, s.find(column)
	if f == nil {
		return []skip.Zone{zone}, types.Void
	}
	for _, held := range s.columns {
		if held.id != f.id {
			continue
		}
		narrow(&zone, f.own, decodeBound(f.own, held.low), decodeBound(f.own, held.high))
		if held.nulls.Valid {
			// Writers differ in whether they count a field of a null struct.
			zone.NoNulls, zone.OnlyNulls = held.nulls.Low == 0 && len(column.Fields) == 0, held.nulls.Equal(held.values)
		}
	}
	for i := range s.spec {
		p, r := &s.spec[i], s.ranges[i]
		if p.sourceID == f.id && p.hasValues() {
			zone.NoNulls, zone.OnlyNulls = zone.NoNulls || r.noNulls, zone.OnlyNulls || r.onlyNulls
			least, most := p.sourceBounds(f.own, r.low, r.high)
			narrow(&zone, f.own, least, most)
		}
	}
	return []skip.Zone{zone}, f.own
}

// MayHold implements [skip.Summary], by the buckets of the values.
func (s summary) MayHold(column skip.Column, values []types.Value) bool {
	f := s.find(column)
	for i := range s.spec {
		p, r := &s.spec[i], s.ranges[i]
		if f == nil || p.sourceID != f.id || p.transform != bucket || !r.low.Valid || !r.high.Valid {
			continue
		}
		if !slices.ContainsFunc(values, func(value types.Value) bool {
			n, ok := p.bucketOf(f.own, value)
			return !ok || r.low.Low <= n && n <= r.high.Low
		}) {
			return false
		}
	}
	return true
}

// narrow adds what two more bounds say to a zone.
func narrow(zone *skip.Zone, t types.Type, least, most types.Value) {
	if t.IsFloating() && (math.IsNaN(least.Float()) || math.IsNaN(most.Float())) {
		return
	}
	if least.Valid && (!zone.Min.Valid || compare(t, least, zone.Min) > 0) {
		zone.Min = least
	}
	if most.Valid && (!zone.Max.Valid || compare(t, most, zone.Max) < 0) {
		zone.Max = most
	}
}

func compare(t types.Type, a, b types.Value) int {
	if t.IsFloating() {
		return cmp.Compare(a.Float(), b.Float())
	}
	return cmp.Or(digitsOf(a).Compare(digitsOf(b)), strings.Compare(a.Text, b.Text))
}

func (p *partitionField) decodeRange(low, high types.Value) (least, most types.Value) {
	return decodeBound(p.storedType(), low), decodeBound(p.storedType(), high)
}

// decodeBound reads the bytes of a single value, which may be of a type that has since been promoted. It returns null
// for any that it does not understand.
func decodeBound(t types.Type, bound types.Value) types.Value {
	b := []byte(bound.Text)
	isTime := t.Kind == types.KindTimestamp || t.Kind == types.KindTimestampNTZ || t.Kind == types.KindTime
	switch {
	case !bound.Valid || t.Kind == types.KindString || t.Kind == types.KindBinary:
		return bound
	case t.Kind == types.KindBoolean && len(b) == 1:
		return types.BoolValue(b[0] != 0)
	case (t.IsIntegral() || t.Kind == types.KindDate) && len(b) == 4:
		return types.IntValue(int64(int32(binary.LittleEndian.Uint32(b))))
	case (t.Kind == types.KindLong || isTime) && len(b) == 8:
		return types.IntValue(int64(binary.LittleEndian.Uint64(b)))
	case t.IsFloating() && len(b) == 4:
		return types.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
	case t.Kind == types.KindDouble && len(b) == 8:
		return types.FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(b)))
	case t.Kind == types.KindDecimal && 0 < len(b) && len(b) <= 16:
		wide := append(slices.Repeat([]byte{byte(int8(b[0]) >> 7)}, 16-len(b)), b...)
		high, low := binary.BigEndian.Uint64(wide), binary.BigEndian.Uint64(wide[8:])
		return decimalValue(decimal.Int128{High: int64(high), Low: low})
	}
	return types.Value{}
}
