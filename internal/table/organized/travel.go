package organized

import "time"

// newestAt returns the number of the version that was the newest at a time, or 0 if the table did not exist yet. That
// version may have expired.
func (f folder) newestAt(last int64, at time.Time) (int64, error) {
	found, beyond := int64(0), last+1
	for beyond > found+1 {
		middle := (found + beyond) / 2
		commit, err := f.readCommit(middle)
		switch {
		case err != nil:
			return 0, err
		case commit.Time.After(at):
			beyond = middle
		default:
			found = middle
		}
	}
	return found, nil
}
