package testkit

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"os"
	"path"
	"testing"

	"github.com/ulikunitz/xz"
)

// Unpack puts the files of a .tar.xz archive in a folder.
func Unpack(t testing.TB, archive, folder string) {
	t.Helper()
	if err := unpack(archive, folder); err != nil {
		t.Fatalf("unpacking %s: %v", archive, err)
	}
}

func unpack(archive, folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, err := xz.NewReader(bufio.NewReader(file))
	if err != nil {
		return err
	}
	for members := tar.NewReader(stream); ; {
		member, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(members)
		err = errors.Join(err, root.MkdirAll(path.Dir(member.Name), 0o755), root.WriteFile(member.Name, content, 0o644))
		if err != nil {
			return err
		}
	}
}
