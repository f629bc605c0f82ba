package dataset

import (
	"path"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/option"
)

// choosingOptions are those that leave out some of a folder's files, or of its columns.
var choosingOptions = []string{"basepath", "pathglobfilter", "modifiedafter", "modifiedbefore", "recursivefilelookup"}

// ChoosesFiles reports whether the options make a dataset other than all that a folder holds.
func ChoosesFiles(options map[string]string) bool {
	for _, key := range choosingOptions {
		if options[key] != "" {
			return true
		}
	}
	return false
}

// choose returns the listed files that the options take.
func choose(job *exec.Job, files []*file, options map[string]string) (_ []*file, err error) {
	set, zone := option.NewSet(options), job.Settings.Zone
	if name, ok := set.Lookup("timeZone"); ok {
		if zone, err = calendar.ParseZone(name); err != nil {
			return nil, err
		}
	}
	if pattern, ok := set.Lookup("pathGlobFilter"); ok {
		files, err = keepMatches(files, pattern)
		set.Fail(err)
	}
	// An empty file beside others has no rows, in any format. One that was gone when it was listed has no time either.
	mayHaveRows := func(f *file) bool { return f.Size > 0 || f.base == "" || f.Modified.IsZero() }
	if filled := list.Filter(files, mayHaveRows); len(filled) > 0 {
		files = filled
	}
	switch set.Choice("recursiveFileLookup", "true", "false") {
	case "true": // as in Spark, folders then give no columns
		for _, f := range files {
			f.base = ""
		}
	case "false":
		files, _ = withoutStrays(files)
	default:
		_, err := withoutStrays(files)
		set.Fail(err)
	}
	for name, order := range map[string]int{"modifiedAfter": 1, "modifiedBefore": -1} {
		if text, ok := set.Lookup(name); ok {
			micros, ok := calendar.ParseTimestamp(text, zone)
			if !ok {
				set.Refuse(name, "a time such as 2024-05-01T12:00:00", text)
			}
			files = list.Filter(files, func(f *file) bool { return f.Modified.Compare(time.UnixMicro(micros)) == order })
		}
	}
	return files, set.Err()
}

// withoutStrays leaves out the files in plain folders that lie beside files or partitions, and explains the first.
func withoutStrays(files []*file) (kept []*file, first error) {
	mixes := map[string]*marks.Mix{}
	for _, f := range files {
		for folder, name := range f.steps() {
			if mixes[folder] == nil {
				mixes[folder] = &marks.Mix{}
			}
			mixes[folder].Add(name, len(folder)+len(name) < len(f.Name))
		}
	}
	return list.Filter(files, func(f *file) bool {
		for folder, name := range f.steps() {
			isFolder := len(folder)+len(name) < len(f.Name)
			if _, beside := mixes[folder].Stray(); beside != "" && isFolder && marks.IsPlainFolder(name) {
				if first == nil {
					first = fault.New("CONFLICTING_DIRECTORY_STRUCTURES",
						"the folder %s lies beside %s, and may be a copy or more rows. "+
							"Set the option recursiveFileLookup to true to read it, or to false to leave it out",
						folder+name, path.Base(beside))
				}
				return false
			}
		}
		return true
	}), first
}

// steps gives each name on the way to the file from the folder that was walked, and the text that comes before it.
func (f *file) steps() func(func(folder, name string) bool) {
	return func(yield func(folder, name string) bool) {
		for at := f.walkedFrom; at > 0 && at < len(f.Name); {
			name, _, _ := strings.Cut(f.Name[at:], "/")
			if name != "" && !yield(f.Name[:at], name) {
				return
			}
			at += len(name) + 1
		}
	}
}
