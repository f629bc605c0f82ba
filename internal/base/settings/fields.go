package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/lazy"
)

// field reads and writes one setting as text. The error of set completes the sentence "it must be …".
type field struct {
	get func() string
	set func(text string) error
}

func parsed[T any](target *T, parse func(string) (T, error), format func(T) string) field {
	return field{
		get: func() string { return format(*target) },
		set: func(text string) error {
			value, err := parse(text)
			if err == nil {
				*target = value
			}
			return err
		},
	}
}

func flag(target *bool) field { return either(target, "false", "true") }

// unless is a flag that is on by default, and sets the target when it is turned off.
func unless(target *bool) field { return either(target, "true", "false") }

// numbered is a choice of words, which stand for their positions.
func numbered[N ~uint8](target *N, words ...string) field {
	return parsed(target, func(text string) (N, error) {
		word, err := choose(text, words...)
		return N(slices.Index(words, word)), err
	}, func(n N) string { return words[n] })
}

// noted also records that a setting was given.
func noted(f field, isSet *bool) field {
	return field{get: f.get, set: func(text string) error {
		err := f.set(text)
		*isSet = *isSet || err == nil
		return err
	}}
}

// either is a choice between two words, of which the second sets the target.
func either(target *bool, off, on string) field {
	return parsed(target, func(text string) (bool, error) {
		word, err := choose(text, on, off)
		return word == on, err
	}, func(value bool) string {
		if value {
			return on
		}
		return off
	})
}

func oneOf(target *string, words ...string) field {
	return parsed(target, func(text string) (string, error) { return choose(text, words...) }, strings.Clone)
}

func choose(text string, words ...string) (string, error) {
	if word := strings.ToLower(text); slices.Contains(words, word) {
		return word, nil
	}
	last := len(words) - 1
	return "", fmt.Errorf("%s or %s", strings.Join(words[:last], ", "), words[last])
}

func plainText(target *string) field {
	return parsed(target, func(text string) (string, error) { return text, nil }, strings.Clone)
}

var fileSystemURL = lazy.Regexp(`^([A-Za-z][-+.\w]+:(/|//[^/]+/?|///))?$`)

func fileSystem(target *string) field {
	return parsed(target, func(text string) (string, error) {
		if !fileSystemURL().MatchString(text) {
			return "", errors.New("a URL with no path, such as hdfs://nameservice or file:///")
		}
		return text, nil
	}, strings.Clone)
}

func count[N int | int64](target *N, least, most N) field {
	return parsed(target, func(text string) (N, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < int64(least) || n > int64(most) {
			return 0, fmt.Errorf("a whole number from %d to %d", least, most)
		}
		return N(n), nil
	}, func(n N) string { return fmt.Sprint(n) })
}

func factor(target *float64) field {
	return parsed(target, func(text string) (float64, error) {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || f < 0 || math.IsNaN(f) || math.IsInf(f, 0) {
			return 0, errors.New("a number that is not negative")
		}
		return f, nil
	}, func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) })
}

func size(target *int64, least int64) field {
	return parsed(target, func(text string) (int64, error) {
		if magnitude, negative := strings.CutPrefix(text, "-"); negative && least < 0 {
			_, err := parseBytes(magnitude)
			return least, err
		}
		n, err := parseBytes(text)
		if err == nil && n < least {
			err = fmt.Errorf("at least %s (a number without a unit counts bytes)", formatBytes(least))
		}
		return n, err
	}, formatBytes)
}

// orAuto lets the word "auto" stand for the value with which the engine decides by itself.
func orAuto[T comparable](target *T, auto T, f field) field {
	return field{
		get: func() string {
			if *target == auto {
				return "auto"
			}
			return f.get()
		},
		set: func(text string) error {
			if strings.EqualFold(text, "auto") {
				*target = auto
				return nil
			}
			return f.set(text)
		},
	}
}

func threshold(target *int64, least int64) field { return orAuto(target, Unset, size(target, least)) }

func zone(target **time.Location) field {
	return parsed(target, func(text string) (*time.Location, error) {
		location, err := calendar.ParseZone(text)
		if err != nil {
			return nil, errors.New("a region such as Europe/Paris, or an offset such as +02:00")
		}
		return location, nil
	}, (*time.Location).String)
}
