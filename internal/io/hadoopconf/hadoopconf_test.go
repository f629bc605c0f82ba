package hadoopconf

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/settings"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		content = `<?xml version="1.0" encoding="ISO-8859-1"?>
			<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + content + "</configuration>"
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestLaterFilesAndThenSettingsWin(t *testing.T) {
	t.Setenv("REALM", "R")
	t.Setenv("EMPTY", "")
	t.Setenv("HADOOP_CONF_DIR", folderOf(t, map[string]string{
		"core-site.xml": `<property><name>fs.defaultFS</name><value>hdfs://file</value></property>
			<property><name> fixed </name><value>core</value><final>true</final></property>
			<property name="open" value="core"/>
			<xi:include href="more.xml"/>
			<xi:include href="none.xml"><xi:fallback><property name="fallback" value="taken"/></xi:fallback></xi:include>`,
		"more.xml": `<property><name>dfs.set</name><value>file</value><description>a <b>c</b></description></property>`,
		"hdfs-site.xml": `<property name="fixed" value="hdfs"/><property name="open" value="hdfs"/>
			<property name="nested" value="${dfs.set}/${${which}}@${env.REALM}"/><property name="which" value="open"/>
			<property name="defaults" value="${env.EMPTY:-a}${env.EMPTY-b}${env.KEEL_UNSET-c}"/>
			<property name="unknown" value="${nothing}"/><property name="cycle" value="${cycle}"/>`,
	}))
	job := settings.Settings{DefaultFS: "hdfs://job", Hadoop: map[string]string{"dfs.set": "job"}}
	got, err := Load(job.Within(t.Context()))
	want := map[string]string{
		"fs.defaultFS": "hdfs://job", "fixed": "core", "open": "hdfs", "dfs.set": "job", "fallback": "taken",
		"nested": "job/hdfs@R", "which": "open", "defaults": "ac", "unknown": "${nothing}", "cycle": "${cycle}",
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestBadFilesAreNamedAndNotQuoted(t *testing.T) {
	folder := folderOf(t, map[string]string{
		"loop.xml": `<xi:include href="loop.xml"/>`, "lacks.xml": `<xi:include href="none.xml"/>`,
		"broken.xml": `<property><name>password</name><value>a&secret;</value></property>`,
	})
	for name, want := range map[string]string{
		"loop.xml": "includes itself", "lacks.xml": "none.xml", "broken.xml": "broken.xml is not well-formed",
	} {
		_, err := ReadFile(filepath.Join(folder, name))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
