package commit

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestIDsSortByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		earlier := NewID()
		for pause := time.Millisecond; pause < 100*365*24*time.Hour; pause *= 2 {
			time.Sleep(pause)
			later := NewID()
			if later <= earlier || later == NewID() {
				t.Fatalf("%s came %v after %s", later, pause, earlier)
			}
			earlier = later
		}
	})
}
