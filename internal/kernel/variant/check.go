package variant

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

const (
	version = 1
	// MaxDepth is how deeply objects and arrays may nest.
	MaxDepth = 1000
	// MaxBytes is the most that a value or its metadata takes, as in Spark.
	MaxBytes = 128 << 20
)

var (
	errMalformed = fault.New("MALFORMED_VARIANT", "the bytes of a variant are damaged")
	errTooDeep   = fault.New("VARIANT_SIZE_LIMIT", "a variant nests at most %d deep", MaxDepth)
	errTooLarge  = fault.New("VARIANT_SIZE_LIMIT", "a variant takes at most %d MiB", MaxBytes>>20)
)

// Join checks a variant's two parts, and appends what a vector holds for it.
func Join(dst []byte, metadata, value string) ([]byte, error) {
	metadata, err := checkMetadata(metadata)
	if err != nil {
		return nil, err
	}
	size, err := Value{metadata, value}.check(0)
	if err != nil {
		return nil, err
	}
	return append(append(dst, metadata...), value[:size]...), nil
}

// checkMetadata returns the metadata without any bytes that follow its last key.
func checkMetadata(metadata string) (string, error) {
	if metadata == "" {
		return "", errMalformed
	}
	if stated := metadata[0] & 15; stated != version {
		return "", fault.New("MALFORMED_VARIANT", "a variant is of version %d, and Keel reads version %d", stated, version)
	}
	width := int(metadata[0]>>6) + 1
	if len(metadata) < 1+width || uint64(len(metadata)-1) < (unsigned(metadata[1:][:width])+2)*uint64(width) {
		return "", errMalformed
	}
	d, end := dictionaryOf(metadata), 0
	for i := range d.count + 1 {
		next := d.offsets.at(i)
		if next < end || next > len(d.text) {
			return "", errMalformed
		}
		end = next
	}
	return metadata[:len(metadata)-len(d.text)+end], nil
}

// check returns the size of a value that lies wholly within its data, and whose metadata has been checked.
func (v Value) check(depth int) (size int, err error) {
	switch {
	case v.data == "":
		return 0, errMalformed
	case v.IsNested():
		return v.checkNested(depth)
	case v.basic() == basicShortString:
	case int(v.primitive()) >= len(primitives):
		return 0, fault.New("UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT",
			"a variant holds a value of the type number %d, which Keel does not know", v.primitive())
	case len(v.data) <= primitives[v.primitive()].width:
		return 0, errMalformed
	}
	if size = v.size(); size > len(v.data) {
		return 0, errMalformed
	}
	if v.Kind() == types.KindDecimal &&
		(v.data[1] > types.MaxPrecision || !digitsOf(v.data[2:size]).Fits(types.MaxPrecision)) {
		return 0, errMalformed
	}
	return size, nil
}

func (v Value) checkNested(depth int) (size int, err error) {
	if depth == MaxDepth {
		return 0, errTooDeep
	}
	countWidth, idWidth, offsetWidth := v.widths()
	room := len(v.data) - 1 - countWidth - offsetWidth
	if room < 0 || uint64(room) < unsigned(v.data[1:][:countWidth])*uint64(idWidth+offsetWidth) {
		return 0, errMalformed
	}
	items, keys := v.Items(), dictionaryOf(v.metadata).count
	// Items that shared their bytes could stand for a tree of any size, so together they must fit too.
	left := items.offsets.at(items.Len)
	if left > len(items.data) {
		return 0, errMalformed
	}
	items.data = items.data[:left]
	for i := range items.Len {
		if items.offsets.at(i) > len(items.data) || idWidth > 0 && items.ids.at(i) >= keys {
			return 0, errMalformed
		}
		taken, err := items.At(i).check(depth + 1)
		if err != nil {
			return 0, err
		}
		if left -= taken; left < 0 {
			return 0, errMalformed
		}
	}
	return v.size(), nil
}
