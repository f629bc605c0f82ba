package hdfsstore

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/user"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/kerberos"
	"github.com/keel/keel/io/hdfsstore/internal/datanode"
	"github.com/keel/keel/io/hdfsstore/internal/namenode"
)

// uploadsAtOnce bounds the threads that a split of thousands of files takes on the datanodes.
const uploadsAtOnce = 16

// service is a name service, as one configuration and one user see it.
type service struct {
	name     string
	namenode *namenode.Client
	umask    fs.FileMode
	// homes is the folder of the users' own folders.
	homes    string
	userName func() (string, error)
	// configured is what the properties say of the terms. A size that they leave out is 0.
	configured terms
	agreed     atomic.Pointer[terms]
	suspects   suspects
	uploads    chan struct{}
}

// terms are how blocks are stored and moved.
type terms struct {
	namenode.Shape
	datanode.Options
	expiry time.Time
}

var protections = map[kerberos.Quality]string{
	kerberos.Auth: "authentication", kerberos.AuthInt: "integrity", kerberos.AuthConf: "privacy",
}

func newService(name string, addresses []string, conf properties, login kerberos.Options) (*service, error) {
	p := &parser{conf: conf}
	options := namenode.Options{
		Addresses:      addresses,
		ConnectTimeout: p.millis("ipc.client.connect.timeout", 20*time.Second),
		CallTimeout:    p.millis("ipc.client.rpc-timeout.ms", 2*time.Minute),
		Attempts:       int(p.number("dfs.client.failover.max.attempts", 15)),
		FirstPause:     p.millis("dfs.client.failover.sleep.base.millis", 500*time.Millisecond),
		LongestPause:   p.millis("dfs.client.failover.sleep.max.millis", 15*time.Second),
	}
	s := &service{
		name: name, umask: p.umask("fs.permissions.umask-mode"), homes: cmp.Or(conf["dfs.user.home.dir.prefix"], "/user"),
		uploads: make(chan struct{}, uploadsAtOnce),
	}
	s.configured.Shape = namenode.Shape{
		Umask: s.umask, BlockSize: p.number("dfs.blocksize", 0), Replication: p.number("dfs.replication", 0),
	}
	s.configured.Options = datanode.Options{
		ByName: p.flag("dfs.client.use.datanode.hostname"), Timeout: p.millis("dfs.client.socket-timeout", time.Minute),
	}
	const protection = "dfs.data.transfer.protection"
	if conf[protection] != "" {
		s.configured.Protection = protections[p.qualities(protection).Weakest()]
	}
	if err := s.identify(&options, p, login); err != nil || p.err != nil {
		return nil, cmp.Or(err, p.err)
	}
	s.namenode = namenode.New(options)
	return s, nil
}

// identify decides who the user is.
func (s *service) identify(options *namenode.Options, p *parser, login kerberos.Options) (err error) {
	if os.Getenv("HADOOP_PROXY_USER") != "" {
		return fault.Unsupported("acting for another user, which HADOOP_PROXY_USER asks for")
	}
	const method = "hadoop.security.authentication"
	switch strings.ToLower(p.conf[method]) {
	case "", "simple":
		if login.Keytab != "" {
			p.refuse(method, "kerberos, since spark.kerberos.keytab is set")
		}
		options.User, err = localUser()
		s.userName = func() (string, error) { return options.User, nil }
	case "kerberos":
		options.Kerberos, err = kerberosOf(p, login)
		s.userName = rememberSuccess(func() (string, error) {
			return kerberos.LocalName(login, p.conf["hadoop.security.auth_to_local"])
		})
	default:
		p.refuse(method, "simple or kerberos")
	}
	return err
}

func localUser() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fault.New(classConfiguration, "this process's user has no name: set HADOOP_USER_NAME")
	}
	return current.Username, nil
}

func kerberosOf(p *parser, login kerberos.Options) (*namenode.Kerberos, error) {
	const principal = "dfs.namenode.kerberos.principal"
	k := &namenode.Kerberos{
		Options: login, Service: p.conf[principal], ServicePattern: p.conf[principal+".pattern"],
		Qualities: p.qualities("hadoop.rpc.protection"), MayFallBack: p.flag("ipc.client.fallback-to-simple-auth-allowed"),
	}
	if k.Service == "" && k.ServicePattern == "" {
		p.refuse(principal, "the namenodes' principal, such as hdfs/_HOST@REALM")
	}
	if os.Getenv("HADOOP_TOKEN_FILE_LOCATION") != "" && login.Keytab == "" {
		user, err := kerberos.Login(login)
		if err != nil {
			return nil, fault.Unsupported("delegation tokens, such as those in HADOOP_TOKEN_FILE_LOCATION, and %v", err)
		}
		user.Destroy()
	}
	return k, nil
}

// rememberSuccess is [sync.OnceValues] that tries again after an error, since the user may have run kinit since.
func rememberSuccess(find func() (string, error)) func() (string, error) {
	var mu sync.Mutex
	var found string
	return func() (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if found == "" {
			found, err = find()
		}
		return found, err
	}
}

// terms adds what the namenode says to what is configured. It asks again long before a transfer key expires.
func (s *service) terms(ctx context.Context) (*terms, error) {
	if t := s.agreed.Load(); t != nil && time.Now().Before(t.expiry) {
		return t, nil
	}
	t := s.configured
	defaults, err := s.namenode.Defaults(ctx)
	if err == nil && defaults.EncryptsTransfers {
		t.Key, err = s.namenode.TransferKey(ctx)
	}
	if err != nil {
		return nil, err
	}
	t.BlockSize, t.Replication = cmp.Or(t.BlockSize, defaults.BlockSize), cmp.Or(t.Replication, defaults.Replication)
	t.expiry = time.Now().Add(5 * time.Minute)
	s.agreed.Store(&t)
	return &t, nil
}

var errLink = fault.Unsupported("symbolic links in HDFS")

// refuseUnsupported fails for a file whose blocks do not hold its bytes as they are.
func refuseUnsupported(status namenode.Status) error {
	switch {
	case status.ErasureCoding != "":
		return fault.Unsupported("erasure coding (%s) in HDFS. Use a replicated folder", status.ErasureCoding)
	case status.IsEncrypted:
		return fault.Unsupported("HDFS's encryption zones")
	}
	return nil
}
