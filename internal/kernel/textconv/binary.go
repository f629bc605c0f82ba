package textconv

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
)

// AppendBinary spells bytes for people to read.
func AppendBinary(text []byte, bytes string, style settings.BinaryStyle) []byte {
	switch style {
	case settings.BinaryUTF8:
		return append(text, bytes...)
	case settings.BinaryBase64:
		return base64.RawStdEncoding.AppendEncode(text, []byte(bytes))
	case settings.BinaryHex:
		return fmt.Appendf(text, "%X", bytes)
	case settings.BinaryBasic:
		return append(text, strings.ReplaceAll(fmt.Sprint(memory.Reinterpret[int8]([]byte(bytes))), " ", ", ")...)
	}
	return fmt.Appendf(text, "[% X]", bytes)
}
