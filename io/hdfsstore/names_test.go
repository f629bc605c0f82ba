package hdfsstore

import (
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/settings"
)

// These need no server. The tests that do are in internal/testing/servertest.
func TestNamesAndRefusals(t *testing.T) {
	for _, variable := range []string{"CONF_DIR", "HOME", "PROXY_USER", "TOKEN_FILE_LOCATION"} {
		t.Setenv("HADOOP_"+variable, "")
	}
	t.Setenv("HADOOP_USER_NAME", "ann")
	const services = "dfs.nameservices=a,b,c dfs.ha.namenodes.a=1,2 dfs.namenode.rpc-address.a.1=one " +
		"dfs.namenode.rpc-address.a.2=two:9000 dfs.namenode.rpc-address.b=three:8020 "
	for _, c := range []struct{ properties, name, want string }{
		{"", "hdfs://Host/x/", "hdfs://host:8020/x"},
		{"", "hdfs://host:9000", "hdfs://host:9000/"},
		{"fs.defaultFS=hdfs://host", "hdfs:/x", "hdfs://host:8020/x"},
		{services, "hdfs://one:8020/x", "hdfs://a/x"},
		{services, "hdfs://two/x", "hdfs://two:8020/x"},
		{services + "fs.defaultFS=hdfs://three", "hdfs:///x", "hdfs://b/x"},
		{services, "hdfs://c/x", "the name service c has no dfs.namenode.rpc-address"},
		{services, "hdfs:/x", "names no namenode"},
		{"fs.defaultFS=file:///", "hdfs:/x", "names no namenode"},
		{"fs.defaultFS=viewfs://all", "hdfs:/x", "does not support viewfs"},
		{"", "hdfs://ann:secret@host/x", "does not support a user's name"},
		{"dfs.blocksize=big", "hdfs://host/x", `dfs.blocksize cannot be "big"`},
		{"fs.permissions.umask-mode=u=rwx", "hdfs://host/x", "an octal number"},
		{"dfs.data.transfer.protection=some", "hdfs://host/x", "integrity or privacy"},
		{"hadoop.security.authentication=token", "hdfs://host/x", "simple or kerberos"},
		{"hadoop.security.authentication=kerberos", "hdfs://host/x", "dfs.namenode.kerberos.principal"},
	} {
		var job settings.Settings
		for property := range strings.FieldsSeq(c.properties) {
			key, value, _ := strings.Cut(property, "=")
			if err := job.Set(settings.HadoopPrefix+key, value); err != nil {
				t.Fatal(err)
			}
		}
		got, err := New().Canonical(job.Within(t.Context()), c.name)
		if err == nil && got != c.want ||
			err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%+v gave %q, %v", c, got, err)
		}
	}
}
