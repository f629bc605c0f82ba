package feed

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/io/storage"
)

var (
	loadName   = lazy.Regexp(`^(?:SEGMENT\w+_)?LOAD[[:xdigit:]]+(?:\.|$)`)
	changeName = lazy.Regexp(`^(\d{8})-(\d{9,10})(?:\.|$)`)
	// dateFolders matches the end of a folder's name in any DatePartitionSequence and DatePartitionDelimiter.
	dateFolders = lazy.Regexp(`(?:(?:^|/)\d[\d_-]*)+$`)
)

// fullLoad is the time of the files that come before all changes.
const fullLoad = 0

// timesOf returns the time in the name of each file as the number yyyyMMddHHmmssSSSS, or [fullLoad]. No folder has a
// say, since some orders of their dates cannot be told apart.
func timesOf(files []storage.Entry) (map[string]int64, error) {
	times, names := map[string]int64{}, map[int64]string{}
	for _, file := range files {
		name := path.Base(file.Name)
		match := changeName().FindStringSubmatch(name)
		switch {
		case loadName().MatchString(name):
			times[file.Name] = fullLoad
			continue
		case strings.HasPrefix(name, "CDC_TXN"):
			return nil, fault.Unsupported("%s, in which DMS's setting PreserveTransactions mixes the changes of all tables",
				file.Name)
		case match == nil || match[1] == "00000000":
			return nil, fault.New(classInvalid, "%s is not named as DMS names a file, such as LOAD00000001.csv or "+
				"20240501-100000000.csv, so nothing says when it comes. The option pathGlobFilter can leave it out", file.Name)
		}
		time, _ := strconv.ParseInt(match[1]+(match[2] + "0")[:10], 10, 64) // 18 digits fit
		if other, ok := names[time]; ok {
			return nil, fault.New(classInvalid, "%s and %s have the same time, so nothing says which comes first",
				other, file.Name)
		}
		times[file.Name], names[time] = time, file.Name
	}
	return times, checkOneTable(files, times)
}

// checkOneTable refuses the files of a folder that lies above those of tables. A full load may have a folder for each
// partition of the source, or be kept apart from the changes.
func checkOneTable(files []storage.Entry, times map[string]int64) error {
	var loads []string
	var changes, example string
	for _, file := range files {
		folder := strings.TrimSuffix(file.Name[:len(file.Name)-len(path.Base(file.Name))], "/")
		if times[file.Name] == fullLoad {
			loads = append(loads, folder)
			continue
		}
		if folder = dateFolders().ReplaceAllString(folder, ""); example != "" && folder != changes {
			return severalTables(example, file.Name)
		}
		changes, example = folder, file.Name
	}
	if example == "" || changes == "" || !slices.Contains(loads, changes) {
		return nil
	}
	for _, folder := range loads {
		if !strings.HasPrefix(folder+"/", changes+"/") {
			return severalTables(changes, folder)
		}
	}
	return nil
}

func severalTables(one, other string) error {
	return fault.New(classInvalid, "%s and %s seem to be of different tables. Give the folder of one table", one, other)
}
