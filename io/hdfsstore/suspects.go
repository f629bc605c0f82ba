package hdfsstore

import (
	"slices"
	"sync"
	"time"

	"github.com/keel/keel/io/hdfsstore/internal/namenode"
)

// suspectedFor is how long a datanode is avoided. A namenode goes on offering a dead one for ten minutes.
const suspectedFor = time.Minute

// suspects are the datanodes that failed lately. The zero value is ready for use.
type suspects struct {
	mu    sync.Mutex
	nodes []suspect
}

type suspect struct {
	namenode.Datanode
	since time.Time
}

func sameAs(node namenode.Datanode) func(namenode.Datanode) bool {
	address := node.Address(false)
	return func(other namenode.Datanode) bool { return other.Address(false) == address }
}

func (s *suspects) add(nodes ...namenode.Datanode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, node := range nodes {
		s.nodes = slices.DeleteFunc(s.nodes, func(known suspect) bool { return sameAs(node)(known.Datanode) })
		s.nodes = append(s.nodes, suspect{node, time.Now()})
	}
}

func (s *suspects) all() (nodes []namenode.Datanode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, node := range s.nodes {
		if time.Since(node.since) < suspectedFor {
			nodes = append(nodes, node.Datanode)
		}
	}
	return nodes
}

// last puts the suspects after the other replicas, which the namenode has ordered by their distance.
func (s *suspects) last(replicas []namenode.Datanode) []namenode.Datanode {
	var sound, doubtful []namenode.Datanode
	suspected := s.all()
	for _, node := range replicas {
		if slices.ContainsFunc(suspected, sameAs(node)) {
			doubtful = append(doubtful, node)
		} else {
			sound = append(sound, node)
		}
	}
	return append(sound, doubtful...)
}
