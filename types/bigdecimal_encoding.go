package types

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
)

// MarshalText gives what String does, so JSON holds a decimal as a string.
func (d BigDecimal) MarshalText() ([]byte, error) { return d.n.Digits.Append(nil, d.n.Scale), nil }

// UnmarshalText reads what [ParseBigDecimal] does.
func (d *BigDecimal) UnmarshalText(text []byte) error { return d.parse(string(text)) }

func (d *BigDecimal) parse(text string) error {
	parsed, err := ParseBigDecimal(text)
	if err == nil {
		*d = parsed
	}
	return err
}

// GobEncode lets a decimal be a field of what travels by gob, such as an operator.
func (d BigDecimal) GobEncode() ([]byte, error) { return d.MarshalText() }

// GobDecode reads what GobEncode gives.
func (d *BigDecimal) GobDecode(data []byte) error { return d.UnmarshalText(data) }

// Value gives database/sql the decimal as a string.
func (d BigDecimal) Value() (driver.Value, error) { return d.String(), nil }

// Scan takes a number or its text from database/sql. A float64 gives the fewest digits that read back as it.
func (d *BigDecimal) Scan(src any) error {
	switch src := src.(type) {
	case string:
		return d.parse(src)
	case []byte:
		return d.parse(string(src))
	case int64:
		return d.parse(strconv.FormatInt(src, 10))
	case float64:
		return d.parse(strconv.FormatFloat(src, 'g', -1, 64))
	case nil:
		return errors.New("a BigDecimal cannot hold null: use *types.BigDecimal")
	}
	return fmt.Errorf("a BigDecimal cannot hold a %T", src)
}
