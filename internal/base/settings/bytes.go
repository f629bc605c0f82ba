package settings

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var sizePattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *(?:([kmgtp])(?:i?b|i)?|b|bytes?)?$`)

const sizeUnits = "kmgtp"

// parseBytes reads a size such as "512m", "1.5 GiB" or "10MB". As in Spark, every unit is a power of 1,024.
func parseBytes(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, errors.New("a size, such as 65536, 512m or 1.5GiB")
	}
	size, _ := new(big.Rat).SetString(match[1])
	if unit := match[2]; unit != "" {
		size.Mul(size, big.NewRat(1<<(10*(1+strings.Index(sizeUnits, unit))), 1))
	} else if !size.IsInt() {
		return 0, errors.New("a whole number of bytes, or a size with a unit, such as 1.5GiB")
	}
	bytes := new(big.Int).Quo(size.Num(), size.Denom())
	if !bytes.IsInt64() {
		return 0, errors.New("a size below 8192PiB")
	}
	return bytes.Int64(), nil
}

// formatBytes spells a size exactly, in the largest unit that divides it.
func formatBytes(n int64) string {
	unit := ""
	for i := 0; i < len(sizeUnits) && n > 0 && n%1024 == 0; i++ {
		n, unit = n/1024, strings.ToUpper(sizeUnits[i:i+1])+"iB"
	}
	return strconv.FormatInt(n, 10) + unit
}
