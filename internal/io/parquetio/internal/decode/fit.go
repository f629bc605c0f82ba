package decode

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
)

// fit returns how many of the page's next n entries can be read at once, and readies their bytes. It is at least one.
// It takes every entry for a value, and leaves damage for the decoding to report.
func (l *leaf) fit(n int) (int, error) {
	d := &l.decoder
	switch {
	case l.usesDictionary:
		return l.fitCodes(n), nil
	case d.encoding == format.DeltaByteArray || d.encoding == format.DeltaLengthByteArray:
		n, stored, err := d.fitLengths(n, l.share)
		if err != nil {
			return 0, err
		}
		return n, l.want(stored)
	case l.node.Physical != format.ByteArray:
		if l.node.Width > vector.String.Width() {
			n = min(n, max(l.share/l.node.Width, 1))
		}
		return n, l.want(n * l.node.Width)
	case l.unread == 0 && len(d.data) <= max(l.share, usualPage):
		return n, nil
	}
	return l.fitPlainTexts(n)
}

// usualPage is a little above the size at which writers end a page. Such a page may be copied whole.
const usualPage = 5 << 18

func (l *leaf) fitCodes(n int) int {
	if l.longest*n <= l.share {
		return n
	}
	runs, size := l.codeRuns, 0
	var codes [64]int32
	for fitting := 0; fitting < n; {
		count, err := runs.take(min(len(codes), n-fitting))
		if err != nil {
			break // the other entries are nulls
		}
		runs.unpackTaken(codes[:count])
		for _, code := range codes[:count] {
			if size += l.entryBytes(code); size > l.share {
				return max(fitting, 1)
			}
			fitting++
		}
	}
	return n
}

func (l *leaf) entryBytes(code int32) int {
	switch {
	case code < 0 || int(code) >= l.entries:
		return 0
	case l.spilledEntries != nil:
		return l.spilledEntries.Len(code)
	}
	return len(l.dictionary.texts[code])
}

func (l *leaf) fitPlainTexts(n int) (int, error) {
	const prefix = 4
	if err := l.want(max(l.windowBytes/4, prefix)); err != nil {
		return 0, err
	}
	if data := l.decoder.data; len(data) >= prefix {
		if err := l.want(prefix + int(binary.LittleEndian.Uint32(data))); err != nil {
			return 0, err
		}
	}
	data, at := l.decoder.data, 0
	for fitting := range n {
		if at == len(data) && l.unread == 0 {
			break // the other entries are nulls
		}
		if at+prefix > len(data) {
			return max(fitting, 1), nil
		}
		if at += prefix + int(binary.LittleEndian.Uint32(data[at:])); at > min(len(data), l.share) {
			return max(fitting, 1), nil
		}
	}
	return n, nil
}
