package connect

import (
	"context"
	"errors"
	"strings"
	"time"
)

// Retry calls try until it succeeds, fails for good, or has failed for as long as the patience lasts. Its context ends
// then too.
func Retry(
	ctx context.Context, patience time.Duration, mayPass func(error) bool, try func(context.Context) error,
) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try(limited)
		if err == nil || limited.Err() == nil && !mayPass(err) {
			return err
		}
		if last == nil || limited.Err() == nil { // an earlier failure says more than that the time is up
			last = err
		}
		select {
		case <-time.After(pause):
		case <-limited.Done():
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return errors.New("gave up after " + patience.String() + ": " + last.Error())
		}
	}
}

// Hide returns an error whose text lacks the password.
func Hide(err error, password string) error {
	if err == nil || password == "" || !strings.Contains(err.Error(), password) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), password, "***"))
}
