package hdfsstore

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// mostInMemory lets the small files of a commit do without a disk.
const mostInMemory = 16 << 10

// spool holds a block until datanodes have it. It is a local file, unless the block is small.
type spool struct {
	// folder is empty for the system's temporary folder.
	folder string
	size   int64
	small  []byte
	name   string
	file   *os.File // nil while paused
}

func (s *spool) write(p []byte) error {
	s.size += int64(len(p))
	if s.name == "" && s.size <= mostInMemory {
		s.small = append(s.small, p...)
		return nil
	}
	if err := s.resume(); err != nil {
		return err
	}
	_, err := s.file.Write(p)
	return err
}

func (s *spool) resume() (err error) {
	switch {
	case s.file != nil:
	case s.name != "":
		s.file, err = os.OpenFile(s.name, os.O_RDWR|os.O_APPEND, 0)
	default:
		if s.file, err = os.CreateTemp(s.folder, "keel-upload-"); err == nil {
			s.name = s.file.Name()
			_, err = s.file.Write(s.small)
			s.small = nil
		}
	}
	if err != nil { // a missing spill folder must not pass for a missing file in HDFS
		return errors.New("cannot keep a block in the spill folder: " + err.Error())
	}
	return nil
}

func (s *spool) pause() error {
	file := s.file
	if file == nil {
		return nil
	}
	s.file = nil
	return file.Close()
}

// content returns a reader of the block, from its start.
func (s *spool) content() (io.Reader, error) {
	if s.name == "" {
		return bytes.NewReader(s.small), nil
	}
	err := s.resume()
	return io.NewSectionReader(s.file, 0, s.size), err
}

// clear leaves the spool ready for the next block.
func (s *spool) clear() {
	if s.name != "" {
		_ = s.pause() // it is only scratch
		_ = os.Remove(s.name)
	}
	*s = spool{folder: s.folder}
}
