// Package hadoopconf reads Hadoop's configuration: the *-site.xml files, and the settings that a job lays over them.
package hadoopconf

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/keel/keel/internal/base/settings"
)

// Folder returns the folder of this machine's configuration, or "" if the environment names none.
func Folder() string {
	if folder := os.Getenv("HADOOP_CONF_DIR"); folder != "" {
		return folder
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		return filepath.Join(home, "etc", "hadoop")
	}
	return ""
}

// Load returns the properties of core-site.xml and hdfs-site.xml in [Folder], and over them the spark.hadoop.* settings
// of the context's job. It reads the files at each call.
func Load(ctx context.Context) (map[string]string, error) {
	all := newProperties()
	if folder := Folder(); folder != "" {
		for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
			path := filepath.Join(folder, name)
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := all.read(path, 0); err != nil {
				return nil, fmt.Errorf("cannot read Hadoop's configuration: %w", err)
			}
		}
	}
	job := settings.Of(ctx)
	maps.Copy(all.values, job.Hadoop)
	if job.DefaultFS != "" {
		all.values["fs.defaultFS"] = job.DefaultFS
	}
	return expanded(all.values), nil
}

// ReadFile returns the properties of one file, such as hive-site.xml.
func ReadFile(path string) (map[string]string, error) {
	all := newProperties()
	if err := all.read(path, 0); err != nil {
		return nil, err
	}
	return expanded(all.values), nil
}
