package mounts

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/io/storage"
)

type named struct{ storage.Store }

func (named) Canonical(_ context.Context, name string) (string, error) {
	return "far://host/" + strings.TrimLeft(strings.TrimPrefix(name[len("far:"):], "//host"), "/"), nil
}

func (named) Home(_ context.Context, root string) (string, error) { return root + "user/ann", nil }

func TestANameLeadsToItsPlaceAgain(t *testing.T) {
	t.Chdir("/")
	all := Stores{"far": named{}, Standard: &Pipes{}}
	for defaultFS, names := range map[string]map[string]string{
		"":         {"a": "a", "file:/a": "/a", "far:/a": "far://host/a"},
		"file:///": {"a": "a", "file:/a": "/a"},
		"far:/": {
			"a": "far://host/user/ann/a", "/a": "far://host/a", "file:/a": "file:///a", "file://localhost/a": "file:///a",
			"-": "-", "/dev/stdin": "/dev/stdin",
		},
	} {
		stores := all.Under(settings.Settings{DefaultFS: defaultFS})
		for location, want := range names {
			store, name, err := stores.Find(location)
			sameStore, sameName, _ := stores.Find(name)
			if err != nil || name != want || sameName != name || sameStore != store {
				t.Errorf("under %q, %s is %s and then %s, with %v", defaultFS, location, name, sameName, err)
			}
		}
		stored, _ := stores.Absolute("file:/a/b/")
		store, name, _ := all.Under(settings.Settings{DefaultFS: "far:/"}).Find(Stored(stored))
		if above := Above(store, name); stored != "/a/b" || !slices.Equal(above, []string{"file:///a", "file:///"}) {
			t.Errorf("under %q, a local folder is stored as %s, and lies in %q", defaultFS, stored, above)
		}
	}
}

func TestAURLThatLacksItsSlashIsNoLocalName(t *testing.T) {
	stores := Stores{"far": named{}}
	for location, isRefused := range map[string]bool{"far:a": true, "FAR:": true, "./far:a": false, "near:a": false} {
		if _, _, err := stores.Find(location); (err != nil) != isRefused {
			t.Errorf("%s gives %v", location, err)
		}
	}
}
