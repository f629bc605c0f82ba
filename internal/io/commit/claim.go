package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"time"
)

const (
	// ClaimsName is the folder in which a job that wants its turn puts an empty file, named as its staging folder is. It
	// has the turn if it then sees no other claim. That needs no lock, and so works on S3 and between machines.
	ClaimsName = "_keel-commit"

	// A job renews its claim at each heartbeat. One that is seen to stay the same for the length of patience has lapsed,
	// and so has one that is older than any two clocks differ.
	heartbeat   = 5 * time.Second
	patience    = time.Minute
	clocksAgree = 15 * time.Minute

	longestPause = 2 * time.Second
)

// claim is a job's file among the claims, which is renewed until stop is called.
type claim struct {
	*Folder
	name string
	stop func()
}

func (f *Folder) newClaim(staging string) (*claim, error) {
	c := &claim{Folder: f, name: ClaimsName + "/" + staging}
	err := f.touch(c.name)
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 10; tries++ {
		err = f.touch(c.name) // another job removed the empty folder of claims
	}
	if err != nil {
		c.withdraw()
		return nil, fmt.Errorf("cannot write to %s: %w", f.Root, err)
	}
	ctx, cancel := context.WithCancel(f.Ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(heartbeat):
				_ = f.touch(c.name) // at worst the claim lapses
			}
		}
	})
	c.stop = func() { cancel(); renewing.Wait() }
	return c, nil
}

// withdraw cannot fail: a claim that is left lapses, and the folder stays if it holds another.
func (c *claim) withdraw() {
	_ = c.Remove(c.name)
	_ = c.Remove(ClaimsName)
}

// watch tells the claims of live jobs from those that have lapsed.
type watch struct {
	*Folder
	own string
	// isLocked says that the root is locked, as it is by each job of this machine for as long as it has a claim.
	isLocked  bool
	firstSeen map[sighting]time.Time
	pause     time.Duration
}

type sighting struct {
	name     string
	modified int64
}

// look returns the staging folders of the claims that have lapsed, and reports whether there are others.
func (w *watch) look() (lapsed []string, anyLive bool, err error) {
	claims, err := w.List(ClaimsName)
	seen := map[sighting]time.Time{}
	for _, claim := range claims {
		s := sighting{path.Base(claim.Name), claim.Modified.UnixNano()}
		seen[s] = w.firstSeen[s]
		if seen[s].IsZero() {
			seen[s] = time.Now()
		}
		isDead := w.isLocked && strings.HasSuffix(s.name, machine()) // alive, its job would hold the lock
		switch {
		case s.name == w.own || claim.Modified.IsZero(): // the latter was withdrawn during the listing
		case isDead, time.Since(seen[s]) > patience, time.Since(claim.Modified) > clocksAgree:
			lapsed = append(lapsed, s.name)
		default:
			anyLive = true
		}
	}
	w.firstSeen = seen
	return lapsed, anyLive, err
}

// await waits until no other job has a live claim.
func (w *watch) await() (lapsed []string, err error) {
	for {
		lapsed, anyLive, err := w.look()
		if err != nil || !anyLive {
			return lapsed, err
		}
		if err := w.backOff(); err != nil {
			return nil, err
		}
	}
}

// backOff waits for a random time, so that two jobs that met do not meet again.
func (w *watch) backOff() error {
	w.pause = min(max(2*w.pause, lockRetry), longestPause)
	return w.sleep(rand.N(w.pause))
}

// claimAlone returns once its claim is the only live one.
func (w *watch) claimAlone() (*claim, []string, error) {
	for {
		own, err := w.newClaim(w.own)
		if err != nil {
			return nil, nil, err
		}
		lapsed, anyLive, err := w.look()
		if err == nil && !anyLive {
			return own, lapsed, nil
		}
		own.stop()
		own.withdraw()
		if err == nil {
			err = w.backOff()
		}
		if err == nil {
			_, err = w.await()
		}
		if err != nil {
			return nil, nil, err
		}
	}
}
