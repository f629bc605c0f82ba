package hdfsstore

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/hadoopconf"
	"github.com/keel/keel/internal/io/kerberos"
)

const defaultPort = "8020"

// site is the name services that one configuration knows.
type site struct {
	conf  properties
	login kerberos.Options

	mu       sync.Mutex
	services map[string]*service // by the authority in a URL, however it is spelt
}

// siteOf keeps apart the jobs that differ in their configuration, or in who they are.
func (s *Store) siteOf(ctx context.Context) (*site, error) {
	job, login := settings.Of(ctx), kerberos.OptionsOf(ctx)
	key := fmt.Sprintf("%q %q %q %q %q %q", hadoopconf.Folder(), job.DefaultFS, job.Hadoop, login,
		os.Getenv("KRB5CCNAME"), os.Getenv("HADOOP_USER_NAME"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sites[key] == nil {
		conf, err := hadoopconf.Load(ctx)
		if err != nil {
			return nil, fault.New(classConfiguration, "%v", err.Error()) // a missing include is no missing table
		}
		s.sites[key] = &site{conf: conf, login: login, services: map[string]*service{}}
	}
	return s.sites[key], nil
}

// split returns the authority of a URL, which may be empty, and its path.
func split(url string) (authority, rest string) {
	_, rest, _ = strings.Cut(url, ":")
	if below, ok := strings.CutPrefix(rest, "//"); ok {
		authority, rest, _ = strings.Cut(below, "/")
	}
	return authority, path.Clean("/" + rest)
}

func (s *Store) find(ctx context.Context, name string) (place, error) {
	authority, path := split(name)
	if strings.Contains(authority, "@") { // it may hold a password
		return place{}, fault.Unsupported("a user's name in an hdfs: URL. Set HADOOP_USER_NAME, or use Kerberos")
	}
	site, err := s.siteOf(ctx)
	if err != nil {
		return place{}, err
	}
	p := place{path: path, url: name}
	p.service, err = site.service(authority)
	return p, p.explain("find", err)
}

func (s *site) service(authority string) (*service, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.services[authority]; found != nil {
		return found, nil
	}
	name, addresses, err := s.conf.resolve(authority)
	if err != nil {
		return nil, err
	}
	if s.services[name] == nil {
		made, err := newService(name, addresses, s.conf, s.login)
		if err != nil {
			return nil, err
		}
		s.services[name] = made
	}
	s.services[authority] = s.services[name]
	return s.services[name], nil
}

// resolve returns the one name of the service that an authority means, and its namenodes.
func (conf properties) resolve(authority string) (name string, addresses []string, err error) {
	if authority == "" {
		fileSystem := cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"])
		scheme, _, _ := strings.Cut(strings.ToLower(fileSystem), ":")
		if scheme == "viewfs" {
			return "", nil, fault.Unsupported("viewfs, which fs.defaultFS names. Write hdfs://NAMESERVICE/path")
		}
		if authority, _ = split(fileSystem); scheme != "hdfs" || authority == "" {
			return "", nil, fault.New("PATH_NOT_FOUND", "the path names no namenode, and none is configured: write "+
				"hdfs://HOST:PORT/path, or set HADOOP_CONF_DIR to a folder whose core-site.xml has one in fs.defaultFS")
		}
	}
	for _, name := range conf.list("dfs.nameservices") {
		addresses := conf.namenodesOf(name)
		if strings.EqualFold(withPort(name), withPort(authority)) && len(addresses) == 0 {
			return "", nil, fault.New(classConfiguration, "the name service %s has no dfs.namenode.rpc-address", name)
		}
		if withPort(name) == withPort(authority) || slices.Contains(addresses, withPort(authority)) {
			return name, addresses, nil
		}
	}
	return withPort(authority), []string{withPort(authority)}, nil
}

func (conf properties) namenodesOf(service string) (addresses []string) {
	keys := []string{service}
	for _, id := range conf.list("dfs.ha.namenodes." + service) {
		keys = append(keys, service+"."+id)
	}
	for _, key := range keys {
		if address := conf["dfs.namenode.rpc-address."+key]; address != "" {
			addresses = append(addresses, withPort(address))
		}
	}
	return addresses
}

func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		address += ":" + defaultPort
	}
	return strings.ToLower(address)
}

// Canonical implements [storage.Namer]. It names the service, also for a URL that names one of its namenodes.
func (s *Store) Canonical(ctx context.Context, name string) (string, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return "", err
	}
	scheme, _, _ := strings.Cut(name, ":")
	return strings.ToLower(scheme) + "://" + p.name + p.path, nil
}

// Home implements [storage.Namer].
func (s *Store) Home(ctx context.Context, root string) (string, error) {
	p, err := s.find(ctx, root)
	if err != nil {
		return "", err
	}
	user, err := p.userName()
	if err != nil {
		return "", p.explain("find", err)
	}
	return strings.TrimRight(root, "/") + path.Join("/", p.homes, user), nil
}
